"""A pool of worker processes that outlasts the death of any of them.

Each worker has a thread in the parent, which hands it the oldest waiting job whenever it is free and replaces it when
it dies. So workers are fed while the main thread is busy, and no job is promised to a worker that is not yet free.
"""

import itertools
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from queue import Empty, PriorityQueue
from typing import Any, Generic, TypeVar

from neuroevo.errors import RunError
from neuroevo.parallel.worker_process import Bytes, WorkerProcess, pack_function, pack_job, unpack_reply

Job = TypeVar("Job")
Result = TypeVar("Result")
Stop = Callable[[], bool]
Evaluate = Callable[[Job, Stop], Result | None]

_POLL_SECONDS = 0.01
_LONGEST_POLL_SECONDS = 0.1
_LEAST_START_SECONDS = 60.0
_HEAD_START = 1.5  # in multiples of the job's own work
_MAX_DEATHS = 3
_MAX_TIMEOUTS = 8
_MAX_FAILED_STARTS = 5

logger = logging.getLogger(__name__)


class WorkerError(RunError):
    """Workers keep dying or hanging, so that replacing them once more would not help."""


@dataclass(order=True)
class _Ticket:
    """A job on its way through the pool. The one to start first sorts first."""

    due: float
    number: int
    job: Any = field(compare=False, default=None)
    message: bytes = field(compare=False, default=b"")
    deaths: int = field(compare=False, default=0)
    timeouts: int = field(compare=False, default=0)
    outcome: Bytes | WorkerError = field(compare=False, default=b"")
    done: threading.Event = field(compare=False, default_factory=threading.Event)


_GO_HOME = _Ticket(-math.inf, -1)


