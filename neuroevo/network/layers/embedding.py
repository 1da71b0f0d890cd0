"""The input layer: a piecewise-linear embedding, or curve, of each feature.

Gorishniy, Rubachev and Babenko (2022), "On embeddings for numerical features in tabular deep learning".
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroevo.network.compiled import Floats, Ints, aligned, compiled, f32
from neuroevo.network.genome import Genome, dense, live
from neuroevo.network.grid import MIDDLE, Grid, Rows
from neuroevo.network.memory import Counts, Gradient, Net, Records, padded
from neuroevo.network.simd import CHANNELS, add_scaled

# `cells` is the feature's first cell in the grid. Its bins `low` to `high` climb, outwards from `middle`.
INPUT = np.dtype([(name, np.uint32) for name in ("feature", "cells", "low", "middle", "high")])
BIN = np.dtype([("knot", f32), ("per_width", f32)])
_FIRST_CHANNEL = np.eye(1, CHANNELS, dtype=f32)[0]


class Curves(NamedTuple):
    """The input layer. The increments are the first weights, `CHANNELS` to a bin."""

    inputs: Records
    plain: int
    """So many inputs are the table's features. The `feature` of each of the others is its place among those."""
    bins: Records
    bin_of: NDArray[np.uint32]
    """The bin that covers each cell of the grid."""
    channels: int
    flat: bool
    """Whether every curve is absent, so that the input layer is just the values."""
    heights: Floats
    """The height at which each bin starts."""
    visited: NDArray[np.uint32]
    """The bin that each entry of the batch fell on, and how far along it."""
    along: Floats


def shapes(genome: Genome) -> list[tuple[int, ...]]:
    """Return the padded shape of the increments."""
    return [(padded(len(genome.increments), 2), CHANNELS)]


def lay_out(genome: Genome, grid: Grid, batch: int) -> Curves:
    cells, features, grid = genome.cells, genome.features, genome.own_grid(grid)
    knots = grid.knots[cells]
    climbs = ~np.isnan(knots)
    ends = np.minimum(np.append(cells[1:], len(grid.knots)), grid.starts[features + 1] - 1)
    bins = np.empty(len(cells), BIN)
    # Levels and missing values are given the value 0, which lies at the far end of a bin from -1 to 0.
    bins["knot"] = np.where(climbs, knots, -1)
    bins["per_width"] = np.where(climbs, 1 / np.maximum(grid.knots[ends] - knots, 1e-20), 1)

    inputs = np.empty(len(genome.inputs), INPUT)
    first = np.searchsorted(features, genome.inputs)
    inputs["feature"], inputs["cells"] = genome.inputs, grid.starts[genome.inputs]
    inputs["feature"][len(genome.plain_inputs) :] = np.arange(len(genome.derived))
    inputs["low"] = first + 1
    inputs["middle"] = first + 1 + np.bincount(features, grid.shares[cells] < MIDDLE)[genome.inputs]
    inputs["high"] = first + 1 + np.bincount(features, climbs)[genome.inputs]
    bin_of = np.cumsum(np.bincount(cells, minlength=len(grid.knots)), dtype=np.uint32) - np.uint32(1)
    entries = batch * len(inputs)
    heights = aligned((len(cells) + 1) * CHANNELS)  # A curve whose middle is its end reads the zero after it.
    flat = genome.channels == 1 and not genome.derived and bool(np.isnan(genome.increments).all())
    visited, plain = np.empty(entries, np.uint32), len(genome.plain_inputs)
    return Curves(inputs, plain, bins, bin_of, genome.channels, flat, heights, visited, aligned(entries))


def scratch(genome: Genome) -> dict[str, Floats]:
    """Return its fields of a `Gradient`."""
    return {"heights": aligned(CHANNELS * len(genome.increments))}


def paces(genome: Genome, grid: Grid) -> Floats:
    """Slow the bins of a fine curve, whose steps add up along it."""
    climbs = ~np.isnan(genome.own_grid(grid).knots[genome.cells])
    bins = np.bincount(genome.features, climbs)[genome.features]
    return (genome.training.curve_rate / np.sqrt(np.where(climbs, bins, 1))).astype(f32)


@compiled
def sum_increments(curves: Curves, increments: Floats) -> None:
    """Work out the height at which each bin starts. A curve is zero at the start of its middle bin."""
    heights = curves.heights
    for curve in curves.inputs:
        for at in range(CHANNELS * (curve.middle + 1), CHANNELS * curve.high, CHANNELS):
            add_scaled(heights, at, heights, at - CHANNELS, 1.0, increments, at - CHANNELS)
        for at in range(CHANNELS * (curve.middle - 1), CHANNELS * (curve.low - 1), -CHANNELS):
            add_scaled(heights, at, heights, at + CHANNELS, -1.0, increments, at)


