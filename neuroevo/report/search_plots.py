"""Plots of the front and of how the search went."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from neuroevo.report.results import Results
from neuroevo.report.style import BLUE, COLOURS, DASHES, GREY, RED, WORK, label, legend, name, plot

_LINES = {
    "best_loss": "best network",
    "ensemble_loss": "ensemble",
    "best_fitness": "best network",
    "mean_fitness": "mean of a generation",
    "best_layers": "best network",
    "mean_layers": "mean of the population",
}
_MOST_POINTS = 600


@plot
def plot_front(results: Results, ax: Axes) -> None:
    """Loss or fitness against size, with a line for each baseline and for the ensemble."""
    front, summary = results.front, results.summary
    (own, heading), *tests = results.description.scores_in(front).items()
    levels = summary.get("scores", {})
    sizes = front["size"].clip(lower=1)
    ax.step(sizes, front[own], where="post", color=BLUE, label=heading)
    for row in front.index:
        ax.plot(sizes[row], front[own][row], "o", color=BLUE, markersize=6, gid=f"point-{row}", zorder=3)
    for test, heading in tests:
        ax.plot(sizes, front[test], "s", color=RED, markersize=4, label=heading)
    lines = {
        key: of["test"]["loss"] for key, of in levels.items() if "loss" in of.get("test", ()) and of.get("row") is None
    }
    lines |= {"solved": summary["threshold"]} if summary.get("threshold") is not None else {}
    for index, (key, level) in enumerate(lines.items()):
        ax.axhline(
            level, color=COLOURS[2 + index % 4], linestyle=DASHES[1 + index % 3], linewidth=1.3, label=label(key)
        )
    _log_size(ax, "x")
    if results.description.measure != "fitness" and 0 < 30 * front[own].min() < front[own].max():
        ax.set_yscale("log")
    name(ax, "The best network of each size", "size (fitted weights)", summary["metric"])
    legend(ax, loc="upper center", bbox_to_anchor=(0.45, -0.2), ncols=3, columnspacing=1)


@plot
def plot_course(results: Results, ax: Axes) -> None:
    """The search's own score against the work that it had done."""
    course = results.course
    _draw(ax, course.set_index("work"))
    name(ax, "The course of the search", WORK, results.summary["metric"])
    legend(ax)


@plot
def plot_overtraining(results: Results, ax: Axes) -> None:
    """Training against validation loss along the front. They part where networks learn their rows by heart."""
    for column in ("training_loss", "validation_loss"):
        ax.plot(results.front["size"].clip(lower=1), results.front[column], marker=".", label=column[:-5])
    _log_size(ax, "x")
    name(ax, "Training against validation", "size (fitted weights)", results.summary["metric"])
    legend(ax)


@plot
def plot_size(results: Results, ax: Axes) -> None:
    """The size of the best network, by generation."""
    _draw(ax, results.history.set_index("generation")[["best_size"]].clip(lower=1))
    _log_size(ax, "y")
    name(ax, "Size of the best network", "generation", "fitted weights")


@plot
def plot_layers(results: Results, ax: Axes) -> None:
    """The number of hidden layers, by generation."""
    _draw(ax, results.history.set_index("generation")[["best_layers", "mean_layers"]])
    ax.set_ylim(-0.1, max(1, results.history["best_layers"].max(), results.history["mean_layers"].max()) + 0.1)
    name(ax, "Hidden layers", "generation", "layers")
    legend(ax)


@plot
def plot_diversity(results: Results, ax: Axes) -> None:
    """How many different topologies the population holds, as a share of its networks."""
    _draw(ax, results.history.set_index("generation")[["diversity"]])
    ax.set_ylim(0, 1.05)
    name(ax, "Diversity", "generation", "share of distinct topologies")


@plot
def plot_operators(results: Results, ax: Axes) -> None:
    """Each operator's share of the work, beside its share of the networks that reached the front or the ensemble."""
    tallies = sorted(results.summary["operators"].items(), key=lambda item: (item[1]["kept"], item[1]["work"]))[-12:]
    for shift, key, meaning in ((0.2, "kept", "networks kept"), (-0.2, "work", "work")):
        total = sum(tally[key] for tally in results.summary["operators"].values()) or 1
        ax.barh(np.arange(len(tallies)) + shift, [100 * tally[key] / total for _, tally in tallies], 0.4, label=meaning)
    ax.set_yticks(range(len(tallies)), [operator.replace("_", " ") for operator, _ in tallies])
    ax.grid(False, axis="y")
    name(ax, "Which operators paid off", "share (%)")
    legend(ax, loc="lower right")


@plot
def plot_comparison(results: Results, ax: Axes) -> None:
    """Each variant's course: the mean over seeds, in a band from the lowest to the highest."""
    variants = list(dict.fromkeys(variant for variant, _ in results.parts))
    for variant in variants:
        runs = [course for (of, _), course in results.parts.items() if of == variant]
        work = np.linspace(max(run["work"].iloc[0] for run in runs), max(run["work"].iloc[-1] for run in runs), 200)
        scores = np.array([np.interp(work, run["work"], run.iloc[:, -1]) for run in runs])
        (line,) = ax.plot(work, scores.mean(axis=0), marker="o", markevery=[-1], markersize=4)
        ax.fill_between(work, scores.min(axis=0), scores.max(axis=0), color=line.get_color(), alpha=0.15, lw=0)
    name(ax, "Mean and range over seeds", WORK, f"{results.summary['search_metric']} in the search")
    legend(ax, variants)


@plot
def plot_seeds(results: Results, ax: Axes) -> None:
    """Each variant's score with each seed. A grey line joins the runs of one seed."""
    runs, measure = results.summary["results"], results.summary["measure"]
    variants = list(dict.fromkeys(run["variant"] for run in runs))
    for seed in {run["seed"] for run in runs}:
        scores = [run[measure] for run in runs if run["seed"] == seed]
        ax.plot(scores, range(len(variants)), "-o", color=GREY, linewidth=0.6, markerfacecolor=BLUE, markeredgewidth=0)
    ax.set_yticks(range(len(variants)), map(label, variants))
    ax.set_ylim(len(variants) - 0.5, -0.5)
    name(ax, "Seed by seed", results.summary["metric"])


def _draw(ax: Axes, table: Any) -> None:
    rows = table.iloc[np.unique(np.linspace(0, len(table) - 1, _MOST_POINTS).astype(int))]
    for column in reversed(rows.columns):
        style: Any = (
            {"color": "0.7", "linestyle": "-", "linewidth": 0.8, "zorder": 1.9} if column == "mean_fitness" else {}
        )
        ax.plot(rows[column], marker="." if len(rows) < 40 else None, label=_LINES.get(column), **style)
    if rows.index.name == "generation":
        ax.set_xlim(-0.03 * (last := max(rows.index.max(), 3)), 1.03 * last)
        ax.locator_params(axis="x", integer=True)


def _log_size(ax: Axes, which: str) -> None:
    axis = getattr(ax, f"{which}axis")
    ax.set(**{f"{which}scale": "log"})
    low, high = axis.get_data_interval()
    ax.set(**{f"{which}lim": (low / 1.7, high * 1.7)})
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 50 * low else (1,)))
    axis.set_major_formatter(EngFormatter(sep=""))
    axis.set_minor_formatter(NullFormatter())
