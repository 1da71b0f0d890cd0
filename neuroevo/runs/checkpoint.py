"""Checkpoints: the state of a search, and what it is a search of."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from neuroevo.archive import DamagedError, Types, read_archive, write_archive
from neuroevo.errors import InputError
from neuroevo.evolution.episodes.jobs import Episode
from neuroevo.evolution.episodes.lineage import Lineage
from neuroevo.evolution.episodes.reevaluation import Reevaluation
from neuroevo.evolution.episodes.tuner import EpisodeState, Goal
from neuroevo.evolution.individual import Individual, Offspring, Validation
from neuroevo.evolution.normal import Normal
from neuroevo.evolution.rows.ensemble import Ensemble
from neuroevo.evolution.rows.jobs import Distillation, Progress, Race, Trial
from neuroevo.evolution.rows.state import Restart, RowState
from neuroevo.evolution.state import State, Tally
from neuroevo.files import replacing
from neuroevo.network.training import Snapshot
from neuroevo.tasks.model_file import GENOME_TYPES

log = logging.getLogger(__name__)

REVISION = 3
_LATEST, _PREVIOUS = "latest.npz", "previous.npz"


@dataclass(frozen=True, eq=False)
class Checkpoint:
    settings: dict[str, Any]
    """Every setting that decides the course of the search, by its dotted key."""
    files: dict[str, str]
    """Where the data was, by the key that names it: a run folder may be moved without its data."""
    fingerprint: str
    seconds: float
    state: State | None
    """None until the search has begun."""
    revision: int = 1
    """That of the rules by which the rows were read, split and encoded when the search began."""


STORED_TYPES: Types = {
    "checkpoint": Checkpoint,
    "state": State,
    "individual": Individual,
    "offspring": Offspring,
    "tally": Tally,
    **GENOME_TYPES,
    "normal": Normal,
    "table.state": RowState,
    "table.restart": Restart,
    "table.ensemble": Ensemble,
    "table.validation": Validation,
    "table.trial": Trial,
    "table.distillation": Distillation,
    "table.race": Race,
    "table.progress": Progress,
    "snapshot": Snapshot,
    "agent.state": EpisodeState,
    "agent.goal": Goal,
    "agent.lineage": Lineage,
    "agent.reevaluation": Reevaluation,
    "agent.episode": Episode,
}


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    with replacing(folder / _LATEST, keep_as=folder / _PREVIOUS) as file:
        write_archive(file, "checkpoint", STORED_TYPES, checkpoint)


def peek_checkpoint(folder: Path) -> Checkpoint | None:
    """Return the newest whole checkpoint, if any. It touches nothing, so the run may be under way."""
    for name in (_LATEST, _PREVIOUS):
        with suppress(DamagedError):
            return _read(folder / name)
    return None


def read_checkpoint(folder: Path) -> Checkpoint | None:
    """Return the newest whole checkpoint, or None if none was ever written."""
    damaged = []
    for path in filter(Path.exists, (folder / _LATEST, folder / _PREVIOUS)):
        try:
            checkpoint = _read(path)
        except DamagedError as error:
            damaged.append((path, error))
            continue
        for broken, complaint in damaged:
            log.warning("%s The run goes on from the checkpoint before it.", complaint)
            broken.replace(broken.with_suffix(".damaged"))  # Or the next save would keep it in place of the whole one.
        return checkpoint
    if damaged:
        raise InputError(f"{damaged[0][1]} There is no whole checkpoint. To search from the start, use another folder.")
    return None


def _read(path: Path) -> Checkpoint:
    return read_archive(path, "checkpoint", STORED_TYPES, lambda content: Checkpoint(**vars(content)))
