"""Checking a column that a task has named for a role, such as its dates."""

from pathlib import Path

import numpy as np
import pandas as pd

from neuroevo.errors import InputError

_HOLDS = {"M": "dates, such as 2024-12-31", "iuf": "numbers", "iufM": "dates or numbers"}


def complete(column: pd.Series, path: Path | str, role: str, kinds: str | None = None) -> pd.Series:
    """Return the column, if it has no gap and its dtype is of one of `kinds`."""
    if kinds and column.notna().any():
        of_kind(column, path, role, kinds)
    if (missing := column.isna()).any():
        raise InputError(
            f"{place(path, column, missing)}: the {role} {column.name!r} is empty. Fill in or drop the row."
        )
    return column


def of_kind(column: pd.Series, path: Path | str, role: str, kinds: str) -> pd.Series:
    if column.dtype.kind not in kinds and column.notna().any():
        first = str(column.dropna().iloc[0])
        raise InputError(f"{path}: the {role} column {column.name!r} must hold {_HOLDS[kinds]}, and holds {first!r}.")
    if column.dtype.kind == "f" and (endless := np.isinf(column)).any():
        raise InputError(f"{place(path, column, endless)}: {column.name!r} is infinite. Correct it.")
    return column


def place(path: Path | str, column: pd.Series, marked: np.ndarray | pd.Series) -> str:
    """Name the first marked row."""
    return f"{path}, {column.index.name or 'row'} {column.index[np.argmax(marked)]}"
