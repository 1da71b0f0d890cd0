"""The one search loop, and the budget that ends it."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from neuroevo.config.sections import Budget
from neuroevo.errors import InputError, RunError
from neuroevo.evolution.ancestry import as_table
from neuroevo.evolution.history import Record
from neuroevo.evolution.individual import Individual
from neuroevo.evolution.rows.outcome import MOST_POLISH, POLISH_SHARE
from neuroevo.evolution.state import State
from neuroevo.network.training import Stop, never
from neuroevo.parallel.tickets import Usage, Workers
from neuroevo.tasks.interface import Problem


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


@dataclass(frozen=True)
class Generation:
    """What a `callback` is given after each generation."""

    generation: int
    population: list[Individual]
    front: list[Individual]
    work: float


Callback = Callable[[Generation], object]
"""It stops the search by returning true."""


class Loop:
    """A search on its way to the end of a budget, from its start or from `state`."""

    def __init__(
        self,
        problem: Problem,
        state: State | None,
        budget: Budget,
        clock: Clock,
        interrupted: Stop = never,
        callback: Callback | None = None,
    ) -> None:
        self.problem, self.clock, self.interrupted = problem, clock, interrupted
        if not (callback is None or callable(callback)):
            raise InputError(f"`callback` must be a function that takes the progress, not {callback!r}.")
        self._callback, self._called_off = callback, False
        self._usage: Callable[[], Usage | None] = lambda: None
        self.search, self.limits = problem.search(state, budget), budget.limits()
        self._seconds = self._searching_seconds = self.limits.get("time", math.inf)
        if problem.settings.backprop == "final":
            self._searching_seconds -= min(POLISH_SHARE * self._seconds, MOST_POLISH)

    def run(self, workers: Workers, after_result: Callable[[], object]) -> str:
        """Search until a limit is reached, and return its name. `after_result` is also called as a long job goes on."""
        self._usage = workers.usage
        for job in self.search.state.pending:
            workers.submit(job, job.work, job.due)
        while not (reason := self.reason_to_stop()):
            for job in self.search.ask():
                workers.submit(job, job.work, job.due)
            if result := workers.next(self._cut):
                generation = self.search.state.generation
                self.search.tell(result)
                after_result()
                if self._callback and self.search.state.generation > generation and self.search.state.front:
                    self._called_off = bool(self._callback(self._generation()))
            else:
                self.search.state.pending = workers.unreturned()
                after_result()
        usage = workers.usage()
        self._usage = lambda: usage
        return reason

    def reason_to_stop(self) -> str | None:
        """Return the name of a limit that has been reached. None counts until there is a network to show."""
        state = self.search.state
        if not state.front:
            if state.failures >= 2 * self.problem.settings.population or (state.failures > 2 and self._is_over()):
                raise RunError(f"All {state.failures} networks failed. The first failure:\n{state.first_failure}")
            return None
        if self.interrupted():
            return "signal"
        if self._called_off:
            return "callback"
        if self.problem.has_reached(self.search, self.limits.get("target")):
            return "target"
        return next((name for name, share in self.spent().items() if share >= 1), None)

    def spent(self) -> dict[str, float]:
        """Return the share that has been used of each limit on effort."""
        state = self.search.state
        used = {
            "time": self.clock() + self._seconds - self._searching_seconds if "time" in self.limits else 0,
            "work": state.work,
            "evaluations": state.evaluations,
            "generations": state.generation,
            "patience": state.generation - state.improved_in,
        }
        return {name: used[name] / limit for name, limit in self.limits.items() if name in used}

    def model(self, *, final: bool = True) -> Any:
        """Return the best model so far. The search can go on as if it had not been asked."""
        return self.problem.model(self.search, self.interrupted if final else None)

    def record(self) -> Record:
        """Return a row of the history."""
        state = self.search.state
        counts = {name: getattr(state, name) for name in ("generation", "evaluations", "failures", "work")}
        return counts | {"seconds": round(self.clock(), 2)} | self.problem.record(self.search)

    def summary(self) -> dict[str, Any]:
        """Return where the search stands, and what each operator has cost and brought."""
        operators = {name: asdict(tally) for name, tally in self.search.state.tallies.items()}
        tuner = self.search.settled().tuner
        own = {"operators": operators, "best_id": tuner.front()[-1].id, "outlook": tuner.outlook()._asdict()}
        return self.problem.facts(self.search) | own | {"workers": self._usage(), "search": self.record()}

    def population(self) -> list[Individual]:
        return self.search.settled().population()

    def ancestry(self) -> pd.DataFrame:
        return as_table(self.search.settled().state.ancestry, self.search.tuner.score_name)

    def _generation(self) -> Generation:
        search, front = self.search, [individual.alone() for individual in self.search.tuner.front()]
        return Generation(search.state.generation, search.population(), front, search.state.work)

    def _cut(self) -> bool:
        return bool(self.search.state.front) and self._is_over()

    def _is_over(self) -> bool:
        return self.clock() >= self._searching_seconds or self.interrupted()
