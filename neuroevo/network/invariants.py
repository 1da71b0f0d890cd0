"""What must hold of a grid and a genome. The kernels check no bounds, so whatever comes from a file is checked here."""

import numpy as np

from neuroevo.network.activations import ACTIVATIONS
from neuroevo.network.genome import Genome
from neuroevo.network.grid import Grid
from neuroevo.network.scaling import Scaling
from neuroevo.network.simd import CHANNELS


def check_grid(grid: Grid, levels: list[int]) -> None:
    """Raise a `ValueError` unless the grid suits features with these numbers of levels."""
    sizes = np.diff(grid.starts)
    _require(grid.starts.dtype == np.int64 and grid.starts[0] == 0 and sizes.shape == (len(levels),), "features")
    _require(grid.knots.shape == grid.shares.shape == (grid.starts[-1],) and grid.knots.dtype == np.float32, "knots")
    _require(bool(np.all(np.where(levels, sizes == np.add(levels, 1), (sizes >= 3) & (sizes < 1 << 16)))), "cells")
    numeric = np.equal(levels, 0)[grid.owners]
    numeric[grid.starts[:-1]] = False
    _require(np.array_equal(np.isfinite(grid.knots), numeric), "kinds")
    _require(np.array_equal(np.isnan(grid.shares), ~numeric), "shares")


def check_genome(genome: Genome, grid: Grid, outputs: int) -> None:
    """Raise a `ValueError` unless the genome is a network on this grid with this many outputs."""
    cells, widths = genome.cells, genome.widths
    _require(cells.ndim == 1 and bool(np.all(np.diff(cells, prepend=-1) > 0)), "order of bins")
    _require(np.array_equal(genome.features, grid.owners[cells]), "features")
    required = np.isnan(grid.knots)
    required[grid.starts[:-1] + 1] = True
    _require(bool(np.isin(np.flatnonzero(required & np.isin(grid.owners, genome.inputs)), cells).all()), "bins")
    _require(widths[-1] == outputs and all(source < target for source, target in genome.links), "outputs")
    _check_layers(genome)


def check_agent(genome: Genome, scaling: Scaling) -> None:
    """Raise a `ValueError` unless the two make an agent."""
    parts = scaling.centre, scaling.gain, scaling.change_gain
    _require(all(part.shape == genome.inputs.shape and part.dtype == np.float64 for part in parts), "scaling")
    _require(genome.channels <= 2, "channels")
    _check_layers(genome)


def _check_layers(genome: Genome) -> None:
    widths = genome.widths
    _require(
        genome.increments.shape == (len(genome.cells), genome.channels) and 1 <= genome.channels <= CHANNELS, "curves"
    )
    _require(len(widths) == genome.depth + 2 and min(widths[1:]) > 0, "layers")
    _require(all((layer, layer + 1) in genome.links for layer in range(genome.depth + 1)), "chain of layers")
    for (source, target), weights in genome.links.items():
        _require(source >= 0 and target > 0 and weights.shape == (widths[source], widths[target]), "links")
    _require(all(bias.ndim == 1 for bias in genome.biases), "biases")
    _require(set(genome.activations) <= set(ACTIVATIONS), "activations")
    _require(all(array.dtype == np.float32 and not np.isinf(array).any() for array in genome.arrays), "weights")


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(f"inconsistent {what}")
