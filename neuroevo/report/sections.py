"""What the report of a run shows, and in which order."""

from collections.abc import Mapping, Sequence
from inspect import getdoc
from typing import Any, NamedTuple

from neuroevo.report import search_plots
from neuroevo.report.ancestry_plot import has_ancestry, plot_ancestry
from neuroevo.report.comparison_plots import plot_comparison, plot_seeds
from neuroevo.report.results import Results
from neuroevo.report.style import Plot

_OF_EVERY_SEARCH = (
    search_plots.plot_course,
    search_plots.plot_size,
    search_plots.plot_layers,
    search_plots.plot_diversity,
    search_plots.plot_operators,
)


class Chart(NamedTuple):
    name: str
    """Its file in `plots/`."""
    plot: Plot
    options: dict[str, Any]

    @property
    def caption(self) -> str:
        """The first paragraph of the plot's docstring."""
        return "" if self.options else " ".join(str(getdoc(self.plot)).partition("\n\n")[0].split())


class Sections(NamedTuple):
    """What a kind of task adds to the report."""

    task: Sequence[Chart]
    inputs: Sequence[Chart] = ()
    search: Sequence[Chart] = ()
    dropped: Sequence[tuple[str, str]] = ()
    """The inputs that are not read, by who does without them."""
    derived: Sequence[str] = ()
    """The derived inputs that the model relies on most."""


def charts(*plots: Plot) -> list[Chart]:
    return [Chart(plot.__name__.removeprefix("plot_"), plot, {}) for plot in plots]


def charts_with_evidence(results: Results, by_evidence: Mapping[str, Sequence[Plot]]) -> list[Chart]:
    """Return the charts of those plots whose evidence the results hold."""
    return charts(*(plot for need, plots in by_evidence.items() if need in results.evidence for plot in plots))


def contents(results: Results) -> tuple[dict[str, Sequence[Chart]], Sections]:
    """Return the charts of each section, and all that the kind of task adds."""
    if results.parts:
        return {"task": charts(plot_seeds, plot_comparison)}, Sections(())
    own: Sections = results.kind.module("plots").sections(results)
    ancestry = charts(plot_ancestry) if has_ancestry(results) else []
    front, search = charts(search_plots.plot_front), [*charts(*_OF_EVERY_SEARCH), *ancestry, *own.search]
    return {"front": front, "task": own.task, "inputs": own.inputs, "search": search}, own
