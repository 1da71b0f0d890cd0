"""The one search loop, and the budget that ends it."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from neuroevo.config import Budget
from neuroevo.errors import RunError
from neuroevo.evolution.history import Record
from neuroevo.evolution.jobs import Job, Result
from neuroevo.evolution.outcome import MOST_POLISH, POLISH_SHARE, outcome
from neuroevo.evolution.search import Search
from neuroevo.model.fitted import Model
from neuroevo.network.training import Stop, never
from neuroevo.runtime.workers import Workers
from neuroevo.tasks.table import Table


@dataclass
class Clock:
    """Searching time, in total across resumes."""

    before: float = 0.0
    started: float = field(default_factory=time.monotonic)
    stopped: float | None = None

    def __call__(self) -> float:
        return self.before + (self.stopped or time.monotonic()) - self.started

    def stop(self) -> None:
        self.stopped = time.monotonic()


@dataclass
class Loop:
    """A search on its way to the end of a budget."""

    task: Table
    search: Search
    budget: Budget
    clock: Clock
    interrupted: Stop = never

    def __post_init__(self) -> None:
        self.limits = self.budget.limits()
        self._polishes = self.task.settings.backprop == "final"
        self._seconds = self._searching_seconds = self.limits.get("time", math.inf)
        if self._polishes:
            self._searching_seconds -= min(POLISH_SHARE * self._seconds, MOST_POLISH)

    def run(self, workers: Workers[Job, Result], after_result: Callable[[], object]) -> str:
        """Search until a limit is reached, and return its name."""
        for job in self.search.state.pending:
            workers.submit(job, job.work)
        while not (reason := self.reason_to_stop()):
            for job in self.search.ask():
                workers.submit(job, job.work)
            if result := workers.next(self._cut):
                self.search.tell(result)
                after_result()
        return reason

    def reason_to_stop(self) -> str | None:
        """Return the name of a limit that has been reached. None counts until there is a network to show."""
        state = self.search.state
        if not state.front:
            if state.failures >= 2 * self.task.settings.population:
                raise RunError(f"All {state.failures} networks failed. The first failure:\n{state.first_failure}")
            return None
        if self.interrupted():
            return "signal"
        return next((name for name, share in self.spent().items() if share >= 1), None)

    def spent(self) -> dict[str, float]:
        """Return the share of each limit that has been used."""
        state = self.search.state
        used = {
            "time": self.clock() + self._seconds - self._searching_seconds if "time" in self.limits else 0,
            "work": state.work,
            "evaluations": state.evaluations,
            "generations": state.generation,
            "patience": state.generation - state.improved_in,
        }
        return {
            name: float(self.task.reported(state.lowest_loss) <= limit) if name == "target" else used[name] / limit
            for name, limit in self.limits.items()
        }

    def model(self, *, final: bool = True) -> Model:
        """Return the best model so far. The search can go on as if it had not been asked."""
        polish = partial(self.task.problem, stop=self.interrupted) if final and self._polishes else None
        return self.task.model(outcome(self.search, polish))

    def record(self) -> Record:
        """Return a row of the history."""
        state, reported = self.search.state, self.task.reported
        best, era = state.front[-1], state.era
        networks = [candidate.network for candidate in era.population or state.front]
        ensemble = era.ensemble if era.ensemble.members else state.retired[-1]
        return {
            "generation": state.generation,
            "evaluations": state.evaluations,
            "failures": state.failures,
            "work": state.work,
            "seconds": round(self.clock(), 2),
            "era": era.number,
            "ensemble_loss": reported(ensemble.loss),
            "best_loss": reported(best.loss),
            "best_training_loss": reported(best.training_loss),
            "best_size": best.size,
            "best_layers": best.network.depth,
            "mean_layers": float(np.mean([network.depth for network in networks])),
            "diversity": len({(network.widths, network.activations) for network in networks}) / len(networks),
        }

    def _cut(self) -> bool:
        return bool(self.search.state.front) and (self.clock() >= self._searching_seconds or self.interrupted())
