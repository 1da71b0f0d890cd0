"""Copies of a row, as duplicated exports and oversampling make them. A copy of a training row tests nothing."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from neuroevo.data.columns import as_levels, kind_of

_FEWEST_PATTERNS = 10
"""Fewer distinct rows could not be split, and are the few cases that there are rather than copies."""
_POPULATION_REPEATS, _POPULATION_SINGLES = 5, 0.05
"""Where rows occur this often on average, unevenly, and hardly any once, new data will be these rows again."""
_EXCESS, _COMMON = 3, 20
"""A row is no coincidence if it occurs this many times as often as expected, unless it is in a class of its own."""
_MANY, _NEARLY_ALL = 0.1, 0.95


def find_copies(inputs: pd.DataFrame, labels: np.ndarray, times: np.ndarray | None = None) -> np.ndarray | None:
    """Return a number for each row that only its copies share, or None if no row has one.

    Copies agree in their encoded label, their time, and every input but the identifiers and perhaps one stamp, such as
    the name of an export. Rows that chance or their nature repeats are no copies, as new data will repeat them too.
    """
    columns = [
        column
        for position, (_, column) in enumerate(inputs.items())
        if kind_of(column, leading=not position and inputs.shape[1] > 1) != "identifier"
    ]
    halves = np.zeros((2, len(labels)), np.uint64)
    for position, hashes in enumerate(_hashes(columns)):
        halves[position % 2] += hashes
    keys = halves.sum(axis=0) + (np.uint64(0) if times is None else pd.util.hash_array(times))
    # Rows that differ in one column agree in one half of them.
    if len(columns) > 2 and _share_repeated(keys) < _MANY <= max(map(_share_repeated, halves)):
        for position, hashes in enumerate(_hashes(columns)):
            if _are_copied(keys - hashes, labels):
                return _numbered(keys - hashes, labels, columns[:position] + columns[position + 1 :])
    return _numbered(keys, labels, columns) if _share_repeated(keys) else None


def _hashes(columns: list[pd.Series]) -> Iterator[np.ndarray]:
    for position, column in enumerate(columns):
        values = column.to_numpy() if isinstance(column.dtype, np.dtype) and column.dtype != object else _codes(column)
        yield pd.util.hash_array(pd.util.hash_array(values) + np.uint64(position))


def _share_repeated(keys: np.ndarray) -> float:
    return 1 - len(pd.unique(keys)) / len(keys)


def _are_copied(keys: np.ndarray, labels: np.ndarray) -> bool:
    """Tell whether many rows share their key with another, and nearly always their label too."""
    share = _share_repeated(keys)
    return share >= _MANY and _share_repeated(keys + pd.util.hash_array(labels)) >= _NEARLY_ALL * share


def _numbered(keys: np.ndarray, labels: np.ndarray, columns: list[pd.Series]) -> np.ndarray | None:
    inputs, patterns = pd.factorize(keys)[0], pd.factorize(keys + pd.util.hash_array(labels))[0]
    counts, rows = np.bincount(patterns), len(labels)
    if not _FEWEST_PATTERNS <= len(counts) < rows:
        return None
    times_over = np.gcd.reduce(counts)
    if times_over > 1 and np.ptp(counts):  # The whole table is there several times, with its own coincidences.
        return pd.factorize(patterns * rows + pd.Series(patterns).groupby(patterns).cumcount() // times_over)[0]
    if np.ptp(counts) and counts.mean() >= _POPULATION_REPEATS and np.sum(counts == 1) < _POPULATION_SINGLES * rows:
        return None
    own, shares = counts[patterns], _shares(pd.Series(labels))
    by_chance = reduce(np.multiply, map(_shares, columns), rows * shares)
    # Other labels on the same inputs show how often those really occur.
    expected = np.maximum(by_chance, (np.bincount(inputs)[inputs] - own) * shares / np.maximum(1 - shares, 1 / rows))
    is_common = (own > _COMMON) & (own > _EXCESS * np.sort(counts)[-_FEWEST_PATTERNS // 2])
    is_copy = (own > 1) & ((expected < 1) | (own > _EXCESS * expected + 1)) & ~is_common
    numbers = np.where(is_copy, rows + patterns, np.arange(rows))
    return numbers if is_copy.any() else None


def _shares(column: pd.Series) -> np.ndarray:
    """Return, for each row, the share of rows that have its value."""
    codes = _codes(column)
    return np.bincount(codes)[codes] / len(codes)


def joined(groups: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Return the finest groups that split neither `groups` nor `copies`. A row with no group is one of its own."""
    own, others = pd.factorize(groups)[0], pd.factorize(copies)[0]
    own = np.where(own < 0, own.max() + 1 + np.arange(len(own)), own)
    count = own.max() + others.max() + 2
    links = coo_array((np.ones(len(own), bool), (own, own.max() + 1 + others)), shape=(count, count))
    return connected_components(links, directed=False)[1][own]


def _codes(column: pd.Series) -> np.ndarray:
    return (pd.factorize(column) if column.dtype.kind in "biufmM" else as_levels(column))[0].astype(np.int64) + 1
