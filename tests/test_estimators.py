import copy
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from neuroevo import InputError, NeuroEvoClassifier, NeuroEvoRegressor

QUICK = {"work_budget": 0.3, "n_jobs": 1, "random_state": 0}
BACKPROP = [True, "final", False]
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": "Repeating a row changes the folds and batches drawn.",
}


def inputs(customers):
    return customers.drop(columns=["spend", "left"])


@parametrize_with_checks(
    [kind(work_budget=0.1, n_jobs=1) for kind in (NeuroEvoClassifier, NeuroEvoRegressor)],
    expected_failed_checks=lambda _: EXPECTED_FAILURES,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def fitted(customers):
    return NeuroEvoRegressor(work_budget=3, n_jobs=1, random_state=0).fit(
        inputs(customers)[:450], customers.spend[:450]
    )


def test_a_raw_table_fits_and_predicts(fitted, customers):
    assert fitted.score(inputs(customers)[450:], customers.spend[450:]) > 0.8
    assert fitted.model_.encoder.kinds["customer_id"] == "identifier"


def test_unseen_levels_and_empty_rows_predict(fitted, customers):
    rows = inputs(customers)[:2].assign(plan=["gold", None], age=[1e9, np.nan], joined=pd.NaT)
    assert np.all(np.abs(fitted.predict(rows) - customers.spend.mean()) < 5 * customers.spend.std())


def test_the_front_trades_size_for_loss_and_selection_needs_no_refit(fitted, customers):
    front, model = fitted.front_, copy.copy(fitted)
    assert len(front) >= 3
    assert (np.diff(front["size"]) > 0).all() and (np.diff(front.validation_loss) < 0).all()
    gaps, errors = np.transpose([network.excess for network in fitted.model_.networks])
    near = front[gaps <= max(gaps[-1], 0) + errors]
    for select, size in [("best", front["size"].iloc[-1]), ("compact", near["size"].iloc[0]), (1, front["size"][1])]:
        assert model.set_params(select=select).n_parameters_ == size < fitted.n_parameters_
        assert not np.array_equal(model.predict(inputs(customers)), fitted.predict(inputs(customers)))
    with pytest.raises(InputError, match="Did you mean 'compact'"):
        model.set_params(select="compat").predict(inputs(customers))


def test_a_fitted_estimator_pickles_copies_and_clones(fitted, customers):
    for twin in (pickle.loads(pickle.dumps(fitted)), copy.deepcopy(fitted)):
        assert np.array_equal(twin.predict(inputs(customers)), fitted.predict(inputs(customers)))
    assert clone(fitted).get_params() == fitted.get_params()


@pytest.mark.parametrize("backprop", BACKPROP)
@pytest.mark.parametrize("labels", [("no", "yes"), (False, True), (-3, 70), ("a", "b", "c"), (2, 5, 11)], ids=str)
def test_labels_of_any_kind_come_back_as_given(labels, backprop):
    X = np.random.default_rng(0).normal(size=(200, 2))
    y = np.array(labels)[np.digitize(X[:, 0], [0] if len(labels) == 2 else [-0.5, 0.5])]
    model = NeuroEvoClassifier(backprop=backprop, **QUICK).fit(X, y)
    assert model.classes_.tolist() == list(labels)
    assert np.mean(model.predict(X) == y) > 0.9


@pytest.mark.parametrize("backprop", BACKPROP)
def test_a_class_with_one_row(backprop):
    X = np.random.default_rng(0).normal(size=(120, 2))
    y = np.where(np.arange(120) == 7, "rare", np.where(X[:, 0] > 0, "high", "low"))
    model = NeuroEvoClassifier(backprop=backprop, **QUICK).fit(X, y)
    assert model.predict_proba(X).shape == (120, 3)
    assert model.score(X, y) > 0.9


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_targets_of_any_scale(scale):
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = scale * (5 + np.abs(X[:, 0]) + X[:, 1])
    assert NeuroEvoRegressor(**QUICK).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.9


@pytest.mark.parametrize("backprop", [True, False])
@pytest.mark.parametrize("how", ["class_weight", "sample_weight"])
def test_weights_reach_training_and_selection(how, backprop):
    """With nothing to learn from, the loss is the weighted share's entropy. Class weights leave the probabilities
    alone."""
    X, y = np.random.default_rng(0).normal(size=(1000, 1)), np.arange(1000) % 2
    model = NeuroEvoClassifier(class_weight={1: 9} if how == "class_weight" else None, backprop=backprop, **QUICK)
    model.fit(X, y, sample_weight=1 + 8 * y if how == "sample_weight" else None)
    chance = model.set_params(select="best").predict_proba(X)[:, 1].mean()
    assert chance == pytest.approx(0.9 if how == "sample_weight" else 0.5, abs=0.03) and model.predict(X).all()
    assert model.front_.validation_loss.min() == pytest.approx(0.325, abs=0.02)


def test_on_pure_noise_the_score_is_at_chance():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2400, 10)), rng.integers(2, size=2400)
    model = NeuroEvoClassifier(work_budget=2, n_jobs=1, random_state=0).fit(X[:400], y[:400])
    assert log_loss(y[400:], model.predict_proba(X[400:])) == pytest.approx(np.log(2), abs=0.025)


