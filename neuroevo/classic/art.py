"""Fuzzy ART and Fuzzy ARTMAP (Carpenter, Grossberg and others, 1991 and 1992): categories that are growing boxes."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, ClusterMixin
from sklearn.utils.multiclass import unique_labels

from neuroevo.classic import checks
from neuroevo.errors import InputError
from neuroevo.network.compiled import compiled_exactly

_EPSILON = 1e-10
_ROWS_AT_ONCE = 4096


@compiled_exactly
def _choices(x: np.ndarray, W: np.ndarray, count: int, alpha: float, matches: np.ndarray, choices: np.ndarray) -> None:
    """For each category w, write the match |x ^ w| / |x| and the choice |x ^ w| / (alpha + |w|). ^ is the minimum."""
    for j in range(count):
        overlap = size = 0.0
        for i in range(len(x)):
            overlap += min(x[i], W[j, i])
            size += W[j, i]
        matches[j], choices[j] = overlap / (len(x) // 2), overlap / (alpha + size)


@compiled_exactly
def _best(matches: np.ndarray, choices: np.ndarray, count: int, vigilance: float) -> int:
    """Return the first of the categories with the highest choice whose match is enough, or -1."""
    best, highest = -1, -1.0
    for j in range(count):
        if choices[j] > highest and matches[j] >= vigilance:
            best, highest = j, choices[j]
    return best


@compiled_exactly
def _learn(
    X: np.ndarray, y: np.ndarray, W: np.ndarray, labels: np.ndarray, count: int, settings: tuple, scratch: np.ndarray
) -> int:
    """Let each row resonate with a category of its label, or found one. Return how many there then are."""
    vigilance, alpha, beta = settings
    matches, choices = scratch[0], scratch[1]
    for row in range(len(X)):
        x = X[row]
        _choices(x, W, count, alpha, matches, choices)
        j = _best(matches, choices, count, vigilance)
        while j >= 0 and labels[j] != y[row]:  # Match tracking: be just vigilant enough to refuse this category.
            j = _best(matches, choices, count, matches[j] + _EPSILON)
        if j < 0:
            labels[count], count = y[row], count + 1
        w, rate = (W[count - 1], 1.0) if j < 0 else (W[j], beta)  # A new one is all ones, and learns at once.
        for i in range(len(x)):
            w[i] = rate * min(x[i], w[i]) + (1 - rate) * w[i]
    return count


@compiled_exactly
def _recognise(X: np.ndarray, W: np.ndarray, alpha: float, scratch: np.ndarray, categories: np.ndarray) -> None:
    for row in range(len(X)):
        _choices(X[row], W, len(W), alpha, scratch[0], scratch[1])
        categories[row] = _best(scratch[0], scratch[1], len(W), 0.0)


class _Boxes(BaseEstimator):
    vigilance: float
    alpha: float
    beta: float
    bounds: Any

    def _begin(self, X: np.ndarray) -> None:
        """Features are scaled to [0, 1] by `bounds`, or by the first rows' range unless they lie there already."""
        checks.require(
            self,
            vigilance=checks.share(self.vigilance),
            alpha=checks.positive(self.alpha),
            beta=checks.share(self.beta),
        )
        seen = (0, 1) if X.min() >= 0 and X.max() <= 1 else (X.min(axis=0), X.max(axis=0))
        low, high = (np.zeros(X.shape[1]) + end for end in (seen if self.bounds is None else self.bounds))
        self._low, self._span = low, np.where(high > low, high - low, 1)
        self.weights_, self._labels = np.zeros((0, 2 * X.shape[1])), np.zeros(0, np.intp)

    def _coded(self, X: np.ndarray) -> np.ndarray:
        """Complement coding gives every row one norm, so that weights cannot all wear away to zero."""
        unit = np.clip((X - self._low) / self._span, 0, 1)
        return np.hstack([unit, 1 - unit])

    def _learn(self, X: np.ndarray, y: np.ndarray) -> None:
        if self.bounds is None and np.abs((X - self._low) / self._span - 0.5).max() > 0.75:
            raise InputError("These rows lie far outside the range of the first ones. Give `bounds=(low, high)`.")
        settings = float(self.vigilance), float(self.alpha), float(self.beta)
        for start in range(0, len(X), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            W = np.pad(self.weights_, ((0, len(y[part])), (0, 0)), constant_values=1)
            labels = np.pad(self._labels, (0, len(y[part])))
            count = _learn(self._coded(X[part]), y[part], W, labels, len(self._labels), settings, np.empty((2, len(W))))
            self.weights_, self._labels = W[:count].copy(), labels[:count].copy()

    def _categories(self, X: np.ndarray) -> np.ndarray:
        categories, W = np.empty(len(X), np.intp), self.weights_.copy()
        _recognise(self._coded(X), W, float(self.alpha), np.empty((2, len(W))), categories)
        return categories

    def _rules(self, outcomes: Any) -> str:
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])
        lows, complements = np.split(self.weights_, 2, axis=1)
        boxes = zip(self._low + self._span * lows, self._low + self._span * (1 - complements), outcomes, strict=True)
        conditions = "{0:.4g} <= {1} <= {2:.4g}".format
        return "\n".join(
            f"if {' and '.join(map(conditions, low, names, high, strict=True))} then {then}"
            for low, high, then in boxes
        )


