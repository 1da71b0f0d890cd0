"""All that a search has learned. With the settings and the data, it decides the rest of the search."""

import math
from dataclasses import dataclass, field

from neuroevo.evolution.jobs import Candidate, Job, Lesson
from neuroevo.evolution.selection import Ensemble
from neuroevo.evolution.space import Genes


@dataclass
class Tally:
    """What one operator has cost and brought."""

    trials: int = 0
    work: float = 0.0
    kept: int = 0
    """Its children that reached the front or the ensemble."""


@dataclass(frozen=True)
class Walk:
    """Where a method that follows one network stands."""

    current: Candidate | None = None
    steps: int = 0
    pruning: bool = False
    lowest_loss: float = math.inf


@dataclass
class Era:
    """The part of a search that uses one split into folds."""

    number: int = 0
    began: float = 0.0
    """The search's work at the time."""
    founders: list[Genes] = field(default_factory=list)
    """The archetypes, or the last era's survivors, that have yet to be trained on this one's folds."""
    arrivals: list[Candidate] = field(default_factory=list)
    """Candidates that have not yet faced selection."""
    population: list[Candidate] = field(default_factory=list)
    front: list[Candidate] = field(default_factory=list)
    ensemble: Ensemble = field(default_factory=Ensemble)
    walk: Walk = field(default_factory=Walk)
    lesson: Lesson | None = None
    lectured_at: float = 0.0
    selected_at: float = 0.0
    gained_at: float = 0.0
    """The search's work when the ensemble's loss last fell by a clear step, to `gained_loss`."""
    gained_loss: float = math.inf


@dataclass
class State:
    asked: int = 0
    evaluations: int = 0
    failures: int = 0
    first_failure: str | None = None
    generation: int = 0
    work: float = 0.0
    spent: dict[str, float] = field(default_factory=dict)
    """The work of each way of proposing."""
    pending: list[Job] = field(default_factory=list)
    """The jobs that have been asked for and not yet told, oldest first."""
    era: Era = field(default_factory=Era)
    retired: list[Ensemble] = field(default_factory=list)
    """The ensembles of the last few eras."""
    front: list[Candidate] = field(default_factory=list)
    """The front of this era and the last."""
    tallies: dict[str, Tally] = field(default_factory=dict)
    trail: tuple[tuple[float, float, float], ...] = ()
    """Work, best loss and ensemble loss, at growing intervals. Generations are too far apart to show a short search."""
    lowest_loss: float = math.inf
    improved_in: int = 0
    """The generation that reached `lowest_loss`."""
