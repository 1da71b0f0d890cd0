"""Attributes that know what happened after a cut-off. A table of supporters is usually exported as it is today."""

from collections.abc import Iterator
from datetime import date

import numpy as np
import pandas as pd

from neuroevo.data.gifts import GiftLog
from neuroevo.data.periods import Window
from neuroevo.data.rfm import of_logs

_SLIPS = 0.01
"""Late dates are taken for typing errors if they are fewer than this share of the responders."""
_SAMPLE_ROWS, _MOST_LEVELS, _LEAF_ROWS = 4_000, 200, 5
_EXPLAINED, _GAIN = 0.25, 0.5
"""The later log leaves at most these shares of the error of guessing, and of the error that the earlier log leaves.
A fixed trait, too, shows better in a longer log, but two more windows do not halve its error."""
_FEWEST_ERRORS, _TINY = 10, 0.002


def hindsight(gifts: GiftLog, cut_off: date, end: date, window: Window) -> dict[str, str]:
    """Return the attributes that have changed since the cut-off, each with the evidence as a phrase."""
    if gifts.attributes is None:
        return {}
    earlier, window_end = of_logs(gifts, cut_off, window), window.end_after(cut_off)
    attributes, spend = gifts.attributes.iloc[earlier.index], gifts.spend(cut_off, window_end)[earlier.index]
    found = {}
    for name, values in attributes.select_dtypes("datetime").items():
        if (late := (values.dt.normalize() > pd.Timestamp(cut_off)).sum()) > _SLIPS * np.count_nonzero(spend):
            found[name] = f"is later than the cut-off on {cut_off} for {late:,} of the supporters known by then"
    rows = np.random.default_rng(0).permutation(len(earlier))[:_SAMPLE_ROWS]
    who = earlier.index[rows]
    since = [gifts.spend(after, end)[who] for after in (cut_off, window_end, date(end.year - 1, 12, 31))]
    before = earlier.iloc[rows].to_numpy()
    after = np.column_stack([before, of_logs(gifts, end, window).loc[who], spend[rows], *since])
    before, after = (np.nan_to_num(matrix, nan=-1) for matrix in (before, after))
    for name, values in attributes.iloc[rows].drop(columns=list(found)).items():
        if any(_follows(target, before, after) for target in _targets(values)):
            found[name] = f"follows from what was given after the cut-off on {cut_off}"
    return found


def _targets(values: pd.Series) -> Iterator[np.ndarray]:
    """Yield whether a value is there, and then its rank or, as integers, its level."""
    yield values.isna().to_numpy(int)
    if values.dtype.kind in "iufM":
        yield values.rank(pct=True).fillna(0).to_numpy(float)
    elif values.nunique() <= min(_MOST_LEVELS, len(values) / _LEAF_ROWS):
        yield pd.factorize(values)[0]


def _follows(target: np.ndarray, before: np.ndarray, after: np.ndarray) -> bool:
    """Tell whether the later features all but determine the target, and the earlier ones do not."""
    if len(target) - np.unique(target, return_counts=True)[1].max(initial=0) < 2 * _FEWEST_ERRORS:
        return False
    guessing, later = _errors(target, np.zeros((len(target), 1))), _errors(target, after)
    if later.sum() > _EXPLAINED * guessing.sum():
        return False
    earlier = _errors(target, before)
    # What both logs explain, such as the first gift, is left with errors that are the tree's own and tiny.
    is_clear = (earlier > later).sum() >= _FEWEST_ERRORS and earlier.sum() > _TINY * guessing.sum()
    return bool(is_clear and later.sum() < _GAIN * earlier.sum())


def _errors(target: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Return each row's error under a decision tree that was grown on the other half of the rows."""
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor  # slow to import, and seldom needed

    is_rank, half = target.dtype.kind == "f", np.arange(len(target)) % 2 == 0
    tree = (DecisionTreeRegressor if is_rank else DecisionTreeClassifier)(min_samples_leaf=_LEAF_ROWS, random_state=0)
    guesses = np.empty_like(target)
    for rows in (half, ~half):
        guesses[rows] = tree.fit(features[~rows], target[~rows]).predict(features[rows])
    return np.square(guesses - target) if is_rank else (guesses != target).astype(float)
