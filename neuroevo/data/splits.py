"""Which rows go together: folds for validation, and rows held out for testing.

`strata` are class indices, or a float target that is stratified by rank.
"""

import numpy as np
import pandas as pd

from neuroevo.errors import InputError

PLACED_SINGLY = 200  # the largest groups are placed one by one; the rest are too small to upset the balance


def assign_folds(
    count: int, rng: np.random.Generator, strata: np.ndarray, groups: np.ndarray | None = None
) -> np.ndarray:
    """Return each row's fold, from 0 to `count` - 1. Folds are alike in size and strata, and split no group."""
    if groups is not None:
        return _share_groups(np.full(count, 1 / count), rng, strata, _group_codes(groups, count))
    if len(strata) < count:
        raise InputError(f"{len(strata)} rows cannot fill {count} folds. Give more rows, or use fewer folds.")
    folds = np.empty(len(strata), dtype=np.int64)
    folds[_shuffle_within(_as_classes(strata, rng), rng)] = rng.permutation(count)[np.arange(len(strata)) % count]
    return folds


def hold_out(
    share: float,
    rng: np.random.Generator,
    strata: np.ndarray,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
) -> np.ndarray:
    """Return a mask of about `share` of the rows: the latest by `times`, else whole groups, else a stratified draw.

    With both `times` and `groups`, it holds the groups that begin last. Unless `times` decide, every class keeps a
    row in training.
    """
    count = round(share * len(strata))
    if not 0 < count < len(strata):
        held = np.zeros(len(strata), dtype=bool)
    elif times is not None:
        held = _latest(count, times, groups)
    else:
        if groups is None:
            units, held = np.arange(len(strata)), _draw(count, rng, _as_classes(strata, rng))
        else:
            units = _group_codes(groups, 2)
            held = _share_groups(np.array([1 - share, share]), rng, strata, units) == 1
        if strata.dtype.kind != "f":
            for untrained in np.setdiff1d(strata[held], strata[~held]):
                held[units == units[np.argmax(strata == untrained)]] = False
    if held.all() or not held.any():
        raise InputError(
            f"Holding out {share:.4g} of {len(strata):,} rows leaves none to train on or none to score on. "
            "Change the share, or give more rows of each class."
        )
    return held


def _as_classes(strata: np.ndarray, rng: np.random.Generator, bins: int = 100) -> np.ndarray:
    """Return small class codes; for floats, the bin of each row's rank."""
    if strata.dtype.kind != "f":
        return pd.factorize(strata, sort=True)[0]
    shuffled = rng.permutation(len(strata))
    classes = np.empty(len(strata), dtype=np.int64)
    bins = min(bins, len(strata) // 10) or 1
    classes[shuffled[_stable_order(strata[shuffled])]] = np.arange(len(strata)) * bins // len(strata)
    return classes


def _stable_order(keys: np.ndarray) -> np.ndarray:
    if keys.dtype.kind == "i":
        keys = keys.astype(np.min_scalar_type(keys.max(initial=0)))  # narrow integers get a radix sort
    return np.argsort(keys, kind="stable")


def _shuffle_within(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the rows class by class, in random order within each."""
    shuffled = rng.permutation(len(classes))
    return shuffled[_stable_order(classes[shuffled])]


def _draw(count: int, rng: np.random.Generator, classes: np.ndarray) -> np.ndarray:
    """Mark `count` evenly spaced rows in class order, passing over classes with one row."""
    order = _shuffle_within(classes, rng)
    order = order[np.bincount(classes)[classes[order]] > 1]
    held = np.zeros(len(classes), dtype=bool)
    if len(order):
        held[order[(np.arange(count) * len(order) + rng.integers(len(order))) // count]] = True
    return held


def _latest(count: int, times: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Mark the rows after the change of time that leaves nearest to `count` of them."""
    ranks = pd.factorize(times, sort=True)[0]
    if (ranks < 0).any():
        raise InputError(f"{np.count_nonzero(ranks < 0):,} rows have no time to be ordered by. Fill in or drop them.")
    if groups is not None:
        ranks = pd.Series(ranks).groupby(_group_codes(groups, 2)).transform("min").to_numpy()
    later = len(ranks) - np.cumsum(np.bincount(ranks))[:-1]
    if not len(later):
        raise InputError("Every row or group begins at the same time, so none are the latest. Split another way.")
    return ranks > np.abs(later - count).argmin()


def _group_codes(groups: np.ndarray, parts: int) -> np.ndarray:
    """Number the groups. A row with no group is a group of its own."""
    codes, distinct = pd.factorize(groups)
    loose = np.flatnonzero(codes < 0)
    codes[loose] = len(distinct) + np.arange(len(loose))
    if (count := len(distinct) + len(loose)) < parts:
        raise InputError(f"A split into {parts} parts needs as many groups, and there are {count}. Use finer groups.")
    return codes


def _share_groups(shares: np.ndarray, rng: np.random.Generator, strata: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return each row's part, so that parts hold whole groups and about their `shares` of every class."""
    classes = _as_classes(strata, rng, bins=5)
    totals, sizes = np.bincount(classes), np.bincount(groups)
    by_size = np.argsort(-sizes * rng.uniform(1, 2, len(sizes)))
    large, small = np.split(by_size, [max(PLACED_SINGLY, len(shares))])

    rank = np.argsort(by_size)[groups]
    contents = np.zeros((len(large), len(totals)))
    np.add.at(contents, (rank[rank < len(large)], classes[rank < len(large)]), 1)
    parts = np.empty(len(sizes), dtype=np.int64)
    parts[large] = _place_singly(shares, contents, totals)

    # The small groups of each class, laid end to end, are cut in proportion to the room left in each part.
    room = np.maximum(shares * len(groups) - np.bincount(parts[large], sizes[large], len(shares)), 1e-9)
    class_of = np.empty(len(sizes), dtype=np.int64)
    class_of[groups] = classes
    small = small[_shuffle_within(class_of[small], rng)]
    lengths = sizes[small] / np.bincount(class_of[small], sizes[small])[class_of[small]]
    positions = (np.cumsum(lengths) - lengths * rng.random(len(small))) % 1
    parts[small] = np.searchsorted(np.cumsum(room)[:-1] / room.sum(), positions)
    return parts[groups]


def _place_singly(shares: np.ndarray, contents: np.ndarray, totals: np.ndarray) -> list[int]:
    """Give each group, a row of class counts, to the part that most lacks its classes. No part stays empty."""
    contents = np.column_stack([contents / np.sqrt(totals), contents.sum(axis=1) / np.sqrt(totals.sum())])
    loads = np.zeros((len(shares), contents.shape[1]))
    parts: list[int] = []
    for group in contents:
        crowding = ((loads + group / 2) * group).sum(axis=1) / shares
        if len(contents) - len(parts) <= len(shares) - len(set(parts)):
            crowding[parts] = np.inf
        parts.append(int(crowding.argmin()))
        loads[parts[-1]] += group
    return parts
