"""Running an experiment into a folder, and resuming it."""

import logging
import os
import signal
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from neuroevo.config import Experiment
from neuroevo.errors import InputError
from neuroevo.evolution.search import Search
from neuroevo.evolution.state import State
from neuroevo.experiment_file import build_experiment, dump_experiment, read_experiment
from neuroevo.files import write_text
from neuroevo.model.file import save
from neuroevo.model.fitted import Model
from neuroevo.network.warm_up import warm_up
from neuroevo.runtime.checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from neuroevo.runtime.folder import Folder
from neuroevo.runtime.journal import Journal, Watcher
from neuroevo.runtime.log import log_to, noting
from neuroevo.runtime.loop import Clock, Loop
from neuroevo.runtime.signals import deferred
from neuroevo.runtime.workers import start_workers, worker_count
from neuroevo.tasks.table import Table
from neuroevo.tasks.table_file import Dataset, read_dataset, reading_options

log = logging.getLogger(__name__)

Location = str | os.PathLike[str]

_LIBRARIES = ("neuroevo", "numpy", "numba", "scipy", "deap", "pandas", "scikit-learn")
_MAY_CHANGE = ("budget.", "workers", "task.data", "task.refit")
"""Settings that a resumed run may change. The data may move, since its fingerprint is checked."""


@dataclass(frozen=True, eq=False)
class Run:
    """A run that has ended."""

    folder: Path
    model: Model
    front: pd.DataFrame
    summary: dict[str, Any]
    """What `summary.json` holds."""


def run(
    experiment: Location | Mapping[str, Any],
    out: Location | None = None,
    overrides: Sequence[str] = (),
    *,
    watch: Watcher = lambda progress: None,
) -> Run:
    """Run an experiment, given as a YAML file or a mapping, into the folder `out`.

    `overrides` are `KEY=VALUE` strings. If `out` holds the same experiment, the run goes on from where it stopped.
    `watch` is called with the progress, up to ten times a second.
    """
    if isinstance(experiment, Mapping):
        settings = build_experiment(dict(experiment), overrides)
        name = settings.task.data.name.partition(".")[0]
    else:
        settings, name = read_experiment(experiment, overrides), Path(experiment).stem
    return _run(settings, Folder.new(name) if out is None else Folder(Path(out)), watch)


def resume(folder: Location, overrides: Sequence[str] = (), *, watch: Watcher = lambda progress: None) -> Run:
    """Go on with the run in `folder`. `overrides` may change its budget or workers, or say where the data is now."""
    found = Folder.of_run(Path(folder))
    settings = read_experiment(found.experiment, overrides)
    if (lost := [key for key, path in _files(settings).items() if not Path(path).exists()]) and (
        checkpoint := read_checkpoint(found.checkpoints)
    ):
        named = {override.partition("=")[0].strip() for override in overrides}
        moved = {key.removeprefix("task."): Path(checkpoint.files[key]) for key in lost if key not in named}
        settings = settings.model_copy(update={"task": settings.task.model_copy(update=moved)})
    return _run(settings, found, watch)


def _run(experiment: Experiment, folder: Folder, watch: Watcher) -> Run:
    folder.require_usable()
    with noting() as notes:  # Nothing is written until the data has proved usable.
        dataset = read_dataset(experiment.task, experiment.seed)
        task = _prepare(experiment, dataset)
    origin = Checkpoint(_course_settings(experiment), _files(experiment), dataset.fingerprint(), 0.0, State())
    with folder.locked():
        origin = _continued(folder, origin)
        write_text(folder.experiment, dump_experiment(experiment, folder.path))
        if not origin.state.asked:
            write_checkpoint(folder.checkpoints, origin)
        with log_to(folder.log, notes):
            warm_up()
            return _search(experiment, dataset, task, folder, origin, watch)


