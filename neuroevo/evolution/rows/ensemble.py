"""The ensemble: individuals whose outputs are summed with weights."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from neuroevo.evolution.individual import Individual, Validation
from neuroevo.evolution.selection import distinct
from neuroevo.evolution.stacking import mix, stack
from neuroevo.network.compiled import Floats
from neuroevo.network.loss import Truth

MAX_MEMBERS = 12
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

    @property
    def factors(self) -> np.ndarray:
        """What each member's networks are multiplied by."""
        return self.weights * [validation_of(member).calibration for member in self.members]

    @property
    def weight_of(self) -> dict[int, float]:
        return {member.id: weight for member, weight in zip(self.members, self.weights, strict=True)}

    def joined_by(self, newcomers: Sequence[Individual], truth: Truth) -> Ensemble:
        """Return the best ensemble of the members and the newcomers."""
        pool, before = distinct([*self.members, *newcomers]), self.weight_of
        losses = {one.id: one.loss for one in pool}
        # A child that bettered the weights it inherited replaces its parent, or one family would fill the ensemble.
        parent_of = {one.id: one.parents[0] if validation_of(one).inherited else -1 for one in pool}
        replaced = {parent for child, parent in parent_of.items() if losses[child] < losses.get(parent, -math.inf)}
        pool = [one for one in pool if one.id not in replaced]
        start = np.array(
            [before.get(one.id, 0) + before.get(parent_of[one.id], 0) * (parent_of[one.id] in replaced) for one in pool]
        )
        if not 0.5 < start.sum() < 2:
            start = np.eye(len(pool))[np.argmin([one.loss for one in pool])]
        outputs = np.stack([validation_of(one).outputs for one in pool])
        weights = stack(outputs, truth, start)
        order = np.argsort(-weights, kind="stable")[:MAX_MEMBERS]
        order = order[weights[order] >= _LEAST_WEIGHT * weights.max()]
        weights = weights[order] * weights.sum() / max(weights[order].sum(), 1e-30)
        mixed = mix(outputs[order], weights)
        return Ensemble(tuple(pool[index] for index in order), weights, mixed, truth.loss(mixed))
