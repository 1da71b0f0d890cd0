"""Saving and loading a model."""

import os
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from neuroevo.archive import read_archive, write_archive
from neuroevo.data.calendar import Calendar
from neuroevo.data.encoding import Encoder
from neuroevo.data.framing import Framing
from neuroevo.data.periods import Window
from neuroevo.data.target import Target
from neuroevo.errors import InputError
from neuroevo.files import replacing
from neuroevo.model.fitted import Model, Network
from neuroevo.model.forecaster import Forecaster
from neuroevo.model.policy import Player, Policy
from neuroevo.model.spaces import Sense, Spaces
from neuroevo.model.targeter import Campaign, Targeter
from neuroevo.network.genome import Genome, Training
from neuroevo.network.grid import Grid
from neuroevo.network.invariants import check_agent, check_genome, check_grid
from neuroevo.network.scaling import Scaling

MODEL_FILE = "model.npz"
Saved = Model | Targeter | Forecaster | Policy

_TYPES = (Grid, Network, Genome, Training, Targeter, Window, Campaign, Forecaster, Framing, Calendar)
_AGENT_TYPES = (Policy, Player, Scaling, Spaces, Sense)


def save(model: Saved, path: str | os.PathLike[str]) -> None:
    """Write a model to a file, whole or not at all."""
    with replacing(Path(path)) as file:
        write_archive(file, "model", _content(model))


def load(path: str | os.PathLike[str]) -> Any:
    """Return the model in a file or a run folder. Loading runs no code from the file."""
    path = Path(path)
    if path.is_dir() and not (path / MODEL_FILE).exists():
        raise InputError(
            f"{path} holds no {MODEL_FILE}. Name a model file, or a run that has begun, such as one under runs/."
        )
    return read_archive(path / MODEL_FILE if path.is_dir() else path, "model", (*_TYPES, *_AGENT_TYPES), _build)


def _content(model: Saved) -> Any:
    if isinstance(model, Policy):
        return model
    if not isinstance(model, Model):
        return replace(model, core=_content(model.core))
    content = {field.name: getattr(model, field.name) for field in fields(model)}
    return content | {"encoder": model.encoder.to_json(), "target": model.target.to_json()}


def _build(content: Any) -> Saved:
    if isinstance(content, Policy):
        return _checked_policy(content)
    return _table_model(content) if isinstance(content, dict) else replace(content, core=_table_model(content.core))


def _checked_policy(policy: Policy) -> Policy:
    for player in policy.networks:
        check_agent(player.genome, player.scaling)
    return policy.select(policy.selected)


def _table_model(content: dict[str, Any]) -> Model:
    content |= {"encoder": Encoder.from_json(content["encoder"]), "target": Target.from_json(content["target"])}
    model = Model(**content)
    check_grid(model.grid, model.encoder.levels)
    outputs = len(model.target.classes) if model.target.problem == "multiclass" else 1
    for genome in (*model.members, *(network.genome for network in model.networks)):
        check_genome(genome, model.grid, outputs)
    if model.weights.shape != (len(model.members),):
        raise ValueError("inconsistent ensemble")
    return model.select(model.selected)