def _search(
    experiment: Experiment, dataset: Dataset, task: Table, folder: Folder, origin: Checkpoint, watch: Watcher
) -> Run:
    search = Search(task.problem, experiment.seed, origin.state)
    with deferred(signal.SIGINT, signal.SIGTERM) as interruption:
        loop = Loop(task, search, experiment.budget, Clock(origin.seconds), interruption)
        journal = Journal(folder, loop, origin, _facts(experiment, dataset, task, origin), watch)
        with start_workers(task.problem, experiment.workers) as workers:
            reason = loop.run(workers, journal)
            model = journal.save(loop.model)
        loop.clock.stop()
        log.debug("Stopped by %s. Saving took %.2f s in all.", reason, journal.saving_seconds)
        operators = {name: asdict(tally) for name, tally in search.state.tallies.items()}
        write_text(folder.front, model.front.to_csv(lineterminator="\n"))
        summary = journal.summarise("interrupted", stopped_by=reason, operators=operators)
    if interruption():
        log.info("Stopped. The model so far is saved, and `neuroevo resume %s` goes on from here.", folder.path)
        interruption.pass_on()
        return Run(folder.path, model, model.front, summary)

    # scikit-learn and matplotlib take over a second to import, which an interrupted run is spared.
    from neuroevo.report.results import assess, write_plots

    front, scores = assess(model, task, dataset.test, worker_count(experiment.workers))
    if experiment.task.refit and dataset.test:
        save(model := task.refit(model, [dataset.train, dataset.test]), folder.model)
    write_text(folder.front, front.to_csv(lineterminator="\n"))
    write_plots(folder, front, summary | {"scores": scores})
    return Run(
        folder.path, model, front, journal.summarise("finished", stopped_by=reason, scores=scores, operators=operators)
    )


def _prepare(experiment: Experiment, dataset: Dataset) -> Table:
    settings, target = experiment.task, dataset.target
    task = Table(
        dataset.train,
        target,
        experiment.search,
        experiment.seed,
        categorical=[name for name in settings.categorical if name in dataset.train.inputs],
        class_weight=settings.class_weight,
        validation=settings.validation,
        reading=reading_options(settings),
    )
    problem = "regression" if target.problem == "regression" else f"classification into {len(target.classes)} classes"
    if target.positive is not None:
        problem = f"binary classification, positive class {target.spellings[target.positive]!r}"
    rows = f"{len(dataset.train):,} rows to learn from, {len(dataset.test or ()):,} to test on"
    log.info("Predicting %r: %s. %s.", settings.target, problem, rows)
    for kind in dict.fromkeys(task.encoder.kinds.values()):
        log.info("  %s: %s", kind, ", ".join(name for name, of in task.encoder.kinds.items() if of == kind))
    return task


def _facts(experiment: Experiment, dataset: Dataset, task: Table, origin: Checkpoint) -> dict[str, Any]:
    return {
        "target": experiment.task.target,
        "problem": task.target.problem,
        "metric": task.metric,
        "columns": task.encoder.kinds,
        "rows": {"train": len(dataset.train), "test": len(dataset.test or ())},
        "fingerprint": origin.fingerprint,
        "versions": {name: version(name) for name in _LIBRARIES},
    }


def _continued(folder: Folder, fresh: Checkpoint) -> Checkpoint:
    """Return the checkpoint to start from, and refuse a folder that holds another experiment."""
    found = read_checkpoint(folder.checkpoints)
    if found is None:
        if folder.model.exists():
            raise InputError(f"{folder.path} holds a model but no checkpoint to go on from. Name another folder.")
        return fresh
    for key, was in found.settings.items():
        if (now := fresh.settings.get(key, was)) != was:
            raise InputError(
                f"{folder.path} holds a run with {key} = {was!r}, not {now!r}. "
                "Only the budget and the workers can change; for other settings, use another folder."
            )
    if found.fingerprint != fresh.fingerprint:
        files = " or ".join(fresh.files.values())
        raise InputError(
            f"The data in {files} has changed since {folder.path} began. Restore it, or use another folder."
        )
    return replace(found, files=fresh.files)


def _course_settings(experiment: Experiment) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in experiment.model_dump(mode="json").items():
        flat |= {f"{name}.{key}": item for key, item in value.items()} if isinstance(value, dict) else {name: value}
    flat |= dict.fromkeys(_files(experiment), "a file")
    return {key: value for key, value in flat.items() if not key.startswith(_MAY_CHANGE)}


def _files(experiment: Experiment) -> dict[str, str]:
    return {f"task.{key}": str(value) for key, value in experiment.task if isinstance(value, Path)}
