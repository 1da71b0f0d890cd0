"""What a search on rows keeps beside its population and its front."""

import math
from dataclasses import dataclass, field

from neuroevo.evolution.individual import Individual
from neuroevo.evolution.rows.ensemble import Ensemble
from neuroevo.evolution.rows.jobs import Job, SoftTargets, Trial
from neuroevo.network.genome import Genome

_LEAST_CHARGE = 0.1
"""A trial that ends at once still counts for this share of its work, or a futile variation would flood the search."""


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
    """Work, best loss and the united ensembles' loss, at growing intervals and then at the end of each restart."""
    given: list[Genome] = field(default_factory=list)
    """The user's networks that have yet to be trained, last first."""
    reckoned: dict[str, float] = field(default_factory=dict)
    """The work that each variation would have taken, had none of its trials ended early."""

    def charge(self, trial: Trial, work: float) -> None:
        self.spent[trial.variation] = self.spent.get(trial.variation, 0) + max(work, _LEAST_CHARGE * trial.work)
        self.reckoned[trial.variation] = self.reckoned.get(trial.variation, 0) + trial.work

    def expected_share(self, job: Job) -> float:
        """Return how much of its reckoned work a job is likely to take, going by its variation's earlier ones."""
        if not isinstance(job, Trial):
            return 1.0
        return min((self.spent.get(job.variation, 0) + job.work) / (self.reckoned.get(job.variation, 0) + job.work), 1)

    @property
    def ensembles(self) -> list[Ensemble]:
        """Those that have members, oldest first."""
        return [ensemble for ensemble in (*self.retired, self.restart.ensemble) if ensemble.members]

    @property
    def ensemble(self) -> Ensemble:
        """The latest that has members."""
        return self.restart.ensemble if self.restart.ensemble.members or not self.retired else self.retired[-1]
