"""Rows under a header that are not data: units, the header again, totals, averages and closing notes."""

import logging
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neuroevo.data.totals import LABELLED, find_totals
from neuroevo.data.values import TOTAL_WORD, fold, is_note, is_placeholder, is_value, plain, says_total

logger = logging.getLogger(__name__)

Numbers = Callable[[int], list[np.ndarray]]
"""For the position of a column: its numbers, in each way that they can be read, or nothing if it has none."""

_ENDS = 12  # Summaries and notes lie within this many rows of either end.
_SAMPLE_CELLS = 20_000
_MOST_CELLS, _FEWEST_COLUMNS, _MOST_COLUMNS = 4_000_000, 6, 200  # Totals are looked for in this much of a table.
_HUGE = 1e100  # Sums of larger numbers could overflow.
_GAP = 6.0  # The bits for empty cells where no other row has as many.

_MEAN_WORD = r"averages?|avg\.?|mean|mittelwert|durchschnitt|moyenne|promedio"
_TOTAL = re.compile(rf"({TOTAL_WORD}):?")
_MEAN = re.compile(rf"({_MEAN_WORD}|{TOTAL_WORD}|overall|all):?")
_STATISTIC = re.compile(rf"({_MEAN_WORD}|median|min(imum)?|max(imum)?|count|st(d|dev|d\.? dev\.?)|sd):?")


def rows_to_drop(path: Path, cells: pd.DataFrame, header: list[str], numbers_of: Numbers) -> list[int]:
    """Return the positions of the rows that are not data, and say which they are."""
    rows = _Rows(cells)
    found = {"it repeats the header": rows.repeats_of(header), "it holds units and no values": rows.units()}
    notes = rows.notes()
    numbers = _matrix(cells, numbers_of)
    numbers[[*notes, *(row for some in found.values() for row in some)]] = np.nan
    end = len(cells) - len(notes)
    totals = rows.summaries(numbers[:end]) if numbers.size and end > 2 else []
    below = range(totals[-1] + 1 if totals else 0, end)
    if len(below) < min(_ENDS, below.start) and all(map(rows.is_sparse, below)):
        notes = [*below, *notes]  # Under the totals, a few cells in a row are a note whatever they say.
    found |= {"it is a row of totals or averages": totals, "it is a note": notes}
    for reason, some in found.items():
        if some:
            more = f" So are {len(some) - 1:,} more, up to {cells.index[some[-1]]}." if some[1:] else ""
            logger.warning("%s, %s %d: left out, as %s.%s", path, cells.index.name, cells.index[some[0]], reason, more)
    return sorted({row for some in found.values() for row in some})


