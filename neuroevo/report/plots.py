"""Plots. Each takes and returns an `Axes`, and needs no screen."""

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from neuroevo.files import replacing, writing

_WORK = "work (about a second of one core)"
_LABELS = {
    "best_loss": "best network",
    "ensemble_loss": "ensemble",
    "best_fitness": "best network",
    "mean_fitness": "mean of a generation",
}
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's, which colour-blind readers can tell apart."""


def plot_course(history: pd.DataFrame, ax: Axes | None = None, metric: str = "loss") -> Axes:
    """Draw the validation loss of the best network and of the ensemble against work."""
    ax = ax or new_axes()
    for column in history.columns[1:]:
        ax.plot(history["work"], history[column], marker="." if len(history) < 40 else None, label=_LABELS[column])
    ax.set(title="The course of the search", xlabel=_WORK, ylabel=metric)
    ax.set_xlim(left=0)
    ax.legend(frameon=False)
    return ax


def plot_front(
    front: pd.DataFrame, ax: Axes | None = None, metric: str = "loss", levels: Mapping[str, float] | None = None
) -> Axes:
    """Draw loss against size, with a line at each of `levels`: the test losses of other models."""
    ax = ax or new_axes()
    sizes = front["size"].clip(lower=1)
    own, test = ("fitness", "test_fitness") if "fitness" in front else ("validation_loss", "test_loss")
    ax.step(sizes, front[own], where="post", marker="o", markersize=4, label="in the search")
    if test in front:
        ax.plot(sizes, front[test], "s", markersize=4, label="test")
    for (name, loss), colour, dashes in zip((levels or {}).items(), cycle(COLOURS[2:]), cycle(("--", ":", "-."))):
        ax.axhline(loss, color=colour, linestyle=dashes, linewidth=1.2, label=f"{name}, test")
    ax.set(title="The best network of each size", xlabel="size (fitted weights)", ylabel=metric, xscale="log")
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def plot_comparison(
    courses: Mapping[tuple[str, int], pd.DataFrame], ax: Axes | None = None, metric: str = "loss"
) -> Axes:
    """Draw each variant's ensemble against work: the mean over seeds, in a band from the lowest to the highest."""
    ax = ax or new_axes()
    names, lines = list(dict.fromkeys(name for name, _ in courses)), []
    for name in names:
        runs = [course for (variant, _), course in courses.items() if variant == name]
        work = np.linspace(max(run["work"].iloc[0] for run in runs), max(run["work"].iloc[-1] for run in runs), 200)
        losses = np.array([np.interp(work, run["work"], run.iloc[:, -1]) for run in runs])
        lines += ax.plot(work, losses.mean(axis=0), marker="o", markevery=[-1], markersize=4)
        ax.fill_between(work, losses.min(axis=0), losses.max(axis=0), color=lines[-1].get_color(), alpha=0.15, lw=0)
    ax.set(title="Mean and range over seeds", xlabel=_WORK, ylabel=f"{metric} in the search")
    ax.set_xlim(left=0)
    ax.legend(lines, names, frameon=False)
    return ax


def new_axes() -> Axes:
    """Return axes in the look that all plots share."""
    ax = Figure(figsize=(8, 4.5), dpi=120, layout="constrained").subplots()
    ax.set_prop_cycle(color=COLOURS)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="0.92")
    ax.set_axisbelow(True)
    return ax


def save_plot(ax: Axes, path: Path) -> None:
    """Save as PNG or SVG, by the suffix."""
    with writing(path):
        path.parent.mkdir(exist_ok=True)
    with replacing(path) as file:
        ax.figure.savefig(file, format=path.suffix[1:])  # type: ignore[union-attr]
