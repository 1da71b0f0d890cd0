"""What the extreme values of a column show: mistakes, and bounds."""

import math

import numpy as np

_MOST_WILD = 3
"""At each end. More far values than these are a part of the data, such as a code for "unknown"."""
_TAIL_ROWS, _FEWEST_TAIL_ROWS = 20, 5
_SURPRISE = 10
"""A gap this many times the tail's usual one opens by chance about once in a few thousand columns."""
WILD_INPUT_GAP, _WILD_TARGET_GAP = 2.0, 4.0
"""A target's is wider, as a large outcome that is real belongs in the mean."""
_FEWEST_AT_BOUND, _MOST_RATINGS = 5, 11
_ROUND_BOUNDS, _NEAR = (1.0, 100.0), 0.02


def ordinary_range(deviations: np.ndarray, least_gap: float) -> np.ndarray:
    """Return each column's lowest and highest value that is not wild, as (columns, 2). Columns are centred on 0.

    A value is wild if it is over `least_gap` times as far out as the next, and far more so than the tail's own
    heaviness explains. That is measured by Hill's estimator, without the values in question.
    """
    return np.column_stack([-_last_ordinary(-deviations, least_gap), _last_ordinary(deviations, least_gap)])


def _last_ordinary(deviations: np.ndarray, least_gap: float) -> np.ndarray:
    deviations = np.nan_to_num(deviations)
    count = min(_MOST_WILD + _TAIL_ROWS, len(deviations) // 4) + 1
    tail = -np.sort(np.partition(-deviations, count - 1, axis=0)[:count], axis=0)
    if count <= _MOST_WILD + _FEWEST_TAIL_ROWS:
        return tail[0]
    with np.errstate(all="ignore"):  # A tail that reaches back to the centre gives NaN, and has no wild value.
        gaps = np.log(tail[:-1]) - np.log(tail[1:])
        spacings = gaps * np.arange(1, count)[:, None]
        is_wide = (gaps > math.log(least_gap)) & (spacings > _SURPRISE * spacings[_MOST_WILD:].mean(axis=0))
    wild = (is_wide[:_MOST_WILD] * np.arange(1, _MOST_WILD + 1)[:, None]).max(axis=0)
    return np.take_along_axis(tail, wild[None], axis=0)[0]


def tamed(targets: np.ndarray) -> np.ndarray:
    """Return the targets with any wild one at the most extreme of the others."""
    deviations = targets - np.median(targets)
    ((low, high),) = ordinary_range(deviations[:, None], _WILD_TARGET_GAP)
    ordinary = targets[(low <= deviations) & (deviations <= high)]
    return targets.clip(ordinary.min(), ordinary.max())


def bounds_of(values: np.ndarray) -> tuple[float, float]:
    """Return the limits that a quantity clearly has, and infinity where it has none."""
    distinct, counts = np.unique(values, return_counts=True)
    low, high = -_upper_bound(-distinct[::-1], counts[::-1]), _upper_bound(distinct, counts)
    if distinct[0] >= 0:  # Shares and percentages come close to their limit, and do not pass it.
        high = min([high, *(bound for bound in _ROUND_BOUNDS if (1 - _NEAR) * bound < distinct[-1] <= bound)])
    return low + 0.0, high


def _upper_bound(distinct: np.ndarray, counts: np.ndarray) -> float:
    """Rows pile up at a cap, or at the end of a scale of ratings. Failing that, a sign that never changes is kept."""
    if len(distinct) > 1 and counts[-1] >= _FEWEST_AT_BOUND:
        piles_up = counts[-1] - counts[-2] > 2 * math.sqrt(counts[-1] + counts[-2])
        is_scale = len(distinct) <= _MOST_RATINGS and (np.diff(distinct) == 1).all()
        if piles_up or (is_scale and counts[-1] >= counts.mean() / 4):
            return float(distinct[-1])
    return 0.0 if distinct[-1] <= 0 else math.inf
