import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from networks import GRID, MATRIX, ROWS, genomes, reference
from scipy.special import log_softmax

from neuroevo.network.loss import LOG_LOSS, SQUARED, Targets
from neuroevo.network.training import Examples, Trainer, predict

NUMBERS = np.arange(len(MATRIX))


@given(genomes())
def test_forward_pass_matches_numpy(genome):
    np.testing.assert_allclose(predict(genome, GRID, ROWS), reference(genome, MATRIX), atol=2e-5, rtol=2e-5)


@given(genomes())
def test_a_prediction_does_not_depend_on_the_other_rows(genome):
    numbers = np.resize(NUMBERS[::-1], 150)
    assert np.array_equal(predict(genome, GRID, ROWS, numbers), predict(genome, GRID, ROWS)[numbers])


def loss(outputs, targets):
    if not targets.kind.classes:
        return np.mean(targets.weights * np.square(outputs - targets.values).sum(axis=1)) / 2
    if outputs.shape[1] == 1:
        return np.mean(targets.weights * (np.logaddexp(0, outputs) - outputs * targets.values)[:, 0])
    return -np.mean(targets.weights * (log_softmax(outputs, axis=1) * targets.values).sum(axis=1))


@given(genomes(activations=("identity", "smooth_relu", "tanh", "logistic", "sin")), st.booleans())
def test_gradient_matches_finite_differences(genome, classes):
    rng, outputs = np.random.default_rng(0), genome.widths[-1]
    values = rng.dirichlet(np.ones(outputs + (outputs == 1)), len(MATRIX))[:, :outputs].astype(np.float32)
    targets = Targets(
        values, NUMBERS, rng.uniform(0, 2, len(MATRIX)).astype(np.float32), (LOG_LOSS if classes else SQUARED).number
    )
    trainer = Trainer(genome, Examples(GRID, ROWS, targets, NUMBERS), rng)
    trainer.descend(np.zeros(1, np.float32))

    for index, gradient in enumerate(trainer.layout.views(trainer.gradient.weights)):
        arrays = [array.astype(float) for array in genome.arrays]
        direction = rng.normal(size=gradient.shape) * ~np.isnan(arrays[index])
        ahead, behind = (
            loss(reference(genome, MATRIX, [*arrays[:index], arrays[index] + step, *arrays[index + 1 :]]), targets)
            for step in (1e-6 * direction, -1e-6 * direction)
        )
        assert np.sum(gradient * direction) == pytest.approx((ahead - behind) / 2e-6, rel=1e-3, abs=1e-4)


@pytest.mark.slow
def test_kernels_are_right_on_a_processor_without_wide_vectors(tmp_path, project):
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "not slow", __file__]
    command.append(__file__.replace("kernels.py", "activations.py"))
    done = subprocess.run(command, env=environment, cwd=project, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
