"""The one way from a file to a typed DataFrame."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from neuroevo.data import cells, parquet
from neuroevo.data.arff import read_arff
from neuroevo.data.cells import DATES, LOCAL_DAYS, NUMBERS, Notation, Reading, TextColumn
from neuroevo.data.columns import spelled
from neuroevo.data.conventions import Learnt, as_learnt, settle
from neuroevo.data.delimited import read_delimited
from neuroevo.data.margins import rows_to_drop
from neuroevo.data.sheet import HEAD_LINES, Request, Sheet, lacks_header
from neuroevo.data.text_file import OPENERS
from neuroevo.data.units import Quantity
from neuroevo.data.values import MISSING, fold
from neuroevo.data.workbook import read_workbook
from neuroevo.errors import InputError, did_you_mean

logger = logging.getLogger(__name__)

_SMALL = 20_000  # Columns that are not wanted as numbers are parsed, as evidence, in no more rows than these.


def _refuse(path: Path, _: Request) -> Sheet:
    raise InputError(f"{path}: {path.suffix} files cannot be read. Save the table as .xlsx or CSV.")


# By suffix, or by the one before that of a compressed file. Any other file is read as delimited text.
FORMATS: dict[str, Callable[[Path, Request], Sheet]] = {
    ".arff": read_arff,
    **dict.fromkeys(parquet.SUFFIXES, parquet.read_parquet),
    **dict.fromkeys([".xlsx", ".xlsm"], read_workbook),
    **dict.fromkeys([".numbers", ".ods", ".xls", ".xlsb"], _refuse),
}


@dataclass(frozen=True, eq=False)
class TableFile:
    table: pd.DataFrame
    written: dict[str, pd.Series]
    """The text of the columns for which it was asked, of dtype category."""
    dialect: str
    conventions: dict[str, str]
    units: dict[str, str]

    def learnt(self, labels: Mapping[str, str] | None = None) -> dict[str, Any]:
        """Return plain data which, passed as `learnt`, has further files read like this one."""
        numbers = {str(name): values.to_numpy() for name, values in self.table.items() if values.dtype.kind in "iuf"}
        quantities = {name: Quantity.of(values, self.units.get(name, "")) for name, values in numbers.items()}
        return Learnt(self.dialect, self.conventions, quantities, dict(labels or {})).to_plain()


def read_table(path: Path, **options: Any) -> pd.DataFrame:
    """Return the table of `read_file`."""
    return read_file(path, **options).table


def read_file(
    path: Path,
    *,
    expect: Sequence[str] = (),
    text: Sequence[str] = (),
    raw: Sequence[str] = (),
    written: Mapping[str, float] | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    merge_levels: bool = True,
    learnt: Mapping[str, Any] | None = None,
    levels: Mapping[str, Sequence[str]] | None = None,
    numeric: Sequence[str] = (),
    extras: bool = True,
    local_days: bool = False,
) -> TableFile:
    """Read the file's table, indexed by line, as numbers, booleans, dates and text (of dtype category).

    `expect` names columns that must exist, and so marks the header. `text` names columns to keep as written, and
    `raw` those to leave as the file holds them, of dtype object if they are text, which spares work on distinct ids.
    `written` names columns whose text is wanted beside their values, if they have at most so many distinct ones.
    `levels` gives columns' known levels, such as `encoder.spellings`, and their values come back in that spelling.
    All these names match regardless of case and spaces, and come back as given. Without `extras`, no other column
    is returned, so that what it holds cannot be an error. Times with a zone become UTC; with `local_days`, a column
    of midnights keeps its days. What was `learnt` from a training file settles doubts, and gives numbers their units.
    `numeric` names the columns that were numbers in training.
    """
    levels, written, known = levels or {}, written or {}, Learnt.from_plain(learnt)
    named, verbatim = dict.fromkeys([*expect, *text, *raw, *levels, *written]), {*text, *raw, *levels}
    commas_in = known.dialect if "," in known.conventions.values() else None
    as_text = {**written, **dict.fromkeys(verbatim, math.inf)}
    sheet = _load(path, Request(expect, as_text, decimal, extras, commas_in, numeric))
    names = _column_names(path, sheet, expect, list(named))
    wanted = _positions(path, sheet, {i: name for i, name in enumerate(names) if extras or name in named})
    source = _Source(path, sheet, names).without_margins({i for name, i in wanted.items() if name not in verbatim})
    sheet = source.sheet

    columns: dict[str, Any] = {}
    for name, i in wanted.items():
        if name in levels:
            columns[name] = cells.as_known(source.text(i), levels[name], merge=merge_levels)
        elif name in raw:
            columns[name] = source.columns[i]
        elif name in text:
            columns[name] = cells.as_verbatim(source.text(i))
        elif (values := source.columns[i]).dtype != object:
            columns[name] = _without_zone(values, local_days) if values.dtype.kind == "M" else values
        elif i in sheet.nominal:
            columns[name] = cells.as_declared(source.text(i), sheet.nominal[i], merge=merge_levels)
        elif sheet.header[i] or any(source.text(i).texts):
            columns[name] = _interpret(
                source, i, LOCAL_DAYS if local_days else DATES, decimal, date_order, merge_levels
            )

    readings = {name: column for name, column in columns.items() if isinstance(column, Reading)}
    conventions = settle(readings, sheet, known, partial(source.conventions_shown, set(readings)))
    units = {name: sheet.units.get(i, "") for name, i in wanted.items()}
    for name, reading in readings.items():
        columns[name], units[name] = reading.rows(conventions.get(name))
    for name, quantity in known.quantities.items():
        if name in columns and columns[name].dtype.kind in "iuf":
            columns[name] = as_learnt(path, pd.Series(columns[name], name=name), units[name], quantity)
    if sheet.header_line > 1:
        logger.info("%s: the header is on line %d; what is above it is skipped.", path, sheet.header_line)
    table = pd.DataFrame(columns, index=sheet.cells.index, copy=False)
    texts = {name: source.written(wanted[name], most) for name, most in written.items()}
    texts = {name: of for name, of in texts.items() if of is not None}
    return TableFile(table, texts, sheet.dialect, dict(source.decimal_points()) | conventions, units)


def _load(path: Path, request: Request) -> Sheet:
    suffix = (path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower()
    sheet = (parquet.read_parquet if path.is_dir() else FORMATS.get(suffix, read_delimited))(path, request)
    if sheet.cells.empty:
        raise InputError(f"{_header_of(path, sheet)}: there are no rows below the header.")
    if lacks_header(sheet, request.expect):
        raise InputError(
            f"{path} has no header: line {sheet.header_line} holds values, such as {max(sheet.header[:3])[:30]!r}. "
            f"Add a first line that names the columns, with {request.expect[0]!r} among them."
        )
    return sheet


class _Source:
    """A sheet's columns by position, each turned into distinct texts at most once."""

    def __init__(self, path: Path, sheet: Sheet, names: list[str]) -> None:
        self.path, self.sheet, self.names = path, sheet, names
        self.columns = [values for _, values in sheet.cells.items()]
        self._texts: dict[tuple[int, bool], TextColumn] = {}

    def text(self, i: int, *, exact: bool = False) -> TextColumn:
        """With `exact`, cells that were stored as numbers are spelled so that they can be read in only one way."""
        if (key := (i, exact and i in self.sheet.typed)) not in self._texts:
            values = self.columns[i] if self.columns[i].dtype == object else spelled(self.columns[i])
            values = self.sheet.typed[i].reindex(values.index).combine_first(values) if key[1] else values
            self._texts[key] = TextColumn(self.path, self.names[i], values, has_typed_cells=key[1])
        return self._texts[key]

    def written(self, i: int, most: float) -> pd.Series | None:
        values = self.columns[i]
        if values.dtype != object and (not most or values.iloc[:HEAD_LINES].nunique() > most):
            return None
        return pd.Series(cells.as_verbatim(self.text(i)), values.index, name=self.names[i])

    def without_margins(self, parsed: set[int]) -> _Source:
        """Return only the rows of data. The `parsed` columns will be read as numbers if they can, at no more cost."""

        def numbers_of(i: int) -> list[np.ndarray]:
            if (values := self.columns[i]).dtype != object:
                return [values.to_numpy()] if values.dtype.kind in "iuf" else []
            is_cheap = i in parsed or len(values) <= _SMALL
            return cells.loose_numbers(self.text(i, exact=True)) if is_cheap and i not in self.sheet.nominal else []

        if not (dropped := rows_to_drop(self.path, self.sheet.cells, self.sheet.header, numbers_of)):
            return self
        if len(dropped) == len(self.sheet.cells):
            raise InputError(f"{_header_of(self.path, self.sheet)}: there are no rows of data below the header.")
        rest = self.sheet.cells.drop(self.sheet.cells.index[dropped])
        return _Source(self.path, replace(self.sheet, cells=rest), self.names)

    def decimal_points(self) -> Iterator[tuple[str, str]]:
        """Yield the columns that were parsed with the file. A format that stores numbers as such shows no mark."""
        for name, values in zip(self.names, self.columns, strict=True):
            if self.sheet.is_delimited and values.dtype.kind == "f" and (values.to_numpy()[:_SMALL] % 1 > 0).any():
                yield name, "."

    def conventions_shown(self, apart_from: set[str]) -> Iterator[tuple[str, str]]:
        yield from self.decimal_points()
        for i, (name, values) in enumerate(zip(self.names, self.columns, strict=True)):
            if values.dtype != object or name in apart_from or i in self.sheet.typed or i in self.sheet.nominal:
                continue
            if convention := cells.convention_shown(TextColumn(self.path, name, values.iloc[:_SMALL])):
                yield name, convention


