"""A genome laid out in flat, padded memory, as the kernels take it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroevo.network.activations import activation_numbers
from neuroevo.network.compiled import Floats, aligned, f32
from neuroevo.network.genome import Genome, dense
from neuroevo.network.grid import MIDDLE, Grid
from neuroevo.network.simd import CHANNELS, LANES

Records = NDArray[Any]

# `units`, `bias` and `weights` are offsets. `stride` is the width, padded to whole vectors.
LAYER = np.dtype([(name, np.int64) for name in ("width", "stride", "activation", "units", "bias")])
LINK = np.dtype([(name, np.int64) for name in ("source", "target", "weights")])
# `cells` is the feature's first cell in the grid. Its bins `low` to `high` climb, outwards from `middle`.
INPUT = np.dtype([(name, np.uint32) for name in ("feature", "cells", "low", "middle", "high")])
BIN = np.dtype([("knot", f32), ("per_width", f32)])


class Curves(NamedTuple):
    """The input layer. The increments are the first weights, `CHANNELS` to a bin."""

    inputs: Records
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


class Net(NamedTuple):
    """A network and the memory for a batch of rows, whose count is a multiple of 4."""

    weights: Floats
    layers: Records
    links: Records
    batch: int
    units: Floats
    slopes: Floats


def padded(count: int, multiple: int = LANES) -> int:
    return max(1, -(-count // multiple)) * multiple


class Layout:
    """Where each of a genome's arrays lies in a flat vector."""

    def __init__(self, genome: Genome, grid: Grid, batch: int) -> None:
        self.genome = genome
        strides = [padded(width) for width in genome.widths]
        links = sorted(genome.links)
        self._shapes = [
            (padded(len(genome.increments), 2), CHANNELS),
            *((strides[source], strides[target]) for source, target in links),
            *((stride,) for stride in strides[1:]),
        ]
        self._offsets = np.cumsum([0, *(np.prod(shape) for shape in self._shapes)]).tolist()
        activations = activation_numbers(genome.activations)
        units = np.cumsum([0, *strides]) * batch
        biases = [0, *self._offsets[1 + len(links) :]]
        self.curves = _curves(genome, grid, batch)
        self.net = Net(
            self.pack([dense(array) for array in genome.arrays]),
            np.array(list(zip(genome.widths, strides, activations, units, biases, strict=False)), LAYER),
            np.array([(*link, offset) for link, offset in zip(links, self._offsets[1:], strict=False)], LINK),
            batch,
            aligned(units[-1]),
            aligned(units[-1]),
        )

    def views(self, vector: np.ndarray) -> list[np.ndarray]:
        """Return the parts of `vector` that match the genome's arrays, without padding."""
        return [
            vector[start:end].reshape(shape)[tuple(map(slice, array.shape))]
            for array, shape, start, end in zip(
                self.genome.arrays, self._shapes, self._offsets, self._offsets[1:], strict=False
            )
        ]

    def places(self) -> NDArray[np.intp]:
        """Return where each entry of the genome's `vector` lies."""
        return np.concatenate([view.ravel() for view in self.views(np.arange(self._offsets[-1]))])

    def pack(self, arrays: list[Any]) -> Floats:
        vector = aligned(self._offsets[-1])
        for view, array in zip(self.views(vector), arrays, strict=True):
            view[...] = array
        return vector


def _curves(genome: Genome, grid: Grid, batch: int) -> Curves:
    cells, features = genome.cells, genome.features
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
    inputs["low"] = first + 1
    inputs["middle"] = first + 1 + np.bincount(features, grid.shares[cells] < MIDDLE)[genome.inputs]
    inputs["high"] = first + 1 + np.bincount(features, climbs)[genome.inputs]
    bin_of = np.cumsum(np.bincount(cells, minlength=len(grid.knots)), dtype=np.uint32) - np.uint32(1)
    entries = batch * len(inputs)
    heights = aligned((len(cells) + 1) * CHANNELS)  # A curve whose middle is its end reads the zero after it.
    flat = genome.channels == 1 and bool(np.isnan(genome.increments).all())
    visited = np.empty(entries, np.uint32)
    return Curves(inputs, bins, bin_of, genome.channels, flat, heights, visited, aligned(entries))
