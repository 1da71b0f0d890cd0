"""How much a network leans on its units and inputs, judged by the weights alone."""

import numpy as np

from neuroevo.network.compiled import Floats
from neuroevo.network.genome import Genome, dense


def outflow(genome: Genome, layer: int) -> Floats:
    """Return the summed squares of the weights out of each unit of a layer."""
    return np.sum([np.square(dense(w)).sum(axis=1) for (source, _), w in genome.links.items() if source == layer], 0)


def own_strengths(genome: Genome) -> np.ndarray:
    """Return about the variance that each of its inputs sends into the network."""
    if not len(genome.inputs):
        return np.zeros(0)
    climbs = np.add.reduceat(np.abs(dense(genome.increments)), np.searchsorted(genome.features, genome.inputs))
    variances = np.square(climbs) / 12 + np.eye(genome.channels)[0]
    return np.sum(variances * outflow(genome, 0).reshape(variances.shape), axis=1)


def input_strengths(genome: Genome, features: int) -> np.ndarray:
    """Return the same for each of the table's features, which share that of a derived input."""
    strengths, own, plain = np.zeros(features), own_strengths(genome), genome.plain_inputs
    strengths[plain] = own[: len(plain)]
    for one, strength in zip(genome.derived, own[len(plain) :], strict=True):
        np.add.at(strengths, [column.feature for column in one.term.columns], strength / len(one.term.columns))
    return strengths


def input_outflows(genome: Genome) -> Floats:
    """Return the summed squares of the weights out of each input's units."""
    return outflow(genome, 0).reshape(-1, genome.channels).sum(axis=1)
