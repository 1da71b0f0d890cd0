"""From the settings of a table task to its training and test rows."""

import logging
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neuroevo.data.labels import as_written
from neuroevo.data.reader import TableFile, read_file
from neuroevo.data.roles import complete
from neuroevo.data.splits import hold_out
from neuroevo.data.target import MAX_CODES, Target
from neuroevo.errors import InputError
from neuroevo.tasks.table.problem import Labelled, fingerprint
from neuroevo.tasks.table.settings import TableSettings
from neuroevo.tasks.table.weights import checked_weights

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Dataset:
    target: Target
    train: Labelled
    test: Labelled | None
    reading: dict[str, Any]
    """The options with which to read further files of this kind."""

    def fingerprint(self) -> str:
        return fingerprint(*filter(None, (self.train, self.test)))


def read_dataset(task: TableSettings, seed: int, *, groups_copies: bool = True) -> Dataset:
    """Read the task's files, and set the test rows apart."""
    rows, learnt = _training_rows(task)
    reading = task.reading() | {"learnt": learnt}
    target = _naming(task.data, Target.fit, rows.labels, task.problem, task.positive)
    rows = rows.with_copies_grouped(target) if groups_copies else rows
    if isinstance(task.test, Path):
        text = {name: column for name, column in rows.inputs.items() if isinstance(column.dtype, pd.CategoricalDtype)}
        levels = {name: list(column.cat.categories) for name, column in text.items()}
        levels |= {task.target: target.spellings} if target.spellings else {}
        file = _read(task, task.test, tuple(rows.inputs), levels=levels, learnt=learnt)
        test = _labelled(task, task.test, file.table)
        _naming(task.test, target.encode, test.labels)
        return Dataset(target, rows, test, reading)
    if not task.test:
        return Dataset(target, rows, None, reading)
    held = hold_out(task.test, np.random.default_rng(seed), target.encode(rows.labels), rows.groups, rows.times)
    train, test = rows[np.flatnonzero(~held)], rows[np.flatnonzero(held)]
    # Classes are listed from all rows, so that each can be scored. What is fitted comes from training rows alone.
    target = Target.fit(train.labels, "regression") if target.problem == "regression" else target
    return Dataset(target, train, test, reading)


def _training_rows(task: TableSettings) -> tuple[Labelled, dict[str, Any]]:
    """Return the rows of `task.data`, with classes as they were written, and what the file showed of its kind."""
    most = {"auto": MAX_CODES, "classification": math.inf, "regression": 0}[task.problem]
    file = _read(task, task.data, written={task.target: most})
    rows, written = _labelled(task, task.data, file.table), file.written.get(task.target)
    if written is None or isinstance(rows.labels.dtype, pd.CategoricalDtype) or _is_regression(task, rows.labels):
        return rows, file.learnt()
    labels, spellings = as_written(rows.labels, written)
    return replace(rows, labels=labels), file.learnt(spellings)


def _is_regression(task: TableSettings, labels: pd.Series) -> bool:
    if task.problem == "auto":  # One number may have been written as several labels: 1.1 and 1.10.
        return labels.nunique() > 1 and _naming(task.data, Target.fit, labels).problem == "regression"
    return task.problem == "regression"


def _read(task: TableSettings, path: Path, inputs: tuple[str, ...] = (), **options: Any) -> TableFile:
    roles = [name for name in (task.target, task.weight, task.group, task.time) if name]
    if task.target in (*roles[1:], *task.ignore):
        raise InputError(f"The target {task.target!r} is also named as a weight, group, time or ignored column.")
    verbatim = [
        name for name in (*task.ignore, *task.categorical, task.group) if name and name not in (task.weight, task.time)
    ]
    expect = [*roles, *(inputs or (*task.ignore, *task.categorical))]
    return read_file(path, expect=expect, text=verbatim, extras=not inputs, **options, **task.reading())


def _labelled(task: TableSettings, path: Path, table: pd.DataFrame) -> Labelled:
    if missing := int(table[task.target].isna().sum()):
        log.warning("%s: %s of %s rows have no %r and are left out.", path.name, missing, len(table), task.target)
        table = table[table[task.target].notna()]
    if table.empty:
        raise InputError(f"{path}: no row has a value for the target {task.target!r}.")
    unread = {task.target, task.weight, task.group, *task.ignore}
    rows = Labelled(table[[name for name in table if name not in unread]], table[task.target])
    if task.group:
        rows = replace(rows, groups=complete(table[task.group], path, "group").to_numpy())
    if task.time:
        rows = replace(rows, times=complete(table[task.time], path, "time", "iufM").to_numpy())
    if task.weight:
        rows = replace(rows, weights=checked_weights(table[task.weight], f"{path}, column {task.weight!r}"))
    return rows.weighty()


def _naming(path: Path, function: Any, *arguments: Any) -> Any:
    """Call a function that knows nothing of files, and add the file to its complaint."""
    try:
        return function(*arguments)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
