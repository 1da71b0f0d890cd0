"""Plots of which inputs matter, and of how good the predictions are."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from neuroevo.errors import InputError, did_you_mean, listed
from neuroevo.report.results import Results
from neuroevo.report.search_plots import plot_overtraining
from neuroevo.report.sections import Chart, Sections, charts, charts_with_evidence
from neuroevo.report.style import BLUE, GREY, Plot, label, legend, name, plot, show_dates
from neuroevo.tasks.table.derived_inputs import MOST_SHOWN, derived_inputs

_MOST_BARS, _MOST_CLASSES, _MOST_NAMED = 15, 4, 60


def sections(results: Results, first: Mapping[str, Sequence[Plot]] | None = None) -> Sections:
    """A task that is built on a table gives the plots that come `first`, by the evidence that they need."""
    by_evidence = {
        **(first or {}),
        "roc": (plot_roc, plot_precision_recall),
        "calibration": (plot_calibration,),
        "confusion": (plot_confusion,),
        "residuals": (plot_fit, plot_residuals),
    }
    task = charts_with_evidence(results, by_evidence)
    derived = derived_inputs(results.core)[:MOST_SHOWN]
    return Sections(task, list(_of_the_inputs(results)), charts(plot_overtraining), list(_dropped(results)), derived)


def _of_the_inputs(results: Results) -> Iterator[Chart]:
    if inputs := results.evidence.get("inputs"):
        yield from charts(plot_importance)
        for rank, entry in enumerate(inputs, 1):
            if "means" in entry:
                yield Chart(f"response_{rank}", plot_response, {"column": entry["name"]})


def _dropped(results: Results) -> Iterator[tuple[str, str]]:
    """Yield the columns that are not read, by who does without them."""
    core, compact = results.core, set(results.core.select("compact").columns)
    read = set(core.columns)
    groups = {
        "Left out before the search": [
            f"{n} ({kind})" for n, kind in core.encoder.kinds.items() if n not in core.encoder.recipes
        ],
        "Dropped by the model": [name for name in core.encoder.columns if name not in read],
        "Dropped by the compact network too": [name for name in core.columns if name not in compact],
    }
    for who, names in groups.items():
        if names:
            yield who, listed(names, _MOST_NAMED)


@plot
def plot_importance(results: Results, ax: Axes) -> None:
    """How far predictions move, on average, when one input is shuffled."""
    inputs = results.need("inputs")[:_MOST_BARS]
    ax.barh(range(len(inputs)), [entry["importance"] for entry in inputs], 0.7)
    ax.set_yticks(range(len(inputs)), [label(entry["name"], 26) for entry in inputs])
    ax.set_ylim(max(len(inputs), 5) - 0.4, -0.6)
    ax.grid(False, axis="y")
    name(ax, "Which inputs matter", "mean change when shuffled")


@plot
def plot_response(results: Results, ax: Axes, column: str | None = None) -> None:
    """The mean prediction as one input varies, in its own units.

    Args:
        column: The input; by default, the one that matters most.
    """
    curves = {entry["name"]: entry for entry in results.need("inputs") if "means" in entry}
    if (curve := curves.get(column or next(iter(curves), ""))) is None:
        raise InputError(f"There is no response curve for {column!r}. {did_you_mean(str(column), curves)}")
    if curve["kind"] == "date" and not "1000" < min(curve["values"]) <= max(curve["values"]) < "3000":
        curve = curve | {"kind": "levels"}  # A placeholder such as 9999-12-31 fits on no axis of dates.
    meaning, lines = _predicted(results, np.array(curve["means"]))
    values = pd.to_datetime(curve["values"], format="ISO8601") if curve["kind"] == "date" else curve["values"]
    for means in lines.values():
        if curve["kind"] == "levels":
            ax.plot(means, range(len(values)), "o")
        else:
            ax.plot(values, means, marker=".")
    # An input with little effect should look it, so no axis spans less than half of the widest.
    widest = max(np.ptp([*_predicted(results, np.array(of["means"]))[1].values()]) for of in curves.values())
    middle = np.mean([np.min([*lines.values()]), np.max([*lines.values()])])
    span = np.column_stack([middle + np.array([-0.25, 0.25]) * widest] * 2)
    ax.update_datalim(span, updatex=curve["kind"] == "levels", updatey=curve["kind"] != "levels")
    if curve["kind"] == "levels":
        ax.set_yticks(range(len(values)), [label(level, 22) for level in values])
        ax.set_ylim(len(values) - 0.5, -0.5)
    if curve["kind"] == "date":
        show_dates(ax)
    name(ax, label(curve["name"], 34), *((meaning, "") if curve["kind"] == "levels" else ("", meaning)))
    if len(lines) > 1:
        legend(ax, lines)


def _predicted(results: Results, means: np.ndarray) -> tuple[str, dict[str, np.ndarray]]:
    """Return what the lines mean, and each by its name."""
    target = results.core.target
    if hasattr(results.model, "amounts"):  # Its classes stand for amounts.
        return "expected amount", {"": means @ results.model.amounts}
    if target.problem == "regression":
        return label(results.output), {"": means[:, 0]}
    if target.positive is not None:
        return f"chance of {label(target.spellings[target.positive], 18)}", {"": means[:, target.positive]}
    return "chance", {
        target.spellings[i]: means[:, i] for i in np.sort(np.argsort(-np.ptp(means, axis=0))[:_MOST_CLASSES])
    }


@plot
def plot_roc(results: Results, ax: Axes) -> None:
    """The share of positives found against the share of negatives taken for positives."""
    ax.plot(*results.need("roc"))
    _diagonal(ax, 0, 1)
    name(ax, "ROC curve", "false positive rate", "true positive rate")


@plot
def plot_precision_recall(results: Results, ax: Axes) -> None:
    """The share of picks that are right against the share of positives found."""
    ax.plot(*results.need("precision_recall"))
    ax.set(xlim=(-0.02, 1.02), ylim=(0, 1.03))
    name(ax, "Precision and recall", "recall", "precision")


@plot
def plot_calibration(results: Results, ax: Axes) -> None:
    """What happened against the chance that was given, with 95% intervals."""
    probabilities, shares, rows = np.transpose(results.need("calibration"))
    smoothed = (shares * rows + 2) / (rows + 4)
    margins = 1.96 * np.sqrt(smoothed * (1 - smoothed) / (rows + 4))
    ax.errorbar(
        probabilities, shares, [np.minimum(margins, shares), np.minimum(margins, 1 - shares)], fmt="o", markersize=4
    )
    _diagonal(ax, 0, min(1, 1.1 * max(probabilities.max(), shares.max())))
    name(ax, "Calibration", "predicted chance", "observed share")


@plot
def plot_confusion(results: Results, ax: Axes) -> None:
    """Rows by true and predicted class, shaded by their share of the true class."""
    classes, counts = results.need("confusion").values()
    shares, size = counts / np.maximum(np.sum(counts, axis=1, keepdims=True), 1), min(9, 150 / len(classes))
    ax.pcolormesh(*[np.arange(len(classes))] * 2, shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts if len(classes) <= 10 else np.empty((0, 0))):
        colour = "white" if shares[row, column] > 0.55 else "black"
        ax.text(column, row, f"{count:,}", ha="center", va="center", color=colour, fontsize=min(10, 60 / len(classes)))
    names = [label(text, 14) for text in classes]
    slanted: dict[str, Any] = {"rotation": 40, "ha": "right"} if sum(map(len, names)) > 36 else {}
    ax.set_xticks(range(len(names)), names, fontsize=size, **slanted)
    ax.set_yticks(range(len(names)), names, fontsize=size)
    ax.invert_yaxis()
    ax.grid(False)
    name(ax, "Confusion", "predicted", "true")


@plot
def plot_fit(results: Results, ax: Axes) -> None:
    """True against predicted amounts."""
    predicted, actual = results.need("residuals").values()
    ax.plot(predicted, actual, ".", color=BLUE, alpha=0.5, markeredgewidth=0)
    _diagonal(ax, min(actual), max(actual))
    name(ax, "True against predicted", "predicted", "true")


@plot
def plot_residuals(results: Results, ax: Axes) -> None:
    """Errors against predictions. A slope, bend or funnel is something that the model has missed."""
    predicted, actual = results.need("residuals").values()
    ax.plot(predicted, np.subtract(actual, predicted), ".", color=BLUE, alpha=0.5, markeredgewidth=0)
    ax.axhline(0, color=GREY, linewidth=1, linestyle=":")
    name(ax, "Residuals", "predicted", "true less predicted")


def _diagonal(ax: Axes, low: float, high: float) -> None:
    ax.plot([low, high], [low, high], ":", color=GREY, linewidth=1)
