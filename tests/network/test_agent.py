import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from neuroevo import Agent, operators
from neuroevo.evolution.episodes import variations
from neuroevo.evolution.episodes.variations import Shape
from neuroevo.network.genome import dense
from neuroevo.network.invariants import check_agent
from neuroevo.network.scaling import Scaling, nothing_seen

GROWTH, PRUNING, RESHAPING = (
    [getattr(operators, name) for name in names]
    for names in (variations.GROWTH, variations.PRUNING, variations.RESHAPING)
)
SHAPE = Shape(inputs=3, outputs=2, recurrent=True)
SCALING = Scaling(np.array([0.0, 1, -2]), np.array([1, 0.5, 2]), np.array([3.0, 1, 0.1]))
INPUTS = np.random.default_rng(0).normal(size=(6, 3))


def grown(seed):
    rng = np.random.default_rng(seed)
    genome = SHAPE.blank([], SCALING, rng)
    for _ in range(rng.integers(12)):
        genome = GROWTH[rng.integers(len(GROWTH))](genome, rng)
    return genome.with_vector(0 * genome.vector() + rng.normal(0, 0.5, len(genome.vector())))


def episode(genome):
    agent = Agent(genome, SCALING)
    return np.array([agent(x) for x in INPUTS])


@given(st.integers(0, 1000))
def test_an_agent_computes_what_its_genome_says(seed):
    genome = grown(seed)
    units, expected = [np.zeros(width) for width in genome.widths], []
    for x, before in zip(INPUTS, [INPUTS[0], *INPUTS], strict=False):
        units[0] = np.column_stack([(x - SCALING.centre) * SCALING.gain, (x - before) * SCALING.change_gain]).ravel()
        for layer, bias in enumerate(genome.biases, 1):
            total = dense(bias) + sum(units[s] @ dense(w) for (s, t), w in genome.links.items() if t == layer)
            units[layer] = np.tanh(total) if layer <= genome.depth else total / np.sqrt(1 + total**2)
        expected.append(units[-1])
    assert np.allclose(episode(genome), expected, atol=1e-4)


@pytest.mark.parametrize("grow", GROWTH)
@given(st.integers(0, 1000))
def test_growth_keeps_behaviour(grow, seed):
    genome = grown(seed)
    assert np.allclose(episode(grow(genome, np.random.default_rng(seed))), episode(genome), atol=1e-5)


def test_chained_variation_keeps_the_invariants():
    rng, operators = np.random.default_rng(0), [*GROWTH, *PRUNING, *RESHAPING]
    genome = grown(1)
    for _ in range(2000):
        genome = operators[rng.integers(len(operators))](genome, rng) if genome.depth < 5 else grown(2)
        check_agent(genome, SCALING)
        assert np.abs(Agent(genome, SCALING)(INPUTS[0])).max() <= 1


def test_reset_clears_the_memory_and_so_does_pickling():
    agent = Agent(grown(3), SCALING)
    first = agent(INPUTS[0])
    agent(INPUTS[1])
    assert np.array_equal(pickle.loads(pickle.dumps(agent))(INPUTS[0]), first)
    assert not np.array_equal(agent(INPUTS[0]), first)
    agent.reset()
    assert np.array_equal(agent(INPUTS[0].tolist()), first)


def test_compiled_code_calls_the_network():
    @njit
    def play(network, rows):
        network(rows[1])
        network.reset()
        return network((rows[0, 0], rows[0, 1], rows[0, 2])), network(rows[1])

    agent = Agent(grown(3), SCALING)
    assert np.array_equal(play(agent, INPUTS), episode(grown(3))[:2])
    with pytest.raises(ValueError, match="number of inputs"):
        play(agent, np.zeros((2, 4)))


def test_odd_inputs_are_refused_or_count_as_typical():
    with pytest.raises(ValueError, match="takes 3 inputs, and was given 2"):
        Agent(grown(3), SCALING)([1, 2])
    assert np.array_equal(Agent(grown(3), SCALING)([np.nan, np.inf, 5]), Agent(grown(3), SCALING)([0, 1, 5]))


def test_scaling_follows_what_was_seen():
    agent, rows = Agent(grown(3), SCALING), np.random.default_rng(0).normal([500, 0, 0], [100, 0.2, 0], (2000, 3))
    for row in rows:
        agent(row)
    full, mild = Scaling.of(agent.seen, fully=True, centred=True), Scaling.of(agent.seen, fully=False)
    assert np.allclose(((rows - full.centre) * full.gain).std(axis=0), [1, 1, 0])
    assert np.allclose((np.diff(rows, axis=0) * full.change_gain).std(axis=0), [1, 1, 0], atol=0.01)
    assert mild.gain[0] < 0.01 and np.allclose(mild.gain[1:], 1)
    assert np.array_equal(Scaling.of(nothing_seen(3), fully=True).gain, np.ones(3))
