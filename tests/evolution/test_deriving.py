"""How a search finds derived inputs, and keeps validation rows out of that."""

import re

import numpy as np
import pandas as pd
import pytest
from searches import advance, problem_of

from neuroevo.config.sections import Budget
from neuroevo.evolution.individual import Offspring
from neuroevo.evolution.rows.jobs import Trial
from neuroevo.evolution.rows.screening import screen
from neuroevo.evolution.rows.symmetry import symmetries
from neuroevo.evolution.rows.terms import draw
from neuroevo.evolution.rows.tuner import begin_restart
from neuroevo.exporters.formula import formula
from neuroevo.network.genome import Training, new_genome
from neuroevo.network.invariants import check_genome
from neuroevo.network.training import Examples, never, train
from neuroevo.runs.checkpoint import Checkpoint, read_checkpoint, write_checkpoint

RNG = np.random.default_rng


def table_of(rows, columns="abcdef", seed=0):
    return pd.DataFrame(np.exp(RNG(seed).normal(0, 0.4, (rows, len(columns)))), columns=list(columns))


def noisy(signal, share=0.1):
    return signal + RNG(1).normal(0, share * signal.std(), len(signal))


TABLE = table_of(800).assign(p=RNG(2).choice(list("klm"), 800), q=RNG(3).choice(list("wxyz"), 800))
TABLE["r"] = RNG(4).choice(list("stu"), 800)
RATIO = noisy(np.tanh(3 * np.log(TABLE.a / TABLE.b)))
PLANTED = {
    "ratio": (RATIO, {"a / b", "b / a"}),
    "sum": (noisy(np.sin(3 * (TABLE.c + TABLE.d))), {"c + d", "d + c"}),
    "cross": (noisy(1.5 * ((TABLE.p == "k") ^ (TABLE.q < "y"))), {"p x q"}),
}


def trained(problem, hidden=()):
    """Return a network that has learnt every row, and those rows."""
    rows, rng = problem.evaluator, RNG(0)
    examples = Examples(rows.grid, rows.rows, rows.targets, np.arange(len(problem.row_weights)))
    shape = {"hidden": hidden, "activations": ["tanh"] * len(hidden), "bins": 8}
    genome = new_genome(rows.grid, rows.space.outputs, rng, training=Training(steps=1500, rate=0.01), **shape)
    return train(genome, examples, rng), examples


def found_by(find, labels, hidden=(), table=TABLE, **asked):
    genome, examples = trained(problem := problem_of(table, labels), hidden)
    with np.errstate(all="ignore"):
        found = find(genome.trained_with(**asked), problem.evaluator.space.operands, examples, RNG(0))
    return [one.term.name(problem.encoder.names) for one in found.derived]


@pytest.mark.parametrize("classes", [0, 2, 5])
@pytest.mark.parametrize("kind", PLANTED)
def test_screening_finds_what_was_planted(kind, classes):
    labels, names = PLANTED[kind]
    (name,) = found_by(screen, pd.cut(labels, classes).astype(str) if classes else labels, derive=1)
    assert name in names


@pytest.mark.parametrize("kind", ["ratio", "sum"])
def test_a_networks_slopes_show_what_was_planted(kind):
    labels, names = PLANTED[kind]
    (name,) = found_by(symmetries, labels, hidden=[24, 24], combine=1)
    assert name in names


@pytest.mark.parametrize("seed", range(3))
def test_screening_finds_nothing_in_noise(seed):
    assert not found_by(screen, pd.Series(RNG(10 + seed).normal(size=len(TABLE))), derive=3)


def test_blind_draws_ignore_the_labels():
    first, second = (found_by(draw, labels, derive=5) for labels in (RATIO, PLANTED["sum"][0]))
    assert first and first == second


