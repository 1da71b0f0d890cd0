"""Turning a column of text into numbers, dates, booleans or levels. Work is done once per distinct text."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neuroevo.data.columns import probe_of
from neuroevo.data.units import Quantity, convert, may_be_left_out
from neuroevo.data.values import MISSING, fold, is_placeholder, parse_date, parse_number, plain
from neuroevo.errors import InputError

logger = logging.getLogger(__name__)

FEW_LEVELS = 10
_SAME_SIZE = 10  # The two readings of 1,234 differ by far more than this factor.
_REGION_CODE = re.compile(r"[A-Z]{2}|AMER|APAC|EMEA|LATAM")


class TextColumn:
    """A column's distinct texts, without surrounding spaces, and each row's index into them.

    `has_typed_cells` says that some texts stand for numbers that were stored as such, and are beyond doubt.
    """

    def __init__(self, path: Path, name: str, cells: pd.Series, *, has_typed_cells: bool = False) -> None:
        self.path, self.name, self.lines, self.has_typed_cells = path, name, cells.index, has_typed_cells
        self._parsed: dict[str, dict[str, list[Any]]] = {}
        codes, distinct = pd.factorize(cells.to_numpy())  # -1 where missing, which picks the "" appended below
        tidy = [unicodedata.normalize("NFC", text).strip() for text in distinct.tolist()]
        merged, distinct = pd.factorize(np.array(tidy + [""] * int(codes.min() < 0), dtype=object))
        self.codes: np.ndarray = merged[codes]
        self.texts: list[str] = distinct.tolist()
        self.counts = np.bincount(self.codes)

    @cached_property
    def present(self) -> np.ndarray:
        """Which texts are more than a placeholder for a missing value."""
        return np.array([not is_placeholder(plain(text)) for text in self.texts])

    def parsed(self, notation: Notation) -> dict[str, list[Any]]:
        """Return each text's value, or None, in each convention. Return nothing if a sample holds no such value."""
        if notation.noun not in self._parsed:
            probe = list(map(plain, probe_of(self.texts)))
            keys = (
                notation.conventions
                if any(notation.parse(t, key) for t in probe for key in notation.conventions)
                else ()
            )
            texts = [plain(text) for text in self.texts] if keys else []
            self._parsed[notation.noun] = {key: [notation.parse(text, key) for text in texts] for key in keys}
        return self._parsed[notation.noun]

    def cite(self, text: int) -> str:
        """Name the file, line, column and value where a text first occurs."""
        line = self.lines[np.argmax(self.codes == text)]
        return f"{self.path}, {self.lines.name} {line}, column {self.name!r}: {self.texts[text][:60]!r}"

    def note_missing(self, missing: Sequence[bool] | np.ndarray) -> None:
        if words := [repr(self.texts[i]) for i in np.flatnonzero(missing) if self.texts[i]]:
            logger.info("%s, column %r: read %s as missing.", self.path, self.name, ", ".join(words[:5]))


class Notation(NamedTuple):
    """A type of value that has two conventions, with the option that chooses and the phrase for each."""

    noun: str
    option: str
    conventions: dict[str, str]
    parse: Callable[[str, str], Any]
    build: Callable[[TextColumn, list[Any]], np.ndarray]


def _numbers(values: Sequence[tuple[str, str] | None]) -> np.ndarray:
    numbers = pd.to_numeric(
        np.array([value[0] if value else np.nan for value in values], dtype=object), errors="coerce"
    )
    return numbers if numbers.dtype.kind in "iuf" else numbers.astype(np.float64)


def _unit_of(column: TextColumn, values: list[tuple[str, str] | None]) -> str:
    """Return the unit that the numbers are in. With some percentages among them, that of most rows."""
    unit = next((value[1] for value in values if value and value[1]), "")
    return "" if unit == "%" and 2 * column.counts[_have(values, "")].sum() > len(column.codes) else unit


def _have(values: list[tuple[str, str] | None], unit: str) -> np.ndarray:
    return np.array([value is not None and value[1] == unit for value in values])


def _build_numbers(column: TextColumn, values: list[tuple[str, str] | None]) -> np.ndarray:
    numbers, unit = _numbers(values), _unit_of(column, values)
    if unit:
        logger.info("%s, column %r: read as numbers, without the unit %r.", column.path, column.name, unit)
    if {value[1] for value in values if value} != {"", "%"}:
        return numbers
    odd = _have(values, odd_unit := "" if unit else "%")
    usual = Quantity.of(np.repeat(numbers[~odd], column.counts[~odd]), unit)
    if (converted := convert(numbers[odd], odd_unit, usual)) is None:
        raise InputError(
            f"{column.cite(int(odd.argmax()))} has {'no' if unit else 'a'} % sign, unlike most of the column, and 0.4 "
            "may stand for 40% or 0.4%. Write all its values in one way."
        )
    numbers = numbers.astype(np.float64)
    numbers[odd] = converted
    return numbers