def _matrix(cells: pd.DataFrame, numbers_of: Numbers) -> np.ndarray:
    """Return columns of numbers [rows, columns], from both ends of a table that has too many."""
    most, width = np.clip(_MOST_CELLS // len(cells), _FEWEST_COLUMNS, _MOST_COLUMNS), cells.shape[1]
    columns: list[np.ndarray] = []
    for position in sorted(range(width), key=lambda i: min(i, width - 1.5 - i)):
        if len(columns) >= most:
            break
        columns += numbers_of(position)
    matrix = np.array(columns, dtype=np.float64).reshape(-1, len(cells)).T
    matrix[(matrix > _HUGE) | (matrix < -_HUGE)] = np.nan
    return matrix


class _Rows:
    """The cells of a table, to look at row by row."""

    def __init__(self, cells: pd.DataFrame) -> None:
        self.count = len(cells)
        # Times with a zone would otherwise become objects, like text.
        self.columns = [values.to_numpy("M8[us]" if values.dtype.kind == "M" else None) for _, values in cells.items()]
        self.texts = [column for column in self.columns if column.dtype == object]
        self.sample = range(0, self.count, self.count // max(50, _SAMPLE_CELLS // len(self.columns)) + 1)
        self.gaps = np.zeros(self.count, np.int32)
        for column in self.columns:
            self.gaps += _is_empty(column)
        self.usual_gaps = self.gaps[self.sample]
        self.marks = cache(self._marks)

    def _marks(self, row: int) -> float:
        if any(says_total(column[row]) for column in self.texts):
            return LABELLED
        share = (np.sum(self.usual_gaps >= self.gaps[row]) - (row in self.sample)) / len(self.sample)
        return float(-np.log2(max(share, 2**-_GAP))) if share < 0.45 else 0.0

    def has_label(self, row: int, label: re.Pattern[str]) -> bool:
        """Tell whether a cell is such a label, and no other in its column is the same."""
        return any(label.fullmatch(fold(column[row])) and (column == column[row]).sum() == 1 for column in self.texts)

    def is_sparse(self, row: int) -> bool:
        return len(self.columns) - self.gaps[row] <= min(2, len(self.columns) / 2)

    def is_one_text(self, row: int) -> bool:
        words = [column[row] for column in self.texts if column[row].strip() and not is_value(column[row])]
        return len(words) == 1 and self.gaps[row] == len(self.columns) - 1 > 0

    def repeats_of(self, header: list[str]) -> list[int]:
        """Files that were joined end to end have these."""
        if len(self.texts) < len(self.columns) or len(header) < 2:
            return []
        rows = np.flatnonzero(self.texts[0] == header[0]).tolist()
        return [row for row in rows if [column[row].strip() for column in self.texts] == header]

    def units(self) -> list[int]:
        """Return the first row, if it holds words or dashes, and no values, above the columns that hold values."""
        tops = [
            column[0].strip()
            for column in self.texts
            if len(column) > 2 and np.mean([is_value(cell) for cell in column[1:_ENDS] if cell] or [False]) > 0.8
        ]
        typed = [column[:1] for column in self.columns if column.dtype != object]
        if not any(tops) or any(map(is_value, tops)) or not all(_is_empty(cell)[0] for cell in typed):
            return []
        words = [word for word in tops if not is_placeholder(plain(word))]
        # One word may be a slip in a row of data.
        is_plain = len(words) > 1 or any(word[0] in "[(" for word in words)
        is_alone = sum(bool(plain(column[0]).strip("-")) for column in self.texts) == len(words)
        return [0] if is_plain or (is_alone and len(self.columns) > 1) else []

    def notes(self) -> list[int]:
        """Return the last rows that hold a note and nothing else, in a column that is not one of such texts."""
        end = self.count
        while self.count - end < _ENDS and end > 2 and self.is_one_text(end - 1):
            column = next(column for column in self.texts if column[end - 1].strip())
            others = [column[row] for row in self.sample[:100] if row < end - 1 and not self.is_one_text(row)]
            if not others or not is_note(column[end - 1]) or np.mean(list(map(is_note, others))) > 0.1:
                break
            end -= 1
        return list(range(end, self.count))

    def summaries(self, numbers: np.ndarray) -> list[int]:
        """Return the rows of totals, and those of other statistics at either end."""
        count = len(numbers)
        ends = [row for row in {*range(_ENDS), *range(count - _ENDS, count)} if 0 <= row < count]
        statistics = [row for row in ends if self.has_label(row, _STATISTIC)]
        kept = np.delete(np.arange(count), statistics)
        rest = numbers[kept] if statistics else numbers
        totals = kept[find_totals(rest, lambda row: self.marks(int(kept[row])))].tolist() if len(rest) > 2 else []
        # A last total may be a formula without a value, out of date, or of too few rows to prove itself.
        if self.has_label(last := count - 1, _TOTAL) and self._is_total(last, numbers):
            totals.append(last)
        labelled = [row for row in ends if row not in totals and self.has_label(row, _MEAN)]
        beside = [row for row in _adjoining(totals, ends) if self.marks(row)]
        if candidates := sorted({*labelled, *beside}):
            data = np.delete(numbers, [*totals, *statistics, *candidates], axis=0)
            totals += [row for row in candidates if _is_mean(numbers[row], data)]
        return sorted({*totals, *_adjoining(totals, statistics, whole_run=True)})

    def _is_total(self, row: int, numbers: np.ndarray) -> bool:
        has_gap = any(_is_empty(column[[row]])[0] and not _is_empty(column[:row]).any() for column in self.columns)
        sums = np.nansum(numbers[:row], axis=0)
        return has_gap or bool((np.isclose(sums, numbers[row], rtol=1e-3) & (sums != 0)).any())


def _is_empty(cells: np.ndarray) -> Any:
    return cells == "" if cells.dtype == object else pd.isna(cells)


def _adjoining(rows: list[int], among: list[int], *, whole_run: bool = False) -> set[int]:
    """Return those `among` some rows that are next to one of `rows` or, with `whole_run`, next to one that is."""
    near = {row + step for row in rows for step in (-1, 1)}.intersection(among).difference(rows)
    return near | _adjoining([*rows, *near], among, whole_run=True) if near and whole_run else near


def _is_mean(row: np.ndarray, data: np.ndarray) -> bool:
    """Tell whether most of a row's numbers are the means of their columns, as far as rounding allows."""
    frame = pd.DataFrame(data[:, filled := ~np.isnan(row)], copy=False)
    rounding = np.where(row[filled] % 1, 0.05, 0.5)
    allowed = np.minimum(np.maximum(rounding, 1e-3 * np.abs(row[filled])), frame.std() / 10)
    return bool(len(data) > 2 and filled.any() and np.mean(np.abs(frame.mean() - row[filled]) < allowed) > 0.5)
