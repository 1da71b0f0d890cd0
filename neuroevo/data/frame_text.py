"""Text in a DataFrame, read as in a file: numbers and dates as people spell them, and levels regardless of case.

Work is done once per distinct value.
"""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from neuroevo.data.columns import (
    MANY,
    are_times,
    as_levels,
    as_numbers,
    distinct,
    holds_text,
    mostly,
    number_in,
    probe_of,
    spell,
    stray,
)
from neuroevo.data.conventions import Learnt, as_learnt
from neuroevo.data.frames import with_columns
from neuroevo.data.identifiers import DISTINCT
from neuroevo.data.units import Quantity, may_be_left_out
from neuroevo.data.values import MISSING, fold, is_placeholder, parse_date, parse_number, plain

logger = logging.getLogger(__name__)

_PADDED_CODE = re.compile(r"0\d+")
_DIGIT = re.compile(r"\d")
_PLURAL = re.compile(r"(?<=[a-z]{3})s$")
_TABLE = Path("The table")  # what messages have in place of a file


@dataclass(frozen=True)
class Options:
    """A model's `reading`."""

    decimal: str | None = None
    date_order: str | None = None
    merge_levels: bool = True
    learnt: Learnt = field(default_factory=Learnt)

    @classmethod
    def of(cls, reading: Mapping[str, Any]) -> Self:
        return cls(**{**reading, "learnt": Learnt.from_plain(reading.get("learnt"))})

    def convention(self, name: str, among: Collection[str]) -> str | None:
        """Return the one that a column showed in training, or else the one that all the others showed."""
        if (own := self.learnt.conventions.get(name)) in among:
            return own
        shown = set(self.learnt.conventions.values()).intersection(among)
        return shown.pop() if len(shown) == 1 else None


