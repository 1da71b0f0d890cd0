import inspect

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs, make_moons
from sklearn.utils.estimator_checks import check_estimator

from neuroevo import Agent, InputError, classic, export, plots, run
from neuroevo.classic import (
    Adaline,
    BackpropNetwork,
    BackpropRegressor,
    FuzzyART,
    FuzzyARTMAP,
    Hopfield,
    KohonenMap,
    Perceptron,
)
from neuroevo.network.genome import dense

BITS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
AND, OR, XOR = [0, 0, 0, 1], [0, 1, 1, 1], [0, 1, 1, 0]


def circle_in_square(count, seed):
    X = np.random.default_rng(seed).random((count, 2))
    return X, np.square(X - 0.5).sum(axis=1) < 1 / (2 * np.pi)


@pytest.mark.slow
@pytest.mark.parametrize("name", classic.__all__)
def test_scikit_learns_checks_pass(name):
    check_estimator(getattr(classic, name)())


@pytest.mark.parametrize("kind", [Perceptron, Adaline])
@pytest.mark.parametrize("mode", ["online", "batch"])
def test_one_unit_learns_and_and_or_but_not_xor(kind, mode):
    scores = [kind(mode=mode, random_state=0).fit(BITS, gate).score(BITS, gate) for gate in (AND, OR, XOR)]
    assert scores[:2] == [1, 1] and scores[2] < 1


def test_the_rules_are_the_textbooks():
    X, y = make_blobs(60, centers=2, random_state=0)
    least_squares = np.linalg.lstsq(np.column_stack([X, np.ones(60)]), 2 * y - 1)[0]
    adaline = Adaline(mode="batch", epochs=3000).fit(X, y)
    assert np.allclose([*adaline.coef_[0], *adaline.intercept_], least_squares, atol=1e-4)
    # From zero weights every answer is "no", so the first batch moves by 2 * rate * the sum of the positive rows / n.
    assert np.allclose(Perceptron(0.5, mode="batch", epochs=1).fit(X, y).coef_[0], X[y == 1].sum(axis=0) / 60)


def test_learning_stops_at_the_error_level_or_the_epochs():
    solved, stuck = (Perceptron(epochs=50, random_state=0).fit(BITS, gate) for gate in (AND, XOR))
    assert solved.n_iter_ < 50 == stuck.n_iter_ and solved.errors_[-1] == 0
    assert (errors := Adaline(error=0.5, random_state=0).fit(BITS, AND).errors_)[-1] <= 0.5 < errors[-2]
    with pytest.raises(InputError, match="Lower `rate`"):
        Adaline(100).fit(BITS, AND)


@pytest.mark.parametrize("solver", ["descent", "momentum", "adam"])
@pytest.mark.parametrize("batch", ["online", 3, "batch"])
@pytest.mark.parametrize("activation", ["logistic", "tanh"])
def test_a_hidden_layer_solves_xor(solver, batch, activation):
    rate = 0.1 if (solver, batch) == ("momentum", "online") else None
    network = BackpropNetwork(
        (6,), activation=activation, solver=solver, batch=batch, rate=rate, epochs=5000, random_state=0
    )
    assert network.fit(BITS, XOR).score(BITS, XOR) == 1


@pytest.mark.parametrize(("solver", "momentum"), [("descent", 0), ("momentum", 0.5)])
def test_a_step_follows_the_gradient_of_exactly_its_rows(solver, momentum):
    X = np.random.default_rng(0).normal(size=(25, 3))
    X, y = (X - X.mean(axis=0)) / X.std(axis=0), X[:, 0] / X[:, 0].std() - X[:, 0].mean() / X[:, 0].std()
    models = [
        BackpropRegressor((), solver=solver, momentum=0.5, batch="batch", epochs=n, random_state=0).fit(X, y)
        for n in (1, 2, 3)
    ]
    first, second, third = (dense(model.genome_.links[0, 1])[:, 0] for model in models)
    gradient = X.T @ (models[1].predict(X) - y) / 25
    assert models[0].rate_ == 0.2 and np.allclose(
        third - second, momentum * (second - first) - 0.2 * gradient, atol=1e-5
    )


