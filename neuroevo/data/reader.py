"""The one way from a file to a typed DataFrame."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from neuroevo.data import cells
from neuroevo.data.arff import read_arff
from neuroevo.data.cells import DATES, LOCAL_DAYS, NUMBERS, Notation, Reading, TextColumn
from neuroevo.data.columns import spelled
from neuroevo.data.delimited import read_delimited
from neuroevo.data.parquet import read_parquet
from neuroevo.data.sheet import Request, Sheet
from neuroevo.data.text_file import OPENERS
from neuroevo.data.values import MISSING, fold
from neuroevo.data.workbook import read_workbook
from neuroevo.errors import InputError, did_you_mean

logger = logging.getLogger(__name__)

_TOTAL = re.compile(r"(grand )?(totals?|sum):?")


def _refuse(path: Path, _: Request) -> Sheet:
    raise InputError(f"{path}: {path.suffix} files cannot be read. Save the table as .xlsx or CSV.")


# By suffix, or by the one before that of a compressed file. Any other file is read as delimited text.
FORMATS: dict[str, Callable[[Path, Request], Sheet]] = {
    ".arff": read_arff,
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys([".xlsx", ".xlsm"], read_workbook),
    **dict.fromkeys([".numbers", ".ods", ".xls", ".xlsb"], _refuse),
}


def read_table(
    path: Path,
    *,
    expect: Sequence[str] = (),
    text: Sequence[str] = (),
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    merge_levels: bool = True,
    levels: Mapping[str, Sequence[str]] | None = None,
    extras: bool = True,
    local_days: bool = False,
) -> pd.DataFrame:
    """Return the file's table, indexed by line, as numbers, booleans, dates and text (of dtype category).

    `expect` names columns that must exist, and so marks the header. `text` names columns to keep as written.
    `levels` gives columns' known levels, such as `encoder.spellings`, and their values come back in that spelling.
    All these names match regardless of case and spaces, and come back as given. Without `extras`, no other column
    is returned, so that what it holds cannot be an error. Times with a zone become UTC; with `local_days`, a column
    of midnights keeps its days.
    """
    levels = levels or {}
    suffix = (path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower()
    sheet = FORMATS.get(suffix, read_delimited)(path, Request(expect, [*text, *levels], decimal))
    named, verbatim = dict.fromkeys([*expect, *text, *levels]), {*text, *levels}
    if sheet.cells.empty:
        raise InputError(f"{_header_of(path, sheet)}: there are no rows below the header.")
    table = _drop_totals(path, sheet.cells.set_axis(_column_names(path, sheet, expect, list(named)), axis=1))

    columns: dict[str, Any] = {}
    for position, (name, values) in enumerate(table.items()):
        if name not in named and not extras:
            continue
        if name in columns:
            raise InputError(f"{_header_of(path, sheet)}: two columns are named {name!r}. Rename or remove one.")
        if values.dtype != object and name not in verbatim:
            columns[name] = _without_zone(values, local_days) if values.dtype.kind == "M" else values
            continue
        column = TextColumn(path, name, values if values.dtype == object else spelled(values))
        if name in levels:
            columns[name] = cells.as_known(column, levels[name], merge=merge_levels)
        elif name in text:
            columns[name] = cells.as_verbatim(column)
        elif position in sheet.nominal and cells.as_booleans(column) is None:
            columns[name] = cells.as_text(column, merge=merge_levels)
        elif sheet.header[position] or any(column.texts):
            columns[name] = _interpret(column, LOCAL_DAYS if local_days else DATES, decimal, date_order, merge_levels)
    _settle(columns, sheet)
    if sheet.header_line > 1:
        logger.info("%s: the header is on line %d; what is above it is skipped.", path, sheet.header_line)
    return pd.DataFrame(columns, index=table.index, copy=False)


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


def _drop_totals(path: Path, table: pd.DataFrame) -> pd.DataFrame:
    """Leave out a last row that is labelled as the total, and has gaps or a column's sum to prove it."""
    last, rest = table.iloc[-1].tolist(), table.iloc[:-1]
    label = next((i for i, cell in enumerate(last) if isinstance(cell, str) and _TOTAL.fullmatch(fold(cell))), None)
    if label is None or len(rest) < 2 or (rest.iloc[:, label] == last[label]).any():
        return table
    for (_, values), cell in zip(rest.items(), last, strict=True):
        if values.dtype == object:
            proves = cell == "" and (values != "").all()
        else:
            proves = values.notna().all() if pd.isna(cell) else _is_sum(cell, values)
        if proves:
            logger.warning("%s, line %d: left out, as it is a row of totals.", path, table.index[-1])
            return rest
    return table


def _is_sum(cell: Any, values: pd.Series) -> bool:
    return values.dtype.kind in "iuf" and cell != 0 and bool(np.isclose(values.sum(), cell, rtol=1e-3))


def _interpret(
    column: TextColumn, dates: Notation, decimal: str | None, date_order: str | None, merge_levels: bool
) -> Any:
    """Return the column's values, or a `Reading` if they are numbers or dates."""
    if MISSING.issuperset(filter(None, column.texts)):
        return np.full(len(column.codes), np.nan)
    if (booleans := cells.as_booleans(column)) is not None:
        return booleans
    reading = cells.read_as(column, dates, date_order) or cells.read_as(column, NUMBERS, decimal)
    return reading or cells.as_text(column, merge=merge_levels)


def _settle(columns: dict[str, Any], sheet: Sheet) -> None:
    """Replace each `Reading` by its values. An ambiguous column follows the columns that leave no doubt."""
    readings = {name: column for name, column in columns.items() if isinstance(column, Reading)}
    shown = {convention for reading in readings.values() if len(reading.values) == 1 for convention in reading.values}
    if readings and any(values.dtype.kind == "f" and (values % 1 > 0).any() for _, values in sheet.cells.items()):
        shown.add(".")
    for name, reading in readings.items():
        hints = shown & set(reading.notation.conventions)
        # Custom can vouch for 1.234, but a comma in a file that is split at commas could be either mark.
        if not hints and reading.notation is NUMBERS and sheet.decimal and "," not in "".join(reading.column.texts):
            hints = {sheet.decimal}
        columns[name] = reading.settle(hints)