def _positions(path: Path, sheet: Sheet, names: dict[int, str]) -> dict[str, int]:
    positions: dict[str, int] = {}
    for i, name in names.items():
        if positions.setdefault(name, i) != i:
            raise InputError(f"{_header_of(path, sheet)}: two columns are named {name!r}. Rename or remove one.")
    return positions


def _column_names(path: Path, sheet: Sheet, expect: Sequence[str], named: Sequence[str]) -> list[str]:
    """Return the header with a name for every column, and the `named` ones in the caller's spelling."""
    header = [name or f"Unnamed: {position}" for position, name in enumerate(sheet.header)]
    spelled_alike = set(header) & set(named)
    respell = {fold(name): name for name in named if name not in spelled_alike}
    header = [name if name in spelled_alike else respell.get(fold(name), name) for name in header]
    found = set(header)
    if missing := [name for name in expect if name not in found]:
        more = f" {len(missing) - 1} more are missing too." if len(missing) > 1 else ""
        raise InputError(
            f"{_header_of(path, sheet)}: there is no column {missing[0]!r}. "
            f"{did_you_mean(missing[0], [name[:60] for name in header])}{more}"
        )
    return header


def _without_zone(times: pd.Series, local_days: bool) -> pd.Series:
    local = times.dt.tz_localize(None)
    keeps_days = local_days and not (local > local.dt.normalize()).any()
    return (local if keeps_days or times.dt.tz is None else times.dt.tz_convert(None)).dt.as_unit("us")


def _header_of(path: Path, sheet: Sheet) -> str:
    return f"{path}, line {sheet.header_line}" if sheet.header_line else str(path)


def _interpret(
    source: _Source, i: int, dates: Notation, decimal: str | None, date_order: str | None, merge_levels: bool
) -> Any:
    """Return the column's values, or a `Reading` if they are numbers or dates."""
    column = source.text(i)
    if MISSING.issuperset(filter(None, column.texts)):
        return np.full(len(column.codes), np.nan)
    if (booleans := cells.as_booleans(column)) is not None:
        return booleans
    reading = cells.read_as(column, dates, date_order) or cells.read_as(source.text(i, exact=True), NUMBERS, decimal)
    return reading or cells.as_text(column, merge=merge_levels)
