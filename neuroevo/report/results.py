"""What a finished run reports: test scores beside baselines, the front, and plots."""

from typing import Any

import pandas as pd

from neuroevo.model.fitted import Model
from neuroevo.report.baselines import baseline_estimates
from neuroevo.report.plots import plot_course, plot_front, save_plot
from neuroevo.report.scores import score
from neuroevo.runtime.folder import Folder
from neuroevo.tasks.table import Labelled, Table


def assess(model: Model, task: Table, test: Labelled | None, cores: int) -> tuple[pd.DataFrame, dict]:
    """Return the front with its test losses, and the size and scores of each choice of model and of the baselines."""
    front = model.front.copy()
    scores: dict[str, dict[str, Any]] = {}
    names = ["best", "compact"] if task.settings.max_parameters else ["ensemble", "best", "compact"]
    for name in names:
        row = (chosen := model.select(name)).row
        loss = model.validation_loss if row is None else model.networks[row].validation_loss
        scores[name] = {"row": row, "size": chosen.size, "validation_loss": loss}
    if test is None:
        return front, scores
    matrix = model.encoder.transform(test.inputs)

    def tested(selection: Any) -> dict[str, float]:
        return score(model.select(selection).estimate(matrix), test, task.target)

    for name in names:
        scores[name]["test"] = tested(name)
    front["test_loss"] = [tested(row)["loss"] for row in front.index]
    for name, estimates in baseline_estimates(task, test, cores):
        scores[name] = {"test": score(estimates, test, task.target)}
    return front, scores


def write_plots(folder: Folder, front: pd.DataFrame, summary: dict[str, Any]) -> None:
    metric, scores = summary["metric"], summary["scores"]
    others = {name: of["test"]["loss"] for name, of in scores.items() if "test" in of and of.get("row") is None}
    save_plot(plot_course(read_course(folder, summary), metric=metric), folder.plots / "course.png")
    save_plot(plot_front(front, metric=metric, levels=others), folder.plots / "front.png")


def read_course(folder: Folder, summary: dict[str, Any]) -> pd.DataFrame:
    """Return the losses by work: those of the early trail, of each generation, and with which the run ended."""
    columns = ["work", "best_loss", "ensemble_loss"]
    recorded = pd.read_csv(folder.history)[columns].to_numpy() if folder.history.stat().st_size else []
    points = [*summary["trail"], *recorded, [summary["search"][column] for column in columns]]
    return pd.DataFrame(points, columns=columns).drop_duplicates("work", keep="last").sort_values("work")
