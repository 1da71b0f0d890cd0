"""Spans of the calendar, such as `3 months`."""

import re
from dataclasses import dataclass
from datetime import date, timedelta

import pandas as pd

_UNITS = {"day": (0, 1), "week": (0, 7), "month": (1, 0), "quarter": (3, 0), "year": (12, 0)}


@dataclass(frozen=True)
class Window:
    months: int
    days: int

    @classmethod
    def parse(cls, text: str) -> Window:
        """Read a whole number and a unit, as the settings have checked them."""
        count, unit = re.findall(r"\d+|[a-z]+", text)
        months, days = _UNITS[unit.removesuffix("s")]
        return cls(int(count) * months, int(count) * days)

    @property
    def typical_days(self) -> float:
        return 30.44 * self.months + self.days

    def end_after(self, day: date, direction: int = 1) -> date:
        """Return the last day of the window that follows `day`. From a month's end, months end at a month's end."""
        moved = pd.Timestamp(day) + pd.DateOffset(months=direction * self.months, days=direction * self.days)
        return (moved + pd.offsets.MonthEnd(0) if self.months and pd.Timestamp(day).is_month_end else moved).date()

    def cut_off_before(self, end: date) -> date:
        """Return the day after which a window ends on `end` or, if none does, just before it."""
        day = self.end_after(end, -1)
        while self.end_after(day) > end:
            day -= timedelta(1)
        return day
