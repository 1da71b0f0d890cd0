"""What a search has found so far. Asking changes nothing, so a search that goes on is the same as one never asked."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neuroevo.evolution import schedule
from neuroevo.evolution.constants import CONSTANTS
from neuroevo.evolution.individual import Individual, Offspring
from neuroevo.evolution.rows.ensemble import validation_of
from neuroevo.evolution.rows.jobs import Result, Trial
from neuroevo.evolution.rows.thinning import smallest_as_good
from neuroevo.evolution.rows.union import united
from neuroevo.evolution.search import Search
from neuroevo.evolution.state import State
from neuroevo.network.compiled import Floats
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
    restart: int
    outputs: Floats
    """The ensemble's, for the validation rows in that restart's order."""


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

    ensemble, restart = united(own.ensembles, tuner.evaluator), own.ensemble.restart
    if tuner.space.purpose == "table":  # A forecast is judged over its horizon, and a truth table has no noise.
        rivals = [one for one in state.front if validation_of(one).restart == restart]
        slack = CONSTANTS.as_good / schedule.breadth(state.work) ** 2
        ensemble = smallest_as_good(ensemble, rivals, tuner.evaluator.truth(restart), slack)
    members: list[Genome] = []
    weights: list[float] = []
    for member, factor in zip(ensemble.members, ensemble.factors, strict=True):
        members += member.networks
        weights += [factor / len(member.networks)] * len(member.networks)
    assert ensemble.outputs is not None
    return Outcome(state, members, np.array(weights), ensemble.loss, restart, ensemble.outputs)


def _polishing(individual: Individual) -> Trial:
    genomes = tuple(replace(genome, training=replace(_POLISH, size=genome.size)) for genome in individual.genomes)
    offspring, restart = (
        Offspring("fine_tune", genomes, (individual.id,), inherits=True),
        validation_of(individual).restart,
    )
    return Trial(individual.id + _POLISHED_IDS, restart, "fine_tune", 0.0, offspring, fitter="backprop")
