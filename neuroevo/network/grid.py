"""The grid that divides each feature into cells, on which the curves of all networks of a run are drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroevo.network.caching import Caching
from neuroevo.network.compiled import Floats, Ints, compiled, f32

MAX_BINS, MIDDLE = 256, 0.45
_SAMPLE_ROWS = 50_000
_BLOCK = 256
"""So many rows are located at a time, column by column, and stay in the cache."""


class Rows(NamedTuple):
    """Rows as kernels read them: each feature's scaled value (0 if missing or a level) and its cell."""

    values: Floats
    cells: NDArray[np.uint16]
    derived_values: Floats = np.zeros((0, 0), f32)
    """The same for one genome's derived inputs. They are kept apart so that the table need not be copied for each."""
    derived_cells: NDArray[np.uint16] = np.zeros((0, 0), np.uint16)

    def part(self, numbers: Ints | slice) -> Rows:
        """Return some of the rows, without derived inputs."""
        return Rows(self.values[numbers], self.cells[numbers])


@dataclass(frozen=True, eq=False)
class Grid(Caching):
    """The cells of every feature, end to end.

    A feature's first cell is for missing values. A category goes on with one cell a level. A number goes on with one
    cell from each knot to the next; values past either end belong to the outermost cell.
    """

    starts: Ints
    """Where each feature's cells start, and where the last one's end."""
    knots: Floats
    """The value at which each cell starts. NaN for a level or for missing."""
    shares: Floats
    """The share of a number's values that lie below each knot, with ties damped."""

    @classmethod
    def fit(cls, matrix: Floats, levels: Sequence[int], bins: int = MAX_BINS) -> Grid:
        """Place knots at quantiles of `matrix`. `levels` holds each feature's number of levels, or 0 for a number."""
        # Every k-th row would fall in step with any period in the data.
        sampled = len(matrix) > _SAMPLE_ROWS
        rows = np.sort(np.random.default_rng(0).choice(len(matrix), _SAMPLE_ROWS, replace=False)) if sampled else ...
        blocks = [np.empty((2, 0))]
        for column, count in zip(matrix.T, levels, strict=True):
            blocks.append(np.full((2, 1 + count), np.nan) if count else _quantiles(column[rows], bins))
        knots, shares = np.hstack(blocks).astype(f32)
        return cls(np.cumsum([block.shape[1] for block in blocks]), knots, shares)

    @classmethod
    def plain(cls, features: int) -> Grid:
        """Return a grid for networks that read numbers and have no curves."""
        return cls.fit(np.zeros((1, features), f32), [0] * features)

    @classmethod
    def joined(cls, grids: Sequence[Grid]) -> Grid:
        """Return the grid of all the features of some grids, in their order."""
        starts = np.cumsum(np.concatenate([[0], *(np.diff(grid.starts) for grid in grids)]))
        return cls(starts, np.concatenate([g.knots for g in grids]), np.concatenate([g.shares for g in grids]))

    @property
    def features(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def owners(self) -> Ints:
        """The feature of each cell."""
        return np.repeat(np.arange(self.features), np.diff(self.starts))

    @property
    def is_category(self) -> NDArray[np.bool_]:
        return np.isnan(self.knots[self.starts[:-1] + 1])

    def middle(self, cells: Ints) -> int:
        """Return how many of one number's bins lie below the knot at which its curve is zero."""
        return int(np.count_nonzero(self.shares[cells] < MIDDLE))

    def locate(self, matrix: Floats, cells: Ints | None = None) -> Rows:
        """Find the cell of every entry of `matrix`, which holds numbers, level indices, and NaN for missing.

        It is quicker given the `cells` at which some networks' bins start, and then suits only those networks.
        """
        cells = np.arange(len(self.knots)) if cells is None else cells
        rows = Rows(np.zeros(matrix.shape, f32), np.zeros(matrix.shape, np.uint16))
        within = (cells - self.starts[self.owners[cells]]).astype(np.uint16)
        columns = np.require(matrix.T, f32, ["C", "W"])
        starts, passed = np.searchsorted(cells, self.starts), np.empty(_BLOCK, np.uint32)
        _locate(columns, starts, self.knots[cells], within, passed, rows)
        return rows

    def restore(self, rows: Rows, numbers: Ints) -> Floats:
        """Return some rows of the matrix that `locate` was given."""
        cells = rows.cells[numbers]
        values = np.where(self.is_category, cells.astype(f32) - 1, rows.values[numbers])
        return np.where(cells == 0, f32(np.nan), values)

    def coarse(self, bins: int | Ints) -> Ints:
        """Return the cells that start a bin of curve, when numbers are cut into at most `bins` equal shares."""
        bin = np.floor(self.shares * bins)  # NaN differs from everything, so each level stands alone.
        begins = np.diff(bin, prepend=np.nan) != 0
        return np.flatnonzero(begins & (self.shares != 1))


def _quantiles(column: Floats, bins: int) -> NDArray[np.float64]:
    """Return the knots and shares of a number's cells."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(values) < 2:
        values, counts = np.array([-1, 1]), np.array([1, 1])
    # Counted in full, a value that fills most rows (often zero) would leave few knots for all the others.
    weights = np.sqrt(counts)
    shares = np.cumsum(np.append(0, weights[:-1] + weights[1:]))
    shares /= shares[-1]
    kept = np.diff(np.floor(shares * bins), prepend=-1) > 0 if len(values) > bins else slice(None)
    return np.array([np.append(np.nan, values[kept]), np.append(np.nan, shares[kept])])


@compiled
def _locate(columns: Floats, starts: Ints, knots: Floats, within: Ints, passed: Ints, rows: Rows) -> None:
    for block in range(0, columns.shape[1], _BLOCK):
        for feature in range(len(columns)):
            first, end, column = starts[feature] + 1, starts[feature + 1], columns[feature][block : block + _BLOCK]
            if first >= end:
                continue
            is_level = np.isnan(knots[first])
            _count_passed(column, knots[first + 1 : first + 1 if is_level else end], passed)
            values, cells, found = rows.values[block:], rows.cells[block:], within[first:]
            for i in range(len(column)):
                if not np.isnan(column[i]):
                    values[i, feature] = 0 if is_level else column[i]
                    cells[i, feature] = 1 + int(column[i]) if is_level else found[passed[i]]


@compiled
def _count_passed(column: Floats, knots: Floats, passed: Ints) -> None:
    """Comparing with every knot, many values at once, is quicker than a search that cannot foresee its turns."""
    for i in range(len(column)):
        passed[i] = 0
    for knot in knots:
        for i in range(len(column)):
            passed[i] += np.uint32(knot <= column[i])
