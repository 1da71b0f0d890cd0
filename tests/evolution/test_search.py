from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from searches import advance, problem_of

from neuroevo.archive import read_archive, write_archive
from neuroevo.config import sections as config
from neuroevo.errors import RunError
from neuroevo.evolution.rows.ensemble import MAX_MEMBERS
from neuroevo.evolution.rows.jobs import Distillation, Result, Trial
from neuroevo.evolution.rows.outcome import outcome
from neuroevo.evolution.stacking import stack
from neuroevo.evolution.toolbox import METHODS
from neuroevo.network.cost import step_work
from neuroevo.network.invariants import check_genome
from neuroevo.network.loss import LOG_LOSS, Truth
from neuroevo.network.training import never
from neuroevo.parallel.tickets import Paused
from neuroevo.parallel.workers import start_workers
from neuroevo.runs.checkpoint import STORED_TYPES
from neuroevo.runs.loop import Clock, Loop


def make_task(**settings):
    rng = np.random.default_rng(0)
    inputs = pd.DataFrame(rng.normal(size=(200, 3)), columns=list("abc"))
    labels = pd.Series(inputs.a * inputs.b + rng.normal(0, 0.1, 200))
    return problem_of(inputs, labels, **settings)


@pytest.fixture(scope="module")
def evolved():
    search = make_task().search(None, config.Budget())
    return search, advance(search, lambda state: state.work > 6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.slow
def test_every_method_starts_without_hidden_layers_and_finds_the_product(method):
    search = make_task(method=method).search(None, config.Budget())
    done = advance(search, lambda state: state.work > 2)
    assert done[0][1].individual.genome.depth == 0
    assert search.state.front[-1].genome.depth or search.state.front[-1].genome.derived
    assert search.state.front[-1].loss < 0.2 < done[0][1].individual.loss


def test_random_search_has_no_parents():
    done = advance(make_task(method="random").search(None, config.Budget()), lambda state: state.work > 1.5)
    assert {job.offspring.operator for job, _ in done} == {"preset", "draw"}
    assert not any(job.offspring.inherits or job.offspring.distilled for job, _ in done)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("part", "uses_it"),
    [
        ("inheritance", lambda offspring: offspring.inherits),
        ("crossover", lambda offspring: offspring.operator.startswith("mate")),
        ("distillation", lambda offspring: offspring.distilled),
        ("pruning", lambda offspring: offspring.genomes[0].training.size or "remove" in offspring.operator),
        ("curves", lambda offspring: np.bincount(offspring.genomes[0].features, minlength=1).max() > 2),
    ],
)
def test_each_part_is_used_unless_it_is_switched_off(evolved, part, uses_it):
    without = advance(make_task(without=(part,)).search(None, config.Budget()), lambda state: state.work > 2.5)
    assert any(uses_it(job.offspring) for job, _ in evolved[1] if isinstance(job, Trial))
    assert not any(uses_it(job.offspring) for job, _ in without if isinstance(job, Trial))


def test_racing_drops_networks_early(evolved):
    trials = [(job, result) for job, result in evolved[1] if isinstance(job, Trial)]
    assert any(result.individual is None and result.work < job.work / 2 for job, result in trials)


@pytest.mark.slow
def test_effort_grows_where_there_is_much_to_learn():
    inputs = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 6))).add_prefix("x")
    search = problem_of(inputs, np.sin(2 * inputs).prod(axis=1)).search(None, config.Budget())
    works = [job.work for job, _ in advance(search, lambda state: state.work > 4) if isinstance(job, Trial)]
    assert max(works[:5]) < max(works) / 3


def test_what_is_kept_is_bounded_and_valid(evolved):
    search, restart = evolved[0], evolved[0].state.tuning.restart
    assert len(search.state.population) == 8 and len(restart.ensemble.members) <= MAX_MEMBERS
    for individual in (*search.state.population, *restart.front, *restart.ensemble.members):
        for genome in individual.genomes:
            check_genome(genome, search.tuner.evaluator.grid, outputs=1)


def test_no_network_learns_from_the_rows_that_validate_it(evolved):
    """Every job is run again with other labels on the first fold's validation rows. That fold's weights, and the
    soft targets that its teachers give, do not move. By induction, no teacher has seen its student's validation
    rows."""
    problem = make_task().evaluator
    held_out = problem.split(0).folds[0][1]
    problem.targets.values[held_out] += 5
    kinds = set()
    for job, result in evolved[1]:
        if isinstance(job, Distillation):
            assert np.array_equal(problem(job, never).soft_targets[0], result.soft_targets[0])
        elif result.individual and (kind := (job.offspring.inherits, job.offspring.distilled)) not in kinds:
            kinds.add(kind)
            genomes = problem(replace(job, race=None), never).individual.genomes
            np.testing.assert_array_equal(genomes[0].vector(), result.individual.genomes[0].vector())
            assert job.offspring.distilled or not np.array_equal(
                genomes[1].vector(), result.individual.genomes[1].vector()
            )
    assert len(kinds) == 4


def test_soft_targets_come_from_their_own_folds_teachers_alone(evolved):
    search, done = evolved
    job, result = next((job, result) for job, result in done if isinstance(job, Distillation))
    others_changed = tuple((folds[0], *(genome.scaled(2) for genome in folds[1:])) for folds in job.teachers)
    soft_targets = search.tuner.evaluator(replace(job, teachers=others_changed), never).soft_targets
    assert np.array_equal(soft_targets[0], result.soft_targets[0]) and not np.array_equal(
        soft_targets[1], result.soft_targets[1]
    )


