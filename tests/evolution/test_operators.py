import numpy as np
import pytest
from hypothesis import assume, given
from networks import GRID, ROWS, genomes

from neuroevo.config.sections import Search
from neuroevo.evolution import operators
from neuroevo.evolution.operators import MUTATIONS, PRUNING, crossover
from neuroevo.evolution.space import Context, Space
from neuroevo.network.genome import new_genome
from neuroevo.network.invariants import check_genome
from neuroevo.network.surgery import tidy
from neuroevo.network.training import predict

ALL = [operator for operator in MUTATIONS if operator is not operators.enlarge]
GROWTH = (operators.add_units, operators.add_layer, operators.add_connections, operators.add_inputs)


@pytest.fixture(autouse=True, scope="module")
def within_a_search():
    with Context(Space(Search(width=(1, 24)), GRID)).active():
        yield


def room(genome):
    return np.count_nonzero(~np.isnan(genome.vector()))


def roomy_genome():
    rng = np.random.default_rng(0)
    shape = {"hidden": [9, 7], "activations": ["tanh"] * 2, "inputs": np.array([0, 1, 5]), "bins": 4}
    return operators.remove_connections(new_genome(GRID, np.zeros(2), rng, **shape), rng)


@pytest.mark.parametrize("grow", GROWTH)
@given(genomes())
def test_growth_keeps_predictions(grow, genome):
    grown = grow(genome, np.random.default_rng(0))
    np.testing.assert_allclose(predict(grown, GRID, ROWS), predict(genome, GRID, ROWS), atol=1e-5)


@pytest.mark.parametrize("operator", [*GROWTH, *PRUNING])
def test_growth_makes_room_and_pruning_takes_it(operator):
    genome = roomy_genome()
    change = room(operator(genome, np.random.default_rng(0))) - room(genome)
    assert change > 0 if operator in GROWTH else change < 0


@pytest.mark.parametrize("operator", ALL)
@given(genomes())
def test_an_operator_leaves_its_parent_alone_and_repeats(operator, genome):
    before = genome.vector()
    first, second = (operator(genome, np.random.default_rng(1)) for _ in range(2))
    np.testing.assert_array_equal(first.vector(), second.vector())
    np.testing.assert_array_equal(genome.vector(), before)


@given(genomes())
def test_crossed_weights_lie_between_the_parents(genome):
    assume(genome.size > 10)
    mate = genome.with_vector(genome.vector() + 1)
    moved = crossover(genome, mate, np.random.default_rng(0)).vector() - genome.vector()
    assert 0 < np.nanmin(moved) <= np.nanmax(moved) < 1


def test_thousands_of_chained_changes_keep_every_invariant():
    rng, genome, depths = np.random.default_rng(0), roomy_genome(), set()
    earlier = genome
    for _ in range(4000):
        genome = ALL[rng.integers(len(ALL))](genome, rng)
        if rng.random() < 0.2:
            genome = crossover(genome, earlier, rng)
        if rng.random() < 0.1:
            earlier = genome
        if rng.random() < 0.05 or genome.depth > 6:
            genome = tidy(genome, GRID)
        check_genome(genome, GRID, outputs=2)
        assert np.isfinite(predict(genome, GRID, ROWS)).all()
        depths.add(genome.depth)
    assert depths >= {0, 1, 2, 3}


def test_crossover_and_retraining_keep_the_evolved_mask():
    genome, rng = roomy_genome(), np.random.default_rng(0)
    deeper = operators.add_layer(genome, rng)
    for child in (genome.reinitialised(rng), *(crossover(genome, deeper, rng) for _ in range(5))):
        for link in [(0, 1), (1, 2)]:
            np.testing.assert_array_equal(np.isnan(child.links[link]), np.isnan(genome.links[link]))
