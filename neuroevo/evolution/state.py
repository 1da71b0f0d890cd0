"""All that a search on rows has learned. With the settings and the data, it decides the rest of the search."""

import math
from dataclasses import dataclass, field, replace

from neuroevo.evolution.jobs import Individual, Job, SoftTargets
from neuroevo.evolution.progress import Progress
from neuroevo.evolution.selection import Ensemble
from neuroevo.evolution.space import Genes


@dataclass(frozen=True)
class Walk:
    """Where a method that follows one network stands."""

    current: Individual | None = None
    steps: int = 0
    pruning: bool = False
    lowest_loss: float = math.inf


@dataclass
class Restart:
    """The part of a search that uses one split into folds."""

    number: int = 0
    began: float = 0.0
    """The search's work at the time."""
    initial: list[Genes] = field(default_factory=list)
    """The initial population, or the last restart's survivors, that have yet to be trained on this one's folds."""
    arrivals: list[Individual] = field(default_factory=list)
    """Individuals that have not yet faced selection."""
    population: list[Individual] = field(default_factory=list)
    front: list[Individual] = field(default_factory=list)
    ensemble: Ensemble = field(default_factory=Ensemble)
    walk: Walk = field(default_factory=Walk)
    soft_targets: SoftTargets | None = None
    feature_subsets: list[tuple[int, ...]] = field(default_factory=list)
    """The sets of inputs that initial have been held to."""
    distilled_at: float = 0.0
    selected_at: float = 0.0
    gained_at: float = 0.0
    """The search's work when the ensemble's loss last fell by a clear step, to `gained_loss`."""
    gained_loss: float = math.inf


@dataclass
class State(Progress[Job, Individual]):
    """Its front is that of this restart and the last."""

    spent: dict[str, float] = field(default_factory=dict)
    """The work of each variation of proposing."""
    restart: Restart = field(default_factory=Restart)
    retired: list[Ensemble] = field(default_factory=list)
    """The ensembles of the last few restarts."""
    trail: tuple[tuple[float, float, float], ...] = ()
    """Work, best loss and ensemble loss, at growing intervals. Generations are too far apart to show a short search."""

    def untrained(self) -> "State":
        """Return the state with its counts and its best designs, but no weights: one that suits other rows."""
        members = (
            self.restart.ensemble if self.restart.ensemble.members or not self.retired else self.retired[-1]
        ).members
        restart = Restart(
            self.restart.number + 1, self.work, [member.genes | {"inputs": None} for member in reversed(members)]
        )
        return replace(self, pending=[], front=[], lowest_loss=math.inf, restart=restart, retired=[], trail=())
