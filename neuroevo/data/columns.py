"""What a column of a DataFrame holds, and its values as numbers, dates or levels."""

import math
import re
from collections.abc import Sequence
from datetime import date
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from neuroevo.data.clock import seconds_in
from neuroevo.data.identifiers import DISTINCT, is_identifier
from neuroevo.data.values import is_placeholder, plain
from neuroevo.errors import InputError

Kind = Literal["number", "time", "category", "boolean", "date", "text", "identifier", "constant", "empty"]

MANY = 20  # with fewer distinct values than this, their all being distinct proves nothing
_PROBE = 200  # distinct values that show what a column holds
_MINUTES = re.compile(r"(2[5-9]|[3-5]\d):\d\d")


def kind_of(values: pd.Series, *, leading: bool = False, labels: np.ndarray | None = None) -> Kind:
    """Return what `values` hold, once a reader has turned text into numbers and dates.

    `leading` marks the first of several columns, where row counters are found. `labels`, the encoded target, can show
    that what looks like one is a measurement.
    """
    if values.dtype.kind == "c":
        raise InputError(f"Complex data not supported: split column {values.name!r} into two real columns.")
    if values.dtype.kind in "iuf":
        numbers = as_numbers(values)
        if kind := _lack_of_variety(numbers):
            return kind
        counts = len(numbers) >= MANY and is_identifier(numbers, str(values.name), leading=leading, labels=labels)
        return "identifier" if counts else "number"
    if values.dtype.kind == "m":
        return _lack_of_variety(as_numbers(values)) or "time"
    if values.dtype.kind == "M" or isinstance(values.dtype, pd.PeriodDtype):
        return _lack_of_variety(as_seconds(values)) or "date"
    codes, levels = as_levels(values)
    if not levels:
        return "empty"
    if len(levels) == 1 and codes.min() == 0:
        return "constant"
    if set(levels) <= {"False", "True"}:
        return "boolean"
    return "time" if are_times(levels) else _kind_of_words(levels, int(np.count_nonzero(codes >= 0)))


def _lack_of_variety(numbers: np.ndarray) -> Kind | None:
    finite = np.isfinite(numbers)
    if not finite.any():
        return "empty"
    return "constant" if finite.all() and numbers.min() == numbers.max() else None


def _kind_of_words(levels: list[str], rows: int) -> Kind:
    if len(levels) < MANY or len(levels) < rows / 2:
        return "category"
    if sum(level.count(" ") for level in levels) >= 2 * len(levels):
        return "text"
    return "identifier" if len(levels) >= DISTINCT * rows else "category"


def holds_text(dtype: Any) -> bool:
    """Tell whether a column may hold text, alone or among other objects."""
    return dtype.kind in "OSU" and not isinstance(dtype, pd.PeriodDtype)


def probe_of(levels: list[str]) -> list[str]:
    """Return some of a column's distinct values, drawn at random, without those that stand for a missing one."""
    if len(levels) > _PROBE:
        levels = [levels[i] for i in np.random.default_rng(0).choice(len(levels), _PROBE, replace=False)]
    return [level for level in levels if not is_placeholder(plain(level))]


def mostly(fitting: int, probed: int, levels: int) -> bool:
    """Tell whether a column is of a type, allowing stray words among many levels so that they get reported."""
    return fitting > 0 and fitting >= probed * (0.9 if levels >= MANY else 1)


def are_times(levels: list[str]) -> bool:
    """Tell whether `levels` are times of day or durations. A few such as "1m" and "3d" may be any codes."""
    probe = probe_of(levels)
    times = [level for level in probe if seconds_in(level) is not None]
    return mostly(len(times), len(probe), len(levels)) and (len(levels) >= MANY or any(":" in time for time in times))


def as_numbers(values: pd.Series) -> np.ndarray:
    """Return `values` as float64, NaN where missing, times and durations in seconds. It may share their memory."""
    if values.dtype.kind == "m":
        values = values.dt.total_seconds()
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return np.asarray(values.values, dtype=np.float64)
    if values.dtype.kind in "biuf":
        return values.to_numpy(dtype=np.float64, na_value=np.nan)
    codes, levels = as_levels(values)
    probe = probe_of(levels)
    timed = sum(seconds_in(level) is not None for level in probe) > len(probe) / 2
    numbers = list(map(seconds_in if timed else number_in, levels))
    if wrong := [i for i, number in enumerate(numbers) if number is None and not is_placeholder(plain(levels[i]))]:
        raise stray(values, np.isin(codes, wrong), "is not a time such as 17:30" if timed else "is not a number")
    if timed:
        _require_hours(values, codes, levels)
    return np.array([*numbers, None], np.float64)[codes]


