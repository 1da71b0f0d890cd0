"""Running every variant of an experiment with every seed, each in a run folder of its own."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from neuroevo.config.experiment import Experiment
from neuroevo.config.experiment_file import combinations, dump_experiment
from neuroevo.errors import InputError
from neuroevo.files import write_text, writing
from neuroevo.runs.folder import Folder
from neuroevo.runs.identity import starting_point, task_in
from neuroevo.runs.journal import Watcher
from neuroevo.runs.single import search_into
from neuroevo.tasks.kinds import prepare_task

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Comparison:
    """A comparison that has ended.

    Attributes:
        folder: Its folder, which holds each run's under `runs`.
        table: For each variant, the mean score and the mean paired difference from the first, with 95% intervals.
        summary: What `summary.json` holds. Its `verdicts` say what the table means.
    """

    folder: Path
    table: pd.DataFrame
    summary: dict[str, Any]


def compare(experiment: Experiment, folder: Folder, client: Any, watch: Watcher) -> Comparison:
    """Run or resume each combination. A seed decides the test rows, so the variants share them."""
    runs = combinations(experiment)
    for settings in {str((run.task, run.search)): run for run in runs.values()}.values():
        prepare_task(settings)  # Bad data is refused now, and not hours later.
    with folder.locked():
        wanted = {folder.part(*key).path for key in runs}
        if others := [part.path.name for part in folder.parts() if part.path not in wanted]:
            raise InputError(
                f"{folder.path} holds a comparison with other runs, such as {others[0]}. Use another folder."
            )
        for key, settings in runs.items():
            if folder.part(*key).holds_run():
                starting_point(settings, task_in(folder.part(*key), settings), folder.part(*key))
        with writing(folder.runs):
            folder.runs.mkdir(exist_ok=True)
        write_text(folder.experiment, dump_experiment(experiment, folder.path))
        summaries = {}
        for number, (key, settings) in enumerate(runs.items(), 1):
            log.info("Run %d of %d: %s, seed %d.", number, len(runs), *key)
            folder.write_summary(
                {"status": "running", "run": number, "runs": len(runs), "part": folder.part(*key).path.name}
            )
            summaries[key] = search_into(settings, folder.part(*key), client, watch, introduce=number == 1).summary

        from neuroevo.runs.reporting import report
        from neuroevo.runs.verdicts import report_comparison

        table, summary = report_comparison(folder, summaries)
        report(folder)
        return Comparison(folder.path, table, summary)
