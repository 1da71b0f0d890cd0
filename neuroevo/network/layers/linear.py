"""Fully connected layers: each sums a bias and the products of its links, and applies its activation."""

from collections.abc import Iterator, Sequence

import numpy as np

from neuroevo.network.activations import ACTIVATIONS, activate
from neuroevo.network.compiled import Floats, aligned, compiled, f32
from neuroevo.network.genome import Genome
from neuroevo.network.memory import Counts, Gradient, Net, Records, padded
from neuroevo.network.simd import multiply, transpose

LINK = np.dtype([(name, np.int64) for name in ("source", "target", "weights")])  # `weights` is an offset.


def shapes(genome: Genome) -> list[tuple[int, ...]]:
    """Return the padded shapes of the links, in order, and then of the biases."""
    strides = [padded(width) for width in genome.widths]
    return [*((strides[source], strides[target]) for source, target in sorted(genome.links)), *zip(strides[1:])]


def lay_out(genome: Genome, offsets: Sequence[int]) -> tuple[Records, Sequence[int]]:
    """Given where each of `shapes` starts, return the links, and where each layer's bias starts."""
    links = [(*link, offset) for link, offset in zip(sorted(genome.links), offsets, strict=False)]
    return np.array(links, LINK), [0, *offsets[len(links) :]]


def scratch(genome: Genome) -> dict[str, Floats]:
    """Return its fields of a `Gradient`."""
    largest = max(padded(len(weights)) * padded(weights.shape[1]) for weights in genome.links.values())
    return {"transposed": aligned(largest), "zeros": aligned(padded(max(genome.widths))), "ones": np.ones(1, f32)}


@compiled
def forward(net: Net, index: int) -> None:
    """Compute one layer from the layers that feed it."""
    layer = net.layers[index]
    span = slice(layer.units, layer.units + net.batch * layer.stride)
    units, start, start_row = net.units[span], net.weights[layer.bias :], 0
    for link in net.links:
        if link.target == index:
            source = net.layers[link.source]
            shape = (net.batch, source.width, layer.stride)
            sources, weights = net.units[source.units :], net.weights[link.weights :]
            multiply(units, layer.stride, start, start_row, sources, source.stride, np.intp(1), weights, shape)
            start, start_row = units, layer.stride
    if index < len(net.layers) - 1:
        activate(layer.activation, units, net.slopes[span])


@compiled
def backward(net: Net, gradient: Gradient, index: int, sloped: bool) -> None:
    """Write the derivative by each unit of a layer, before its activation, from the layers that it feeds."""
    layer = net.layers[index]
    span = slice(layer.units, layer.units + net.batch * layer.stride)
    delta, start, start_row = gradient.units[span], gradient.zeros, 0
    for link in net.links:
        if link.source == index:
            target = net.layers[link.target]
            transpose(gradient.transposed, net.weights[link.weights :], layer.stride, target.stride)
            shape, above = (net.batch, target.width, layer.stride), gradient.units[target.units :]
            multiply(
                delta, layer.stride, start, start_row, above, target.stride, np.intp(1), gradient.transposed, shape
            )
            start, start_row = delta, layer.stride
    if sloped:
        slopes = net.slopes[span]
        for i in range(len(delta)):
            delta[i] *= slopes[i]


@compiled
def weight_gradient(net: Net, gradient: Gradient) -> None:
    """Write the derivative by each connection and bias."""
    zeros, repeat, step = gradient.zeros, np.intp(0), np.intp(1)
    for link in net.links:
        source, target = net.layers[link.source], net.layers[link.target]
        out, units, delta = gradient.weights[link.weights :], net.units[source.units :], gradient.units[target.units :]
        shape = (source.width, net.batch, target.stride)
        multiply(out, target.stride, zeros, repeat, units, step, source.stride, delta, shape)
    for layer in net.layers[1:]:
        out, delta = gradient.weights[layer.bias :], gradient.units[layer.units :]
        multiply(out, repeat, zeros, repeat, gradient.ones, repeat, repeat, delta, (step, net.batch, layer.stride))


def counts(genome: Genome) -> Counts:
    strides = [padded(width) for width in genome.widths]
    products = sum(genome.widths[source] * strides[target] for source, target in genome.links)
    return Counts(0, sum(strides[1:]), products, products)


def checks(genome: Genome) -> Iterator[tuple[bool, str]]:
    """Yield whether each thing holds, and its name. Each check relies on those before it."""
    widths = genome.widths
    yield len(widths) == genome.depth + 2 and min(widths[1:]) > 0, "layers"
    yield all((layer, layer + 1) in genome.links for layer in range(genome.depth + 1)), "chain of layers"
    for (source, target), weights in genome.links.items():
        yield source >= 0 and target > 0 and weights.shape == (widths[source], widths[target]), "links"
    yield all(bias.ndim == 1 for bias in genome.biases), "biases"
    yield set(genome.activations) <= set(ACTIVATIONS), "activations"
