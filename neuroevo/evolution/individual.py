"""Offspring, and the individuals that they become once they have been tuned and scored."""

from dataclasses import dataclass, field, replace

import numpy as np
from deap import base

from neuroevo.network.compiled import Floats
from neuroevo.network.genome import Genome


class LossAndComplexity(base.Fitness):
    weights = (-1.0, -1.0)


class FitnessAndComplexity(base.Fitness):
    weights = (1.0, -1.0)


@dataclass(frozen=True, eq=False)
class Offspring:
    """A network whose weights have yet to be tuned."""

    operator: str
    genomes: tuple[Genome, ...]
    """One for each fold, or one for all."""
    parents: tuple[int, ...] = ()
    inherits: bool = False
    """Whether tuning starts from these weights. Otherwise each fold draws its own."""
    distilled: bool = False
    """Whether it learns from the ensemble's predictions, and not from the labels."""

    def trained_with(self, **settings: float) -> Offspring:
        return replace(self, genomes=tuple(genome.trained_with(**settings) for genome in self.genomes))


@dataclass(frozen=True, eq=False)
class Validation:
    """How an individual did on rows that its networks did not train on."""

    restart: int
    """It decides the folds."""
    variation: str
    calibration: float
    """The factor on its outputs. It is fitted on validation rows, so the weights that offspring inherit lack it."""
    outputs: Floats
    """For each validation row, the calibrated outputs of the network that did not train on it."""
    fold_losses: np.ndarray
    training_loss: float


@dataclass(eq=False, repr=False)
class Individual:
    """A network that has been tuned and scored.

    Attributes:
        id: Its number in the search, as in the ancestry.
        operator: The toolbox's names for what made it, joined by `+`, or how it was drawn if it has no parents.
        parents: Their ids.
        genome: Its network. Where there are folds, `genomes` has one for each.
        fitness: A DEAP fitness with two values: the validation loss or an agent's fitness, and the complexity.
    """

    id: int
    operator: str
    parents: tuple[int, ...]
    genomes: tuple[Genome, ...]
    loss: float
    """What the search minimises, in its own units. For an agent, that is its standard error less its mean score."""
    standard_error: float
    shown: int = 0
    """The fold whose network stands for it, or that `final` began as."""
    validation: Validation | None = None
    scores: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """An agent's. Under noise, they are of episodes that played no part in finding its weights."""
    final: Genome | None = None
    """On a table, the network that stands for it: that of one fold, after it has also learnt the other rows."""

    def __post_init__(self) -> None:
        self.fitness = LossAndComplexity()  # The search gives it its values, as it alone knows the complexity.

    @property
    def genome(self) -> Genome:
        return self.final or self.genomes[self.shown]

    @property
    def networks(self) -> tuple[Genome, ...]:
        """Those whose outputs are averaged when it is part of a model."""
        return (self.final,) if self.final else self.genomes

    @property
    def model_size(self) -> int:
        return sum(genome.size for genome in self.networks)

    @property
    def size(self) -> int:
        return self.genome.size

    @property
    def complexity(self) -> float:
        return self.fitness.values[1]

    def alone(self) -> Individual:
        """Return it without its other folds and its outputs, which are many times its size."""
        individual = replace(self, genomes=(self.genome,), shown=0, validation=None)
        individual.fitness = self.fitness
        return individual

    def __len__(self) -> int:
        """DEAP's `selDoubleTournament` asks for it."""
        return self.size

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<individual {self.id} by {self.operator}: {self.genome!r}, fitness {self.fitness.values}>"