class FuzzyART(ClusterMixin, _Boxes):
    """Clusters rows into boxes (Carpenter, Grossberg and Rosen, 1991).

    Args:
        vigilance: From 0 to 1. The higher it is, the smaller the boxes.
        alpha: The choice parameter.
        beta: The learning rate, from 0 to 1.
        bounds: `(low, high)`, which are scaled to 0 and 1. By default the range of the first rows, or [0, 1] if they
            lie within it.

    Attributes:
        weights_: A row for each box: its scaled lower corner, then 1 less its upper one. `rules()` spells them out.
        labels_: The cluster of each row last learnt.
    """

    def __init__(self, vigilance: float = 0.75, *, alpha: float = 0.001, beta: float = 1.0, bounds: Any = None) -> None:
        self.vigilance = vigilance
        self.alpha = alpha
        self.beta = beta
        self.bounds = bounds

    def fit(self, X: Any, y: Any = None) -> Self:
        self.__dict__.pop("weights_", None)
        return self.partial_fit(X)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        X = checks.rows(self, X, fitting=(first := not hasattr(self, "weights_")))
        if first:
            self._begin(X)
        self._learn(X, np.zeros(len(X), np.intp))
        self.labels_ = self._categories(X)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._categories(checks.rows(self, X))

    def rules(self) -> str:
        """Return each box as a line, in the features' own units."""
        return self._rules(f"cluster {index}" for index in range(len(self.weights_)))


class FuzzyARTMAP(ClassifierMixin, _Boxes):
    """Classifies rows by boxes that each hold one class (Carpenter and others, 1992). The order of the rows matters.

    Args:
        vigilance: From 0 to 1. The higher it is, the smaller the boxes. A wrong class raises it for that row.
        alpha: The choice parameter.
        beta: The learning rate, from 0 to 1.
        bounds: `(low, high)`, which are scaled to 0 and 1. By default the range of the first rows, or [0, 1] if they
            lie within it.
        epochs: The passes over the rows.

    Attributes:
        weights_: A row for each box: its scaled lower corner, then 1 less its upper one. `rules()` spells them out.
        classes_: The labels.
    """

    classes_: np.ndarray

    def __init__(
        self, vigilance: float = 0.0, *, alpha: float = 0.001, beta: float = 1.0, bounds: Any = None, epochs: int = 1
    ) -> None:
        self.vigilance = vigilance
        self.alpha = alpha
        self.beta = beta
        self.bounds = bounds
        self.epochs = epochs

    def fit(self, X: Any, y: Any) -> Self:
        checks.require(self, epochs=checks.count(self.epochs))
        self.__dict__.pop("weights_", None)
        for _ in range(self.epochs):
            self.partial_fit(X, y)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn each row once. A new class may come at any time."""
        X, y = checks.labelled_rows(self, X, y, reset=(first := not hasattr(self, "weights_")))
        if first:
            self._begin(X)
        earlier = np.unique(y) if first else self.classes_
        self.classes_ = unique_labels(earlier, y, y if classes is None else classes)
        self._labels = np.searchsorted(self.classes_, earlier)[self._labels]
        self._learn(X, np.searchsorted(self.classes_, y))
        return self

    def predict(self, X: Any) -> np.ndarray:
        categories = self._categories(checks.rows(self, X))
        return self.classes_[self._labels[categories]]

    def rules(self) -> str:
        """Return each box as a line, in the features' own units. Of the boxes that hold a row, the smallest decides."""
        return self._rules(self.classes_[self._labels])
