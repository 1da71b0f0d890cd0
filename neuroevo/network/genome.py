"""The genome: one network's topology, weights and training settings, as an immutable value."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from neuroevo.network.caching import Caching
from neuroevo.network.compiled import Floats, Ints, f32
from neuroevo.network.derived import Derived, extended
from neuroevo.network.grid import Grid
from neuroevo.network.scaling import Scaling

ABSENT = f32(np.nan)
"""Stands where a weight has been pruned, so that the mask travels with the weights. A zero can still learn."""

Link = tuple[int, int]


@dataclass(frozen=True)
class Training:
    """How a genome is trained."""

    steps: int = 500
    batch: int = 128
    rate: float = 0.01
    curve_rate: float = 1.0
    """The curves' learning rate, as a multiple of `rate`."""
    decay: float = 0.0
    l1: float = 0.0
    """The L1 penalty on connections."""
    curve_l1: float = 0.0
    dropout: float = 0.0
    noise: float = 0.0
    """The standard deviation of the noise added to the input layer."""
    input_dropout: float = 0.0
    curve_start: float = 0.0
    """How far untrained curves are from flat: the last channel follows the value's rank, and all wander a little."""
    size: int = 0
    """Training prunes the network to this many weights. 0 prunes nothing."""
    epochs: float = 0.0
    """What it asks for, from which a search derives `steps`."""
    samples: int = 0
    """In an agent: the weight vectors that a generation of CMA-ES tries, and the episodes that each plays."""
    episodes: int = 1
    derive: int = 0
    combine: int = 0
    """How many new derived inputs to look for before training: in its residuals, and in its own slopes."""


@dataclass(frozen=True, eq=False, repr=False)
class Genome(Caching):
    """A layered network: its topology, its weights and how it is trained. Its methods return a new one.

    Layer 0 has `channels` units for each input. Each is a learned curve of that input, and the first also carries the
    input's scaled value. A curve is a run of bins: a level, or "missing", takes its increment as its value; a number
    climbs by each bin's increment on the way out from its median. The last layer holds the outputs, and is linear.

    An agent has no curves. If it has memory, each input's second channel is that input's change since the last step.

    Attributes:
        inputs: The positions of the features that it reads. Its derived inputs are numbered after the table's.
        derived: Its derived inputs, such as the ratio of two columns.
        hidden: The number of units in each hidden layer.
        activations: The name of each hidden layer's activation.
        size: The number of weights that are not zero, and of operations in its derived inputs.
        weights: All its weights, as one flat vector.
    """

    features: Ints
    """The feature that each bin belongs to, ascending."""
    cells: Ints
    """The cell of the grid at which each bin starts."""
    increments: Floats
    """(bins, channels)"""
    links: dict[Link, Floats]
    """(source layer, target layer) -> (source units, target units). Each layer feeds the next; a longer link is a skip.
    In an agent, a link that does not lead forwards is recurrent: it reads its source as it was a step ago."""
    biases: tuple[Floats, ...]
    """One vector for each layer after the inputs."""
    activations: tuple[str, ...]
    """One for each hidden layer."""
    training: Training = Training()
    scaling: Scaling | None = None
    """How an agent's inputs are scaled. A table's are scaled by its encoder."""
    derived: tuple[Derived, ...] = ()
    """The last of its inputs."""

    @cached_property
    def inputs(self) -> Ints:
        """The features that the network reads."""
        return self.features[np.diff(self.features, prepend=-1) > 0]

    @property
    def plain_inputs(self) -> Ints:
        """The table's features that it reads as they are."""
        return self.inputs[: len(self.inputs) - len(self.derived)]

    @cached_property
    def sources(self) -> Ints:
        """The table's features that it reads, as they are or through derived inputs."""
        operands = [column.feature for one in self.derived for column in one.term.columns]
        return np.union1d(self.plain_inputs, np.array(operands, self.inputs.dtype))

    def own_grid(self, grid: Grid) -> Grid:
        """Return a table's grid with the cells of its derived inputs."""
        return extended(grid, self.derived)

    def input_names(self, names: Sequence[str]) -> list[str]:
        """Return the name of each of its inputs, given those of the table's features."""
        return [*(names[feature] for feature in self.plain_inputs), *(one.term.name(names) for one in self.derived)]

    @property
    def channels(self) -> int:
        return self.increments.shape[1]

    @property
    def depth(self) -> int:
        """The number of hidden layers."""
        return len(self.activations)

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """The number of units in each layer, from the inputs to the outputs."""
        return (len(self.inputs) * self.channels, *map(len, self.biases))

    @property
    def hidden(self) -> tuple[int, ...]:
        return self.widths[1:-1]

    @property
    def arrays(self) -> list[Floats]:
        """All weights: the curves, the links in order, then the biases."""
        return [self.increments, *(self.links[link] for link in sorted(self.links)), *self.biases]

    @cached_property
    def size(self) -> int:
        """The number of non-zero weights, biases and curve values, and of operations in derived inputs."""
        return sum(int(np.count_nonzero(live(array))) for array in self.arrays) + sum(one.size for one in self.derived)

    @property
    def weights(self) -> Floats:
        """A copy of the weights, biases and curve values, as one flat vector. Pruned ones are left out."""
        return (vector := self.vector())[~np.isnan(vector)]

    def with_weights(self, weights: ArrayLike) -> Genome:
        """Return the same topology with other `weights`: finite numbers, as many as it has now and in that order."""
        vector, weights = self.vector(), np.asarray(weights, f32)
        present = ~np.isnan(vector)
        if weights.shape != (count := int(present.sum()),) or not np.isfinite(weights).all():
            raise ValueError(f"with_weights takes a flat vector of {count} finite numbers")
        vector[present] = weights
        return self.with_vector(vector)

    def copy(self) -> Genome:
        """Return one that shares no array with this."""
        return deepcopy(replace(self))

    def reinitialised(self, rng: Generator, outputs: Floats | None = None) -> Genome:
        """Return the same topology with untrained weights drawn from `rng`, and outputs that start near `outputs`."""

        def draw(link: Link, weights: Floats) -> Floats:
            fan_in = len(weights) if link[0] else len(self.inputs)
            scale = f32(0.2 if link[1] > self.depth else 1)
            return 0 * weights + scale * random_weights(weights.shape, fan_in, rng)  # What is absent stays so.

        last = self.biases[-1] if outputs is None else outputs.astype(f32)
        biases = (*(random_weights((width,), 12, rng) for width in self.hidden), last)
        curves = random_curves(self.features, self.channels, rng)
        increments = 0 * self.increments + f32(self.training.curve_start) * curves
        return replace(self.map_links(draw), increments=increments, biases=biases)

    def __repr__(self) -> str:
        return (
            f"Genome({len(self.inputs)} inputs, hidden={self.hidden}, activations={self.activations}, size={self.size})"
        )

    def with_arrays(self, arrays: Sequence[Floats]) -> Genome:
        """Return the same topology with other weights, given in the order of `arrays`."""
        links = dict(zip(sorted(self.links), arrays[1:], strict=False))
        return replace(self, increments=arrays[0], links=links, biases=tuple(arrays[1 + len(links) :]))

    def vector(self) -> Floats:
        return np.concatenate([array.ravel() for array in self.arrays])

    def with_vector(self, vector: Floats) -> Genome:
        """Return the same topology with other weights, given as by `vector`."""
        arrays = self.arrays
        parts = np.split(vector.astype(f32), np.cumsum([array.size for array in arrays[:-1]]))
        return self.with_arrays([part.reshape(array.shape) for part, array in zip(parts, arrays, strict=True)])

    def trained_with(self, **settings: float) -> Genome:
        return replace(self, training=replace(self.training, **settings))  # type: ignore[arg-type]

    def scaled(self, factor: float) -> Genome:
        """Return the network whose outputs are `factor` times these."""
        genome = self.map_links(lambda link, weights: f32(factor) * weights if link[1] > self.depth else weights)
        return replace(genome, biases=(*self.biases[:-1], f32(factor) * self.biases[-1]))

    def map_links(self, change: Callable[[Link, Floats], Floats]) -> Genome:
        # Sums depend on the order in memory, and one that has been saved or sent is always in C's.
        return replace(self, links={link: np.ascontiguousarray(change(link, w)) for link, w in self.links.items()})


