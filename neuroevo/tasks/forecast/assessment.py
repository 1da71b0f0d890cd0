"""A rolling-origin backtest over the held-out end of a series, beside the plain forecasts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from neuroevo.tasks.findings import Findings, number
from neuroevo.tasks.forecast.autoregression import Autoregression, origins_between, outcomes
from neuroevo.tasks.forecast.model import Forecaster
from neuroevo.tasks.forecast.problem import ForecastProblem
from neuroevo.tasks.forecast.series import Series
from neuroevo.tasks.intervals import Interval, mean_interval
from neuroevo.tasks.table.assessment import assess_networks, smallest

_POINTS_SHOWN, _MOST_RUNS = 1500, 20
_LEAST_GAIN, _LARGE_GAIN = 0.02, 0.8


def baselines(problem: ForecastProblem, series: Series, origins: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Yield forecasts of shape (origins, horizon). The linear model has the networks' framing and training steps."""
    horizon, season = problem.options.horizon, problem.options.season or series.calendar.season
    yield "naive", np.repeat(series.values[origins, None], horizon, axis=1)
    if 1 < season <= len(problem.past):
        values = pd.Series(series.values)
        filled = values.groupby(values.index % season).ffill().ffill().to_numpy()
        yield "seasonal naive", filled[origins[:, None] + 1 - season + np.arange(horizon) % season]
    linear = Autoregression(problem.framing, problem.past)
    yield "linear autoregression", problem.framing.back(problem.framing.forecast(linear, series, origins, horizon))


def assess_forecasts(model: Forecaster, problem: ForecastProblem, series: Series) -> Findings:
    rows, origins = problem.labelled(series), origins_between(series, len(problem.past), len(series))
    later = np.flatnonzero(rows.inputs.index >= len(problem.past))
    core = assess_networks(model.core, rows[later] if len(later) and len(origins) else None, problem.sample)
    shown = np.arange(max(len(series) - _POINTS_SHOWN, 0), len(series))
    values = [None if np.isnan(value) else value for value in series.values[shown].tolist()]
    evidence: dict[str, Any] = {"series": {"time": series.times(shown).astype(str).tolist(), "value": values}}
    evidence |= {"inputs": core.evidence["inputs"], "forecast": as_lists(model.forecast(series))}
    front, own = core.front.assign(lags=model.front["lags"]), core.facts["scores"]
    if "test_loss" not in front:
        return Findings(
            front, {"scores": own, "answer": ["No steps were held out, so there is no backtest."]}, evidence
        )

    truth, paths = (
        outcomes(series, origins, model.horizon),
        {name: model.select(name).paths(series, origins) for name in own},
    )
    errors = {name: path[0] - truth for name, path in paths.items()}
    errors |= {name: forecasts - truth for name, forecasts in baselines(problem, series, origins)}
    scores: dict[str, Any] = {
        name: {key: own[name][key] for key in ("row", "size")} if name in own else {} for name in errors
    }
    for name, of in errors.items():
        scores[name]["test"] = {"loss": float(np.sqrt(np.nanmean(of**2))), "MAE": float(np.nanmean(np.abs(of)))}
    chosen, rivals = next(iter(own)), [name for name in errors if name not in own]
    predicted, lower, upper = paths[chosen]
    coverage = float(((lower <= truth) & (truth <= upper))[~np.isnan(truth)].mean())
    by_step = {name: (pd.DataFrame(errors[name] ** 2).mean() ** 0.5).dropna().tolist() for name in (chosen, *rivals)}
    evidence |= {
        "backtest": by_step,
        "one_step": {"last": series.values[origins].tolist(), "next": predicted[:, 0].tolist()},
    }
    answer = _answer(errors, scores, chosen, rivals)
    answer += [smallest(model.core, scores, "loss"), f"The 80% intervals held {coverage:.0%} of the unseen values."]
    front["backtest_rmse"] = [
        np.nanmean((model.select(row).paths(series, origins)[0] - truth) ** 2) ** 0.5 for row in front.index
    ]
    return Findings(front, {"scores": scores, "answer": answer, "coverage": coverage}, evidence)


def as_lists(forecast: pd.DataFrame) -> dict[str, list[Any]]:
    return forecast.astype({"time": str}).to_dict("list")


def _answer(errors: dict[str, np.ndarray], scores: dict[str, Any], chosen: str, rivals: list[str]) -> list[str]:
    rmse = {name: of["test"]["loss"] for name, of in scores.items()}
    rival, (origins, horizon) = min(rivals, key=rmse.__getitem__), errors[chosen].shape
    interval = _over_origins(errors[chosen] ** 2).map(lambda square: np.maximum(square, 0) ** 0.5).phrase("origins")
    ahead = "one step" if horizon == 1 else f"up to {horizon} steps"
    score = (
        f"From {origins:,} unseen origins, {ahead} ahead, the RMSE is "
        f"{number(rmse[chosen])} ({interval}), against {number(rmse[rival])} for the best baseline, {rival}."
    )
    if not any(_beats(errors[name], errors["naive"]) for name in (chosen, *rivals)):
        if min(rmse[chosen], rmse[rival]) < _LARGE_GAIN * rmse["naive"]:
            return [score, f"The naive forecast has {number(rmse['naive'])}, but there are too few origins to be sure."]
        return [score, "Nothing beats the naive forecast, which repeats the last value, by more than luck could."]
    if _beats(errors[chosen], errors[rival]):
        return [score, "The networks are clearly better."]
    return [
        score,
        "That baseline is clearly better."
        if _beats(errors[rival], errors[chosen])
        else "The difference is small, or may be luck.",
    ]


def _beats(errors: np.ndarray, others: np.ndarray) -> bool:
    gain = _over_origins(others**2 - errors**2)
    return bool(gain.low > 0 and gain.mean > 2 * _LEAST_GAIN * np.nanmean(others**2))


def _over_origins(values: np.ndarray) -> Interval:
    """Forecasts from near origins err alike, so runs of origins, each as long as the horizon, are the groups."""
    origins, horizon = values.shape
    runs = np.arange(origins) * np.clip(origins // horizon, 2, _MOST_RUNS) // origins
    known = np.isfinite(values)
    return mean_interval(values[known], groups=runs[np.nonzero(known)[0]])
