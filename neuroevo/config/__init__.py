"""The settings of an experiment, with the one set of defaults."""

from neuroevo.config.experiment import Budget, Cluster, Execution, Experiment, Search
from neuroevo.config.tasks import (
    TASKS,
    AgentTask,
    ControlTask,
    CustomTask,
    ForecastTask,
    Interface,
    Reading,
    TableTask,
    TargetingTask,
)
from neuroevo.config.validation import Key, Section, validated
from neuroevo.config.values import Settings, Spelled

__all__ = [
    "TASKS",
    "AgentTask",
    "Budget",
    "Cluster",
    "ControlTask",
    "CustomTask",
    "Execution",
    "Experiment",
    "ForecastTask",
    "Interface",
    "Key",
    "Reading",
    "Search",
    "Section",
    "Settings",
    "Spelled",
    "TableTask",
    "TargetingTask",
    "validated",
]