def test_groups_keep_twins_from_flattering_the_validation_loss():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 8)
    X, y = rng.normal(size=(40, 6))[groups] + rng.normal(0, 1e-3, (320, 6)), rng.normal(size=40)[groups]
    model = NeuroEvoRegressor(work_budget=0.6, n_jobs=1, random_state=0)
    assert clone(model).fit(X, y).front_.validation_loss.min() < 0.4 * y.std()
    assert clone(model).fit(X, y, groups=groups).front_.validation_loss.min() > 0.7 * y.std()


@pytest.mark.parametrize("backprop", BACKPROP)
@pytest.mark.parametrize("limit", [1, 25])
def test_max_parameters_gives_one_network_within_it(customers, limit, backprop):
    model = NeuroEvoRegressor(max_parameters=limit, backprop=backprop, **QUICK).fit(inputs(customers), customers.spend)
    assert model.n_parameters_ == model.front_["size"].max() <= limit


@pytest.mark.parametrize("layers", [0, 2, (1, 3)])
def test_hidden_layers_bound_every_network(customers, layers):
    model = NeuroEvoRegressor(hidden_layers=layers, work_budget=1, n_jobs=1, random_state=0)
    networks = [*model.fit(inputs(customers), customers.spend).model_.members]
    assert all(
        np.min(layers) <= depth <= np.max(layers) for depth in [*model.front_.layers, *(n.depth for n in networks)]
    )


def test_final_backpropagation_improves_on_none(customers):
    models = [NeuroEvoRegressor(backprop=b, **QUICK).fit(inputs(customers), customers.spend) for b in (False, "final")]
    assert models[1].front_.validation_loss.min() < models[0].front_.validation_loss.min()


def test_a_constant_target_runs_200_generations_and_has_a_winner():
    X = np.random.default_rng(0).normal(size=(8, 2))
    model = NeuroEvoRegressor(generations=200, search={"population": 2}, n_jobs=1, random_state=0).fit(
        X, np.full(8, 7.0)
    )
    assert model.history_.generation.tolist() == list(range(1, 201))
    np.testing.assert_allclose(model.predict(X), 7, atol=0.05)


