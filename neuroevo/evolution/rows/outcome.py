"""What a search has found so far. Asking changes nothing, so a search that goes on is the same as one never asked."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neuroevo.evolution.individual import Individual, Offspring
from neuroevo.evolution.rows.ensemble import Ensemble, validation_of
from neuroevo.evolution.rows.jobs import Result, Trial
from neuroevo.evolution.rows.thinning import smallest_as_good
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
    validated: list[tuple[int, Any]]
    """Each restart that has an ensemble, oldest first, and that ensemble's outputs for its validation rows."""
    shares: list[float]
    """How much each of those counts."""


def outcome(search: Search, polish: Callable[[Trial], object] | None = None) -> Outcome:
    """Choose the front and the ensemble. Given `polish`, the front first gets some backpropagation, best first."""
    tuner: Any = search.settled().tuner
    state, own = tuner.state, tuner.own
    if polish is not None:
        results: list[Result] = []
        for individual in reversed(state.front):
            if sum(result.work for result in results) > min(POLISH_SHARE * state.work, MOST_POLISH):
                break
            results += [result] if isinstance(result := polish(_polishing(individual)), Result) else []
        own.restart.arrivals = [result.individual for result in results if result.individual]
        tuner.select()

    ensembles, shares = list(own.retired), [1.0] * len(own.retired)
    if own.restart.ensemble.members:
        # A young restart counts for less, until it has had about as much work as the earlier ones.
        ensembles.append(own.restart.ensemble)
        shares.append(min(1, 4 * (state.work - own.restart.began) / state.work) ** 2)
    ensembles = [_smallest_as_good(ensemble, tuner) for ensemble in ensembles]
    members: list[Genome] = []
    weights: list[float] = []
    for share, ensemble in zip(shares, ensembles, strict=True):
        for member, factor in zip(ensemble.members, ensemble.factors, strict=True):
            members += member.networks
            weights += [share * factor / len(member.networks)] * len(member.networks)
    loss = float(np.average([ensemble.loss for ensemble in ensembles], weights=shares))
    validated = [(validation_of(ensemble.members[0]).restart, ensemble.outputs) for ensemble in ensembles]
    return Outcome(state, members, np.divide(weights, sum(shares)), loss, validated, shares)


def _smallest_as_good(ensemble: Ensemble, tuner: Any) -> Ensemble:
    restart = validation_of(ensemble.members[0]).restart
    if tuner.space.purpose != "table":  # A forecast is judged over its horizon, and a truth table has no noise.
        return ensemble
    rivals = [one for one in tuner.state.front if validation_of(one).restart == restart]
    return smallest_as_good(ensemble, rivals, tuner.evaluator.truth(restart))


def _polishing(individual: Individual) -> Trial:
    genomes = tuple(replace(genome, training=replace(_POLISH, size=genome.size)) for genome in individual.genomes)
    offspring, restart = (
        Offspring("fine_tune", genomes, (individual.id,), inherits=True),
        validation_of(individual).restart,
    )
    return Trial(individual.id + _POLISHED_IDS, restart, "fine_tune", 0.0, offspring, fitter="backprop")