class Pool(Generic[Job, Result]):
    """`Workers` on this machine, one process each."""

    def __init__(
        self, evaluate: Evaluate[Job, Result], timeout_seconds: float, lost: Callable[[str], Result] | None = None
    ) -> None:
        self._evaluate, self._lost = evaluate, lost
        self._setup = pack_function(evaluate)
        self._timeout_seconds = timeout_seconds
        self._numbers = itertools.count()
        self._unreturned: deque[_Ticket] = deque()
        self._waiting: PriorityQueue[_Ticket] = PriorityQueue()
        self._threads: list[threading.Thread] = []
        self._deadlines: dict[WorkerProcess, float] = {}  # of every worker, in terms of `_waited_seconds`
        self._submitted_work = 0.0
        self._waited_seconds = 0.0
        self._any_started = False
        self._closed = False
        self._failure: BaseException | None = None

    def add_workers(self, count: int) -> None:
        """Start `count` workers in the background."""
        for _ in range(count):
            name = f"worker-{len(self._threads) + 1}"
            thread = threading.Thread(target=self._keep_staffed, args=(name,), name=f"neuroevo-{name}", daemon=True)
            thread.start()
            self._threads.append(thread)

    def submit(self, job: Job, work: float = 0.0) -> None:
        # No result is used before all earlier ones. A long job therefore starts ahead of its turn, or the other
        # workers would run out of jobs while they wait for it.
        self._submitted_work += work
        due = self._submitted_work / len(self._threads) - _HEAD_START * work * self._any_started
        ticket = _Ticket(due, next(self._numbers), job, pack_job(job))
        self._unreturned.append(ticket)
        self._waiting.put(ticket)

    def next(self, stop: Stop) -> Result | None:
        oldest = self._unreturned[0]
        while not stop():
            if self._failure is not None:
                raise self._failure
            if not (self._any_started or self._lost) and self._claim(oldest):
                return self._evaluate_here(oldest, stop)
            if self._wait_for(oldest):
                self._unreturned.popleft()
                if not isinstance(oldest.outcome, WorkerError):
                    return unpack_reply(oldest.outcome)
                if self._lost is None:
                    raise oldest.outcome
                return self._lost(str(oldest.outcome))
        return None

    def close(self) -> None:
        """Kill and reap every worker."""
        self._closed = True
        for worker in self._deadlines.copy():
            worker.kill()
        for _ in self._threads:
            self._waiting.put(_GO_HOME)
        for thread in self._threads:
            thread.join()

    def _claim(self, ticket: _Ticket) -> bool:
        """Take `ticket` off the queue, unless a worker that has just started got there first."""
        try:
            first = self._waiting.get_nowait()
        except Empty:
            return False
        if first is not ticket:
            self._waiting.put(first)
        return first is ticket

    def _evaluate_here(self, ticket: _Ticket, stop: Stop) -> Result | None:
        self._unreturned.popleft()
        if (result := self._evaluate(ticket.job, stop)) is None:
            self._unreturned.appendleft(ticket)
            self._waiting.put(ticket)
        return result

    def _wait_for(self, ticket: _Ticket) -> bool:
        """Wait a moment for `ticket` to be done, and kill any worker that is overdue."""
        began = time.monotonic()
        done = ticket.done.wait(_POLL_SECONDS)
        # A moment that took far longer means that the machine or the program was suspended, workers and all.
        self._waited_seconds += min(time.monotonic() - began, _LONGEST_POLL_SECONDS)
        for worker in self._deadlines.copy():
            if self._is_overdue(worker):
                worker.kill()
        return done

    def _is_overdue(self, worker: WorkerProcess) -> bool:
        return self._waited_seconds > self._deadlines.get(worker, math.inf)

    # What follows runs in the workers' threads.

    def _keep_staffed(self, name: str) -> None:
        """Run one worker after another, until the pool closes."""
        failed_starts = 0
        try:
            while not self._closed:
                worker = WorkerProcess(name, len(self._setup))
                self._deadlines[worker] = math.inf
                try:
                    started = not self._closed and self._set_up(worker)
                    ticket = self._feed(worker) if started else None
                finally:
                    hung = self._is_overdue(worker)
                    del self._deadlines[worker]
                    ending = worker.close()
                if self._closed:
                    return
                failed_starts = 0 if started else failed_starts + 1
                if failed_starts == _MAX_FAILED_STARTS:
                    raise WorkerError(f"A worker failed to start {failed_starts} times ({ending}). Try fewer workers.")
                logger.warning("%s %s, and is being replaced.", name, "hung" if hung else f"died ({ending})")
                if ticket is not None:
                    self._retry(ticket, hung, ending)
        except BaseException as error:  # noqa: BLE001  # raised again in `next`
            self._failure = error

    def _set_up(self, worker: WorkerProcess) -> bool:
        reply = self._request(worker, self._setup, max(self._timeout_seconds, _LEAST_START_SECONDS))
        if reply is not None:
            unpack_reply(reply)
            self._any_started = True
        return reply is not None

    def _feed(self, worker: WorkerProcess) -> _Ticket | None:
        """Hand `worker` jobs for as long as it lives. Return the one that it died over, if any."""
        while (ticket := self._waiting.get()) is not _GO_HOME:
            if not worker.is_alive():  # it died idle, through no fault of this job
                self._waiting.put(ticket)
                break
            reply = self._request(worker, [ticket.message], self._timeout_seconds * 2**ticket.timeouts)
            if reply is None:
                return ticket
            ticket.outcome = reply
            ticket.done.set()
        return None

    def _request(self, worker: WorkerProcess, messages: list[Bytes], seconds: float) -> Bytes | None:
        """Return the worker's reply, or None if it died or was killed for taking longer than `seconds`."""
        self._deadlines[worker] = self._waited_seconds + seconds
        try:
            reply = worker.request(messages)
        except OSError:
            return None
        self._deadlines[worker] = math.inf
        return reply

    def _retry(self, ticket: _Ticket, hung: bool, ending: str) -> None:
        ticket.timeouts += hung
        ticket.deaths += not hung
        if ticket.deaths == _MAX_DEATHS:
            ticket.outcome = WorkerError(
                f"One job killed its worker {ticket.deaths} times ({ending}). If memory ran out, try fewer workers."
            )
        elif ticket.timeouts and self._lost:
            ticket.outcome = WorkerError(f"It ran for over {self._timeout_seconds:g} s, and was ended with its worker.")
        elif ticket.timeouts == _MAX_TIMEOUTS:
            seconds = self._timeout_seconds * 2 ** (ticket.timeouts - 1)
            ticket.outcome = WorkerError(f"One job hung {ticket.timeouts} times, the last time for {seconds:g} s.")
        else:
            self._waiting.put(ticket)
            return
        ticket.done.set()
