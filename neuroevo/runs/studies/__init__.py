"""Each kind of task, from its settings to its findings. A new kind is a module here and a line in `_MODULES`."""

from importlib import import_module
from typing import Any, Protocol

from neuroevo.config import Experiment
from neuroevo.errors import InputError
from neuroevo.model.fitted import Model
from neuroevo.report.findings import Findings
from neuroevo.runtime.folder import Folder
from neuroevo.tasks.interface import Task

_MODULES = {"table": "table", "targeting": "targeting", "forecast": "forecast", "control": "agent", "custom": "agent"}


class Study(Protocol):
    fingerprint: str
    """A digest of the data or code, which must not change while a run lasts."""
    introduction: list[str]
    """What the task was taken for, in sentences."""
    facts: dict[str, Any]
    """What the summary says of the task. It includes the `metric`."""

    @property
    def task(self) -> Task: ...

    def assess(self, model: Any, where: Any) -> Findings:
        """Score a model on what the search never saw. `where` is as for `start_workers`."""

    def deliver(self, model: Any, findings: Findings, folder: Folder) -> Any:
        """Write what the user came for, once it has been scored, and return the model to keep."""


def study_of(experiment: Experiment, earlier: Model | None = None) -> Study:
    """Read and check all that an experiment needs. With an `earlier` version's model, rows are prepared as for it."""
    if experiment.baselines and experiment.task.kind != "table":
        raise InputError(f"`baselines` applies to tables, not to `kind: {experiment.task.kind}`. Remove it.")
    return import_module(f"{__name__}.{_MODULES[experiment.task.kind]}").prepare(experiment, earlier)
