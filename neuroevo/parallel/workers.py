"""Evaluate a stream of jobs on several cores, and get the results back in a set order."""

import multiprocessing
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from neuroevo.config.sections import Cluster
from neuroevo.errors import require_extra
from neuroevo.parallel._loky import cpu_count
from neuroevo.parallel.pool import Pool, WorkerError
from neuroevo.parallel.tickets import Evaluate, Stop, Ticket, Workers
from neuroevo.parallel.worker_process import limit_blas_threads

if TYPE_CHECKING:
    from neuroevo.tasks.interface import Problem

__all__ = ["Evaluate", "Stop", "WorkerError", "Workers", "local_cores", "start_workers", "worker_count", "workers_for"]

# A worker's thread needs the GIL a few times per job. By default, a busy main thread keeps it for 5 ms each time.
_SWITCH_INTERVAL_SECONDS = 1e-4


def worker_count(count: int | None) -> int:
    """Return how many workers `start_workers` uses for `count`. None is every core, or one inside another pool."""
    if multiprocessing.current_process().daemon:  # as in a `multiprocessing.Pool`; it may have no children
        return 1
    if count is not None:
        return count
    return 1 if _is_in_worker() else cpu_count()


def _is_in_worker() -> bool:
    """Return whether this code is one of a pool's tasks, so that the cores are already shared out."""
    if multiprocessing.parent_process():
        return True
    # Threads are left. Neither library can have started one unless it has been imported.
    if (joblib := sys.modules.get("joblib.parallel")) and joblib.get_active_backend()[0].nesting_level:
        return True
    if dask := sys.modules.get("distributed.worker"):
        with suppress(ValueError):
            return bool(dask.get_worker())
    return False


def local_cores(where: Any) -> int:
    """Return how many of this machine's cores may be used, when the workers are `where`."""
    return worker_count(where if isinstance(where, int) else None)


@contextmanager
def start_workers[Job, Result](
    evaluate: Evaluate[Job, Result],
    where: Any = None,
    *,
    timeout: float = 120.0,
    lost: Callable[[str], Result] | None = None,
) -> Iterator[Workers[Job, Result, Any]]:
    """Yield workers, and end or release them on exit.

    `where` is a number of processes, None for one on every usable core, or a Dask scheduler's address or client. A
    single worker is this process.

    `evaluate(job, stop)` is pure, holds the data, and goes to each worker once. It polls `stop()` now and then, and
    returns None or `Paused` only if that made it give up. A worker is replaced, and its job retried, when it dies or
    keeps `next` waiting for `timeout` seconds; that time doubles whenever the same job overruns it. Given `lost`, a
    job that hangs its worker, or keeps killing it, has the result `lost(reason)`.
    """
    where = where.scheduler if isinstance(where, Cluster) else where
    with _process_settings.held():
        if not isinstance(where, int | None):
            require_extra("distributed", "cluster", "A cluster")
            from neuroevo.parallel.cluster import on_cluster

            with on_cluster(evaluate, where, timeout, lost) as cluster:
                yield cluster
        elif (count := worker_count(where)) == 1:
            yield _InProcess(evaluate)
        else:
            with closing(Pool(evaluate, count, timeout, lost)) as pool:
                yield pool


def workers_for(problem: Problem, where: Any) -> AbstractContextManager[Workers]:
    """Return `start_workers` for the jobs of a task."""
    if problem.limit is None:
        return start_workers(problem.evaluator, where)
    # A job ends itself at its limit if it can. Compiled code cannot, and is given a little longer.
    return start_workers(problem.evaluator, where, timeout=1.2 * problem.limit.seconds + 2, lost=problem.limit.failure)


class _InProcess[Job, Result](Workers[Job, Result, Ticket]):
    """`Workers` that evaluate each job in this process, when its result is asked for."""

    ticket_type = Ticket

    def __init__(self, evaluate: Evaluate[Job, Result]) -> None:
        super().__init__()
        self._evaluate = evaluate

    @property
    def count(self) -> int:
        return 1

    def next(self, stop: Stop) -> Result | None:
        return None if stop() else self._evaluate_here(self._evaluate, stop)

    def _start(self, ticket: Ticket) -> None:
        """It waits for its turn."""


class _ProcessSettings:
    """Settings of the whole process. Searches in several threads may overlap, so the last to leave restores them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._restore = ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._restore.enter_context(limit_blas_threads())
                self._restore.callback(sys.setswitchinterval, sys.getswitchinterval())
                sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._restore.close()


_process_settings = _ProcessSettings()
