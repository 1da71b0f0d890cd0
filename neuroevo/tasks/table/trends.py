"""Straight lines that carry a prediction on where an input leaves the range of training."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Trends:
    """Each is one end of one feature, in standardised units.

    Past its `edge`, the networks read the edge itself, and their output grows by the excess times `slope + gain *
    output`. A value past `limit` is taken for a mistake, such as a code of 999999, and counts as the edge.
    """

    features: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    edges: np.ndarray = field(default_factory=lambda: np.zeros(0))
    limits: np.ndarray = field(default_factory=lambda: np.zeros(0))
    slopes: np.ndarray = field(default_factory=lambda: np.zeros(0))
    gains: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def __getitem__(self, kept: np.ndarray) -> Trends:
        return Trends(*(array[kept] for array in vars(self).values()))

    def is_consistent(self, features: int) -> bool:
        alike = {(array.shape, array.dtype.kind) for array in (self.edges, self.limits, self.slopes, self.gains)}
        is_known = self.features.dtype.kind == "i" and np.isin(self.features, range(features)).all()
        return bool(is_known) and alike == {((self.features.size,), "f")} and self.features.ndim == 1

    def split(self, matrix: np.ndarray) -> np.ndarray:
        """Pull the values of `matrix` in to the edges, in place, and return the excesses: (rows, trends)."""
        excesses = np.zeros((len(matrix), len(self.features)), order="F")
        for excess, feature, edge, limit in zip(excesses.T, self.features, self.edges, self.limits, strict=True):
            values = matrix[:, feature]
            past = np.flatnonzero(values > edge if limit > edge else values < edge)
            excess[past], values[past] = values[past] - edge, edge
            excess[past] *= np.abs(excess[past]) < abs(limit - edge)
        return excesses

    def carry_on(self, outputs: np.ndarray, excesses: np.ndarray) -> np.ndarray:
        return outputs * (1 + excesses @ self.gains) + excesses @ self.slopes
