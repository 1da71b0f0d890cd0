"""How much a network leans on its units and inputs, judged by the weights alone."""

import numpy as np

from neuroevo.network.compiled import Floats
from neuroevo.network.genome import Genome, dense


def outflow(genome: Genome, layer: int) -> Floats:
    """Return the summed squares of the weights out of each unit of a layer."""
    return np.sum([np.square(dense(w)).sum(axis=1) for (source, _), w in genome.links.items() if source == layer], 0)


def input_strengths(genome: Genome, features: int) -> np.ndarray:
    """Return about the variance that each feature sends into the network."""
    strengths = np.zeros(features)
    if len(genome.inputs):
        climbs = np.add.reduceat(np.abs(dense(genome.increments)), np.searchsorted(genome.features, genome.inputs))
        variances = np.square(climbs) / 12 + np.eye(genome.channels)[0]
        strengths[genome.inputs] = np.sum(variances * outflow(genome, 0).reshape(variances.shape), axis=1)
    return strengths


def input_outflows(genome: Genome) -> Floats:
    """Return the summed squares of the weights out of each input's units."""
    return outflow(genome, 0).reshape(-1, genome.channels).sum(axis=1)
