"""The compiled backward pass: from a batch's outputs to the gradient of its loss."""

from typing import NamedTuple

import numpy as np

from neuroevo.network.compiled import Floats, compiled
from neuroevo.network.layout import Curves, Net
from neuroevo.network.simd import CHANNELS, add_scaled, multiply, transpose


class Gradient(NamedTuple):
    """The gradient, and the memory that it takes to find it."""

    weights: Floats
    units: Floats
    heights: Floats
    transposed: Floats
    zeros: Floats
    ones: Floats


@compiled
def layer_gradient(net: Net, gradient: Gradient, index: int, sloped: bool) -> None:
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


@compiled
def curve_gradient(net: Net, curves: Curves, gradient: Gradient) -> None:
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
