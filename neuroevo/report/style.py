"""The one look of all plots, and saving them."""

import io
import os
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import wraps
from inspect import Signature, getdoc, signature
from pathlib import Path
from typing import Any

from matplotlib import rc_context, rcParamsDefault
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.text import Text

from neuroevo.errors import InputError
from neuroevo.files import replacing, writing
from neuroevo.report.results import Results, Runs, Several, named_results

BLUE, RED = "#0072B2", "#D55E00"
COLOURS = BLUE, RED, "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
"""Okabe and Ito's, which colour-blind readers can tell apart. Lines differ in their dashes too."""
DASHES = ("-", "--", "-.", ":")
GREY = "#666666"
WORK = "work"
MOST_LINES = 12
"""As many as differ in colour or dashes."""
_NAME_WIDTH = 32
_ONE = "A run folder, what `run` or `evolve` returned, a fitted estimator, or `Results`."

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

    def read(source: Any) -> Results:
        if isinstance(source, Several):
            raise InputError(f"{draw.__name__} shows one run, and cannot overlay several. Call it once for each.")
        return _of_a_search(Results.of(source), draw)

    return _on_axes(draw, read, _ONE)


def overlay(draw: Callable[..., object]) -> Plot:
    """Like `plot`, for `draw(runs, ax, ...)`, which takes results by name. A lone source has the empty name."""

    def read(source: Any) -> Runs:
        runs = named_results(source, most=MOST_LINES) if isinstance(source, Several) else {"": Results.of(source)}
        return {name: _of_a_search(results, draw) for name, results in runs.items()}

    several = f"Or up to {MOST_LINES} of them to overlay, in a list or in a dict by name."
    return _on_axes(draw, read, f"{_ONE}\n        {several}")


def comparison_plot(draw: Callable[..., object]) -> Plot:
    """Like `plot`, for the results of a comparison."""

    def read(source: Any) -> Results:
        if isinstance(source, Several) or not (results := Results.of(source)).parts:
            raise InputError(f"{draw.__name__} takes one comparison. To overlay other runs, use plot_course.")
        return results

    return _on_axes(draw, read, "The folder of a comparison that has finished, or what `run` returned for it.")


def _of_a_search(results: Results, draw: Callable[..., object]) -> Results:
    if results.parts:
        raise InputError(f"{draw.__name__} takes no comparison. Name its runs, under runs/, or use plot_comparison.")
    return results


def _on_axes(draw: Callable[..., object], read: Callable[[Any], object], source: str) -> Plot:
    """Give a plot the signature that users call, and add the arguments that all plots share to its docstring."""

    @wraps(draw)
    def on_axes(source: Any, ax: Axes | None = None, **options: Any) -> Axes:
        results = read(source)
        with drawing(ax) as ax:
            draw(results, ax, **options)
        return ax

    text, _, own = str(getdoc(draw)).partition("\n\nArgs:")
    on_axes.__doc__ = f"{text}\n\nArgs:\n    source: {source}\n    ax: The axes to draw on; by default, new ones.{own}"
    on_axes.__doc__ += "\n\nReturns:\n    The axes."
    shared = list(signature(on_axes, follow_wrapped=False).parameters.values())[:2]
    options = [option.replace(kind=option.KEYWORD_ONLY) for option in list(signature(draw).parameters.values())[2:]]
    on_axes.__signature__ = Signature([*shared, *options], return_annotation=Axes)  # type: ignore[attr-defined]
    return on_axes


def label(text: object, longest: int = 28) -> str:
    """Return a user's text as one short line that matplotlib will not take for mathematics."""
    line = " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
    return (line if len(line) <= longest else f"{line[: longest - 1]}…").replace("$", r"\$")


def long_label(text: str) -> str:
    """Like `label`, on several lines, for the names of runs and variants, which may differ only at their ends."""
    lines = textwrap.wrap(text.replace(", ", ",").replace(",", ", "), _NAME_WIDTH, max_lines=3, placeholder="…")
    return "\n".join(label(line, _NAME_WIDTH) for line in lines)


def name(ax: Axes, title: str, x: str = "", y: str = "") -> None:
    ax.set_title(title, loc="left", fontsize=11, fontweight="bold")
    ax.set(xlabel=x, ylabel=y)


def legend(ax: Axes, names: Iterable[str] | None = None, **placing: Any) -> None:
    """Users' `names` are passed apart from their lines, as matplotlib would hide one that starts with an underscore."""
    given = () if names is None else (ax.get_lines(), [label(text) for text in names])
    ax.legend(*given, fontsize=8.5, framealpha=0.8, edgecolor="none", **placing)


def legend_below(ax: Axes, lines: Mapping[str, Artist]) -> None:
    """Name lines by users' names, below the axes, where many long ones hide nothing."""
    names = list(map(long_label, lines))
    columns = 1 if len(names) < 4 and max(map(len, names)) > 24 else 2
    placing: Any = {"loc": "upper center", "bbox_to_anchor": (0.45, -0.2), "ncols": columns, "columnspacing": 1}
    ax.legend(lines.values(), names, fontsize=8, frameon=False, **placing)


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
    """Save a plot, whole or not at all.

    Args:
        ax: What a plot returned.
        path: A file name that ends in `.png` or `.svg`.
    """
    if (path := Path(path)).suffix.lower() not in (".png", ".svg"):
        raise InputError(f"{path} must end in .png or .svg.")
    with writing(path):
        path.parent.mkdir(exist_ok=True)
    with replacing(path) as file:
        file.write(render(ax, path.suffix[1:].lower()))


def show_dates(ax: Axes) -> None:
    ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