@pytest.mark.slow
def test_asking_for_the_outcome_does_not_change_the_course():
    asked, left_alone = (make_task().search(None, config.Budget()) for _ in range(2))
    for evaluations in range(1, 40):
        advance(asked, lambda state, n=evaluations: state.evaluations == n)
        outcome(asked, polish=(lambda trial: asked.tuner.evaluator(trial, never)) if evaluations == 9 else None)
    advance(left_alone, lambda state: state.evaluations == 39)
    assert asked.state.tallies == left_alone.state.tallies
    assert np.array_equal(outcome(asked).weights, outcome(left_alone).weights)


def diverging(job):
    return replace(
        job, offspring=replace(job.offspring, genomes=[g.trained_with(rate=1e30) for g in job.offspring.genomes])
    )


def run_loop(task, evaluate, **budget):
    loop = Loop(task, None, config.Budget(**budget), Clock())
    with start_workers(evaluate, 1) as workers:
        return loop, loop.run(workers, lambda: None)


def test_a_diverged_network_is_counted_and_never_selected():
    task, spoilt = make_task(without=("derived_inputs",)), []  # A trial that derives nothing ends before it trains.

    def evaluate(job, stop):
        spoilt.append(isinstance(job, Trial) and job.number % 2 == 0)
        return task.evaluator(diverging(job) if spoilt[-1] else job, stop)

    state = run_loop(task, evaluate, evaluations=20)[0].search.state
    assert state.failures == sum(spoilt) > 0
    assert all(c.id % 2 for c in (*state.front, *state.population, *state.tuning.restart.ensemble.members))


def test_if_all_fail_the_error_shows_the_first_failure():
    with pytest.raises(RunError, match="first failure:\ntrial 0"):
        run_loop(make_task(), lambda job, stop: Result(0.1, failure=f"trial {job.number}"), evaluations=5)


@pytest.mark.parametrize(
    "limit",
    [{"evaluations": 5}, {"generations": 1}, {"work": 0.2}, {"target": 0.9}, {"patience": 1}, {"time": 0.01}],
    ids=str,
)
def test_the_first_limit_reached_stops_the_search_and_is_named(limit):
    task = make_task()
    loop, reason = run_loop(task, task.evaluator, **{"evaluations": 10_000, "time": 600.0} | limit)
    assert [reason] == list(limit)
    assert loop.model().networks


def test_patience_counts_generations_without_improvement():
    task = make_task()

    def only_the_first_counts(job, stop):
        return Result(0.001) if job.number else task.evaluator(job, stop)

    assert run_loop(task, only_the_first_counts, patience=3)[0].search.state.generation == 4


@pytest.mark.parametrize("outputs", [1, 4])
def test_stacking_finds_the_mix_that_made_the_labels(outputs):
    rng = np.random.default_rng(0)
    members = rng.normal(0, 2, (3, 20_000, outputs)).astype(np.float32)
    odds = 0.8 * members[0] + 0.4 * members[1]
    drawn = (np.pad(odds, ((0, 0), (outputs == 1, 0))) + rng.gumbel(size=(20_000, max(outputs, 2)))).argmax(axis=1)
    truth = Truth(np.eye(max(outputs, 2), dtype=np.float32)[drawn, -outputs:], np.ones(20_000, np.float32), LOG_LOSS)
    start = np.array([0.5, 0, 0.5])
    np.testing.assert_allclose(weights := stack(members, truth, start, np.ones(3)), [0.8, 0.4, 0], atol=0.04)
    assert stack(members, truth, start, np.array([1, 1.5, 1]))[1] < weights[1]  # A member's own loss counts too.


@pytest.mark.parametrize("kind", ["inherits", "distilled", "derive", "size"])
def test_a_trial_that_is_paused_at_every_chance_and_stored_has_the_same_result(evolved, kind, tmp_path, monkeypatch):
    evaluator, pauses = evolved[0].tuner.evaluator, []
    job, result = next(
        (job, result)
        for job, result in evolved[1]
        if result.individual
        and result.individual.final
        and getattr(job.offspring, kind, getattr(job.offspring.genomes[0].training, kind, None))
    )
    genome = job.offspring.genomes[0]
    monkeypatch.setattr("neuroevo.network.training._WORK_BETWEEN_STOPS", genome.training.steps * step_work(genome) / 7)
    while isinstance(again := evaluator(job, lambda: True), Paused):
        pauses.append(again.work)
        job = replace(job, progress=again.progress)
        if len(pauses) % 10 == 1:
            with (tmp_path / "job").open("wb") as file:
                write_archive(file, "job", STORED_TYPES, job)
            job = read_archive(tmp_path / "job", "job", STORED_TYPES, lambda job: job)
    assert len(pauses) > 2 * evaluator.folds and pauses[-1] < pauses[0]
    assert (again.work, again.individual.loss) == (result.work, result.individual.loss)
    np.testing.assert_array_equal(again.individual.final.vector(), result.individual.final.vector())


def test_short_jobs_overtake_long_ones(evolved):
    jobs = [job for job, _ in evolved[1]]
    overtaken = [(first, then) for first, then in pairwise(jobs) if first.number > then.number]
    assert overtaken and all(first.work < then.work for first, then in overtaken)


def test_more_jobs_are_in_flight_as_the_work_adds_up(evolved):
    counts = []
    for work in (7, 70, 700):
        search = evolved[0].settled()
        search.state.work, search.state.pending = work, []
        counts.append(len(search.ask()))
    assert counts[0] < 12 and counts[1] > 16 and counts[2] > 32


def test_more_time_is_promising_while_the_loss_falls(evolved):
    young = make_task().search(None, config.Budget())
    advance(young, lambda state: state.work > 0.5)
    assert young.tuner.outlook().is_promising
    stalled = evolved[0].settled()
    stalled.tuner._extend_trail()
    stalled.state.work *= 3
    assert stalled.tuner.outlook() == (False, "validation loss fell by 0.0% in the later half of the work")
