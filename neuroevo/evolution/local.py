"""Two methods that follow a single network: simulated annealing, and greedy growing and pruning."""

import math
from dataclasses import replace

from numpy.random import Generator

from neuroevo.evolution import operators
from neuroevo.evolution.breeding import MatingPool
from neuroevo.evolution.jobs import Individual, Offspring
from neuroevo.evolution.state import Walk

_FIRST_TEMPERATURE, _COOLING = 0.05, 0.98
_STALLS = 6


def step(pool: MatingPool) -> Offspring:
    """A neighbour of the current network: its genes mutated and its weights new, or one change to it as it is."""
    current, space, rng = _current(pool), pool.space, pool.rng
    if rng.random() < 0.5:
        offspring = pool.build("mutate_genes", lambda: space.mutate(current.genes, pool.prior, rng))
    else:
        offspring = pool.vary(current, [pool.pick((*operators.GROWTH, *operators.PRUNING, *operators.RESHAPING))])
    return pool.aim(offspring, space.settings.max_parameters or 0)


def anneal(walk: Walk, individual: Individual | None, rng: Generator) -> Walk:
    """Metropolis's rule: move to a better network always, and to a worse one ever more rarely."""
    temperature = _FIRST_TEMPERATURE * _COOLING**walk.steps
    tolerance = 1 - temperature * math.log1p(-rng.random())
    moves = individual is not None and (walk.current is None or individual.loss <= tolerance * walk.current.loss)
    return replace(walk, current=individual if moves else walk.current, steps=walk.steps + 1)


def grow_or_prune(pool: MatingPool) -> Offspring:
    """The current network, a step larger or a step smaller."""
    changes = operators.PRUNING if pool.restart.walk.pruning else operators.GROWTH
    offspring = pool.vary(_current(pool), [pool.pick(changes)])
    return pool.aim(offspring, pool.space.settings.max_parameters or 0)


def be_greedy(walk: Walk, individual: Individual | None, rng: Generator) -> Walk:
    """Grow while the loss falls, then prune while it stays within a standard error of the lowest, and so on."""
    if individual is not None:
        shrinks = walk.pruning and walk.current is not None and individual.size < walk.current.size
        bar = (
            walk.lowest_loss + individual.standard_error if shrinks else walk.current.loss if walk.current else math.inf
        )
        if individual.loss < bar:
            return replace(walk, current=individual, steps=0, lowest_loss=min(walk.lowest_loss, individual.loss))
    stalled = walk.steps + 1 >= _STALLS
    return replace(walk, pruning=walk.pruning != stalled, steps=0 if stalled else walk.steps + 1)


def _current(pool: MatingPool) -> Individual:
    return pool.restart.walk.current or pool.member()
