"""What makes a run the same run: its settings and its data, but not its budget, its workers or its place."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from neuroevo.config.experiment import Experiment
from neuroevo.config.experiment_file import read_experiment
from neuroevo.config.script import Script
from neuroevo.errors import InputError
from neuroevo.evolution.rows.state import RowState
from neuroevo.evolution.rows.tuner import Evaluator, untrained
from neuroevo.evolution.state import State
from neuroevo.files import replacing
from neuroevo.runs.checkpoint import REVISION, Checkpoint, peek_checkpoint, read_checkpoint
from neuroevo.runs.folder import Folder
from neuroevo.tasks.interface import Task
from neuroevo.tasks.kinds import prepare_task
from neuroevo.tasks.model_file import load

log = logging.getLogger(__name__)


def task_in(folder: Folder, experiment: Experiment) -> Task:
    """Prepare an experiment for its folder.

    A search that an earlier version began keeps that version's split and encoding, as its networks depend on them,
    provided that its files still give the same rows.
    """
    found = peek_checkpoint(folder.checkpoints)
    if found and _is_outdated(found):
        with suppress(InputError):
            model = load(folder.model)
            task = prepare_task(experiment, getattr(model, "core", model))
            if task.fingerprint == found.fingerprint:
                task.facts["revision"] = found.revision
                return task
    return prepare_task(experiment)


def starting_point(experiment: Experiment, task: Task, folder: Folder) -> Checkpoint:
    """Return the checkpoint to go on from, or an empty one. Refuse a folder that holds another experiment."""
    fresh = Checkpoint(_course_settings(experiment), data_files(experiment), task.fingerprint, 0.0, None, REVISION)
    found = read_checkpoint(folder.checkpoints)
    if found is None:
        if folder.model.exists():
            raise InputError(f"{folder.path} holds a model but no checkpoint to go on from. Name another folder.")
        return fresh
    for key, was in found.settings.items():
        if (now := fresh.settings.get(key, was)) != was:
            if key == "search.toolbox" and now and was:
                file = file_of(str(experiment.search.toolbox))
                raise InputError(
                    f"The toolbox in {file} has changed since {folder.path} began. Restore it, or use another folder."
                )
            raise InputError(
                f"{folder.path} holds a run with {key} = {was!r}, not {now!r}. "
                "Only the budget and the workers can change; for other settings, use another folder."
            )
    if found.state is None and found.revision < REVISION:
        return fresh
    files = " or ".join(dict.fromkeys(map(file_of, fresh.files.values())))
    if _is_outdated(found) and "revision" not in task.facts:
        _set_model_aside(experiment, folder, f"The data in {files} has changed, or an earlier version misread it.")
        space = cast(Evaluator, task.problem.evaluator).space
        return replace(fresh, seconds=found.seconds, state=untrained(cast(State, found.state), space))
    if found.fingerprint != task.fingerprint:
        raise InputError(
            f"The {experiment.task.source} in {files} has changed since {folder.path} began. "
            "Restore it, or use another folder."
        )
    return replace(found, files=fresh.files)


def _is_outdated(checkpoint: Checkpoint) -> bool:
    return checkpoint.revision < REVISION and isinstance(checkpoint.state and checkpoint.state.tuning, RowState)


def _set_model_aside(experiment: Experiment, folder: Folder, cause: str) -> None:
    """Networks that have learnt other rows would flatter any score on these, so only their designs can go on."""
    kept = folder.model.with_stem("earlier_model")
    if folder.read_summary().get("status") == "finished" and experiment_in(folder).budget == experiment.budget:
        raise InputError(f"{cause} To train the networks of {folder.path} again on it, give a larger budget.")
    log.warning("%s The search goes on by training its networks again. The model so far is kept as %s.", cause, kept)
    if folder.model.exists() and not kept.exists():
        with replacing(kept) as file:
            file.write(folder.model.read_bytes())


def data_files(experiment: Experiment) -> dict[str, str]:
    return {f"task.{key}": str(value) for key, value in experiment.task if isinstance(value, Path)}


def file_of(location: str) -> str:
    """Return a path without the name of a function in it."""
    return re.sub(r"(?<=\.py):\w+$", "", location)


def experiment_in(folder: Folder, overrides: Sequence[str] = ()) -> Experiment:
    """Return the settings of a run that has begun, wherever its files are now."""
    settings = read_experiment(folder.experiment, overrides)
    named = {override.partition("=")[0].strip() for override in overrides}
    lost = [key for key, path in data_files(settings).items() if key not in named and not Path(file_of(path)).exists()]
    return _with_lost_data_found(settings, lost, folder)


def _with_lost_data_found(experiment: Experiment, lost: list[str], folder: Folder) -> Experiment:
    """Point the `lost` keys to where their files last were: relative paths break when a folder moves alone."""
    if not lost or not (checkpoint := peek_checkpoint(next(iter(folder.parts()), folder).checkpoints)):
        return experiment
    found = {key.removeprefix("task."): Path(checkpoint.files[key]) for key in lost if key in checkpoint.files}
    return experiment.model_copy(update={"task": experiment.task.model_copy(update=found)})


def _course_settings(experiment: Experiment) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in experiment.model_dump(mode="json").items():
        flat |= {f"{name}.{key}": item for key, item in value.items()} if isinstance(value, dict) else {name: value}
    flat |= dict.fromkeys(data_files(experiment), "a file")
    if toolbox := experiment.search.toolbox:
        flat["search.toolbox"] = f"{(script := Script.at(toolbox)).name} ({script.digest})"
    flat["search.initial"] = experiment.search.initial and "a model"  # It is read once, and may then go.
    may_change = ("workers", "baselines", *(f"task.{key}" for key in experiment.task.may_change))
    return {
        key: value
        for key, value in flat.items()
        if key not in may_change and not key.startswith(("budget.", "workers."))
    }
