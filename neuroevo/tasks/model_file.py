"""Saving and loading a model."""

import os
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from neuroevo.archive import Types, checked, read_archive, write_archive
from neuroevo.data.encoding import Encoder
from neuroevo.data.target import Target
from neuroevo.errors import InputError
from neuroevo.files import replacing
from neuroevo.network.genome import Genome, Training
from neuroevo.network.grid import Grid
from neuroevo.network.invariants import check_genome, check_grid
from neuroevo.network.scaling import Scaling
from neuroevo.tasks.agent.model import Policy, ScoredAgent
from neuroevo.tasks.agent.spaces import Sense, Spaces
from neuroevo.tasks.forecast.calendar import Calendar
from neuroevo.tasks.forecast.framing import Framing
from neuroevo.tasks.forecast.model import Forecaster
from neuroevo.tasks.table.drift import Profile
from neuroevo.tasks.table.model import Model, Network
from neuroevo.tasks.table.trends import Trends
from neuroevo.tasks.targeting.model import Campaign, Targeter
from neuroevo.tasks.targeting.periods import Window

MODEL_FILE = "model.npz"
Saved = Model | Targeter | Forecaster | Policy

_READING = {"decimal", "date_order", "merge_levels", "learnt"}
STORED_TYPES: Types = {
    "genome": Genome,
    "training": Training,
    "grid": Grid,
    "scaling": Scaling,
    "table.network": Network,
    "table.trends": Trends,
    "table.profile": Profile,
    "targeting.model": Targeter,
    "targeting.window": Window,
    "targeting.campaign": Campaign,
    "forecast.model": Forecaster,
    "forecast.framing": Framing,
    "forecast.calendar": Calendar,
    "agent.model": Policy,
    "agent.network": ScoredAgent,
    "agent.spaces": Spaces,
    "agent.sense": Sense,
}


def save(model: Saved, path: str | os.PathLike[str]) -> None:
    """Write a model to a file, whole or not at all."""
    with replacing(Path(path)) as file:
        write_archive(file, "model", STORED_TYPES, _content(model))


def load(path: str | os.PathLike[str]) -> Any:
    """Return the model in a file or a run folder. Loading runs no code from the file."""
    path = Path(path)
    if path.is_dir() and not (path / MODEL_FILE).exists():
        raise InputError(
            f"{path} holds no {MODEL_FILE}. Name a model file, or a run that has begun, such as one under runs/."
        )
    return read_archive(path / MODEL_FILE if path.is_dir() else path, "model", STORED_TYPES, _build)


def _content(model: Saved) -> Any:
    if isinstance(model, Policy):
        return model
    if not isinstance(model, Model):
        return replace(model, core=_content(model.core))
    content = {field.name: getattr(model, field.name) for field in fields(model)}
    return content | {"encoder": model.encoder.to_json(), "target": model.target.to_json()}


def _build(content: Any) -> Saved:
    """Check all that the kernels and later steps rely on, so that damage shows here and as an error."""
    if isinstance(content, dict):
        return _table_model(content)
    model = content if isinstance(content, Policy) else replace(content, core=_table_model(content.core))
    if not model.is_consistent():
        raise ValueError("inconsistent model")
    return model


def _table_model(content: dict[str, Any]) -> Model:
    content |= {"encoder": Encoder.from_json(content["encoder"]), "target": Target.from_json(content["target"])}
    model, classes = checked(Model(**content)), len(checked(content["target"]).classes)
    check_grid(model.grid, model.encoder.levels)
    outputs = {"multiclass": classes, "binary": classes - 1, "regression": classes + 1}[model.target.problem]
    for genome in (*model.members, *(network.genome for network in model.networks)):
        check_genome(genome, model.grid, outputs)
    shapes = [
        (model.weights, (len(model.members),)),
        (model.costs, (classes, classes)),
        (model.offsets, (len(model.networks) + 1, outputs)),
        (model.doubts, (len(model.networks) + 1, classes)),
        (np.array(model.bounds, float), (2,)),
    ]
    if any(array is not None and array.shape != shape for array, shape in shapes) or set(model.reading) - _READING:
        raise ValueError("inconsistent model")
    parts: list[Any] = [*model.trends, *([] if model.profile is None else [model.profile])]
    has_all_trends = len(model.trends) in (0, len(model.networks) + 1)
    if not (
        has_all_trends
        and model.bounds[0] <= model.bounds[1]
        and all(p.is_consistent(model.grid.features) for p in parts)
    ):
        raise ValueError("inconsistent model")
    return model.select(model.selected)
