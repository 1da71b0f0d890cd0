"""What every entry of `LOSSES` promises: its parts all describe one function."""

import pickle

import numpy as np
import pytest

from neuroevo.network.loss import LOSSES, Targets, Truth, output_gradient

ROWS = 40


@pytest.fixture(params=[(loss, width) for loss in LOSSES for width in (1, 3)], ids=lambda p: f"{p[0].name}-{p[1]}")
def case(request):
    """A truth, and some outputs to judge by it."""
    (loss, width), rng = request.param, np.random.default_rng(0)
    values = rng.dirichlet(np.ones(max(width, 2)), ROWS)[:, :width]
    return Truth(values, rng.uniform(50, 200, ROWS), loss), rng.normal(size=(ROWS, width))


def slopes(truth, outputs):
    steps = 1e-5 * np.eye(outputs.shape[1])
    return np.transpose([truth.row_losses(outputs + step) - truth.row_losses(outputs - step) for step in steps]) / 2e-5


def test_the_derivatives_are_those_of_the_row_losses(case):
    truth, outputs = case
    slope, curvature = truth.kind.derivatives(predictions := truth.kind.predictions(outputs), truth.values)
    np.testing.assert_allclose(slope, slopes(truth, outputs), atol=1e-6)
    step = np.random.default_rng(1).normal(size=outputs.shape)
    if truth.kind.classes and outputs.shape[1] > 1:
        step -= (step * predictions).sum(axis=1, keepdims=True)
    behind, here, ahead = (truth.row_losses(outputs + length * step) for length in (-1e-3, 0, 1e-3))
    np.testing.assert_allclose((curvature * step**2).sum(axis=1), (behind - 2 * here + ahead) / 1e-6, atol=1e-4)


def test_the_kernel_follows_the_slope(case):
    truth, outputs = case
    values, weights, flat = (array.astype(np.float32) for array in (truth.values, truth.weights, outputs.ravel()))
    targets, delta = Targets(values, np.arange(ROWS), weights, truth.kind.number), np.zeros_like(flat)
    output_gradient(targets, np.arange(ROWS), flat, delta, outputs.shape[1], outputs.shape[1])
    expected = (truth.weights[:, None] * slopes(truth, outputs)).ravel()
    np.testing.assert_allclose(delta / np.linalg.norm(delta), expected / np.linalg.norm(expected), atol=1e-5)


def test_no_constant_does_better_than_the_best(case):
    truth, outputs = case
    losses = [truth.loss(np.tile(truth.constant() + 0.02 * step, (ROWS, 1))) for step in (0, *np.sign(outputs))]
    assert losses[0] <= min(losses) + 1e-12


@pytest.mark.parametrize("loss", LOSSES, ids=lambda loss: loss.name)
def test_predictions_score_as_their_outputs_do(loss):
    rng = np.random.default_rng(0)
    outputs, labels = rng.normal(size=(ROWS, 3 if loss.classes else 1)), rng.integers(3, size=ROWS)
    values, predictions = np.eye(3)[labels] if loss.classes else labels[:, None], loss.predictions(outputs).squeeze()
    np.testing.assert_allclose(loss.prediction_losses(predictions, labels), loss.row_losses(outputs, values))
    assert pickle.loads(pickle.dumps(loss)) is loss