@compiled
def forward(net: Net, curves: Curves, rows: Rows, batch: Ints) -> None:
    """Fill the input layer from the rows numbered in `batch`."""
    if curves.flat:
        _copy_inputs(net, curves, rows, batch)
        return
    units, stride, count = net.units, net.layers[0].stride, len(curves.inputs)
    for b in range(len(batch)):
        values, cells = rows.values[batch[b]], rows.cells[batch[b]]
        visited, along = curves.visited[b * count :], curves.along[b * count :]
        for i in range(count):
            if i == curves.plain:
                values, cells = rows.derived_values[batch[b]], rows.derived_cells[batch[b]]
            curve = curves.inputs[i]
            value, index = values[curve.feature], curves.bin_of[curve.cells + cells[curve.feature]]
            bin = curves.bins[index]
            share = min(max((value - bin.knot) * bin.per_width, f32(0)), f32(1))
            # Channels beyond the genome's spill zeros over units that are written later.
            at = b * stride + i * curves.channels
            add_scaled(units, at, curves.heights, CHANNELS * index, share, net.weights, CHANNELS * index)
            add_scaled(units, at, units, at, value, _FIRST_CHANNEL, 0)
            visited[i], along[i] = index, share


@compiled
def _copy_inputs(net: Net, curves: Curves, rows: Rows, batch: Ints) -> None:
    for b in range(len(batch)):
        values, units = rows.values[batch[b]], net.units[b * net.layers[0].stride :]
        if len(curves.inputs) == len(values):
            for i in range(len(values)):
                units[i] = values[i]
        else:
            for i in range(len(curves.inputs)):
                units[i] = values[curves.inputs[i].feature]


@compiled
def backward(net: Net, curves: Curves, gradient: Gradient) -> None:
    """Write the derivative by each increment, from that by the input layer."""
    increments, heights, count = gradient.weights, gradient.heights, len(curves.inputs)
    for i in range(len(heights)):
        increments[i] = heights[i] = 0
    for b in range(net.batch):
        visited, along, row = curves.visited[b * count :], curves.along[b * count :], b * net.layers[0].stride
        for i in range(count):
            at, unit = CHANNELS * visited[i], row + i * curves.channels
            add_scaled(increments, at, increments, at, along[i], gradient.units, unit)
            add_scaled(heights, at, heights, at, 1.0, gradient.units, unit)
    # An increment also moves every bin that lies further out from the middle.
    for curve in curves.inputs:
        for at in range(CHANNELS * (curve.high - 2), CHANNELS * (curve.middle - 1), -CHANNELS):
            add_scaled(increments, at, increments, at, 1.0, heights, at + CHANNELS)
            add_scaled(heights, at, heights, at, 1.0, heights, at + CHANNELS)
        for at in range(CHANNELS * curve.low, CHANNELS * curve.middle, CHANNELS):
            if at > CHANNELS * curve.low:
                add_scaled(heights, at, heights, at, 1.0, heights, at - CHANNELS)
            add_scaled(increments, at, increments, at, -1.0, heights, at)


def counts(genome: Genome) -> Counts:
    return Counts(len(genome.inputs), padded(genome.widths[0]), 0, CHANNELS * len(genome.increments))


def checks(genome: Genome) -> Iterator[tuple[bool, str]]:
    """Yield whether each thing holds, and its name. Each check relies on those before it."""
    yield genome.increments.shape == (len(genome.cells), genome.channels) and 1 <= genome.channels <= CHANNELS, "curves"


def grid_checks(genome: Genome, grid: Grid) -> Iterator[tuple[bool, str]]:
    """Yield those checks that hold only where there is a grid, which an agent lacks."""
    cells, own = genome.cells, np.arange(len(genome.derived)) + grid.features
    grid = genome.own_grid(grid)
    yield cells.ndim == 1 and bool(np.all(np.diff(cells, prepend=-1) > 0)), "order of bins"
    yield np.array_equal(genome.features, grid.owners[cells]), "features"
    yield np.array_equal(genome.inputs[len(genome.plain_inputs) :], own), "numbers of derived inputs"
    required = np.isnan(grid.knots)
    required[grid.starts[:-1] + 1] = True
    yield bool(np.isin(np.flatnonzero(required & np.isin(grid.owners, genome.inputs)), cells).all()), "bins"


def varying_units(genome: Genome, grid: Grid) -> NDArray[np.bool_]:
    """Mark the units of the input layer that are not always zero."""
    varying = np.logical_or.reduceat(live(genome.increments), np.searchsorted(genome.features, genome.inputs))
    varying[:, 0] |= ~genome.own_grid(grid).is_category[genome.inputs]
    return varying.ravel()


def points(genome: Genome, grid: Grid, feature: int, channels: NDArray[np.bool_]) -> tuple[np.ndarray, ...]:
    """Return the knots at which some channels of a feature bend, their values there, and their values if it is missing.

    A category has no knots, and a row of values for each level.
    """
    own, grid = slice(*np.searchsorted(genome.features, [feature, feature + 1])), genome.own_grid(grid)
    increments, cells = dense(genome.increments[own][:, channels]), genome.cells[own][1:]
    missing, increments = increments[0], increments[1:]
    if np.isnan(grid.knots[cells[0]]):
        return np.zeros(0), increments, missing
    knots = grid.knots[np.append(cells, grid.starts[feature + 1] - 1)]
    values = np.cumsum(np.pad(increments, ((1, 0), (0, 0))), axis=0, dtype=float)
    values -= values[grid.middle(cells)]
    climbs = np.pad(increments.any(axis=1), 1)
    bends = climbs[:-1] | climbs[1:]
    return knots[bends], values[bends], missing
