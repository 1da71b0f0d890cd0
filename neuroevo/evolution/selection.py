"""Who survives: the NSGA-II population, the front and the ensemble."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

import numpy as np
from deap import base, tools

from neuroevo.evolution.jobs import Individual
from neuroevo.evolution.stacking import mix, stack
from neuroevo.network.compiled import Floats
from neuroevo.network.loss import Truth

MAX_MEMBERS = 12
_SIZES_PER_DOUBLING = 5
"""The front keeps one network for each step of size, which bounds it."""


class _Scored(Protocol):
    @property
    def number(self) -> int: ...
    @property
    def loss(self) -> float: ...
    @property
    def size(self) -> int: ...


Scored = TypeVar("Scored", bound=_Scored)


class _LossAndSize(base.Fitness):
    weights = (-1.0, -1.0)


class _Ranked:
    """An individual as DEAP sees it: its place in a list, and its objectives."""

    def __init__(self, index: int, individual: _Scored) -> None:
        self.index = index
        self.fitness = _LossAndSize((individual.loss, math.log1p(individual.size)))


def _entries(individuals: Sequence[_Scored]) -> list[_Ranked]:
    """Wrap the individuals, less copies, which would crowd the others out."""
    first = {(c.loss, c.size): index for index, c in reversed(list(enumerate(individuals)))}
    return [_Ranked(index, individuals[index]) for index in sorted(first.values())]


def survivors(individuals: Sequence[Scored], count: int) -> list[Scored]:
    """Return the best by NSGA-II over validation loss and size."""
    return [individuals[entry.index] for entry in tools.selNSGA2(_entries(individuals), count, nd="log")]


def pareto_front(individuals: Sequence[Scored]) -> list[Scored]:
    """Return, from small to large, the individuals that none beats in both loss and size."""
    if not individuals:
        return []
    front = tools.sortLogNondominated(_entries(individuals), len(individuals), first_front_only=True)
    by_size = sorted((individuals[entry.index] for entry in front), key=lambda c: c.size)
    return list({int(_SIZES_PER_DOUBLING * math.log2(1 + c.size)): c for c in by_size}.values())


def distinct(individuals: Iterable[Scored]) -> list[Scored]:
    return list({individual.number: individual for individual in individuals}.values())


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Individuals whose outputs are summed with weights."""

    members: tuple[Individual, ...] = ()
    weights: np.ndarray = field(default_factory=lambda: np.zeros(0))
    outputs: Floats | None = None
    loss: float = math.inf

    @property
    def factors(self) -> np.ndarray:
        """What each member's networks are multiplied by."""
        return self.weights * [member.calibration for member in self.members]

    def joined_by(self, newcomers: Sequence[Individual], truth: Truth) -> Ensemble:
        """Return the best ensemble of the members and the newcomers."""
        pool = distinct([*self.members, *newcomers])
        losses = {individual.number: individual.loss for individual in pool}
        # A child that bettered the weights it inherited replaces its parent, or one family would fill the ensemble.
        replaced = {c.parent for c in pool if c.loss < losses.get(c.parent, -math.inf)}
        before = {member.number: weight for member, weight in zip(self.members, self.weights, strict=True)}
        start = np.array([before.get(c.number, 0) + before.get(c.parent, 0) * (c.parent in replaced) for c in pool])
        kept = [index for index, individual in enumerate(pool) if individual.number not in replaced]
        pool, start = [pool[index] for index in kept], start[kept]
        if not 0.5 < start.sum() < 2:
            start = np.eye(len(pool))[np.argmin([individual.loss for individual in pool])]
        outputs = np.stack([individual.outputs for individual in pool])
        weights = stack(outputs, truth, start)
        order = np.argsort(-weights, kind="stable")[:MAX_MEMBERS]
        order = order[weights[order] >= 0.03 * weights.max()]
        weights = weights[order] * weights.sum() / max(weights[order].sum(), 1e-30)
        mixed = mix(outputs[order], weights)
        return Ensemble(tuple(pool[index] for index in order), weights, mixed, truth.loss(mixed))
