"""Elementary functions for kernels, written without library calls so that their loops vectorise."""

import numpy as np

from neuroevo.network.compiled import Floats, compiled, f32


@compiled
def exp(x: f32) -> f32:
    """Return e^x to float32 precision, for x clipped to ±30: far enough for a probability, and never denormal."""
    x = min(max(x, f32(-30)), f32(30))
    twos = np.floor(x * f32(1.442695041) + f32(0.5))
    r = x - twos * f32(0.693147181)
    series = f32(1 / 6) + r * (f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720)))
    series = f32(1) + r * (f32(1) + r * (f32(0.5) + r * series))
    return series * np.int32((np.int32(twos) + 127) << 23).view(np.float32)


@compiled
def logistic(x: f32) -> f32:
    return f32(1) / (f32(1) + exp(-x))


@compiled
def softmax(values: Floats, stride: int, width: int) -> None:
    """Turn the first `width` log odds of each row into probabilities, in place."""
    for start in range(0, len(values), stride):
        row = values[start : start + width]
        largest = row[0]
        for k in range(width):
            largest = row[k] if row[k] > largest else largest
        for k in range(width):
            row[k] -= largest
    for i in range(len(values)):
        values[i] = exp(values[i])
    for start in range(0, len(values), stride):
        row, total = values[start : start + width], f32(0)
        for k in range(width):
            total += row[k]
        for k in range(width):
            row[k] /= total
