"""Evolve neural networks: accurate on tables, quick to find, small enough to read."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from neuroevo.agents import evolve
    from neuroevo.errors import InputError
    from neuroevo.estimators import NeuroEvoClassifier, NeuroEvoRegressor
    from neuroevo.evolution.toolbox import default_toolbox
    from neuroevo.network.agent import Agent
    from neuroevo.network.genome import Genome
    from neuroevo.runs.destination import export, save
    from neuroevo.runs.launch import resume, run
    from neuroevo.tasks.model_file import load

__all__ = [
    "Agent",
    "Genome",
    "InputError",
    "NeuroEvoClassifier",
    "NeuroEvoRegressor",
    "default_toolbox",
    "evolve",
    "export",
    "load",
    "resume",
    "run",
    "save",
]

# Each is imported on first use: scikit-learn, pandas and numba together take over a second.
_MODULE_OF = {
    "Agent": "network.agent",
    "Genome": "network.genome",
    "InputError": "errors",
    "NeuroEvoClassifier": "estimators",
    "NeuroEvoRegressor": "estimators",
    "default_toolbox": "evolution.toolbox",
    "evolve": "agents",
    "export": "runs.destination",
    "load": "tasks.model_file",
    "resume": "runs.launch",
    "run": "runs.launch",
    "save": "runs.destination",
}


def __getattr__(name: str) -> Any:
    if name in ("classic", "operators", "plots"):
        return import_module(f"neuroevo.{name}")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'neuroevo' has no attribute {name!r}")
    return getattr(import_module(f"neuroevo.{_MODULE_OF[name]}"), name)
