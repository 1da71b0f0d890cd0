"""All that a search has learned. With the settings and the data, it decides the rest of the search."""

import math
from dataclasses import dataclass, field
from typing import Any

from neuroevo.evolution.ancestry import Ancestry
from neuroevo.evolution.individual import Individual


@dataclass
class Tally:
    """What one operator has cost and brought."""

    trials: int = 0
    work: float = 0.0
    kept: int = 0
    """Its offspring that reached the front or the ensemble."""


@dataclass
class State:
    asked: int = 0
    evaluations: int = 0
    failures: int = 0
    first_failure: str | None = None
    generation: int = 0
    work: float = 0.0
    pending: list[Any] = field(default_factory=list)
    """The jobs that have been asked for and not yet told, in the order that they are `due`."""
    clock: float = 0.0
    """When the last job that was told was due."""
    population: list[Individual] = field(default_factory=list)
    front: list[Individual] = field(default_factory=list)
    """From simple to complex."""
    tallies: dict[str, Tally] = field(default_factory=dict)
    lowest_loss: float = math.inf
    improved_in: int = 0
    """The generation that reached `lowest_loss`."""
    ancestry: Ancestry = field(default_factory=dict)
    tuning: Any = None
    """The tuner's own part. None until the search has begun."""

    def tally(self, operator: str) -> Tally:
        """Of several operators that made one offspring, the first is charged."""
        return self.tallies.setdefault(operator.partition("+")[0], Tally())

    def count(self, operator: str, work: float, failure: str | None) -> None:
        """Count one evaluation."""
        self.evaluations += 1
        self.failures += failure is not None
        self.first_failure = self.first_failure or failure
        tally = self.tally(operator)
        tally.trials, tally.work = tally.trials + 1, tally.work + work
