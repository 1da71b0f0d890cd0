"""The run of a table task."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from neuroevo.config.experiment import Experiment
from neuroevo.data.copies import find_copies
from neuroevo.errors import InputError, listed
from neuroevo.parallel.workers import local_cores
from neuroevo.tasks.findings import Findings
from neuroevo.tasks.table.dataset import read_dataset
from neuroevo.tasks.table.model import Model
from neuroevo.tasks.table.plain_problem import PlainTableProblem
from neuroevo.tasks.table.problem import Labelled
from neuroevo.tasks.table.settings import TableSettings

_MOST_NAMED = 100


class TableTask:
    def __init__(self, settings: TableSettings, experiment: Experiment, earlier: Model | None) -> None:
        self.settings, self.dataset = settings, read_dataset(settings, experiment.seed, groups_copies=not earlier)
        train, test, self.baselines = self.dataset.train, self.dataset.test, experiment.baselines
        if self.dataset.target.problem == "regression" and (unfit := set(self.baselines) - {"BackpropNetwork"}):
            raise InputError(
                f"The target holds amounts, and {min(unfit)} predicts classes. Remove it from `baselines`."
            )
        self.problem = PlainTableProblem(
            train,
            self.dataset.target,
            experiment.search,
            experiment.seed,
            categorical=[name for name in settings.categorical if name in train.inputs],
            class_weight=settings.class_weight,
            costs=settings.costs,
            validation=settings.validation,
            reading=self.dataset.reading,
            earlier=earlier,
        )
        if test:  # Times are still text. A slip among them must stop the run before the search, and not after it.
            self.problem.encoder.transform(test.inputs, self.problem.encoder.times)
        self.fingerprint, self.introduction = self.dataset.fingerprint(), self._introduction()
        if test and (earlier or isinstance(settings.test, Path)):
            self.dataset = replace(self.dataset, test=(test := self._unseen(train, test)))
        self.facts = {
            "target": settings.target,
            "problem": self.problem.target.problem,
            "metric": self.problem.metric,
            "columns": self.problem.encoder.kinds,
            "rows": {"train": len(train), "test": len(test or ())},
            "test_is_drawn": isinstance(settings.test, float) and bool(test) and not settings.time,
        }
        if not settings.refit:  # The raw rows are larger than all that the search holds.
            self.dataset = replace(self.dataset, train=train[np.arange(0)])

    def assess(self, model: Model, where: Any) -> Findings:
        from neuroevo.tasks.table.assessment import assess_table

        return assess_table(model, self.problem, self.dataset.test, local_cores(where), self.baselines)

    def deliver(self, model: Model, findings: Findings, folder: Path) -> Model:
        train, test = self.dataset.train, self.dataset.test
        return self.problem.refit(model, train + test) if self.settings.refit and test else model

    def _unseen(self, train: Labelled, test: Labelled) -> Labelled:
        """Return the test rows that are no copies of training rows, where the split was not ours to choose."""
        both = train + test
        copies = find_copies(both.inputs, self.dataset.target.encode(both.labels))
        if copies is None or not (seen := np.isin(copies[len(train) :], copies[: len(train)])).any():
            return test
        if seen.all():
            self.problem.note("Every test row is a copy of a training row, so the scores say nothing of new rows.")
            return test
        self.problem.note(
            f"{seen.sum():,} of the {len(test):,} test rows are copies of training rows, and are left out."
        )
        return test[np.flatnonzero(~seen)]

    def _introduction(self) -> list[str]:
        target, kinds = self.problem.target, self.problem.encoder.kinds
        problem = (
            "regression" if target.problem == "regression" else f"classification into {len(target.classes)} classes"
        )
        if target.positive is not None:
            problem = f"binary classification, positive class {target.spellings[target.positive]!r}"
        rows = f"{len(self.dataset.train):,} rows to learn from, {len(self.dataset.test or ()):,} to test on"
        columns = [
            f"  {kind}: {listed([name for name, of in kinds.items() if of == kind], _MOST_NAMED)}"
            for kind in dict.fromkeys(kinds.values())
        ]
        doubt = [f"  {target.doubt}"] if self.settings.problem == "auto" and target.doubt else []
        return [f"Predicting {self.settings.target!r}: {problem}. {rows}.", *doubt, *columns, *self._costs()]

    def _costs(self) -> list[str]:
        """Say how a small matrix was read, as rows and columns are easily swapped."""
        names, costs = self.problem.target.spellings, self.problem.costs
        if self.settings.costs is None or costs is None or len(names) > 4:
            return []
        return [
            f"  Predicting {names[j]!r} for a true {names[i]!r} costs {costs[i, j]:g}." for i, j in np.argwhere(costs)
        ]


def prepare(experiment: Any, earlier: Model | None) -> TableTask:
    return TableTask(experiment.task, experiment, earlier)
