"""The losses. Each is one entry of `LOSSES`, from which training, stacking, predictions, scores and exports derive."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from neuroevo.network.compiled import Floats, Ints, compiled, f32, switch
from neuroevo.network.elementary import logistic, softmax
from neuroevo.network.expression import evaluate, numpy_name

_LEAST_PROBABILITY = 1e-7
"""Scores count a smaller probability as this, so that one row cannot make them infinite."""
_TEMPERING = {"bounds": (0.15, 1.5), "options": {"xatol": 0.03}}
"""The factors on log odds that calibration tries. The loss is flat near the best, so a rough one will do."""
_RIGHT_CLASS, _CERTAIN_LOG_ODDS = 0.68, 20
"""A log loss below log 2 means that the true class is the likeliest. At these log odds, float32 rounds it to 1."""
_OFFSET_STEPS = 30


@dataclass(frozen=True, eq=False)
class Loss:
    """Outputs and target values have the shape (rows, outputs)."""

    name: str
    metric: str
    """What users see it called."""
    inverse_link: str
    """What an output predicts, as an expression in `z` (see `expression.py`). For classes it is `softmax(z)`."""
    gradient: Callable[[f32, f32], f32]
    """(output, value) -> the derivative that training follows, for numba to compile."""
    row_losses: Callable[[Floats, Floats], Floats]
    """(outputs, values) -> each row's loss."""
    derivatives: Callable[[Floats, Floats], tuple[Floats, Floats]]
    """(predictions, values) -> the slope and the curvature of `row_losses` by each output."""
    constant: Callable[[Floats, Floats], Floats]
    """(values, the rows' weights) -> the best outputs for a network that reads nothing."""
    prediction_losses: Callable[[np.ndarray, np.ndarray], np.ndarray]
    """(predictions, encoded labels) -> each row's loss, for any model's predictions."""
    reported: Callable[[Any, float], Any]
    """(mean loss, the target's scale) -> the metric."""
    quadratic: bool = False
    """Whether one step of Newton's method finds its minimum."""

    @property
    def number(self) -> int:
        """What kernels know it by."""
        return LOSSES.index(self)

    @property
    def classes(self) -> bool:
        """Whether the outputs are log odds. A single output is then that of class 1."""
        return self.inverse_link == "softmax(z)"

    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        """Return what outputs predict, in the form of `Targets.values`."""
        if self.classes:
            return _probabilities(outputs)
        return evaluate(self.inverse_link, outputs, lambda name: getattr(np, numpy_name(name)))

    def __reduce__(self) -> tuple[Any, ...]:
        return _numbered, (self.number,)


def _numbered(number: int) -> Loss:
    return LOSSES[number]


def _total(weights: Floats) -> float:
    return max(float(weights.sum()), 1e-30)


