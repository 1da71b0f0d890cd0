"""The compiled forward pass."""

import numpy as np

from neuroevo.network.activations import activate
from neuroevo.network.compiled import Floats, Ints, compiled, f32
from neuroevo.network.grid import Rows
from neuroevo.network.layout import Curves, Net
from neuroevo.network.simd import CHANNELS, add_scaled, multiply

_FIRST_CHANNEL = np.eye(1, CHANNELS, dtype=f32)[0]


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
def read_inputs(net: Net, curves: Curves, rows: Rows, batch: Ints) -> None:
    """Fill the input layer from the rows numbered in `batch`."""
    if curves.flat:
        _copy_inputs(net, curves, rows, batch)
        return
    units, stride, count = net.units, net.layers[0].stride, len(curves.inputs)
    for b in range(len(batch)):
        values, cells = rows.values[batch[b]], rows.cells[batch[b]]
        visited, along = curves.visited[b * count :], curves.along[b * count :]
        for i in range(count):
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
def feed(net: Net, index: int) -> None:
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
def forward(net: Net, curves: Curves, rows: Rows, numbers: Ints, out: Floats) -> None:
    """Write the outputs for the rows in `numbers` to `out`, of shape (rows, outputs)."""
    last = net.layers[-1]
    sum_increments(curves, net.weights)
    for start in range(0, len(numbers), net.batch):
        batch = numbers[start : start + net.batch]
        read_inputs(net, curves, rows, batch)
        for index in range(1, len(net.layers)):
            feed(net, index)
        for b in range(len(batch)):
            for k in range(last.width):
                out[start + b, k] = net.units[last.units + b * last.stride + k]
