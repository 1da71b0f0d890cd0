"""Recognising rows of totals by their numbers.

Evidence is counted in bits: a row has n bits if about one honest row in 2**n would look as much like a total.
"""

from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

Marks = Callable[[int], float]
"""The evidence in a row's other cells: `LABELLED` for a word such as "Total", and less for gaps."""

LABELLED = 10.0
SURE = 16.0
"""Enough for the first or last row. One elsewhere needs log2(rows) more, as there are that many places to try."""
LIKELY = 4.0
"""Enough, on average, for each of the subtotals that together account for a whole table."""

_NEAR = 0.02  # No rounding moves a sum further than this share of it.
_FEW = 5  # Fewer addends than this often add up by design: 1, 2, 3, or 10 + 20 + 20 = 50.
_PER_VALUE = 2.5  # The most bits that each distinct addend can lend to a match.
_MARGIN = 3  # Other summaries may stand in this many rows at either end.
_WINDOWS = (256, 4096, 100_000)  # The next subtotal is looked for in ever longer stretches, up to the last.
_TRIES = 8  # In each stretch, only this many rows are weighed, so that honest tables stay quick to read.
_DIGITS = 11  # Digits past these are taken for the noise of floating point.


class _Total(NamedTuple):
    row: int
    bits: float


def find_totals(numbers: np.ndarray, marks: Marks) -> list[int]:
    """Return the rows of `numbers` [rows, columns], NaN where empty, that sum up others: in all, or group by group."""
    rows, spacing = np.arange(len(numbers)), _spacing(numbers)
    found = _subtotals(numbers, marks, spacing)
    if found:
        rows, numbers = np.delete(rows, found), np.delete(numbers, found, axis=0)
    rest = _Table(numbers, lambda row: marks(int(rows[row])), spacing)
    return sorted([*found, *rows[rest.gathered_totals() or rest.grand_total()].tolist()])


def _subtotals(numbers: np.ndarray, marks: Marks, spacing: np.ndarray) -> list[int]:
    """Return the best supported totals of adjoining rows. They all stand below their groups, or all above."""
    last = len(numbers) - 1
    tables = [_Table(numbers, marks, spacing), _Table(numbers[::-1], lambda row: marks(last - row), spacing)]
    best: list[_Total] = []
    for start, upwards in product(range(min(_MARGIN, last)), (False, True)):
        chain = [_Total(last - row if upwards else row, bits) for row, bits in tables[upwards].subtotals(start)]
        best = max(best, chain, key=_bits)
    return [total.row for total in best]


def _bits(totals: list[_Total]) -> float:
    return sum(total.bits for total in totals)


