"""What changes as a search goes on: restarts, the jobs in flight and the breadth of the ensemble."""

import numpy as np
import pandas as pd
import pytest
from searches import advance, problem_of

from neuroevo.config.sections import Budget
from neuroevo.evolution import schedule
from neuroevo.evolution.constants import Constants
from neuroevo.evolution.individual import Individual, Validation
from neuroevo.evolution.rows.ensemble import MAX_MEMBERS, Ensemble
from neuroevo.evolution.rows.jobs import Result, Trial
from neuroevo.evolution.rows.outcome import outcome
from neuroevo.evolution.rows.tuner import begin_restart
from neuroevo.evolution.rows.union import united_loss
from neuroevo.network.genome import new_genome
from neuroevo.network.training import never

RNG = np.random.default_rng


def search_of(signal=1.0, **settings):
    inputs = pd.DataFrame(RNG(0).normal(size=(200, 3)), columns=list("abc"))
    labels = pd.Series(signal * inputs.a * inputs.b + RNG(1).normal(0, 0.1, 200))
    return problem_of(inputs, labels, **settings).search(None, Budget())


def member(search, number, restart, error):
    """One whose outputs are the labels plus noise."""
    evaluator, rng = search.tuner.evaluator, RNG(number)
    truth = evaluator.truth(restart)
    outputs = (truth.values + rng.normal(0, error, truth.values.shape)).astype("f4")
    validation = Validation(restart, "draw", 1.0, outputs, np.zeros(1), 0.0)
    genome = new_genome(evaluator.grid, np.ones(1), rng)
    return Individual(number, "draw", (), (genome,), truth.loss(outputs), 0.0, validation=validation)


@pytest.mark.slow
@pytest.mark.parametrize("validation", [None, 0.3])
def test_a_settled_search_starts_afresh_and_keeps_what_it_had(monkeypatch, validation):
    monkeypatch.setattr("neuroevo.evolution.rows.tuner.CONSTANTS", Constants(shortest_restart=0.2, restarts_kept=2))
    search = search_of(signal=0.0, validation=validation)
    advance(search, lambda state: state.tuning.restart.number == 1)
    had = [*search.state.tuning.retired[0].members, *search.state.front]
    assert set() < set(outcome(search).members) <= {genome for one in had for genome in one.networks}
    before, after = map(search.tuner.evaluator.validation_rows, (0, 1))
    assert set(before) == set(after) and np.array_equal(before, after) == bool(validation)
    done = advance(search, lambda state: state.tuning.restart.number == 3)
    assert any(isinstance(job, Trial) and job.offspring.operator == "preset" for job, _ in done)
    assert [ensemble.restart for ensemble in search.state.tuning.retired] == [1, 2]
    assert all(len(one.genomes) == 1 for one in search.state.tuning.retired[0].members if one.final)
    assert min(individual.validation.restart for individual in search.state.front) == 2  # No luck lasts.


def test_the_restarts_are_stacked_row_by_row_and_a_poor_one_counts_for_little():
    search = search_of()
    own, evaluator = search.state.tuning, search.tuner.evaluator
    members = [member(search, restart, restart, error) for restart, error in enumerate([0.2, 0.2, 2.0])]
    for one in members:
        own.retired.append(Ensemble.of([one], np.ones(1), evaluator.truth(one.id)))
        begin_restart(search.state, elites=0)
    found, by_row = outcome(search), np.zeros((200, 1))
    weights = [dict(zip(found.members, found.weights, strict=True)).get(one.genome, 0) for one in members]
    for one, weight in zip(members, weights, strict=True):
        by_row[evaluator.validation_rows(one.id)] += weight * one.validation.outputs
    assert weights == pytest.approx([0.5, 0.5, 0], abs=0.1) and found.loss < 0.6 * members[0].loss
    assert united_loss(own.ensembles, evaluator) == pytest.approx(found.loss, rel=0.01)
    assert found.outputs == pytest.approx(by_row[evaluator.validation_rows(found.restart)], abs=1e-5)


def test_later_offspring_train_for_longer_than_the_first_did():
    advance(search := search_of(), lambda state: state.work > 0.5)
    epochs = {}
    for work in (25, 2500):
        later = search.settled()
        later.state.work, later.state.pending = work, []
        later.state.tuning.spent = dict.fromkeys(later.tuner.variations, work) | {"recombine": 0}
        jobs = [job for job in later.ask() if getattr(job, "variation", None) == "recombine"]
        epochs[work] = np.median([job.offspring.genomes[0].training.epochs for job in jobs])
    assert epochs[2500] > 3 * epochs[25]


def test_the_ensemble_grows_with_the_work():
    search = search_of()
    members, truth = [member(search, number, 0, 1.0) for number in range(60)], search.tuner.evaluator.truth(0)
    early, late = (Ensemble().joined_by(members, truth, schedule.breadth(work)) for work in (10, 3000))
    assert len(early.members) == MAX_MEMBERS < len(late.members) / 2 and late.loss < early.loss


@pytest.mark.slow
def test_trials_that_end_at_once_neither_flood_the_search_nor_crowd_others_out_of_it():
    search, futile, others = search_of(), [], []
    while search.state.work < 3:
        search.ask()
        is_futile = [getattr(job, "variation", None) == "inherit" for job in search.state.pending]
        others.append(is_futile.count(False))
        futile += [search.state.pending[0].work] * is_futile[0]
        search.tell(Result(0.0) if is_futile[0] else search.tuner.evaluator(search.state.pending[0], never))
    assert 3 < sum(futile) < 20 and np.mean(others[len(others) // 2 :]) > schedule.width(3) - 1
