"""What the search asks for, and what it is told."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from neuroevo.evolution.space import Genes
from neuroevo.network.compiled import Floats
from neuroevo.network.genome import Genome

SoftTargets = tuple[Floats, ...]
"""For each fold, what a teacher that trained on that fold predicts for its practice rows."""


@dataclass(frozen=True, eq=False)
class Offspring:
    """A network to train, and where it came from."""

    operator: str
    genes: Genes
    genomes: tuple[Genome, ...]
    """One for each fold, or one for all. Unless it `inherits`, each fold draws their weights anew."""
    inherits: bool = False
    distilled: bool = False
    """Whether it learns from the ensemble's predictions, and not from the labels."""
    parent: int = -1

    def trained_with(self, **settings: float) -> Offspring:
        return replace(self, genomes=tuple(genome.trained_with(**settings) for genome in self.genomes))


@dataclass(frozen=True, eq=False)
class Race:
    """What a network must keep up with, fold by fold, to go on training: the front or the ensemble."""

    sizes: np.ndarray
    fold_losses: np.ndarray
    """(networks of the front, folds)"""
    ensemble: Floats | None
    """The ensemble's outputs for the validation rows."""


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


@dataclass(frozen=True, eq=False)
class Distillation:
    """The job of preparing a soft targets from the members of the ensemble."""

    number: int
    restart: int
    work: float
    teachers: tuple[tuple[Genome, ...], ...]
    weights: np.ndarray


Job = Trial | Distillation


@dataclass(frozen=True, eq=False)
class Individual:
    """An offspring that has been trained on every fold."""

    number: int
    restart: int
    variation: str
    operator: str
    parent: int
    genes: Genes
    genomes: tuple[Genome, ...]
    shown: int
    """The fold whose network stands for the individual on the front."""
    calibration: float
    """The factor on their outputs. It is fitted on validation rows, so the weights that children inherit lack it."""
    outputs: Floats
    """For each validation row, the calibrated outputs of the network that did not train on it."""
    fold_losses: np.ndarray
    loss: float
    standard_error: float
    training_loss: float

    @property
    def network(self) -> Genome:
        return self.genomes[self.shown]

    @property
    def size(self) -> int:
        return self.network.size


@dataclass(frozen=True, eq=False)
class Result:
    """The outcome of a job. A trial that lost its race has no individual; one that failed says why."""

    work: float
    individual: Individual | None = None
    soft_targets: SoftTargets | None = None
    failure: str | None = None
