"""A pool of worker processes that outlasts the death of any of them.

Each worker has a thread in the parent, which hands it the most urgent job whenever it is free and replaces it when
it dies. So workers are fed while the main thread is busy, and only brief jobs wait for a worker that is busy.
"""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, PriorityQueue

from neuroevo.errors import RunError
from neuroevo.parallel.sharing import Shared
from neuroevo.parallel.tickets import Evaluate, Paused, Stop, Ticket, Workers
from neuroevo.parallel.worker_process import Reply, WorkerProcess

_POLL_SECONDS = 0.01
_LONGEST_POLL_SECONDS = 0.1
_LEAST_START_SECONDS = 60.0
_BATCH_SECONDS = 0.05
_MAX_DEATHS = 3
_MAX_TIMEOUTS = 8
_MAX_FAILED_STARTS = 5

logger = logging.getLogger(__name__)


class WorkerError(RunError):
    """Workers keep dying or hanging, so that replacing them once more would not help."""


class _Ticket(Ticket):
    deaths = timeouts = 0
    outcome: Reply | WorkerError

    def __post_init__(self) -> None:
        super().__post_init__()
        self.done = threading.Event()


_GO_HOME = _Ticket(-math.inf, -1, None, 0.0)


class Pool[Job, Result](Workers[Job, Result, _Ticket]):
    """`Workers` on this machine, one process each. They start in the background."""

    ticket_type = _Ticket

    def __init__(
        self,
        evaluate: Evaluate[Job, Result],
        count: int,
        timeout_seconds: float,
        lost: Callable[[str], Result] | None = None,
    ) -> None:
        super().__init__()
        self._evaluate, self._shared, self._lost = evaluate, Shared(evaluate), lost
        self._timeout_seconds = timeout_seconds
        self._waiting: PriorityQueue[tuple[float, _Ticket]] = PriorityQueue()
        self._deadlines: dict[WorkerProcess, float] = {}  # of every worker, in terms of `_waited_seconds`
        self._waited_seconds = 0.0
        self._usual_seconds = _BATCH_SECONDS  # about the longest of the recent jobs
        self._any_started = False
        self._closed = False
        self._failure: BaseException | None = None
        self._threads = [
            threading.Thread(target=self._keep_staffed, args=(name,), name=f"neuroevo-{name}", daemon=True)
            for name in (f"worker-{number + 1}" for number in range(count))
        ]
        for thread in self._threads:
            thread.start()

    @property
    def count(self) -> int:
        return len(self._threads)

    def next(self, stop: Stop) -> Result | None:
        first = self._tickets[0]
        while not (stop() or self._has_news):
            if self._failure is not None:
                raise self._failure
            if not (self._any_started or self._lost) and self._claim(first):
                return self._evaluate_here(self._evaluate, stop)
            if self._wait_for(first):
                del self._tickets[0]
                if isinstance(first.outcome, Reply):
                    return first.outcome.opened()
                if self._lost is None:
                    raise first.outcome
                return self._lost(str(first.outcome))
        return None

    def close(self) -> None:
        """Kill and reap every worker."""
        self._closed = True
        for worker in self._deadlines.copy():
            worker.kill()
        for _ in self._threads:
            self._start(_GO_HOME)
        for thread in self._threads:
            thread.join()

    def _start(self, ticket: _Ticket) -> None:
        self._waiting.put((ticket.latest_start(self.count), ticket))

    def _claim(self, ticket: _Ticket) -> bool:
        """Take `ticket` off the queue, unless a worker that has just started got there first."""
        others = []
        try:
            while (taken := self._waiting.get_nowait()[1]) is not ticket:
                others.append(taken)
        except Empty:
            return False
        finally:
            for other in others:
                self._start(other)
        return True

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
                worker = WorkerProcess(name, self._shared)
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
        if reply := self._await(worker, worker.reply, max(self._timeout_seconds, _LEAST_START_SECONDS)):
            reply.opened()
            self._any_started = True
        return reply is not None

    def _feed(self, worker: WorkerProcess) -> _Ticket | None:
        """Hand `worker` jobs for as long as it lives. Return the one that it died over, if any."""
        while (first := self._waiting.get()[1]) is not _GO_HOME:
            if not worker.is_alive():  # it died idle, through no fault of this job
                self._start(first)
                break
            batch = self._batch(first)
            send = partial(worker.evaluate, [(ticket.job, ticket.slice_seconds) for ticket in batch])
            for place, ticket in enumerate(batch):
                seconds = self._timeout_seconds * 2**ticket.timeouts
                if (reply := self._await(worker, worker.reply if place else send, seconds)) is None:
                    for unbegun in batch[place + 1 :]:
                        self._start(unbegun)
                    return ticket
                self._take(ticket, reply)
        return None

    def _batch(self, first: _Ticket) -> list[_Ticket]:
        """Return `first` and, if jobs are brief and plenty, a few more: the worker then goes on without waiting."""
        batch, seconds = [first], max(first.work, self._usual_seconds)
        with suppress(Empty):
            for _ in range(self._waiting.qsize() // (2 * self.count)):
                ticket = self._waiting.get_nowait()[1]
                seconds += max(ticket.work, self._usual_seconds)
                if seconds > _BATCH_SECONDS or ticket is _GO_HOME:
                    self._start(ticket)
                    break
                batch.append(ticket)
        return batch

    def _take(self, ticket: _Ticket, reply: Reply) -> None:
        self._busy_seconds += reply.seconds
        self._usual_seconds = max(reply.seconds, 0.9 * self._usual_seconds)
        if isinstance(reply.result, Paused):
            self._keep(ticket, reply.opened())
            ticket.deaths = 0  # A job of an hour may well meet several.
            self._start(ticket)
        else:
            ticket.outcome = reply
            ticket.done.set()

    def _await(self, worker: WorkerProcess, request: Callable[[], Reply], seconds: float) -> Reply | None:
        """Return the worker's reply, or None if it died or was killed for taking longer than `seconds`."""
        self._deadlines[worker] = self._waited_seconds + seconds
        try:
            reply = request()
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
            self._start(ticket)
            return
        ticket.done.set()
