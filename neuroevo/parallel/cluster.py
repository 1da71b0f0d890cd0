"""Workers on a Dask cluster."""

import logging
import os
import pickle
import socket
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Generic

import cloudpickle
from distributed import Client, KilledWorker, Security, WorkerPlugin, get_worker

from neuroevo.errors import InputError, RunError
from neuroevo.parallel.isolated import Isolated, Lost
from neuroevo.parallel.log import PACKAGE_LOGGER, Recorder, replay
from neuroevo.parallel.pool import Evaluate, Job, Result, Stop, WorkerError
from neuroevo.parallel.shipping import Parcel
from neuroevo.parallel.worker_process import limit_blas_threads

log = logging.getLogger(__name__)

_CONNECT_SECONDS, _POLL_SECONDS, _MOST_ATTEMPTS = 10, 0.02, 8
_START_SECONDS = 60
"""What a worker may need to start the process for a user's code, on top of a job's time."""
_CERTIFICATES = (
    "Name the files in Dask's configuration, as with DASK_DISTRIBUTED__COMM__TLS__CA_FILE, "
    "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT and DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY."
)


@contextmanager
def on_cluster(
    evaluate: Evaluate[Job, Result], where: str | Client, timeout: float, lost: Callable[[str], Result] | None
) -> Iterator["Cluster[Job, Result]"]:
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


@dataclass
class _Ticket:
    job: Any
    attempts: list[Future]
    waited_seconds: float = 0.0


class Cluster(Generic[Job, Result]):
    """`Workers` of a Dask scheduler, which reruns the jobs of those that leave.

    Given `lost`, jobs run a user's code. They then run in child processes, since Dask cannot end a task that hangs.
    """

    def __init__(
        self, evaluate: Evaluate[Job, Result], client: Client, timeout: float, lost: Callable[[str], Result] | None
    ) -> None:
        self._evaluate, self._client, self._timeout_seconds, self._lost = evaluate, client, timeout, lost
        self._patience_seconds = timeout + _START_SECONDS * bool(lost)
        plugin = _Supervisor(Parcel.of(evaluate), timeout) if lost else _Evaluator(cloudpickle.dumps(evaluate))
        self._name = f"neuroevo {client.id} {uuid.uuid4().hex}"
        self._executor = client.get_executor(pure=False)
        self._unreturned: deque[_Ticket] = deque()
        self._warmed_up = False
        # Scattered data is lost with the workers that hold it. A plugin stays, and reaches those that join later.
        try:
            for orphan in client.run_on_scheduler(_orphaned_plugins):
                self._forget(orphan)
            client.register_plugin(plugin, name=self._name)
        except (ImportError, RuntimeError) as error:
            raise RunError(
                f"The cluster cannot load neuroevo ({error}). Install it on the scheduler and workers."
            ) from None
        if not client.nthreads():
            log.warning("The scheduler has no workers yet. The search waits for one to join.")

    def submit(self, job: Job, work: float = 0.0) -> None:
        self._unreturned.append(_Ticket(job, [self._attempt(job)]))

    def next(self, stop: Stop) -> Result | None:
        result = self._next(stop)
        return self._lost(result.reason) if self._lost and isinstance(result, Lost) else result

    def _next(self, stop: Stop) -> Any:
        ticket = self._unreturned[0]
        if not self._warmed_up:  # With one result there is a model, so the run can stop even if no worker ever comes.
            self._warmed_up = (result := self._evaluate_here(ticket.job, stop)) is not None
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

    def _evaluate_here(self, job: Job, stop: Stop) -> Any:
        if not self._lost:
            return self._evaluate(job, stop)
        with closing(Isolated(self._evaluate, self._timeout_seconds)) as isolated:
            return isolated(job, stop)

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
        if not running or ticket.waited_seconds > self._patience_seconds * 2 ** (len(ticket.attempts) - 1):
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


def _work(name: str, message: bytes, log_level: int, client_process: tuple[str, int]) -> bytes:
    evaluator: Any = get_worker().plugins[name]
    recorder = None if client_process == _this_process() else _recorder()  # The client's own threads log directly.
    if recorder:
        recorder.listen_from(log_level)
    result = evaluator.evaluate(pickle.loads(message), lambda: False)
    return cloudpickle.dumps((result, recorder.take() if recorder else []))
