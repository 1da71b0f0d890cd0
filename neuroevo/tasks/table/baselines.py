"""Plain models, trained on the same rows and set up as their own users would, that a network has to beat."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from threadpoolctl import threadpool_limits

from neuroevo import classic
from neuroevo.data.target import Target
from neuroevo.tasks.table.model import Model
from neuroevo.tasks.table.plain_problem import PlainTableProblem
from neuroevo.tasks.table.problem import Labelled
from neuroevo.tasks.table.sample import Sample

MAX_ROWS = 20_000
"""For the baselines that are slow."""
MOST_CLASSES_FOR_TREES = 100
"""A forest keeps every class's share in every node, and boosting grows a tree for each class in each round."""
_MOST_LEVELS, _MOST_BINS = 50, 255
_FEWEST_TO_STOP_EARLY, _MOST_ROUNDS = 200, 500
_MOST_FOR_EXACT_RIDGE = 1000
"""With more columns than this, and more rows, choosing the penalty by leave-one-out is slow."""


class _Setting(NamedTuple):
    """What a baseline is built for."""

    sample: Sample
    levels: np.ndarray
    regression: bool
    seed: int
    cores: int


class _Baseline(NamedTuple):
    build: Callable[[_Setting], tuple[Any, Any]]
    """Returns its preprocessing and its model."""
    most_rows: int | None = None
    most_outputs: int = 10_000_000
    """Rows times classes, with which its memory or its time grows."""
    grows_trees: bool = False


def one_hot(levels: np.ndarray, most: int | None = _MOST_LEVELS, *, sparse: bool = False) -> Any:
    """Return the step that makes indicators of levels, and fills gaps and marks them."""
    encode = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=most, sparse_output=sparse)
    fill = SimpleImputer(add_indicator=True, keep_empty_features=True)
    return make_column_transformer((encode, np.flatnonzero(levels)), remainder=fill)


def _linear(of: _Setting) -> tuple[Any, Any]:
    is_small = min(len(of.sample.labels), np.maximum(of.levels, 1).sum()) <= _MOST_FOR_EXACT_RIDGE
    ridge = RidgeCV(np.logspace(-4, 4, 17)) if is_small else Ridge()
    encode = make_pipeline(FunctionTransformer(np.float64), one_hot(of.levels, None, sparse=True))
    return encode, ridge if of.regression else LogisticRegression(max_iter=500)


def _forest(of: _Setting) -> tuple[Any, Any]:
    options = {"n_jobs": of.cores, "random_state": of.seed}
    forest = (
        RandomForestRegressor(max_features=1 / 3, **options) if of.regression else RandomForestClassifier(**options)
    )
    return one_hot(of.levels, sparse=True), forest


def _boosting(of: _Setting) -> tuple[Any, Any]:
    """It reads gaps and categories itself. Levels are numbered by frequency, and those past its limit count as rare."""
    is_category, is_empty = of.levels > 0, np.isnan(of.sample.matrix).all(axis=0)
    encode = FunctionTransformer(lambda X: np.where(is_empty | (is_category & (X >= _MOST_BINS)), 0, X))
    counts = np.unique(of.sample.labels, return_counts=True)[1]
    # It stops early on a tenth of the rows, which has to hold every class.
    stops = counts.sum() >= _FEWEST_TO_STOP_EARLY and (of.regression or (counts.min() > 1 and counts.mean() > 10))
    return encode, (HistGradientBoostingRegressor if of.regression else HistGradientBoostingClassifier)(
        max_iter=_MOST_ROUNDS if stops else 100,
        early_stopping=bool(stops),
        l2_regularization=1.0,  # Without it, many classes make it diverge.
        categorical_features=is_category,
        random_state=of.seed,
    )


BASELINES = {
    "constant": _Baseline(
        lambda of: (FunctionTransformer(), DummyRegressor() if of.regression else DummyClassifier()),
        most_outputs=1 << 60,
    ),
    "linear": _Baseline(_linear),
    "random forest": _Baseline(_forest, MAX_ROWS, 600_000, grows_trees=True),
    "gradient boosting": _Baseline(_boosting, most_outputs=1_000_000, grows_trees=True),
}


class _WithProbabilities:
    """Gives probabilities to a classifier that only decides: how often each class was behind that decision in unseen
    rows."""

    def __init__(self, classifier: Any) -> None:
        self.classifier = classifier

    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self.classes_, y = np.unique(y, return_inverse=True)
        held, counts = len(y) // 5, np.tile(np.bincount(y) / len(y), (len(self.classes_), 1))
        decisions = self.classifier.fit(X[held:], y[held:]).predict(X)
        np.add.at(counts, (decisions[:held], y[:held]), 1)
        self.probabilities = counts / counts.sum(axis=1, keepdims=True)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.probabilities[self.classifier.predict(X)]


def _classic(build: Callable[[_Setting], Any]) -> _Baseline:
    return _Baseline(lambda of: (one_hot(of.levels), build(of)), MAX_ROWS)


_CLASSICS = {
    "Perceptron": _classic(lambda of: _WithProbabilities(classic.Perceptron(random_state=of.seed))),
    "Adaline": _classic(lambda of: _WithProbabilities(classic.Adaline(random_state=of.seed))),
    "FuzzyARTMAP": _classic(lambda of: _WithProbabilities(classic.FuzzyARTMAP())),
    "BackpropNetwork": _classic(
        lambda of: (classic.BackpropRegressor if of.regression else classic.BackpropNetwork)(
            validation=0.2, random_state=of.seed
        )
    ),
}


def baseline_estimates(
    problem: PlainTableProblem, model: Model, test: Labelled, cores: int, classics: Sequence[str] = ()
) -> Iterator[tuple[str, int, Iterator[np.ndarray]]]:
    """Yield each baseline's name, how many rows it learnt, and its estimates for each of the model's blocks of rows."""
    target, queries = problem.target, problem.encoder.transform(test.inputs)
    classes, regression = len(target.classes), target.problem == "regression"
    for name, baseline in (BASELINES | {name: _CLASSICS[name] for name in classics}).items():
        sample = problem.examples.first(baseline.most_outputs // max(classes, 1)).first(baseline.most_rows)
        is_learnable = queries.shape[1] > 0 and np.ptp(sample.labels) > 0
        if (name != "constant" and not is_learnable) or (baseline.grows_trees and classes > MOST_CLASSES_FOR_TREES):
            continue
        setting = _Setting(sample, np.array(problem.encoder.levels, int), regression, problem.seed % 2**32, cores)
        encode, learner = baseline.build(setting)
        weighing = (
            {"sample_weight": sample.weights / sample.weights.mean()}
            if name in BASELINES and np.ptp(sample.weights)
            else {}
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), threadpool_limits(cores, "openmp"):
            learner.fit(encode.fit_transform(sample.matrix), sample.labels, **weighing)
            blocks = (encode.transform(queries[block]) for block in model.blocks(len(test)))
            yield name, len(sample.labels), map(partial(_estimate, learner, target), blocks)


def _estimate(learner: Any, target: Target, inputs: Any) -> np.ndarray:
    if target.problem == "regression":
        return target.mean + target.scale * learner.predict(inputs).astype(float)
    probabilities = np.zeros((inputs.shape[0], len(target.classes)))
    probabilities[:, learner.classes_] = learner.predict_proba(inputs)
    return probabilities
