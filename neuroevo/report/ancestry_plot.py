"""The family tree of the best network."""

from collections.abc import Mapping
from textwrap import wrap
from typing import Any

from matplotlib.axes import Axes

from neuroevo.errors import InputError
from neuroevo.report.results import Results
from neuroevo.report.style import BLUE, GREY, label, name, plot
from neuroevo.tasks.findings import number, weights

_MOST_ABREAST = 4
"""More boxes than this do not fit side by side."""
_FONT, _CHARACTERS_ACROSS = 8, 72
_DETOUR = 0.15
"""How far a line swerves, as a share of the width, to pass the boxes between a parent and its child."""

Individuals = Mapping[int, Mapping[Any, Any]]


def has_ancestry(results: Results) -> bool:
    return "id" in results.ancestry and bool((results.ancestry["id"] == results.summary.get("best_id")).any())


@plot
def plot_ancestry(results: Results, ax: Axes, depth: int = 4) -> None:
    """The nearest ancestors of the best network, with the operator that made each. Dots mark a line that goes on.

    A box gives the generation, the loss or fitness, and the size.

    Args:
        depth: The most steps to go back. The tree ends sooner if more than four ancestors would stand abreast.
    """
    if not isinstance(depth, int) or depth < 1:
        raise InputError(f"`depth` must be a whole number of at least 1, not {depth!r}.")
    if not has_ancestry(results):
        raise InputError("These results hold no ancestry of their best network. An earlier version recorded none.")
    individuals: Any = results.ancestry.set_index("id").to_dict("index")
    rows = _rows(individuals, results.summary["best_id"], depth)
    places = {
        member: ((index + 0.5) / len(row), level) for level, row in enumerate(rows) for index, member in enumerate(row)
    }
    measure = "fitness" if "fitness" in results.ancestry else "loss"
    for member, (x, y) in places.items():
        of = individuals[member]
        text = f"gen {of['generation']}: {number(of[measure])}\n{weights(of['size'])}"
        box = {"boxstyle": "round,pad=0.25", "facecolor": "white" if y else "#dcecf7", "edgecolor": BLUE, "lw": 0.8}
        ax.text(x, y, text, ha="center", va="center", fontsize=_FONT, bbox=box, zorder=3)
        _draw_descent(ax, of, (x, y), places)
    ax.set(xlim=(0, 1), ylim=(-0.35, max(len(rows), 3) - 0.2))
    ax.set_axis_off()
    name(ax, f"Ancestors of the best network, with their {measure}")


def _rows(individuals: Individuals, best: int, depth: int) -> list[list[int]]:
    """Return the rows of the tree, from the best network back. An ancestor stands once, above all its children."""
    rows = [[best]]
    while len(rows) <= depth:
        parents = [parent for child in rows[-1] for parent in individuals[child]["parents"] if parent in individuals]
        if not 0 < len(row := list(dict.fromkeys(parents))) <= _MOST_ABREAST:
            break
        rows = [[member for member in lower if member not in row] for lower in rows] + [row]
    return rows


def _draw_descent(ax: Axes, child: Mapping[str, Any], place: tuple[float, int], places: Mapping[int, Any]) -> None:
    """Join a child to its parents, through the name of its operator."""
    (x, y), junction = place, place[1] + 0.5
    for parent in child["parents"]:
        if parent in places:
            across, level = places[parent]
            side = across + (_DETOUR if x >= across else -_DETOUR)
            corners = [(across, level - 0.2)] if level == y + 1 else [(side, level), (side, junction)]
            ax.plot(*zip((across, level), *corners, (x, junction), strict=True), "-", color=GREY, linewidth=0.8)
        else:
            ax.plot([x, x], [junction, junction + 0.3], ":", color=GREY, linewidth=1.2)
    ax.plot([x, x], [y, junction], "-", color=GREY, linewidth=0.8)
    room = _CHARACTERS_ACROSS // sum(level == y for _, level in places.values())
    lines = wrap(child["operator"].replace("_", " ").replace("+", " + "), room, max_lines=2, placeholder="…")
    text = "\n".join(label(line, room) for line in lines)
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.6}
    ax.text(x, junction, text, ha="center", va="center", fontsize=_FONT, style="italic", bbox=backing, zorder=2)
