"""A table of times and values, laid out on even steps."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from neuroevo.data.roles import complete, of_kind, place
from neuroevo.errors import InputError, did_you_mean
from neuroevo.tasks.forecast.calendar import Calendar

log = logging.getLogger(__name__)

_MOST_STEPS_PER_VALUE = 3


@dataclass(frozen=True, eq=False)
class Series:
    calendar: Calendar
    start: int
    """The calendar's step of the first value."""
    values: np.ndarray
    """NaN in a gap. The first and the last are known."""
    extras: dict[str, np.ndarray]
    """Other columns, from the same start. They may go on past the last value."""

    @classmethod
    def of(
        cls, table: pd.DataFrame, columns: Sequence[str], path: Path | str, calendar: Calendar | None = None
    ) -> Series:
        """`columns` name the time, the target and any others."""
        for name in columns:
            if name not in table:
                raise InputError(f"{path} has no column {name!r}. {did_you_mean(name, map(str, table))}")
        times = complete(table[columns[0]], path, "time", "iufM")
        numbers = table[list(columns[1:])].pipe(lambda t: t.astype({n: float for n in t if t[n].dtype.kind == "b"}))
        for name in numbers:
            of_kind(numbers[name], path, "target" if name == columns[1] else "input", "iuf")
        if times[numbers[columns[1]].notna()].nunique() < 2:
            raise InputError(f"{path}: {columns[1]!r} has values for fewer than two times. Give a longer series.")
        calendar = calendar or Calendar.of(times)
        rows = _in_order(numbers.astype(float), times, calendar.steps(times, path), path)
        known = rows.index[rows[columns[1]].notna()]
        if known[-1] - known[0] >= _MOST_STEPS_PER_VALUE * len(known):
            before, after = calendar.times(known[np.argmax(np.diff(known)) + np.arange(2)].to_numpy())
            raise InputError(
                f"{path}: most steps of the series have no value, with the longest gap from {before} to {after}. "
                "Correct a stray time, write months as 2005-01, fill gaps with 0 if they mean that, or sum the rows."
            )
        rows = rows.reindex(range(known[0], min(rows.index[-1], known[-1] + 10_000) + 1))
        values = rows.pop(columns[1]).to_numpy()[: known[-1] - known[0] + 1]
        if (gaps := np.flatnonzero(np.isnan(values))).size:
            first = calendar.times(known[0] + gaps[:1]).astype(str)[0]
            log.info("%s: %s steps, from %s on, have no value. They are not learnt or scored.", path, len(gaps), first)
        return cls(calendar, int(known[0]), values, {name: column.to_numpy() for name, column in rows.items()})

    def __len__(self) -> int:
        return len(self.values)

    def first(self, count: int) -> Series:
        return replace(self, values=self.values[:count])

    def times(self, positions: np.ndarray) -> pd.Index:
        return self.calendar.times(self.start + positions)

    def is_known_ahead(self, column: str, horizon: int) -> bool:
        """Whether a column has values for the times to be forecast."""
        return np.isfinite(self.extras[column][len(self) : len(self) + horizon]).sum() == horizon


def _in_order(rows: pd.DataFrame, times: pd.Series, steps: np.ndarray, path: Path | str) -> pd.DataFrame:
    """Return the rows indexed by step. A row that is there twice counts once."""
    distinct = ~rows.set_axis(range(rows.shape[1]), axis=1).assign(step=steps).duplicated().to_numpy()
    if not distinct.all():
        log.info(
            "%s repeats an earlier row. Such rows (%d) count once.", place(path, times, ~distinct), (~distinct).sum()
        )
    rows, times, steps = rows[distinct], times[distinct], steps[distinct]
    if (repeated := pd.Index(steps).duplicated()).any():
        earlier = times.index[np.argmax(steps == steps[repeated][0])]
        raise InputError(
            f"{place(path, times, repeated)}: the time {times[repeated].astype(str).iloc[0]} is also on "
            f"{times.index.name or 'row'} {earlier}, with other values. Keep one row for each time, or sum them."
        )
    if (np.diff(steps) < 0).any():
        log.info("%s: the rows are not in the order of %r, and are sorted.", path, times.name)
    return rows.set_axis(steps).sort_index()
