"""Giving a genome other layers and inputs, while it keeps what it can of its weights and its mask."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from neuroevo.network.compiled import Floats, Ints, f32
from neuroevo.network.derived import Derived
from neuroevo.network.genome import ABSENT, Genome, Link, flat_curves, random_curves, random_weights
from neuroevo.network.grid import Grid
from neuroevo.network.strength import outflow
from neuroevo.network.surgery import keep_units

_FINER = 3
"""A derived input gets so many times the bins of the others, since it is there to be read closely."""


def with_width(genome: Genome, layer: int, width: int, rng: Generator | None) -> Genome:
    """Return the genome with a hidden layer of this width, less its weakest units or with more that do nothing yet.

    Given `rng`, those have random incoming weights, since with both sides at zero they would never learn.
    """
    if (count := width - genome.widths[layer]) < 0:
        return keep_units(genome, layer, np.argsort(np.argsort(outflow(genome, layer), kind="stable")) >= -count)

    def widen(link: Link, weights: Floats) -> Floats:
        if link[1] == layer:
            shape = len(weights), count
            weights = np.hstack([weights, random_weights(shape, len(weights), rng) if rng else np.zeros(shape, f32)])
        return np.pad(weights, ((0, count), (0, 0))) if link[0] == layer else weights

    biases = (
        tuple(np.pad(bias, (0, count * (index == layer))) for index, bias in enumerate(genome.biases, 1))
        if count
        else ()
    )
    return replace(genome.map_links(widen), biases=biases) if count else genome


def with_layer(genome: Genome, width: int, activation: str, rng: Generator) -> Genome:
    """Return the genome with a last hidden layer that the outputs do not heed yet. A skip leads around it."""
    new, (below, outputs) = genome.depth + 1, genome.widths[-2:]
    links = {(source + (source == new), target + (target == new)): w for (source, target), w in genome.links.items()}
    links[new - 1, new] = random_weights((below, width), below, rng)
    links[new, new + 1] = np.zeros((width, outputs), f32)
    biases = (*genome.biases[:-1], np.zeros(width, f32), genome.biases[-1])
    return replace(genome, links=links, biases=biases, activations=(*genome.activations, activation))


def with_inputs(genome: Genome, grid: Grid, added: Ints, bins: int, rng: Generator) -> Genome:
    """Return the genome that also reads some more features, to which it gives no weight yet."""
    features, cells, increments = _curves(genome, grid, added, bins, genome.channels)
    order = np.argsort(np.append(genome.cells, cells))
    units = np.argsort(np.repeat(np.append(genome.inputs, added), genome.channels), kind="stable")
    # Curves and the weights that read them must not both be zero, or neither would learn.
    increments += random_curves(features, genome.channels, rng) if len(added) else 0
    genome = genome.map_links(lambda at, w: w if at[0] else np.pad(w, ((0, len(units) - len(w)), (0, 0)))[units])
    return replace(
        genome,
        features=np.append(genome.features, features)[order],
        cells=np.append(genome.cells, cells)[order],
        increments=np.vstack([genome.increments, increments])[order],
    )


def with_derived(genome: Genome, grid: Grid, added: Sequence[Derived], rng: Generator) -> Genome:
    """Return the genome that also reads some more derived inputs, to which it gives no weight yet."""
    if not (added := [one for one in dict.fromkeys(added) if one not in genome.derived]):
        return genome
    numbers = grid.features + len(genome.derived) + np.arange(len(added))
    return with_inputs(replace(genome, derived=(*genome.derived, *added)), grid, numbers, bins_of(genome, grid), rng)


def with_embedding(genome: Genome, grid: Grid, inputs: Ints, bins: int, channels: int, rng: Generator) -> Genome:
    """Return the genome, untrained, with new curves. `inputs` are the features of `grid` that its own now stand for."""
    order = np.argsort(inputs)

    def reread(link: Link, weights: Floats) -> Floats:
        absent = (
            np.isnan(weights).reshape(len(inputs), genome.channels, weights.shape[1]).all(axis=1)
            if not link[0]
            else None
        )
        return weights if absent is None else np.repeat(np.where(absent, ABSENT, f32(0))[order], channels, axis=0)

    features, cells, increments = _curves(genome, grid, inputs, bins, channels)
    return replace(genome.map_links(reread), features=features, cells=cells, increments=increments).reinitialised(rng)


def _curves(genome: Genome, grid: Grid, inputs: Ints, bins: int, channels: int) -> tuple[Ints, Ints, Floats]:
    each = np.repeat([bins, _FINER * bins], [grid.features, len(genome.derived)])
    return flat_curves(genome.own_grid(grid), inputs, each, channels)


def bins_of(genome: Genome, grid: Grid) -> int:
    """Return the bins of its finest curve of a number, or 0 if it has none."""
    climbs = ~np.isnan(genome.own_grid(grid).knots[genome.cells])
    counts = np.bincount(genome.features, climbs, grid.features)
    most = int(counts[: grid.features].max(initial=0) or counts.max(initial=0) // _FINER)
    return most if most > 1 else 0
