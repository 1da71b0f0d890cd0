"""From the settings of a table task to its training and test rows."""

import logging
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neuroevo.config import TableTask
from neuroevo.data.reader import read_table
from neuroevo.data.splits import hold_out
from neuroevo.data.target import Target
from neuroevo.errors import InputError
from neuroevo.tasks.table import Labelled, checked_weights

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Dataset:
    target: Target
    train: Labelled
    test: Labelled | None

    def fingerprint(self) -> str:
        """Return a digest of the rows, which does not depend on how their file was saved."""
        digest = sha256()
        for rows in filter(None, (self.train, self.test)):
            digest.update(repr(list(rows.inputs)).encode())
            extras = (pd.Series(extra) for extra in (rows.weights, rows.groups, rows.times) if extra is not None)
            for column in (*(column for _, column in rows.inputs.items()), rows.labels, *extras):
                if column.dtype.kind in "biufM":  # Their widths and units vary with the version of pandas.
                    column = column.dt.as_unit("us") if column.dtype.kind == "M" else column.astype(float)
                digest.update(pd.util.hash_pandas_object(column, index=False).to_numpy().tobytes())
        return digest.hexdigest()[:16]


def reading_options(task: TableTask) -> dict[str, Any]:
    return task.model_dump(include={"decimal", "date_order", "merge_levels"})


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
        return Dataset(target, rows, test)
    if not task.test:
        return Dataset(target, rows, None)
    held = hold_out(task.test, np.random.default_rng(seed), target.encode(rows.labels), rows.groups, rows.times)
    train, test = rows[np.flatnonzero(~held)], rows[np.flatnonzero(held)]
    # Classes are listed from all rows, so that each can be scored. What is fitted comes from training rows alone.
    return Dataset(Target.fit(train.labels, "regression") if target.problem == "regression" else target, train, test)


def _read(task: TableTask, path: Path, inputs: tuple[str, ...] = (), levels: dict | None = None) -> Labelled:
    roles = [name for name in (task.target, task.weight, task.group, task.time) if name]
    if task.target in (*roles[1:], *task.ignore):
        raise InputError(f"The target {task.target!r} is also named as a weight, group, time or ignored column.")
    verbatim = [
        name for name in (*task.ignore, *task.categorical, task.group) if name and name not in (task.weight, task.time)
    ]
    expect = [*roles, *(inputs or (*task.ignore, *task.categorical))]
    table = read_table(path, expect=expect, text=verbatim, levels=levels, extras=not inputs, **reading_options(task))
    if missing := int(table[task.target].isna().sum()):
        log.warning("%s: %s of %s rows have no %r and are left out.", path.name, missing, len(table), task.target)
        table = table[table[task.target].notna()]
    if table.empty:
        raise InputError(f"{path}: no row has a value for the target {task.target!r}.")
    unread = {task.target, task.weight, task.group, *task.ignore}
    rows = Labelled(table[[name for name in table if name not in unread]], table[task.target])
    if task.group:
        rows = replace(rows, groups=_complete(table[task.group], path, "group"))
    if task.time:
        if table[task.time].dtype.kind not in "iufM":
            raise InputError(f"{path}: the time column {task.time!r} must hold dates or numbers, and holds text.")
        rows = replace(rows, times=_complete(table[task.time], path, "time"))
    if task.weight:
        rows = replace(rows, weights=checked_weights(table[task.weight], f"{path}, column {task.weight!r}"))
    return rows.weighty()


def _complete(column: pd.Series, path: Path, role: str) -> np.ndarray:
    if (missing := column.isna()).any():
        raise InputError(
            f"{path}, line {missing.idxmax()}: the {role} {column.name!r} is empty. Fill in or drop the row."
        )
    return column.to_numpy()


def _naming(path: Path, function: Any, *arguments: Any) -> Any:
    """Call a function that knows nothing of files, and add the file to its complaint."""
    try:
        return function(*arguments)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
