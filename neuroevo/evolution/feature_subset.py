"""Noticing that a few inputs are all that matter, so that networks can be spared the rest."""

import numpy as np

from neuroevo.evolution.jobs import Individual
from neuroevo.evolution.space import Genes
from neuroevo.network.strength import input_strengths

_GAP, _FLATNESS = 4.0, 3.0


def with_feature_subset(individual: Individual, features: int) -> Genes | None:
    """Return the individual's genes with only its strong inputs, if the others lie on a level floor far below them."""
    strengths = np.mean([input_strengths(genome, features) for genome in individual.genomes], axis=0)
    order = np.argsort(-strengths, kind="stable")
    ranked = strengths[order] + 1e-3 * strengths.max(initial=0)
    for count in range(min(features // 2, len(individual.network.inputs) - 1), 0, -1):
        if ranked[count - 1] > _GAP * ranked[count] and ranked[count] < _FLATNESS * np.median(ranked[count:]):
            return individual.genes | {"inputs": tuple(sorted(order[:count].tolist()))}
    return None
