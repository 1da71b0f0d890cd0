"""What the report of a run shows, and in which order."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from neuroevo import plots
from neuroevo.report.results import Results
from neuroevo.report.style import Plot


class Chart(NamedTuple):
    name: str
    """Its file in `plots/`."""
    plot: Plot
    options: dict[str, Any]

    @property
    def caption(self) -> str:
        return "" if self.options else " ".join(str(self.plot.__doc__).split())


# By the evidence that they need.
_OF_THE_TASK = {
    "depth": (plots.plot_profit, plots.plot_gains, plots.plot_lift),
    "forecast": (plots.plot_forecast,),
    "backtest": (plots.plot_backtest,),
    "series": (plots.plot_return_map,),
    "returns": (plots.plot_returns,),
    "roc": (plots.plot_roc, plots.plot_precision_recall),
    "calibration": (plots.plot_calibration,),
    "confusion": (plots.plot_confusion,),
    "residuals": (plots.plot_fit, plots.plot_residuals),
}
_OF_THE_SEARCH = (plots.plot_course, plots.plot_size, plots.plot_layers, plots.plot_diversity, plots.plot_operators)


def charts(results: Results) -> dict[str, list[Chart]]:
    """Return the charts of each section."""
    if results.parts:
        return {"task": _charts(plots.plot_seeds, plots.plot_comparison)}
    return {
        "front": _charts(plots.plot_front),
        "task": [chart for need, some in _OF_THE_TASK.items() if need in results.evidence for chart in _charts(*some)],
        "inputs": list(_of_the_inputs(results)),
        "search": _charts(*_OF_THE_SEARCH, *[plots.plot_overtraining] * (not results.is_agent)),
    }


def _charts(*functions: Plot) -> list[Chart]:
    return [Chart(function.__name__.removeprefix("plot_"), function, {}) for function in functions]


def _of_the_inputs(results: Results) -> Iterator[Chart]:
    if inputs := results.evidence.get("inputs"):
        yield from _charts(plots.plot_importance)
        for rank, entry in enumerate(inputs, 1):
            if "means" in entry:
                yield Chart(f"response_{rank}", plots.plot_response, {"column": entry["name"]})