def loose_numbers(column: TextColumn) -> list[np.ndarray]:
    """Return the rows of a column that is mostly numbers, NaN for the rest, in each convention that reads it best."""
    readings = list(column.parsed(NUMBERS).values())
    read = [column.counts[[value is not None for value in values]].sum() for values in readings]
    best = [values for values, count in zip(readings, read, strict=True) if count == max(read)]
    if not best or 2 * max(read) < column.counts[column.present].sum():
        return []
    return [_numbers(values)[column.codes] for values in (best[:1] if best[0] == best[-1] else best)]


def _build_dates(_: TextColumn, values: list[Any], *, local_days: bool = False) -> np.ndarray:
    """Return the moments in UTC or, with `local_days` and if all are midnights, as the days that they name."""
    local = np.array([value.replace(tzinfo=None) if value and value.tzinfo else value for value in values], "M8[us]")
    if local_days and not (local > local.astype("M8[D]")).any():
        return local
    return local - np.array([(value and value.utcoffset()) or 0 for value in values], "m8[us]")


NUMBERS = Notation("number", "decimal", {".": "a decimal point", ",": "a decimal comma"}, parse_number, _build_numbers)
DATES = Notation("date", "date_order", {"dmy": "the day first", "mdy": "the month first"}, parse_date, _build_dates)
LOCAL_DAYS = DATES._replace(build=partial(_build_dates, local_days=True))


@dataclass(frozen=True)
class Reading:
    """A column's values in each convention that reads it best. More than one means that it is ambiguous."""

    column: TextColumn
    notation: Notation
    values: dict[str, list[Any]]

    @property
    def is_ambiguous(self) -> bool:
        one, *others = self.values.values()
        return bool(others) and others[0] != one

    def _differing(self) -> np.ndarray:
        return np.array([one != other for one, other in zip(*self.values.values(), strict=True)])

    def doubt(self) -> InputError:
        choices = " or ".join(f"{key!r} for {phrase}" for key, phrase in self.notation.conventions.items())
        return InputError(
            f"{self.column.cite(int(self._differing().argmax()))} can be read in two ways, and the file does not show "
            f"which. Set task.{self.notation.option} to {choices}."
        )

    def fitting_typed_cells(self) -> set[str]:
        """Return the one convention, if any, in which the doubtful texts are about as large as the typed cells."""
        if not self.column.has_typed_cells:
            return set()
        doubtful, fitting = self._differing(), set()
        for convention, values in self.values.items():
            sizes = np.abs(_numbers(values))
            _, low, high = Quantity.of(sizes[~doubtful])
            if ((low / _SAME_SIZE <= sizes[doubtful]) & (sizes[doubtful] <= high * _SAME_SIZE)).all():
                fitting.add(convention)
        return fitting if len(fitting) == 1 else set()

    def rows(self, convention: str | None) -> tuple[np.ndarray, str]:
        """Return the value of each row, and their unit. A column that is not ambiguous needs no convention."""
        values = self.values[convention or next(iter(self.values))]
        self.column.note_missing(~self.column.present)
        unit = _unit_of(self.column, values) if self.notation is NUMBERS else ""
        return self.notation.build(self.column, values)[self.column.codes], unit


def convention_shown(column: TextColumn) -> str | None:
    """Return the convention that a column of dates or numbers follows, if it can follow only one."""
    for notation in (DATES, NUMBERS):
        parsed = column.parsed(notation).items()
        if fitting := [key for key, values in parsed if [v is not None for v in values] == column.present.tolist()]:
            return fitting[0] if len(fitting) == 1 else None
    return None


