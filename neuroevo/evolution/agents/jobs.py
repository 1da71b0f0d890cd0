"""What a search for agents asks for, and what it is told."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from neuroevo.network.genome import Genome
from neuroevo.network.scaling import Scaling, Seen

Seed = tuple[int, ...]
"""With the run's seed, it makes an episode's generator. Its first number says what the episode is for."""
SEARCH, TEST, REPLAY = range(3)


@dataclass(frozen=True, eq=False)
class Episode:
    """The job of calling the fitness once or, with no seed, the user's test of success."""

    owner: int
    """The number of the lineage or reevaluation that waits for it."""
    genome: Genome
    scaling: Scaling
    seed: Seed | None
    work: float = 0.0


@dataclass(frozen=True, eq=False)
class Score:
    """The outcome of an episode. One that failed has no fitness, and says why."""

    fitness: float
    work: float = 0.0
    seen: Seen | None = None
    failure: str | None = None


@dataclass(frozen=True, eq=False)
class AgentIndividual:
    """A network with its scores. Under noise, they are of episodes that played no part in finding its weights."""

    number: int
    operator: str
    genome: Genome
    scaling: Scaling
    scores: np.ndarray
    offspring: int
    """The effort with which its weights were tuned: the samples in a generation, and the episodes of each."""
    episodes: int

    @property
    def size(self) -> int:
        return self.genome.size

    @cached_property
    def fitness(self) -> float:
        return float(self.scores.mean())

    @cached_property
    def standard_error(self) -> float:
        return standard_error(self.scores)

    @property
    def loss(self) -> float:
        """Doubt counts against it, so that a few lucky episodes do not outrank many good ones."""
        return self.standard_error - self.fitness


def standard_error(scores: np.ndarray) -> float:
    return float(scores.std(ddof=1) / len(scores) ** 0.5) if len(scores) > 1 else 0.0
