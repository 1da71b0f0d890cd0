"""Plots of the front and of how the search went."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from neuroevo.errors import InputError
from neuroevo.report.results import Results, Runs
from neuroevo.report.style import BLUE, COLOURS, DASHES, RED, WORK, label, legend, legend_below, name, overlay

_LINES = {
    "best_loss": "best network",
    "ensemble_loss": "ensemble",
    "best_fitness": "best network",
    "mean_fitness": "mean of a generation",
    "best_layers": "best network",
    "mean_layers": "mean of the population",
    "training_loss": "training",
    "validation_loss": "validation",
}
_FAINT: dict[str, Any] = {"color": "0.7", "linestyle": "-", "linewidth": 0.8, "zorder": 1.9}
_SIZE = "size (fitted weights)"
_MOST_POINTS, _MOST_MARKED, _MOST_OPERATORS = 600, 40, 12
_LOG_SPAN = 30
"""Losses that differ by more than this factor get a logarithmic axis."""


@overlay
def plot_front(runs: Runs, ax: Axes) -> None:
    """Loss or fitness against size, with a line for each baseline and for the ensemble.

    An overlay shows each front's own scores alone.
    """
    scores = {run: of.description.scores_in(of.front) for run, of in runs.items()}
    metric = _shared({run: f"{of.summary['metric']} ({next(iter(scores[run].values()))})" for run, of in runs.items()})
    fronts = {run: _by_size(of)[next(iter(scores[run]))] for run, of in runs.items()}
    first = next(iter(runs.values()))
    if _is_lone(runs):
        _draw_front(ax, first)
        metric = first.summary["metric"]
    else:
        legend_below(ax, {run: ax.step(of.index, of, where="post", marker="o", ms=4)[0] for run, of in fronts.items()})
    _log_size(ax, "x")
    values = pd.concat(fronts.values())
    if first.description.measure != "fitness" and 0 < _LOG_SPAN * values.min() < values.max():
        ax.set_yscale("log")
    name(ax, "The best network of each size", _SIZE, metric)


def _draw_front(ax: Axes, results: Results) -> None:
    front, summary = _by_size(results), results.summary
    (own, heading), *tests = results.description.scores_in(front).items()
    ax.step(front.index, front[own], where="post", color=BLUE, label=heading)
    for row, (size, score) in enumerate(front[own].items()):
        ax.plot([size], [score], "o", color=BLUE, markersize=6, gid=f"point-{row}", zorder=3)
    for test, heading in tests:
        ax.plot(front[test], "s", color=RED, markersize=4, label=heading)
    levels = {
        key: of["test"]["loss"]
        for key, of in summary.get("scores", {}).items()
        if "loss" in of.get("test", ()) and of.get("row") is None
    }
    levels |= {"solved": summary["threshold"]} if summary.get("threshold") is not None else {}
    for index, (key, level) in enumerate(levels.items()):
        ax.axhline(
            level, color=COLOURS[2 + index % 4], linestyle=DASHES[1 + index % 3], linewidth=1.3, label=label(key)
        )
    legend(ax, loc="upper center", bbox_to_anchor=(0.45, -0.2), ncols=3, columnspacing=1)


@overlay
def plot_course(runs: Runs, ax: Axes) -> None:
    """The search's own score against the work that it had done.

    An overlay shows the score of each run's model: its ensemble, or its best agent.
    """
    name(ax, "The course of the search", WORK, _metric(runs))
    _draw(ax, runs, lambda results: results.course.set_index("work"))


@overlay
def plot_overtraining(runs: Runs, ax: Axes) -> None:
    """Training against validation loss along the front. They part where networks learn their rows by heart.

    An overlay shows the gap between the two.
    """
    if any("training_loss" not in results.front for results in runs.values()):
        raise InputError("plot_overtraining needs a training loss, and an agent has none. Use plot_front.")
    name(ax, "Training against validation", _SIZE, _metric(runs) + ", validation less training" * (not _is_lone(runs)))
    columns = ["training_loss", "validation_loss"]
    _draw(ax, runs, lambda of: _by_size(of)[columns] if _is_lone(runs) else _by_size(of)[columns].diff(axis=1))
    _log_size(ax, "x")


@overlay
def plot_size(runs: Runs, ax: Axes) -> None:
    """The size of the best network, by generation."""
    _draw_generations(ax, runs, "best_size", least=1)
    _log_size(ax, "y")
    name(ax, "Size of the best network", "generation", "fitted weights")


@overlay
def plot_layers(runs: Runs, ax: Axes) -> None:
    """The number of hidden layers, by generation.

    An overlay shows the mean of each population.
    """
    _draw_generations(ax, runs, "best_layers", "mean_layers")
    ax.set_ylim(-0.1, max(1, ax.dataLim.y1) + 0.1)
    name(ax, "Hidden layers", "generation", "layers")


@overlay
def plot_diversity(runs: Runs, ax: Axes) -> None:
    """How many different topologies the population holds, as a share of its networks."""
    _draw_generations(ax, runs, "diversity")
    ax.set_ylim(0, 1.05)
    name(ax, "Diversity", "generation", "share of distinct topologies")


@overlay
def plot_operators(runs: Runs, ax: Axes) -> None:
    """Each operator's share of the work, beside its share of the networks that reached the front or the ensemble.

    An overlay shows each run's shares of those networks.
    """
    tallies = {run: pd.DataFrame(of.summary["operators"], ["kept", "work"]).T for run, of in runs.items()}
    if _is_lone(runs):
        counts = tallies[""].rename(columns={"kept": "networks kept"})
    else:
        counts = pd.DataFrame({run: of["kept"] for run, of in tallies.items()})
    shares = (100 * counts / counts.sum()).fillna(0)
    shown = shares.loc[shares.sum(axis=1).sort_values(kind="stable").index[-_MOST_OPERATORS:]]
    height, bars = 0.8 / shown.shape[1], {}
    for index, (meaning, values) in enumerate(shown.items()):
        places, hatch = np.arange(len(shown)) + 0.4 - height * (index + 0.5), "///" * (index >= len(COLOURS))
        bars[str(meaning)] = ax.barh(places, values, height, label=meaning, hatch=hatch)[0]
    ax.set_yticks(range(len(shown)), [label(operator.replace("_", " ")) for operator in shown.index])
    ax.grid(False, axis="y")
    name(ax, "Which operators paid off", "share (%)" if _is_lone(runs) else "share of the networks kept (%)")
    legend(ax, loc="lower right") if _is_lone(runs) else legend_below(ax, bars)


def _is_lone(runs: Runs) -> bool:
    return list(runs) == [""]


def _metric(runs: Runs) -> str:
    return _shared({run: results.summary["metric"] for run, results in runs.items()})


def _shared(scores: dict[str, str]) -> str:
    """Return the score that all runs measure, or refuse to put different ones on one axis."""
    (first, score), *others = scores.items()
    for run, other in others:
        if other != score:
            raise InputError(f"{first!r} measures {score} and {run!r} {other}, which share no axis. Plot them apart.")
    return score


def _by_size(results: Results) -> pd.DataFrame:
    return results.front.set_index(results.front["size"].clip(lower=1))


def _draw(ax: Axes, runs: Runs, table_of: Callable[[Results], pd.DataFrame]) -> None:
    """Draw each column of a lone run's table, or the last column of each run's."""
    tables = {run: table_of(results) for run, results in runs.items()}
    if not _is_lone(runs):
        legend_below(ax, {run: _line(ax, table.iloc[:, -1]) for run, table in tables.items()})
        return
    for column in reversed(columns := tables[""].columns):
        _line(ax, tables[""][column], label=_LINES.get(column), **_FAINT if column == "mean_fitness" else {})
    if len(columns) > 1:
        legend(ax)


def _line(ax: Axes, values: pd.Series, **style: Any) -> Line2D:
    points = values.iloc[np.unique(np.linspace(0, len(values) - 1, _MOST_POINTS).astype(int))]
    return ax.plot(points, marker="." if len(points) < _MOST_MARKED else None, **style)[0]


def _draw_generations(ax: Axes, runs: Runs, *columns: str, least: float = 0) -> None:
    _draw(ax, runs, lambda results: results.history.set_index("generation")[list(columns)].clip(lower=least))
    ax.set_xlim(-0.03 * (last := max(ax.dataLim.x1, 3)), 1.03 * last)
    ax.locator_params(axis="x", integer=True)


def _log_size(ax: Axes, which: str) -> None:
    axis = getattr(ax, f"{which}axis")
    ax.set(**{f"{which}scale": "log"})
    low, high = axis.get_data_interval()
    ax.set(**{f"{which}lim": (low / 1.7, high * 1.7)})
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 50 * low else (1,)))
    axis.set_major_formatter(EngFormatter(sep=""))
    axis.set_minor_formatter(NullFormatter())
