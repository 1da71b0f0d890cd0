"""A table model's scores on the test rows, beside the baselines'."""

from typing import Any

from neuroevo.model.fitted import Model
from neuroevo.report.baselines import baseline_estimates
from neuroevo.report.findings import Findings
from neuroevo.report.scores import score
from neuroevo.tasks.table import Labelled, Table


def assess_table(model: Model, task: Table, test: Labelled | None, cores: int) -> Findings:
    """Return the front with its test losses, and the size and scores of each choice of model and of the baselines."""
    front = model.front.copy()
    scores: dict[str, dict[str, Any]] = {}
    names = ["best", "compact"] if task.settings.max_parameters else ["ensemble", "best", "compact"]
    for name in names:
        row = (chosen := model.select(name)).row
        loss = model.validation_loss if row is None else model.networks[row].validation_loss
        scores[name] = {"row": row, "size": chosen.size, "validation_loss": loss}
    if test is None:
        return Findings(front, {"scores": scores})
    matrix = model.encoder.transform(test.inputs)

    def tested(selection: Any) -> dict[str, float]:
        return score(model.select(selection).estimate(matrix), test, task.target)

    for name in names:
        scores[name]["test"] = tested(name)
    front["test_loss"] = [tested(row)["loss"] for row in front.index]
    for name, estimates in baseline_estimates(task, test, cores):
        scores[name] = {"test": score(estimates, test, task.target)}
    return Findings(front, {"scores": scores})
