"""The perceptron (Rosenblatt, 1958) and Adaline (Widrow and Hoff, 1960): one unit, and two ways to teach it."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state

from neuroevo.classic import checks
from neuroevo.errors import InputError
from neuroevo.network.compiled import compiled


@compiled
def _epoch(
    w: np.ndarray, X: np.ndarray, t: np.ndarray, order: np.ndarray, rate: float, thresholded: bool, out: np.ndarray
) -> None:
    """Add rate * (t - y) * x for each row to `out`, which online is `w` itself. A perceptron's y is a sign."""
    for row in order:
        y = 0.0
        for i in range(len(w)):
            y += w[i] * X[row, i]
        error = t[row] - ((1.0 if y > 0 else -1.0) if thresholded else y)
        for i in range(len(w)):
            out[i] += rate * error * X[row, i]


class _ThresholdUnits(ClassifierMixin, BaseEstimator):
    _thresholded: bool

    def __init__(
        self,
        rate: float | None = None,
        *,
        mode: str = "online",
        epochs: int = 100,
        error: float = 0.0,
        random_state: Any = None,
    ) -> None:
        self.rate = rate
        self.mode = mode
        self.epochs = epochs
        self.error = error
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn until `errors_` has fallen to `error`, or for `epochs`. With more than two classes, each has a unit."""
        modes = checks.one_of(self.mode, "online", "batch")
        checks.require(
            self, rate=checks.positive(self.rate, or_none=True), mode=modes, epochs=checks.count(self.epochs)
        )
        X, y = checks.labelled_rows(self, X, y)
        X, rng, online = (
            np.column_stack([X, np.ones(len(X))]),
            check_random_state(self.random_state),
            self.mode == "online",
        )
        self.classes_ = np.unique(y)
        targets = np.where(y == self.classes_[int(len(self.classes_) == 2) :, None], 1.0, -1.0)
        weights, self.errors_ = np.zeros((len(targets), X.shape[1])), list[float]()
        # The delta rule is stable below 2 / |x|^2. Online it must also be well below that, to settle.
        lengths = np.square(X).sum(axis=1)
        rate = self.rate or (min(0.05 / lengths.mean(), 1 / lengths.max()) if online else 1 / lengths.mean())
        while len(self.errors_) < self.epochs and not (self.errors_ and self.errors_[-1] <= self.error):
            for w, t in zip(weights, targets, strict=True):
                read, pace = (w, rate) if online else (w.copy(), rate / len(X))
                _epoch(read, X, t, rng.permutation(len(X)), float(pace), self._thresholded, w)
            if not np.abs(weights).max() < 1e100:
                raise InputError(f"{type(self).__name__} diverged at rate {rate:g}. Lower `rate`, or leave it out.")
            sums = weights @ X.T
            self.errors_.append(
                float(np.mean((sums > 0) != (targets > 0) if self._thresholded else (targets - sums) ** 2))
            )
        self.coef_, self.intercept_, self.n_iter_ = weights[:, :-1], weights[:, -1], len(self.errors_)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        sums = checks.rows(self, X) @ self.coef_.T + self.intercept_
        return sums[:, 0] if len(self.classes_) == 2 else sums

    def predict(self, X: Any) -> np.ndarray:
        sums = self.decision_function(X)
        return self.classes_[sums.argmax(axis=1) if sums.ndim > 1 else (sums > 0).astype(int)]


class Perceptron(_ThresholdUnits):
    """A linear classifier that learns from its wrong answers alone (Rosenblatt, 1958).

    Args:
        rate: The learning rate. By default one that is safe for the rows' length.
        mode: "online" takes a step for each row, and "batch" one for each epoch.
        epochs: The most passes over the rows.
        error: Stop once the error has fallen to this.
        random_state: The seed, as in scikit-learn.

    Attributes:
        coef_, intercept_: The weights and bias of each unit. Past two classes, each class has a unit.
        errors_: The share of wrong answers after each epoch.
        classes_, n_iter_: The labels, and the epochs that were run.
    """

    _thresholded = True


class Adaline(_ThresholdUnits):
    """A linear classifier that learns from how far its sum is from -1 or 1 (Widrow and Hoff, 1960).

    Args:
        rate: The learning rate. By default one that is safe for the rows' length.
        mode: "online" takes a step for each row, and "batch" one for each epoch.
        epochs: The most passes over the rows.
        error: Stop once the error has fallen to this.
        random_state: The seed, as in scikit-learn.

    Attributes:
        coef_, intercept_: The weights and bias of each unit. Past two classes, each class has a unit.
        errors_: The mean squared error after each epoch.
        classes_, n_iter_: The labels, and the epochs that were run.
    """

    _thresholded = False
