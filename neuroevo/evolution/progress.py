"""How far a search has come: the part of its state that is the same for every kind of task."""

import math
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Job = TypeVar("Job")
Individual = TypeVar("Individual")


@dataclass
class Tally:
    """What one operator has cost and brought."""

    trials: int = 0
    work: float = 0.0
    kept: int = 0
    """Its children that reached the front or the ensemble."""


@dataclass
class Progress(Generic[Job, Individual]):
    asked: int = 0
    evaluations: int = 0
    failures: int = 0
    first_failure: str | None = None
    generation: int = 0
    work: float = 0.0
    pending: list[Job] = field(default_factory=list)
    """The jobs that have been asked for and not yet told, oldest first."""
    front: list[Individual] = field(default_factory=list)
    """From small to large."""
    tallies: dict[str, Tally] = field(default_factory=dict)
    lowest_loss: float = math.inf
    improved_in: int = 0
    """The generation that reached `lowest_loss`."""

    def tally(self, operator: str) -> Tally:
        return self.tallies.setdefault(operator, Tally())

    def count(self, operator: str, work: float, failure: str | None) -> None:
        """Count one evaluation."""
        self.evaluations += 1
        self.failures += failure is not None
        self.first_failure = self.first_failure or failure
        tally = self.tally(operator)
        tally.trials, tally.work = tally.trials + 1, tally.work + work
