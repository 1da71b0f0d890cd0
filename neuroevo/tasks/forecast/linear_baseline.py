"""The linear baseline: a linear network, fitted in closed form, that steadies a forecast's ensemble.

A series is short and its validation blocks shorter, so networks that lead on them by a little lead by luck, and a
forecast that feeds on itself compounds the mistake.
"""

import re

import numpy as np

from neuroevo.network.compiled import Floats, f32
from neuroevo.network.genome import ABSENT, Genome, new_genome
from neuroevo.network.grid import Grid

_PENALTY, _SEASONAL_REMOTENESS = 2.0, 3
_HALF_LIFE = 0.2
"""As a share of the rows: a row that much older counts half."""


def fit_linear_baseline(
    grid: Grid, names: list[str], season: int, matrix: Floats, targets: np.ndarray, recency: float
) -> Genome:
    """Return ridge regression that holds back each lag by its square.

    It lies a share `recency` of the way from the one that heeds all rows alike to one that heeds the latest most.
    """
    remoteness = np.array([_remoteness(name, season) for name in names])
    used = np.flatnonzero(remoteness)
    inputs = np.column_stack([np.nan_to_num(matrix[:, used]), np.ones(len(matrix))])
    fading = 0.5 ** (np.arange(len(matrix))[::-1] / (_HALF_LIFE * len(matrix)))
    penalties = np.diag([*_PENALTY * remoteness[used] ** 2, 0])
    even, recent = (
        np.linalg.solve(weighted @ inputs + penalties, weighted @ targets)
        for weighted in (inputs.T, inputs.T * fading / fading.mean())
    )
    solution = even + recency * (recent - even)
    genome = new_genome(grid, solution[-1:].astype(f32), np.random.default_rng(0), inputs=used)
    return genome.with_arrays([ABSENT * genome.increments, solution[:-1, None].astype(f32), *genome.biases])


def recency(even_error: float, recent_error: float) -> float:
    """Return a half if the two kinds of linear baseline validate alike, and 0 or 1 if one is a tenth better."""
    return float(np.clip(0.5 + 5 * (even_error / recent_error - 1), 0, 1)) if recent_error else 0.5


def trust(networks_error: float, linear_baseline_error: float) -> float:
    """Return the networks' share of the ensemble. It is whole once their validation error is a third lower."""
    return float(np.clip(3 * (1 - networks_error / linear_baseline_error), 0.1, 1)) if linear_baseline_error else 0.1


def _remoteness(name: str, season: int) -> int:
    """0 leaves an input out."""
    if not (lag := re.fullmatch(r"lag (\d+)", name)):
        return 0 if name.startswith("mean of last") else _SEASONAL_REMOTENESS if name.startswith("season (") else 1
    return min(int(lag[1]), _SEASONAL_REMOTENESS) if season > 1 and int(lag[1]) % season == 0 else int(lag[1])
