"""Workers on a Dask cluster."""

import logging
import math
import os
import pickle
import socket
import time
import uuid
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle
from distributed import Client, Future, KilledWorker, Security, WorkerPlugin, get_worker

from neuroevo.errors import InputError, RunError
from neuroevo.parallel.isolated import Isolated, Lost
from neuroevo.parallel.log import PACKAGE_LOGGER, Recorder
from neuroevo.parallel.pool import WorkerError
from neuroevo.parallel.sharing import pickled, unpickled
from neuroevo.parallel.shipping import Parcel
from neuroevo.parallel.tickets import Evaluate, Paused, Stop, Ticket, Workers, sliced
from neuroevo.parallel.worker_process import Reply, limit_blas_threads

log = logging.getLogger(__name__)

_CONNECT_SECONDS, _POLL_SECONDS, _COUNT_SECONDS, _MOST_ATTEMPTS = 10, 0.02, 5, 8
_START_SECONDS = 60
"""What a worker may need to start the process for a user's code, on top of a job's time."""
_CERTIFICATES = (
    "Name the files in Dask's configuration, as with DASK_DISTRIBUTED__COMM__TLS__CA_FILE, "
    "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT and DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY."
)


@contextmanager
def on_cluster[Job, Result](
    evaluate: Evaluate[Job, Result], where: str | Client, timeout: float, lost: Callable[[str], Result] | None
) -> Iterator[Cluster[Job, Result]]:
    """Yield the workers of a scheduler's address or of a client. A client stays open, and is left as it was found."""
    with ExitStack() as undo:
        client = where if isinstance(where, Client) else _connect(where)
        if client is not where:
            undo.callback(client.close, 1)
        cluster = Cluster(evaluate, client, timeout, lost)
        undo.callback(cluster.close)
        yield cluster


def _connect(address: str) -> Client:
    if secure := address.startswith("tls://"):
        _require_certificates(address)
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        if secure:
            raise RunError(
                f"No Dask scheduler at {address} answers to these certificates ({error.__cause__ or error}). "
                "Check that it runs, and that one authority signed both its certificate and yours."
            ) from None
        raise RunError(f"No Dask scheduler answers at {address}. Start one, or correct `workers`.") from None


def _require_certificates(address: str) -> None:
    try:
        context = Security().get_connection_args("client")["ssl_context"]
    except OSError as error:
        raise InputError(f"The certificates for {address} cannot be read ({error}). {_CERTIFICATES}") from None
    if context is None:
        raise InputError(f"{address} needs certificates. {_CERTIFICATES}")


class _Ticket(Ticket):
    attempts: list[Future]
    waited_seconds = 0.0
    outcome: Reply | BaseException | None = None


