"""What a search on rows asks for, and what it is told."""

from dataclasses import dataclass

import numpy as np

from neuroevo.evolution.individual import Individual, Offspring
from neuroevo.network.compiled import Floats
from neuroevo.network.genome import Genome
from neuroevo.network.training import Snapshot

SoftTargets = tuple[Floats, ...]
"""For each fold, what a teacher that trained on that fold predicts for its practice rows."""

EXACT = 1e-30
"""The loss of a network that gets every row of a truth table right is below this, and lower the fewer units it has."""


@dataclass(frozen=True, eq=False)
class Race:
    """What a network must keep up with, fold by fold, to go on training: the front or the ensemble."""

    sizes: np.ndarray
    """Each network of the front is a rival of those that are at least this large."""
    fold_losses: np.ndarray
    """(networks of the front, folds)"""
    ensemble: Floats | None
    """The ensemble's outputs for the validation rows."""


@dataclass(frozen=True, eq=False)
class Progress:
    """How far a trial has come."""

    work: float = 0.0
    """That of the folds that it has begun."""
    genomes: tuple[Genome, ...] = ()
    outputs: Floats | None = None
    """Those of the folds that it has ended."""
    individual: Individual | None = None
    """Once only its final network is left to train."""
    snapshot: Snapshot | None = None


@dataclass(frozen=True, eq=False)
class Trial:
    """The job of training and scoring an offspring on each fold of a restart's split."""

    number: int
    restart: int
    variation: str
    work: float
    """The most that it can take."""
    offspring: Offspring
    fitter: str
    race: Race | None = None
    soft_targets: SoftTargets | None = None
    blind: bool = False
    """Whether the derived inputs that it asks for are drawn at random, and not screened."""
    due: float = 0.0
    progress: Progress = Progress()

    @property
    def pauses(self) -> bool:
        """Whether it loses nothing by being stopped."""
        return self.fitter == "backprop"


@dataclass(frozen=True, eq=False)
class Distillation:
    """The job of preparing soft targets from the members of the ensemble (Hinton, Vinyals and Dean, 2015)."""

    number: int
    restart: int
    work: float
    teachers: tuple[tuple[Genome, ...], ...]
    weights: np.ndarray
    due: float = 0.0


Job = Trial | Distillation


@dataclass(frozen=True, eq=False)
class Result:
    """The outcome of a job. A trial that lost its race has no individual; one that failed says why."""

    work: float
    individual: Individual | None = None
    soft_targets: SoftTargets | None = None
    failure: str | None = None
