"""Taking units, layers and inputs out of a genome."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from neuroevo.network.activations import activated
from neuroevo.network.compiled import f32
from neuroevo.network.genome import ABSENT, Genome, dense, live
from neuroevo.network.grid import Grid
from neuroevo.network.layers import embedding

Mask = NDArray[np.bool_]


def keep_units(genome: Genome, layer: int, kept: Mask) -> Genome:
    """Return the genome with only the marked units of a hidden layer."""
    genome = genome.map_links(lambda link, weights: weights[kept] if link[0] == layer else weights)
    genome = genome.map_links(lambda link, weights: weights[:, kept] if link[1] == layer else weights)
    return replace(genome, biases=tuple(b[kept] if i == layer else b for i, b in enumerate(genome.biases, 1)))


def keep_inputs(genome: Genome, kept: Mask) -> Genome:
    """Return the genome with only the marked inputs."""
    units, bins = np.repeat(kept, genome.channels), kept[np.searchsorted(genome.inputs, genome.features)]
    genome = genome.map_links(lambda link, weights: weights if link[0] else weights[units])
    features, cells, increments = genome.features[bins], genome.cells[bins], genome.increments[bins]
    own = np.asarray(kept[len(genome.plain_inputs) :])
    for feature, dropped in reversed(
        list(compress(zip(genome.inputs[-len(own) :], genome.derived, strict=False), ~own))
    ):
        later = features > feature
        features, cells = features - later, cells - later * len(dropped.grid.knots)
    derived = tuple(compress(genome.derived, own))
    return replace(genome, features=features, cells=cells, increments=increments, derived=derived)


def keep_sources(genome: Genome, features: Sequence[int]) -> Genome:
    """Return the genome with only the inputs that are some features of the table, or are derived from those."""
    derived = [all(column.feature in features for column in one.term.columns) for one in genome.derived]
    return keep_inputs(genome, np.append(np.isin(genome.plain_inputs, features), np.array(derived, bool)))


def drop_layer(genome: Genome, layer: int) -> Genome:
    """Return the genome without a hidden layer. Its neighbours are joined, by absent weights if they were not yet."""
    links = {(layer - 1, layer + 1): np.full((genome.widths[layer - 1], genome.widths[layer + 1]), ABSENT)}
    links |= {link: weights for link, weights in genome.links.items() if layer not in link}
    return replace(
        genome,
        links={(source - (source > layer), target - (target > layer)): w for (source, target), w in links.items()},
        biases=genome.biases[: layer - 1] + genome.biases[layer:],
        activations=genome.activations[: layer - 1] + genome.activations[layer:],
    )


def frozen(genome: Genome) -> Genome:
    """Return the genome without its zero weights, so that training cannot make it larger."""
    return genome.with_arrays([np.where(live(array), array, ABSENT) for array in genome.arrays])


def tidy(genome: Genome, grid: Grid, min_depth: int = 0) -> Genome:
    """Return the same function, at no greater size, without the parts that have no effect on it."""
    genome = _cut_inputs(genome, embedding.varying_units(genome, grid))
    for layer in range(1, genome.depth + 1):
        genome = _fold_constant_units(genome, layer)
    for layer in range(genome.depth, 0, -1):
        heard = heard_units(genome, layer)
        if not heard.any():
            genome = drop_layer(genome, layer) if genome.depth > min_depth else _hollow(genome, layer)
        elif not heard.all():
            genome = keep_units(genome, layer, heard)
    heard = heard_units(genome, 0).reshape(-1, genome.channels)
    if heard.all():
        return genome
    increments = np.where(heard[np.searchsorted(genome.inputs, genome.features)], genome.increments, ABSENT)
    return keep_inputs(replace(genome, increments=increments), np.asarray(heard.any(axis=1)))


def heard_units(genome: Genome, layer: int) -> Mask:
    """Mark the units of a layer that feed something."""
    return np.logical_or.reduce([live(w).any(axis=1) for (source, _), w in genome.links.items() if source == layer])


def _cut_inputs(genome: Genome, kept: Mask) -> Genome:
    return genome if kept.all() else genome.map_links(lambda at, w: w if at[0] else np.where(kept[:, None], w, ABSENT))


def _fold_constant_units(genome: Genome, layer: int) -> Genome:
    """Move what the units that read nothing contribute into the biases of those that they feed."""
    fed = np.logical_or.reduce([live(w).any(axis=0) for (_, target), w in genome.links.items() if target == layer])
    if fed.all():
        return genome
    values, _ = activated(genome.activations[layer - 1], dense(genome.biases[layer - 1]))
    biases, links = list(genome.biases), dict(genome.links)
    for (source, target), weights in genome.links.items():
        if source == layer:
            shift = (values * ~fed) @ dense(weights)
            biases[target - 1] = np.where(shift == 0, biases[target - 1], dense(biases[target - 1]) + shift)
            links[source, target] = np.where(fed[:, None], weights, ABSENT)
    return replace(genome, biases=tuple(biases), links=links)


def _hollow(genome: Genome, layer: int) -> Genome:
    """Reduce a layer that feeds nothing, but has to stay, to one unit without weights."""
    genome = keep_units(genome, layer, np.arange(genome.widths[layer]) == 0)
    genome = genome.map_links(lambda link, weights: weights * ABSENT if layer in link else weights)
    return replace(genome, biases=tuple(b * f32(i != layer) for i, b in enumerate(genome.biases, 1)))