def test_a_table_without_a_usable_column_gives_the_base_rate():
    model = NeuroEvoClassifier(**QUICK).fit(np.ones((200, 2)), np.arange(200) % 4 == 0)
    assert model.predict_proba(np.ones((1, 2)))[0, 1] == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize("backprop", [True, pytest.param(False, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_any_number_of_workers_gives_the_same_bits(customers, backprop):
    settings = {"generations": 4, "search": {"population": 12}, "backprop": backprop, "random_state": 0}
    one, two = (NeuroEvoClassifier(n_jobs=n, **settings).fit(inputs(customers), customers.left) for n in (1, 2))
    assert np.array_equal(one.predict_proba(inputs(customers)), two.predict_proba(inputs(customers)))
    pd.testing.assert_frame_equal(one.history_.drop(columns="seconds"), two.history_.drop(columns="seconds"))


@pytest.mark.parametrize("backprop", [True, "final"])
def test_a_timed_fit_repeats_exactly_from_its_work(customers, backprop):
    timed = NeuroEvoRegressor(time_budget=0.7, backprop=backprop, n_jobs=1, random_state=0).fit(
        inputs(customers), customers.spend
    )
    again = clone(timed).set_params(time_budget=None, work_budget=timed.work_).fit(inputs(customers), customers.spend)
    assert (timed.stopped_by_, again.stopped_by_) == ("time", "work")
    assert np.array_equal(timed.predict(inputs(customers)), again.predict(inputs(customers)))


@pytest.mark.slow
def test_a_warm_start_equals_one_longer_fit(customers):
    X, y = inputs(customers), customers.spend
    whole = NeuroEvoRegressor(work_budget=1, n_jobs=1, random_state=0).fit(X, y)
    parts = clone(whole).set_params(work_budget=0.4, warm_start=True).fit(X, y)
    parts = pickle.loads(pickle.dumps(parts)).set_params(work_budget=1).fit(X, y)
    assert np.array_equal(parts.predict(X), whole.predict(X))
    with pytest.raises(InputError, match="rows"):
        parts.fit(X[1:], y[1:])
    with pytest.raises(InputError, match="backprop"):
        parts.set_params(backprop=False).fit(X, y)


def test_after_ctrl_c_the_best_model_so_far_predicts(customers):
    model = NeuroEvoRegressor(time_budget=600, n_jobs=1, random_state=0)
    threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(inputs(customers), customers.spend)
    assert model.score(inputs(customers), customers.spend) > 0.3


@pytest.mark.slow
def test_workers_inside_parallel_cross_validation(customers):
    model = NeuroEvoRegressor(work_budget=0.5, n_jobs=2, random_state=0)
    assert cross_val_score(model, inputs(customers), customers.spend, cv=2, n_jobs=2).min() > 0.6


@pytest.mark.slow
def test_importing_and_fitting_leave_the_process_as_it_was(tmp_path):
    script = """
import logging, multiprocessing, os, random, signal, sys
import numpy as np, sklearn

def state():
    return (dict(os.environ), multiprocessing.get_start_method(allow_none=True), logging.root.handlers[:],
            logging.root.level, random.getstate(), repr(np.random.get_state()), signal.getsignal(signal.SIGINT),
            sys.getswitchinterval(), np.geterr())

before = state()
from neuroevo import NeuroEvoRegressor
X = np.random.default_rng(0).normal(size=(100, 2))
for backprop in (True, False):
    NeuroEvoRegressor(work_budget=1, n_jobs=2, backprop=backprop).fit(X, X.sum(axis=1))
assert state() == before
"""
    (tmp_path / "unguarded.py").write_text(script)
    done = subprocess.run([sys.executable, tmp_path / "unguarded.py"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_column_that_gives_the_target_away_is_named(customers, caplog):
    with caplog.at_level(logging.WARNING):
        NeuroEvoClassifier(**QUICK).fit(inputs(customers).assign(refund=customers.left == "yes"), customers.left)
    assert "'refund' gives the target away" in caplog.text


@pytest.mark.parametrize(
    ("argument", "named"),
    [
        ({"time_budget": -1}, "time_budget"),
        ({"backprop": "last"}, "'final'"),
        ({"search": {"popsize": 3}}, "population"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"categorical": ["pln"]}, "'plan'"),
        ({"class_weight": {"maybe": 2}}, "maybe"),
        ({"class_weight": {"yes": -2}}, "label yes"),
        ({"categorical": [99]}, "99"),
    ],
)
def test_a_bad_argument_is_named(customers, argument, named):
    with pytest.raises(InputError, match=named):
        NeuroEvoClassifier(**argument).fit(inputs(customers), customers.left)


@pytest.mark.slow
def test_the_compact_network_keeps_to_the_inputs_that_matter():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 30))
    model = NeuroEvoRegressor(n_jobs=1, random_state=0).fit(
        X, 2 * X[:, 4] - X[:, 9] ** 2 + X[:, 20] + rng.normal(0, 0.3, 1000)
    )
    columns = model.model_.select("compact").columns
    assert {"x4", "x9", "x20"} <= set(columns) and len(columns) <= 4
