"""Scores on rows that the search never saw."""

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from neuroevo.data.target import Target
from neuroevo.tasks.table import Labelled

Scores = dict[str, float]

_LEAST_CHANCE = 1e-7


def score(estimates: np.ndarray, rows: Labelled, target: Target) -> Scores:
    """Score amounts, or chances of the classes. The first score is the loss: RMSE or log loss."""
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    truth = target.encode(rows.labels)

    def mean(values: np.ndarray) -> float:
        return float(np.average(values, weights=weights))

    if target.problem == "regression":
        errors, spread = (estimates - target.mean) / target.scale - truth, mean(np.square(truth - mean(truth)))
        scores = {"loss": target.scale * mean(np.square(errors)) ** 0.5, "MAE": target.scale * mean(np.abs(errors))}
        return scores | ({"R2": 1 - mean(np.square(errors)) / spread} if spread else {})
    chances = np.maximum(estimates[np.arange(len(truth)), truth], _LEAST_CHANCE)
    scores = {"loss": mean(-np.log(chances)), "accuracy": mean(estimates.argmax(axis=1) == truth)}
    if target.problem == "binary" and 0 < truth.sum() < len(truth):
        scores["AUC"] = float(roc_auc_score(truth, estimates[:, 1], sample_weight=weights))
        hits, chances = truth == target.positive, estimates[:, target.positive]
        scores["AP"] = float(average_precision_score(hits, chances, sample_weight=weights))
    return scores
