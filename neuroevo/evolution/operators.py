"""Variation of a genome that keeps what it has learned. Growth leaves its predictions exactly as they were."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from neuroevo.network.compiled import Floats, f32
from neuroevo.network.genome import ABSENT, Genome, Link, dense, flat_curves, live, random_weights
from neuroevo.network.grid import Grid
from neuroevo.network.strength import outflow
from neuroevo.network.surgery import drop_layer, keep_inputs, keep_units

Operator = Callable[[Genome, Grid, Generator], Genome]
"""An operator that does not apply to a genome returns it unchanged."""

MAX_WIDTH = 512
HIDDEN_ACTIVATIONS = ("smooth_relu", "relu", "tanh", "logistic", "identity")


def add_units(genome: Genome, grid: Grid, rng: Generator) -> Genome:
    """Widen one hidden layer, by up to a half."""
    if not genome.depth:
        return genome
    layer = int(rng.integers(genome.depth)) + 1
    width = genome.widths[layer]
    count = min(int(np.ceil(width * rng.uniform(0.1, 0.5))), MAX_WIDTH - width)

    def widen(link: Link, weights: Floats) -> Floats:
        # Incoming weights are random: with both sides at zero the units would never learn.
        if link[1] == layer:
            weights = np.hstack([weights, random_weights((len(weights), count), len(weights), rng)])
        return np.pad(weights, ((0, count), (0, 0))) if link[0] == layer else weights

    biases = tuple(np.pad(bias, (0, count * (index == layer))) for index, bias in enumerate(genome.biases, 1))
    return replace(genome.map_links(widen), biases=biases)


def add_layer(genome: Genome, grid: Grid, rng: Generator) -> Genome:
    """Add a last hidden layer. The connections that it interrupts become a skip around it."""
    width = min(int(np.ceil(genome.widths[-2] * rng.uniform(0.2, 1))) + 1, MAX_WIDTH)
    grown = with_layer(genome, width, rng)
    activation = genome.activations[-1] if genome.depth else HIDDEN_ACTIVATIONS[rng.integers(3)]
    return replace(grown, activations=(*genome.activations, activation))


def with_layer(genome: Genome, width: int, rng: Generator) -> Genome:
    """Return the genome with a last hidden layer of tanh units, which the outputs do not heed yet."""
    new, (below, outputs) = genome.depth + 1, genome.widths[-2:]
    links = {(source + (source == new), target + (target == new)): w for (source, target), w in genome.links.items()}
    links[new - 1, new] = random_weights((below, width), below, rng)
    links[new, new + 1] = np.zeros((width, outputs), f32)
    biases = (*genome.biases[:-1], np.zeros(width, f32), genome.biases[-1])
    return replace(genome, links=links, biases=biases, activations=(*genome.activations, "tanh"))


def add_connections(genome: Genome, grid: Grid, rng: Generator) -> Genome:
    """Bring back pruned weights, at zero, or let the outputs read the inputs directly."""
    skip = (0, genome.depth + 1)
    if skip not in genome.links and rng.random() < 0.2:
        return replace(genome, links=genome.links | {skip: np.zeros((genome.widths[0], genome.widths[-1]), f32)})
    share = rng.uniform(0.3, 1.3)
    return genome.with_arrays(
        [np.where(rng.random(array.shape) < share, dense(array), array) for array in genome.arrays]
    )


def add_inputs(genome: Genome, grid: Grid, rng: Generator) -> Genome:
    """Read some more features, each with a flat curve."""
    unread = np.setdiff1d(np.arange(grid.features), genome.inputs)
    added = np.sort(rng.permutation(unread)[: 1 + rng.integers(1 + len(genome.inputs))])
    features, cells, increments = flat_curves(grid, added, 8, genome.channels)
    bins = np.argsort(np.append(genome.cells, cells))
    units = np.argsort(np.repeat(np.append(genome.inputs, added), genome.channels), kind="stable")
    # A category reaches the network through its curve alone. One of the two must not be zero, or neither would learn.
    levels = np.isnan(grid.knots[grid.starts[features] + 1])
    increments[levels] = random_weights(increments[levels].shape, 100, rng)
    genome = genome.map_links(lambda at, w: w if at[0] else np.pad(w, ((0, len(units) - len(w)), (0, 0)))[units])
    return replace(
        genome,
        features=np.append(genome.features, features)[bins],
        cells=np.append(genome.cells, cells)[bins],
        increments=np.vstack([genome.increments, increments])[bins],
    )


def remove_units(genome: Genome, grid: Grid, rng: Generator) -> Genome:
    """Narrow one hidden layer by its weakest units."""
    if not genome.depth:
        return genome
    layer = int(rng.integers(genome.depth)) + 1
    return keep_units(genome, layer, _strongest(outflow(genome, layer), rng))


def remove_layer(genome: Genome, grid: Grid, rng: Generator) -> Genome:
    """Replace one hidden layer by the linear map nearest to it."""
    if not genome.depth:
        return genome
    layer = int(rng.integers(genome.depth)) + 1
    slope = {"identity": 1, "tanh": 0.6, "logistic": 0.2}.get(genome.activations[layer - 1], 0.5)
    through = f32(slope) * dense(genome.links[layer - 1, layer]) @ dense(genome.links[layer, layer + 1])
    return drop_layer(genome, layer).map_links(lambda at, w: dense(w) + through if at == (layer - 1, layer) else w)


def remove_connections(genome: Genome, grid: Grid, rng: Generator) -> Genome:
    """Prune the weakest connections into each layer."""

    def prune(_: Link, weights: Floats) -> Floats:
        present = live(weights)
        present[present] = _strongest(np.abs(weights[present]), rng)
        return np.where(present, weights, ABSENT)

    return genome.map_links(prune)


def remove_inputs(genome: Genome, grid: Grid, rng: Generator) -> Genome:
    """Stop reading the features that weigh least."""
    return keep_inputs(genome, _strongest(input_outflows(genome), rng))


def change_activation(genome: Genome, grid: Grid, rng: Generator) -> Genome:
    """Give one hidden layer another activation."""
    activations = list(genome.activations)
    if activations:
        activations[rng.integers(genome.depth)] = HIDDEN_ACTIVATIONS[rng.integers(len(HIDDEN_ACTIVATIONS))]
    return replace(genome, activations=tuple(activations))


def perturb_weights(genome: Genome, grid: Grid, rng: Generator) -> Genome:
    """Shrink the connections and add as much noise, which lets a settled network learn again."""
    share = f32(rng.uniform(0.1, 0.5))
    return genome.map_links(lambda _, w: (1 - share) * w + share * random_weights(w.shape, 4 * len(w), rng))


def cross_weights(genome: Genome, mate: Genome, rng: Generator) -> Genome:
    """Blend the weights of two genomes of one shape, each array in a ratio of its own. The mask is the first's."""
    if not same_shape(genome, mate):
        return genome
    pairs = zip(genome.arrays, mate.arrays, strict=True)
    return genome.with_arrays([own + f32(rng.uniform(0.2, 0.8)) * (dense(other) - own) for own, other in pairs])


def same_shape(genome: Genome, other: Genome) -> bool:
    alike = genome.widths == other.widths and genome.links.keys() == other.links.keys()
    return alike and genome.channels == other.channels and np.array_equal(genome.cells, other.cells)


def input_outflows(genome: Genome) -> Floats:
    return outflow(genome, 0).reshape(-1, genome.channels).sum(axis=1)


def _strongest(strengths: Floats, rng: Generator) -> np.ndarray:
    """Mark all but the weakest tenth to two fifths, and never none."""
    dropped = min(int(np.ceil(len(strengths) * rng.uniform(0.1, 0.4))), len(strengths) - 1)
    kept = np.ones(len(strengths), bool)
    kept[np.argsort(strengths, kind="stable")[:dropped]] = False
    return kept


GROWTH: tuple[Operator, ...] = (add_units, add_layer, add_connections, add_inputs)
PRUNING: tuple[Operator, ...] = (remove_units, remove_layer, remove_connections, remove_inputs)
RESHAPING: tuple[Operator, ...] = (change_activation, perturb_weights)