class Cluster[Job, Result](Workers[Job, Result, _Ticket]):
    """`Workers` of a Dask scheduler, which reruns the jobs of those that leave.

    Given `lost`, jobs run a user's code. They then run in child processes, since Dask cannot end a task that hangs.
    """

    ticket_type = _Ticket

    def __init__(
        self, evaluate: Evaluate[Job, Result], client: Client, timeout: float, lost: Callable[[str], Result] | None
    ) -> None:
        super().__init__()
        self._evaluate, self._client, self._timeout_seconds, self._lost = evaluate, client, timeout, lost
        self._patience_seconds = timeout + _START_SECONDS * bool(lost)
        plugin = _Supervisor(Parcel.of(evaluate), timeout) if lost else _Evaluator(cloudpickle.dumps(evaluate))
        self._name = f"neuroevo {client.id} {uuid.uuid4().hex}"
        self._ended: SimpleQueue[tuple[_Ticket, Future]] = SimpleQueue()
        self._arrays: dict[int, tuple[Future, weakref.ref]] = {}
        self._warmed_up, self._count, self._counted_at = False, 0, -math.inf
        # Scattered data is lost with the workers that hold it. A plugin stays, and reaches those that join later.
        try:
            for orphan in client.run_on_scheduler(_orphaned_plugins):
                self._forget(orphan)
            client.register_plugin(plugin, name=self._name)
        except (ImportError, RuntimeError) as error:
            raise RunError(
                f"The cluster cannot load neuroevo ({error}). Install it on the scheduler and workers."
            ) from None
        if not self.count:
            log.warning("The scheduler has no workers yet. The search waits for one to join.")

    @property
    def count(self) -> int:
        if time.monotonic() > self._counted_at + _COUNT_SECONDS and self._client.status == "running":
            self._counted_at, self._count = time.monotonic(), sum(self._client.nthreads().values())
        return self._count

    def next(self, stop: Stop) -> Result | None:
        result = self._next(stop)
        return self._lost(result.reason) if self._lost and isinstance(result, Lost) else result

    def _next(self, stop: Stop) -> Any:
        first = self._tickets[0]
        if not self._warmed_up:  # With one result there is a model, so the run can stop even if no worker ever comes.
            self._cancel(first)
            self._warmed_up = (result := self._evaluate_here(self._here, stop)) is not None
            return result
        while not (stop() or self._has_news):
            if first.outcome is not None:
                del self._tickets[0]
                if isinstance(first.outcome, BaseException):
                    raise first.outcome
                return first.outcome.opened()
            self._await(first)
        return None

    def close(self) -> None:
        for ticket in self._tickets:
            self._cancel(ticket)
        self._arrays.clear()
        if self._client.status == "running":
            self._forget(self._name)

    def _here(self, job: Job, stop: Stop) -> Any:
        if not self._lost:
            return self._evaluate(job, stop)
        with closing(Isolated(self._evaluate, self._timeout_seconds)) as isolated:
            return isolated(job, stop)

    def _forget(self, plugin: str) -> None:
        """Have the cluster drop a run's data. The answer is not waited for, since a hung worker would never give it."""
        client: Any = self._client
        client.loop.add_callback(client.scheduler.unregister_worker_plugin, name=plugin)
        client.nthreads()  # By the time this is answered, the request has left.

    def _await(self, first: _Ticket) -> None:
        """Wait a moment for any reply. A job that is overdue or lost is sent again, and the first reply counts."""
        if self._client.status != "running":
            raise RunError("The Dask scheduler is gone. Start it again, and resume the run.")
        began = time.monotonic()
        with suppress(Empty):
            self._take(*self._ended.get(timeout=_POLL_SECONDS))
        first.waited_seconds += min(time.monotonic() - began, 1.0)  # Longer means that this machine slept.
        if first.attempts and first.waited_seconds > self._patience_seconds * 2 ** (len(first.attempts) - 1):
            self._attempt(first)

    def _take(self, ticket: _Ticket, attempt: Future) -> None:
        if not any(attempt is own for own in ticket.attempts):
            return
        try:
            reply = pickle.loads(attempt.result())
        except KilledWorker, CancelledError:
            if len(ticket.attempts) < _MOST_ATTEMPTS:
                self._attempt(ticket)
                return
            reply = WorkerError("One job keeps killing its workers. If their memory ran out, give them more.")
        except Exception as error:  # noqa: BLE001  # raised in its turn
            reply = error
        self._cancel(ticket)
        self._busy_seconds += getattr(reply, "seconds", 0)
        if isinstance(reply, Reply) and isinstance(reply.result, Paused):
            self._keep(ticket, reply.opened())
            self._start(ticket)
        else:
            ticket.outcome = reply

    def _start(self, ticket: _Ticket) -> None:
        ticket.attempts, ticket.waited_seconds = [], 0.0
        self._attempt(ticket)

    def _attempt(self, ticket: _Ticket) -> None:
        # Dask would search a job that is not pickled for its own collections, array by array.
        rest, *arrays = pickled((ticket.job, ticket.slice_seconds, PACKAGE_LOGGER.getEffectiveLevel()))
        parts, urgency = [bytes(rest), *map(self._remote, arrays)], -ticket.latest_start(max(self.count, 1))
        attempt = self._client.submit(_work, self._name, _this_process(), *parts, pure=False, priority=urgency)
        ticket.attempts.append(attempt)
        attempt.add_done_callback(lambda _: self._ended.put((ticket, attempt)))

    def _remote(self, array: memoryview) -> Future:
        """Have the cluster hold an array for as long as it lives here, such as a parent's weights or soft targets.

        Dask then sends it only to workers that lack it, and prefers those that have it.
        """
        if (key := id(array.obj)) not in self._arrays:
            future = self._client.submit(bytearray, bytes(array), pure=False)
            self._arrays[key] = future, weakref.ref(array.obj, lambda _: self._arrays.pop(key, None))
        return self._arrays[key][0]

    def _cancel(self, ticket: _Ticket) -> None:
        attempts, ticket.attempts = ticket.attempts, []
        for attempt in attempts:
            attempt.release()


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


@dataclass
class _Supervisor(WorkerPlugin):
    """Holds a user's code on each worker, and the processes that run it."""

    parcel: Parcel
    timeout_seconds: float

    def setup(self, worker: Any) -> None:
        self.scratch = TemporaryDirectory(dir=worker.local_directory, ignore_cleanup_errors=True)
        self.isolated = Isolated(self.parcel.unpack(Path(self.scratch.name)), self.timeout_seconds)

    def evaluate(self, job: Any, stop: Stop) -> Any:
        try:
            return self.isolated(job, stop)
        except (ImportError, InputError, OSError) as error:  # From loading: an episode's own errors are its result.
            raise RunError(
                f"The worker on {socket.gethostname()} cannot load the task: {error} "
                "Install there the packages that it imports, and put there the files that its code does not name."
            ) from None

    def teardown(self, worker: Any) -> None:
        self.isolated.close()
        self.scratch.cleanup()


def _orphaned_plugins(dask_scheduler: Any) -> list[str]:
    """Return the data that killed runs left behind."""
    ours = [name for name in dask_scheduler.worker_plugins if name.startswith("neuroevo ")]
    return [name for name in ours if not any(client in name for client in dask_scheduler.clients)]


def _this_process() -> tuple[str, int]:
    return socket.gethostname(), os.getpid()


@cache
def _recorder() -> Recorder:
    return Recorder()


def _work(name: str, client_process: tuple[str, int], *message: bytes) -> bytes:
    evaluator: Any = get_worker().plugins[name]
    began, (job, slice_seconds, log_level) = time.monotonic(), unpickled(message)
    recorder = None if client_process == _this_process() else _recorder()  # The client's own threads log directly.
    if recorder:
        recorder.listen_from(log_level)
    result = evaluator.evaluate(job, sliced(slice_seconds))
    return cloudpickle.dumps(Reply(result, recorder.take() if recorder else [], seconds=time.monotonic() - began))
