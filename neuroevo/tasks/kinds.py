"""The kinds of task. A new one is a line in `TASKS`, and a folder with these modules:

    settings.py     its `TaskSettings`
    description.py  `DESCRIPTION`: what the terminal and the page call things
    task.py         `prepare(experiment, earlier)`, which returns its `Task`
    model.py        its model, which is `Saved`, and `STORED_TYPES`
    plots.py        its `plot_...` functions, and `sections(results)`, which picks those of the report

Each is imported when it is needed: `status` has no time for the settings, nor `predict` for matplotlib.
"""

from collections.abc import Mapping
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from neuroevo.errors import InputError

if TYPE_CHECKING:
    from neuroevo.config.experiment import Experiment
    from neuroevo.config.values import TaskSettings
    from neuroevo.tasks.description import Description
    from neuroevo.tasks.interface import Task


class Kind(NamedTuple):
    package: str
    settings_name: str

    def module(self, name: str) -> ModuleType:
        return import_module(f"{self.package}.{name}")

    @property
    def settings(self) -> type[TaskSettings]:
        return getattr(self.module("settings"), self.settings_name)

    @property
    def description(self) -> Description:
        return self.module("description").DESCRIPTION


TASKS = {
    "table": Kind("neuroevo.tasks.table", "TableSettings"),
    "targeting": Kind("neuroevo.tasks.targeting", "TargetingSettings"),
    "forecast": Kind("neuroevo.tasks.forecast", "ForecastSettings"),
    "control": Kind("neuroevo.tasks.agent", "ControlSettings"),
    "custom": Kind("neuroevo.tasks.agent", "CustomSettings"),
}
DEFAULT_KIND = "table"


def kind_of_run(summary: Mapping[str, Any]) -> Kind:
    return TASKS[summary.get("kind", DEFAULT_KIND)]


def kind_of_model(model: object) -> Kind:
    """Return the first kind whose folder holds the model's class."""
    return next(kind for kind in TASKS.values() if type(model).__module__ == f"{kind.package}.model")


def prepare_task(experiment: Experiment, earlier: Any = None) -> Task:
    """Read and check all that an experiment needs. With an `earlier` version's model, rows are prepared as for it."""
    if experiment.baselines and not experiment.task.takes_baselines:
        raise InputError(f"`baselines` applies to tables, not to `kind: {experiment.task.kind}`. Remove it.")
    return TASKS[experiment.task.kind].module("task").prepare(experiment, earlier)
