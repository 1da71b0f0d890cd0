"""A log of gifts, with any log of mailings and table of attributes."""

import logging
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neuroevo.data.encoding import Encoder
from neuroevo.data.periods import Window
from neuroevo.data.reader import read_table
from neuroevo.data.roles import complete, place
from neuroevo.errors import InputError

log = logging.getLogger(__name__)

LOG = "log of "
"""What the names of the features that are made from logs begin with."""
LIST_COLUMNS = ("score", "expected_profit", "mail", "control")


class Events(NamedTuple):
    """One entry for each supporter and day, in the order of supporters and then of days."""

    who: np.ndarray
    day: np.ndarray
    amount: np.ndarray

    @classmethod
    def by_day(cls, who: np.ndarray, days: np.ndarray, amounts: np.ndarray) -> "Events":
        """Add up the rows that share a supporter and a day."""
        first, span = int(days.min()), int(np.ptp(days)) + 1
        keys = who.astype(np.int64) * span + (days - first)
        keys = keys[order := np.argsort(keys)]
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        # Rounded, so that the order of the rows does not show, and a gift less its refunds is exactly nothing.
        sums = np.add.reduceat(amounts[order], starts).round(6)
        return cls((keys[starts] // span).astype(np.int32), (keys[starts] % span + first).astype(np.int32), sums)

    def where(self, kept: np.ndarray) -> "Events":
        return Events(*(column[kept] for column in self))


def day_number(day: date) -> int:
    return (day - date(1970, 1, 1)).days


@dataclass(frozen=True, eq=False)
class GiftLog:
    ids: pd.Index
    """Every supporter that any of the files names, in order. Events refer to them by position."""
    gifts: Events
    mailings: Events | None
    attributes: pd.DataFrame | None
    """A row for each of `ids`."""

    @classmethod
    def read(
        cls,
        data: Path,
        columns: tuple[str, str, str],
        mailings: Path | None = None,
        attributes: Path | None = None,
        known: Encoder | None = None,
        **reading: Any,
    ) -> "GiftLog":
        """`columns` name the id, the date and the amount. The other files use the same names.

        `known` is the encoder of a model that the attributes have to suit.
        """

        def table(path: Path, *names: str, **options: Any) -> pd.DataFrame:
            rows = read_table(path, expect=names, text=names[:1], local_days=True, **options, **reading)
            complete(rows[names[0]], path, "id")
            return rows

        def events(path: Path, rows: pd.DataFrame, amounts: np.ndarray) -> Events:
            who = ids.get_indexer(rows[who_column].cat.categories).astype(np.int32)[rows[who_column].cat.codes]
            days = complete(rows[date_column], path, "date", "M").to_numpy().astype("datetime64[D]").astype(np.int32)
            return Events.by_day(who, days, amounts)

        who_column, date_column, amount_column = columns
        if len(set(columns)) < len(columns):
            raise InputError("A column is named twice among `id`, `date` and `amount`. Name each once.")
        if who_column in LIST_COLUMNS:
            raise InputError(f"{data}: the mailing list has a column {who_column!r} of its own. Rename the id column.")
        tables = {data: table(data, *columns, extras=False)}
        tables |= {mailings: table(mailings, who_column, date_column, extras=False)} if mailings else {}
        wanted = [name for name in known.columns if not name.startswith(LOG)] if known else []
        tables |= (
            {attributes: table(attributes, who_column, *wanted, levels=known and known.spellings)} if attributes else {}
        )
        ids = _all_ids({path: rows[who_column] for path, rows in tables.items()})
        amounts = complete(tables[data][amount_column], data, "amount", "iuf").to_numpy(float)
        return cls(
            ids,
            events(data, tables[data], amounts),
            events(mailings, tables[mailings], np.ones(len(tables[mailings]))) if mailings else None,
            _by_supporter(tables[attributes], who_column, attributes).reindex(ids) if attributes else None,
        )

    @property
    def span(self) -> tuple[date, date]:
        """The days of the first and the last gift."""
        first, last = np.array([self.gifts.day.min(), self.gifts.day.max()], "datetime64[D]").tolist()
        return first, last

    def end(self, named: date | None, window: Window) -> date:
        """Return the log's last whole day: the `named` one or, if that is plausible, the day of the last gift."""
        first, last = self.span
        if named and not first <= named <= window.end_after(last):
            raise InputError(f"`end` is {named}, but the gifts run from {first} to {last}. Name a day near their end.")
        counts = np.bincount(self.gifts.day - day_number(first))
        days = np.flatnonzero(counts)
        gaps, is_tail = np.diff(days), np.cumsum(counts)[days[:-1]] > 0.99 * counts.sum()
        if not named and (strays := is_tail & (gaps > max(14, 3 * gaps[~is_tail].max(initial=0)))).any():
            before = first + timedelta(int(days[strays.argmax()]))
            raise InputError(
                f"The log of gifts goes quiet after {before}, and then has a few more up to {last}. They may be "
                f"pledges or slips. Set task.end to the last day that is complete, such as {before}."
            )
        return named or last

    def spend(self, after: date, until: date) -> np.ndarray:
        """Return what each supporter gave in a window, less refunds, and never less than nothing."""
        gifts = self.gifts.where((self.gifts.day > day_number(after)) & (self.gifts.day <= day_number(until)))
        return np.maximum(np.bincount(gifts.who, gifts.amount, len(self.ids)).round(6), 0)


def _all_ids(columns: dict[Path, pd.Series]) -> pd.Index:
    (data, first), *others = columns.items()
    ids = first.cat.categories
    for path, column in others:
        if not (known := first.cat.categories.get_indexer(column.cat.categories) >= 0).any():
            raise InputError(
                f"{path}: no id, such as {column.iloc[0]!r}, is in {data}, which has {first.iloc[0]!r}. "
                "Spell them alike."
            )
        if not known.all():
            log.info(
                "%s: %s of its %s supporters are not in the log of gifts.",
                path,
                f"{(~known).sum():,}",
                f"{len(known):,}",
            )
        ids = ids.union(column.cat.categories)
    return ids


def _by_supporter(rows: pd.DataFrame, column: str, path: Path) -> pd.DataFrame:
    if (repeated := rows[column].duplicated()).any():
        who = rows[column][repeated].iloc[0]
        raise InputError(
            f"{place(path, rows[column], repeated)}: {who!r} has a row already. Keep one for each supporter."
        )
    rows = rows.astype({name: "boolean" for name, values in rows.items() if values.dtype == bool})
    return rows.set_index(rows[column].astype(str)).drop(columns=column)
