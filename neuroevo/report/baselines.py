"""Plain models, trained on the same rows, that a network has to beat to be worth having."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import OneHotEncoder

from neuroevo import classic
from neuroevo.tasks.table import Labelled, Table

log = logging.getLogger(__name__)

MAX_ROWS = 20_000
_MAX_LEVELS = 50

# For each baseline: a classifier and a regressor, given a seed and a number of cores.
BASELINES: dict[str, Callable[[int, int], tuple[Any, Any]]] = {
    "constant": lambda seed, cores: (DummyClassifier(), DummyRegressor()),
    "linear": lambda seed, cores: (LogisticRegression(max_iter=500), Ridge()),
    "random forest": lambda seed, cores: (
        RandomForestClassifier(n_jobs=cores, random_state=seed),
        RandomForestRegressor(max_features=1 / 3, n_jobs=cores, random_state=seed),
    ),
}


class _WithChances:
    """Gives chances to a classifier that only decides: how often each class was behind that decision in unseen rows."""

    def __init__(self, classifier: Any) -> None:
        self.classifier = classifier

    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self.classes_, y = np.unique(y, return_inverse=True)
        held, counts = len(y) // 5, np.tile(np.bincount(y) / len(y), (len(self.classes_), 1))
        decisions = self.classifier.fit(X[held:], y[held:]).predict(X)
        np.add.at(counts, (decisions[:held], y[:held]), 1)
        self.chances = counts / counts.sum(axis=1, keepdims=True)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.chances[self.classifier.predict(X)]


_CLASSICS: dict[str, Callable[[int, int], tuple[Any, Any]]] = {
    "Perceptron": lambda seed, cores: (_WithChances(classic.Perceptron(random_state=seed)), None),
    "Adaline": lambda seed, cores: (_WithChances(classic.Adaline(random_state=seed)), None),
    "FuzzyARTMAP": lambda seed, cores: (_WithChances(classic.FuzzyARTMAP()), None),
    "BackpropNetwork": lambda seed, cores: tuple(
        kind(validation=0.2, random_state=seed) for kind in (classic.BackpropNetwork, classic.BackpropRegressor)
    ),
}


def training_sample(count: int, seed: int, most: int = MAX_ROWS) -> np.ndarray:
    if count > most:
        log.info("The baselines train on %s of the %s training rows.", f"{most:,}", f"{count:,}")
    return np.random.default_rng(seed).permutation(count)[:most]


def baseline_estimates(
    task: Table, test: Labelled, cores: int, classics: Sequence[str] = ()
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each baseline's name, and its amounts or chances for the test rows."""
    target, targets = task.target, task.problem.targets
    matrix = task.problem.grid.restore(task.problem.rows, rows := training_sample(len(targets.entry), task.seed))
    regression = target.problem == "regression"
    labels = targets.values[rows, 0] if regression else targets.entry[rows]
    levels = np.flatnonzero(task.encoder.levels)
    one_hot = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=_MAX_LEVELS, sparse_output=False)
    fill = SimpleImputer(strategy="constant", fill_value=0, add_indicator=True, keep_empty_features=True)
    encode = make_column_transformer((one_hot, levels), remainder=fill)
    learnable = matrix.shape[1] > 0 and len(np.unique(labels)) > 1
    inputs = encode.fit_transform(matrix) if learnable else matrix
    queries = (
        encode.transform(task.encoder.clip(task.encoder.transform(test.inputs)))
        if learnable
        else np.empty((len(test), 0))
    )

    for name in [*BASELINES, *classics] if learnable else ["constant"]:
        model = (BASELINES | _CLASSICS)[name](task.seed % 2**32, cores)[regression]
        weighing = {"sample_weight": task.row_weights[rows]} if name in BASELINES else {}
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(inputs, labels, **weighing)
        if regression:
            yield name, target.mean + target.scale * model.predict(queries).astype(float)
        else:
            chances = np.zeros((len(test), len(target.classes)))
            chances[:, model.classes_] = model.predict_proba(queries)
            yield name, chances
