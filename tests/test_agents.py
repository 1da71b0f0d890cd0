import os
import signal
import time
from collections import Counter

import numpy as np
import pytest

from neuroevo import InputError, evolve, load, save
from neuroevo.agents import Interrupted
from neuroevo.errors import RunError

ROWS, SIGNS = [(0, 0), (0, 1), (1, 0), (1, 1)], np.array([-1, 1, 1, -1])


def xor_outputs(network):
    return np.array([network(row)[0] for row in ROWS])


def xor(network, rng):
    return -np.mean((xor_outputs(network) - SIGNS) ** 2)


def aim(network, rng):
    """Follow a random input, under noise that no network can help."""
    x = rng.uniform(-1, 1)
    return -abs(network([x])[0] - x / 2) + rng.normal(0, 0.05)


def test_xor_grows_a_hidden_unit_and_every_call_is_counted():
    calls = Counter()

    def fitness(network, rng):
        calls["fitness"] += 1
        return xor(network, rng)

    def solved(network):
        calls["solved"] += 1
        return (xor_outputs(network) * SIGNS > 0).all()

    result = evolve(fitness, 2, 1, noisy=False, solved=solved, evaluations=20_000)
    assert (result.evaluations, result.success_tests) == (calls["fitness"], calls["solved"])
    assert result.solved and result.stopped_by == "target" and result.network.hidden_units >= 1
    assert solved(result.network) and result.fitness == xor(result.network, None)
    assert result.front["size"].is_monotonic_increasing and result.front["fitness"].is_monotonic_increasing


@pytest.mark.parametrize("budget", [1, 7, 600])
def test_the_budget_covers_rescoring_and_the_last_episodes(budget):
    calls = []
    result = evolve(lambda network, rng: calls.append(0) or aim(network, rng), 1, 1, evaluations=budget)
    assert len(calls) == result.evaluations == budget


def test_a_generation_shares_its_seeds_and_the_reported_score_has_its_own():
    draws = []
    evolve(lambda network, rng: draws.append(rng.random()) or aim(network, rng), 1, 1, evaluations=1000)
    assert len(set(draws[:8])) == 1
    assert len(set(draws[-100:])) == 100 and not set(draws[-100:]) & set(draws[:-100])


def test_luck_is_neither_reported_nor_called_solved():
    result = evolve(
        lambda network, rng: rng.normal() + np.sin(1e6 * rng.random() * network([1])[0]),
        1,
        1,
        target=0.5,
        evaluations=3000,
    )
    assert not result.solved and result.stopped_by == "evaluations"
    assert abs(result.fitness) < 0.4 and result.interval[0] < result.fitness < result.interval[1]


def test_a_noisy_target_is_reached_on_fresh_episodes_too():
    result = evolve(aim, 1, 1, target=-0.06, evaluations=10_000)
    assert result.solved and result.fitness > -0.06


def test_a_memory_is_evolved_where_it_is_needed():
    def echo(network, rng):
        xs = np.random.default_rng(0).choice([-1.0, 1.0], 40)
        return np.mean(np.sign([network([x])[0] for x in xs])[2:] == xs[:-2])

    assert evolve(echo, 1, 1, recurrent=True, noisy=False, target=1, evaluations=20_000).solved
    assert not evolve(echo, 1, 1, noisy=False, target=1, evaluations=500).solved


def test_inputs_of_any_scale_work_and_their_scaling_is_saved(tmp_path):
    def fitness(network, rng):
        return -sum(abs(network([1e5 * a, 1e-6 * b])[0] - (a - b) / 5) for a in (-1, 0, 1) for b in (-1, 0, 1))

    result = evolve(fitness, 2, 1, noisy=False, target=-0.2, evaluations=3000)
    save(result.model, tmp_path / "agent.npz")
    assert result.solved and fitness(load(tmp_path / "agent.npz").network, None) == result.fitness


