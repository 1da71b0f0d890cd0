"""Scores on rows that the search never saw."""

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from neuroevo.model.fitted import Model
from neuroevo.tasks.table import Labelled

Scores = dict[str, float]

_LEAST_CHANCE = 1e-7


def score(estimates: np.ndarray, rows: Labelled, model: Model) -> Scores:
    """Score amounts, or chances of the classes under the model's rule of decision. The loss is RMSE or log loss."""
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    target = model.target
    truth = target.encode(rows.labels)

    def mean(values: np.ndarray) -> float:
        return float(np.average(values, weights=weights))

    if target.problem == "regression":
        errors, spread = (estimates - target.mean) / target.scale - truth, mean(np.square(truth - mean(truth)))
        scores = {"loss": target.scale * mean(np.square(errors)) ** 0.5, "MAE": target.scale * mean(np.abs(errors))}
        return scores | ({"R2": 1 - mean(np.square(errors)) / spread} if spread else {})
    scores = {
        "loss": mean(_surprises(estimates, truth)),
        "accuracy": mean((chosen := model.choose(estimates)) == truth),
    }
    if model.costs is not None:
        scores["cost"] = mean(model.costs[truth, chosen])
    if target.problem == "binary" and 0 < truth.sum() < len(truth):
        scores["AUC"] = float(roc_auc_score(truth, estimates[:, 1], sample_weight=weights))
        hits, chances = truth == target.positive, estimates[:, target.positive]
        scores["AP"] = float(average_precision_score(hits, chances, sample_weight=weights))
    return scores


def loss_interval(estimates: np.ndarray, rows: Labelled, model: Model) -> list[float]:
    """Return the 95% interval of the loss, taking rows, or groups of them, as independent."""
    target, weights = model.target, np.ones(len(rows)) if rows.weights is None else rows.weights
    truth, regression = target.encode(rows.labels), target.problem == "regression"
    losses = np.square((estimates - target.mean) / target.scale - truth) if regression else _surprises(estimates, truth)
    mean, units = np.average(losses, weights=weights), np.arange(len(rows))
    totals = np.bincount(units if rows.groups is None else pd.factorize(rows.groups)[0], weights * (losses - mean))
    ends = np.maximum(mean + np.array([-1.96, 1.96]) * np.linalg.norm(totals) / weights.sum(), 0)
    return (target.scale * np.sqrt(ends) if regression else ends).tolist()


def _surprises(chances: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(chances[np.arange(len(truth)), truth], _LEAST_CHANCE))
