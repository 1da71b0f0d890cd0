"""One search, into one run folder."""

import json
import logging
import signal
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from neuroevo.config.experiment import Experiment
from neuroevo.config.experiment_file import dump_experiment
from neuroevo.files import write_text
from neuroevo.parallel.log import log_to, noting
from neuroevo.parallel.signals import FROM_TERMINAL, deferred
from neuroevo.parallel.workers import workers_for
from neuroevo.runs.checkpoint import write_checkpoint
from neuroevo.runs.folder import Folder
from neuroevo.runs.identity import starting_point, task_in
from neuroevo.runs.journal import Journal, Watcher
from neuroevo.runs.loop import Clock, Loop
from neuroevo.tasks.interface import Task
from neuroevo.tasks.model_file import Saved, save

log = logging.getLogger(__name__)

_LIBRARIES = ("neuroevo", "numpy", "numba", "scipy", "deap", "pandas", "scikit-learn")


@dataclass(frozen=True, eq=False)
class Run:
    """A run that has ended.

    Attributes:
        folder: The run folder.
        model: The model, as `load` returns it.
        front: The best network of each size, with its scores.
        summary: What `summary.json` holds, such as the `scores` and the `answer`.
    """

    folder: Path
    model: Any
    front: pd.DataFrame
    summary: dict[str, Any]


def search_into(experiment: Experiment, folder: Folder, client: Any, watch: Watcher, *, introduce: bool = True) -> Run:
    """Run a single experiment, or go on with it."""
    with noting() as notes:  # Nothing is written until the data has proved usable.
        task = task_in(folder, experiment)
        for line in task.introduction:
            log.log(logging.INFO if introduce else logging.DEBUG, "%s", line)
    with folder.locked():
        origin = starting_point(experiment, task, folder)
        write_text(folder.experiment, dump_experiment(experiment, folder.path))
        if origin.state is None:
            write_checkpoint(folder.checkpoints, origin)
        with log_to(folder.log, notes):
            task.problem.compile()
            loop = Loop(task.problem, origin.state, experiment.budget, Clock(origin.seconds))
            versions = {name: version(name) for name in _LIBRARIES}
            facts = {
                "kind": experiment.task.kind,
                **task.facts,
                "fingerprint": task.fingerprint,
                "versions": versions,
            }
            journal = Journal(folder, loop, origin, facts, watch)
            return _report(_search(journal, client or experiment.workers), journal, task, client or experiment.workers)


def _search(journal: Journal, where: Any) -> Saved:
    """Search until the budget is spent or a signal comes, and save. A signal then does what it would have done."""
    loop, folder = journal.loop, journal.folder
    with deferred(*FROM_TERMINAL, signal.SIGTERM) as interruption:
        loop.interrupted = interruption
        with workers_for(loop.problem, where) as workers:
            journal.facts["stopped_by"] = loop.run(workers, journal)
            model = journal.save(loop.model)
        loop.clock.stop()
        write_text(folder.front, model.front.to_csv(lineterminator="\n"))
        journal.summarise("stopped")
        journal.complete_history()
    if interruption():
        log.info("Stopped. The model so far is saved, and `neuroevo resume %s` goes on from here.", folder.path)
        interruption.pass_on()
    return model


def _report(model: Saved, journal: Journal, task: Task, where: Any) -> Run:
    # scikit-learn and matplotlib take over a second to import, which an interrupted run is spared.
    from neuroevo.runs.reporting import report

    folder, findings = journal.folder, task.assess(model, where)
    journal.facts |= findings.facts
    journal.summarise("stopped")
    if (delivered := task.deliver(model, findings, folder.path)) is not model:
        save(delivered, folder.model)
    write_text(folder.front, findings.front.to_csv(lineterminator="\n"))
    write_text(folder.evidence, json.dumps(findings.evidence))
    summary = journal.summarise("finished")
    report(folder)
    return Run(folder.path, delivered, findings.front, summary)
