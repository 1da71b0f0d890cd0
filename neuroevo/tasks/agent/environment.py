"""A Gymnasium environment as a fitness function."""

import math
import os
import threading
import warnings
from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from numpy.random import Generator

from neuroevo.errors import InputError, require_extra
from neuroevo.network.agent import Agent
from neuroevo.tasks.agent.settings import ControlSettings
from neuroevo.tasks.agent.spaces import Sense, Spaces

DEFAULT_FPS = 30
_BOX2D = "run `pip install setuptools swig`, then `pip install --no-build-isolation box2d-py`. It takes a C++ compiler."
"""Gymnasium's own advice fails, since pip's isolated build cannot see swig."""
_UNLIMITED_STEPS = 1000
"""Where an episode is cut, in an environment that sets no limit."""


class Environment:
    """Called with a network and a generator, it returns the total reward of one episode."""

    def __init__(self, task: ControlSettings) -> None:
        self.task, self._by_thread = task, dict[int, Any]()
        env = self._env()
        self.spec = _registry()[env.spec.id]
        metadata = env.metadata or {}  # Gymnasium at most warns of what it holds.
        fps, self._draws = _number(metadata.get("render_fps")), "rgb_array" in (metadata.get("render_modes") or ())
        self.threshold, self.fps = _number(env.spec.reward_threshold), fps if fps and fps > 0 else DEFAULT_FPS
        self.spaces = Spaces(tuple(_senses(env.observation_space, (), task.env)), *_actions(env.action_space, task.env))

    def __call__(self, network: Agent, rng: Generator) -> float:
        if not hasattr(self._env().unwrapped, "world"):
            return sum(self._rewards(self._env(), network, rng))
        with self._make() as env:  # A Box2D world remembers something of earlier episodes, whatever the seed.
            return sum(self._rewards(env, network, rng))

    def named_modules(self) -> list[str]:
        """Return the modules that Gymnasium imports to make it, which a cluster has to be sent."""
        return [name.rpartition(":")[0] for name in (self.task.env, self.spec.entry_point) if isinstance(name, str)]

    def frames(self, network: Agent, rng: Generator) -> Iterator[np.ndarray]:
        """Yield a picture after each step of an episode, if the environment can draw one."""
        if self._draws:
            for driver in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"):
                os.environ.setdefault(driver, "dummy")
            with self._make(render_mode="rgb_array") as env:
                yield from (env.render() for _ in self._rewards(env, network, rng))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_by_thread": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A worker has not run the program that registered the environment."""
        vars(self).update(state)
        _registry().setdefault(self.spec.id, self.spec)

    def _rewards(self, env: Any, network: Agent, rng: Generator) -> Iterator[float]:
        flatten, action = self.spaces.flatten, self.spaces.action
        observation, _ = env.reset(seed=int(rng.integers(1 << 31)))
        terminated = truncated = False
        while not (terminated or truncated):
            observation, reward, terminated, truncated, _ = env.step(action(network(flatten(observation))))
            yield float(reward)

    def _env(self) -> Any:
        """A cluster's worker may play in several threads."""
        if (thread := threading.get_ident()) not in self._by_thread:
            self._by_thread[thread] = self._make()
        return self._by_thread[thread]

    def _make(self, **options: Any) -> Any:
        require_extra("gymnasium", "control", "A control task")
        import gymnasium

        try:
            with warnings.catch_warnings(action="ignore"):  # They are for the environment's authors.
                env: Any = gymnasium.make(
                    self.task.env, **{"disable_env_checker": True, **self.task.options, **options}
                )
        except gymnasium.error.DependencyNotInstalled as error:
            raise InputError(
                f"{self.task.env} needs more packages: {_BOX2D if 'Box2D' in str(error) else error}"
            ) from None
        except (gymnasium.error.Error, ImportError, TypeError, ValueError) as error:
            raise InputError(f"Cannot make the environment {self.task.env!r}: {error}") from None
        return env if env.spec.max_episode_steps else gymnasium.wrappers.TimeLimit(env, _UNLIMITED_STEPS)


def _registry() -> dict[str, Any]:
    import gymnasium

    return gymnasium.registry


def _number(value: Any) -> float | None:
    return float(value) if isinstance(value, Real) and math.isfinite(value) else None


def _senses(space: Any, path: tuple[str | int, ...], name: str) -> Iterator[Sense]:
    from gymnasium import spaces

    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        for key, part in parts:
            yield from _senses(part, (*path, key), name)
    elif isinstance(space, spaces.Box | spaces.MultiBinary):
        yield Sense(path, int(np.prod(space.shape)))
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        levels = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).astype(int)
        yield Sense(path, int(levels.sum()), np.cumsum(levels) - levels - np.ravel(space.start))
    else:
        raise InputError(
            f"{name} observes a {type(space).__name__}, which has no fixed number of inputs. "
            "Wrap it so that it observes a Box, or write a fitness function and use `kind: custom`."
        )


def _actions(space: Any, name: str) -> tuple[Any, np.ndarray, np.ndarray]:
    from gymnasium import spaces

    if isinstance(space, spaces.Discrete):
        return "choice", np.array(space.start), np.array(space.start + space.n - 1)
    if isinstance(space, spaces.MultiDiscrete):
        return "choices", space.start, space.start + space.nvec - 1
    if isinstance(space, spaces.MultiBinary):
        return "choices", np.zeros(space.shape, space.dtype), np.ones(space.shape, space.dtype)
    if isinstance(space, spaces.Box) and space.is_bounded() and space.low.dtype.kind == "f":
        return "amounts", space.low, space.high
    raise InputError(
        f"{name} takes actions in {space}. neuroevo gives choices, or real numbers between finite bounds. "
        "Wrap it so that it takes those, or write a fitness function and use `kind: custom`."
    )
