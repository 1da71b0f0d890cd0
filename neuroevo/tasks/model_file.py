"""Saving and loading a model."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol, Self

import pandas as pd

from neuroevo.archive import Types, read_archive, write_archive
from neuroevo.errors import InputError
from neuroevo.files import replacing
from neuroevo.network.derived import Column, Derived, Term
from neuroevo.network.genome import Genome, Training
from neuroevo.network.grid import Grid
from neuroevo.network.scaling import Scaling
from neuroevo.tasks.kinds import TASKS
from neuroevo.tasks.selection import Selection
from neuroevo.tasks.table.model import Model

MODEL_FILE = "model.npz"
GENOME_TYPES: Types = {
    "genome": Genome,
    "training": Training,
    "grid": Grid,
    "scaling": Scaling,
    "derived": Derived,
    "term": Term,
    "column": Column,
}
STORED_TYPES: Types = {
    **GENOME_TYPES,
    **{name: stored for kind in TASKS.values() for name, stored in kind.module("model").STORED_TYPES.items()},
}


class Saved(Protocol):
    """The model of any kind of task."""

    @property
    def front(self) -> pd.DataFrame: ...

    @property
    def predict_file(self) -> Callable[..., pd.DataFrame]:
        """Takes a path, and the settings that are `for_predicting`."""

    def select(self, selection: Selection) -> Self: ...

    def stored(self) -> Any:
        """Return what a file holds of it, made of `STORED_TYPES`.

        The `restored()` of that returns the model, or raises `ValueError`. It checks all that the kernels and later
        steps rely on, so that damage shows on loading.
        """


def save(model: Saved, path: str | os.PathLike[str]) -> None:
    """Write a model to a file, whole or not at all."""
    with replacing(Path(path)) as file:
        write_archive(file, "model", STORED_TYPES, model.stored())


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model. Loading runs no code from the file.

    Args:
        path: A run folder, or a file that `save` wrote.

    Returns:
        The model of that kind of task. Each has `front` and `select`; `help` on it shows the rest.
    """
    path = Path(path)
    if path.is_dir() and not (path / MODEL_FILE).exists():
        raise InputError(
            f"{path} holds no {MODEL_FILE}. Name a model file, or a run that has begun, such as one under runs/."
        )
    return read_archive(path / MODEL_FILE if path.is_dir() else path, "model", STORED_TYPES, _restored)


def _restored(content: Any) -> Saved:
    """A table's model has no stored name, and is a plain mapping."""
    return Model.restored(content) if isinstance(content, dict) else content.restored()
