"""What the extreme values of a column show: mistakes, and bounds."""

import math

import numpy as np
import pandas as pd

from neuroevo.data.columns import as_levels, as_numbers

_MOST_WILD = 3
"""At each end. More far values than these are a part of the data, such as a code for "unknown"."""
_TAIL_ROWS, _FEWEST_TAIL_ROWS = 20, 3
_SURPRISE = 10
"""A gap this many times the tail's usual one opens by chance about once in a few thousand columns."""
_BEYOND_ANY_TAIL = 1000
WILD_INPUT_GAP, _WILD_TARGET_GAP = 2.0, 4.0
"""A target's is wider, as a large outcome that is real belongs in the mean."""
_ROWS_FOR_LEVELS = 10
"""Where levels have fewer rows than this on average, having one of its own does not make a row special."""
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
    if (most := min(_MOST_WILD, count - 1 - _FEWEST_TAIL_ROWS)) < 1:
        return tail[0]
    with np.errstate(all="ignore"):  # A tail that reaches back to the centre gives NaN, and has no wild value.
        gaps = np.log(tail[:-1]) - np.log(tail[1:])
        spacings = gaps * np.arange(1, count)[:, None]
        is_wide = (gaps > math.log(least_gap)) & (spacings > _SURPRISE * spacings[most:].mean(axis=0))
        is_wide |= np.isfinite(gaps) & (gaps > math.log(_BEYOND_ANY_TAIL)) & (tail[-1] > 0)
    wild = (is_wide[:most] * np.arange(1, most + 1)[:, None]).max(axis=0)
    return np.take_along_axis(tail, wild[None], axis=0)[0]


def is_wild(values: np.ndarray, least_gap: float) -> np.ndarray:
    deviations = np.where(np.isfinite(values), values, np.nan)
    deviations -= np.nanmedian(deviations) if np.isfinite(values).any() else 0
    ((low, high),) = ordinary_range(deviations[:, None], least_gap)
    return (deviations < low) | (deviations > high)


def tamed(targets: np.ndarray, inputs: pd.DataFrame) -> np.ndarray:
    """Return the targets with any wild one at the most extreme of the others, unless its own row explains it."""
    wild = is_wild(targets, _WILD_TARGET_GAP)
    mistaken = wild.copy()
    for _, column in inputs.items() if wild.any() else ():
        mistaken &= ~_sets_apart(column, wild)
    return np.where(mistaken, targets.clip(targets[~wild].min(), targets[~wild].max()), targets)


def _sets_apart(column: pd.Series, wild: np.ndarray) -> np.ndarray:
    """Mark the rows whose value is as exceptional as the `wild` rows are: a wild number, or a level of their own."""
    codes, levels = as_levels(column)
    if len(levels) <= len(column) / _ROWS_FOR_LEVELS and (own := (codes >= 0) & ~np.isin(codes, codes[~wild])).any():
        return own
    return is_wild(as_numbers(column), WILD_INPUT_GAP) if column.dtype.kind in "iuf" else np.zeros(len(column), bool)


def outermost(targets: np.ndarray) -> np.ndarray:
    """Return the rows with the most extreme targets, in which a wild input is likely to be real."""
    order = np.argsort(targets, kind="stable")
    count = min(_MOST_WILD, len(targets) // _ROWS_FOR_LEVELS)
    return np.append(order[:count], order[len(order) - count :])


def bounds_of(values: np.ndarray, *, is_line: bool = False) -> tuple[float, float]:
    """Return the limits that a quantity clearly has, and infinity where it has none.

    Any limit would bend a line, so the ends of one that `is_line` in its inputs are only where those end.
    """
    if is_line:
        return 0.0 if values.min() >= 0 else -math.inf, 0.0 if values.max() <= 0 else math.inf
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
