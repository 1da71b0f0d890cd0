"""What every file format gives the reader, and how the header is found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from neuroevo.data.values import fold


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
    cells: pd.DataFrame
    decimal: str | None = None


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
