"""Forecasts with default settings: sunspots, CO2 and El Niño, two chaotic maps and random walks.

    python experiments/benchmarks/series.py OUT.csv [BENCHMARK...]

It needs `pip install statsmodels`. Budgets are in work, so other load changes nothing. What OUT holds is not run again.
"""

import sys
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from statsmodels.tsa.exponential_smoothing.ets import ETSModel

from neuroevo import run
from neuroevo.runs.single import Run
from neuroevo.tasks.forecast.autoregression import Autoregression
from neuroevo.tasks.forecast.series import Series

DATA = Path(__file__).parents[1] / "data"
Figures = Iterator[tuple[str, float]]


def forecast(table: pd.DataFrame, horizon: int, seed: int) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(data := Path(folder, "series.csv"), index=False)
        task = {
            "kind": "forecast",
            "data": data,
            "time": table.columns[0],
            "target": table.columns[1],
            "horizon": horizon,
        }
        return run({"task": task, "seed": seed, "workers": 1}, Path(folder, "run"))


def as_series(table: pd.DataFrame) -> Series:
    return Series.of(table, list(table), "the series")


def sunspots(seed: int) -> Figures:
    """The run sees nothing after 1920."""
    table = pd.read_csv(DATA / "sunspots_yearly.csv")
    model, series = forecast(table[table["year"] <= 1920], 1, seed).model, as_series(table)
    linear, framing = Autoregression(model.framing, series.first(221)), model.framing
    for first, last in ((1921, 1955), (1956, 1979)):
        origins = np.arange(first, last + 1) - 1701
        for name, predict in (("neuroevo", model.core.predict), ("linear", linear)):
            errors = framing.back(framing.forecast(predict, series, origins, 1))[:, 0] - series.values[origins + 1]
            yield f"{name}, {first}-{last}", np.mean(errors**2) / 1535


def two_years_ahead(file: str, origin: int) -> Figures:
    """The origins are a year apart, and the last is two years before the end. Each has a search of its own."""
    table = pd.read_csv(DATA / file, parse_dates=["date"])
    end = len(table) - 24 - 12 * origin
    past, truth = table[:end], table.iloc[end : end + 24, 1].to_numpy()
    model, series = forecast(past, 24, origin).model, as_series(past)
    ours, values, framing = model.predict(past), past.iloc[:, 1].interpolate(), model.framing
    with warnings.catch_warnings(action="ignore"):
        kinds = ({"trend": None}, {"trend": "add"}, {"trend": "add", "damped_trend": True})
        fits = [ETSModel(values, seasonal="add", seasonal_periods=12, **kind).fit(disp=False) for kind in kinds]
    forecasts = {
        "neuroevo": ours["prediction"],
        "naive": values.iloc[-1],
        "seasonal naive": np.tile(values[-12:], 2),
        "linear": framing.back(framing.forecast(Autoregression(framing, series), series, np.array([end - 1]), 24))[0],
        "ETS": min(fits, key=lambda fit: fit.aicc).forecast(24),
    }
    for name, predictions in forecasts.items():
        yield name, np.mean((np.asarray(predictions) - truth) ** 2) ** 0.5
    yield "coverage", np.mean((ours["lower"] <= truth) & (truth <= ours["upper"]))


def logistic_map(seed: int) -> Figures:
    values = [np.random.default_rng(seed).uniform(0.1, 0.9)]
    while len(values) < 1000:
        values.append(3.99 * values[-1] * (1 - values[-1]))
    front = forecast(pd.DataFrame({"step": range(1000), "x": values}), 1, seed).front
    yield "RMSE with lag 1 and 15 weights", front.query("size <= 15 and inputs == 1 and lags == '1'")["test_loss"].min()


def mackey_glass(seed: int) -> Figures:
    """Delay 17, Euler steps of 0.1, sampled at whole times. The error is that of the sixth step alone."""
    x = [1.2 + 0.05 * seed] * 171
    while len(x) < 23_000:
        x.append(x[-1] + 0.1 * (0.2 * x[-171] / (1 + x[-171] ** 10) - 0.1 * x[-1]))
    table = pd.DataFrame({"step": range(2000), "x": x[::10][-2000:]})
    model, series, origins = forecast(table[:1500], 6, seed).model, as_series(table), np.arange(1499, 1994)
    errors = model.paths(series, origins)[0, :, -1] - series.values[origins + 6]
    yield "normalised RMSE", np.mean(errors**2) ** 0.5 / series.values.std()


def random_walk(seed: int) -> Figures:
    table = pd.DataFrame({"step": range(500), "x": np.random.default_rng(seed).normal(size=500).cumsum()})
    yield (
        "says that nothing beats naive",
        "Nothing beats the naive" in str(forecast(table, 1 + 5 * (seed % 2), seed).summary["answer"]),
    )


BENCHMARKS = {
    "logistic_map": (logistic_map, 3),
    "mackey_glass": (mackey_glass, 3),
    "random_walk": (random_walk, 4),
    "sunspots": (sunspots, 10),
    "co2": (partial(two_years_ahead, "co2_monthly.csv"), 10),
    "elnino": (partial(two_years_ahead, "elnino_monthly.csv"), 10),
}

if __name__ == "__main__":
    out = Path(sys.argv[1])
    if not out.exists():
        out.write_text("benchmark,run,figure,value\n")
    for name in sys.argv[2:] or BENCHMARKS:
        benchmark, runs = BENCHMARKS[name]
        for number in range(runs):
            if f"\n{name},{number}," not in out.read_text():
                rows = "".join(f'{name},{number},"{figure}",{value:.5g}\n' for figure, value in benchmark(number))
                with out.open("a") as file:
                    file.write(rows)
    print(pd.read_csv(out).groupby(["benchmark", "figure"], sort=False)["value"].agg(["mean", "median", "max"]))