class _Table(NamedTuple):
    numbers: np.ndarray
    marks: Marks
    spacing: np.ndarray

    def grand_total(self) -> list[int]:
        """Return the row, wherever it stands, that sums up all others."""
        near = np.zeros(self.numbers.shape, bool, order="F")
        for i, column in enumerate(self.numbers.T):  # One at a time, as the table may be long.
            low, high = sorted(column.sum(where=~np.isnan(column)) / 2 * np.array([1 - _NEAR, 1 + _NEAR]))
            near[:, i] = (low < column) & (column < high)
        weighed = (self.weigh(row, np.delete(self.numbers, row, axis=0)) for row in _likeliest(near)[:_MARGIN])
        return [total.row for total in weighed if self.is_sure(total)][:1]

    def gathered_totals(self) -> list[int]:
        """Return the marked rows at the end, if they sum up the others by kind, with or without a grand total."""
        end = start = len(self.numbers)
        while 2 * (end - start + 1) < min(end, _WINDOWS[0]) and self.marks(start - 1):
            start -= 1
        if end - start < 2:
            return []
        block, mark = np.nansum(self.numbers[start:], axis=0), min(map(self.marks, range(start, end)))
        bits = max(_evidence(block / times, self.numbers[:start], mark, self.spacing) for times in (1, 2))
        return list(range(start, end)) if bits >= SURE + np.log2(end - start) else []

    def subtotals(self, start: int) -> list[_Total]:
        """Return the totals that follow one another from `start` on, each for the rows since the last."""
        chain: list[_Total] = []
        for total in self._chain(start):
            chain.append(total)
            if len(chain) > _TRIES and total.bits < LIKELY and _bits(chain[-_TRIES:]) < _TRIES * LIKELY / 4:
                break
        is_whole = len(chain) > 1 and chain[-1].row >= len(self.numbers) - 1 - _MARGIN
        if is_whole and _bits(chain) >= 2 * SURE + LIKELY * (len(chain) - 2):
            return chain
        sure = [total for total in chain if self.is_sure(total)]
        return [total for total in chain if self.is_sure(total) or self.marks(total.row) >= LABELLED] if sure else []

    def _chain(self, start: int) -> Iterator[_Total]:
        is_data = np.ones(len(self.numbers), bool)
        # For each level of totals above the first: the row at which its present group began, and the sums so far.
        starts, sums = np.full(_MARGIN, start), np.zeros((_MARGIN, self.numbers.shape[1]))
        believed = False
        while total := self._next(start, believed):
            yield total
            believed |= total.bits >= SURE
            sums += np.nansum(self.numbers[start : total.row], axis=0)
            is_data[total.row], start = False, total.row + 1
            for level in range(_MARGIN):
                if start == len(self.numbers) or not _near(self.numbers[start], sums[level]).any():
                    break
                group = slice(starts[level], start)
                if (total := self.weigh(start, self.numbers[group][is_data[group]])).bits < 2 * LIKELY:
                    break
                yield total
                is_data[start], start = False, start + 1
                starts[: level + 1], sums[: level + 1] = start, 0

    def _next(self, start: int, believed: bool) -> _Total | None:
        """Return the row that best sums up those from `start` to it."""
        for length in _WINDOWS:
            window = self.numbers[start : start + length]
            near = _near(window[1:], np.nancumsum(window[:-1], axis=0))
            weighed = [self.weigh(start + 1 + at, window[: at + 1]) for at in _likeliest(near)]
            best = max(weighed, key=lambda total: total.bits, default=None)
            # A group of one or two rows proves little, but it must not break the chain.
            if best and (best.bits >= LIKELY or (best.bits >= 0 and (believed or self.marks(best.row)))):
                return best
            if believed and (labelled := self._labelled(start, len(window))):
                return labelled
            if len(window) < length:
                break
        return None

    def _labelled(self, start: int, count: int) -> _Total | None:
        """Among subtotals that add up, one that does not is out of date. It is still no data."""
        rows = range(start + 1, start + min(count, _WINDOWS[0]))
        return next((_Total(row, LIKELY) for row in rows if self.marks(row) >= LABELLED), None)

    def weigh(self, row: int, addends: np.ndarray) -> _Total:
        return _Total(row, _evidence(self.numbers[row], addends, self.marks(row), self.spacing))

    def is_sure(self, total: _Total) -> bool:
        is_inside = _MARGIN <= total.row < len(self.numbers) - _MARGIN
        return bool(total.bits >= SURE + is_inside * np.log2(len(self.numbers)))


def _near(values: np.ndarray, sums: np.ndarray) -> np.ndarray:
    return np.abs(values - sums) < _NEAR * np.abs(sums)


def _likeliest(near: np.ndarray) -> list[int]:
    """Return the first few of the rows that are `near` in the most columns."""
    rows = np.flatnonzero(near.any(axis=1))
    return rows[np.argsort(-near[rows].sum(axis=1), kind="stable")[:_TRIES]].tolist()


