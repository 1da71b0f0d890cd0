"""The run of a targeting task."""

from functools import cache
from typing import Any

from neuroevo.config import Experiment, TargetingTask
from neuroevo.data.gifts import GiftLog
from neuroevo.data.periods import Window
from neuroevo.files import replacing
from neuroevo.model.fitted import Model
from neuroevo.model.predictions import write_csv
from neuroevo.model.targeter import Targeter
from neuroevo.report.findings import Findings
from neuroevo.runtime.folder import Folder
from neuroevo.runtime.workers import local_cores
from neuroevo.tasks.table import fingerprint
from neuroevo.tasks.targeting import Period, Targeting, cut_offs


class TargetingStudy:
    def __init__(self, task: TargetingTask, experiment: Experiment, earlier: Model | None) -> None:
        gifts = GiftLog.read(
            task.data, (task.id, task.date, task.amount), task.mailings, task.attributes, **task.reading()
        )
        *dates, end = cut_offs(task, gifts)
        self.train, self.test = (Period.after(cut_off, gifts, Window.parse(task.window)) for cut_off in dates)
        self.task = Targeting(self.train, task, experiment.search, experiment.seed, earlier)
        self._mailing_list = cache(lambda model: model.mailing_list(gifts, end))
        self.fingerprint = fingerprint(*map(self.task.labelled, (self.train, self.test)))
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
            "metric": self.task.metric,
            "columns": self.task.encoder.kinds,
            "rows": {"train": len(self.train.spend), "test": len(self.test.spend)},
            "as_of": {"train": str(dates[0]), "test": str(dates[1]), "list": str(end)},
        }

    def assess(self, model: Targeter, where: Any) -> Findings:
        from neuroevo.report.campaigns import assess_campaign

        letters = self._mailing_list(model)["mail"]
        return assess_campaign(model, self.task, self.train, self.test, letters, local_cores(where))

    def deliver(self, model: Targeter, findings: Findings, folder: Folder) -> Targeter:
        with replacing(folder.mailing_list) as file:
            write_csv(self._mailing_list(model), file)
        return model


def prepare(experiment: Any, earlier: Model | None) -> TargetingStudy:
    return TargetingStudy(experiment.task, experiment, earlier)
