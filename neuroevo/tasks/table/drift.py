"""What the training rows were like, and how rows to predict differ from them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from neuroevo.data.encoding import Encoder
from neuroevo.data.features import Date, Number
from neuroevo.errors import listed
from neuroevo.tasks.table.extremes import WILD_INPUT_GAP, ordinary_range

_SAMPLE_ROWS, _BLOCK_CELLS = 2000, 1 << 22
_FEWEST_ROWS, _ROWS_FOR_QUARTILES = 8, 20
"""Fewer would all, or for their middle half, lie to one side of the training rows' by chance."""
_SURPRISE = 8.0
"""A share of gaps is new if the log probability of one so high is below minus this (by Chernoff's bound)."""
_SPREAD_RATIO = 5.0
_MOST_NAMED = 8


@dataclass(frozen=True, eq=False)
class Profile:
    """A row for each feature, in the standardised units of `Encoder.transform`."""

    ranges: np.ndarray
    """The lowest and highest value that is not wild."""
    quartiles: np.ndarray
    """The first and the third, of the values that are not zero."""
    unknown: np.ndarray
    """The share of values that are missing, or of a level that is not known."""

    @classmethod
    def of(cls, matrix: np.ndarray, encoder: Encoder, trusted: np.ndarray) -> Profile:
        """No value of the `trusted` rows is wild."""
        blocks = np.array_split(matrix, 1 + matrix.size // _BLOCK_CELLS, axis=1)
        low, high = np.vstack([ordinary_range(block, WILD_INPUT_GAP) for block in blocks]).T
        ranges = np.fmin.reduce([low, *matrix[trusted]]), np.fmax.reduce([high, *matrix[trusted]])
        return cls(np.column_stack(ranges), *_summary(matrix, encoder)[:2])

    def is_consistent(self, features: int) -> bool:
        return self.ranges.shape == self.quartiles.shape == (features, 2) and self.unknown.shape == (features,)

    def forget_wild(self, matrix: np.ndarray, encoder: Encoder) -> np.ndarray:
        """Make the wild values among the training rows missing, in place."""
        for feature in np.flatnonzero(measurements(encoder)):
            values, (low, high) = matrix[:, feature], self.ranges[feature]
            values[(values < low) | (values > high)] = np.nan
        return matrix

    def departures(
        self, matrix: np.ndarray, encoder: Encoder, table: pd.DataFrame, columns: Collection[str]
    ) -> Iterator[str]:
        """Say how the `columns` of a table, whose encoded rows are `matrix`, are unlike the training rows."""
        if not matrix.size:
            return
        sources, (middles, unknown, counts) = np.array(encoder.sources), _summary(matrix, encoder)
        read, numbers = np.isin(sources, list(columns)), measurements(encoder)
        usual = self.unknown.clip(0.5 / _SAMPLE_ROWS, 1 - 0.5 / _SAMPLE_ROWS)
        divergence = sum(new * np.log(new / old + 1e-30) for new, old in ((unknown, usual), (1 - unknown, 1 - usual)))
        emptied = read & (unknown > (1 + usual) / 2) & (len(matrix) * divergence > _SURPRISE)
        if emptied.any():
            yield f"Mostly missing or unknown here, unlike in training: {_named(sources[emptied])}."
        is_plain = np.array([isinstance(encoder.recipes[column], Number) for column in encoder.sources])
        if (moved := read & is_plain & (counts >= _FEWEST_ROWS) & self._has_moved(middles)).any():
            yield f"In other units than in training, or from another kind of rows: {_named(sources[moved])}."
        low, high = (self.ranges + np.diff(self.ranges) * [-1, 1]).T
        far = read & numbers & ~moved & ((np.fmin.reduce(matrix) < low) | (np.fmax.reduce(matrix) > high))
        if far.any():
            first = int(far.argmax())
            rows, column = (matrix[:, first] < low[first]) | (matrix[:, first] > high[first]), table[sources[first]]
            place = f"{column.index.name or 'row'} {column.index[rows.argmax()]}"
            yield (
                f"Far outside the range of training, so that predictions are guesses: {_named(sources[far])}. In "
                f"{place}, {column.name!r} is {column.iloc[rows.argmax()]} (such rows: {rows.sum():,})."
            )

    def _has_moved(self, quartiles: np.ndarray) -> np.ndarray:
        """Mark the features whose middle half lies apart from that of training, or is of quite another width."""
        (low, high), (new_low, new_high) = self.quartiles.T, quartiles.T
        width, new_width = high - low, new_high - new_low
        is_rescaled = (new_width > _SPREAD_RATIO * width) | ((new_width > 0) & (width > _SPREAD_RATIO * new_width))
        return (width > 0) & ((new_high < low) | (new_low > high) | is_rescaled)


def measurements(encoder: Encoder) -> np.ndarray:
    """Mark the features that can leave their range: numbers, and the time of a date."""
    return np.array(
        [
            isinstance(recipe, Number) or (isinstance(recipe, Date) and position == 0)
            for column, recipe in encoder.recipes.items()
            for position in range(len(recipe.names(column)))
        ],
        bool,
    )


def _summary(matrix: np.ndarray, encoder: Encoder) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the quartiles, the shares of unknown values, and how many values lie behind the quartiles.

    Zeros are the same in any unit, and are left out of those. Of few values, the extremes stand in for them.
    """
    if len(matrix) > _SAMPLE_ROWS:
        matrix = matrix[np.random.default_rng(0).integers(len(matrix), size=_SAMPLE_ROWS)]
    zeros = np.array([0 if scale is None else -scale.centre / scale.spread for scale in encoder.scales], np.float32)
    others = np.sort(np.where(matrix == zeros, np.float32(np.nan), matrix), axis=0)
    counts = (~np.isnan(others)).sum(axis=0)
    shares = np.where(counts < _ROWS_FOR_QUARTILES, [[0], [1]], [[0.25], [0.75]])
    quartiles = np.take_along_axis(others, np.round(shares * np.maximum(counts - 1, 0)).astype(int), axis=0).T
    return quartiles, (np.isnan(matrix) | ((matrix == 0) & (np.array(encoder.levels) > 0))).mean(axis=0), counts


def _named(columns: np.ndarray) -> str:
    return listed(list(map(repr, dict.fromkeys(columns.tolist()))), _MOST_NAMED)
