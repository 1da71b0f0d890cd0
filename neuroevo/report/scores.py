"""Scores on rows that the search never saw."""

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from neuroevo.model.fitted import Model
from neuroevo.report.intervals import Interval, mean_interval
from neuroevo.tasks.table import Labelled

Scores = dict[str, float]

_LEAST_CHANCE = 1e-7
_FEWEST_ROWS, _FEWEST_GROUPS = 10, 3
"""Losses are far from normal, so fewer than these give no interval worth stating."""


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


def loss_interval(estimates: np.ndarray, rows: Labelled, model: Model) -> Interval:
    """Return the loss with its interval, taking rows, or groups of them, as independent."""
    target, truth = model.target, model.target.encode(rows.labels)
    regression = target.problem == "regression"
    losses = np.square((estimates - target.mean) / target.scale - truth) if regression else _surprises(estimates, truth)
    fewest = _FEWEST_GROUPS if len(rows) >= _FEWEST_ROWS else _FEWEST_ROWS
    interval = mean_interval(losses, rows.weights, rows.groups, fewest=fewest).map(lambda loss: np.maximum(loss, 0))
    return interval.map(lambda square: target.scale * square**0.5) if regression else interval


def _surprises(chances: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(chances[np.arange(len(truth)), truth], _LEAST_CHANCE))
