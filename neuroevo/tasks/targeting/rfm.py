"""Recency, frequency and money: what is known of each supporter on the evening of a cut-off date."""

from collections.abc import Callable, Iterator
from datetime import date

import numpy as np
import pandas as pd

from neuroevo.errors import InputError
from neuroevo.tasks.targeting.gifts import LOG, Events, GiftLog, day_number
from neuroevo.tasks.targeting.periods import Window

RECENCY, FREQUENCY, MONEY = "days since last gift", "gifts", "total given"
_MOST_WINDOWS = 4
Features = Iterator[tuple[str, np.ndarray]]


def features(log: GiftLog, cut_off: date, window: Window) -> pd.DataFrame:
    """Return the features of the logs, with any attributes beside them."""
    table = of_logs(log, cut_off, window)
    if log.attributes is None:
        return table
    if clash := set(table) & set(log.attributes):
        raise InputError(f"The attribute {clash.pop()!r} has the name of a feature of the log. Rename or remove it.")
    return table.join(log.attributes.reset_index(drop=True))


def reach(window: Window) -> float:
    """Return the days that the longest of the features with a fixed span looks back."""
    return max(365, _MOST_WINDOWS * window.typical_days)


def of_logs(log: GiftLog, cut_off: date, window: Window) -> pd.DataFrame:
    """Return a row for each supporter that a log had named by then, indexed by position in `log.ids`.

    What is later is cut away here, before anything is computed, so that no feature can depend on it.
    """
    gifts, count = _until(log.gifts, cut_off), len(log.ids)
    known = np.bincount(gifts.who, minlength=count) > 0
    columns = dict(_of_gifts(gifts, count, window.typical_days))
    if log.mailings is not None:
        mailings = _until(log.mailings, cut_off)
        known |= np.bincount(mailings.who, minlength=count) > 0
        columns |= _of_mailings(mailings, gifts.where(gifts.amount > 0), columns[RECENCY], window.typical_days)
    rows = np.flatnonzero(known)
    return pd.DataFrame({name: values[rows].astype(np.float32) for name, values in columns.items()}, rows)


def logged(table: pd.DataFrame) -> pd.DataFrame:
    """Return the features as networks read them: those of the logs, which alone are float32, as log(1 + x)."""
    columns = (
        (LOG + name, np.log1p(values.clip(lower=0))) if values.dtype == np.float32 else (name, values)
        for name, values in table.items()
    )
    return pd.DataFrame(dict(columns))


def _until(events: Events, cut_off: date) -> Events:
    """Return the events up to the cut-off, with each day replaced by its age."""
    events = events.where(events.day <= day_number(cut_off))
    return events._replace(day=day_number(cut_off) - events.day)


def _of_gifts(events: Events, count: int, window_days: float) -> Features:
    gifts = events.where(events.amount > 0)

    def total(values: np.ndarray | None, of: Events = gifts) -> np.ndarray:
        return np.bincount(of.who, values, count)

    number = total(None)
    last = _picker(number)
    recency, tenure = last(gifts.day, 0), last(gifts.day, number - 1)
    gap = (tenure - recency) / np.where(number > 1, number - 1, np.nan)
    yield RECENCY, recency
    yield "days since gift before last", last(gifts.day, 1)
    yield "days since first gift", tenure
    yield "mean days between gifts", gap
    yield FREQUENCY, number
    yield MONEY, total(events.amount, events)
    yield "mean gift", total(gifts.amount) / np.where(number, number, np.nan)
    yield "last gift", last(gifts.amount, 0)
    largest = np.zeros(count)
    np.maximum.at(largest, gifts.who, gifts.amount)
    yield "largest gift", largest
    yield "refunds", total(events.amount < 0, events)
    for days in (round(windows * window_days) for windows in (1, _MOST_WINDOWS)):
        yield f"gifts in last {days} days", total(gifts.day < days)
    for days in dict.fromkeys(max(round(windows * window_days), 1) for windows in (0.5, 1.5, 4)):
        fading = 0.5 ** (np.arange(events.day.max(initial=0) + 1) / days)
        yield f"gifts, halved every {days} days", total(fading[gifts.day])
        yield f"amount, halved every {days} days", total(fading[events.day] * events.amount, events)
    yield "gifts in same window a year before", total((gifts.day < 365) & (gifts.day >= 365 - window_days))


def _of_mailings(mailings: Events, gifts: Events, recency: np.ndarray, window_days: float) -> Features:
    """A gift answers the last mailing before it, if that is no more than a window before."""
    count = len(recency)
    number = np.bincount(mailings.who, minlength=count)
    yield "mailings", number
    yield "days since last mailing", _picker(number)(mailings.day, 0)
    yield "mailings since last gift", np.bincount(mailings.who, ~(mailings.day >= recency[mailings.who]), count)
    sent, given = ((events.who.astype(np.int64) << 32) - events.day for events in (mailings, gifts))
    before = np.searchsorted(sent, given, side="right") - 1
    answers = (before >= 0) & (given - np.append(sent, 0)[before] <= window_days)
    answered = np.bincount(mailings.who[np.unique(before[answers])], minlength=count)
    yield "response rate", answered / np.where(number, number, np.nan)


def _picker(number: np.ndarray) -> Callable[[np.ndarray, np.ndarray | int], np.ndarray]:
    """Return a function that gives each supporter's value so many events before their last, or NaN."""
    ends = np.cumsum(number) - 1

    def pick(values: np.ndarray, back: np.ndarray | int) -> np.ndarray:
        picked, exists = np.full(len(number), np.nan), (number > back) & (number > 0)
        picked[exists] = values[(ends - back)[exists]]
        return picked

    return pick
