"""Plots. Each takes a run folder or a fitted estimator and perhaps an `Axes`, and returns the `Axes`."""

from neuroevo.classic.plots import plot_component, plot_u_matrix
from neuroevo.report.network_plot import plot_network
from neuroevo.report.results import Results
from neuroevo.report.search_plots import (
    plot_comparison,
    plot_course,
    plot_diversity,
    plot_front,
    plot_layers,
    plot_operators,
    plot_overtraining,
    plot_seeds,
    plot_size,
)
from neuroevo.report.style import save_plot
from neuroevo.tasks.agent.plots import plot_returns
from neuroevo.tasks.forecast.plots import plot_backtest, plot_forecast, plot_return_map
from neuroevo.tasks.table.plots import (
    plot_calibration,
    plot_confusion,
    plot_fit,
    plot_importance,
    plot_precision_recall,
    plot_residuals,
    plot_response,
    plot_roc,
)
from neuroevo.tasks.targeting.plots import plot_gains, plot_lift, plot_profit

__all__ = [
    "Results",
    "plot_backtest",
    "plot_calibration",
    "plot_comparison",
    "plot_component",
    "plot_confusion",
    "plot_course",
    "plot_diversity",
    "plot_fit",
    "plot_forecast",
    "plot_front",
    "plot_gains",
    "plot_importance",
    "plot_layers",
    "plot_lift",
    "plot_network",
    "plot_operators",
    "plot_overtraining",
    "plot_precision_recall",
    "plot_profit",
    "plot_residuals",
    "plot_response",
    "plot_return_map",
    "plot_returns",
    "plot_roc",
    "plot_seeds",
    "plot_size",
    "plot_u_matrix",
    "save_plot",
]
