"""The kinds of task. Each is a folder with `settings.py` and `task.py`, and its settings are named here."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, get_args

from neuroevo.config.values import Settings, shown
from neuroevo.errors import InputError, did_you_mean
from neuroevo.tasks.agent.settings import ControlSettings, CustomSettings
from neuroevo.tasks.forecast.settings import ForecastSettings
from neuroevo.tasks.table.settings import TableSettings
from neuroevo.tasks.targeting.settings import TargetingSettings

if TYPE_CHECKING:  # Reading an experiment has no time for the kernels.
    from neuroevo.config.experiment import Experiment
    from neuroevo.tasks.interface import Task
    from neuroevo.tasks.table.model import Model

TaskSettings = TableSettings | TargetingSettings | ForecastSettings | ControlSettings | CustomSettings
TASKS: dict[str, type[TaskSettings]] = {
    get_args(task.model_fields["kind"].annotation)[0]: task for task in get_args(TaskSettings)
}


def kind_of(task: Any) -> Any:
    """Return the kind that settings name, whether or not there is such a kind."""
    return dict(task).get("kind", "table") if isinstance(task, Mapping | Settings) else "table"


def of_its_kind(task: Any, _: Callable[[Any], Any]) -> TaskSettings:
    """Check settings against their kind alone. A union would complain once for every kind."""
    if not isinstance(kind := kind_of(task), str) or kind not in TASKS:
        raise ValueError(f"has the unknown kind {shown(kind)}. {did_you_mean(str(kind), TASKS)}")
    return TASKS[kind].model_validate(task)


def prepare_task(experiment: Experiment, earlier: Model | None = None) -> Task:
    """Read and check all that an experiment needs. With an `earlier` version's model, rows are prepared as for it."""
    if experiment.baselines and experiment.task.kind != "table":
        raise InputError(f"`baselines` applies to tables, not to `kind: {experiment.task.kind}`. Remove it.")
    return module_of(experiment.task.kind, "task").prepare(experiment, earlier)


def module_of(kind: str, name: str) -> ModuleType:
    """Return a module of the folder that holds a kind of task."""
    return import_module(f"..{name}", TASKS[kind].__module__)
