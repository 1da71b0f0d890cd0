"""Encoded training rows, kept for what is fitted beside the networks."""

from typing import NamedTuple

import numpy as np

_MOST_CELLS, _MOST_ROWS, _FEWEST_ROWS = 10_000_000, 500_000, 200
_ROWS_FOR_LINE, _EXACT = 1000, 1e-3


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

    def is_line(self) -> bool:
        """Tell whether the standardised labels are, all but exactly, a linear function of the inputs."""
        matrix, labels, _ = self.first(_ROWS_FOR_LINE)
        if matrix.shape[1] > min(len(matrix) / 2, _ROWS_FOR_LINE / 10):
            return False
        design = np.column_stack([np.nan_to_num(matrix), np.ones(len(matrix))])
        return bool(np.std(labels - design @ np.linalg.lstsq(design, labels)[0]) < _EXACT)
