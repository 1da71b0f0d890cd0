"""Noticing that a few inputs are all that matter, so that networks can be spared the rest."""

import numpy as np

from neuroevo.evolution.individual import Individual
from neuroevo.network.strength import input_strengths

_GAP, _FLATNESS = 4.0, 3.0


def strong_inputs(individual: Individual, features: int) -> tuple[int, ...]:
    """Return the individual's strong inputs, if the others lie on a level floor far below them."""
    strengths = np.mean([input_strengths(genome, features) for genome in individual.genomes], axis=0)
    order = np.argsort(-strengths, kind="stable")
    ranked = strengths[order] + 1e-3 * strengths.max(initial=0)
    for count in range(min(features // 2, len(individual.genome.inputs) - 1), 0, -1):
        if ranked[count - 1] > _GAP * ranked[count] and ranked[count] < _FLATNESS * np.median(ranked[count:]):
            return tuple(sorted(order[:count].tolist()))
    return ()
