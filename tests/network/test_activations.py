"""What every entry of `ACTIVATIONS` promises: its kernels, its formula and its exports all compute its definition."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from networks import FUNCTIONS

from neuroevo.data.encoding import Encoder
from neuroevo.data.target import Target
from neuroevo.exporters import to_c, to_onnx, to_python
from neuroevo.exporters.formula import formula
from neuroevo.exporters.program import Program
from neuroevo.network.activations import ACTIVATIONS, activated
from neuroevo.network.agent import Agent
from neuroevo.network.genome import ABSENT, Training, new_genome
from neuroevo.network.grid import Grid
from neuroevo.network.loss import SQUARED, Targets
from neuroevo.network.scaling import Scaling
from neuroevo.network.training import Examples, Trainer, predict
from neuroevo.tasks.agent.model import Policy, ScoredAgent
from neuroevo.tasks.table.model import Model, Network

pytestmark = pytest.mark.parametrize("name", ACTIVATIONS)
needs_compiler = pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")
WRITERS = pytest.mark.parametrize("writer", [to_python, to_onnx, pytest.param(to_c, marks=needs_compiler)])
X = np.linspace(-3, 3, 24, dtype=np.float32)[:, None]
GRID, NUMBERS, GAIN = Grid.plain(1), np.arange(len(X)), 2.5


def unit(name):
    """Return a network that computes `name(GAIN * x)`."""
    shape = {"hidden": [1], "activations": [name], "training": Training(batch=len(X))}
    genome = new_genome(GRID, np.zeros(1), np.random.default_rng(0), **shape)
    weights = [np.array(value, np.float32) for value in ([[GAIN]], [[1]], [0], [0])]
    return genome.with_arrays([ABSENT * genome.increments, *weights])


def policy(name):
    return Policy((ScoredAgent(unit(name), Scaling(np.zeros(1), np.ones(1), np.ones(1)), 0, 0, 1),))


def exact(name, z):
    return FUNCTIONS[name](np.asarray(z, float))


def slope(name, z):
    return (exact(name, np.float64(1e-5) + z) - exact(name, np.float64(-1e-5) + z)) / 2e-5


def squashed(name):
    return (values := exact(name, GAIN * X)) / np.sqrt(1 + values**2)


def test_values_and_slopes_are_accurate_everywhere(name):
    z = np.concatenate([np.linspace(-12, 12, 1000), [-1e6, -1e4, -90, 90, 1e4, 1e6]]).astype(np.float32)
    values, slopes = activated(name, z)
    assert np.all(np.abs(values - exact(name, z)) <= 1e-6 * np.maximum(np.abs(z), 1))
    np.testing.assert_allclose(slopes, slope(name, z), atol=2e-5)


def test_the_typical_slope_is_the_mean_over_a_normal_input(name):
    z = np.linspace(-6, 6, 1000)
    mean = np.average(slope(name, z), weights=np.exp(-z * z / 2))
    assert ACTIVATIONS[name].typical_slope == pytest.approx(mean, abs=0.02)


def test_the_kernel_for_tables_predicts_and_learns_by_it(name):
    rows, values = GRID.locate(X), exact(name, GAIN * X)
    np.testing.assert_allclose(predict(unit(name), GRID, rows), values, atol=2e-6)
    targets = Targets(np.ones_like(X), NUMBERS, np.ones(len(X), np.float32), SQUARED.number)
    trainer = Trainer(unit(name), Examples(GRID, rows, targets, NUMBERS), np.random.default_rng(0))
    trainer.descend(np.zeros(1, np.float32))
    _, by_gain, _, by_bias, _ = trainer.layout.views(trainer.gradient.weights)
    by_sum = (values - 1) * slope(name, GAIN * X)
    assert [by_gain.item(), by_bias.item()] == pytest.approx([np.mean(by_sum * X), np.mean(by_sum)], abs=1e-5)


def test_the_kernel_for_agents_computes_it(name):
    agent = Agent(unit(name), policy(name).networks[0].scaling)
    np.testing.assert_allclose([agent(x) for x in X], squashed(name), atol=2e-6)


def test_the_formula_defines_it_unless_mathematics_does(name):
    lines, known = formula(policy(name)), vars(np) | {"max": np.maximum, "input": [X.astype(float)], "output": [None]}
    for line in sorted(lines, key=lambda line: "(z) = " not in line):
        exec(re.sub(r"^(\w+)\(z\) =", r"\1 = lambda z:", line).replace("^", "**"), known)
    np.testing.assert_allclose(known["output"][0], squashed(name), atol=2e-6)


@WRITERS
def test_an_exported_agent_computes_it(name, writer):
    found = writer.run(writer.write(policy(name)), policy(name), X[None].astype(float))
    np.testing.assert_allclose(found.reshape(X.shape), squashed(name), atol=2e-6)


@WRITERS
def test_an_exported_model_computes_it(name, writer):
    table = pd.DataFrame({"x": X[:, 0].astype(float)})
    encoder = Encoder.fit(table)
    model = Model(encoder, Target("regression"), GRID, (Network(unit(name), 0, 0, 0),), (), np.zeros(0), 0)
    program = Program.of(replace(model, selected=0))
    found = writer.run(writer.write(program), program, table)
    expected = exact(name, GAIN * encoder.clip(encoder.transform(table)))
    np.testing.assert_allclose(found.reshape(X.shape), expected, atol=3e-6)
