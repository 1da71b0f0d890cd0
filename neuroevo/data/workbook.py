"""Excel workbooks."""

import logging
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from neuroevo.data.columns import spell, spelled
from neuroevo.data.sheet import HEAD_LINES, Request, Sheet, find_header, require_size
from neuroevo.data.text_file import MAX_BYTES
from neuroevo.data.values import fold, is_placeholder, is_value
from neuroevo.errors import InputError

logger = logging.getLogger(__name__)

_DAMAGE = (zipfile.BadZipFile, zlib.error, SyntaxError, ValueError, TypeError, LookupError, EOFError)
_TYPES: dict[Any, set[type]] = {float: {int, float}, "datetime64[us]": {datetime}, "timedelta64[us]": {timedelta}}
_LITERAL_PERCENT = re.compile(r"""["\\] ?%""")
_CURRENCY = re.compile(r"\[\$([A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF)[-\]]|(?<!\[)([$€£¥₹])")
_FEW_ROWS = 10  # A sheet with fewer may be a cover.


class _Amount(NamedTuple):
    """A number that its cell shows with a unit."""

    value: float
    unit: str

    def __str__(self) -> str:
        return spell(self.value)


def read_workbook(path: Path, request: Request) -> Sheet:
    """Return the first table whose header names the expected columns."""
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
            return _table(path, sheet, position)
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
    if unit := _unit(pattern):
        is_share = unit == "%" and not _LITERAL_PERCENT.search(pattern)
        return _Amount(float(f"{100 * value:.15g}") if is_share else value, unit)
    return f"{value:0{len(pattern)}}" if isinstance(value, int) and re.fullmatch("00+", pattern) else value


@cache
def _unit(pattern: str) -> str:
    from openpyxl.styles.numbers import is_builtin

    if "%" in pattern:
        return "%"
    # The $ of a built-in format stands for the currency of whoever opens the file.
    found = None if is_builtin(pattern) else _CURRENCY.search(pattern)
    return found[1] or found[2] if found else ""


def _text(row: tuple[Any, ...]) -> list[str]:
    return ["" if cell is None else spell(cell).strip() for cell in row]


def _choose(path: Path, sheets: list[Any], request: Request) -> tuple[Any, int]:
    heads = {sheet: list(map(_text, islice(_rows(sheet), HEAD_LINES))) for sheet in sheets}
    found = {sheet: find_header(head, request.expect) for sheet, head in heads.items() if any(map(any, head))}
    if not found:
        raise InputError(f"{path} is empty.")
    headers = {sheet: set(map(fold, heads[sheet][at])) - {""} for sheet, (at, _) in found.items()}
    merits = {
        sheet: (named, sheet.sheet_state == "visible", not _are_notes(heads[sheet][at:], named, list(headers.values())))
        for sheet, (at, named) in found.items()
    }
    best, *equals = (sheet for sheet, merit in merits.items() if merit == max(merits.values()))
    if equals and merits[best][0]:
        logger.warning(
            "%s: only the sheet %r is read, though %r has such a table too. To read that, move it to the front.",
            *(path, best.title, equals[0].title),
        )
    elif len(found) > 1:
        logger.info("%s: the table is on the sheet %r.", path, best.title)
    return best, found[best][0]


def _are_notes(rows: list[list[str]], named: int, headers: list[set[str]]) -> bool:
    """Tell whether the rows from a header on only speak of a table, as a cover sheet or a list of its columns does."""
    header, *below = (cells for row in rows if (cells := [cell for cell in row if cell]))
    has_no_values = not any(is_value(cell) for row in below for cell in row)
    are_captioned = len(header) == 2 and named < 2 and not any(is_value(row[0]) for row in below)
    if len(below) < _FEW_ROWS and (has_no_values or are_captioned):
        return True
    columns = [set(map(fold, column)) for column in zip_longest(*rows, fillvalue="")]
    return any(len(names & column) > max(1, len(names) / 2) for names in headers for column in columns)


def _table(path: Path, sheet: Any, position: int) -> Sheet:
    rows = islice(enumerate(_rows(sheet), 1), position, None)
    header, columns, lines = _text(next(rows)[1]), dict[int, dict[int, Any]](), list[int]()
    for line, row in rows:
        filled = [
            (i, cell) for i, cell in enumerate(row) if cell is not None and (not isinstance(cell, str) or cell.strip())
        ]
        if not lines and len(header) > 1 and not any(str(cell).strip("- ") for _, cell in filled):
            continue  # Dashes under the header stand for no units. Later they could not be told from gaps.
        lines += [line] * bool(filled)
        for i, cell in filled:
            columns.setdefault(i, {})[line] = cell
    _require_values(
        path, sheet.title, lines[:1], {i: name for i, name in enumerate(header) if name and i not in columns}
    )
    used = sorted({*columns, *(i for i, name in enumerate(header) if name)})
    require_size(path, len(used), len(lines))
    index = pd.Index(lines, name="line")
    read = [_column(columns.get(i, {}), index) for i in used]
    return Sheet(
        [header[i] if i < len(header) else "" for i in used],
        position + 1,
        pd.DataFrame({i: column.values for i, column in enumerate(read)}, index),
        "workbook",
        ".",
        units={i: column.unit for i, column in enumerate(read)},
        typed={i: column.typed for i, column in enumerate(read) if column.typed is not None},
    )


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


class _Column(NamedTuple):
    values: pd.Series
    unit: str = ""
    typed: pd.Series | None = None


def _column(by_line: dict[int, Any], index: pd.Index) -> _Column:
    """A column of one type and unit keeps them. Any other becomes text, beside which its numbers are kept exact."""
    given = {
        line: cell for line, cell in by_line.items() if not isinstance(cell, str) or not is_placeholder(cell.strip())
    }
    units = {cell.unit if isinstance(cell, _Amount) else "" for cell in given.values()}
    bare = {line: cell.value if isinstance(cell, _Amount) else cell for line, cell in given.items()}
    types, values = set(map(type, bare.values())), pd.Series(bare, dtype=object)
    for dtype, allowed in _TYPES.items():
        if len(units) == 1 and types <= allowed:
            is_whole = types == {int} and len(values) == len(index) and values.abs().max() < 1 << 63
            return _Column(values.astype(int if is_whole else dtype).reindex(index), units.pop())
    texts = spelled(pd.Series(list(map(spell, by_line.values())), list(by_line), object).reindex(index))
    typed = {line: _exact(cell) for line, cell in given.items() if type(cell) in (int, float, _Amount)}
    return _Column(texts, typed=pd.Series(typed, dtype=object) if typed else None)


def _exact(cell: float | _Amount) -> str:
    """Spell a number without a decimal mark: 1.509 as 1509e-3."""
    value, unit = cell if isinstance(cell, _Amount) else (cell, "")
    sign, digits, exponent = Decimal(spell(value)).as_tuple()
    number = "-" * sign + "".join(map(str, digits)) + (f"e{exponent}" if exponent else "")
    return f"{unit}{number}" if unit[1:].endswith("$") else f"{number} {unit}".strip()
