"""Calling a user's fitness function, which may fail in any way."""

import math
import reprlib
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from neuroevo.evolution.episodes.jobs import Episode, Score
from neuroevo.network.agent import Agent
from neuroevo.network.scaling import STEPS
from neuroevo.network.training import Stop
from neuroevo.network.warm_up import warm_up_agents

Fitness = Callable[[Agent, Generator], Any]
Solved = Callable[[Agent], Any]

_LARGEST = 1e150
"""The squares of larger scores would overflow."""
_EPISODE_WORK, _STEP_WORK, _WEIGHT_WORK = 1e-4, 2e-6, 3e-10
"""What the fitness function itself costs is not known, so work counts episodes and the calls of the network."""


@dataclass(frozen=True)
class EpisodeEvaluator:
    """Plays the episodes that a search asks for."""

    fitness: Fitness
    solved: Solved | None
    seed: int
    timeout: float

    def __call__(self, episode: Episode, stop: Stop) -> Score | None:
        warm_up_agents()  # A new worker loads the kernels, which is no part of the episode's time.
        agent = Agent(episode.genome, episode.genome.scaling)  # type: ignore[arg-type]
        try:
            with _time_limit(self.timeout, stop):
                value = self._play(agent, episode)
            failure = None if math.isfinite(value) else f"The fitness was {value}, and must be a finite number."
        except _Overdue:
            if stop():
                return None
            failure = f"It ran for over {self.timeout:g} s. If it needs longer, raise `timeout`."
        except Exception:  # noqa: BLE001 - It is the user's function.
            failure = traceback.format_exc().rstrip()
        work = _EPISODE_WORK + agent.seen[STEPS, 0] * (_STEP_WORK + _WEIGHT_WORK * len(agent.memory))
        return Score(
            math.nan if failure else max(-_LARGEST, min(value, _LARGEST)), float(work), agent.seen.copy(), failure
        )

    def _play(self, agent: Agent, episode: Episode) -> float:
        if episode.seed is None:
            return float(bool(self.solved and self.solved(agent)))
        value = self.fitness(agent, np.random.default_rng([self.seed, *episode.seed]))
        if value is None or isinstance(value, str) or np.size(value) != 1:
            raise TypeError(f"The fitness function must return one number, and returned {reprlib.repr(value)}.")
        return value if isinstance(value, float) else float(np.ravel(value)[0])


def failed(reason: str) -> Score:
    return Score(math.nan, _EPISODE_WORK, failure=reason)


class _Overdue(BaseException):
    """Not an `Exception`, which the user's function might catch."""


@contextmanager
def _time_limit(seconds: float, stop: Stop) -> Iterator[None]:
    """Interrupt Python code that takes too long or outlasts `stop` by a second, if this thread has the alarm clock."""

    def ring(*_: object) -> None:
        if time.monotonic() >= deadline or stop():
            raise _Overdue

    deadline = time.monotonic() + seconds
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not (in_main_thread and hasattr(signal, "setitimer")) or signal.getitimer(signal.ITIMER_REAL)[0]:
        yield
        return
    before = signal.signal(signal.SIGALRM, ring)
    try:
        signal.setitimer(signal.ITIMER_REAL, min(seconds, 1.0), 1.0)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL if before is None else before)
