"""The task of a user's own table. Its rows are checked, and its model is finished with what they show."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from neuroevo.config.sections import Search
from neuroevo.data.columns import as_numbers
from neuroevo.data.target import Target
from neuroevo.evolution.rows.outcome import Outcome
from neuroevo.tasks.table.drift import Profile
from neuroevo.tasks.table.extremes import bounds_of, outermost, tamed
from neuroevo.tasks.table.model import Model
from neuroevo.tasks.table.problem import Labelled, TableProblem
from neuroevo.tasks.table.regression import Regression
from neuroevo.tasks.table.sample import Sample


class PlainTableProblem(TableProblem):
    """A series' lags and a log's features are tables too, but leave their range by design, and go without all this."""

    def __init__(self, rows: Labelled, target: Target, settings: Search, seed: int, **options: Any) -> None:
        wild = rows.labels[:0]
        if target.problem == "regression" and not options.get("earlier"):
            rows, wild = _without_wild_targets(rows)
            target = Target.fit(rows.labels, "regression") if len(wild) else target
        super().__init__(rows, target, settings, seed, **options)
        if len(wild):
            places = ", ".join(f"{value} ({wild.index.name or 'row'} {row})" for row, value in wild.items())
            self.note(
                f"The target has values so far beyond all others that they were taken for mistakes, and learnt as "
                f"the most extreme of the rest: {places}. If they are real, predicted totals leave their excess out."
            )

    def observe(self, matrix: np.ndarray, rows: Labelled) -> None:
        self.profile, self.examples, self._regression = self._examined(matrix, rows)

    def model_of(self, outcome: Outcome, *, final: bool) -> Model:
        model = replace(self.core_of(outcome), profile=self.profile)
        return self._regression.finished(model) if self._regression else model

    def refit(self, model: Model, rows: Labelled) -> Model:
        rows = _without_wild_targets(rows)[0] if self._regression else rows
        profile, _, regression = self._examined(self.encoder.transform(rows.inputs), rows)
        model = replace(super().refit(model, rows), profile=profile)
        return regression.finished(model) if regression else model

    def _examined(self, matrix: np.ndarray, rows: Labelled) -> tuple[Profile, Sample, Regression | None]:
        """Make wild inputs missing, in place, and return what is kept of the rows."""
        labels, is_regression = self.target.encode(rows.labels), self.target.problem == "regression"
        profile = Profile.of(matrix, self.encoder, outermost(labels) if is_regression else np.arange(0))
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        sample = Sample.of(profile.forget_wild(matrix, self.encoder), labels, weights, self.seed)
        if not is_regression:
            return profile, sample, None
        mean, bounds = (
            float(np.average(labels, weights=weights)),
            bounds_of(as_numbers(rows.labels), is_line=sample.is_line()),
        )
        return profile, sample, Regression(sample, mean, bounds, self.encoder, profile.ranges)


def _without_wild_targets(rows: Labelled) -> tuple[Labelled, pd.Series]:
    """Return the rows with wild targets pulled in, and those targets as they were."""
    ordinary = tamed(values := as_numbers(rows.labels), rows.inputs)
    wild = rows.labels[ordinary != values]
    return replace(rows, labels=pd.Series(ordinary, rows.labels.index, name=rows.labels.name)) if len(
        wild
    ) else rows, wild
