"""Amounts far above all that supporters usually give: bequests and slips, and the gifts of major donors.

No letter brings a bequest, so it counts as one generous gift. A major donor's worth is theirs alone.
"""

from datetime import date
from math import inf
from typing import NamedTuple

import numpy as np
import pandas as pd

from neuroevo.tasks.targeting.gifts import Events, GiftLog, day_number
from neuroevo.tasks.targeting.periods import Window

_TOP_SHARE, _FEWEST_AT_TOP = 0.05, 10
"""The supporters who are more than generous. They have to outnumber the bequests."""
_FAR, _FARTHEST, _TAIL = 10.0, 100.0, 1.5
"""With this power of the spread, the fence of lognormal amounts is 4.1 standard deviations up: 2 in 100,000 pass."""
_HABIT = 3
"""The windows above the fence that make a major donor. An estate is often paid in two parts."""


class Ceiling(NamedTuple):
    """What one supporter gives in a window counts as `generous` if it is above `fence`."""

    fence: float = inf
    generous: float = inf

    @classmethod
    def fit(cls, gifts: GiftLog, until: date, window: Window) -> Ceiling:
        """Learn from each supporter's best window, so that those who give often do not count for more."""
        totals = _by_window(gifts.gifts, until, window)
        best = np.zeros(len(gifts.ids))
        np.maximum.at(best, totals.who, totals.amount)
        if not len(best := best[best > 0]):
            return cls()
        top = np.clip(_FEWEST_AT_TOP / len(best), _TOP_SHARE, 0.25)
        median, generous = np.quantile(best, [0.5, 1 - top], method="lower").tolist()
        return cls(generous * float(np.clip((generous / median) ** _TAIL, _FAR, _FARTHEST)), generous)

    def ordinary(self, spend: np.ndarray) -> np.ndarray:
        return np.where(spend > self.fence, self.generous, spend)

    def major_donors(self, gifts: GiftLog, as_of: date, window: Window) -> MajorDonors:
        """Find those who had made a habit of passing the fence by then."""
        events, count = gifts.gifts, len(gifts.ids)
        could_be = np.bincount(events.who, events.amount.clip(0), count) > _HABIT * self.fence
        totals = _by_window(events.where(could_be[events.who]), as_of, window)
        large = totals.where(totals.amount > self.fence)
        habits = pd.Series(large.amount).groupby(large.who).agg(["median", "size"]).query(f"size >= {_HABIT}")
        windows = np.bincount(totals.who, totals.amount > 0, count)[habits.index]
        usual, excess = np.zeros((2, count))
        usual[habits.index] = habits["median"]
        excess[habits.index] = (habits["median"] - self.generous) * habits["size"] / windows
        return MajorDonors(usual, excess)

    def counted(self, spend: np.ndarray, usual: np.ndarray) -> np.ndarray:
        """Return what a rule is credited with. A major donor's gift is a windfall only if far above their `usual`."""
        return np.where(usual > 0, np.where(spend > _FAR * usual, usual, spend), self.ordinary(spend))


class MajorDonors(NamedTuple):
    """A value for each supporter, which is 0 for all others."""

    usual: np.ndarray
    """The median of their windows above the fence."""
    excess: np.ndarray
    """What a response of theirs is worth beyond its ordinary part."""


def _by_window(events: Events, until: date, window: Window) -> Events:
    """Return what each supporter gave in each window, counted back from a day."""
    events = events.where(events.day <= day_number(until))
    windows = ((day_number(until) - events.day) / window.typical_days).astype(np.int32)
    return Events.by_day(events.who, -windows, events.amount) if len(windows) else events