def test_limits_on_size_and_depth_hold():
    front = evolve(xor, 2, 1, noisy=False, evaluations=2000, hidden_layers=[1, 2], max_parameters=6).front
    assert front["size"].max() <= 6 and front["layers"].between(1, 2).all()


def test_one_seed_gives_one_result_for_any_number_of_workers():
    def fitness(network, rng):
        return -abs(network([x := rng.uniform(-1, 1)])[0] - x * x)

    one, two, other = (evolve(fitness, 1, 1, evaluations=700, workers=w, seed=s) for w, s in [(1, 0), (2, 0), (1, 1)])
    assert one.front.equals(two.front) and one.fitness == two.fitness != other.fitness


@pytest.mark.parametrize("noisy", [False, True])
def test_a_constant_fitness_ends_normally(noisy):
    result = evolve(lambda network, rng: 1, 2, 1, noisy=noisy, generations=200)
    assert (result.fitness, result.stopped_by) == (1, "generations")


@pytest.mark.parametrize("bad", [lambda: np.nan, lambda: np.inf, lambda: None, lambda: 1 / 0, lambda: time.sleep(60)])
def test_a_failure_ranks_last_and_is_counted(bad):
    def fitness(network, rng):
        return bad() if (output := network([1])[0]) > 0.6 else output

    result = evolve(fitness, 1, 1, noisy=False, evaluations=40, timeout=0.05)
    assert result.failures > 0 and 0 < result.fitness <= 0.6


def test_if_all_fail_the_first_traceback_is_shown():
    with pytest.raises(RunError, match=r"(?s)All \d+ networks failed.*takes 3 inputs, and was given 2"):
        evolve(lambda network, rng: network([1, 2])[0], 3, 1)


@pytest.mark.slow
@pytest.mark.parametrize("end", ["hang", "crash"])
def test_a_fitness_that_takes_its_worker_down_counts_as_failed(end):
    def fitness(network, rng):
        if (output := network([1])[0]) > 0:
            signal.signal(signal.SIGALRM, signal.SIG_IGN)  # as deaf as compiled code
            time.sleep(60) if end == "hang" else os._exit(1)
        return output

    result = evolve(fitness, 1, 1, noisy=False, evaluations=2, workers=2, timeout=0.1)
    assert result.failures == 1 and result.fitness < 0


def test_ctrl_c_keeps_the_best_so_far():
    calls = iter(range(10_000))

    def fitness(network, rng):
        if next(calls) == 50:
            signal.raise_signal(signal.SIGINT)
        return xor(network, rng)

    with pytest.raises(Interrupted) as caught:
        evolve(fitness, 2, 1, noisy=False)
    assert caught.value.result.evaluations == 51 and signal.getsignal(signal.SIGALRM) == signal.SIG_DFL


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"inputs": 0}, "'inputs' must be a whole number"),
        ({"generation": 5}, "Did you mean 'generations'"),
        ({"method": "anneal"}, "applies to tables"),
        ({"inputs": 100_000, "outputs": 100}, "over the limit"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        evolve(xor, **{"inputs": 2, "outputs": 1} | arguments)


def test_a_network_that_often_fails_is_not_solved():
    result = evolve(
        lambda network, rng: np.nan if rng.random() < 0.3 else network([1])[0], 1, 1, target=0.5, evaluations=1500
    )
    assert not result.solved and result.failures > 300


def test_a_needle_is_kept_under_the_default_of_noise():
    assert evolve(lambda network, rng: abs(network([1, 0.5])[0] - 0.3) < 0.02, 2, 1, target=1, evaluations=3000).solved


def test_a_hung_episode_does_not_outlast_the_time():
    calls = iter(range(100))
    result = evolve(lambda network, rng: time.sleep(60 * next(calls)) or 1, 1, 1, noisy=False, time=0.2)
    assert (result.stopped_by, result.evaluations, result.failures) == ("time", 1, 0)
