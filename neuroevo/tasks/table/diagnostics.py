"""The numbers behind the plots of a model's test predictions."""

from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_curve, roc_curve

from neuroevo.tasks.table.scores import Scored

_POINTS, _RESIDUALS, _BINS, _CLASSES = 200, 600, 10, 30


def diagnostics(scored: Scored) -> dict[str, Any]:
    target, truth = scored.model.target, scored.truth
    if target.problem == "regression":
        shown = np.random.default_rng(0).permutation(len(truth))[:_RESIDUALS]
        predicted, actual = target.mean + target.scale * np.array([scored.predictions[shown], truth[shown]])
        return {"residuals": {"predicted": predicted.tolist(), "actual": actual.tolist()}}
    common = np.sort(np.argsort(-np.bincount(truth, minlength=len(target.classes)), kind="stable")[:_CLASSES])
    counts = np.zeros((len(target.classes),) * 2, int)
    np.add.at(counts, (truth, scored.predictions), 1)
    names = np.array(target.spellings)[common].tolist()
    found: dict[str, Any] = {"confusion": {"classes": names, "counts": counts[common][:, common].tolist()}}
    if target.positive is None:  # With more classes, it is the probability of the likeliest that is checked.
        return found | {"calibration": calibration(scored.probabilities, scored.hits)}
    return found | ranking(scored.probabilities, scored.hits, scored.rows.weights)


def ranking(probabilities: np.ndarray, hits: np.ndarray, weights: np.ndarray | None = None) -> dict[str, Any]:
    """Return the curves that judge the probabilities of one class."""
    found: dict[str, Any] = {"calibration": calibration(probabilities, hits, weights)}
    if 0 < hits.sum() < len(hits):
        precision, recall, _ = precision_recall_curve(hits, probabilities, sample_weight=weights)
        found["roc"] = _thinned(*roc_curve(hits, probabilities, sample_weight=weights)[:2])
        found["precision_recall"] = _thinned(recall[:-1], precision[:-1])
    return found


def calibration(probabilities: np.ndarray, hits: np.ndarray, weights: np.ndarray | None = None) -> list[list[float]]:
    """Return the mean chance, the share of hits and the number of rows, in equal groups by chance."""
    groups = np.array_split(np.argsort(probabilities, kind="stable"), np.clip(len(probabilities) // 20, 1, _BINS))
    pairs = np.column_stack([probabilities, hits])
    return [
        [*np.average(pairs[rows], 0, None if weights is None else weights[rows]).tolist(), len(rows)] for rows in groups
    ]


def _thinned(*curves: np.ndarray) -> list[list[float]]:
    kept = np.unique(np.linspace(0, len(curves[0]) - 1, _POINTS).round().astype(int))
    return [curve[kept].round(4).tolist() for curve in curves]
