"""Scores on rows that the search never saw."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from neuroevo.tasks.intervals import Interval, mean_interval
from neuroevo.tasks.table.model import Model
from neuroevo.tasks.table.problem import Labelled

_FEWEST_ROWS, _FEWEST_GROUPS = 10, 3
"""Losses are far from normal, so fewer than these give no interval worth stating."""


@dataclass(frozen=True, eq=False)
class Scored:
    """What some estimates came to, row by row. With many classes, the estimates themselves would fill the memory."""

    model: Model
    """It has the target and the rule of decision, whoever made the estimates."""
    rows: Labelled
    truth: np.ndarray
    losses: np.ndarray
    """Log losses, or squared errors in standardised units."""
    predictions: np.ndarray
    """Standardised amounts, or the indices of the classes that were chosen."""
    probabilities: np.ndarray
    """The probability of the positive class or, without one, of the likeliest."""
    hits: np.ndarray
    """Whether that class came true."""

    @classmethod
    def of(cls, estimates: Iterable[np.ndarray], rows: Labelled, model: Model) -> Scored:
        """`estimates` are amounts, or probabilities of the classes, for each of the model's blocks of rows."""
        truth = model.target.encode(rows.labels)
        parts = (
            _by_row(some, truth[block], model) for some, block in zip(estimates, model.blocks(len(rows)), strict=True)
        )
        return cls(model, rows, truth, *map(np.concatenate, zip(*parts, strict=True)))

    def scores(self) -> dict[str, float]:
        """The loss is RMSE or log loss."""
        target, truth, weights = self.model.target, self.truth, self.rows.weights

        def mean(values: np.ndarray) -> float:
            return float(np.average(values, weights=weights))

        scores = {"loss": self.model.loss.reported(mean(self.losses), target.scale)}
        if target.problem == "regression":
            errors, spread = self.predictions - truth, mean(np.square(truth - mean(truth)))
            scores["MAE"] = target.scale * mean(np.abs(errors))
            return scores | ({"R2": 1 - mean(np.square(errors)) / spread} if spread else {})
        scores["accuracy"] = mean(self.predictions == truth)
        if self.model.costs is not None:
            scores["cost"] = mean(self.model.costs[truth, self.predictions])
        if target.problem == "binary" and 0 < truth.sum() < len(truth):
            scores["AUC"] = float(roc_auc_score(self.hits, self.probabilities, sample_weight=weights))
            scores["AP"] = float(average_precision_score(self.hits, self.probabilities, sample_weight=weights))
        return scores

    def interval(self) -> Interval:
        """Return the loss with its interval, taking rows, or groups of them, as independent."""
        target, rows = self.model.target, self.rows
        fewest = _FEWEST_GROUPS if len(rows) >= _FEWEST_ROWS else _FEWEST_ROWS
        interval = mean_interval(self.losses, rows.weights, rows.groups, fewest=fewest).map(lambda x: np.maximum(x, 0))
        return interval.map(lambda loss: self.model.loss.reported(loss, target.scale))


def _by_row(estimates: np.ndarray, truth: np.ndarray, model: Model) -> tuple[np.ndarray, ...]:
    target, rows = model.target, np.arange(len(truth))
    if target.problem == "regression":
        predictions = (estimates - target.mean) / target.scale
        return model.loss.prediction_losses(predictions, truth), predictions, np.zeros(0), np.zeros(0, bool)
    judged = estimates.argmax(axis=1) if target.positive is None else target.positive
    losses = model.loss.prediction_losses(estimates, truth)
    return losses, model.choose(estimates), estimates[rows, judged], truth == judged
