"""What a search has found so far. Asking changes nothing, so a search that goes on is the same as one never asked."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neuroevo.evolution.individual import Individual, Offspring
from neuroevo.evolution.rows.ensemble import validation_of
from neuroevo.evolution.rows.jobs import Result, Trial
from neuroevo.evolution.search import Search
from neuroevo.evolution.state import State
from neuroevo.network.genome import Genome, Training

POLISH_SHARE, MOST_POLISH = 0.1, 2.0
"""The work that `backprop: final` adds: a share of the search's, up to a limit."""
_POLISH = Training(steps=1500, batch=64, rate=0.02, decay=0.01)
_POLISHED_IDS = 1 << 40


@dataclass(frozen=True, eq=False)
class Outcome:
    """The front, from small to large, and the networks and weights of the ensemble."""

    state: State
    """As it is once every individual has faced selection."""
    members: list[Genome]
    weights: np.ndarray
    loss: float
    """The ensemble's validation loss."""
    validated: tuple[int, Any]
    """The last restart that has an ensemble, and that ensemble's outputs for its validation rows."""


def outcome(search: Search, polish: Callable[[Trial], Result | None] | None = None) -> Outcome:
    """Choose the front and the ensemble. Given `polish`, the front first gets some backpropagation, best first."""
    tuner: Any = search.settled().tuner
    state, own = tuner.state, tuner.own
    if polish is not None:
        results: list[Result] = []
        for individual in reversed(state.front):
            if sum(result.work for result in results) > min(POLISH_SHARE * state.work, MOST_POLISH):
                break
            results += filter(None, [polish(_polishing(individual))])
        own.restart.arrivals = [result.individual for result in results if result.individual]
        tuner.select()

    ensembles, shares = list(own.retired), [1.0] * len(own.retired)
    if own.restart.ensemble.members:
        # A young restart counts for less, until it has had about as much work as the earlier ones.
        ensembles.append(own.restart.ensemble)
        shares.append(min(1, 4 * (state.work - own.restart.began) / state.work) ** 2)
    members = [genome for ensemble in ensembles for member in ensemble.members for genome in member.genomes]
    weights = np.concatenate([share * ensemble.factors for share, ensemble in zip(shares, ensembles, strict=True)])
    folds = tuner.evaluator.folds
    loss = float(np.average([ensemble.loss for ensemble in ensembles], weights=shares))
    validated = validation_of(ensembles[-1].members[0]).restart, ensembles[-1].outputs
    return Outcome(state, members, np.repeat(weights, folds) / (folds * sum(shares)), loss, validated)


def _polishing(individual: Individual) -> Trial:
    genomes = tuple(replace(genome, training=replace(_POLISH, size=genome.size)) for genome in individual.genomes)
    offspring, restart = (
        Offspring("fine_tune", genomes, (individual.id,), inherits=True),
        validation_of(individual).restart,
    )
    return Trial(individual.id + _POLISHED_IDS, restart, "fine_tune", 0.0, offspring, fitter="backprop")
