"""Two methods that follow a single network: simulated annealing, and greedy growing and pruning."""

import math
from dataclasses import replace

from numpy.random import Generator

from neuroevo.evolution import operators
from neuroevo.evolution.breeding import Breeder
from neuroevo.evolution.jobs import Candidate, Proposal
from neuroevo.evolution.state import Walk

_FIRST_TEMPERATURE, _COOLING = 0.05, 0.98
_STALLS = 6


def step(breeder: Breeder) -> Proposal:
    """A neighbour of the current network: its genes mutated and its weights new, or one change to it as it is."""
    current, space, rng = _current(breeder), breeder.space, breeder.rng
    if rng.random() < 0.5:
        proposal = breeder.build("mutate_genes", lambda: space.mutate(current.genes, breeder.prior, rng))
    else:
        proposal = breeder.vary(current, [breeder.pick((*operators.GROWTH, *operators.PRUNING, *operators.RESHAPING))])
    return breeder.aim(proposal, space.settings.max_parameters or 0)


def anneal(walk: Walk, candidate: Candidate | None, rng: Generator) -> Walk:
    """Metropolis's rule: move to a better network always, and to a worse one ever more rarely."""
    temperature = _FIRST_TEMPERATURE * _COOLING**walk.steps
    tolerance = 1 - temperature * math.log1p(-rng.random())
    moves = candidate is not None and (walk.current is None or candidate.loss <= tolerance * walk.current.loss)
    return replace(walk, current=candidate if moves else walk.current, steps=walk.steps + 1)


def grow_or_prune(breeder: Breeder) -> Proposal:
    """The current network, a step larger or a step smaller."""
    changes = operators.PRUNING if breeder.era.walk.pruning else operators.GROWTH
    proposal = breeder.vary(_current(breeder), [breeder.pick(changes)])
    return breeder.aim(proposal, breeder.space.settings.max_parameters or 0)


def be_greedy(walk: Walk, candidate: Candidate | None, rng: Generator) -> Walk:
    """Grow while the loss falls, then prune while it stays within a standard error of the lowest, and so on."""
    if candidate is not None:
        shrinks = walk.pruning and walk.current is not None and candidate.size < walk.current.size
        bar = (
            walk.lowest_loss + candidate.standard_error if shrinks else walk.current.loss if walk.current else math.inf
        )
        if candidate.loss < bar:
            return replace(walk, current=candidate, steps=0, lowest_loss=min(walk.lowest_loss, candidate.loss))
    stalled = walk.steps + 1 >= _STALLS
    return replace(walk, pruning=walk.pruning != stalled, steps=0 if stalled else walk.steps + 1)


def _current(breeder: Breeder) -> Candidate:
    return breeder.era.walk.current or breeder.member()
