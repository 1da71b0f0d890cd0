"""The run of a targeting task."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from neuroevo.config.experiment import Experiment
from neuroevo.data.writing import write_csv
from neuroevo.files import replacing
from neuroevo.parallel.workers import local_cores
from neuroevo.tasks.findings import Findings
from neuroevo.tasks.table.model import Model
from neuroevo.tasks.table.problem import fingerprint
from neuroevo.tasks.targeting.description import MAILING_LIST
from neuroevo.tasks.targeting.gifts import GiftLog
from neuroevo.tasks.targeting.hindsight import hindsight
from neuroevo.tasks.targeting.model import Targeter
from neuroevo.tasks.targeting.periods import Window
from neuroevo.tasks.targeting.problem import Period, TargetingProblem, cut_offs, periods
from neuroevo.tasks.targeting.settings import TargetingSettings


class TargetingTask:
    def __init__(self, task: TargetingSettings, experiment: Experiment, earlier: Model | None) -> None:
        columns, window = (task.id, task.date, task.amount), Window.parse(task.window)
        gifts = GiftLog.read(task.data, columns, task.mailings, task.attributes, repeats=task.repeats, **task.reading())
        train, test, end = cut_offs(task, gifts)
        leaks = hindsight(gifts, train, end, window)
        if gifts.attributes is not None:
            gifts = replace(gifts, attributes=gifts.attributes.drop(columns=list(leaks)))
        self.train, self.test = periods(gifts, train, test, window)
        self.problem = TargetingProblem(self.train, task, experiment.search, experiment.seed, earlier)
        self.problem.reading |= {"learnt": gifts.learnt}
        left_out = (f"The attribute {name!r} is left out as a leak: it {reason}." for name, reason in leaks.items())
        for note in (*gifts.notes, *left_out, *_windfalls(self.train), *_windfalls(self.test)):
            self.problem.note(note)
        self._mailing_list = cache(lambda model: model.mailing_list(gifts, end))
        self.fingerprint = fingerprint(*map(self.problem.labelled, (self.train, self.test)))
        self.introduction = [
            *(
                f"{purpose} {len(period.spend):,} supporters as of {period.cut_off}, of whom "
                f"{(period.spend > 0).mean():.1%} gave by {period.end}."
                for purpose, period in (("Learning from", self.train), ("Testing on", self.test))
            ),
            f"The list is for the {task.window} after {end}.",
        ]
        self.facts = {
            "target": f"gifts in the next {task.window}",
            "metric": self.problem.metric,
            "columns": self.problem.encoder.kinds,
            "rows": {"train": len(self.train.spend), "test": len(self.test.spend)},
            "as_of": {"train": str(train), "test": str(test), "list": str(end)},
        }

    def assess(self, model: Targeter, where: Any) -> Findings:
        from neuroevo.tasks.targeting.assessment import assess_campaign

        letters = self._mailing_list(model)["mail"]
        return assess_campaign(model, self.problem, self.train, self.test, letters, local_cores(where))

    def deliver(self, model: Targeter, findings: Findings, folder: Path) -> Targeter:
        with replacing(folder / MAILING_LIST) as file:
            write_csv(self._mailing_list(model), file)
        return model


def _windfalls(period: Period) -> list[str]:
    if (amounts := period.windfalls).empty:
        return []
    others = f", and {len(amounts) - 1:,} more gave {amounts.sum() - amounts.max():,.0f}" * (len(amounts) > 1)
    return [
        f"In the window to {period.end}, {amounts.idxmax()!r} gave {amounts.max():,.0f}{others}. So unusual an amount "
        "is taken for a bequest or a slip, which no letter brings, and counts as one generous gift."
    ]


def prepare(experiment: Any, earlier: Model | None) -> TargetingTask:
    return TargetingTask(experiment.task, experiment, earlier)
