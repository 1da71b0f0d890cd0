"""Weights for an ensemble, fitted to outputs for rows that its members did not train on."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from neuroevo.evolution.constants import CONSTANTS
from neuroevo.network.compiled import Floats, f32
from neuroevo.network.loss import Truth

_SPREAD = 60.0
"""The precision of a prior on each weight. It shares the weight among members that the rows cannot tell apart."""
_UNITY = 3.0
"""The precision of a prior that the weights sum to 1. Their sum is free otherwise, which calibrates the ensemble."""
_NEWTON_STEPS = 3


def stack(outputs: Floats, truth: Truth, start: np.ndarray, losses: np.ndarray, breadth: float = 1.0) -> np.ndarray:
    """Return the non-negative weights whose sum over `outputs` (members, rows, outputs) best explains the truth.

    The members' own `losses` count a little too, as in Q-aggregation (Dai, Rigollet and Zhang, 2012).
    """
    prior = _SPREAD * breadth**2 * np.eye(len(start)) + _UNITY
    # Twice the variance turns a squared error into a log likelihood.
    scale = 1.0 if truth.kind.classes else 1 / (2 * truth.loss(mix(outputs, start)) + 1e-12)
    pull = _UNITY - CONSTANTS.own_loss_share * scale * truth.weights.sum() * (losses - losses.min())

    def misfit(weights: np.ndarray) -> float:
        data = scale * float(truth.weights @ truth.row_losses(mix(outputs, weights)))
        return data + weights @ prior @ weights / 2 - pull @ weights

    weights, lowest = start, misfit(start)
    for _ in range(1 if truth.kind.quadratic else _NEWTON_STEPS):
        gradient, hessian = derivatives(outputs, truth, weights)
        gradient, hessian = scale * gradient, scale * hessian
        root = cholesky(hessian + prior + 1e-5 * np.diag(hessian.diagonal()))
        wanted = hessian @ weights + 1e-5 * hessian.diagonal() * weights - gradient + pull
        step = nnls(root, solve_triangular(root, wanted, trans="T"), maxiter=50 * len(start))[0] - weights
        for length in (1, 0.5, 0.2, 0.05):
            if (value := misfit(weights + length * step)) < lowest:
                break
        else:
            break
        weights, gain, lowest = weights + length * step, lowest - value, value
        if gain < 0.2:
            break
    return weights


def mix(outputs: Floats, weights: np.ndarray) -> Floats:
    """Return the ensemble's outputs."""
    return (weights.astype(f32) @ outputs.reshape(len(outputs), -1)).reshape(outputs.shape[1:])


def derivatives(outputs: Floats, truth: Truth, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the gradient and the Hessian of the summed loss."""
    predicted, row_weights = truth.kind.predictions(mix(outputs, weights)), truth.weights[:, None]
    slope, curvature = truth.kind.derivatives(predicted, truth.values)
    if truth.kind.classes and predicted.shape[1] > 1:
        outputs = outputs - np.einsum("mrk,rk->mr", outputs, predicted)[:, :, None]
    flat = outputs.reshape(len(outputs), -1)
    # In single precision, members that are all but equal can leave it with no Cholesky factor.
    scaled = flat * np.sqrt(curvature * row_weights, dtype=float).ravel()
    return (flat @ (slope * row_weights).ravel()).astype(float), scaled @ scaled.T
