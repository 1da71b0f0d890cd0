"""Writing `report.html` and `plots/`."""

from collections.abc import Iterator
from typing import Any

from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from neuroevo.exporters.formula import LARGEST, formula
from neuroevo.files import write_text
from neuroevo.report.network_plot import plot_network
from neuroevo.report.results import Results
from neuroevo.report.sections import Chart, contents
from neuroevo.report.style import inline_svg, lay_out, save_plot
from neuroevo.report.tabulation import effort, tables
from neuroevo.runs.folder import Folder
from neuroevo.tasks.findings import number, weights

_TEMPLATES = Environment(loader=PackageLoader(__package__, "."), autoescape=True, trim_blocks=True, lstrip_blocks=True)


def write_report(folder: Folder, results: Results, settings: str) -> None:
    """`settings` is the experiment's YAML."""
    summary = results.summary

    def figure(chart: Chart) -> dict[str, Any]:
        ax = chart.plot(results, **chart.options)
        lay_out(ax)
        save_plot(ax, folder.plots / f"{chart.name}.png")
        return {"name": chart.name, "svg": Markup(inline_svg(ax)), "caption": chart.caption}

    sections, own = contents(results)
    page: dict[str, Any] = {name: list(map(figure, charts)) for name, charts in sections.items()}
    page |= {"summary": summary, "tables": tables(summary), "settings": settings, "command": _command(summary)}
    if not results.parts:
        save_plot(plot_network(results), folder.plots / "network.png")
        page |= {"networks": list(_networks(results)), "shown": results.core.select("compact").row}
        page |= {"dropped": dict(own.dropped), "derived": own.derived, "effort": effort(summary)}
        page |= {"note": results.description.note.format_map(summary)}
    write_text(folder.report, _TEMPLATES.get_template("report.html").render(page))


def _networks(results: Results) -> Iterator[dict[str, Any]]:
    marks = {results.core.select(name).row: name for name in ("best", "compact")}
    scores = {column: heading for some in results.description.scores for column, heading in some.items()}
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


def _command(summary: dict[str, Any]) -> str:
    """A run that the clock ended repeats exactly when it is given the same work."""
    timed = "search" in summary and summary.get("stopped_by") in (None, "time", "signal")
    budget = f" --set budget.time=null --set budget.work={summary['search']['work']}" if timed else ""
    return f"neuroevo run experiment.yaml --out ../again{budget}"
