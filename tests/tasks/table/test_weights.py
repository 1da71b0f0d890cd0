import numpy as np
import pandas as pd
import pytest

from neuroevo import InputError, NeuroEvoClassifier
from neuroevo.data.target import Target
from neuroevo.tasks.table.weights import cost_matrix

TARGET = Target.fit(pd.Series(["bad", "good"]))


def rare(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    probabilities = 1 / (1 + np.exp(2.5 - 1.2 * X[:, 0]))
    return X, np.where(rng.random(rows) < probabilities, "bad", "good"), probabilities


def test_costs_are_by_true_class_and_then_by_prediction():
    for costs in ({"bad": {"good": 5}}, [[0, 5], [1, 0]]):
        assert cost_matrix(costs, TARGET, None).tolist() == [[0, 5], [1, 0]]


@pytest.mark.parametrize(
    ("costs", "message"), [({"bda": {"good": 5}}, "Did you mean 'bad'"), ({"bad": 5}, "2 rows of 2"), ([[1]], "2 rows")]
)
def test_bad_costs_are_named(costs, message):
    with pytest.raises(InputError, match=message):
        cost_matrix(costs, TARGET, None)


@pytest.mark.parametrize("setting", [{"costs": {"bad": {"good": 8}}}, {"class_weight": {"bad": 8}}], ids=list)
@pytest.mark.parametrize("select", ["ensemble", "compact"])
def test_costs_and_class_weights_move_the_decision_and_not_the_probabilities(setting, select):
    (X, y, _), (later, _, truth) = rare(3000, 0), rare(3000, 1)
    model = NeuroEvoClassifier(work_budget=0.4, n_jobs=1, random_state=0, select=select, **setting).fit(X, y)
    probabilities = model.predict_proba(later)[:, 0]
    assert np.abs(probabilities - truth).mean() < 0.03
    assert np.array_equal(model.predict(later) == "bad", probabilities > 1 / 9)
