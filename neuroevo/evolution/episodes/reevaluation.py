"""Reevaluations: scoring one network on fresh episodes, a few at a time, for only as long as the answer is in doubt."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from neuroevo.evolution.episodes.jobs import mean_score, standard_error
from neuroevo.evolution.individual import Individual

PROOF_EPISODES = 200
"""With fewer, a network that goes badly wrong in a few episodes of a hundred would too often pass."""
ROUND = 4
_LEAST, _MOST = 8, 32
_MARGIN = 0.3
"""In standard deviations of an episode. With less, a network that has passed would often fail on 100 more."""

Purpose = Literal["challenge", "rescore", "prove", "confirm"]
"""To win a place on the front, to keep it, to show that it reaches the target, or to face the user's test."""


@dataclass
class Reevaluation:
    purpose: Purpose
    individual: Individual
    scores: list[float] = field(default_factory=list)
    asked: int = 0
    failed: bool = False
    """One failed episode ends a challenge or a proof."""


def challenge_goes_on(scores: np.ndarray, rival: Individual | None) -> bool:
    """Whether a challenger might yet beat its rival, and has not clearly done so."""
    mean, error = scores.mean(), standard_error(scores)
    if rival and mean + error <= mean_score(rival):
        return False
    return len(scores) < _LEAST or (rival is not None and len(scores) < _MOST and mean - error <= mean_score(rival))


def might_prove(scores: np.ndarray, target: float, doubt: float) -> bool:
    """Whether a proof would succeed, if the true mean were `doubt` standard errors above that of these scores."""
    bound = scores.mean() + standard_error(scores) * (doubt - _MARGIN * len(scores) ** 0.5)
    return bool(bound >= target - 1e-12 * abs(target))  # The mean of equal scores may differ in its last digits.
