"""What a search on rows keeps beside its population and its front."""

import math
from dataclasses import dataclass, field

from neuroevo.evolution.individual import Individual
from neuroevo.evolution.rows.ensemble import Ensemble
from neuroevo.evolution.rows.jobs import SoftTargets
from neuroevo.network.genome import Genome


@dataclass
class Restart:
    """The part of a search that uses one split into folds."""

    number: int = 0
    began: float = 0.0
    """The search's work at the time."""
    initial: list[Genome] = field(default_factory=list)
    """The networks that have yet to be trained afresh on these folds, last first."""
    arrivals: list[Individual] = field(default_factory=list)
    """Individuals that have not yet faced selection."""
    front: list[Individual] = field(default_factory=list)
    """The search's own is that of this restart and the last."""
    ensemble: Ensemble = field(default_factory=Ensemble)
    soft_targets: SoftTargets | None = None
    feature_subsets: list[tuple[int, ...]] = field(default_factory=list)
    """The sets of inputs that new networks have been held to."""
    distilled_at: float = 0.0
    selected_at: float = 0.0
    gained_at: float = 0.0
    """The search's work when the ensemble's loss last fell by a clear step, to `gained_loss`."""
    gained_loss: float = math.inf


@dataclass
class RowState:
    restart: Restart = field(default_factory=Restart)
    spent: dict[str, float] = field(default_factory=dict)
    """The work of each variation."""
    retired: list[Ensemble] = field(default_factory=list)
    """The ensembles of the last few restarts."""
    trail: tuple[tuple[float, float, float], ...] = ()
    """Work, best loss and ensemble loss, at growing intervals and then at the end of each restart."""
    given: list[Genome] = field(default_factory=list)
    """The user's networks that have yet to be trained, last first."""

    @property
    def ensemble(self) -> Ensemble:
        """The latest that has members."""
        return self.restart.ensemble if self.restart.ensemble.members or not self.retired else self.retired[-1]
