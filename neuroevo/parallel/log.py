"""The run's log file, and the way that a worker's records take to reach it."""

import logging
import queue
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from logging.handlers import BufferingHandler, QueueHandler, RotatingFileHandler
from pathlib import Path
from typing import Any

from multiprocessing_logging import MultiProcessingHandler

PACKAGE_LOGGER = logging.getLogger("neuroevo")
_MAX_BYTES = 10_000_000
_FORMAT = "%(asctime)s %(levelname)-7s %(processName)s[%(process)d] %(name)s: %(message)s"


@contextmanager
def log_to(path: Path, earlier: Iterable[logging.LogRecord] = ()) -> Iterator[None]:
    """Append the `earlier` records to `path`, and then the package's."""
    with closing(
        _RunLog(_LogFile(path, maxBytes=_MAX_BYTES, backupCount=1, encoding="utf-8", errors="backslashreplace"))
    ) as handler:
        for record in earlier:
            handler.handle(record)
        with _listening(handler):
            yield


@contextmanager
def noting() -> Iterator[list[logging.LogRecord]]:
    """Yield a list that gathers the package's records, for a log that cannot be opened yet."""
    handler = BufferingHandler(sys.maxsize)
    with _listening(handler):
        yield handler.buffer


@contextmanager
def _listening(handler: logging.Handler) -> Iterator[None]:
    """Give `handler` the package's records, from DEBUG up. Other handlers see no more than they did before."""
    level, ours = PACKAGE_LOGGER.getEffectiveLevel(), logging.Filter(PACKAGE_LOGGER.name)

    def as_before(record: logging.LogRecord) -> bool:
        return record.levelno >= level or not ours.filter(record)

    with ExitStack() as undo:
        if not PACKAGE_LOGGER.hasHandlers() and logging.lastResort:  # which would have shown the warnings
            PACKAGE_LOGGER.addHandler(logging.lastResort)
            undo.callback(PACKAGE_LOGGER.removeHandler, logging.lastResort)
        for other in (*PACKAGE_LOGGER.handlers, *logging.root.handlers):
            other.addFilter(as_before)
            undo.callback(other.removeFilter, as_before)
        undo.callback(PACKAGE_LOGGER.removeHandler, handler)
        undo.callback(PACKAGE_LOGGER.setLevel, PACKAGE_LOGGER.level)
        PACKAGE_LOGGER.addHandler(handler)
        PACKAGE_LOGGER.setLevel(logging.DEBUG)
        yield


class Recorder(QueueHandler):
    """Keeps a worker's records, to travel with its result.

    On a queue shared between processes, a worker killed in mid-write would silence the rest, and a retried job would
    log twice.
    """

    def __init__(self) -> None:
        self._records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
        self._taking = threading.Lock()
        super().__init__(self._records)
        PACKAGE_LOGGER.addHandler(self)
        PACKAGE_LOGGER.propagate = False

    def listen_from(self, level: int) -> None:
        """Follow the parent's level, so that a record nobody would read is never made."""
        if PACKAGE_LOGGER.level != (level := max(level, 1)):  # 0 would mean the level of the root logger
            PACKAGE_LOGGER.setLevel(level)

    def take(self) -> list[logging.LogRecord]:
        """Return the records made since the last call."""
        with self._taking:
            return [self._records.get() for _ in range(self._records.qsize())]


def replay(records: Iterable[logging.LogRecord]) -> None:
    """Handle a worker's records as if they had been made in this process."""
    for record in records:
        if (logger := logging.getLogger(record.name)).isEnabledFor(record.levelno):
            logger.handle(record)


class _LogFile(RotatingFileHandler):
    """A log file that goes quiet when the disk is full, and leaves saying so to those who write results."""

    def handleError(self, record: logging.LogRecord) -> None:
        if not isinstance(sys.exception(), OSError):
            super().handleError(record)

    def rotate(self, source: str, dest: str) -> None:
        with suppress(PermissionError):  # Windows will not rename a log that is being watched, so it grows meanwhile.
            super().rotate(source, dest)

    def close(self) -> None:
        with suppress(OSError):
            super().close()


class _LocalQueue(queue.Queue[logging.LogRecord | None]):
    """What `MultiProcessingHandler` needs of a queue, within one process. None ends it."""

    def get(self, *args: Any, **kwargs: Any) -> logging.LogRecord:
        if (record := super().get(*args, **kwargs)) is None:
            raise EOFError
        return record

    def close(self) -> None:
        """There is no pipe to close."""

    def join_thread(self) -> None:
        """There is no feeder thread to wait for."""


class _RunLog(MultiProcessingHandler):
    """Writes the records of all processes from one background thread."""

    def __init__(self, file: logging.Handler) -> None:
        # The base class would make a `multiprocessing.Queue`, which fixes the start method of the whole program.
        logging.Handler.__init__(self)
        self.sub_handler, self.queue, self._is_closed = file, _LocalQueue(), False
        self.setFormatter(logging.Formatter(_FORMAT))
        self._receive_thread = threading.Thread(target=self._receive, name="neuroevo-log", daemon=True)
        self._receive_thread.start()

    def close(self) -> None:
        self.queue.put(None)  # wakes the thread, which would otherwise sit out its polling interval
        super().close()