def read_as(column: TextColumn, notation: Notation, chosen: str | None) -> Reading | None:
    """Return the column in `notation`, or None if it holds something else. A few misfits are an error."""
    if not (values := column.parsed(notation)):
        return None
    if notation is NUMBERS:
        values = {convention: _keep_usual_unit(numbers) for convention, numbers in values.items()}
    read = {convention: np.array([value is not None for value in values[convention]]) for convention in values}
    best = chosen or max(read, key=lambda convention: column.counts[read[convention]].sum())
    misfits = column.present & ~read[best]
    if not misfits.any():
        fitting = [chosen] if chosen else [key for key in read if read[key].sum() == read[best].sum()]
        return Reading(column, notation, {convention: values[convention] for convention in fitting})

    first = int(misfits.argmax())
    legible = np.logical_or.reduce(list(read.values()))
    share = column.counts[legible].sum() / column.counts[column.present].sum()
    words = column.present & ~legible
    # 1, 2, 3, "4+" are levels. Many values with a word or two, or any with a single slip, are not.
    many = legible.sum() > FEW_LEVELS and (share >= 0.9 or words.sum() <= 2)
    if share > 0.5 and (many or column.counts[words].sum() <= 1):
        how = f" with {notation.conventions[best]}" if legible[first] else ""
        expected = f"as task.{notation.option} demands" if chosen and how else "like the others"
        raise InputError(
            f"{column.cite(first)} is not a {notation.noun}{how} {expected}. "
            "Correct it or leave it empty, or list the column under task.categorical."
        )
    in_any_unit = np.array([any(each) for each in zip(*column.parsed(notation).values(), strict=True)])
    if in_any_unit[first] and not legible[first] and in_any_unit.sum() > FEW_LEVELS:
        logger.warning("%s is in another unit than others, so the column is read as categories.", column.cite(first))
    elif share > 0.5 or many:
        logger.warning("%s is not a %s, so the column is read as categories.", column.cite(first), notation.noun)
    return None


def _keep_usual_unit(numbers: list[tuple[str, str] | None]) -> list[tuple[str, str] | None]:
    units = Counter(number[1] for number in numbers if number)
    if len(units) < 2 or (len(units) == 2 and "" in units and may_be_left_out(max(units))):
        return numbers
    usual = units.most_common(1)[0][0]
    return [number if number and number[1] == usual else None for number in numbers]


def as_booleans(column: TextColumn) -> Any:
    """Return a column of true and false in any case, nullable if some are missing; None for any other column."""
    if len(column.texts) > 2 * FEW_LEVELS:
        return None
    truths = [{"true": True, "false": False}.get(fold(text)) for text in column.texts]
    if not column.present.any() or [truth is not None for truth in truths] != column.present.tolist():
        return None
    column.note_missing(~column.present)
    return (pd.array(truths, dtype="boolean") if None in truths else np.array(truths))[column.codes]


def as_text(column: TextColumn, *, merge: bool) -> pd.Categorical:
    """Return levels, with those that differ only in case or spaces merged into the commonest if `merge` is set."""
    missing = {"", *MISSING}
    if "NA" in column.texts and _are_region_codes(set(column.texts) - missing):
        missing.remove("NA")
        logger.info("%s, column %r: 'NA' is read as a code like the others, not as missing.", column.path, column.name)
    column.note_missing([text in missing for text in column.texts])
    levels = [None if text in missing else text for text in column.texts]
    if merge:
        commonest: dict[str, str] = {}
        for i in np.argsort(-column.counts, kind="stable").tolist():
            if level := levels[i]:
                levels[i] = commonest.setdefault(fold(level), level)
        if merged := [i for i, level in enumerate(levels) if level not in (None, column.texts[i])]:
            logger.warning(
                "%s is read as %r (spellings merged in this column: %d). Set task.merge_levels to false to keep them.",
                *(column.cite(merged[0]), str(levels[merged[0]])[:60], len(merged)),
            )
    return _categorical(column, levels)


def _are_region_codes(levels: set[str]) -> bool:
    """Tell whether "NA" among `levels` is likely to be Namibia or North America."""
    return "YES" not in levels and sum(bool(_REGION_CODE.fullmatch(level)) for level in levels) >= len(levels) / 2


def as_verbatim(column: TextColumn) -> pd.Categorical:
    """Return the texts as they are; only an empty one is missing."""
    return _categorical(column, [text or None for text in column.texts])


def as_known(column: TextColumn, known: Sequence[str], *, merge: bool) -> pd.Categorical:
    """Return the texts, respelled as the `known` levels from which they differ only in case or spaces."""
    exact: Mapping[str, str | None] = dict.fromkeys(["", *MISSING]) | {level: level for level in known}
    folded = {fold(level): level for level in reversed(known)} if merge else {}
    levels = [exact[text] if text in exact else folded.get(fold(text), text) for text in column.texts]
    if changed := [i for i, level in enumerate(levels) if level not in (None, column.texts[i])]:
        logger.info("%s is read as the known level %r.", column.cite(changed[0]), str(levels[changed[0]])[:60])
    return _categorical(column, levels)


def as_declared(column: TextColumn, levels: Sequence[str], *, merge: bool) -> Any:
    """Return the levels that a file declares, exactly: even NA, or two that differ only in case."""
    if sorted(map(fold, levels)) == ["false", "true"] and (booleans := as_booleans(column)) is not None:
        return booleans
    return as_known(column, [level for level in levels if level != "?"], merge=merge)


def _categorical(column: TextColumn, levels: list[str | None]) -> pd.Categorical:
    codes, categories = pd.factorize(np.array(levels, dtype=object), sort=True)
    return pd.Categorical.from_codes(codes[column.codes], categories)
