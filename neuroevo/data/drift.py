"""What the training rows were like, and how rows to predict differ from them."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from neuroevo.data.encoding import Encoder
from neuroevo.data.extremes import WILD_INPUT_GAP, ordinary_range
from neuroevo.data.features import Date, Number

_SAMPLE_ROWS, _BLOCK_CELLS = 2000, 1 << 22
_FEWEST_ROWS = 20
"""Fewer have their middle half outside the training rows' by chance."""
_SPREAD_RATIO = 5.0
_MOST_NAMED = 8


@dataclass(frozen=True, eq=False)
class Profile:
    """A row for each feature, in the standardised units of `Encoder.transform`."""

    ranges: np.ndarray
    """The lowest and highest value that is not wild."""
    quartiles: np.ndarray
    """The first and the third."""
    unknown: np.ndarray
    """The share of values that are missing, or of a level that is not known."""

    @classmethod
    def of(cls, matrix: np.ndarray, encoder: Encoder) -> Profile:
        blocks = np.array_split(matrix, 1 + matrix.size // _BLOCK_CELLS, axis=1)
        ranges = np.vstack([ordinary_range(block, WILD_INPUT_GAP) for block in blocks])
        return cls(ranges, *_summary(matrix, encoder))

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
        sources, (quartiles, unknown) = np.array(encoder.sources), _summary(matrix, encoder)
        read, numbers = np.isin(sources, list(columns)), measurements(encoder)
        emptied = read & (unknown > self.unknown + 0.5) & ((self.unknown == 0) | (len(matrix) >= _FEWEST_ROWS))
        if emptied.any():
            yield f"Mostly missing or unknown here, unlike in training: {_named(sources[emptied])}."
        is_plain = np.array([isinstance(encoder.recipes[column], Number) for column in encoder.sources])
        enough = (1 - unknown) * len(matrix) >= _FEWEST_ROWS
        if (moved := read & is_plain & enough & self._has_moved(quartiles)).any():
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


def _summary(matrix: np.ndarray, encoder: Encoder) -> tuple[np.ndarray, np.ndarray]:
    """Return the quartiles, and the shares of unknown values."""
    if len(matrix) > _SAMPLE_ROWS:
        matrix = matrix[np.random.default_rng(0).integers(len(matrix), size=_SAMPLE_ROWS)]
    missing = np.isnan(matrix)
    places = np.round(np.outer([0.25, 0.75], np.maximum((~missing).sum(axis=0) - 1, 0))).astype(int)
    unknown = missing | ((matrix == 0) & (np.array(encoder.levels) > 0))
    return np.take_along_axis(np.sort(matrix, axis=0), places, axis=0).T, unknown.mean(axis=0)


def _named(columns: np.ndarray) -> str:
    names = list(dict.fromkeys(columns.tolist()))
    return ", ".join(map(repr, names[:_MOST_NAMED])) + f" and {len(names) - _MOST_NAMED} more" * (
        len(names) > _MOST_NAMED
    )
