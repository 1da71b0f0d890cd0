"""Plots of what a mailing rule would have earned."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from neuroevo.report.results import Results
from neuroevo.report.sections import Sections
from neuroevo.report.style import GREY, legend, name, plot
from neuroevo.tasks.table import plots as table_plots

_DEPTH, _DEPTH_LABEL = np.arange(101), "supporters mailed, best first (%)"


def sections(results: Results) -> Sections:
    return table_plots.sections(results, {"depth": [plot_profit, plot_gains, plot_lift]})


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
