"""Encoded training rows, kept for what is fitted beside the networks."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

_MOST_CELLS, _MOST_ROWS, _FEWEST_ROWS = 10_000_000, 500_000, 200


class Sample(NamedTuple):
    """Rows in random order, so that the first few are a sample too. They are standardised, but not clipped."""

    matrix: np.ndarray
    labels: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray, labels: np.ndarray, weights: np.ndarray, seed: int) -> Sample:
        count = np.clip(_MOST_CELLS // max(matrix.shape[1], 1), _FEWEST_ROWS, _MOST_ROWS)
        rows = np.random.default_rng(seed).permutation(len(labels))[:count]
        return cls(matrix[rows], labels[rows], weights[rows])

    def first(self, count: int | None) -> Sample:
        return Sample(*(array[:count] for array in self))
