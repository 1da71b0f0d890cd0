"""Checkpoints: the state of a search, and what it is a search of."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from neuroevo.archive import DamagedError, read_archive, write_archive
from neuroevo.errors import InputError
from neuroevo.evolution.jobs import Candidate, Lecture, Proposal, Race, Trial
from neuroevo.evolution.selection import Ensemble
from neuroevo.evolution.state import Era, State, Tally, Walk
from neuroevo.files import replacing
from neuroevo.network.genome import Genome, Training

log = logging.getLogger(__name__)

_LATEST, _PREVIOUS = "latest.npz", "previous.npz"


@dataclass(frozen=True, eq=False)
class Checkpoint:
    settings: dict[str, Any]
    """Every setting that decides the course of the search, by its dotted key."""
    files: dict[str, str]
    """Where the data was, by the key that names it: a run folder may be moved without its data."""
    fingerprint: str
    seconds: float
    state: State


_TYPES = (Checkpoint, State, Era, Walk, Tally, Ensemble, Candidate, Trial, Lecture, Proposal, Race, Genome, Training)


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    with replacing(folder / _LATEST, keep_as=folder / _PREVIOUS) as file:
        write_archive(file, "checkpoint", checkpoint)


def read_checkpoint(folder: Path) -> Checkpoint | None:
    """Return the newest whole checkpoint, or None if none was ever written."""
    damaged = []
    for path in filter(Path.exists, (folder / _LATEST, folder / _PREVIOUS)):
        try:
            checkpoint = read_archive(path, "checkpoint", _TYPES, lambda content: Checkpoint(**vars(content)))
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