def _probabilities(outputs: Floats) -> Floats:
    if outputs.shape[1] == 1:
        return 1 / (1 + np.exp(np.minimum(-outputs, 80)))
    odds = np.exp(outputs - outputs.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def _log_losses(outputs: Floats, values: Floats) -> Floats:
    if outputs.shape[1] == 1:
        odds = outputs[:, 0]
        return np.maximum(odds, 0) - odds * values[:, 0] + np.log1p(np.exp(-np.abs(odds)))
    outputs = outputs - outputs.max(axis=1, keepdims=True)
    return np.log(np.exp(outputs).sum(axis=1)) - (outputs * values).sum(axis=1)


def _log_derivatives(probabilities: Floats, values: Floats) -> tuple[Floats, Floats]:
    """With several outputs, the curvature is by outputs less their mean under the probabilities."""
    return probabilities - values, probabilities * (1 - probabilities) if values.shape[1] == 1 else probabilities


def _log_odds(values: Floats, weights: Floats) -> Floats:
    shares = (weights @ values + 0.5) / f32(_total(weights) + 1)  # Half a row more, so that no class is impossible.
    return np.log(shares / (1 - shares if len(shares) == 1 else shares.mean()))


SQUARED = Loss(
    name="squared",
    metric="RMSE",
    inverse_link="z",
    gradient=lambda output, value: output - value,  # That of half the loss.
    row_losses=lambda outputs, values: np.square(outputs - values).sum(axis=1),
    derivatives=lambda predictions, values: (2 * (predictions - values), np.full_like(predictions, 2)),
    constant=lambda values, weights: weights @ values / f32(_total(weights)),
    prediction_losses=lambda predictions, labels: np.square(predictions - labels),
    reported=lambda loss, scale: scale * loss**0.5,
    quadratic=True,
)
LOG_LOSS = Loss(
    name="log",
    metric="log loss",
    inverse_link="softmax(z)",
    gradient=lambda output, value: logistic(output) - value,
    row_losses=_log_losses,
    derivatives=_log_derivatives,
    constant=_log_odds,
    prediction_losses=lambda p, labels: -np.log(np.maximum(p[np.arange(len(labels)), labels], _LEAST_PROBABILITY)),
    reported=lambda loss, scale: loss,
)
LOSSES = SQUARED, LOG_LOSS

_gradient, _LOG_LOSS = switch([loss.gradient for loss in LOSSES]), LOG_LOSS.number


class Targets(NamedTuple):
    """What each row should give: `values[entry[row]]`, numbers or the probabilities of the classes."""

    values: Floats
    entry: Ints
    weights: Floats
    loss_number: int

    @property
    def kind(self) -> Loss:
        return LOSSES[self.loss_number]


@compiled
def output_gradient(targets: Targets, batch: Ints, outputs: Floats, delta: Floats, stride: int, width: int) -> None:
    """Write the derivative of the batch's mean loss by each output to `delta`. It may overwrite `outputs`."""
    loss, share = targets.loss_number, f32(1 / len(batch))
    if width == 1:
        for b in range(len(batch)):
            at, row = np.uintp(b * stride), np.uintp(batch[b])
            error = _gradient(loss, outputs[at], targets.values[np.uintp(targets.entry[row]), 0])
            delta[at] = share * targets.weights[row] * error
        return
    if loss == _LOG_LOSS:  # The one link that ties a row's outputs together.
        softmax(outputs, stride, width)
    for b in range(len(batch)):
        given, row_delta = outputs[b * stride :], delta[b * stride :]
        wanted, weight = targets.values[targets.entry[batch[b]]], share * targets.weights[batch[b]]
        for k in range(width):
            row_delta[k] = weight * (
                given[k] - wanted[k] if loss == _LOG_LOSS else _gradient(loss, given[k], wanted[k])
            )


@dataclass(frozen=True, eq=False)
class Truth:
    """The targets and weights of some rows, against which outputs of shape (rows, outputs) are judged."""

    values: Floats
    weights: Floats
    kind: Loss

    @classmethod
    def of(cls, targets: Targets, numbers: Ints) -> Truth:
        return cls(targets.values[targets.entry[numbers]], targets.weights[numbers], targets.kind)

    def __getitem__(self, rows: slice) -> Truth:
        return Truth(self.values[rows], self.weights[rows], self.kind)

    def row_losses(self, outputs: Floats) -> Floats:
        return self.kind.row_losses(outputs, self.values)

    def loss(self, outputs: Floats) -> float:
        return self.mean(self.row_losses(outputs))

    def standard_error(self, outputs: Floats) -> float:
        """Return the standard error of `loss`."""
        return self.error_of_mean(self.row_losses(outputs))

    def mean(self, values: np.ndarray) -> float:
        return float(self.weights @ values) / _total(self.weights)

    def error_of_mean(self, values: np.ndarray) -> float:
        return float(np.linalg.norm(self.weights * (values.astype(float) - self.mean(values)))) / _total(self.weights)

    def calibration(self, outputs: Floats) -> float:
        """Return the factor by which log odds are best scaled. A network that has learned its rows by heart is too
        sure of itself, and yet, once tempered, often better than one that was held back."""
        if not self.kind.classes or not np.isfinite(outputs).all():
            return 1.0
        from scipy.optimize import minimize_scalar  # Predicting has no use for it, and no time.

        best = minimize_scalar(lambda k: self.loss(f32(k) * outputs), **_TEMPERING)
        return float(best.x)

    def certainty(self, outputs: Floats) -> float | None:
        """If every row's class is right, return a factor on the log odds under which the loss is all but zero."""
        worst = float(self.row_losses(outputs).max()) if self.kind.classes else np.inf
        return max(_CERTAIN_LOG_ODDS / -np.log(np.expm1(max(worst, 1e-6))), 1.0) if worst < _RIGHT_CLASS else None

    def offsets(self, outputs: Floats) -> np.ndarray:
        """Return what to add to log odds so that each class is expected as often as it occurs."""
        offsets, wanted = np.zeros(outputs.shape[1], f32), self.constant()
        for _ in range(_OFFSET_STEPS):
            offsets += np.subtract(wanted, replace(self, values=_probabilities(outputs + offsets)).constant())
        return offsets

    def constant(self) -> Floats:
        """Return the best outputs for a network that reads nothing."""
        return self.kind.constant(self.values, self.weights)
