"""The activations. Each is one entry of `ACTIVATIONS`, from which the kernels, formulas and exports all derive."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from neuroevo.network.compiled import Floats, compiled, f32, inlined, switch
from neuroevo.network.elementary import logistic


@dataclass(frozen=True)
class Activation:
    definition: str
    """An expression in `z` (see `expression.py`), for formulas and exports."""
    kernel: Callable[[f32], tuple[f32, f32]]
    """The value and the slope, for numba to compile. A call to a library, such as `np.exp`, would not vectorise."""
    typical_slope: float
    """About the mean slope over a standard normal input: that of the straight line that can stand in for it."""
    onnx: str | None = None
    """ONNX's own operator, where the definition does not name it. Runtimes fuse these with the product before."""


def _identity(z: f32) -> tuple[f32, f32]:
    return z, f32(1)


def _relu(z: f32) -> tuple[f32, f32]:
    slope = f32(z > 0)
    return z * slope, slope


def _smooth_relu(z: f32) -> tuple[f32, f32]:
    root = f32(1) / np.sqrt(f32(2) + z * z)
    gate = f32(0.5) + f32(0.5) * z * root
    return z * gate, gate + z * root * root * root


def _tanh(z: f32) -> tuple[f32, f32]:
    value = f32(2) * logistic(f32(2) * z) - f32(1)
    return value, f32(1) - value * value


def _logistic(z: f32) -> tuple[f32, f32]:
    value = logistic(z)
    return value, value * (f32(1) - value)


def _sin(z: f32) -> tuple[f32, f32]:
    """By Taylor series for half of the angle, once whole turns are taken off in double precision."""
    turns = np.float64(z) * (0.5 / np.pi)
    half = f32(np.pi * (turns - np.floor(turns + 0.5)))
    q = half * half
    sine = f32(1 / 120) - q * (f32(1 / 5040) - q * (f32(1 / 362880) - q * f32(1 / 39916800)))
    sine = half * (f32(1) - q * (f32(1 / 6) - q * sine))
    cosine = f32(1 / 720) - q * (f32(1 / 40320) - q * (f32(1 / 3628800) - q * f32(1 / 479001600)))
    cosine = f32(1) - q * (f32(1 / 2) - q * (f32(1 / 24) - q * cosine))
    return f32(2) * sine * cosine, f32(1) - f32(2) * sine * sine


ACTIVATIONS = {
    "identity": Activation("z", _identity, typical_slope=1.0),
    "relu": Activation("max(z, 0)", _relu, typical_slope=0.5, onnx="Relu"),
    "smooth_relu": Activation("z * (1 + z / sqrt(2 + z * z)) / 2", _smooth_relu, typical_slope=0.5),
    "tanh": Activation("tanh(z)", _tanh, typical_slope=0.6),
    "logistic": Activation("(1 + tanh(z / 2)) / 2", _logistic, typical_slope=0.2, onnx="Sigmoid"),
    "sin": Activation("sin(z)", _sin, typical_slope=0.6),
}


def activation_numbers(hidden: Sequence[str]) -> list[int]:
    """Return the number by which `activate` knows each layer's activation. The inputs and outputs are linear."""
    return [list(ACTIVATIONS).index(name) for name in ("identity", *hidden, "identity")]


def activated(name: str, values: Floats) -> tuple[Floats, Floats]:
    """Return an activation's values and slopes for a vector, exactly as the kernels compute them."""
    values, slopes = values.astype(f32), np.empty(len(values), f32)
    activate(list(ACTIVATIONS).index(name), values, slopes)
    return values, slopes


def _loop(activation: Activation) -> Callable[[Floats, Floats], None]:
    kernel = inlined(activation.kernel)

    def loop(values: Floats, slopes: Floats) -> None:
        for i in range(len(values)):
            values[i], slopes[i] = kernel(values[i])

    return loop


_loops = switch([_loop(activation) for activation in ACTIVATIONS.values()])


@compiled
def activate(number: int, values: Floats, slopes: Floats) -> None:
    """Apply an activation to `values` in place, and write its derivatives to `slopes`."""
    _loops(number, values, slopes)
