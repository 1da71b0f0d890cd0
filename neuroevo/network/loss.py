"""The losses that networks are judged by, on their outputs."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from neuroevo.network.backward import Targets
from neuroevo.network.compiled import Floats, Ints, f32


def expected(outputs: Floats, classes: bool) -> Floats:
    """Return what outputs predict, in the form of `Targets.values`: numbers as they are, log odds as probabilities."""
    if not classes:
        return outputs
    if outputs.shape[1] == 1:
        return 1 / (1 + np.exp(np.minimum(-outputs, 80)))
    odds = np.exp(outputs - outputs.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Truth:
    """The targets and weights of some rows, against which outputs of shape (rows, outputs) are judged."""

    values: Floats
    weights: Floats
    classes: bool

    @classmethod
    def of(cls, targets: Targets, numbers: Ints) -> Truth:
        return cls(targets.values[targets.entry[numbers]], targets.weights[numbers], targets.classes)

    def __getitem__(self, rows: slice) -> Truth:
        return Truth(self.values[rows], self.weights[rows], self.classes)

    def row_losses(self, outputs: Floats) -> Floats:
        """Return each row's squared error or log loss."""
        if not self.classes:
            return np.square(outputs - self.values).sum(axis=1)
        if outputs.shape[1] == 1:
            odds = outputs[:, 0]
            return np.maximum(odds, 0) - odds * self.values[:, 0] + np.log1p(np.exp(-np.abs(odds)))
        outputs = outputs - outputs.max(axis=1, keepdims=True)
        return np.log(np.exp(outputs).sum(axis=1)) - (outputs * self.values).sum(axis=1)

    def loss(self, outputs: Floats) -> float:
        return self.mean(self.row_losses(outputs))

    def standard_error(self, outputs: Floats) -> float:
        """Return the standard error of `loss`."""
        return self.error_of_mean(self.row_losses(outputs))

    def mean(self, values: np.ndarray) -> float:
        return float(self.weights @ values) / self._total

    def error_of_mean(self, values: np.ndarray) -> float:
        return float(np.linalg.norm(self.weights * (values.astype(float) - self.mean(values)))) / self._total

    def calibration(self, outputs: Floats) -> float:
        """Return the factor by which log odds are best scaled. A network that has learned its rows by heart is too
        sure of itself, and yet, once tempered, often better than one that was held back."""
        if not self.classes or not np.isfinite(outputs).all():
            return 1.0
        from scipy.optimize import minimize_scalar  # Predicting has no use for it, and no time.

        best = minimize_scalar(lambda k: self.loss(f32(k) * outputs), bounds=(0.15, 1.5), options={"xatol": 0.03})
        return float(best.x)

    def certainty(self, outputs: Floats) -> float | None:
        """If every row's class is right, return a factor on the log odds under which the loss is all but zero."""
        worst = float(self.row_losses(outputs).max()) if self.classes else np.inf
        return max(20 / -np.log(np.expm1(max(worst, 1e-6))), 1.0) if worst < 0.68 else None

    def offsets(self, outputs: Floats) -> np.ndarray:
        """Return what to add to log odds so that each class is expected as often as it occurs."""
        offsets, wanted = np.zeros(outputs.shape[1], f32), self.constant()
        for _ in range(30):
            offsets += np.subtract(wanted, replace(self, values=expected(outputs + offsets, classes=True)).constant())
        return offsets

    def constant(self) -> Floats:
        """Return the best outputs for a network that reads nothing."""
        if not self.classes:
            return self.weights @ self.values / f32(self._total)
        probabilities = (self.weights @ self.values + 0.5) / f32(self._total + 1)
        return (
            np.log(probabilities / (1 - probabilities))
            if len(probabilities) == 1
            else np.log(probabilities / probabilities.mean())
        )

    @property
    def _total(self) -> float:
        return max(float(self.weights.sum()), 1e-30)
