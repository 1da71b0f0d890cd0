"""Plots of a comparison."""

import numpy as np
from matplotlib.axes import Axes

from neuroevo.report.results import Results
from neuroevo.report.style import BLUE, GREY, WORK, comparison_plot, legend_below, long_label, name

_MOST_VARIANTS = 8
"""More would leave no room for their names. The table has them all."""


@comparison_plot
def plot_comparison(results: Results, ax: Axes) -> None:
    """Each variant's course: the mean over seeds, in a band from the lowest to the highest."""
    lines = {}
    for variant in _shown(results):
        runs = [course for (of, _), course in results.parts.items() if of == variant]
        work = np.linspace(max(run["work"].iloc[0] for run in runs), max(run["work"].iloc[-1] for run in runs), 200)
        scores = np.array([np.interp(work, run["work"], run.iloc[:, -1]) for run in runs])
        (line,) = ax.plot(work, scores.mean(axis=0), marker="o", markevery=[-1], markersize=4)
        ax.fill_between(work, scores.min(axis=0), scores.max(axis=0), color=line.get_color(), alpha=0.15, lw=0)
        lines[variant] = line
    name(ax, _title("Mean and range over seeds", results), WORK, f"{results.summary['search_metric']} in the search")
    legend_below(ax, lines)


@comparison_plot
def plot_seeds(results: Results, ax: Axes) -> None:
    """Each variant's score with each seed. A grey line joins the runs of one seed."""
    variants, measure = _shown(results), results.summary["measure"]
    runs = [run for run in results.summary["results"] if run["variant"] in variants]
    for seed in {run["seed"] for run in runs}:
        scores = [run[measure] for run in runs if run["seed"] == seed]
        ax.plot(scores, range(len(variants)), "-o", color=GREY, linewidth=0.6, markerfacecolor=BLUE, markeredgewidth=0)
    ax.set_yticks(range(len(variants)), map(long_label, variants), fontsize=8)
    ax.set_ylim(len(variants) - 0.5, -0.5)
    ax.locator_params(axis="x", nbins=4)
    name(ax, _title("Seed by seed", results), results.summary["metric"])


def _shown(results: Results) -> list[str]:
    """Return the first variant and the best of the others, in their own order."""
    first, *others = results.summary["comparison"]
    measure = results.summary["measure"]
    best = sorted(others, key=lambda of: of[measure], reverse=measure != "loss")[: _MOST_VARIANTS - 1]
    return [of["variant"] for of in (first, *others) if of is first or of in best]


def _title(title: str, results: Results) -> str:
    is_cut = len(results.summary["comparison"]) > _MOST_VARIANTS
    return title + f"\n(the first and the best {_MOST_VARIANTS - 1})" * is_cut
