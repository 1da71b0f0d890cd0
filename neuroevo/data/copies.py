"""Copies of a row, as duplicated exports and oversampling make them. A copy of a training row tests nothing."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from neuroevo.data.columns import as_levels, kind_of

_FEWEST_GROUPS = 10
"""Fewer could not be split, and are the few cases that there are rather than copies."""


def find_copies(inputs: pd.DataFrame, labels: np.ndarray) -> np.ndarray | None:
    """Return a number for each row that only its copies share, or None if no row has one.

    Copies agree in their encoded label and in every input but the identifiers. Rows that chance would repeat, as where
    a few categories are all the inputs, are no copies: new data will repeat them too. Nor are rows whose inputs also
    occur with another class, since splitting those by class would teach the opposite of the truth.
    """
    rows, keys, columns = np.arange(len(labels)), np.zeros(len(labels), np.int64), []
    for position, (_, column) in enumerate(inputs.items()):
        codes = _codes(column.iloc[rows])
        rows_left, keys_left = _repeated(rows, keys, codes)
        # Copies may have been given ids of their own.
        if len(rows_left) == len(rows) or kind_of(column, leading=not position and inputs.shape[1] > 1) != "identifier":
            rows, keys = rows_left, keys_left
            columns.append(column)
        if not len(rows):
            return None
    if labels.dtype.kind != "f":
        is_pure = pd.Series(labels[rows]).groupby(keys).transform("nunique").to_numpy() == 1
        rows, keys = rows[is_pure], keys[is_pure]
    rows, keys = _repeated(rows, keys, _codes(pd.Series(labels[rows])))
    expected = np.full(len(rows), float(len(labels)))
    for column in (*columns, pd.Series(labels)) if len(rows) else ():
        codes = _codes(column)
        expected *= np.bincount(codes)[codes[rows]] / len(codes)
    numbers = np.arange(len(labels))
    numbers[rows[expected < 1]] = len(labels) + keys[expected < 1]
    return numbers if _FEWEST_GROUPS <= len(pd.unique(numbers)) < len(numbers) else None


def joined(groups: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Return the finest groups that split neither `groups` nor `copies`. A row with no group is one of its own."""
    own, others = pd.factorize(groups)[0], pd.factorize(copies)[0]
    own = np.where(own < 0, own.max() + 1 + np.arange(len(own)), own)
    count = own.max() + others.max() + 2
    links = coo_array((np.ones(len(own), bool), (own, own.max() + 1 + others)), shape=(count, count))
    return connected_components(links, directed=False)[1][own]


def _codes(column: pd.Series) -> np.ndarray:
    return (pd.factorize(column) if column.dtype.kind in "biufmM" else as_levels(column))[0].astype(np.int64) + 1


def _repeated(rows: np.ndarray, keys: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Refine the keys of some rows by one more column, and keep the rows whose key is still shared."""
    keys = pd.factorize(keys * (codes.max(initial=0) + 1) + codes)[0]
    shared = np.bincount(keys)[keys] > 1
    return rows[shared], keys[shared]
