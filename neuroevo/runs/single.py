"""One search, into one run folder."""

import logging
import signal
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from neuroevo.config import Cluster, Experiment
from neuroevo.evolution.search import Search
from neuroevo.experiment_file import dump_experiment
from neuroevo.files import write_text
from neuroevo.model.file import save
from neuroevo.model.fitted import Model
from neuroevo.network.warm_up import warm_up
from neuroevo.runs.identity import starting_point
from neuroevo.runtime.checkpoint import write_checkpoint
from neuroevo.runtime.folder import Folder
from neuroevo.runtime.journal import Journal, Watcher
from neuroevo.runtime.log import log_to, noting
from neuroevo.runtime.loop import Clock, Loop
from neuroevo.runtime.signals import deferred
from neuroevo.runtime.workers import start_workers, worker_count
from neuroevo.tasks.table import Table
from neuroevo.tasks.table_file import Dataset, read_dataset, reading_options

log = logging.getLogger(__name__)

_LIBRARIES = ("neuroevo", "numpy", "numba", "scipy", "deap", "pandas", "scikit-learn")


@dataclass(frozen=True, eq=False)
class Run:
    """A run that has ended."""

    folder: Path
    model: Model
    front: pd.DataFrame
    summary: dict[str, Any]
    """What `summary.json` holds."""


def search_into(experiment: Experiment, folder: Folder, client: Any, watch: Watcher, *, introduce: bool = True) -> Run:
    """Run a single experiment, or go on with it."""
    with noting() as notes:  # Nothing is written until the data has proved usable.
        dataset = read_dataset(experiment.task, experiment.seed)
        task = _prepare(experiment, dataset)
        _introduce(experiment, dataset, task, logging.INFO if introduce else logging.DEBUG)
    with folder.locked():
        origin = starting_point(experiment, dataset.fingerprint(), folder)
        write_text(folder.experiment, dump_experiment(experiment, folder.path))
        if not origin.state.asked:
            write_checkpoint(folder.checkpoints, origin)
        with log_to(folder.log, notes):
            warm_up()
            loop = Loop(
                task, Search(task.problem, experiment.seed, origin.state), experiment.budget, Clock(origin.seconds)
            )
            journal = Journal(folder, loop, origin, _facts(experiment, dataset, task, origin.fingerprint), watch)
            model = _search(journal, client or experiment.workers)
            return _report(model, journal, experiment, dataset)


def _search(journal: Journal, where: Any) -> Model:
    """Search until the budget is spent or a signal comes, and save. A signal then does what it would have done."""
    loop, folder = journal.loop, journal.folder
    where = where.scheduler if isinstance(where, Cluster) else where
    with deferred(signal.SIGINT, signal.SIGTERM) as interruption:
        loop.interrupted = interruption
        with start_workers(loop.task.problem, where) as workers:
            journal.facts["stopped_by"] = loop.run(workers, journal)
            model = journal.save(loop.model)
        loop.clock.stop()
        journal.facts["operators"] = {name: asdict(tally) for name, tally in loop.search.state.tallies.items()}
        journal.facts["trail"] = [[work, *map(loop.task.reported, losses)] for work, *losses in loop.search.state.trail]
        journal.facts["saving_seconds"] = round(journal.saving_seconds, 2)
        write_text(folder.front, model.front.to_csv(lineterminator="\n"))
        journal.summarise("stopped")
    if interruption():
        log.info("Stopped. The model so far is saved, and `neuroevo resume %s` goes on from here.", folder.path)
        interruption.pass_on()
    return model


def _report(model: Model, journal: Journal, experiment: Experiment, dataset: Dataset) -> Run:
    # scikit-learn and matplotlib take over a second to import, which an interrupted run is spared.
    from neuroevo.report.results import assess, write_plots

    task, folder = journal.loop.task, journal.folder
    cores = worker_count(None if isinstance(experiment.workers, Cluster) else experiment.workers)
    front, journal.facts["scores"] = assess(model, task, dataset.test, cores)
    if experiment.task.refit and dataset.test:
        save(model := task.refit(model, [dataset.train, dataset.test]), folder.model)
    write_text(folder.front, front.to_csv(lineterminator="\n"))
    write_plots(folder, front, journal.summarise("stopped"))
    return Run(folder.path, model, front, journal.summarise("finished"))


def _prepare(experiment: Experiment, dataset: Dataset) -> Table:
    settings = experiment.task
    return Table(
        dataset.train,
        dataset.target,
        experiment.search,
        experiment.seed,
        categorical=[name for name in settings.categorical if name in dataset.train.inputs],
        class_weight=settings.class_weight,
        validation=settings.validation,
        reading=reading_options(settings),
    )


def _introduce(experiment: Experiment, dataset: Dataset, task: Table, level: int) -> None:
    """Say what the task and each column were taken for."""
    target = task.target
    problem = "regression" if target.problem == "regression" else f"classification into {len(target.classes)} classes"
    if target.positive is not None:
        problem = f"binary classification, positive class {target.spellings[target.positive]!r}"
    rows = f"{len(dataset.train):,} rows to learn from, {len(dataset.test or ()):,} to test on"
    log.log(level, "Predicting %r: %s. %s.", experiment.task.target, problem, rows)
    for kind in dict.fromkeys(task.encoder.kinds.values()):
        log.log(level, "  %s: %s", kind, ", ".join(name for name, of in task.encoder.kinds.items() if of == kind))


def _facts(experiment: Experiment, dataset: Dataset, task: Table, fingerprint: str) -> dict[str, Any]:
    return {
        "target": experiment.task.target,
        "problem": task.target.problem,
        "metric": task.metric,
        "columns": task.encoder.kinds,
        "rows": {"train": len(dataset.train), "test": len(dataset.test or ())},
        "fingerprint": fingerprint,
        "versions": {name: version(name) for name in _LIBRARIES},
    }
