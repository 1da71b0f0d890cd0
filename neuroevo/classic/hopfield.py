"""The Hopfield network (1982): a memory that is addressed by its content."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from neuroevo.classic import checks


class Hopfield(BaseEstimator):
    """A memory of patterns, each a row whose units are on where it is above 0.

    Recall gives 1, and -1 or 0 as in `fit`.

    Args:
        random_state: The seed for the order in which units flip.

    Attributes:
        weights_: The symmetric weights between units.
    """

    def __init__(self, *, random_state: Any = None) -> None:
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Store the patterns by Hebb's rule: w_ij is the mean over units of the sum over patterns of s_i * s_j."""
        X = checks.rows(self, X, fitting=True)
        self._off, self._seed = -int(X.min() < 0), check_random_state(self.random_state).randint(1 << 31)
        self._sums = _spins(X).T @ _spins(X)  # Whole numbers, so that a tie is exactly a tie.
        np.fill_diagonal(self._sums, 0)
        self.weights_ = self._sums / X.shape[1]
        return self

    def energy(self, X: Any) -> np.ndarray:
        """Return -s'Ws / 2 for each row."""
        spins = _spins(checks.rows(self, X))
        return -0.5 * np.sum(spins @ self._sums * spins, axis=1) / spins.shape[1]

    def predict(self, X: Any) -> np.ndarray:
        """Return the stable pattern that each row settles into."""
        states = _spins(checks.rows(self, X))
        for spins in states:
            for _ in self._flips(spins):
                pass
        return np.where(states > 0, 1, self._off)

    def recall(self, pattern: Any) -> np.ndarray:
        """Return every state that one pattern passes through, from itself to the stable one."""
        (spins,) = _spins(checks.rows(self, np.reshape(pattern, (1, -1))))
        return np.where(np.array([spins.copy(), *(spins.copy() for _ in self._flips(spins))]) > 0, 1, self._off)

    def _flips(self, spins: np.ndarray) -> Iterator[int]:
        """Flip, one at a time and at random, units that oppose their field. Each flip lowers the energy, so it ends."""
        fields, rng = self._sums @ spins, np.random.default_rng(self._seed)
        while len(opposed := np.flatnonzero(fields * spins < 0)):
            unit = opposed[int(rng.random() * len(opposed))]
            spins[unit] *= -1
            fields += 2 * spins[unit] * self._sums[unit]
            yield unit


def _spins(X: np.ndarray) -> np.ndarray:
    return np.where(X > 0, 1.0, -1.0)
