"""The one look of all plots, and saving them."""

import io
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import wraps
from pathlib import Path
from typing import Any

from matplotlib import rc_context, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.text import Text

from neuroevo.errors import InputError
from neuroevo.files import replacing, writing
from neuroevo.report.results import Results

BLUE, RED = "#0072B2", "#D55E00"
COLOURS = BLUE, RED, "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
"""Okabe and Ito's, which colour-blind readers can tell apart. Lines differ in their dashes too."""
DASHES = ("-", "--", "-.", ":")
GREY = "#666666"
WORK = "work"

Plot = Callable[..., Axes]


def _own_settings() -> AbstractContextManager[None]:
    """Set aside the user's rcParams, which may call for LaTeX, other fonts or white text."""
    defaults: Any = {key: rcParamsDefault[key] for key in rcParamsDefault if key not in ("backend", "interactive")}
    return rc_context(defaults | {"svg.fonttype": "none", "svg.hashsalt": "neuroevo"})


@contextmanager
def drawing(ax: Axes | None) -> Iterator[Axes]:
    """Yield styled axes to draw on. A user's own keep the user's rcParams, but names in them are never LaTeX."""
    with nullcontext() if ax else _own_settings():
        yield (ax := styled(ax))
    for text in ax.findobj(Text):
        text.set(usetex=False, parse_math=True)


def styled(ax: Axes | None = None) -> Axes:
    """Return the axes, or new ones, in the look that all plots share."""
    ax = ax or Figure(figsize=(4.8, 3.3), dpi=160, layout="constrained").subplots()
    ax.set_prop_cycle(color=COLOURS * 2, linestyle=DASHES * 3)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="0.92")
    ax.set_axisbelow(True)
    ax.tick_params(labelsize=9, length=2)
    if ax.get_xscale() == ax.get_yscale() == "linear":
        ax.locator_params(nbins=6)
    return ax


def plot(draw: Callable[..., object]) -> Plot:
    """Turn `draw(results, ax, ...)` into `plot(source, ax=None, ...)`, which returns the axes."""

    @wraps(draw)
    def on_axes(source: Any, ax: Axes | None = None, **options: Any) -> Axes:
        with drawing(ax) as ax:
            draw(Results.of(source), ax, **options)
        return ax

    return on_axes


def label(text: object, longest: int = 28) -> str:
    """Return a user's text as one short line that matplotlib will not take for mathematics."""
    line = " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
    return (line if len(line) <= longest else f"{line[: longest - 1]}…").replace("$", r"\$")


def name(ax: Axes, title: str, x: str = "", y: str = "") -> None:
    ax.set_title(title, loc="left", fontsize=11, fontweight="bold")
    ax.set(xlabel=x, ylabel=y)


def legend(ax: Axes, names: Iterable[str] | None = None, **placing: Any) -> None:
    """Users' `names` are passed apart from their lines, as matplotlib would hide one that starts with an underscore."""
    given = () if names is None else (ax.get_lines(), [label(text) for text in names])
    ax.legend(*given, fontsize=8.5, framealpha=0.8, edgecolor="none", **placing)


def lay_out(ax: Any, position: tuple[float, ...] | None = None) -> None:
    """Fix the layout, which is slow to find and would be found again each time that the figure is saved."""
    with _own_settings(), _quietly():
        ax.set_position(position) if position else ax.figure.get_layout_engine().execute(ax.figure)
        ax.figure.set_layout_engine(None)


@contextmanager
def _quietly() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|constrained_layout")
        yield


def render(ax: Axes, kind: str) -> bytes:
    """Return the figure as `png` or `svg`."""
    figure: Any = ax.figure
    with _own_settings(), _quietly():
        blank = dict.fromkeys(["Date", "Creator", "Format", "Type"] if kind == "svg" else [])
        figure.savefig(content := io.BytesIO(), format=kind, metadata=blank)
    return content.getvalue()


def inline_svg(ax: Axes) -> str:
    """Return SVG for a page. matplotlib has escaped the text in it."""
    svg = render(ax, "svg").decode()
    return svg[svg.index("<svg") :]


def save_plot(ax: Axes, path: str | os.PathLike[str]) -> None:
    """Save as PNG or SVG, by the suffix."""
    if (path := Path(path)).suffix.lower() not in (".png", ".svg"):
        raise InputError(f"{path} must end in .png or .svg.")
    with writing(path):
        path.parent.mkdir(exist_ok=True)
    with replacing(path) as file:
        file.write(render(ax, path.suffix[1:].lower()))


def show_dates(ax: Axes) -> None:
    ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