def read_frame(frame: pd.DataFrame, verbatim: Collection[str] = ()) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return training rows with their text read, but for the `verbatim` columns, and the `reading` that they show."""
    skipped = {*verbatim, *frame.columns[frame.columns.duplicated()]}  # An encoder refuses a repeated name.
    texts = {name: frame[name] for name, dtype in frame.dtypes.items() if holds_text(dtype) and name not in skipped}
    found, respelled = dict[str, list[str]](), dict[str, pd.Series]()
    for name, values in texts.items():
        codes, levels = as_levels(values)
        if not isinstance(values.dtype, pd.CategoricalDtype) and (conventions := _conventions_of(levels)):
            found[name] = conventions
        elif len(levels) < max(MANY, DISTINCT * len(values)):  # Ids and free text have no levels to merge.
            respelled[name] = _merged(values, codes, levels)
    shown = {name: conventions[0] for name, conventions in found.items() if len(conventions) == 1}
    options, units = Options(learnt=Learnt(conventions=shown)), dict[str, str]()
    for name, conventions in found.items():
        if conventions[0] in _DATES.conventions:
            respelled[name] = read_dates(texts[name], options)
        else:
            respelled[name], units[name] = _numbers_and_unit(texts[name], options)
    frame = with_columns(frame, {name: new for name, new in respelled.items() if new is not texts[name]})
    numbers = ((name, as_numbers(values)) for name, values in frame.items() if values.dtype.kind in "iuf")
    quantities = {name: Quantity.of(values, units.get(name, "")) for name, values in numbers}
    return frame, {"learnt": Learnt(conventions=shown, quantities=quantities).to_plain()}


def _conventions_of(levels: list[str]) -> list[str]:
    """Return the date orders or the decimal marks that read a column best; none if it holds something else."""
    texts = list(map(plain, probe_of(levels)))
    if any(map(_PADDED_CODE.fullmatch, texts)) or not any(map(_DIGIT.search, texts)):
        return []
    for notation in (_DATES, _NUMBERS):
        counts = {each: len(texts) - notation.parse(texts, each).count(None) for each in notation.conventions}
        if mostly(most := max(counts.values()), len(texts), len(levels)):
            is_timed = most < len(texts) and are_times(texts)  # "45 min" beside "1 h 5 min"
            return [] if is_timed else [convention for convention, count in counts.items() if count == most]
    return []


def read_numbers(values: pd.Series, options: Options) -> pd.Series:
    """Return numbers or their text as the quantity that the column was in training: 0.4 may have been 40%."""
    quantity, unit = options.learnt.quantities.get(values.name), ""
    if holds_text(values.dtype):
        values, unit = _numbers_and_unit(values, options)
    if quantity is None or unit == quantity.unit:
        return values
    numbers = pd.Series(as_numbers(values), values.index, name=values.name)
    return pd.Series(as_learnt(_TABLE, numbers, unit, quantity), values.index, name=values.name)


def _numbers_and_unit(values: pd.Series, options: Options) -> tuple[pd.Series, str]:
    """The likes of 1,234 have a decimal point, as in Python, unless `options` say otherwise."""
    codes, cells = distinct(values)
    decimal = options.decimal or options.convention(values.name, _NUMBERS.conventions) or "."
    found = _read(values, codes, cells, _NUMBERS, decimal)
    numbers = np.array([*(amount[0] if amount else np.nan for amount in found), np.nan])
    unit = max((amount[1] for amount in found if amount), default="")
    return pd.Series(numbers[codes], values.index, name=values.name), unit


def read_dates(values: pd.Series, options: Options) -> pd.Series:
    """Return text as dates, in UTC if they have a zone."""
    codes, cells = distinct(values)
    dates = _in_utc(cells)  # pandas reads ISO 8601 far faster.
    if len(others := np.flatnonzero(np.isnat(dates[:-1]))):
        order = options.date_order or options.convention(values.name, _DATES.conventions)
        among_others = pd.Index(others).get_indexer(codes)
        dates[others] = _in_utc(_read(values, among_others, [cells[i] for i in others], _DATES, order))[:-1]
    return pd.Series(dates[codes], values.index, name=values.name)


def _in_utc(cells: list[Any]) -> np.ndarray:
    """Return the moments, and after them a NaT for the code of a missing value to pick."""
    moments = pd.to_datetime(pd.Series([*cells, None], dtype=object), format="ISO8601", utc=True, errors="coerce")
    return moments.dt.tz_localize(None).to_numpy("M8[us]", copy=True)


def _numbers(cells: list[Any], decimal: str) -> list[tuple[float, str] | None]:
    """A number in another unit than most is not read. A currency may be left out, since that changes no size."""
    found = [_number(cell, decimal) for cell in cells]
    units = [unit for unit, _ in Counter(unit for number, unit in found if number is not None).most_common(2)]
    usual = units if "" in units and max(units) != "%" and may_be_left_out(max(units)) else units[:1]
    return [(number, unit) if number is not None and unit in usual else None for number, unit in found]


def _number(cell: Any, decimal: str) -> tuple[float | None, str]:
    if not isinstance(cell, str):
        return number_in(spell(cell)), ""
    if decimal == "." and (number := number_in(cell)) is not None:
        return number, ""
    parsed = parse_number(plain(cell), decimal)
    return (number_in(parsed[0]), _PLURAL.sub("", parsed[1])) if parsed else (None, "")


def _dates(cells: list[Any], order: str) -> list[Any]:
    return [parse_date(plain(spell(cell)), order) for cell in cells]


class _Notation(NamedTuple):
    expected: str
    conventions: tuple[str, str]
    parse: Callable[[list[Any], str], list[Any]]


_NUMBERS = _Notation("a number like the others", (".", ","), _numbers)
_DATES = _Notation("a date such as 2024-12-31", ("dmy", "mdy"), _dates)


def _read(values: pd.Series, codes: np.ndarray, cells: list[Any], notation: _Notation, usual: str | None) -> list[Any]:
    """Return `cells` in the `usual` convention if that reads them all, else in the one that does. None is missing."""
    results, misfits = {}, {}
    for convention in sorted(notation.conventions, key=lambda convention: convention != usual):
        results[convention] = found = notation.parse(cells, convention)
        misfits[convention] = [i for i, value in enumerate(found) if value is None and _is_present(cells[i])]
        if convention == usual and not misfits[convention]:
            return found
    best, other = sorted(results, key=lambda convention: len(misfits[convention]))
    if misfits[best]:
        raise stray(values, np.isin(codes, misfits[best]), f"is not {notation.expected}")
    differs = [i for i, (one, two) in enumerate(zip(results[best], results[other], strict=True)) if one != two]
    if differs and not misfits[other]:
        how = "Convert the column with pandas.to_datetime(..., dayfirst=True or False)"
        raise stray(values, np.isin(codes, differs), "may have the day or the month first", how)
    return results[best]


def _is_present(cell: Any) -> bool:
    return not is_placeholder(plain(spell(cell)))


def read_levels(values: pd.Series, known: Sequence[str], options: Options) -> pd.Series:
    """Return the values, respelled as the `known` levels from which they differ only in case or spaces."""
    codes, levels = as_levels(values)
    if set(levels) <= set(known):
        return values
    exact: dict[str, str | None] = dict.fromkeys(["", *MISSING]) | {level: level for level in known}
    folded = {fold(level): level for level in reversed(known)} if options.merge_levels else {}

    def respell(level: str) -> str | None:
        text = level if level in exact else unicodedata.normalize("NFC", level).strip()
        return exact[text] if text in exact else folded.get(fold(text), text)

    return _respelled(values, codes, list(map(respell, levels)))


def _merged(values: pd.Series, codes: np.ndarray, levels: list[str]) -> pd.Series:
    """Return levels that differ only in case or spaces as their commonest spelling."""
    if len(set(map(fold, levels))) == len(levels):
        return values
    commonest: dict[str, str] = {}
    spellings: list[str | None] = list(levels)
    for i in np.argsort(-np.bincount(codes + 1)[1:], kind="stable").tolist():
        spellings[i] = commonest.setdefault(fold(levels[i]), levels[i])
    merged = [(level, usual) for level, usual in zip(levels, spellings, strict=True) if level != usual]
    logger.warning(
        "Column %r: %.60r is read as %.60r (spellings merged here: %d). Declare it categorical to keep them.",
        *(values.name, *merged[0], len(merged)),
    )
    return _respelled(values, codes, spellings)


def _respelled(values: pd.Series, codes: np.ndarray, spellings: list[str | None]) -> pd.Series:
    merged, levels = pd.factorize(np.array([*spellings, None], object))
    categories = pd.Index(levels, object)
    return pd.Series(pd.Categorical.from_codes(merged[codes], categories), values.index, name=values.name)
