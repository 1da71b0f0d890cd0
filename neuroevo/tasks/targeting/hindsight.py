"""Attributes that know what happened after a cut-off. A table of supporters is usually exported as it is today."""

from collections.abc import Iterator
from datetime import date

import numpy as np
import pandas as pd

from neuroevo.tasks.targeting.gifts import GiftLog
from neuroevo.tasks.targeting.periods import Window
from neuroevo.tasks.targeting.rfm import FREQUENCY, MONEY, of_logs

_SLIPS = 0.01
"""Late dates are taken for typing errors if they are fewer than this share of the responders."""
_SAMPLE_ROWS, _MOST_LEVELS, _LEAF_ROWS = 4_000, 200, 5
_EXPLAINED, _GAIN = 0.25, 0.5
"""The later log determines a value if it leaves these shares of the errors of guessing and of the earlier log."""
_BEYOND_A_TRAIT = 0.75
"""A fixed trait, too, shows better in a longer log: at best, its error falls in proportion to the log's length."""
_STANDARD_ERRORS, _FEWEST_ROWS = 3, 10
_TREES_OWN_ERROR = 0.002
"""As a share of the error of guessing. It remains where both logs hold the value, as they do the first gift."""
_NEAR_SHARE, _ROUNDING = 0.2, 0.1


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
    earlier, who = earlier.iloc[rows], earlier.index[rows]
    later = of_logs(gifts, end, window).loc[who]
    since = [gifts.spend(after, end)[who] for after in (cut_off, window_end, date(end.year - 1, 12, 31))]
    before, after = (np.nan_to_num(np.c_[*of], nan=-1) for of in ([earlier], [earlier, later, spend[rows], *since]))
    share_known = gifts.gifts.history(cut_off) / max(gifts.gifts.history(end), 1)
    for name, values in attributes.iloc[rows].drop(columns=list(found)).items():
        is_a_total = any(_includes(values, earlier[total], later[total]) for total in (FREQUENCY, MONEY))
        if is_a_total or any(_follows(target, before, after, share_known) for target in _targets(values)):
            found[name] = f"follows from what was given after the cut-off on {cut_off}"
    return found


def _includes(values: pd.Series, earlier: pd.Series, later: pd.Series) -> bool:
    """Tell whether the values are the log's final total, plus whatever was given before the log began.

    Such a value is never below that total, yet often so near that it would be if the latest gifts came again.
    """
    if values.dtype.kind not in "iuf":
        return False
    since, beyond = (later - earlier).to_numpy(), values.to_numpy(float, na_value=np.nan) - later.to_numpy()
    shares = beyond[grew := (since > 0) & ~np.isnan(beyond)] / since[grew]
    below = np.count_nonzero(shares < -_ROUNDING)
    near = np.count_nonzero(shares < 1 - _ROUNDING) - below
    return bool(near >= max(_FEWEST_ROWS, _NEAR_SHARE * len(shares)) and below <= _SLIPS * near)


def _targets(values: pd.Series) -> Iterator[np.ndarray]:
    """Yield whether a value is there, and then its rank or, as integers, its level."""
    yield values.isna().to_numpy(int)
    if values.dtype.kind in "iufM":
        yield values.rank(pct=True).fillna(0).to_numpy(float)
    elif values.nunique() <= min(_MOST_LEVELS, len(values) / _LEAF_ROWS):
        yield pd.factorize(values)[0]


def _follows(target: np.ndarray, before: np.ndarray, after: np.ndarray, share_known: float) -> bool:
    """Tell whether the later features explain the target much better than the earlier ones do."""
    if len(target) - np.unique(target, return_counts=True)[1].max(initial=0) < _FEWEST_ROWS:
        return False
    guessing, later = _errors(target, np.zeros((len(target), 1))).mean(), _errors(target, after)
    if later.mean() > _BEYOND_A_TRAIT * guessing:
        return False
    earlier = _errors(target, before)
    gains = earlier - later
    if gains.mean() <= max(_STANDARD_ERRORS * gains.std() / len(gains) ** 0.5, _TREES_OWN_ERROR * guessing):
        return False
    is_determined = later.mean() < min(_EXPLAINED * guessing, _GAIN * earlier.mean())
    return bool(is_determined or later.mean() < _BEYOND_A_TRAIT * share_known * earlier.mean())


def _errors(target: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Return each row's error under a decision tree that was grown on the other half of the rows."""
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor  # slow to import, and seldom needed

    is_rank, half = target.dtype.kind == "f", np.arange(len(target)) % 2 == 0
    tree = (DecisionTreeRegressor if is_rank else DecisionTreeClassifier)(min_samples_leaf=_LEAF_ROWS, random_state=0)
    guesses = np.empty_like(target)
    for rows in (half, ~half):
        guesses[rows] = tree.fit(features[~rows], target[~rows]).predict(features[rows])
    return np.square(guesses - target) if is_rank else (guesses != target).astype(float)
