"""The plots that a run folder holds."""

from typing import Any

import pandas as pd

from neuroevo.report.findings import Findings
from neuroevo.report.plots import plot_course, plot_front, save_plot
from neuroevo.runtime.folder import Folder


def write_plots(folder: Folder, findings: Findings, summary: dict[str, Any]) -> None:
    metric, scores = summary["metric"], summary["scores"]
    others = {name: of["test"]["loss"] for name, of in scores.items() if "test" in of and of.get("row") is None}
    save_plot(plot_course(read_course(folder, summary), metric=metric), folder.plots / "course.png")
    save_plot(plot_front(findings.front, metric=metric, levels=others), folder.plots / "front.png")


def read_course(folder: Folder, summary: dict[str, Any]) -> pd.DataFrame:
    """Return the scores by work: those of the early trail, of each generation, and with which the run ended."""
    columns = ["work", "best_loss", "ensemble_loss"] if "trail" in summary else ["work", "mean_fitness", "best_fitness"]
    recorded = pd.read_csv(folder.history)[columns].to_numpy() if folder.history.stat().st_size else []
    points = [*summary.get("trail", ()), *recorded, [summary["search"][column] for column in columns]]
    return pd.DataFrame(points, columns=columns).drop_duplicates("work", keep="last").sort_values("work")
