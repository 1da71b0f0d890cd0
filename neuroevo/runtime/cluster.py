"""Workers on a Dask cluster."""

import logging
import os
import pickle
import socket
import time
import uuid
from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Generic

import cloudpickle
from distributed import Client, KilledWorker, WorkerPlugin, get_worker

from neuroevo.errors import RunError
from neuroevo.runtime.log import PACKAGE_LOGGER, Recorder, replay
from neuroevo.runtime.pool import Evaluate, Job, Result, Stop, WorkerError
from neuroevo.runtime.worker_process import limit_blas_threads

log = logging.getLogger(__name__)

_CONNECT_SECONDS, _POLL_SECONDS, _MOST_ATTEMPTS = 10, 0.02, 8


@contextmanager
def on_cluster(
    evaluate: Evaluate[Job, Result], where: str | Client, timeout: float
) -> Iterator["Cluster[Job, Result]"]:
    """Yield the workers of a scheduler's address or of a client. A client stays open, and is left as it was found."""
    with ExitStack() as undo:
        try:
            client = (
                where if isinstance(where, Client) else Client(where, timeout=_CONNECT_SECONDS, set_as_default=False)
            )
        except OSError:
            raise RunError(f"No Dask scheduler answers at {where}. Start one, or correct `workers`.") from None
        if client is not where:
            undo.callback(client.close, 1)
        cluster = Cluster(evaluate, client, timeout)
        undo.callback(cluster.close)
        yield cluster


@dataclass
class _Ticket:
    job: Any
    attempts: list[Future]
    waited_seconds: float = 0.0


class Cluster(Generic[Job, Result]):
    """`Workers` of a Dask scheduler, which reruns the jobs of those that leave."""

    def __init__(self, evaluate: Evaluate[Job, Result], client: Client, timeout_seconds: float) -> None:
        self._evaluate, self._client, self._timeout_seconds = evaluate, client, timeout_seconds
        self._name = f"neuroevo {client.id} {uuid.uuid4().hex}"
        self._executor = client.get_executor(pure=False)
        self._unreturned: deque[_Ticket] = deque()
        self._warmed_up = False
        # Scattered data is lost with the workers that hold it. A plugin stays, and reaches those that join later.
        try:
            for orphan in client.run_on_scheduler(_orphaned_plugins):
                self._forget(orphan)
            client.register_plugin(_Evaluator(cloudpickle.dumps(evaluate)), name=self._name)
        except (ImportError, RuntimeError) as error:
            raise RunError(
                f"The cluster cannot load neuroevo ({error}). Install it on the scheduler and workers."
            ) from None
        if not client.nthreads():
            log.warning("The scheduler has no workers yet. The search waits for one to join.")

    def submit(self, job: Job, work: float = 0.0) -> None:
        self._unreturned.append(_Ticket(job, [self._attempt(job)]))

    def next(self, stop: Stop) -> Result | None:
        ticket = self._unreturned[0]
        if not self._warmed_up:  # With one result there is a model, so the run can stop even if no worker ever comes.
            self._warmed_up = (result := self._evaluate(ticket.job, stop)) is not None
            if self._warmed_up:
                self._retire()
            return result
        while not stop():
            if (reply := self._await(ticket)) is not None:
                self._retire()
                result, records = pickle.loads(reply)
                replay(records)
                return result
        return None

    def close(self) -> None:
        while self._unreturned:
            self._retire()
        self._executor.shutdown(wait=False)
        if self._client.status == "running":
            self._forget(self._name)

    def _forget(self, plugin: str) -> None:
        """Have the cluster drop a run's data. The answer is not waited for, since a hung worker would never give it."""
        client: Any = self._client
        client.loop.add_callback(client.scheduler.unregister_worker_plugin, name=plugin)
        client.nthreads()  # By the time this is answered, the request has left.

    def _await(self, ticket: _Ticket) -> bytes | None:
        """Wait a moment for a reply. A job that is overdue or lost is sent again, and the first reply counts."""
        if self._client.status != "running":
            raise RunError("The Dask scheduler is gone. Start it again, and resume the run.")
        began = time.monotonic()
        running = [attempt for attempt in ticket.attempts if not attempt.done()]
        wait(running, _POLL_SECONDS, FIRST_COMPLETED)
        ticket.waited_seconds += min(time.monotonic() - began, 1.0)  # Longer means that this machine slept.
        for attempt in ticket.attempts:
            with suppress(KilledWorker, CancelledError):
                if attempt.done():
                    return attempt.result()
        if not running and len(ticket.attempts) >= _MOST_ATTEMPTS:
            raise WorkerError("One job keeps killing its workers. If their memory ran out, give them more.")
        if not running or ticket.waited_seconds > self._timeout_seconds * 2 ** (len(ticket.attempts) - 1):
            ticket.attempts.append(self._attempt(ticket.job))
        return None

    def _attempt(self, job: Job) -> Future:
        message = cloudpickle.dumps(job)  # Dask would search the job for its own collections, array by array.
        return self._executor.submit(_work, self._name, message, PACKAGE_LOGGER.getEffectiveLevel(), _this_process())

    def _retire(self) -> None:
        for attempt in self._unreturned.popleft().attempts:
            attempt.cancel()


# What follows runs on the cluster.


@dataclass
class _Evaluator(WorkerPlugin):
    """Holds the data on each worker."""

    packed: bytes = field(repr=False)

    def setup(self, worker: Any) -> None:
        self.evaluate, self.packed = pickle.loads(self.packed), b""
        self.limit = limit_blas_threads()

    def teardown(self, worker: Any) -> None:
        self.limit.restore_original_limits()


def _orphaned_plugins(dask_scheduler: Any) -> list[str]:
    """Return the data that killed runs left behind."""
    ours = [name for name in dask_scheduler.worker_plugins if name.startswith("neuroevo ")]
    return [name for name in ours if not any(client in name for client in dask_scheduler.clients)]


def _this_process() -> tuple[str, int]:
    return socket.gethostname(), os.getpid()


@cache
def _recorder() -> Recorder:
    return Recorder()


def _work(name: str, message: bytes, log_level: int, client_process: tuple[str, int]) -> bytes:
    evaluator: Any = get_worker().plugins[name]
    recorder = None if client_process == _this_process() else _recorder()  # The client's own threads log directly.
    if recorder:
        recorder.listen_from(log_level)
    result = evaluator.evaluate(pickle.loads(message), lambda: False)
    return cloudpickle.dumps((result, recorder.take() if recorder else []))
