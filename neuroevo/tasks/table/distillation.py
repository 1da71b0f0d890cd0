"""The rows on which a small network practises what the ensemble knows."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from neuroevo.network.compiled import Floats, Ints, f32

_FEWEST, _MOST, _MOST_NUMBERS = 12_000, 50_000, 2_000_000
_BLOCK = 2048
"""The rows that are blended at a time. Every worker has its own temporary arrays."""


def practice_count(rows: int, features: int, outputs: int) -> int:
    """Return how many practice rows a fold gets: its own, and blends until they are too many to learn by heart."""
    return min(max(3 * rows, min(_FEWEST, 12 * rows)), _MOST, max(1000, _MOST_NUMBERS // max(outputs, features // 4)))


def practice_rows(
    fetch: Callable[[Ints], Floats], levels: np.ndarray, rows: Ints, count: int, rng: Generator
) -> tuple[Floats, Ints]:
    """Return `count` rows, and the real row that each is nearest to: those in `rows`, then blends of two."""
    own, others = np.resize(rng.permutation(rows), count), rng.choice(rows, count)
    shares = rng.random((2, count, 1), f32).prod(axis=0) * f32(0.7) * (np.arange(count) >= len(rows))[:, None]
    matrix = np.empty((count, len(levels)), f32, order="F")
    for start in range(0, count, _BLOCK):
        span = slice(start, start + _BLOCK)
        first, second, share = fetch(own[span]), fetch(others[span]), shares[span]
        swapped = np.where(rng.random(first.shape, f32) < share, second, first)
        blended = first + share * (second - first)
        matrix[span] = np.where(levels | np.isnan(blended), swapped, blended)
    return matrix, own


def practice_visits(rows: int, count: int) -> Ints:
    """Return the practice rows of one epoch. Two thirds are real, as a small network has little to spare for blends."""
    return np.append(
        np.resize(np.arange(min(rows, count)), max(min(rows, count), 2 * (count - rows))), np.arange(rows, count)
    )
