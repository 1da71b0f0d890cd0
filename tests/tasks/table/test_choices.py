"""What a table's model is made of: final networks, a thinned ensemble, and a compact network."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from derived_models import stone_model
from searches import advance, problem_of

from neuroevo import InputError, NeuroEvoRegressor, load, save
from neuroevo.config.sections import Budget
from neuroevo.evolution.constants import CONSTANTS
from neuroevo.evolution.individual import Individual, Offspring, Validation
from neuroevo.evolution.rows.ensemble import Ensemble
from neuroevo.evolution.rows.jobs import Trial
from neuroevo.evolution.rows.outcome import outcome
from neuroevo.evolution.rows.thinning import smallest_as_good
from neuroevo.evolution.rows.tuner import begin_restart
from neuroevo.network.genome import Training, new_genome
from neuroevo.network.grid import Grid
from neuroevo.network.loss import SQUARED, Truth
from neuroevo.network.training import never, predict
from neuroevo.tasks.table.assessment import assess_networks, smallest
from neuroevo.tasks.table.problem import Labelled

RNG = np.random.default_rng


def rows_of(count, seed, signal=1.0):
    inputs = pd.DataFrame((rng := RNG(seed)).normal(size=(count, 8))).add_prefix("v")
    return inputs, signal * (np.sin(2 * inputs.v0) + inputs.v1 * inputs.v2) + rng.normal(0, 0.3, count)


@pytest.fixture(scope="module")
def evolved():
    problem = problem_of(*rows_of(400, 0))
    advance(search := problem.search(None, Budget()), lambda state: state.work > 1.5)
    return problem, search


def test_pure_noise_gives_no_skill_and_none_is_claimed():
    (inputs, labels), (unseen, truth) = rows_of(300, 0, signal=0), rows_of(3000, 1, signal=0)
    estimator = NeuroEvoRegressor(work_budget=1.5, n_jobs=1, random_state=0).fit(inputs, labels)
    assert -0.1 < estimator.score(unseen, truth) < 0.01
    assert estimator.model_.validation_loss > 0.95 * labels.std()


def test_a_final_network_learns_the_validation_rows_and_the_loss_comes_from_the_folds_alone():
    rows = problem_of(*rows_of(80, 0, signal=0)).evaluator
    shape = {"hidden": [64], "activations": ["relu"], "training": Training(steps=1500, rate=0.02, batch=20)}
    genome = new_genome(rows.grid, rows.space.outputs, RNG(0), **shape)
    one, split = (
        rows(Trial(0, 0, "draw", 0.0, Offspring("draw", (genome,)), "backprop"), never).individual,
        rows.split(0),
    )

    def loss(network, numbers):
        return Truth.of(rows.targets, numbers).loss(predict(network, rows.grid, rows.rows, numbers))

    own, held_out = one.genomes[one.shown], split.folds[one.shown][1]
    assert loss(one.final, held_out) < 0.2 * loss(own, held_out) and one.final.size <= own.size
    losses = [loss(network, held_out) for network, (_, held_out) in zip(one.genomes, split.folds, strict=True)]
    assert one.loss == pytest.approx(np.mean(losses), rel=1e-4) and one.loss > rows.space.constant_loss


def test_a_model_is_made_of_final_networks_and_scored_by_the_folds(evolved):
    problem, search = evolved
    found, rows = outcome(search), problem.evaluator
    known = [*found.state.front, *found.state.tuning.ensemble.members]
    assert found.state.front[-1].final and len(found.members) <= len(known)
    outputs, folds = 0, rows.split(0).folds
    for network, weight in zip(found.members, found.weights, strict=True):
        member = next(one for one in known if network in one.networks)
        pairs = zip(member.genomes, folds, strict=True)
        outputs += weight * np.vstack([predict(genome, rows.grid, rows.rows, fold[1]) for genome, fold in pairs])
    assert found.loss == pytest.approx(rows.truth(0).loss(outputs.astype("f4")), rel=1e-4)


SIGNAL, NOISE, *ERRORS = RNG(0).normal(size=(6, 20_000, 1)).astype("f4")
TRUTH = Truth(SIGNAL + NOISE, np.ones(len(SIGNAL), "f4"), SQUARED)


def member(inputs, outputs):
    """Its size grows with its `inputs`."""
    genome, outputs = new_genome(Grid.plain(inputs), np.ones(1), RNG(0), bins=0), outputs.astype("f4")
    validation = Validation(0, "draw", 1.0, outputs, np.zeros(1), 0.0)
    return Individual(inputs, "draw", (), (genome,), TRUTH.loss(outputs), 0.0, validation=validation)


def thinned(members, rivals=()):
    whole = Ensemble().joined_by(members, TRUTH)
    part = smallest_as_good(whole, rivals, TRUTH, CONSTANTS.as_good)
    mixed = sum(weight * one.validation.outputs for one, weight in zip(part.members, part.weights, strict=True))
    assert len(whole.members) == len(members)
    assert TRUTH.loss(mixed.astype("f4")) == pytest.approx(part.loss, rel=1e-5)
    assert part.loss <= (1 + CONSTANTS.as_good) * whole.loss
    return sorted(one.id for one in part.members)


def test_thinning_keeps_the_smallest_of_members_that_are_alike_and_all_that_are_needed():
    first, second = SIGNAL + 0.5 * ERRORS[0], SIGNAL - 0.5 * ERRORS[0]
    assert thinned([member(50, first), member(5, first), member(20, first)]) == [5]
    assert thinned([member(50, first), member(5, first), member(90, second), member(30, second)]) == [5, 30]
    assert thinned([member(10 + i, SIGNAL + 0.5 * error) for i, error in enumerate(ERRORS)]) == [10, 11, 12, 13]


def test_thinning_takes_the_smallest_single_network_that_is_within_the_tolerance():
    def off_by(share):
        return SIGNAL + (share * CONSTANTS.as_good) ** 0.5 * ERRORS[0]

    assert thinned([member(50, SIGNAL)], [member(2, off_by(3)), member(5, off_by(0.3)), member(9, SIGNAL)]) == [5]


def test_thinning_takes_a_network_that_is_clearly_better_than_the_whole():
    assert thinned([member(50, SIGNAL + 0.3 * ERRORS[0])], [member(200, SIGNAL)]) == [200]


def test_thinning_passes_over_a_network_that_was_only_lucky_on_the_labels():
    lucky = member(2, SIGNAL + 0.046 * NOISE + 0.3 * ERRORS[0])
    assert lucky.loss < TRUTH.loss(SIGNAL) and thinned([member(50, SIGNAL)], [lucky]) == [50]


def with_excesses(excesses):
    model = stone_model()
    return replace(model, networks=tuple(replace(n, excess=e) for n, e in zip(model.networks, excesses, strict=True)))


@pytest.mark.parametrize(
    ("excesses", "row"),
    [
        ([(0.05, 0.01), (0.01, 0.02), (0.0, 0.0)], 1),
        ([(0.05, 0.06), (0.03, 0.01), (0.0, 0.0)], 0),
        ([(0.05, 0.01), (0.03, 0.01), (0.0, 0.0)], 2),
        ([(0.15, 0.01), (0.105, 0.01), (0.1, 0.01)], 1),  # Nothing is as good as the ensemble.
        ([(0.05, 0.01), (0.005, 0.01), (-0.1, 0.01)], 1),
        ([None] * 3, 0),  # A model of an earlier version goes by the best network's own standard error.
    ],
)
def test_compact_is_the_smallest_within_a_paired_standard_error(excesses, row):
    assert with_excesses(excesses).select("compact").row == row


@pytest.mark.parametrize("excess", [(0.1,), (None, 0.1), ("0.1", 0.1), (np.nan, 0.1), (0.1, -1.0)], ids=str)
def test_a_damaged_excess_is_refused(excess, tmp_path):
    save(with_excesses([excess, (0.0, 0.1), (0.0, 0.0)]), tmp_path / "model.npz")
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "model.npz")


def test_the_excess_has_the_error_of_a_paired_difference(evolved):
    problem, search = evolved
    model, truth = problem.core_of(found := outcome(search)), problem.evaluator.truth(0).values
    default = np.square(found.outputs - truth)
    for network, one in zip(model.networks, found.state.front, strict=True):
        own = np.square(one.validation.outputs - truth)
        error = np.std(own - default) / len(own) ** 0.5
        below, above = np.sqrt(np.add(own.mean(), [0, error]) / default.mean())
        assert network.excess == pytest.approx((below - 1, above - below), abs=1e-4)


def test_the_excess_is_over_the_default_model_just_after_a_restart_too():
    problem = problem_of(*rows_of(400, 0))
    advance(search := problem.search(None, Budget()), lambda state: state.work > 1)
    own = search.state.tuning
    own.retired = [own.restart.ensemble]
    begin_restart(search.state, elites=0)
    advance(search, lambda state: state.tuning.restart.ensemble.members)
    model = problem.core_of(outcome(search))
    for network in model.networks:
        assert network.excess[0] == pytest.approx(network.validation_loss / model.validation_loss - 1, abs=1e-4)


def test_the_answer_says_how_much_worse_the_compact_network_is(evolved):
    problem, search = evolved
    model, (inputs, labels) = problem.core_of(outcome(search)), rows_of(300, 1)
    scores = assess_networks(model, Labelled(inputs, labels), inputs[:20]).facts["scores"]
    compact = model.networks[model.select("compact").row]
    small, default = (
        np.mean(np.square(one.predict(inputs) - labels)) ** 0.5 for one in (model.select("compact"), model)
    )
    assert smallest(model, scores, "loss").endswith(
        f"Against the ensemble, its loss is {small / default - 1:+.1%} on the unseen rows and "
        f"{compact.validation_loss / model.validation_loss - 1:+.1%} (standard error {compact.excess[1]:.1%}) "
        "on the validation rows."
    )
