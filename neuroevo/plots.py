"""Plots. Each takes a source and perhaps an `Axes`, and returns the `Axes`.

A source is a run folder, what `run` or `evolve` returned, or a fitted estimator. The plots of the search also take a
list of them, or a dict by name, and overlay them.
"""

from neuroevo.classic.plots import plot_component, plot_u_matrix
from neuroevo.report.ancestry_plot import plot_ancestry
from neuroevo.report.comparison_plots import plot_comparison, plot_seeds
from neuroevo.report.network_plot import plot_network
from neuroevo.report.results import Results
from neuroevo.report.search_plots import (
    plot_course,
    plot_diversity,
    plot_front,
    plot_layers,
    plot_operators,
    plot_overtraining,
    plot_size,
)
from neuroevo.report.style import Plot, save_plot
from neuroevo.tasks.kinds import TASKS

_MODULES = [vars(kind.module("plots")) for kind in TASKS.values()]
_OF_THE_TASKS = {name: plot for module in _MODULES for name, plot in module.items() if name.startswith("plot_")}

__all__ = [
    "Results",
    "plot_ancestry",
    "plot_comparison",
    "plot_component",
    "plot_course",
    "plot_diversity",
    "plot_front",
    "plot_layers",
    "plot_network",
    "plot_operators",
    "plot_overtraining",
    "plot_seeds",
    "plot_size",
    "plot_u_matrix",
    "save_plot",
]
__all__ += [name for name in _OF_THE_TASKS if name not in __all__]


def __getattr__(name: str) -> Plot:
    if name not in _OF_THE_TASKS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _OF_THE_TASKS[name]


def __dir__() -> list[str]:
    return __all__
