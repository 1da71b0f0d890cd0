"""Plots for mailing lists, forecasts and agents."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from neuroevo.plots.predictions import show_dates
from neuroevo.plots.results import Results
from neuroevo.plots.style import BLUE, GREY, RED, label, legend, name, plot

_DEPTH, _DEPTH_LABEL = np.arange(101), "supporters mailed, best first (%)"


@plot
def plot_profit(results: Results, ax: Axes) -> None:
    """The profit in the test window against how far down the list the letters go."""
    for rule, curves in results.need("depth").items():
        ax.plot(_DEPTH, curves["profit"], label=rule)
    chosen = next(iter(results.summary["scores"].values()))["test"]
    depth = 100 * chosen["letters"] / results.summary["rows"]["test"]
    ax.plot(depth, chosen["profit"], "o", color="black", markersize=5, label="where the rule stops")
    ax.yaxis.set_major_formatter(EngFormatter(sep=""))
    name(ax, "Profit by depth", _DEPTH_LABEL, "profit")
    legend(ax)


@plot
def plot_gains(results: Results, ax: Axes) -> None:
    """The share of all responders that the top of the list reaches."""
    for rule, curves in results.need("depth").items():
        ax.plot(_DEPTH, 100 * np.array(curves["responders"]), label=rule)
    ax.plot([0, 100], [0, 100], ":", color=GREY, linewidth=1)
    name(ax, "Gains", _DEPTH_LABEL, "responders reached (%)")
    legend(ax)


@plot
def plot_lift(results: Results, ax: Axes) -> None:
    """The response at the top of the list, as a multiple of everyone's."""
    for rule, curves in results.need("depth").items():
        ax.plot(_DEPTH[1:], 100 * np.array(curves["responders"][1:]) / _DEPTH[1:], label=rule)
    name(ax, "Lift", _DEPTH_LABEL, "times the mean response")
    legend(ax)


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


@plot
def plot_returns(results: Results, ax: Axes) -> None:
    """The best network's fitness in episodes that the search never saw."""
    returns = np.array(results.need("returns"))
    ax.hist(returns, bins=20, range=(returns.min() - 0.5, returns.max() + 0.5) if np.ptp(returns) < 1e-9 else None)
    ax.axvline(returns.mean(), color=RED, linestyle="--", label="mean")
    if (threshold := results.summary.get("threshold")) is not None:
        ax.axvline(threshold, color="black", linestyle=":", label="solved")
    name(ax, "Fresh episodes", "fitness", "episodes")
    legend(ax)
