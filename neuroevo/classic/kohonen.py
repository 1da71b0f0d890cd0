"""Kohonen's self-organising map (1982): a sheet of units that drapes itself over the data."""

from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.extmath import randomized_svd

from neuroevo.classic import checks
from neuroevo.network.compiled import compiled

_LAST_RATE, _FAINTEST = 0.01, 1e-4


@compiled
def _organise(
    units: np.ndarray, columns: int, X: np.ndarray, order: np.ndarray, rates: np.ndarray, radii: np.ndarray
) -> None:
    """For each row, pull the nearest unit towards it, and that unit's neighbours on the sheet a little less."""
    for step in range(len(order)):
        x, winner, least = X[order[step]], 0, np.inf
        for unit in range(len(units)):
            distance = 0.0
            for i in range(len(x)):
                distance += (x[i] - units[unit, i]) ** 2
            if distance < least:
                winner, least = unit, distance
        for unit in range(len(units)):
            apart = (unit // columns - winner // columns) ** 2 + (unit % columns - winner % columns) ** 2
            pull = np.exp(-apart / (2 * radii[step] ** 2))
            if pull > _FAINTEST:
                for i in range(len(x)):
                    units[unit, i] += rates[step] * pull * (x[i] - units[unit, i])


class KohonenMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A self-organising map. The rate and the neighbourhood's radius shrink geometrically as it learns.

    Args:
        shape: The rows and columns of the sheet of units.
        epochs: The passes over the rows.
        rate: The first learning rate. It falls to 0.01.
        radius: The first radius, in units of the sheet. By default half the longer side.
        last_radius: A smaller one fits the rows more closely, and keeps their order less well.
        start: "pca" lays the sheet along the principal axes, and "random" puts each unit on a row.
        random_state: The seed, as in scikit-learn.

    Attributes:
        weights_: Each unit's place among the features, of shape (*shape, features).
    """

    def __init__(
        self,
        shape: tuple[int, int] = (10, 10),
        *,
        epochs: int = 20,
        rate: float = 0.5,
        radius: float | None = None,
        last_radius: float = 1.0,
        start: str = "pca",
        random_state: Any = None,
    ) -> None:
        self.shape = shape
        self.epochs = epochs
        self.rate = rate
        self.radius = radius
        self.last_radius = last_radius
        self.start = start
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        is_sheet = np.shape(self.shape) == (2,) and all(checks.count(side)[0] for side in self.shape)
        checks.require(self, shape=(is_sheet, "two sides, such as (10, 10)"), epochs=checks.count(self.epochs))
        checks.require(self, rate=checks.positive(self.rate), start=checks.one_of(self.start, "pca", "random"))
        checks.require(
            self, radius=checks.positive(self.radius, or_none=True), last_radius=checks.positive(self.last_radius)
        )
        X, rng = checks.rows(self, X, fitting=True), check_random_state(self.random_state)
        units = self._flat_sheet(X, rng) if self.start == "pca" else X[rng.randint(len(X), size=np.prod(self.shape))]
        ends = np.log([[self.rate, self.radius or max(self.shape) / 2], [min(_LAST_RATE, self.rate), self.last_radius]])
        for epoch in range(self.epochs):
            progress = (epoch + np.arange(len(X)) / len(X)) / self.epochs
            rates, radii = np.exp(ends[0, :, None] + np.outer(ends[1] - ends[0], progress))
            _organise(units, int(self.shape[1]), X, rng.permutation(len(X)), rates, radii)
        self.weights_, self._n_features_out = units.reshape(*self.shape, -1), len(units)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return each row's distance from every unit, row by row of the sheet."""
        return self._distances(X)

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's nearest unit. `np.unravel_index(units, shape)` gives their places."""
        return self._distances(X).argmin(axis=1)

    def quantisation_error(self, X: Any) -> float:
        """Return the mean distance from a row to its nearest unit."""
        return float(self._distances(X).min(axis=1).mean())

    def topographic_error(self, X: Any) -> float:
        """Return the share of rows whose two nearest units do not touch, even at a corner."""
        places = np.unravel_index(np.argsort(self._distances(X), axis=1)[:, :2], self.shape)
        return float(np.mean(np.ptp(places, axis=2).max(axis=0) > 1))

    def u_matrix(self) -> np.ndarray:
        """Return each unit's mean distance from the four beside it."""
        padded = np.pad(self.weights_, ((1, 1), (1, 1), (0, 0)), constant_values=np.nan)
        beside = np.array([padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]])
        return np.nanmean(np.linalg.norm(beside - self.weights_, axis=3), axis=0)

    def _distances(self, X: Any) -> np.ndarray:
        return cdist(checks.rows(self, X), self.weights_.reshape(-1, self.n_features_in_))

    def _flat_sheet(self, X: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
        """Lay the sheet along the first two principal axes, so that it begins untangled."""
        _, lengths, axes = randomized_svd(X - X.mean(axis=0), 2, random_state=rng)
        places = np.stack(np.meshgrid(*(np.linspace(-1, 1, side) for side in self.shape), indexing="ij"), -1)
        places = places[..., :: 1 if self.shape[0] >= self.shape[1] else -1].reshape(-1, 2)[:, : len(axes)]
        return X.mean(axis=0) + places * lengths / len(X) ** 0.5 @ axes
