"""The even steps of time on which a series lies."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from neuroevo.data.features import DAY
from neuroevo.data.roles import place
from neuroevo.errors import InputError

Unit = Literal["number", "second", "workday", "month"]
_LONGEST_SEASON = 100


@dataclass(frozen=True)
class Calendar:
    """Step `n` is at `origin + n * step`, in `unit`s since 1970."""

    unit: Unit
    origin: float
    step: float
    day: int = 1
    """For months, the day that stands for one. A month that is too short has its last."""
    week: str = "1111100"
    """For workdays, which days from Monday on count."""

    @classmethod
    def of(cls, times: pd.Series) -> Calendar:
        """Return the calendar whose step is the commonest gap between these times."""
        calendar = cls._of_dates(times) if times.dtype.kind == "M" else cls("number", 0, 1)
        gaps = np.diff(units := np.unique(calendar._in_units(times)))
        usual = gaps[np.abs(gaps / np.quantile(gaps, 0.25, method="lower") - 1) < 0.2]
        # Times such as 1958.083 are rounded, so that the step shows only over many of them.
        step = np.ptp(units) / np.round(gaps / usual.mean()).sum() if (units % 1).any() else usual.mean().round()
        return replace(calendar, origin=float(units[0]), step=float(step))

    @classmethod
    def _of_dates(cls, times: pd.Series) -> Calendar:
        days, weekdays = np.diff(np.unique(times.to_numpy())) / np.timedelta64(1, "D"), set(times.dt.day_of_week)
        if np.median(days) == 1 and days.sum() > 14 and len(weekdays) < 7:
            return cls("workday", 0, 1, week="".join(str(int(day in weekdays)) for day in range(7)))
        is_fixed = not (days % 7).any() or not ((days % days.min()).any() or days.min() == 365)
        if days.min() >= 25 and not is_fixed:
            return cls("month", 0, 1, 31 if times.dt.is_month_end.all() else int(times.dt.day.iloc[-1]))
        return cls("second", 0, 1)

    @property
    def season(self) -> int:
        """The steps in the shortest day, week or year that holds several."""
        cycles = {"second": (DAY, 7 * DAY, 364 * DAY), "workday": (self.week.count("1"),), "month": (12,)}
        counts = (cycle / self.step for cycle in cycles.get(self.unit, ()))
        return next((int(count) for count in counts if count.is_integer() and 1 < count <= _LONGEST_SEASON), 1)

    def steps(self, times: pd.Series, path: Path | str) -> np.ndarray:
        if (times.dtype.kind == "M") == (self.unit == "number"):
            raise InputError(
                f"{path}: {times.name!r} must hold {'numbers' if self.unit == 'number' else 'dates'}, as in training."
            )
        steps = (self._in_units(times) - self.origin) / self.step
        if (between := np.abs(steps - steps.round()) > 0.1).any():
            usual = f"{self.step:g}" + (f" {self.unit}s" if self.unit != "number" else "")
            raise InputError(
                f"{place(path, times, between)}: {times[between].iloc[0]} lies between the series' steps of "
                f"{pd.Timedelta(seconds=self.step) if self.unit == 'second' else usual}. A forecast needs even steps: "
                "correct it, or sum the rows by period."
            )
        return steps.round().astype(np.int64)

    def times(self, steps: np.ndarray) -> pd.Index:
        units = self.origin + self.step * steps
        if self.unit == "number":
            return pd.Index(units.round(9) if (units % 1).any() else units.astype(np.int64))
        if self.unit == "second":
            return pd.to_datetime((1e6 * units).round().astype("datetime64[us]"))
        if self.unit == "workday":
            return pd.to_datetime(np.busday_offset(np.datetime64(0, "D"), units.astype(int), "forward", self.week))
        firsts = pd.to_datetime(units.astype(int).astype("datetime64[M]"))
        return firsts + pd.to_timedelta(np.minimum(self.day, firsts.days_in_month) - 1, "D")

    def _in_units(self, times: pd.Series) -> np.ndarray:
        if self.unit == "number":
            return times.to_numpy(float)
        moments = times.dt.tz_localize(None).to_numpy()
        if self.unit == "workday":
            days = moments.astype("datetime64[D]")
            return np.busday_count(np.datetime64(0, "D"), days, self.week) - 0.5 * ~np.is_busday(days, self.week)
        if self.unit == "month":
            return moments.astype("datetime64[M]").astype(float)
        return (moments - np.datetime64(0, "s")) / np.timedelta64(1, "s")
