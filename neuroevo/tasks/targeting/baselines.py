"""The rules that a mailing would follow without this package, each set up as its own users would."""

import logging
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import GammaRegressor, LogisticRegression
from threadpoolctl import threadpool_limits

from neuroevo.data.encoding import Encoder
from neuroevo.tasks.table.baselines import MAX_ROWS, one_hot
from neuroevo.tasks.targeting.gifts import LOG
from neuroevo.tasks.targeting.problem import Period
from neuroevo.tasks.targeting.rfm import FREQUENCY, MONEY, RECENCY, logged

log = logging.getLogger(__name__)

Expectation = tuple[np.ndarray, np.ndarray]
"""For each supporter, the probability of a response, and that chance times the amount."""

BOOSTING, WITHOUT_ATTRIBUTES = "gradient boosting", "boosting, no attributes"
_CELLS = 125
_FEWEST_TO_STOP_EARLY = 20
"""The responders, and the others, that it takes to hold some of each out."""

# Two-part models: a classifier of response and a regressor of a responder's amount, given a seed, a number of cores
# and whether to stop early. Responses are so noisy that trees need large leaves, and boosting has to stop early.
_MODELS: dict[str, Callable[[int, int, bool], tuple[Any, Any]]] = {
    "logistic": lambda seed, cores, stop: (LogisticRegression(max_iter=500), GammaRegressor(alpha=0.01, max_iter=500)),
    "random forest": lambda seed, cores, stop: (
        RandomForestClassifier(min_samples_leaf=50, n_jobs=cores, random_state=seed),
        RandomForestRegressor(min_samples_leaf=10, max_features=1 / 3, n_jobs=cores, random_state=seed),
    ),
    BOOSTING: lambda seed, cores, stop: (
        HistGradientBoostingClassifier(early_stopping=stop, random_state=seed),
        HistGradientBoostingRegressor(loss="gamma", early_stopping=stop, random_state=seed),
    ),
}


def baselines(
    train: Period, test: Period, seed: int, cores: int, most_rows: int = MAX_ROWS
) -> Iterator[tuple[str, Expectation]]:
    """Yield RFM cells, and two-part models of all the features that the networks read."""
    yield "RFM cells", _rfm_cells(train, test)
    rows = np.random.default_rng(seed).permutation(len(train.spend))[:most_rows]
    if len(rows) < len(train.spend):
        log.info("The baselines train on %s of the %s supporters.", f"{len(rows):,}", f"{len(train.spend):,}")
    known, asked, spend = logged(train.inputs.iloc[rows]), logged(test.inputs), train.ordinary[rows]
    gave = spend > 0
    fewest = min(gave.sum(), (~gave).sum())

    def expect(name: str, inputs: np.ndarray, queries: np.ndarray) -> Expectation:
        response, amount = _MODELS[name](seed % 2**32, cores, bool(fewest >= _FEWEST_TO_STOP_EARLY))
        with threadpool_limits(cores, "openmp"), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            probabilities = response.fit(inputs, gave).predict_proba(queries)[:, 1]
            return probabilities, probabilities * amount.fit(inputs[gave], spend[gave]).predict(queries)

    if not fewest or not (matrices := _matrices(known, asked)):
        return
    for name in _MODELS:
        yield name, expect(name, *matrices)
    of_logs = [name for name in known if name.startswith(LOG)]
    if len(of_logs) < known.shape[1] and (matrices := _matrices(known[of_logs], asked)):
        yield WITHOUT_ATTRIBUTES, expect(BOOSTING, *matrices)


def _matrices(known: pd.DataFrame, asked: pd.DataFrame) -> tuple[np.ndarray, np.ndarray] | None:
    """Return standardised numbers with marks of what was missing, and levels one-hot; None if nothing varies."""
    if not (encoder := Encoder.fit(known)).columns:
        return None
    encode = one_hot(np.array(encoder.levels))
    return encode.fit_transform(encoder.transform(known)), encode.transform(encoder.transform(asked))


def _rfm_cells(train: Period, test: Period) -> Expectation:
    """Expect each cell of quintiles to respond and to give as it did, with one average supporter added to it."""
    cells, test_cells = _cell_of(train), _cell_of(test)
    probabilities, spend = (
        (np.bincount(cells, values, _CELLS) + values.mean()) / (np.bincount(cells, minlength=_CELLS) + 1)
        for values in (train.spend > 0, train.ordinary)
    )
    return probabilities[test_cells], spend[test_cells]


def _cell_of(period: Period) -> np.ndarray:
    """Number the cells. Equal values share a quintile, and those who never gave are the least recent."""
    ranks = period.inputs[[RECENCY, FREQUENCY, MONEY]].clip(lower=0).rank(pct=True, na_option="bottom")
    return np.minimum(5 * ranks.to_numpy(), 4.5).astype(int) @ [25, 5, 1]