def _evidence(row: np.ndarray, addends: np.ndarray, mark: float, spacing: np.ndarray) -> float:
    """Return the bits for `row` being the total of `addends`, in which some columns may hold a mean instead."""
    filled, known = ~np.isnan(row), np.count_nonzero(~np.isnan(addends), axis=0)
    row, addends = np.nan_to_num(row), np.nan_to_num(addends)
    sums, counts = addends.sum(axis=0), np.count_nonzero(addends, axis=0)
    step, rounding = _steps(row, addends)
    error = np.abs(row - sums)
    # The total may be rounded, and so may the addends since it was taken.
    is_sum = _near(row, sums) & ((error <= rounding / 2 + step * np.sqrt(counts)) | (mark >= LABELLED))
    if not is_sum.any():
        return -np.inf
    is_mean = np.abs(row - sums / np.maximum(known, 1)) <= _NEAR * np.abs(row)
    unexplained = np.count_nonzero(filled & ~is_sum & ~is_mean)
    slack = np.max([2 * error, step, spacing], axis=0)
    bits, height = _witnesses(addends[:, is_sum], slack[is_sum], mark)
    if mark < LABELLED and unexplained > is_sum.sum() and height.max() < _FEW:
        return -np.inf
    # Columns in proportion are one witness, and the others are rarely independent.
    bits = bits[np.unique(np.log(height).round(3), return_index=True)[1]]
    return float((bits.max() + bits.sum()) / 2 - unexplained + (mark if bits.any() or mark >= LABELLED else 0))


def _witnesses(addends: np.ndarray, slack: np.ndarray, mark: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the bits of each column whose sum is met within `slack`, and how many times its largest addend that is."""
    sizes, size = np.abs(addends), np.abs(addends.sum(axis=0))
    counts, height = np.count_nonzero(addends, axis=0), size / sizes.max(axis=0)
    ranked = np.sort(_sample(sizes), axis=0)
    rises = np.diff(ranked, axis=0, prepend=0) > ranked * 10.0**-_DIGITS
    # A few values that recur, or that cancel, meet exactly far more often than their digits suggest.
    most = np.where(2 * size > sizes.sum(axis=0), _PER_VALUE * rises.sum(axis=0) + np.log2(counts), SURE / 2)
    bits = np.clip(np.log2(size / slack), 0, most) + np.log2(np.maximum(height, 1))
    # Each of 1, 2, 4, 8 is about the sum of those before it, and each of 3, 5, 8, 13 that of the last two.
    doubles = (_near(ranked[1:], 2 * ranked[:-1]).sum(axis=0) > rises.sum(axis=0) / 2) & (rises.sum(axis=0) > _FEW)
    bits[doubles | (counts < 2)] = 0
    if mark < LABELLED:
        bits *= np.select(
            [(counts < 3 - bool(mark)) | (height <= 1 + _NEAR), counts < _FEW - 2 * bool(mark)], [0, 0.5], 1
        )
    return bits, height


def _sample(rows: np.ndarray, most: int = 256) -> np.ndarray:
    return rows[:: len(rows) // most + 1]


def _steps(row: np.ndarray, addends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each column, the step of which all values are multiples, and the one to which `row` is rounded."""
    values = np.vstack([row, _sample(addends)])
    unit = 10.0 ** (np.floor(np.log10(np.maximum(np.abs(values).max(axis=0), 1e-290))) - _DIGITS)
    whole = np.round(values / unit).astype(np.int64)
    return np.maximum(np.gcd.reduce(whole, axis=0), 1) * unit, np.gcd(whole[0], 10**_DIGITS) * unit


def _spacing(numbers: np.ndarray) -> np.ndarray:
    """Return the smallest gap in each column that lies on a grid or has endless digits, as sevenths do. Else 0."""
    ranked = np.sort(np.nan_to_num(_sample(numbers, _WINDOWS[1])), axis=0)
    gaps, noise = np.diff(ranked, axis=0), np.abs(ranked).max(axis=0) * 10.0 ** (2 - _DIGITS)
    smallest = np.where(gaps > noise, gaps, np.inf).min(axis=0)
    is_grid = (np.abs(gaps / smallest - np.round(gaps / smallest)) < _NEAR).all(axis=0)
    return np.nan_to_num(smallest, posinf=0) * (is_grid | (_steps(ranked[0], ranked)[0] < noise))
