"""What all kinds of workers share: jobs that wait to be returned in order, and that may be done in slices."""

import itertools
import math
import time
from abc import ABC, abstractmethod
from bisect import insort
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

Stop = Callable[[], bool]
Usage = dict[str, float]

SLICE_SECONDS = 1.0, 15.0
_SLICES = 8
"""A job is cut into so many slices, as far as their bounds allow."""
_SLICE_PER_SETUP = 20
_HEAD_START = 1.3
"""In multiples of the job's own work, which is only a guess at its length."""


@dataclass(frozen=True)
class Paused:
    """What a job with a true `pauses` returns when it is stopped. It goes on from there as its own `progress`."""

    progress: Any
    work: float
    """The most that is left."""


type Evaluate[Job, Result] = Callable[[Job, Stop], Result | Paused | None]


@dataclass(order=True)
class Ticket:
    """A job on its way through the workers. The one to return first sorts first."""

    due: float
    number: int
    job: Any = field(compare=False)
    work: float = field(compare=False)

    def __post_init__(self) -> None:
        seconds = min(max(self.work / _SLICES, SLICE_SECONDS[0]), SLICE_SECONDS[1])
        self.slice_seconds = seconds if getattr(self.job, "pauses", False) else math.inf

    def latest_start(self, workers: int) -> float:
        """No result is used before those that are due earlier, so the job with the least time to spare goes first."""
        return self.due / workers - _HEAD_START * self.work


class Workers[Job, Result, T: Ticket](ABC):
    """Somewhere to have jobs evaluated. Where a job runs, how often and in what slices does not show in its result."""

    ticket_type: type[T]

    def __init__(self) -> None:
        self._tickets: list[T] = []
        self._numbers = itertools.count()
        self._began, self._busy_seconds, self._has_news = time.monotonic(), 0.0, False

    def submit(self, job: Job, work: float = 0.0, due: float = 0.0) -> None:
        """Queue `job` without waiting for it.

        `work` is a guess at its length in seconds, and `due` how much work will have been done when it is wanted.
        """
        insort(self._tickets, ticket := self.ticket_type(due, next(self._numbers), job, work))
        self._start(ticket)

    @abstractmethod
    def next(self, stop: Stop) -> Result | None:
        """Return the result of the job that is due first, or raise what it raised. Of equals, that is the oldest.

        Returns None, and keeps the job, as soon as `stop()` is true or `unreturned` has changed.
        """

    def unreturned(self) -> list[Job]:
        """Return the jobs in the order of their results, each with the progress that it has made."""
        self._has_news = False
        return [ticket.job for ticket in self._tickets]

    @property
    @abstractmethod
    def count(self) -> int: ...

    def usage(self) -> Usage | None:
        """Return how many workers there are and the share of their time that has gone to jobs, once any has."""
        if not (self._busy_seconds and (count := self.count)):
            return None
        return {"count": count, "busy": round(min(self._busy_seconds / count / (time.monotonic() - self._began), 1), 3)}

    @abstractmethod
    def _start(self, ticket: T) -> None: ...

    def _keep(self, ticket: T, paused: Paused) -> None:
        ticket.job, ticket.work = replace(ticket.job, progress=paused.progress), paused.work
        self._has_news = True

    def _evaluate_here(self, evaluate: Evaluate[Job, Result], stop: Stop) -> Result | None:
        """Work on the first job in this process. There is no other to make way for, so slices are long."""
        ticket, began = self._tickets.pop(0), time.monotonic()
        result = evaluate(ticket.job, sliced(max(ticket.slice_seconds, SLICE_SECONDS[1]), stop))
        self._busy_seconds += time.monotonic() - began
        if not (result is None or isinstance(result, Paused)):
            return result
        if result:
            self._keep(ticket, result)
        self._tickets.insert(0, ticket)
        self._start(ticket)
        return None


def sliced(seconds: float, stop: Stop = lambda: False) -> Stop:
    """Return a `stop` that is also true after a slice of time. A job that is slow to get going has a longer one."""
    began, end = time.monotonic(), 0.0

    def is_over() -> bool:
        nonlocal end
        now = time.monotonic()
        end = end or began + max(seconds, _SLICE_PER_SETUP * (now - began))
        return now >= end or stop()

    return is_over
