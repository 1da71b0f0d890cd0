"""The run of a forecast task."""

from pathlib import Path
from typing import Any

from neuroevo.config.experiment import Experiment
from neuroevo.data.reader import read_file
from neuroevo.data.writing import write_csv
from neuroevo.errors import InputError
from neuroevo.files import replacing
from neuroevo.tasks.findings import Findings
from neuroevo.tasks.forecast.description import FORECAST
from neuroevo.tasks.forecast.model import Forecaster
from neuroevo.tasks.forecast.problem import ForecastProblem
from neuroevo.tasks.forecast.series import Series
from neuroevo.tasks.forecast.settings import ForecastSettings
from neuroevo.tasks.table.model import Model
from neuroevo.tasks.table.problem import fingerprint


class ForecastTask:
    def __init__(self, task: ForecastSettings, experiment: Experiment, earlier: Model | None) -> None:
        columns = (task.time, task.target, *task.inputs)
        if len(set(columns)) < len(columns):
            raise InputError("A column is named twice among `time`, `target` and `inputs`. Name each once.")
        file = read_file(task.data, expect=columns, extras=False, local_days=True, **task.reading())
        self.series = Series.of(file.table, columns, task.data)
        self.problem = ForecastProblem(self.series, task, experiment.search, experiment.seed, earlier)
        self.problem.reading |= {"learnt": file.learnt()}
        framing, past = self.problem.framing, len(self.problem.past)
        self.fingerprint = fingerprint(self.problem.labelled(self.series))
        self.introduction = [
            f"Forecasting {task.target!r}: {past:,} steps to learn from, {len(self.series) - past:,} to test on.",
            f"Networks choose among {framing.lags} lags of {framing.describe()}.",
            *(
                f"  {name!r} has no values ahead, so it is read from {lag} steps back."
                if lag
                else f"  {name!r} is known ahead."
                for name, lag in framing.extras.items()
            ),
        ]
        self.facts = {
            "target": task.target,
            "metric": self.problem.metric,
            "framing": framing.describe(),
            "horizon": task.horizon,
            "rows": {"train": past, "test": len(self.series) - past},
        }

    def assess(self, model: Forecaster, where: Any) -> Findings:
        from neuroevo.tasks.forecast.assessment import assess_forecasts

        return assess_forecasts(model, self.problem, self.series)

    def deliver(self, model: Forecaster, findings: Findings, folder: Path) -> Forecaster:
        from neuroevo.tasks.forecast.assessment import as_lists

        model = self.problem.updated(model, self.series)
        findings.evidence["forecast"] = as_lists(forecast := model.forecast(self.series))
        with replacing(folder / FORECAST) as file:
            write_csv(forecast, file)
        return model


def prepare(experiment: Any, earlier: Model | None) -> ForecastTask:
    return ForecastTask(experiment.task, experiment, earlier)