def _require_hours(values: pd.Series, codes: np.ndarray, levels: list[str]) -> None:
    """Race times go from 59:30 to 1:00:30. Read as hours and minutes, the fastest would be the slowest."""
    short = [i for i, level in enumerate(levels) if _MINUTES.fullmatch(level)]
    if short and any(level.count(":") == 2 for level in levels):
        raise stray(values, np.isin(codes, short), "may count hours or minutes", "Write every time as H:MM:SS")


def as_seconds(values: pd.Series) -> np.ndarray:
    """Return dates as float64 seconds since 1970, in UTC if they have a zone, and NaN where missing."""
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    dates = pd.to_datetime(values, format="ISO8601", utc=True, errors="coerce", cache=False)
    if (unread := dates.isna() & values.notna()).any():
        raise stray(values, unread.to_numpy(), "is not a date such as 2024-12-31")
    return (dates.dt.tz_localize(None).to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def stray(values: pd.Series, wrong: np.ndarray, fault: str, mend: str = "Correct it or leave it empty") -> InputError:
    """Return the error for the first `wrong` row."""
    row = int(wrong.argmax())
    return InputError(
        f"Column {values.name!r}, {values.index.name or 'row'} {values.index[row]}: {str(values.iloc[row])!r} {fault}. "
        f"{mend}, or declare the column categorical when fitting."
    )


def distinct(values: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Return each row's index into a list of the distinct values, and that list. Missing is -1 or empty text."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, used = pd.factorize(values.array.codes)
        names = [*values.dtype.categories.tolist(), ""]  # A gap has the code -1.
        return codes, [names[code] for code in used.tolist()]
    try:
        codes, cells = values.array.factorize() if holds_text(values.dtype) else pd.factorize(values)
    except TypeError:  # cells that cannot be hashed, such as lists
        codes, cells = pd.factorize(values.map(str, na_action="ignore"))
    return codes, np.asarray(cells, object).tolist() if holds_text(values.dtype) else cells.tolist()


def as_levels(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Return each row's index into a list of the distinct values' spellings (-1 where missing), and that list."""
    codes, cells = distinct(values)
    if set(map(type, cells)) == {str} and "" not in cells:
        return codes, cells
    spellings = [spell(cell) or None for cell in cells]  # Empty text is missing, as it is in a file.
    levels = [level for level in dict.fromkeys(spellings) if level is not None]
    if len(levels) < len(spellings):
        index = {level: i for i, level in enumerate(levels)}
        codes = np.array([*(-1 if level is None else index[level] for level in spellings), -1])[codes]
    return codes, levels


def spelled(values: pd.Series) -> pd.Series:
    """Return the values as text, empty where missing."""
    codes, levels = as_levels(values)
    return pd.Series(np.array([*levels, ""], object)[codes], values.index, object)


def spell(value: Any) -> str:
    """Return the text that stands for `value` as a level: the same for 1, 1.0 and "1"."""
    if isinstance(value, str | bool):
        return str(value)
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, Real) and math.isfinite(value) and value == math.floor(value):
        return str(math.floor(value))
    return str(value)


def number_in(level: str) -> float | None:
    """Return the number that `level` spells, counting true and false as 1 and 0, or None."""
    try:
        return None if "_" in level else float(level)
    except ValueError:
        return {"true": 1.0, "false": 0.0}.get(level.lower())


def find_levels(values: pd.Series, known: Sequence[str]) -> np.ndarray:
    """Return each row's position in `known`, counted from 1; 0 for any other value and -1 where missing.

    A value that is not there by spelling is looked up as a number, since "007" and "1.50" come back from many
    readers as 7 and 1.5.
    """
    codes, levels = as_levels(values)
    by_spelling = {level: i for i, level in enumerate(known, 1)}
    found = [by_spelling.get(level, 0) for level in levels]
    if 0 in found:
        by_number = {number_in(level): i for level, i in by_spelling.items()} | {None: 0}
        found = [i or by_number.get(number_in(level), 0) for i, level in zip(found, levels, strict=True)]
    return np.array([*found, -1], dtype=np.int32)[codes]
