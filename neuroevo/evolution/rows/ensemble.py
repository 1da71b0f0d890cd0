"""The ensemble: individuals whose outputs are summed with weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from neuroevo.evolution.individual import Individual, Validation
from neuroevo.evolution.selection import distinct
from neuroevo.evolution.stacking import mix, stack
from neuroevo.network.compiled import Floats
from neuroevo.network.loss import Truth

MAX_MEMBERS = 16
_LEAST_WEIGHT = 0.03
"""As a share of the largest."""


def validation_of(individual: Individual) -> Validation:
    assert individual.validation is not None  # Every individual of a search on rows has one.
    return individual.validation


@dataclass(frozen=True, eq=False)
class Ensemble:
    members: tuple[Individual, ...] = ()
    weights: np.ndarray = field(default_factory=lambda: np.zeros(0))
    outputs: Floats | None = None
    loss: float = math.inf

    @classmethod
    def of(cls, members: Sequence[Individual], weights: np.ndarray, truth: Truth) -> Ensemble:
        mixed = mix(np.stack([validation_of(one).outputs for one in members]), weights)
        return cls(tuple(members), weights, mixed, truth.loss(mixed))

    @property
    def restart(self) -> int:
        return validation_of(self.members[0]).restart

    @property
    def factors(self) -> np.ndarray:
        """What each member's networks are multiplied by."""
        return self.weights * [validation_of(member).calibration for member in self.members]

    @property
    def weight_of(self) -> dict[int, float]:
        return {member.id: weight for member, weight in zip(self.members, self.weights, strict=True)}

    @property
    def size(self) -> int:
        return sum(member.model_size for member in self.members)

    def retired(self) -> Ensemble:
        """Return it without the folds' networks that only offspring would need, which are most of its memory."""
        members = [replace(one, genomes=one.networks, shown=0) if one.final else one for one in self.members]
        for member, whole in zip(members, self.members, strict=True):
            member.fitness = whole.fitness
        return replace(self, members=tuple(members))

    def joined_by(self, newcomers: Sequence[Individual], truth: Truth, breadth: float = 1.0) -> Ensemble:
        """Return the best ensemble of the members and the newcomers."""
        pool, before = distinct([*self.members, *newcomers]), self.weight_of
        losses, start = np.array([one.loss for one in pool]), np.array([before.get(one.id, 0.0) for one in pool])
        if not 0.5 < start.sum() < 2:
            start = np.eye(len(pool))[np.argmin(losses)]
        outputs = np.stack([validation_of(one).outputs for one in pool])
        weights = stack(outputs, truth, start, losses, breadth)
        order = np.argsort(-weights, kind="stable")[: round(MAX_MEMBERS * breadth)]
        order = order[weights[order] >= _LEAST_WEIGHT * weights.max()]
        weights = weights[order] * weights.sum() / max(weights[order].sum(), 1e-30)
        return Ensemble.of([pool[index] for index in order], weights, truth)
