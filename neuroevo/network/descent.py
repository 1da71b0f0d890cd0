"""The compiled training loop: AdamW with a proximal L1 penalty, dropout and input noise."""

from typing import NamedTuple

import numpy as np

from neuroevo.network.backward import Gradient, Targets, blame_curves, blame_layer, blame_outputs, blame_weights
from neuroevo.network.compiled import Floats, Ints, compiled, f32
from neuroevo.network.forward import feed, read_inputs, sum_rises
from neuroevo.network.grid import Rows
from neuroevo.network.layout import Curves, Net

BETAS = 0.9, 0.98
NOISE = np.random.default_rng(0).random(1 << 14, f32)
"""Uniform numbers, read from a random place: far cheaper than drawing one for each unit."""
_NOISE_RUN = len(NOISE) // 2


class Descent(NamedTuple):
    """The state and settings of one network's training."""

    paces: Floats
    """Each weight's share of the learning rate. 0 for an absent weight and for padding."""
    moments: Floats
    squares: Floats
    order: Ints
    """The training rows, shuffled as training goes."""
    batch: Ints
    random: Ints
    """The state of the random stream, in an array of one."""
    uniform: Floats
    learns_curves: bool
    decay: float
    l1: float
    curve_l1: float
    dropout: float
    noise: float
    input_dropout: float
    clip: float


@compiled
def _below(random: Ints, bound: int) -> int:
    """Draw an integer from [0, bound), with Knuth's 64-bit linear congruential generator."""
    random[0] = random[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.intp((random[0] >> np.uint64(32)) * np.uint64(bound) >> np.uint64(32))  # type: ignore[return-value]


@compiled
def _draw_batch(order: Ints, batch: Ints, random: Ints, step: int) -> None:
    """Go on with a Fisher-Yates shuffle, so that each epoch has every row once."""
    at = step * len(batch) % len(order)
    for b in range(len(batch)):
        other = at + _below(random, len(order) - at)
        batch[b], order[other] = order[other], order[at]
        order[at] = batch[b]
        at = at + 1 if at + 1 < len(order) else 0


@compiled
def _disturb(net: Net, descent: Descent, index: int) -> None:
    """Add noise to the input layer, or drop units of a hidden one."""
    layer = net.layers[index]
    end = layer.units + net.batch * layer.stride
    spread, dropout = f32(descent.noise * 12**0.5), f32(descent.dropout if index else descent.input_dropout)
    for start in range(layer.units, end, _NOISE_RUN):
        units, slopes = net.units[start : min(start + _NOISE_RUN, end)], net.slopes[start:]
        uniform = descent.uniform[_below(descent.random, _NOISE_RUN) :]
        if index == 0:
            for i in range(len(units)):
                units[i] += spread * (uniform[i] - f32(0.5))
                slopes[i] = 1
            uniform = descent.uniform[_below(descent.random, _NOISE_RUN) :]
        if dropout > 0:
            for i in range(len(units)):
                kept = f32(uniform[i] >= dropout) / (f32(1) - dropout)
                units[i] *= kept
                slopes[i] *= kept


@compiled
def _adam(weights: Floats, gradient: Floats, descent: Descent, span: slice, step: int, rates: tuple) -> None:
    """Update a span of the weights. `rates` are the learning rate, the weight decay and the L1 penalty."""
    weights, gradient, paces = weights[span], gradient[span], descent.paces[span]
    moments, squares = descent.moments[span], descent.squares[span]
    rate, decay, l1 = f32(rates[0]), f32(rates[1]), f32(rates[2])
    first, second = f32(1 / (1 - BETAS[0] ** (step + 1))), f32(1 / (1 - BETAS[1] ** (step + 1)))
    for i in range(len(weights)):
        # The tiny constants keep the averages of a zero gradient from sinking into slow denormal numbers.
        moment = f32(BETAS[0]) * moments[i] + f32(1 - BETAS[0]) * gradient[i] + f32(1e-25)
        square = f32(BETAS[1]) * squares[i] + f32(1 - BETAS[1]) * gradient[i] * gradient[i] + f32(1e-18)
        moments[i], squares[i] = moment, square
        pace = rate * paces[i]
        stride = pace / np.sqrt(square * second)
        moved = weights[i] * (f32(1) - pace * decay) - stride * moment * first
        shrunk = abs(moved) - stride * l1
        weights[i] = f32(0) if shrunk < f32(1e-12) else np.copysign(shrunk, moved)


@compiled
def descend(
    net: Net, curves: Curves, gradient: Gradient, descent: Descent, rows: Rows, targets: Targets, at: int, rates: Floats
) -> None:
    """Take one step for each of the learning `rates`. `at` steps have been taken before."""
    depth, links, biases = len(net.layers), net.links[0].weights, net.layers[1].bias
    sum_rises(curves, net.weights)
    for step in range(at, at + len(rates)):
        _draw_batch(descent.order, descent.batch, descent.random, step)
        read_inputs(net, curves, rows, descent.batch)
        for index in range(depth - 1):
            if index == 0 or descent.dropout > 0:
                _disturb(net, descent, index)
            feed(net, index + 1)
        blame_outputs(net, gradient, targets, descent.batch, descent.clip)
        for index in range(depth - 2, -1 if descent.learns_curves else 0, -1):
            blame_layer(net, gradient, index)
        blame_weights(net, gradient)

        rate = rates[step - at]
        _adam(net.weights, gradient.weights, descent, slice(links, biases), step, (rate, descent.decay, descent.l1))
        _adam(net.weights, gradient.weights, descent, slice(biases, len(net.weights)), step, (rate, 0.0, 0.0))
        if descent.learns_curves:
            blame_curves(net, curves, gradient)
            _adam(
                net.weights, gradient.weights, descent, slice(0, links), step, (rate, descent.decay, descent.curve_l1)
            )
            sum_rises(curves, net.weights)
