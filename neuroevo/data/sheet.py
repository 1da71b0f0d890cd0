"""What every file format gives the reader, and how the header is found."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from neuroevo.data.values import fold
from neuroevo.errors import InputError

MAX_COLUMNS, MAX_CELLS = 100_000, 1_000_000_000
HEAD_LINES = 100
"""The header is looked for in these."""


class Request(NamedTuple):
    """What a format needs to know: names that mark the header, columns to leave as text, and the decimal mark."""

    expect: Sequence[str]
    text: Sequence[str]
    decimal: str | None


@dataclass(frozen=True)
class Sheet:
    """The cells under a header, indexed by line. A column is text (dtype object) unless its type is beyond doubt.

    `decimal` is the mark to assume where no column shows it, if the format has a customary one.
    """

    header: list[str]
    header_line: int
    """0 in a format that has no such line."""
    cells: pd.DataFrame
    decimal: str | None = None
    nominal: frozenset[int] = frozenset()
    """The positions of the columns that the format declares to be categories."""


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