@pytest.mark.parametrize("fold", [0, 1])
@pytest.mark.parametrize(("asked", "hidden"), [({"derive": 2}, []), ({"combine": 2}, [16])], ids=str)
def test_what_a_fold_derives_does_not_depend_on_its_validation_labels(asked, hidden, fold):
    rows = (problem := problem_of(TABLE, RATIO)).evaluator
    genome = trained(problem, hidden)[0].trained_with(steps=20, **asked)
    job = Trial(1, 0, "derive", 0.0, Offspring("derive", (genome,), inherits=True), "backprop")
    before, held_out = rows(job, never).individual.genomes, rows.split(0).folds[fold][1]
    rows.targets.values[held_out, 0] += 4 * np.sin(2 * (TABLE.c + TABLE.d)).to_numpy()[held_out]
    after = rows(job, never).individual.genomes
    assert before[fold].derived and after[fold].derived == before[fold].derived
    np.testing.assert_array_equal(after[fold].vector(), before[fold].vector())
    assert "combine" in asked or after[1 - fold].derived != before[1 - fold].derived


def searched(until, **settings):
    search = problem_of(TABLE, RATIO, **settings).search(None, Budget())
    return search, [result.individual for _, result in advance(search, until) if result.individual]


def leads_with_derived_inputs(state):
    assert state.work < 10
    return state.tuning and any(one.genome.derived for one in state.tuning.ensemble.members[:1])


def test_a_restart_drops_derived_inputs():
    search, _ = searched(leads_with_derived_inputs)
    begin_restart(search.state, elites=8)
    initial = search.state.tuning.restart.initial
    assert initial
    for genome in initial:
        check_genome(genome, search.tuner.evaluator.grid, outputs=1)
        assert not genome.derived


def test_a_limit_on_parameters_holds_with_derived_inputs():
    def has_them_on_the_front(state):
        assert state.work < 10
        return any(one.genome.derived for one in state.front)

    search, _ = searched(has_them_on_the_front, max_parameters=12)
    for genome in (one.genome for one in search.state.front):
        assert np.count_nonzero(np.nan_to_num(genome.vector())) + sum(one.size for one in genome.derived) <= 12


@pytest.mark.parametrize("method", ["ga", "random"])
def test_derived_inputs_can_be_switched_off(method):
    _, individuals = searched(lambda state: state.work > 1, method=method, without=("derived_inputs",))
    assert not any(genome.derived for one in individuals for genome in one.genomes)


def test_a_search_with_derived_inputs_goes_on_exactly_from_a_checkpoint(tmp_path):
    search, _ = searched(leads_with_derived_inputs)
    search.ask()
    write_checkpoint(tmp_path, Checkpoint({}, {}, "", 0.0, search.state))
    problem, end = problem_of(TABLE, RATIO), search.state.evaluations + 10
    searches = search, problem.search(read_checkpoint(tmp_path).state, Budget())
    for one in searches:
        advance(one, lambda state: state.evaluations == end)
    whole, resumed = (problem.model(one, None) for one in searches)
    assert whole.derived_inputs and whole.front.equals(resumed.front) and search.state.work == searches[1].state.work
    assert np.array_equal(whole.predict(TABLE), resumed.predict(TABLE))


@pytest.mark.slow
def test_the_compact_formula_comes_to_show_two_ratios_among_twenty_columns():
    table = table_of(1000, "abcdefghijklmnopqrst", seed=5)
    problem = problem_of(table, noisy(table.c / table.k + table.p / table.f, 0.2))
    search = problem.search(None, Budget())
    for work in range(1, 16):
        advance(search, lambda state, work=work: state.work > work)
        text = "\n".join(formula(problem.model(search, None).select("compact")))
        ratios = re.findall(r"^d\d+ = \W*(\w)\][^/\[\n]* / \W*(\w)\][^\[\n]*$", text, re.MULTILINE)
        if {frozenset("ck"), frozenset("pf")} <= set(map(frozenset, ratios)):
            return
    pytest.fail(text)
