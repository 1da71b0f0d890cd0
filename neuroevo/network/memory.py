"""The flat, padded memory that all kinds of layer share."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroevo.network.compiled import Floats
from neuroevo.network.simd import LANES

Records = NDArray[Any]

# `units` and `bias` are offsets. `stride` is the width, padded to whole vectors.
LAYER = np.dtype([(name, np.int64) for name in ("width", "stride", "activation", "units", "bias")])


class Net(NamedTuple):
    """A network and the memory for a batch of rows, whose count is a multiple of 4."""

    weights: Floats
    layers: Records
    links: Records
    batch: int
    units: Floats
    slopes: Floats


class Gradient(NamedTuple):
    """The gradient, and the memory that it takes to find it."""

    weights: Floats
    units: Floats
    heights: Floats
    transposed: Floats
    zeros: Floats
    ones: Floats


class Counts(NamedTuple):
    """What one row's forward pass goes through, and the weights in memory."""

    inputs: int
    units: int
    products: int
    weights: int


def padded(count: int, multiple: int = LANES) -> int:
    return max(1, -(-count // multiple)) * multiple
