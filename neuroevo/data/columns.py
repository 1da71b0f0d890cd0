"""What a column of a DataFrame holds, and its values as numbers, dates or levels."""

import math
import re
from collections.abc import Sequence
from datetime import date
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from neuroevo.data.values import is_placeholder
from neuroevo.errors import InputError

Kind = Literal["number", "category", "boolean", "date", "text", "identifier", "constant", "empty"]

MANY = 20  # with fewer distinct values than this, their all being distinct proves nothing
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_PADDED_CODE = re.compile(r"0\d+")
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|key|index|idx|row|rownames|no|nr|serial)\W*$|^(id[\W_]|unnamed|#?$)|(row|record).?(num|id))"
    r"|[a-z](Id|ID|No)$"
)
_AXIS_NAME = re.compile(
    r"(?i)time|year|month|week|day|hour|minute|second|period|step|cycle|epoch|age|size|length|depth|dose|^[a-z]?\d*$"
)


def kind_of(values: pd.Series, *, leading: bool = False) -> Kind:
    """Return what `values` hold. `leading` marks the first of several columns, where row counters are found."""
    if values.dtype.kind == "c":
        raise InputError(f"Complex data not supported: split column {values.name!r} into two real columns.")
    if values.dtype.kind in "iufm":
        return _kind_of_numbers(as_numbers(values), str(values.name), leading)
    if values.dtype.kind == "M" or isinstance(values.dtype, pd.PeriodDtype):
        return _lack_of_variety(as_seconds(values)) or "date"
    codes, levels = as_levels(values)
    if not levels:
        return "empty"
    if len(levels) == 1 and codes.min() == 0:
        return "constant"
    if set(levels) <= {"False", "True"}:
        return "boolean"
    if not isinstance(values.dtype, pd.CategoricalDtype):
        if all(map(_ISO_DATE.fullmatch, levels)):
            return "date"
        if _are_numbers(levels):
            return _kind_of_numbers(as_numbers(values), str(values.name), leading)
    return _kind_of_words(levels, int(np.count_nonzero(codes >= 0)))


def _lack_of_variety(numbers: np.ndarray) -> Kind | None:
    finite = np.isfinite(numbers)
    if not finite.any():
        return "empty"
    return "constant" if finite.all() and numbers.min() == numbers.max() else None


def _kind_of_numbers(numbers: np.ndarray, name: str, leading: bool) -> Kind:
    if kind := _lack_of_variety(numbers):
        return kind
    if len(numbers) < MANY:
        return "number"
    # A split leaves gaps in a counter. One that counts days or doses is a measurement.
    counts_rows = (
        leading
        and not _AXIS_NAME.search(name)
        and 0 <= numbers[0] <= 10
        and numbers[-1] <= 2 * len(numbers)
        and np.median(np.diff(numbers)) == 1
        and (np.diff(numbers) > 0).all()
    )
    if (counts_rows or _ID_NAME.search(name)) and (numbers == np.floor(numbers)).all() and pd.Index(numbers).is_unique:
        return "identifier"
    return "number"


def _are_numbers(levels: list[str]) -> bool:
    """Tell whether `levels` are numbers held as text, allowing stray words among many so that they get reported."""
    sample = [level for level in levels[:: len(levels) // 200 + 1] if not is_placeholder(level.strip())]
    if not sample or any(map(_PADDED_CODE.fullmatch, sample)):
        return False
    share = sum(number_in(level) is not None for level in sample) / len(sample)
    return share >= (0.9 if len(levels) >= MANY else 1)


def _kind_of_words(levels: list[str], rows: int) -> Kind:
    if len(levels) < MANY or len(levels) < rows / 2:
        return "category"
    if sum(level.count(" ") for level in levels) >= 2 * len(levels):
        return "text"
    return "identifier" if len(levels) >= 0.9 * rows else "category"


def as_numbers(values: pd.Series) -> np.ndarray:
    """Return `values` as float64, NaN where missing, durations in seconds. The result may share their memory."""
    if values.dtype.kind == "m":
        values = values.dt.total_seconds()
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return np.asarray(values.values, dtype=np.float64)
    if values.dtype.kind in "biuf":
        return values.to_numpy(dtype=np.float64, na_value=np.nan)
    codes, levels = as_levels(values)
    numbers = [np.nan if is_placeholder(level.strip()) else number_in(level) for level in levels]
    if None in numbers:
        raise _stray(values, codes == numbers.index(None), "a number")
    return np.array([*numbers, np.nan])[codes]


def as_seconds(values: pd.Series) -> np.ndarray:
    """Return dates as float64 seconds since 1970, in UTC if they have a zone, and NaN where missing."""
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    dates = pd.to_datetime(values, format="ISO8601", utc=True, errors="coerce", cache=False)
    if (unread := dates.isna() & values.notna()).any():
        raise _stray(values, unread.to_numpy(), "a date such as 2024-12-31")
    return (dates.dt.tz_localize(None).to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def _stray(values: pd.Series, wrong: np.ndarray, expected: str) -> InputError:
    row = int(wrong.argmax())
    return InputError(
        f"Column {values.name!r}, {values.index.name or 'row'} {values.index[row]}: {str(values.iloc[row])!r} is not "
        f"{expected}. Correct it or leave it empty, or declare the column categorical when fitting."
    )


def as_levels(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Return each row's index into a list of the distinct values' spellings (-1 where missing), and that list."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, used = pd.factorize(values.array.codes)
        names = values.dtype.categories.tolist()
        spellings = [spell(names[code]) if code >= 0 else None for code in used.tolist()]
    else:
        try:
            codes, distinct = pd.factorize(values)
        except TypeError:  # cells that cannot be hashed, such as lists
            codes, distinct = pd.factorize(values.map(str, na_action="ignore"))
        spellings = [spell(value) for value in distinct.tolist()]
    spellings = [level or None for level in spellings]  # Empty text is missing, as it is in a file.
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
