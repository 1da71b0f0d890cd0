"""A log of gifts, with any log of mailings and table of attributes."""

import logging
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neuroevo.data.conventions import Learnt
from neuroevo.data.encoding import Encoder
from neuroevo.data.reader import read_file
from neuroevo.data.roles import complete, place
from neuroevo.data.values import fold
from neuroevo.errors import InputError
from neuroevo.tasks.targeting.periods import Window
from neuroevo.tasks.targeting.repeats import REFERENCES, Repeats, copies
from neuroevo.tasks.targeting.supporters import NOBODY, identify

log = logging.getLogger(__name__)

LOG = "log of "
"""What the names of the features that are made from logs begin with."""
LIST_COLUMNS = ("score", "expected_profit", "mail", "control")
_COPIES = "as duplicates of others. If each is a gift of its own, set task.repeats to 'keep'"
_STRAY_SHARE = 0.02
"""So many of a log's earliest entries may be slips, or all that is left of an older system."""


class Events(NamedTuple):
    """One entry for each supporter and day, in the order of supporters and then of days."""

    who: np.ndarray
    day: np.ndarray
    amount: np.ndarray

    @classmethod
    def by_day(cls, who: np.ndarray, days: np.ndarray, amounts: np.ndarray) -> Events:
        """Add up the rows that share a supporter and a day."""
        first, span = int(days.min()), int(np.ptp(days)) + 1
        keys = who.astype(np.int64) * span + (days - first)
        keys = keys[order := np.argsort(keys)]
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        # Rounded, so that the order of the rows does not show, and a gift less its refunds is exactly nothing.
        sums = np.add.reduceat(amounts[order], starts).round(6)
        return cls((keys[starts] // span).astype(np.int32), (keys[starts] % span + first).astype(np.int32), sums)

    def where(self, kept: np.ndarray) -> Events:
        return Events(*(column[kept] for column in self))

    def history(self, as_of: date) -> int:
        """Return how many days the entries go back from a day, but for a few strays."""
        days = self.day[self.day <= day_number(as_of)]
        return day_number(as_of) - int(np.quantile(days, _STRAY_SHARE, method="lower")) if len(days) else 0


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
    notes: tuple[str, ...] = ()
    """What was left out or merged, in sentences."""
    learnt: dict[str, Any] = field(default_factory=dict)
    """What each file showed of how it is written, by its role under "files". The features need nothing."""

    @classmethod
    def read(
        cls,
        data: Path,
        columns: tuple[str, str, str],
        mailings: Path | None = None,
        attributes: Path | None = None,
        known: Encoder | None = None,
        repeats: Repeats = "auto",
        learnt: Any = None,
        **reading: Any,
    ) -> GiftLog:
        """`columns` name the id, the date and the amount. The other files use the same names.

        `known` is the encoder of a model that the attributes have to suit.
        """

        files_before = learnt.get("files") if isinstance(learnt, dict) else None
        before, shown = files_before if isinstance(files_before, dict) else {}, {}

        def table(role: str, path: Path, *names: str, **options: Any) -> pd.DataFrame:
            options |= {"learnt": before.get(role), **reading}
            file = read_file(path, expect=names, text=names[:1], local_days=True, **options)
            shown[role] = file.learnt()
            return file.table

        who_column, date_column, _ = columns
        if len(set(columns)) < len(columns):
            raise InputError("A column is named twice among `id`, `date` and `amount`. Name each once.")
        if who_column in LIST_COLUMNS:
            raise InputError(f"{data}: the mailing list has a column {who_column!r} of its own. Rename the id column.")
        references = [name for name in REFERENCES if name not in map(fold, columns) and repeats != "keep"]
        files = {"gifts": (data, table("gifts", data, *columns, raw=references, extras=False))}
        if mailings:
            files["mailings"] = mailings, table("mailings", mailings, who_column, date_column, extras=False)
        if attributes:
            wanted = [name for name in known.columns if not name.startswith(LOG)] if known else []
            as_known: dict[str, Any] = {"levels": known.spellings, "numeric": known.numeric} if known else {}
            files["attributes"] = attributes, table("attributes", attributes, who_column, *wanted, **as_known)
        merge = reading.get("merge_levels", True)
        supporters = identify([(path, rows[who_column]) for path, rows in files.values()], merge=merge)
        notes, named = list(supporters.notes), {}
        for (role, (path, rows)), who in zip(files.items(), supporters.who, strict=True):
            is_anonymous = who == NOBODY
            notes += _left_out(path, rows[who_column], is_anonymous, "as anonymous, with no id to mail to")
            named[role] = _File(
                path, *((rows[~is_anonymous], who[~is_anonymous]) if is_anonymous.any() else (rows, who))
            )
        gifts, copied = named["gifts"].gifts(columns, repeats)
        notes += _left_out(data, named["gifts"].rows[who_column], copied, _COPIES)
        _count_strangers(*named.values())
        return cls(
            supporters.ids,
            gifts,
            named["mailings"].mailings(date_column) if mailings else None,
            named["attributes"].attributes(who_column, supporters.ids) if attributes else None,
            tuple(notes),
            Learnt().to_plain() | {"files": shown},
        )

    def histories(self, as_of: date) -> dict[str, int]:
        """Return how many days each log goes back."""
        logs = {"gifts": self.gifts, "mailings": self.mailings}
        return {name: events.history(as_of) for name, events in logs.items() if events is not None}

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


class _File(NamedTuple):
    """The rows of a file that name a supporter, and the position of each among all supporters."""

    path: Path
    rows: pd.DataFrame
    who: np.ndarray

    def gifts(self, columns: tuple[str, str, str], repeats: Repeats) -> tuple[Events, np.ndarray]:
        """Return the gifts, and which rows were left out as copies."""
        amounts = complete(self.rows[columns[2]], self.path, "amount", "iuf").to_numpy(float)
        events = Events(self.who, self._days(columns[1]), amounts)
        rows = pd.DataFrame(events._asdict() | {"moment": self.rows[columns[1]]}, copy=False)
        copied = copies(rows, self.rows.drop(columns=list(columns)), repeats, self.path)
        return Events.by_day(*(events.where(~copied) if copied.any() else events)), copied

    def mailings(self, date_column: str) -> Events:
        """The features count the days with a letter, so copies of rows change nothing."""
        return Events.by_day(self.who, self._days(date_column), np.ones(len(self.who)))

    def attributes(self, who_column: str, ids: pd.Index) -> pd.DataFrame:
        distinct = ~self.rows.assign(**{who_column: self.who}).duplicated().to_numpy()
        rows, who, spellings = self.rows[distinct], self.who[distinct], self.rows[who_column][distinct]
        if (repeated := pd.Index(who).duplicated()).any():
            first, second = spellings[who == who[repeated][0]].iloc[:2]
            other = "" if first == second else f", as {first!r}"
            advice = other and ", or set task.merge_levels to false if they are two people"
            raise InputError(
                f"{place(self.path, spellings, repeated)}: {second!r} has a row already{other}. "
                f"Keep one for each supporter{advice}."
            )
        rows = rows.astype({name: "boolean" for name, values in rows.items() if values.dtype == bool})
        return rows.drop(columns=who_column).set_axis(ids[who]).reindex(ids)

    def _days(self, column: str) -> np.ndarray:
        return complete(self.rows[column], self.path, "date", "M").to_numpy().astype("datetime64[D]").astype(np.int32)


def _left_out(path: Path, ids: pd.Series, marked: np.ndarray, why: str) -> list[str]:
    if not (count := int(marked.sum())):
        return []
    first = "" if pd.isna(text := ids.iloc[marked.argmax()]) else f" ({text!r})"
    rows = "1 row is" if count == 1 else f"{count:,} rows are"
    return [f"{place(path.name, ids, marked)}{first}{' and later' * (count > 1)}: {rows} left out {why}."]


def _count_strangers(gifts: _File, *others: _File) -> None:
    for file in others:
        if strangers := np.isin(named := pd.unique(file.who), gifts.who, invert=True).sum():
            counts = f"{strangers:,}", f"{len(named):,}"
            log.info("%s: %s of its %s supporters are not in the log of gifts.", file.path, *counts)
