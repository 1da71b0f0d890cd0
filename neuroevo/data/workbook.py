"""Excel workbooks."""

import logging
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from neuroevo.data.columns import spell, spelled
from neuroevo.data.sheet import HEAD_LINES, Request, Sheet, find_header, require_size
from neuroevo.data.text_file import MAX_BYTES
from neuroevo.data.values import is_placeholder
from neuroevo.errors import InputError

logger = logging.getLogger(__name__)

_DAMAGE = (zipfile.BadZipFile, zlib.error, SyntaxError, ValueError, TypeError, LookupError, EOFError)
_TYPES: dict[Any, set[type]] = {float: {int, float}, "datetime64[us]": {datetime}, "timedelta64[us]": {timedelta}}


def read_workbook(path: Path, request: Request) -> Sheet:
    """Return the table of the first sheet whose header names the most expected columns."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than {MAX_BYTES >> 30} GB. Use a sample of its rows.")
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            sheet, position = _choose(path, book.worksheets, request)
            return _table(path, sheet, position, request)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None
    except _DAMAGE:
        raise InputError(
            f"{path} is damaged, has a password or is no workbook. Save it again as .xlsx or CSV."
        ) from None


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # Some programs state them wrongly.
    return (tuple(map(_shown, row)) for row in sheet.iter_rows())


def _shown(cell: Any) -> Any:
    """Return a value as a CSV file of the sheet would hold it: 12% is 12, and a code keeps its leading zeros."""
    if type(value := cell.value) not in (int, float) or (pattern := cell.number_format) == "General":
        return value
    if "%" in pattern and not re.search(r"""["\\] ?%""", pattern):
        return float(f"{100 * value:.15g}")
    return f"{value:0{len(pattern)}}" if isinstance(value, int) and re.fullmatch("00+", pattern) else value


def _text(row: tuple[Any, ...]) -> list[str]:
    return ["" if cell is None else spell(cell).strip() for cell in row]


def _choose(path: Path, sheets: list[Any], request: Request) -> tuple[Any, int]:
    heads = {sheet: list(map(_text, islice(_rows(sheet), HEAD_LINES))) for sheet in sheets}
    found = {sheet: find_header(head, request.expect) for sheet, head in heads.items() if any(map(any, head))}
    if not found:
        raise InputError(f"{path} is empty.")
    # Of sheets that name the same columns, one with few is likelier to be notes about the table.
    merits = {s: (named, s.sheet_state == "visible", sum(map(bool, heads[s][at]))) for s, (at, named) in found.items()}
    best, *equals = (sheet for sheet, merit in merits.items() if merit == max(merits.values()))
    if equals and merits[best][0]:
        logger.warning(
            "%s: only the sheet %r is read, though %r has such a table too.", path, best.title, equals[0].title
        )
    elif len(found) > 1:
        logger.info("%s: the table is on the sheet %r.", path, best.title)
    return best, found[best][0]


def _table(path: Path, sheet: Any, position: int, request: Request) -> Sheet:
    rows = islice(enumerate(_rows(sheet), 1), position, None)
    header, columns, lines = _text(next(rows)[1]), dict[int, dict[int, Any]](), []
    for line, row in rows:
        filled = [
            (i, cell) for i, cell in enumerate(row) if cell is not None and (not isinstance(cell, str) or cell.strip())
        ]
        lines += [line] * bool(filled)
        for i, cell in filled:
            columns.setdefault(i, {})[line] = cell
    _require_values(
        path, sheet.title, lines[:1], {i: name for i, name in enumerate(header) if name and i not in columns}
    )
    used = sorted({*columns, *(i for i, name in enumerate(header) if name)})
    require_size(path, len(used), len(lines))
    index = pd.Index(lines, name="line")
    cells = pd.DataFrame({i: _column(columns.get(i, {}), index, request.decimal or ".") for i in used}, index)
    return Sheet([header[i] if i < len(header) else "" for i in used], position + 1, cells, ".")


def _require_values(path: Path, title: str, lines: list[int], empty: dict[int, str]) -> None:
    """A program that writes formulas leaves their values out, so that such a column only looks empty."""
    import openpyxl

    if lines and empty:
        with closing(openpyxl.load_workbook(path, read_only=True)) as book:
            formulas = next(book[title].iter_rows(lines[0], lines[0]), ())
        if names := [name for i, name in empty.items() if i < len(formulas) and formulas[i].data_type == "f"]:
            logger.warning(
                "%s: %r holds formulas without values. Open and save the file in a spreadsheet.", path, names[0]
            )


def _column(by_line: dict[int, Any], index: pd.Index, decimal: str) -> pd.Series:
    """A column of one type keeps it. One that mixes types becomes text, and is read as in a CSV file."""
    typed = {
        line: cell for line, cell in by_line.items() if not isinstance(cell, str) or not is_placeholder(cell.strip())
    }
    by_line = typed if typed and set(map(type, typed.values())) <= {int, float, datetime} else by_line
    types, values = set(map(type, by_line.values())), pd.Series(by_line, dtype=object)
    for dtype, allowed in _TYPES.items():
        if types and types <= allowed:
            is_whole = types == {int} and len(values) == len(index) and values.abs().max() < 1 << 63
            return values.astype(int if is_whole else dtype).reindex(index)
    texts = (spell(cell).replace(".", decimal) if isinstance(cell, float) else spell(cell) for cell in values)
    return spelled(pd.Series(list(texts), values.index, object).reindex(index))
