import random
import subprocess
import sys
from dataclasses import replace
from functools import wraps
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from deap import base, tools
from processes import assert_same_run

import neuroevo
from neuroevo import InputError, NeuroEvoRegressor, default_toolbox, evolve, load, resume, run

X = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 5)), columns=list("abcde"))
Y = X.a * X.b + X.c
OPERATORS = """
import random
import neuroevo
from deap import tools

def build():
    toolbox = neuroevo.default_toolbox()
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.register("survive", tools.selNSGA2)
    toolbox.register("mutate_shrink", lambda genome, rng: genome.with_weights(genome.weights * random.random()))
    return toolbox
"""


def toolbox_with(**functions):
    toolbox = default_toolbox()
    for name, function in functions.items():
        toolbox.register(name, function)
    return toolbox


def fit(callback=None, generations=3, n_jobs=1, **search):
    model = NeuroEvoRegressor(generations=generations, n_jobs=n_jobs, random_state=0, search={"population": 6} | search)
    return model.fit(X, Y, callback=callback)


def xor(network, rng):
    return -sum((network([a, b])[0] - (a ^ b)) ** 2 for a in (0, 1) for b in (0, 1))


def agent(evaluations=2500, **settings):
    return evolve(xor, 2, 1, noisy=False, evaluations=evaluations, **settings)


def operators_in(ancestry):
    return set(ancestry.operator.str.split("+").explode())


@pytest.fixture(scope="module")
def fitted():
    return fit()


def test_the_default_toolbox_is_the_one_that_a_search_uses(fitted):
    assert isinstance(default_toolbox(), base.Toolbox) and default_toolbox().mate.func is neuroevo.operators.crossover
    pd.testing.assert_frame_equal(fit(toolbox=default_toolbox()).ancestry_, fitted.ancestry_)


def test_the_population_and_the_ancestry_agree(fitted):
    for population, ancestry in [(fitted.population_, fitted.ancestry_), ((a := agent()).population, a.ancestry)]:
        records = ancestry.set_index("id")
        for one in population:
            assert isinstance(one.genome, neuroevo.Genome) and one.fitness.values[1] == one.genome.size
            assert records.loc[one.id, ["parents", "operator", "size"]].tolist() == [
                one.parents,
                one.operator,
                one.size,
            ]
        assert {parent for parents in ancestry.parents for parent in parents} <= set(ancestry.id)


@pytest.mark.parametrize(
    "select",
    [tools.selBest, tools.selRandom, tools.selNSGA2, tools.selSPEA2, tools.selTournamentDCD, tools.selLexicase],
)
def test_stock_selectors_repeat_and_leave_the_global_generator_alone(select):
    before = random.getstate()
    first = agent(toolbox=toolbox_with(select=select, survive=tools.selSPEA2), population=6)
    assert random.getstate() == before
    random.random()
    second = agent(toolbox=toolbox_with(select=select, survive=tools.selSPEA2), population=6)
    pd.testing.assert_frame_equal(first.ancestry, second.ancestry)
    assert first.ancestry.parents.map(len).any()


def test_a_users_operators_are_used_and_a_removed_one_is_not():
    def halve(genome, rng):
        return genome.with_weights(genome.weights / 2)

    mated = []
    toolbox = toolbox_with(mutate_halve=halve, mate=lambda one, other, rng: mated.append(other) or halve(other, rng))
    toolbox.unregister("mutate_change_training")
    used = operators_in(fit(toolbox=toolbox, crossover_rate=1).ancestry_)
    assert mated and {"mutate_halve", "mate"} <= used and "mutate_change_training" not in used
    assert "mutate_halve" in operators_in(agent(toolbox=toolbox).ancestry)


@pytest.mark.parametrize("survive", [tools.selRandom, tools.selTournamentDCD])
def test_a_selector_that_repeats_individuals_keeps_the_population_full(survive):
    assert len(agent(toolbox=toolbox_with(survive=survive), population=7).population) == 7


def test_a_decorated_stock_operator_is_checked_like_any_other():
    toolbox = default_toolbox()
    toolbox.decorate("mutate_change_training", lambda stock: wraps(stock)(lambda genome, rng: None))
    with pytest.raises(InputError, match="`mutate_change_training`"):
        fit(toolbox=toolbox)


def test_an_edit_in_place_changes_the_offspring_alone():
    def silence(genome, rng):
        genome.biases[-1][:] = 77
        return genome

    result = agent(toolbox=toolbox_with(mutate_silence=silence))
    assert "mutate_silence" in operators_in(result.ancestry)
    assert result.fitness == xor(result.network, None)


