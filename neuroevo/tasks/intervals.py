"""The 95% interval of a mean. Every interval of a score comes from here."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from neuroevo.tasks.findings import number


class Interval(NamedTuple):
    """A mean and the ends of its interval, which are NaN if there were too few independent values."""

    mean: float
    low: float
    high: float

    @classmethod
    def around(cls, mean: float, standard_error: float, count: int) -> Interval:
        """Return Student's interval for the mean of `count` independent values."""
        margin = float(stdtrit(count - 1, 0.975)) * standard_error if count > 1 else math.nan
        return cls(mean, mean - margin, mean + margin)

    @property
    def is_known(self) -> bool:
        return not math.isnan(self.low)

    def map(self, increasing: Callable[[float], float]) -> Interval:
        return Interval(*(float(increasing(value)) for value in self))

    def phrase(self, units: str, spell: Callable[[float], str] = number) -> str:
        """Say what the interval is, or that there are too few `units` for one."""
        if not self.is_known:
            return f"too few {units} for an interval"
        return f"95% interval {spell(self.low)} to {spell(self.high)}"


def mean_interval(
    values: ArrayLike,
    weights: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    *,
    fewest: int = 2,
    overlap: float = 0.0,
) -> Interval:
    """Return the mean of `values` with its interval, given at least `fewest` independent ones.

    Values that share a group may err alike, so each group counts as one (the cluster-robust error of Liang and Zeger,
    1986). For scores on random splits of the same rows, `overlap` is the test rows over the training rows (the
    corrected resampled t of Nadeau and Bengio, 2003).
    """
    values = np.asarray(values, float)
    weights = np.ones(len(values)) if weights is None else weights
    mean = float(np.average(values, weights=weights))
    deviations = weights * (values - mean) / weights.sum()
    if groups is not None:
        deviations = np.bincount(pd.factorize(groups, use_na_sentinel=False)[0], deviations)
    if (count := len(deviations)) < fewest:
        return Interval(mean, math.nan, math.nan)
    error = float(np.linalg.norm(deviations)) * math.sqrt(count / (count - 1) * (1 + count * overlap))
    return Interval.around(mean, error, count)
