"""The compiled training loop: AdamW (Loshchilov and Hutter, 2019) with a proximal L1 penalty, dropout and noise."""

from typing import NamedTuple

import numpy as np

from neuroevo.network.compiled import Floats, Ints, compiled, f32
from neuroevo.network.grid import Rows
from neuroevo.network.layers import embedding, linear
from neuroevo.network.layers.embedding import Curves
from neuroevo.network.loss import Targets, output_gradient
from neuroevo.network.memory import Gradient, Net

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
    penalty_steps: float
    """The step at which the L1 penalties reach their full strength."""
    decay: float
    l1: float
    curve_l1: float
    dropout: float
    noise: float
    input_dropout: float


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
def _jitter(net: Net, descent: Descent) -> None:
    """Add noise to the input layer."""
    end, spread = net.layers[1].units, f32(descent.noise * 12**0.5)
    for start in range(0, end, _NOISE_RUN):
        units, uniform = (
            net.units[start : min(start + _NOISE_RUN, end)],
            descent.uniform[_below(descent.random, _NOISE_RUN) :],
        )
        for i in range(len(units)):
            units[i] += spread * (uniform[i] - f32(0.5))


@compiled
def _drop(net: Net, descent: Descent, index: int, share: f32) -> None:
    """Drop a share of a layer's units."""
    end = net.layers[index + 1].units
    for start in range(net.layers[index].units, end, _NOISE_RUN):
        units, slopes = net.units[start : min(start + _NOISE_RUN, end)], net.slopes[start:]
        uniform = descent.uniform[_below(descent.random, _NOISE_RUN) :]
        for i in range(len(units)):
            kept = f32(uniform[i] >= share) / (f32(1) - share)
            units[i] *= kept
            slopes[i] = kept * slopes[i] if index else kept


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
def _find_gradient(
    net: Net, curves: Curves, gradient: Gradient, descent: Descent, rows: Rows, targets: Targets, step: int
) -> None:
    """Pass the next batch forwards, and its errors back."""
    depth = len(net.layers)
    _draw_batch(descent.order, descent.batch, descent.random, step)
    embedding.forward(net, curves, rows, descent.batch)
    if descent.noise > 0:
        _jitter(net, descent)
    for index in range(depth - 1):
        if (share := descent.dropout if index else descent.input_dropout) > 0:
            _drop(net, descent, index, f32(share))
        linear.forward(net, index + 1)
    last = net.layers[-1]
    span = slice(last.units, last.units + net.batch * last.stride)
    output_gradient(targets, descent.batch, net.units[span], gradient.units[span], last.stride, last.width)
    for index in range(depth - 2, -1 if descent.learns_curves else 0, -1):
        linear.backward(net, gradient, index, index > 0 or descent.input_dropout > 0)
    linear.weight_gradient(net, gradient)


@compiled
def descend(
    net: Net, curves: Curves, gradient: Gradient, descent: Descent, rows: Rows, targets: Targets, at: int, rates: Floats
) -> None:
    """Take one step for each of the learning `rates`. `at` steps have been taken before."""
    links, biases = net.links[0].weights, net.layers[1].bias
    embedding.sum_increments(curves, net.weights)
    for step in range(at, at + len(rates)):
        _find_gradient(net, curves, gradient, descent, rows, targets, step)

        # At full strength from the start, L1 would cut an input off before its curve had shown its worth.
        rate, penalty = rates[step - at], min(1.0, step / descent.penalty_steps) ** 2
        weights, slopes = net.weights, gradient.weights
        _adam(weights, slopes, descent, slice(links, biases), step, (rate, descent.decay, penalty * descent.l1))
        _adam(weights, slopes, descent, slice(biases, len(weights)), step, (rate, 0.0, 0.0))
        if descent.learns_curves:
            embedding.backward(net, curves, gradient)
            _adam(weights, slopes, descent, slice(0, links), step, (rate, descent.decay, penalty * descent.curve_l1))
            embedding.sum_increments(curves, weights)


@compiled
def descend_plainly(
    net: Net,
    curves: Curves,
    gradient: Gradient,
    descent: Descent,
    rows: Rows,
    targets: Targets,
    steps: tuple,
    rates: tuple,
) -> None:
    """Take the `steps` from one number to another by gradient descent. `rates` are the rate and the momentum."""
    rate, momentum, velocity = f32(rates[0]), f32(rates[1]), descent.moments
    for step in range(steps[0], steps[1]):
        _find_gradient(net, curves, gradient, descent, rows, targets, step)
        for i in range(len(velocity)):
            velocity[i] = momentum * velocity[i] - rate * gradient.weights[i] + f32(1e-25)
            net.weights[i] += descent.paces[i] * velocity[i]