def live(weights: Floats) -> NDArray[np.bool_]:
    """Mark the weights that are neither absent nor zero."""
    return np.abs(weights) > 0


def dense(weights: Floats) -> Floats:
    """Return the weights with zeros for the absent ones."""
    return np.where(np.isnan(weights), f32(0), weights)


def random_weights(shape: tuple[int, ...], fan_in: int, rng: Generator) -> Floats:
    """Return weights under which a unit with `fan_in` sources keeps about their spread."""
    return (rng.random(shape, f32) - f32(0.5)) * f32(np.sqrt(12 / max(fan_in, 1)))


def random_curves(features: Ints, channels: int, rng: Generator) -> Floats:
    """Return increments for the bins of `features` under which the last channel rises, and all wander a little."""
    bins = np.bincount(features)[features, None].astype(f32)
    increments = f32(0.4) * rng.standard_normal((len(features), channels), f32) / np.sqrt(bins)
    increments[:, -1:] += 3 / bins
    increments[np.diff(features, prepend=-1) > 0] = 0  # A missing value that training never meets counts as typical.
    return increments


def flat_curves(grid: Grid, inputs: Ints, bins: int | Ints, channels: int) -> tuple[Ints, Ints, Floats]:
    """Return the features, cells and increments of curves that are zero everywhere. With no `bins`, numbers get
    none."""
    cells = grid.coarse(np.broadcast_to(bins, grid.features)[grid.owners])
    cells = cells[np.isin(grid.owners[cells], inputs)]
    features = grid.owners[cells]
    increments = np.zeros((len(cells), channels), f32)
    # A curve of one bin would only repeat the scaled value.
    increments[~np.isnan(grid.knots[cells]) & (np.bincount(features)[features] == 2)] = ABSENT
    return features, cells, increments


def new_genome(
    grid: Grid,
    outputs: Floats,
    rng: Generator,
    *,
    hidden: Sequence[int] = (),
    activations: Sequence[str] = (),
    inputs: Ints | None = None,
    bins: int = 0,
    channels: int = 1,
    skip: bool = False,
    training: Training = Training(),
) -> Genome:
    """Return an untrained network whose outputs start near `outputs`. It reads all features unless given `inputs`."""
    inputs = np.arange(grid.features) if inputs is None else inputs
    widths = [len(inputs) * channels, *hidden, len(outputs)]
    last = len(widths) - 1
    pairs = [(layer, layer + 1) for layer in range(last)] + [(0, last)] * skip
    links = {(source, target): np.zeros((widths[source], widths[target]), f32) for source, target in pairs}
    biases = tuple(np.zeros(width, f32) for width in widths[1:])
    blank = Genome(*flat_curves(grid, inputs, bins, channels), links, biases, tuple(activations), training)
    return blank.reinitialised(rng, outputs)
