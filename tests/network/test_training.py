import numpy as np
import pytest
from hypothesis import given
from networks import GRID, MATRIX, ROWS, genomes, make_matrix

from neuroevo.network.genome import Training, new_genome
from neuroevo.network.invariants import check_genome
from neuroevo.network.loss import SQUARED, Targets
from neuroevo.network.surgery import tidy
from neuroevo.network.training import Examples, Trainer, predict, train


def examples_of(matrix, wanted):
    numbers = np.arange(len(matrix))
    targets = Targets(wanted.astype(np.float32), numbers, np.ones(len(matrix), np.float32), SQUARED.number)
    return Examples(GRID, GRID.locate(matrix), targets, numbers)


@pytest.fixture(scope="module")
def step():
    """A target that only a curve can fit without hidden units: a step in one number, and one level's offset."""
    matrix = make_matrix(500, 2)
    return examples_of(matrix, (1.0 * (matrix[:, 0] > 0.5) + (matrix[:, 4] == 3))[:, None])


def fitted(examples, stop=lambda: False, bins=64, hidden=(), **settings):
    rng = np.random.default_rng(0)
    shape = {"hidden": hidden, "activations": ["relu"] * len(hidden), "bins": bins}
    return train(new_genome(GRID, np.zeros(1), rng, training=Training(**settings), **shape), examples, rng, stop)


def error(genome, examples):
    return np.mean(np.square(predict(genome, GRID, examples.rows) - examples.targets.values))


def test_steps_equal_a_plain_adamw():
    rng = np.random.default_rng(0)
    settings = Training(batch=len(MATRIX), decay=0.3)
    genome = new_genome(GRID, np.zeros(1), rng, hidden=[5], activations=["tanh"], training=settings)
    trainer = Trainer(genome, examples_of(MATRIX, rng.normal(size=(len(MATRIX), 1))), rng)
    weights, moment, square = genome.links[1, 2].astype(float), 0, 0
    for t in range(1, 6):
        trainer.descend(np.array([0.01], np.float32))
        gradient = trainer.layout.views(trainer.gradient.weights)[2]
        moment, square = 0.9 * moment + 0.1 * gradient, 0.98 * square + 0.02 * gradient**2
        weights = weights * (1 - 0.01 * 0.3) - 0.01 * moment / (1 - 0.9**t) / np.sqrt(square / (1 - 0.98**t))
    np.testing.assert_allclose(trainer.genome().links[1, 2], weights, atol=1e-6)


def test_curves_fit_what_a_line_cannot(step):
    assert error(fitted(step, rate=0.05), step) < 0.01 < 0.05 < error(fitted(step, rate=0.05, bins=0), step)


@pytest.mark.parametrize("setting", ["dropout", "input_dropout", "noise", "decay", "l1", "curve_l1"])
def test_each_regulariser_holds_the_fit_back_without_breaking_it(step, setting):
    strength = {"l1": 0.002, "curve_l1": 0.002, "decay": 1.0}.get(setting, 0.2)
    free, held = (error(fitted(step, hidden=[32], **settings), step) for settings in ({}, {setting: strength}))
    assert free < held < 0.2 * step.targets.values.var()


def test_training_aims_at_the_mean_of_a_skewed_target():
    wanted = np.where(np.arange(len(MATRIX)) == 0, 100.0, 1.0)[:, None]
    examples = examples_of(np.zeros_like(MATRIX), wanted)
    assert predict(fitted(examples, rate=0.1), GRID, examples.rows)[0, 0] == pytest.approx(wanted.mean(), rel=0.1)


def test_pruning_reaches_its_size_and_keeps_what_matters(step):
    genome = tidy(fitted(step, hidden=[16], size=12, rate=0.05, steps=2000, bins=16), GRID)
    assert genome.size <= 12
    assert genome.inputs.tolist() == [0, 4]
    assert error(genome, step) < 0.1 * step.targets.values.var()


@given(genomes(outputs=(1,)))
def test_absent_weights_stay_absent(genome):
    trained = train(genome.trained_with(steps=5), examples_of(MATRIX, MATRIX[:, 1:2] > 1), np.random.default_rng(0))
    assert np.array_equal(np.isnan(trained.vector()), np.isnan(genome.vector()))


def test_a_diverged_or_stopped_training_gives_nothing(step):
    assert fitted(step, hidden=[8, 8], rate=1e30) is None
    assert fitted(step, stop=lambda: True, steps=10**6) is None


@given(genomes())
def test_tidying_keeps_the_function_and_adds_no_weight(genome):
    for min_depth in (0, genome.depth):
        tidied = tidy(genome, GRID, min_depth)
        check_genome(tidied, GRID, genome.widths[-1])
        assert tidied.size <= genome.size
        assert tidied.depth >= min_depth
        np.testing.assert_allclose(predict(tidied, GRID, ROWS), predict(genome, GRID, ROWS), atol=1e-5)
