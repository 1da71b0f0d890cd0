"""A network, drawn."""

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.path import Path

from neuroevo.exporters.wiring import LONGEST_NAME, Wiring, wiring_of
from neuroevo.report.results import Results
from neuroevo.report.style import BLUE, GREY, RED, label, plot
from neuroevo.tasks.selection import Selection

_MOST_UNITS, _MOST_CONNECTIONS, _NAMED_IN_SUMMARY = 32, 400, 12


@plot
def plot_network(results: Results, ax: Axes, select: Selection = "compact") -> None:
    """One network of the front. Blue connections are positive and orange ones negative, and width is strength.

    Skip connections bow and recurrent ones are dotted. A network too large for that is drawn as its layers.

    Args:
        select: `"best"`, `"compact"` or a row of the front.
    """
    wiring = wiring_of(results.core.select(select), results.output)
    connections = sum(np.count_nonzero(weights) for weights in wiring.links.values())
    is_small = max(wiring.widths) <= _MOST_UNITS and connections <= _MOST_CONNECTIONS
    left, right = (
        0.0135 * max((len(label(text, longest)) for text in names), default=0) + 0.04
        for names, longest in ((wiring.inputs, LONGEST_NAME), (wiring.outputs, 26))
    )
    right = right if is_small else 0.1
    ax.set(xlim=(0, 1), ylim=(1.13, -0.07))
    ax.set_axis_off()
    (_draw_units if is_small else _draw_layers)(ax, wiring, np.linspace(left, 1 - right, len(wiring.widths)))


def _draw_units(ax: Axes, wiring: Wiring, columns: np.ndarray) -> None:
    heights = [(np.arange(width) + 0.5) / max(width, 1) for width in wiring.widths]
    strongest = max(float(np.abs(weights).max(initial=1e-30)) for weights in wiring.links.values())
    for (source, target), weights in wiring.links.items():
        starts, ends = np.nonzero(weights)
        paths = [
            _path((columns[source], heights[source][i]), (columns[target], heights[target][j]), target - source)
            for i, j in zip(starts, ends, strict=True)
        ]
        widths = 0.3 + 2.7 * np.abs(weights[starts, ends]) / strongest
        colours, dashes = np.where(weights[starts, ends] > 0, BLUE, RED).tolist(), "-" if source < target else ":"
        lines = PathCollection(
            paths, facecolors="none", edgecolors=colours, linewidths=widths, linestyles=dashes, alpha=0.7
        )
        ax.add_collection(lines, autolim=False)
    size = min(9.5, 205 / max(wiring.widths))
    for x, ys in zip(columns, heights, strict=True):
        ax.plot([x] * len(ys), ys, "o", color="white", markeredgecolor="0.2", markersize=0.85 * size, zorder=3)
    for y, text in zip(heights[0], wiring.inputs, strict=True):
        ax.text(columns[0] - 0.025, y, label(text, LONGEST_NAME), ha="right", va="center", fontsize=min(size, 8))
    for y, text in zip(heights[-1], wiring.outputs, strict=True):
        ax.text(columns[-1] + 0.025, y, label(text, 26), va="center", fontsize=min(size, 8))
    for x, activation in zip(columns[1:], wiring.activations, strict=False):
        ax.text(x, 1.09, activation.replace("_", "\n"), ha="center", va="center", fontsize=7.5, color=GREY)


def _path(start: tuple[float, float], end: tuple[float, float], layers: int) -> Path:
    if layers == 1:
        return Path([start, end])
    (x, y), (x2, y2), bow = start, end, -0.12 if start[1] + end[1] <= 1 else 0.12
    spread = 0.09 if layers == 0 else (x2 - x) / 3
    bends = [(x + spread, y + bow), (x2 - spread, y2 + bow)]
    return Path([start, *bends, end], [Path.MOVETO, *[Path.CURVE4] * 3])


def _draw_layers(ax: Axes, wiring: Wiring, columns: np.ndarray) -> None:
    halves = 0.05 + 0.37 * np.sqrt(np.divide(wiring.widths, max(wiring.widths)))
    for layer, ((x, x2), (half, half2)) in enumerate(zip(pairwise(columns), pairwise(halves), strict=True)):
        ax.fill_between([x, x2], [0.5 - half, 0.5 - half2], [0.5 + half, 0.5 + half2], color=BLUE, alpha=0.12, lw=0)
        count = np.count_nonzero(wiring.links[layer, layer + 1])
        ax.text((x + x2) / 2, 0.5, f"{count:,} links", ha="center", va="center", rotation=90, fontsize=8)
    for x, half, width, kind in zip(
        columns, halves, wiring.widths, ("inputs", *wiring.activations, "outputs"), strict=True
    ):
        ax.plot([x, x], [0.5 - half, 0.5 + half], "-", color=BLUE, linewidth=6, solid_capstyle="butt")
        ax.text(x, 0.96, "\n".join([str(width), *kind.split("_")]), ha="center", va="top", fontsize=8)
    others = sum(np.count_nonzero(w) for (source, target), w in wiring.links.items() if target != source + 1)
    ax.text(0.98, 0, f"and {others:,} skip or recurrent links" * bool(others), ha="right", fontsize=8, color=GREY)
    strengths = sum(np.square(weights).sum(axis=1) for (source, _), weights in wiring.links.items() if not source)
    names = [label(wiring.inputs[i], LONGEST_NAME) for i in np.argsort(-np.asarray(strengths))[:_NAMED_IN_SUMMARY]]
    names += [f"and {more} more"] if (more := len(wiring.inputs) - len(names)) else []
    ax.text(columns[0] - 0.025, 0.5, "\n".join(names), ha="right", va="center", fontsize=8, linespacing=1.5)
