"""Telling the copies that overlapping exports leave in a log from gifts that were really made twice."""

from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from neuroevo.data.columns import as_levels, spelled
from neuroevo.data.values import is_placeholder
from neuroevo.errors import InputError

Repeats = Literal["auto", "drop", "keep"]

_ALONE = ("transaction", "txn", "order", "invoice", "receipt", "reference", "ref")
_STEMS = (*_ALONE, "trans", "tx", "gift", "donation", "payment", "purchase", "sale")
REFERENCES = ("id", *_ALONE, *map("".join, product(_STEMS, ("", "_", " "), ("id", "no", "number", "ref"))))
"""The names of columns that tell one transaction from another. A row counter, which copies do not share, is none."""

_DAY_SHARE, _OVERLAP_SHARE, _FEWEST_SUPPORTERS = 0.25, 0.8, 5
"""An export may end in the middle of a day and lack some late entries. In CDNOW, no day has over 13% of repeats."""
_DOUBTFUL_SHARE, _DOUBTFUL_ROWS, _BLOCK_DAYS = 0.1, 10, 91
"""More repeats than this in a quarter would change a campaign's profit by more than its noise."""


def copies(rows: pd.DataFrame, references: pd.DataFrame, repeats: Repeats, path: Path) -> np.ndarray:
    """Mark the rows to leave out. `rows` has `who`, `day`, `moment` and `amount`; `references` are as written.

    Rows that agree in all these are copies if they share a transaction's own id, or lie in a stretch of days on which
    nearly every gift is there more than once.
    """
    marked = np.zeros(len(rows), bool)
    if repeats == "keep" or not len(shared := _sharing_a_day(rows)):
        return marked
    alike = rows.iloc[shared].assign(**{name: _tidy(column.iloc[shared]) for name, column in references.items()})
    groups = alike.groupby(list(alike), sort=False)
    turn, count = groups.cumcount().to_numpy(), groups["day"].transform("size").to_numpy()
    marked[shared] = turn > 0
    if repeats == "drop" or not marked.any():
        return marked
    day = (rows["day"].max() - rows["day"]).to_numpy()
    originals = alike.assign(day=day[shared], count=count)[turn == 0]
    exports = _exports(originals, np.bincount(day[~marked]))[day[shared]]
    is_copy = turn * exports >= count
    for _, column in references.items():
        is_copy |= (turn > 0) & _names_one_gift(column, ~marked)[shared]
    kept_repeats = marked.copy()
    marked[shared] = is_copy
    _require_few(kept_repeats & ~marked, ~marked, day // _BLOCK_DAYS, rows.index, path)
    return marked


def _tidy(references: pd.Series) -> np.ndarray:
    return spelled(references).str.strip().to_numpy()


def _sharing_a_day(rows: pd.DataFrame) -> np.ndarray:
    """Return the positions of the few rows whose supporter has another on that day."""
    keys = (rows["who"].to_numpy(np.int64) << 32) + rows["day"].to_numpy()
    order = np.argsort(keys)
    pairs = np.flatnonzero(np.diff(keys[order]) == 0)
    return np.union1d(order[pairs], order[pairs + 1])


def _exports(gifts: pd.DataFrame, per_day: np.ndarray) -> np.ndarray:
    """Return how many exports hold each day. `gifts` are distinct, each with the `count` of its rows."""
    exports, days = np.ones(len(per_day), int), np.flatnonzero(per_day)
    for times in np.unique(gifts["count"][gifts["count"] > 1]):
        gifts = gifts[gifts["count"] >= times]
        repeated = np.bincount(gifts["day"], minlength=len(per_day))
        is_in = repeated[days] >= _DAY_SHARE * per_day[days]
        stretch = np.zeros(len(per_day), int)  # 0 for a day in none
        stretch[days] = is_in * (1 + np.cumsum(~is_in))
        supporters = gifts["who"].groupby(stretch[gifts["day"]]).nunique()
        is_dense = np.bincount(stretch, repeated) >= _OVERLAP_SHARE * np.bincount(stretch, per_day)
        overlaps = supporters.index[(supporters >= _FEWEST_SUPPORTERS) & is_dense[supporters.index]]
        exports[np.isin(stretch, overlaps[overlaps > 0])] = times
    return exports


def _names_one_gift(column: pd.Series, distinct: np.ndarray) -> np.ndarray:
    """Mark the rows with a reference, if that is a transaction's own and not a batch's or an order's of many lines."""
    codes, texts = as_levels(column)
    uses = np.bincount(codes[distinct & (codes >= 0)], minlength=len(texts))
    for code in np.flatnonzero(uses > 1):
        uses[code] *= not is_placeholder(texts[code].strip())
    # A refund may carry the id of its gift.
    return np.append(uses > 0, False)[codes] & (np.count_nonzero(uses) >= 0.95 * uses.sum())


def _require_few(repeated: np.ndarray, kept: np.ndarray, block: np.ndarray, lines: pd.Index, path: Path) -> None:
    repeats, rows = (np.bincount(block[marked], minlength=block.max() + 1) for marked in (repeated, kept))
    if (many := (repeats >= _DOUBTFUL_ROWS) & (repeats > _DOUBTFUL_SHARE * rows)).any():
        raise InputError(
            f"{path}, {lines.name} {lines[np.argmax(repeated & many[block])]}: this row repeats the id, date and "
            f"amount of another, as {repeated.sum():,} rows do, and the log does not show whether they are duplicates. "
            "Set task.repeats to 'drop' if they come from exports that overlap, or to 'keep' if each is a gift."
        )
