"""A genome laid out in flat, padded memory, as the kernels take it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroevo.network.activations import activation_numbers
from neuroevo.network.compiled import Floats, aligned
from neuroevo.network.genome import Genome, dense
from neuroevo.network.grid import Grid
from neuroevo.network.layers import embedding, linear
from neuroevo.network.memory import LAYER, Net, padded


class Layout:
    """Where each of a genome's arrays lies in a flat vector."""

    def __init__(self, genome: Genome, grid: Grid, batch: int) -> None:
        self.genome = genome
        strides = [padded(width) for width in genome.widths]
        self._shapes = embedding.shapes(genome) + linear.shapes(genome)
        self._offsets = np.cumsum([0, *(np.prod(shape) for shape in self._shapes)]).tolist()
        activations = activation_numbers(genome.activations)
        units = np.cumsum([0, *strides]) * batch
        links, biases = linear.lay_out(genome, self._offsets[1:])
        self.curves = embedding.lay_out(genome, grid, batch)
        self.net = Net(
            self.pack([dense(array) for array in genome.arrays]),
            np.array(list(zip(genome.widths, strides, activations, units, biases, strict=False)), LAYER),
            links,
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
