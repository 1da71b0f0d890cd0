"""A fixed multilayer network, taught by backpropagation (Rumelhart, Hinton and Williams, 1986)."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from neuroevo.classic import checks
from neuroevo.errors import InputError
from neuroevo.network.activations import ACTIVATIONS
from neuroevo.network.compiled import Floats, f32
from neuroevo.network.genome import ABSENT, Genome, Training, new_genome
from neuroevo.network.grid import Grid, Rows
from neuroevo.network.loss import LOG_LOSS, SQUARED, Targets, Truth
from neuroevo.network.training import Examples, Trainer, predict, run

_ADAM_RATE, _STEPS_AT_ONCE = 0.01, 500


class _Backprop(BaseEstimator):
    def __init__(
        self,
        hidden: Sequence[int] = (32,),
        *,
        activation: str = "tanh",
        solver: str = "adam",
        rate: float | None = None,
        momentum: float = 0.9,
        batch: int | str = 32,
        epochs: int = 200,
        error: float | None = None,
        validation: float = 0.0,
        patience: int = 20,
        random_state: Any = None,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.solver = solver
        self.rate = rate
        self.momentum = momentum
        self.batch = batch
        self.epochs = epochs
        self.error = error
        self.validation = validation
        self.patience = patience
        self.random_state = random_state

    def _learn(self, X: np.ndarray, targets: Targets) -> Self:
        self._check()
        rng = np.random.default_rng(check_random_state(self.random_state).randint(1 << 31))
        held, taught = np.split(rng.permutation(len(X)), [min(int(self.validation * len(X)), len(X) - 1)])
        self._mean, self._spread, self._grid = X.mean(axis=0), _spread(X), Grid.plain(X.shape[1])
        batch = min(int({"online": 1, "batch": len(taught)}.get(self.batch, self.batch)), len(taught))  # type: ignore[arg-type]
        self.rate_ = self.rate or (_ADAM_RATE if self.solver == "adam" else len(taught) ** -0.5)
        hidden = np.ravel(self.hidden).astype(int).tolist()
        shape: Any = {
            "hidden": hidden,
            "activations": [self.activation] * len(hidden),
            "training": Training(batch=batch),
        }
        genome = new_genome(self._grid, Truth.of(targets, taught).constant(), rng, **shape)
        genome = genome.with_arrays([ABSENT * genome.increments, *genome.arrays[1:]])
        trainer = Trainer(genome, Examples(self._grid, self._rows(X), targets, taught), rng)
        if (trained := self._descend(trainer, -(-len(taught) // batch), held)) is None:
            raise InputError(f"{type(self).__name__} diverged at rate {self.rate_:g}. Lower `rate` or `momentum`.")
        self.genome_ = trained
        return self

    def _descend(self, trainer: Trainer, steps: int, held: np.ndarray) -> Genome | None:
        """Return the last network or, with `held` rows, the one that did best on them. An epoch has `steps`."""
        _, rows, targets, taught = trainer.examples
        watched, best = bool(len(held)) or self.error is not None, None
        self.n_iter_, self.errors_, self.validation_errors_ = 0, list[float](), list[float]()
        while self.n_iter_ < self.epochs:
            epochs = 1 if watched else min(1 + _STEPS_AT_ONCE // steps, self.epochs - self.n_iter_)
            if self.solver == "adam":
                trainer.descend(np.full(epochs * steps, self.rate_, f32))
            else:
                trainer.descend_plainly(epochs * steps, self.rate_, self.momentum * (self.solver == "momentum"))
            self.n_iter_ += epochs
            for errors, part in ((self.errors_, taught), (self.validation_errors_, held)):
                errors += (
                    [Truth.of(targets, part).loss(run(trainer.layout, rows, part))] if watched and len(part) else []
                )
            idle = int(np.argmin(self.validation_errors_[::-1])) if len(held) else 0
            best = trainer.genome() if len(held) and not idle else best
            if idle >= self.patience or (self.error is not None and self.errors_[-1] <= self.error):
                break
        return best or trainer.genome()

    def _check(self) -> None:
        checks.require(
            self,
            hidden=(
                all(checks.count(width)[0] for width in np.ravel(self.hidden)),
                "the widths of layers, such as (32, 32)",
            ),
            activation=checks.one_of(self.activation, *ACTIVATIONS),
            solver=checks.one_of(self.solver, "descent", "momentum", "adam"),
            rate=checks.positive(self.rate, or_none=True),
            momentum=checks.share(self.momentum),
            batch=(
                checks.count(self.batch)[0] or self.batch in ("online", "batch"),
                "a number of rows, 'online' or 'batch'",
            ),
            epochs=checks.count(self.epochs),
            validation=checks.share(self.validation),
            patience=checks.count(self.patience),
        )

    def _rows(self, X: np.ndarray) -> Rows:
        return Rows(((X - self._mean) / self._spread).astype(f32, order="C"), np.zeros((1, 1), np.uint16))

    def _outputs(self, X: Any) -> np.ndarray:
        rows = checks.rows(self, X)
        return predict(self.genome_, self._grid, self._rows(rows)).astype(float)


class BackpropNetwork(ClassifierMixin, _Backprop):
    """A fixed multilayer network that predicts a class. Its error is log loss.

    Args:
        hidden: The width of each hidden layer.
        activation: That of the hidden layers, such as "tanh", "relu" or "logistic".
        solver: "adam", "descent" or "momentum".
        rate: The learning rate. By default 0.01 for Adam, else 1 / sqrt(training rows).
        momentum: For the solver of that name.
        batch: The rows of a step, or "online" for one, or "batch" for all.
        epochs: The most passes over the rows.
        error: Stop once the training error has fallen to this.
        validation: The share of rows to hold out. The network that does best on them is kept.
        patience: With `validation`, stop after so many epochs without gain.
        random_state: The seed, as in scikit-learn.

    Attributes:
        genome_: The trained network.
        errors_, validation_errors_: The error after each epoch, if `error` or `validation` is given.
        n_iter_, rate_: The epochs that were run, and the learning rate.
        classes_: The labels.
    """

    def fit(self, X: Any, y: Any) -> Self:
        X, y = checks.labelled_rows(self, X, y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("`y` has only one class. Give rows of at least two.")
        certain = np.eye(len(self.classes_), dtype=f32)[:, int(len(self.classes_) == 2) :].copy()
        return self._learn(X, Targets(certain, labels, np.ones(len(X), f32), LOG_LOSS.number))

    def predict_proba(self, X: Any) -> Floats:
        return LOG_LOSS.predictions(np.pad(self._outputs(X), ((0, 0), (int(len(self.classes_) == 2), 0))))

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


class BackpropRegressor(RegressorMixin, _Backprop):
    """A fixed multilayer network that predicts a number. Its error is the squared one, over the target's variance.

    Args:
        hidden: The width of each hidden layer.
        activation: That of the hidden layers, such as "tanh", "relu" or "logistic".
        solver: "adam", "descent" or "momentum".
        rate: The learning rate. By default 0.01 for Adam, else 1 / sqrt(training rows).
        momentum: For the solver of that name.
        batch: The rows of a step, or "online" for one, or "batch" for all.
        epochs: The most passes over the rows.
        error: Stop once the training error has fallen to this.
        validation: The share of rows to hold out. The network that does best on them is kept.
        patience: With `validation`, stop after so many epochs without gain.
        random_state: The seed, as in scikit-learn.

    Attributes:
        genome_: The trained network.
        errors_, validation_errors_: The error after each epoch, if `error` or `validation` is given.
        n_iter_, rate_: The epochs that were run, and the learning rate.
    """

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True)
        self._level, self._scale = y.mean(), _spread(y)
        values = ((y - self._level) / self._scale).astype(f32)[:, None].copy()
        return self._learn(X, Targets(values, np.arange(len(X)), np.ones(len(X), f32), SQUARED.number))

    def predict(self, X: Any) -> np.ndarray:
        return self._outputs(X)[:, 0] * self._scale + self._level


def _spread(values: np.ndarray) -> np.ndarray:
    return np.where(np.ptp(values, axis=0), values.std(axis=0), 1)
