"""Random genomes, and a plain NumPy network in float64 to check the kernels against."""

import numpy as np
from hypothesis import strategies as st

from neuroevo.network.activations import ACTIVATIONS
from neuroevo.network.genome import Training, new_genome
from neuroevo.network.grid import Grid

LEVELS = [0, 4, 0, 0, 7, 0]
FUNCTIONS = {
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "smooth_relu": lambda x: x * (1 + x / np.sqrt(2 + x * x)) / 2,
    "tanh": np.tanh,
    "logistic": lambda x: (1 + np.tanh(x / 2)) / 2,
    "sin": np.sin,
}


def make_matrix(rows, seed, spread=1.0):
    """Numbers, categories, a flag, a number with many ties, and missing values."""
    rng = np.random.default_rng(seed)
    matrix = spread * rng.normal(size=(rows, len(LEVELS)))
    matrix[:, 1], matrix[:, 4] = rng.integers(4, size=rows), rng.integers(7, size=rows)
    matrix[:, 2], matrix[:, 3] = np.sign(matrix[:, 2]), np.maximum(matrix[:, 3], 0).round(1)
    matrix[rng.random(matrix.shape) < 0.05] = np.nan
    return matrix.astype(np.float32)


GRID = Grid.fit(make_matrix(400, 0), LEVELS)
MATRIX = make_matrix(36, 1, spread=2.0)  # wider, so that some values lie beyond the outermost knots
ROWS = GRID.locate(MATRIX)


@st.composite
def genomes(draw, activations=tuple(ACTIVATIONS), outputs=(1, 3, 18)):
    """Genomes of every shape, with random curves and some weights pruned."""
    rng = np.random.default_rng(draw(st.integers(0, 1 << 30)))
    hidden = draw(st.lists(st.sampled_from([1, 3, 16, 21, 40, 70, 115]), max_size=3))
    genome = new_genome(
        GRID,
        np.zeros(draw(st.sampled_from(outputs))),
        rng,
        hidden=hidden,
        activations=[draw(st.sampled_from(activations)) for _ in hidden],
        inputs=np.flatnonzero(rng.random(len(LEVELS)) < draw(st.sampled_from([1, 0.6]))),
        bins=draw(st.sampled_from([0, 3, 16, 256])),
        channels=draw(st.sampled_from([1, 2, 3, 8])),
        skip=draw(st.booleans()),
        training=Training(batch=len(MATRIX)),
    )
    weights = genome.vector() + rng.normal(0, 0.1, len(genome.vector()))
    weights[rng.random(len(weights)) < draw(st.sampled_from([0, 0.3, 0.9]))] = np.nan
    if draw(st.sampled_from([False, False, False, True])):
        weights[: genome.increments.size] = np.nan
    return genome.with_vector(weights)


def reference(genome, matrix, arrays=None):
    """Return the outputs, as the genome's docstring defines them. `arrays` stand in for its weights."""
    increments, *rest = (np.nan_to_num(array.astype(float)) for array in arrays or genome.arrays)
    links, biases = dict(zip(sorted(genome.links), rest, strict=False)), rest[len(genome.links) :]
    inputs = [_curves(genome, increments, feature, matrix[:, feature].astype(float)) for feature in genome.inputs]
    layers = [np.hstack([np.empty((len(matrix), 0)), *inputs])]
    for index, (bias, activation) in enumerate(zip(biases, [*genome.activations, "identity"], strict=True), 1):
        total = bias + sum(layers[source] @ weights for (source, target), weights in links.items() if target == index)
        layers.append(FUNCTIONS[activation](total))
    return layers[-1]


def _curves(genome, increments, feature, values):
    cells, increments, missing = (
        genome.cells[genome.features == feature],
        increments[genome.features == feature],
        np.isnan(values),
    )
    if LEVELS[feature]:
        return increments[np.where(missing, 0, values + 1).astype(int)]
    knots = GRID.knots[[*cells[1:], GRID.starts[feature + 1] - 1]]
    heights = np.vstack([0 * increments[0], increments[1:].cumsum(axis=0)])
    heights -= heights[np.count_nonzero(GRID.shares[cells[1:]] < 0.45)]
    channels = np.column_stack([np.interp(values, knots, column) for column in heights.T])
    channels[:, 0] += values
    return np.where(missing[:, None], increments[0], channels)
