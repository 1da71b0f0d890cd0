"""All that a search on rows has learned. With the settings and the data, it decides the rest of the search."""

import math
from dataclasses import dataclass, field, replace

from neuroevo.evolution.jobs import Candidate, Job, Lesson
from neuroevo.evolution.progress import Progress
from neuroevo.evolution.selection import Ensemble
from neuroevo.evolution.space import Genes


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
    focuses: list[tuple[int, ...]] = field(default_factory=list)
    """The sets of inputs that founders have been held to."""
    lectured_at: float = 0.0
    selected_at: float = 0.0
    gained_at: float = 0.0
    """The search's work when the ensemble's loss last fell by a clear step, to `gained_loss`."""
    gained_loss: float = math.inf


@dataclass
class State(Progress[Job, Candidate]):
    """Its front is that of this era and the last."""

    spent: dict[str, float] = field(default_factory=dict)
    """The work of each way of proposing."""
    era: Era = field(default_factory=Era)
    retired: list[Ensemble] = field(default_factory=list)
    """The ensembles of the last few eras."""
    trail: tuple[tuple[float, float, float], ...] = ()
    """Work, best loss and ensemble loss, at growing intervals. Generations are too far apart to show a short search."""

    def untrained(self) -> "State":
        """Return the state with its counts and its best designs, but no weights: one that suits other rows."""
        members = (self.era.ensemble if self.era.ensemble.members or not self.retired else self.retired[-1]).members
        era = Era(self.era.number + 1, self.work, [member.genes | {"inputs": None} for member in reversed(members)])
        return replace(self, pending=[], front=[], lowest_loss=math.inf, era=era, retired=[], trail=())
