"""What a search has found so far. Asking changes nothing, so a search that goes on is the same as one never asked."""

from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neuroevo.evolution.jobs import Individual, Offspring, Result, Trial
from neuroevo.evolution.search import Search
from neuroevo.network.genome import Genome, Training

POLISH_SHARE, MOST_POLISH = 0.1, 2.0
"""The work that `backprop: final` adds: a share of the search's, up to a limit."""
_POLISH = Training(steps=1500, batch=64, rate=0.02, decay=0.01)


@dataclass(frozen=True, eq=False)
class Outcome:
    """The front, from small to large, and the networks and weights of the ensemble."""

    front: list[Individual]
    members: list[Genome]
    weights: np.ndarray
    loss: float
    """The ensemble's validation loss."""
    validated: tuple[int, Any]
    """The last restart that has an ensemble, and that ensemble's outputs for its validation rows."""
    tries: int
    """How many networks these were chosen from."""


def outcome(search: Search, polish: Callable[[Trial], Result | None] | None = None) -> Outcome:
    """Choose the front and the ensemble. Given `polish`, the front first gets some backpropagation, best first."""
    state = replace(search.state, restart=copy(search.state.restart), tallies=deepcopy(search.state.tallies))
    search = Search(search.evaluator, search.seed, state)
    search.select()
    if polish is not None:
        results: list[Result] = []
        for individual in reversed(state.front):
            if sum(result.work for result in results) > min(POLISH_SHARE * state.work, MOST_POLISH):
                break
            results += filter(None, [polish(_polishing(individual))])
        state.restart.arrivals = [result.individual for result in results if result.individual]
        search.select()

    ensembles, shares = list(state.retired), [1.0] * len(state.retired)
    if state.restart.ensemble.members:
        # A young restart counts for less, until it has had about as much work as the earlier ones.
        ensembles.append(state.restart.ensemble)
        shares.append(min(1, 4 * (state.work - state.restart.began) / state.work) ** 2)
    members = [genome for ensemble in ensembles for member in ensemble.members for genome in member.genomes]
    weights = np.concatenate([share * ensemble.factors for share, ensemble in zip(shares, ensembles, strict=True)])
    folds = search.evaluator.folds
    loss = float(np.average([ensemble.loss for ensemble in ensembles], weights=shares))
    validated = ensembles[-1].members[0].restart, ensembles[-1].outputs
    weights = np.repeat(weights, folds) / (folds * sum(shares))
    return Outcome(state.front, members, weights, loss, validated, state.evaluations)


def _polishing(individual: Individual) -> Trial:
    genomes = tuple(replace(genome, training=replace(_POLISH, size=genome.size)) for genome in individual.genomes)
    offspring = Offspring("fine_tune", individual.genes, genomes, inherits=True, parent=individual.number)
    return Trial(individual.number + (1 << 40), individual.restart, "fine_tune", 0.0, offspring, fitter="backprop")
