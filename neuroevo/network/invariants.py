"""What must hold of a grid and a genome. The kernels check no bounds, so whatever comes from a file is checked here."""

from itertools import chain

import numpy as np

from neuroevo.network import derived
from neuroevo.network.genome import Genome
from neuroevo.network.grid import Grid
from neuroevo.network.layers import embedding, linear
from neuroevo.network.scaling import Scaling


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
    for one in genome.derived:
        for check in derived.checks(one, grid):
            _require(*check)
        check_grid(one.grid, [one.term.levels])
    for check in embedding.grid_checks(genome, grid):
        _require(*check)
    _require(genome.widths[-1] == outputs and all(source < target for source, target in genome.links), "outputs")
    _check_layers(genome)


def check_agent(genome: Genome, scaling: Scaling) -> None:
    """Raise a `ValueError` unless the two make an agent."""
    parts = scaling.centre, scaling.gain, scaling.change_gain
    _require(all(part.shape == genome.inputs.shape and part.dtype == np.float64 for part in parts), "scaling")
    _require(genome.channels <= 2 and not genome.derived, "channels")
    _check_layers(genome)


def _check_layers(genome: Genome) -> None:
    for check in chain(embedding.checks(genome), linear.checks(genome)):
        _require(*check)
    _require(all(array.dtype == np.float32 and not np.isinf(array).any() for array in genome.arrays), "weights")


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(f"inconsistent {what}")
