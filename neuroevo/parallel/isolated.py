"""Evaluating a user's code in a child process, which can be ended if it hangs and replaced if it crashes."""

import threading
from dataclasses import dataclass
from typing import Any

from neuroevo.parallel.pool import Pool
from neuroevo.parallel.tickets import Stop


@dataclass(frozen=True)
class Lost:
    """The result of a job that hung its process or kept killing it."""

    reason: str


class Isolated:
    """Called as `evaluate` is. Each calling thread has a process of its own. Once stopped, it can only be closed."""

    def __init__(self, evaluate: Any, timeout_seconds: float) -> None:
        self._evaluate, self._timeout_seconds = evaluate, timeout_seconds
        self._pools: dict[int, Pool] = {}
        self._lock, self._closed = threading.Lock(), False

    def __call__(self, job: Any, stop: Stop) -> Any:
        with self._lock:
            if self._closed:
                return None
            if (pool := self._pools.get(threading.get_ident())) is None:
                pool = self._pools[threading.get_ident()] = Pool(self._evaluate, 1, self._timeout_seconds, Lost)
        pool.submit(job)
        return pool.next(lambda: self._closed or stop())

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for pool in self._pools.values():
            pool.close()
