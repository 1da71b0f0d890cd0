"""What a search for agents asks for, and what it is told."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from neuroevo.evolution.individual import Individual
from neuroevo.network.genome import Genome
from neuroevo.network.scaling import Seen

Seed = tuple[int, ...]
"""With the run's seed, it makes an episode's generator. Its first number says what the episode is for."""
SEARCH, TEST, REPLAY = range(3)


@dataclass(frozen=True, eq=False)
class Episode:
    """The job of calling the fitness once or, with no seed, the user's test of success."""

    owner: int
    """The number of the lineage or reevaluation that waits for it."""
    genome: Genome
    seed: Seed | None
    work: float = 0.0
    due: float = 0.0


@dataclass(frozen=True, eq=False)
class Score:
    """The outcome of an episode. One that failed has no fitness, and says why."""

    fitness: float
    work: float = 0.0
    seen: Seen | None = None
    failure: str | None = None


def with_scores(individual: Individual, scores: Sequence[float] | np.ndarray) -> Individual:
    """Doubt counts against an agent, so that a few lucky episodes do not outrank many good ones."""
    error = standard_error(scores := np.array(scores))
    loss = error - float(scores.mean()) if len(scores) else math.inf
    return replace(individual, scores=scores, standard_error=error, loss=loss)


def mean_score(individual: Individual) -> float:
    return float(individual.scores.mean())


def standard_error(scores: np.ndarray) -> float:
    return float(scores.std(ddof=1) / len(scores) ** 0.5) if len(scores) > 1 else 0.0