def test_early_stopping_keeps_the_best_network():
    X, y = make_moons(120, noise=0.35, random_state=0)
    stopped, free = (
        BackpropNetwork((64,), epochs=2000, validation=share, random_state=0).fit(X, y) for share in (0.3, 0)
    )
    assert stopped.n_iter_ == np.argmin(stopped.validation_errors_) + 1 + stopped.patience < 2000
    again = BackpropNetwork((64,), epochs=stopped.n_iter_ - stopped.patience, validation=0.3, random_state=0).fit(X, y)
    assert np.array_equal(again.predict_proba(X), stopped.predict_proba(X)) and free.score(X, y) > stopped.score(X, y)


def test_hopfield_recalls_below_its_capacity_and_energy_never_rises():
    rng, overlaps = np.random.default_rng(0), []
    for count in (50, 100):
        patterns = rng.choice([-1, 1], (count, 500))
        memory, cues = (
            Hopfield(random_state=0).fit(patterns),
            patterns[:10] * rng.choice([-1, 1], (10, 500), p=[0.1, 0.9]),
        )
        overlaps.append(np.mean(memory.predict(cues) * patterns[:10]))
        assert (np.diff(memory.energy(states := memory.recall(cues[0]))) < 0).all()
        assert np.array_equal(states[-1], memory.predict(cues)[0])
    assert overlaps[0] > 0.98 and overlaps[1] < 0.6
    assert Hopfield().fit([[1, 1, 0, 0, 1]]).predict([[1, 0, 0, 0, 1]]).tolist() == [[1, 1, 0, 0, 1]]


@pytest.mark.parametrize("start", ["pca", "random"])
def test_a_map_unfolds_over_a_square(start):
    X = pd.DataFrame(np.random.default_rng(0).random((1000, 2)), columns=["a", "$b"])
    som = KohonenMap((6, 8), start=start, random_state=0).fit(X)
    assert som.topographic_error(X) < 0.02 and som.quantisation_error(X) < 0.08
    assert np.array_equal(plots.plot_u_matrix(som).images[0].get_array(), som.u_matrix())
    assert np.array_equal(plots.plot_component(som, "$b").images[0].get_array(), som.weights_[:, :, 1])


def test_vigilance_bounds_the_boxes():
    X, _ = circle_in_square(2000, 0)
    for vigilance in (0.5, 0.9):
        boxes = FuzzyART(vigilance).fit(X).weights_
        assert 0.9 * (1 - vigilance) < (1 - boxes.sum(axis=1) / 2).max() <= 1 - vigilance + 1e-12


def test_artmap_learns_the_circle_alike_at_once_or_in_parts():
    (X, y), parts = circle_in_square(10_000, 0), FuzzyARTMAP()
    for rows in np.array_split(np.arange(len(y)), 7):
        parts.partial_fit(X[rows], y[rows])
    assert (
        np.array_equal(parts.weights_, FuzzyARTMAP().fit(X, y).weights_)
        and parts.score(*circle_in_square(2000, 1)) > 0.93
    )


def test_match_tracking_makes_an_exception_and_the_rules_say_so():
    model = (
        FuzzyARTMAP(bounds=(0, 100))
        .fit(pd.DataFrame({"age": [20, 60]}), ["z", "z"])
        .partial_fit(pd.DataFrame({"age": [30]}), ["a"])
    )
    assert model.rules() == "if 20 <= age <= 60 then z\nif 30 <= age <= 30 then a"
    assert model.predict(pd.DataFrame({"age": [30, 50]})).tolist() == ["a", "z"]


def test_classics_can_be_named_as_baselines(experiment, tmp_path):
    names = "baselines=[perceptron, Adaline, backprop_network, Fuzzy ARTMAP, linear]"
    scores = run(experiment, tmp_path / "out", [names, "budget.generations=1"]).summary["scores"]
    assert not {n: s for n, s in list(scores.items())[-4:] if s["test"]["loss"] >= scores["constant"]["test"]["loss"]}
    assert list(scores)[-4:] == ["Perceptron", "Adaline", "BackpropNetwork", "FuzzyARTMAP"]
    with pytest.raises(InputError, match="Adaline predicts classes"):
        run(experiment, tmp_path / "other", [names, "task.target=spend", "task.ignore=left"])


@pytest.mark.parametrize("public", [*(getattr(classic, name) for name in classic.__all__), Agent, export])
def test_help_describes_every_parameter(public):
    assert [name for name in inspect.signature(public).parameters if f" {name}: " not in public.__doc__] == []
