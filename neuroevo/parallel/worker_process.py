"""One worker process: the parent's handle on it, what runs inside it, and the messages between the two."""

import ctypes
import multiprocessing
import os
import pickle
import signal
import socket
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from logging import LogRecord
from multiprocessing import resource_tracker
from typing import Any

import cloudpickle
from threadpoolctl import threadpool_limits

from neuroevo.parallel._loky import LokyProcess
from neuroevo.parallel.imports import WithSameImports, safe_path
from neuroevo.parallel.log import PACKAGE_LOGGER, Recorder, replay
from neuroevo.parallel.sharing import LARGE_BYTES, Shared, pickled, unpickled
from neuroevo.parallel.signals import FROM_TERMINAL
from neuroevo.parallel.streams import outlast_readers
from neuroevo.parallel.tickets import sliced

_HEADER_BYTES = 8
_NO_SIGPIPE = getattr(socket, "MSG_NOSIGNAL", 0)
_PR_SET_PDEATHSIG = 1

# Starting one process polls all the others, so no two threads may start, kill or reap at once.
_process_table = threading.Lock()


def limit_blas_threads() -> threadpool_limits:
    """Hold BLAS to one thread: with more, its sums have other bits, and the workers fight over the cores."""
    import scipy.linalg  # noqa: F401  # loads SciPy's own BLAS, so that threadpoolctl finds it

    return threadpool_limits(1, user_api="blas")


@dataclass
class Reply:
    result: Any = None
    records: list[LogRecord] = field(default_factory=list)
    error: BaseException | None = None
    traceback: str = ""
    seconds: float = 0.0

    def opened(self) -> Any:
        """Log what the worker logged, then return what it returned or raise what it raised."""
        replay(self.records)
        if self.error is not None:
            self.error.add_note(f"\nIn a worker process:\n{self.traceback}")
            raise self.error
        return self.result


class WorkerProcess:
    """A process at the end of its own socket pair, so that its death can disturb no other.

    It ends with the thread that made it. Only `kill` may be called from another thread.
    """

    def __init__(self, name: str, function: Shared) -> None:
        self._socket, far_end = socket.socketpair()
        with far_end, _process_table:
            _prepare(self._socket)
            self._process = LokyProcess(
                target=WithSameImports(_serve),
                args=(far_end, function, os.getpid()),
                name=name,
                daemon=True,
                env={"OPENBLAS_NUM_THREADS": "1"},  # spares it starting threads that it will never use
            )
            with safe_path(), _allowing_children():
                _shield_children()
                self._process.start()

    def reply(self) -> Reply:
        """Wait for the next reply, of which the first says that it is ready. Raises `OSError` if the process ends."""
        return unpickled(_receive(self._socket))

    def evaluate(self, jobs: Sequence[tuple[Any, float]]) -> Reply:
        """Send jobs, each with the seconds of its slice, and wait for the first reply. Each job has its own."""
        _send(self._socket, pickled((jobs, PACKAGE_LOGGER.getEffectiveLevel())))
        return self.reply()

    def is_alive(self) -> bool:
        with _process_table:
            return self._process.is_alive()

    def kill(self) -> None:
        """End the process, and with it any wait for its reply."""
        with _process_table, suppress(OSError):
            if self._process.is_alive():
                os.kill(self._process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            self._socket.shutdown(socket.SHUT_RDWR)  # a child of the worker may be holding the far end open

    def close(self) -> str:
        """Kill and reap the process, and say how it ended."""
        self.kill()
        with _process_table:
            self._process.join()
            self._socket.close()
        code = self._process.exitcode or 0
        return f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit status {code}"


@contextmanager
def _allowing_children() -> Iterator[None]:
    """A daemon, such as a Dask worker, is denied children for fear of orphans. These end with their parent."""
    process = multiprocessing.current_process()
    was_daemon, process.daemon = process.daemon, False
    try:
        yield
    finally:
        process.daemon = was_daemon


def _shield_children() -> None:
    """Keep the terminal's signals from the processes that this thread starts, which inherit its mask."""
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK, FROM_TERMINAL)
        resource_tracker.ensure_running()  # Starting the tracker takes SIGINT out of the mask.
        signal.pthread_sigmask(signal.SIG_BLOCK, FROM_TERMINAL)


def _prepare(end: socket.socket) -> None:
    end.settimeout(None)  # whatever default the program has set
    if end.family == socket.AF_INET:  # Windows makes its socket pairs of TCP
        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _send(end: socket.socket, parts: Sequence[memoryview]) -> None:
    """Each part's header holds its length, and whether more follow."""
    for number, part in enumerate(parts, 1):
        header = (2 * len(part) + (number < len(parts))).to_bytes(_HEADER_BYTES)
        if len(part) >= LARGE_BYTES:
            end.sendall(header, _NO_SIGPIPE)
        end.sendall(part if len(part) >= LARGE_BYTES else header + part, _NO_SIGPIPE)


def _receive(end: socket.socket) -> list[bytearray]:
    parts, more = [], 1
    while more:
        size, more = divmod(int.from_bytes(_read(end, _HEADER_BYTES)), 2)
        parts.append(_read(end, size))
    return parts


def _read(end: socket.socket, size: int) -> bytearray:
    # One call takes a whole message. `multiprocessing.Connection` would copy it, and queue for the GIL at each chunk.
    rest = memoryview(message := bytearray(size))
    while rest:
        if not (count := end.recv_into(rest, min(len(rest), 2**30), socket.MSG_WAITALL)):
            raise ConnectionResetError("the other end is closed")
        rest = rest[count:]
    return message


# What follows runs in the worker.


def _serve(end: socket.socket, function: Shared, parent_pid: int) -> None:
    """Take in `evaluate`, then answer one job after another."""
    for number in FROM_TERMINAL:
        signal.signal(number, signal.SIG_IGN)
    outlast_readers()  # A user's function may print.
    _end_with_parent(parent_pid)
    _prepare(end)
    recorder = Recorder()
    evaluate: Any = None
    waiting = deque[tuple[Any, float]]()

    def set_up() -> None:
        nonlocal evaluate
        evaluate = function.load()
        limit_blas_threads()

    def work(message: list[bytearray] | None) -> Any:
        if message:
            jobs, log_level = unpickled(message)
            waiting.extend(jobs)
            recorder.listen_from(log_level)
        job, slice_seconds = waiting.popleft()
        return evaluate(job, sliced(slice_seconds))

    with suppress(OSError):  # the parent has gone
        _send(end, _answer(set_up, recorder))
        while True:
            _send(end, _answer(partial(work, None if waiting else _receive(end)), recorder))


def _answer(step: Callable[[], Any], recorder: Recorder) -> list[memoryview]:
    began = time.monotonic()
    try:
        return pickled(Reply(step(), recorder.take(), seconds=time.monotonic() - began))
    except BaseException as error:  # noqa: BLE001  # raised again in the parent
        return pickled(Reply(None, recorder.take(), _portable(error), traceback.format_exc().rstrip()))


def _portable(error: BaseException) -> BaseException:
    """Return `error`, or a stand-in if it would not survive pickling."""
    try:
        return pickle.loads(cloudpickle.dumps(error))
    except Exception:  # noqa: BLE001  # pickling runs the exception's own code
        return RuntimeError(f"{type(error).__name__}: {error}")


def _end_with_parent(parent_pid: int) -> None:
    def watch() -> None:
        if sys.platform == "win32":
            multiprocessing.parent_process().join()
        else:
            while os.getppid() == parent_pid:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    if sys.platform == "linux":  # here the kernel can end even a worker that is stopped, or holds on to the GIL
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
