"""Linear autoregression, and its use in choosing how to frame a series."""

import logging
from itertools import product

import numpy as np
import pandas as pd

from neuroevo.tasks.forecast.framing import Framing, Predictor
from neuroevo.tasks.forecast.series import Series
from neuroevo.tasks.table.folds import rolling_folds

log = logging.getLogger(__name__)

MOST_ORIGINS = 400
_RECENT_STEPS = 5_000
"""A framing is chosen on no more than these."""
_PERSISTENT, _NOVEL = 0.95, 0.15


def origins_between(series: Series, start: int, end: int, most: int = MOST_ORIGINS) -> np.ndarray:
    """Return known steps from which to forecast, so that the first step ahead lies from `start` to before `end`."""
    origins = np.arange(start - 1, end - 1)
    origins = origins[~np.isnan(series.values[origins])]
    return origins[np.unique(np.linspace(0, len(origins) - 1, min(most, len(origins))).round().astype(int))]


def outcomes(series: Series, origins: np.ndarray, horizon: int) -> np.ndarray:
    """Return the values that followed each origin, and NaN past the end."""
    return np.append(series.values, np.full(horizon, np.nan))[origins[:, None] + 1 + np.arange(horizon)]


class Autoregression:
    """Least squares on a framing's lags and other columns."""

    def __init__(self, framing: Framing, series: Series) -> None:
        inputs, values = framing.examples(series)
        self.columns = [name for name in inputs if "lag " in name]
        self.means = inputs[self.columns].mean().fillna(0).to_numpy()
        self.level = values.mean()
        centred = self._centred(inputs)
        spreads = np.where(np.ptp(centred, axis=0), centred.std(axis=0), np.inf)
        self.weights = np.linalg.lstsq(centred / spreads, values - self.level, rcond=1e-6)[0] / spreads

    def __call__(self, inputs: pd.DataFrame) -> np.ndarray:
        return self.level + self._centred(inputs) @ self.weights

    def _centred(self, inputs: pd.DataFrame) -> np.ndarray:
        return np.nan_to_num(inputs[self.columns].to_numpy() - self.means)


def choose_framing(
    series: Series, horizon: int, season: int, lags: int | None, extras: dict[str, int], transforms: list[str]
) -> Framing:
    """Return the framing under which a linear model does best in backtests. A plainer one gets a little credit."""
    skipped = max(len(series) - _RECENT_STEPS, 0)
    recent = Series(
        series.calendar,
        series.start + skipped,
        series.values[skipped:],
        {n: v[skipped:] for n, v in series.extras.items()},
    )
    reaches = [lags] if lags else [min(reach, len(series) // 8 + 1) for reach in (max(season, 12), max(2 * season, 24))]
    seasons = [1, season] if 1 < season <= len(series) // 2 else [1]
    if season > max(seasons):
        log.warning("The training steps hold less than two seasons of %d, so the season is not used.", season)
    # Networks do not extrapolate as a line does. A series that trends has to be put to them as changes, and one that
    # wanders had better be.
    plain = Framing("none", False, seasons[-1], reaches[0]).fitted(recent)
    forms = [True] if _trends(plain.working(recent)) else [False, True]
    # If some step of the season never has a change, as on opening in the morning, changes would lose that jump.
    if _phases(recent.values, season) > _phases(np.diff(recent.values, prepend=np.nan), season) and len(seasons) > 1:
        forms = [False]
    wanders = Autoregression(plain, recent).weights.sum() > _PERSISTENT
    framings = [
        Framing(transform, differenced, cycle, reach, extras)
        for transform, differenced, cycle, reach in product(transforms, forms, seasons, dict.fromkeys(reaches))
    ]

    def penalised(framing: Framing) -> float:
        penalty = 0.1 * (framing.differenced != wanders) + 0.01 * (framing.transform != "none")
        return _backtest(framing, recent, horizon) * (1 + penalty + 0.01 * (framing.lags != reaches[0]))

    return min(framings, key=penalised).fitted(series)


def _phases(values: np.ndarray, season: int) -> int:
    return len(np.unique(np.flatnonzero(~np.isnan(values)) % season))


def _trends(values: np.ndarray) -> bool:
    """Whether the later blocks keep leaving the range of all that came before them."""
    known = values[~np.isnan(values)]
    folds = [(known[train], known[block]) for train, block in rolling_folds(len(known))]
    return bool(np.mean([np.mean((new < old.min()) | (new > old.max())) for old, new in folds]) > _NOVEL)


def _backtest(framing: Framing, series: Series, horizon: int) -> float:
    errors = [np.zeros(1)]
    for _, block in rolling_folds(len(series)):
        past, origins = series.first(block[0]), origins_between(series, block[0], block[-1] + 1, MOST_ORIGINS // 5)
        fitted = framing.fitted(past)
        if len(origins) and len(fitted.examples(past)[1]):
            predict: Predictor = Autoregression(fitted, past)
            forecasts = fitted.back(fitted.forecast(predict, series, origins, horizon))
            errors.append(np.ravel(forecasts - outcomes(series, origins, horizon)))
    with np.errstate(over="ignore"):
        return float(np.sqrt(np.nanmean(np.square(np.concatenate(errors))))) if len(errors) > 1 else np.inf