def test_a_second_objective_orders_the_front():
    seen = []
    fit(seen.append, toolbox=toolbox_with(complexity=lambda genome: genome.depth / 1e6))
    depths = [one.genome.depth for one in seen[-1].front]
    assert depths == sorted(set(depths)) and len(depths) > 1


@pytest.mark.parametrize("search", [fit, agent])
@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("mutate_bad", lambda genome, rng: 1 / 0),
        ("mutate_bad", lambda genome, rng: (genome,)),
        ("mutate_bad", lambda genome, rng: genome.with_weights(genome.weights * np.nan)),
        ("mutate_bad", lambda genome, rng: replace(genome, biases=(np.zeros(77, np.float32),) * 9)),
        ("mutate_bad", lambda genome, rng: genome.trained_with(batch=-1)),
        ("mutate", lambda genome, rng: genome),
        ("select", lambda individuals, k: [0, 1]),
        ("survive", lambda individuals, k: []),
        ("complexity", lambda genome: "small"),
    ],
)
def test_a_faulty_operator_is_named(search, name, function):
    with pytest.raises(InputError, match=f"`{name}`"):
        search(toolbox=toolbox_with(**{name: function}))


@pytest.mark.parametrize("search", [fit, agent])
def test_a_callback_sees_each_generation_within_the_limits_and_can_stop(search):
    seen, last = [], 3 if search is fit else 300
    limits = {"width": [3, 5], "activations": ["logistic"], "skip": False, "crossover_rate": 0}
    budget = {"generations": 1000} | ({} if search is fit else {"evaluations": None})
    result = search(callback=lambda progress: seen.append(progress) or progress.generation == last, **limits, **budget)
    assert (result.stopped_by_ if search is fit else result.stopped_by) == "callback"
    assert [progress.generation for progress in seen] == list(range(1, last + 1))
    individuals = [one for progress in seen for one in (*progress.population, *progress.front)]
    assert any(one.genome.depth for one in individuals) and all(len(one.parents) < 2 for one in individuals)
    for genome in (one.genome for one in individuals):
        assert set(genome.hidden) <= {3, 4, 5} and set(genome.activations) <= {"logistic"}
        assert all(target == source + 1 for source, target in genome.links)


def test_initial_networks_join_the_first_generation(fitted, tmp_path):
    first = fit(generations=1, initial=fitted).ancestry_
    assert (first.operator == "initial").any()
    with pytest.raises(InputError, match="same columns"):
        NeuroEvoRegressor(search={"initial": fitted}).fit(X.add_prefix("other "), Y)
    with pytest.raises(InputError, match="an agent"):
        agent(initial=fitted)
    neuroevo.save((earlier := agent()).model, tmp_path / "agent.npz")
    assert agent(30, initial=tmp_path / "agent.npz", seed=1).fitness >= earlier.fitness > agent(30).fitness


@pytest.mark.slow
def test_a_run_with_a_toolbox_resumes_exactly_and_refuses_another(experiment, customers, tmp_path):
    (file := tmp_path / "ops.py").write_text(OPERATORS)
    settings = [f"search.toolbox={file}:build"]
    run(experiment, tmp_path / "whole", [*settings, "budget={evaluations: 32}", "workers=2"])
    run(experiment, tmp_path / "parts", [*settings, "budget={evaluations: 9}"])
    resume(tmp_path / "parts", ["budget.evaluations=32"])
    assert_same_run(tmp_path / "whole", tmp_path / "parts", customers)
    whole, parts = ((tmp_path / name / "ancestry.csv").read_text() for name in ("whole", "parts"))
    assert whole == parts and "mutate_shrink" in whole
    file.write_text(OPERATORS.replace("tournsize=3", "tournsize=2"))
    with pytest.raises(InputError, match=r"toolbox in .*ops\.py has changed"):
        resume(tmp_path / "parts", ["budget.evaluations=40"])
    file.unlink()
    assert len(load(tmp_path / "parts").predict(customers)) == len(customers)


def test_a_run_folder_takes_no_toolbox_that_it_could_not_import_again(tmp_path):
    with pytest.raises(InputError, match=r"ops\.py:build"):
        run({"task": {"data": "a.csv", "target": "y"}, "search": {"toolbox": default_toolbox()}}, tmp_path / "run")


def test_the_ancestry_is_bounded(monkeypatch):
    for module in ("ancestry", "search"):
        monkeypatch.setattr(f"neuroevo.evolution.{module}.MOST_RECORDS", 20)
    result = agent(population=4)
    assert len(result.ancestry) <= 28 and result.summary["best_id"] in set(result.ancestry.id)


@pytest.mark.slow
def test_the_example_runs():
    example = Path(__file__).parents[2] / "experiments" / "own_toolbox.py"
    assert "mutate_zero_small" in subprocess.check_output([sys.executable, example], text=True)
