"""The even steps of time on which a series lies."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from neuroevo.data.features import DAY
from neuroevo.data.roles import place
from neuroevo.errors import InputError

Unit = Literal["number", "second", "workday", "month"]
_CYCLES: dict[Unit, tuple[float, ...]] = {"second": (DAY, 7 * DAY, 364 * DAY), "workday": (5,), "month": (12,)}
_LONGEST_SEASON = 100


@dataclass(frozen=True)
class Calendar:
    """Step `n` is at `origin + n * step`, in `unit`s since 1970."""

    unit: Unit
    origin: float
    step: float
    day: int = 1
    """For months, the day that stands for one. A month that is too short has its last."""

    @classmethod
    def of(cls, times: pd.Series) -> Calendar:
        """Return the calendar whose step is the commonest gap between these times."""
        unit, day = "number", 1
        if times.dtype.kind == "M":
            days = np.diff(np.unique(times.to_numpy())) / np.timedelta64(1, "D")
            is_daily = np.median(days) == 1 and days.sum() > 14
            unit = "month" if days.min() >= 25 and (days % 7).any() else "second"
            unit = "workday" if is_daily and (times.dt.day_of_week < 5).all() else unit
            day = 31 if times.dt.is_month_end.all() else int(times.dt.day.iloc[-1])
        units = np.unique(_in_units(times, unit))
        gaps = np.diff(units)
        typical = np.quantile(gaps, 0.25, method="lower")
        # Times such as 1958.083 are rounded, so that the step shows only over many of them.
        step = (units[-1] - units[0]) / np.round(gaps / gaps[np.abs(gaps / typical - 1) < 0.2].mean()).sum()
        return cls(unit, float(units[0]), float(step if (units % 1).any() else typical), day)  # type: ignore[arg-type]

    @property
    def season(self) -> int:
        """The steps in the shortest day, week or year that holds several."""
        counts = (cycle / self.step for cycle in _CYCLES.get(self.unit, ()))
        return next((int(count) for count in counts if count.is_integer() and 1 < count <= _LONGEST_SEASON), 1)

    def steps(self, times: pd.Series, path: Path | str) -> np.ndarray:
        if (times.dtype.kind == "M") == (self.unit == "number"):
            raise InputError(
                f"{path}: {times.name!r} must hold {'numbers' if self.unit == 'number' else 'dates'}, as in training."
            )
        steps = (_in_units(times, self.unit) - self.origin) / self.step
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
            return pd.to_datetime(np.busday_offset(np.datetime64(0, "D"), units.astype(int)))
        firsts = pd.to_datetime(units.astype(int).astype("datetime64[M]"))
        return firsts + pd.to_timedelta(np.minimum(self.day, firsts.days_in_month) - 1, "D")


def _in_units(times: pd.Series, unit: str) -> np.ndarray:
    if unit == "number":
        return times.to_numpy(float)
    moments = times.dt.tz_localize(None).to_numpy()
    if unit == "workday":
        days = moments.astype("datetime64[D]")
        return np.busday_count("1970-01-01", days) - 0.5 * ~np.is_busday(days)
    if unit == "month":
        return moments.astype("datetime64[M]").astype(float)
    return (moments - np.datetime64(0, "s")) / np.timedelta64(1, "s")
