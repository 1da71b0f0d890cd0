"""Writing `report.html` and `plots/`."""

from collections.abc import Iterator
from typing import Any

from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from neuroevo.errors import listed
from neuroevo.exporters.formula import LARGEST, formula
from neuroevo.files import write_text
from neuroevo.report.network_plot import plot_network
from neuroevo.report.results import Results
from neuroevo.report.sections import Chart, charts
from neuroevo.report.style import inline_svg, lay_out, save_plot
from neuroevo.report.tabulation import tables
from neuroevo.runs.folder import Folder
from neuroevo.tasks.findings import number, weights

_TEMPLATES = Environment(loader=PackageLoader(__package__, "."), autoescape=True, trim_blocks=True, lstrip_blocks=True)
_MOST_NAMED = 60


def write_report(folder: Folder, results: Results, settings: str) -> None:
    """`settings` is the experiment's YAML."""
    summary = results.summary

    def figure(chart: Chart) -> dict[str, Any]:
        ax = chart.plot(results, **chart.options)
        lay_out(ax)
        save_plot(ax, folder.plots / f"{chart.name}.png")
        return {"name": chart.name, "svg": Markup(inline_svg(ax)), "caption": chart.caption}

    page: dict[str, Any] = {name: list(map(figure, some)) for name, some in charts(results).items()}
    page |= {"summary": summary, "tables": tables(summary), "settings": settings, "command": _command(summary)}
    if not results.parts:
        save_plot(plot_network(results), folder.plots / "network.png")
        page |= {"networks": list(_networks(results)), "shown": results.core.select("compact").row}
        page |= {"dropped": dict(_dropped(results))}
    write_text(folder.report, _TEMPLATES.get_template("report.html").render(page))


def _networks(results: Results) -> Iterator[dict[str, Any]]:
    marks = {results.core.select(name).row: name for name in ("best", "compact")}
    scores = {"validation_loss": "validation", "test_loss": "test", "backtest_rmse": "backtest"}
    scores |= {"fitness": "fitness in the search", "test_fitness": "in fresh episodes"}
    for row, of in results.front.iterrows():
        ax = plot_network(results, select=row)
        lay_out(ax, (0, 0, 1, 1))
        tiny = of["size"] <= LARGEST
        yield {
            "row": row,
            "title": f"Row {row}: {weights(of['size'])}" + f" ({marks.get(row)})" * (row in marks),
            "scores": ", ".join(
                f"{name} {number(of[key])}" for key, name in scores.items() if key in of and number(of[key])
            ),
            "svg": Markup(inline_svg(ax)),
            "formula": formula(results.core.select(row), results.output) if tiny else [],
        }


def _dropped(results: Results) -> Iterator[tuple[str, str]]:
    """Yield the columns that are not read, by who does without them."""
    if results.is_agent:
        return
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


def _command(summary: dict[str, Any]) -> str:
    """A run that the clock ended repeats exactly when it is given the same work."""
    timed = "search" in summary and summary.get("stopped_by") in (None, "time", "signal")
    budget = f" --set budget.time=null --set budget.work={summary['search']['work']}" if timed else ""
    return f"neuroevo run experiment.yaml --out ../again{budget}"
