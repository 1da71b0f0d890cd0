"""Plots of a forecast and its backtest."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from neuroevo.report.results import Results
from neuroevo.report.sections import Sections
from neuroevo.report.style import BLUE, RED, label, legend, name, plot, show_dates
from neuroevo.tasks.table import plots as table_plots


def sections(results: Results) -> Sections:
    first = {"forecast": [plot_forecast], "backtest": [plot_backtest], "series": [plot_return_map]}
    return table_plots.sections(results, first)


@plot
def plot_forecast(results: Results, ax: Axes) -> None:
    """The end of the series, and the forecast with its 80% interval."""
    ahead = pd.DataFrame(results.need("forecast"))
    past = pd.DataFrame(results.need("series")).tail(max(5 * len(ahead), 50))
    dated = results.model.calendar.unit != "number"
    before, after = (
        pd.to_datetime(t["time"], format="ISO8601") if dated else t["time"].astype(float) for t in (past, ahead)
    )
    ax.plot(before, past["value"].astype(float), color=BLUE, linewidth=1.2, label="series")
    ax.plot(after, ahead["prediction"], "-", color=RED, marker="." if len(ahead) < 13 else None, label="forecast")
    if len(ahead) > 1:
        ax.fill_between(after, ahead["lower"], ahead["upper"], color=RED, alpha=0.25, lw=0, label="80% interval")
    else:
        ax.vlines(after, ahead["lower"], ahead["upper"], color=RED, alpha=0.35, lw=4, label="80% interval")
    if dated:
        show_dates(ax)
    name(ax, "The forecast", "", label(results.summary["target"]))
    legend(ax)


@plot
def plot_backtest(results: Results, ax: Axes) -> None:
    """The error at each step ahead, from origins that the search never saw."""
    errors = results.need("backtest")
    if results.model.horizon == 1:
        ax.barh(list(errors)[::-1], [of[0] for of in errors.values()][::-1], 0.6)
        name(ax, "The backtest", "RMSE one step ahead")
        return
    for rule, of in errors.items():
        ax.plot(range(1, len(of) + 1), of, label=rule)
    ax.set_ylim(bottom=0)
    ax.locator_params(axis="x", integer=True)
    name(ax, "The backtest", "steps ahead", "RMSE")
    legend(ax)


@plot
def plot_return_map(results: Results, ax: Axes) -> None:
    """Each value against the one before it, with the backtest's predictions. A curve shows a law; a cloud, noise."""
    values = np.array(results.need("series")["value"], float)
    ax.plot(values[:-1], values[1:], ".", color=BLUE, alpha=0.4, markeredgewidth=0, label="series")
    if predicted := results.evidence.get("one_step"):
        ax.plot(
            predicted["last"], predicted["next"], "+", color=RED, markersize=4, markeredgewidth=0.8, label="predicted"
        )
    name(ax, "Return map", "value", "next value")
    legend(ax)
