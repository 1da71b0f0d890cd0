"""Plots of an agent's episodes."""

import numpy as np
from matplotlib.axes import Axes

from neuroevo.report.results import Results
from neuroevo.report.sections import Sections, charts_with_evidence
from neuroevo.report.style import RED, legend, name, plot


def sections(results: Results) -> Sections:
    return Sections(charts_with_evidence(results, {"returns": [plot_returns]}))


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
