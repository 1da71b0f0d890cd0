"""Compiling the kernels before the clock starts, and before workers would each do it for themselves."""

import logging
from functools import cache

import numpy as np
from numba.core import event

from neuroevo.network.agent import Agent
from neuroevo.network.compiled import f32
from neuroevo.network.genome import Genome, Training, new_genome
from neuroevo.network.grid import Grid
from neuroevo.network.loss import SQUARED, Targets
from neuroevo.network.scaling import Scaling, nothing_seen
from neuroevo.network.surgery import tidy
from neuroevo.network.training import Examples, predict, train

log = logging.getLogger(__name__)


class _Announcer(event.Listener):
    announced = False

    def on_start(self, _: event.Event) -> None:
        if not self.announced:
            log.info("Compiling for this processor. This takes a few seconds, and is done once.")
        self.announced = True

    def on_end(self, _: event.Event) -> None:
        pass


@cache
def warm_up() -> None:
    """Compile the kernels for tables, or load them from the cache."""
    matrix, numbers, rng = np.eye(4, dtype=f32), np.arange(4), np.random.default_rng(0)
    grid = Grid.fit(matrix, [0] * 4)
    genome = new_genome(grid, matrix[0], rng, hidden=[1], activations=["relu"], training=Training(steps=1))
    with event.install_listener("numba:compile", _Announcer()):
        rows = grid.locate(matrix)
        train(genome, Examples(grid, rows, Targets(matrix, numbers, np.ones(4, f32), SQUARED.number), numbers), rng)
        predict(tidy(genome.with_vector(0 * genome.vector()), grid), grid, rows)


@cache
def warm_up_agents() -> None:
    """Compile the kernels for agents, or load them from the cache."""
    genome = Genome(
        np.arange(1), np.arange(1), np.zeros((1, 1), f32), {(0, 1): np.eye(1, dtype=f32)}, (np.zeros(1, f32),), ()
    )
    agent = Agent(genome, Scaling.of(nothing_seen(1), fully=True))
    with event.install_listener("numba:compile", _Announcer()):
        agent([0.0])
        agent.reset()
