"""From the settings of a table task to its training and test rows."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neuroevo.config import TableTask
from neuroevo.data.reader import read_table
from neuroevo.data.roles import complete
from neuroevo.data.splits import hold_out
from neuroevo.data.target import Target
from neuroevo.errors import InputError
from neuroevo.tasks.table import Labelled, fingerprint
from neuroevo.tasks.weights import checked_weights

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


def read_dataset(task: TableTask, seed: int) -> Dataset:
    """Read the task's files, and set the test rows apart."""
    rows = _read(task, task.data)
    target = _naming(task.data, Target.fit, rows.labels, task.problem, task.positive)
    if isinstance(task.test, Path):
        text = {name: column for name, column in rows.inputs.items() if isinstance(column.dtype, pd.CategoricalDtype)}
        levels = {name: list(column.cat.categories) for name, column in text.items()}
        levels |= {task.target: target.spellings} if target.spellings else {}
        test = _read(task, task.test, tuple(rows.inputs), levels)
        _naming(task.test, target.encode, test.labels)
        return Dataset(target, rows, test, task.reading())
    if not task.test:
        return Dataset(target, rows, None, task.reading())
    held = hold_out(task.test, np.random.default_rng(seed), target.encode(rows.labels), rows.groups, rows.times)
    train, test = rows[np.flatnonzero(~held)], rows[np.flatnonzero(held)]
    # Classes are listed from all rows, so that each can be scored. What is fitted comes from training rows alone.
    target = Target.fit(train.labels, "regression") if target.problem == "regression" else target
    return Dataset(target, train, test, task.reading())


def _read(task: TableTask, path: Path, inputs: tuple[str, ...] = (), levels: dict | None = None) -> Labelled:
    roles = [name for name in (task.target, task.weight, task.group, task.time) if name]
    if task.target in (*roles[1:], *task.ignore):
        raise InputError(f"The target {task.target!r} is also named as a weight, group, time or ignored column.")
    verbatim = [
        name for name in (*task.ignore, *task.categorical, task.group) if name and name not in (task.weight, task.time)
    ]
    expect = [*roles, *(inputs or (*task.ignore, *task.categorical))]
    table = read_table(path, expect=expect, text=verbatim, levels=levels, extras=not inputs, **task.reading())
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
