"""Audits: scoring one network on fresh episodes, a few at a time, for only as long as the answer is in doubt."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from neuroevo.evolution.agents.jobs import Contender, standard_error

PROOF_EPISODES = 100
ROUND = 4
_LEAST, _MOST = 8, 32
_MARGIN = 3
"""In standard errors. With less, a network that passes by luck would often fail on replay."""

Purpose = Literal["challenge", "rescore", "prove", "confirm"]
"""To win a place on the front, to keep it, to show that it reaches the target, or to face the user's test."""


@dataclass
class Audit:
    purpose: Purpose
    contender: Contender
    scores: list[float] = field(default_factory=list)
    asked: int = 0


def challenge_goes_on(scores: np.ndarray, rival: Contender | None) -> bool:
    """Whether a challenger might yet beat its rival, and has not clearly done so."""
    mean, error = scores.mean(), standard_error(scores)
    if rival and mean + error <= rival.fitness:
        return False
    return len(scores) < _LEAST or (rival is not None and len(scores) < _MOST and mean - error <= rival.fitness)


def might_prove(scores: np.ndarray, target: float, doubt: float) -> bool:
    """Whether a proof would succeed, if the true mean were `doubt` standard errors above that of these scores."""
    bound = scores.mean() + standard_error(scores) * (doubt - _MARGIN * min(len(scores) / PROOF_EPISODES, 1) ** 0.5)
    return bool(bound >= target - 1e-12 * abs(target))  # The mean of equal scores may differ in its last digits.
