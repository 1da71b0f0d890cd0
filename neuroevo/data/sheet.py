"""What every file format gives the reader, and how the header is found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from neuroevo.data.columns import spell
from neuroevo.data.values import MISSING, fold, is_value
from neuroevo.errors import InputError

MAX_COLUMNS, MAX_CELLS = 100_000, 1_000_000_000
HEAD_LINES = 100
"""The header is looked for in these."""


class Request(NamedTuple):
    """What a format needs to know."""

    expect: Sequence[str]
    """Names that mark the header."""
    text: Mapping[str, float]
    """Columns to leave as text, provided that their first rows hold no more than so many distinct values."""
    decimal: str | None
    extras: bool = True
    """Whether columns that are not named here will be used."""
    commas_in: str | None = None
    """The dialect of a training file that had decimal commas."""
    numeric: Sequence[str] = ()
    """Columns that a model learnt as numbers. A period among them is read as the count that is stored."""


@dataclass(frozen=True)
class Sheet:
    """The cells under a header, indexed by line. A column is text (dtype object) unless its type is beyond doubt.

    `decimal` is the mark to assume where no column shows it, if the format has a customary one. The mappings go by
    the position of a column.
    """

    header: list[str]
    header_line: int
    """0 in a format that has no such line."""
    cells: pd.DataFrame
    dialect: str
    """The separator, "" if there is only one column, or the name of a format that stores numbers as such."""
    decimal: str | None = None
    nominal: Mapping[int, Sequence[str]] = field(default_factory=dict)
    """The levels of the columns that the format declares to be categories."""
    units: Mapping[int, str] = field(default_factory=dict)
    """The unit that a column of numbers is shown with."""
    typed: Mapping[int, pd.Series] = field(default_factory=dict)
    """Where a column of text also held numbers: those, spelled so that no decimal mark can change them."""

    @property
    def is_delimited(self) -> bool:
        return len(self.dialect) <= 1


def require_size(path: Path, columns: int, rows: int = 1) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{path} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")
    if columns * rows > MAX_CELLS:
        raise InputError(
            f"{path} has {columns * rows:,} cells, and the limit is {MAX_CELLS:,}. Use a sample of its rows."
        )


def find_header(rows: Sequence[Sequence[str]], expect: Sequence[str]) -> tuple[int, int]:
    """Return the position of the header among a table's first rows, and how many of `expect` it names.

    It is the first of the rows that name the most, passing over titles and notes, which fill few cells.
    """
    wanted = {fold(name) for name in expect}
    named = [len(wanted.intersection(map(fold, row))) if wanted else 0 for row in rows]
    # The corner above a column of row names is often left empty.
    filled = [sum(map(bool, row)) + (any(row) and not row[0]) for row in rows]
    counts = sorted(count for count in filled if count)
    usual = counts[len(counts) // 2] if counts else 0
    best = max(range(len(rows)), key=lambda i: (named[i], filled[i] > usual * 2 / 3))
    return best, named[best]


def lacks_header(sheet: Sheet, expect: Sequence[str]) -> bool:
    """Tell whether the row that was taken for the header is a row of data like those below it."""
    head = sheet.cells.iloc[:HEAD_LINES, :HEAD_LINES]
    below = [[spell(cell).strip() for cell in values.dropna().tolist()] for _, values in head.items()]
    columns = [(name, cells) for name, cells in zip(sheet.header, below, strict=False) if name and name not in MISSING]
    recurring = {fold(name) for name, cells in columns if name in cells}
    named = {fold(name) for name in sheet.header}
    if not sheet.header_line or (named - recurring).issuperset(map(fold, expect)):
        return False
    of_values = [name for name, cells in columns if 2 * sum(map(is_value, cells)) > len(cells)]
    counting = [int(name) for name in sheet.header if name.isdecimal() and len(name) < 9]
    if len(counting) > 1 and all(b - a == 1 for a, b in pairwise(counting)):
        return False  # pandas names columns 0, 1, 2, and people name them by years.
    if of_values:
        return all(map(is_value, of_values))
    return 2 * len(recurring) > len(columns) and not named.issuperset(map(fold, expect))
