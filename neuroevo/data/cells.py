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

from neuroevo.data.values import MISSING, fold, is_placeholder, parse_date, parse_number, plain
from neuroevo.errors import InputError

logger = logging.getLogger(__name__)

FEW_LEVELS = 10
_REGION_CODE = re.compile(r"[A-Z]{2}|AMER|APAC|EMEA|LATAM")


class TextColumn:
    """A column's distinct texts, without surrounding spaces, and each row's index into them."""

    def __init__(self, path: Path, name: str, cells: pd.Series) -> None:
        self.path, self.name, self.lines = path, name, cells.index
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


def _build_numbers(column: TextColumn, values: list[tuple[str, str] | None]) -> np.ndarray:
    if unit := next((value[1] for value in values if value), ""):
        logger.info("%s, column %r: read as numbers, without the unit %r.", column.path, column.name, unit)
    numbers = pd.to_numeric(
        np.array([value[0] if value else np.nan for value in values], dtype=object), errors="coerce"
    )
    return numbers if numbers.dtype.kind in "iuf" else numbers.astype(np.float64)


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

    def settle(self, hints: set[str]) -> np.ndarray:
        """Return the value of each row. `hints` are the conventions that other columns of the file follow."""
        values, *others = self.values.values()
        if others and others[0] != values:
            if len(hints) != 1:
                text = next(i for i, (one, other) in enumerate(zip(values, others[0], strict=True)) if one != other)
                choices = " or ".join(f"{key!r} for {phrase}" for key, phrase in self.notation.conventions.items())
                raise InputError(
                    f"{self.column.cite(text)} can be read in two ways, and the file does not show which. "
                    f"Set task.{self.notation.option} to {choices}."
                )
            values = self.values[next(iter(hints))]
        self.column.note_missing(~self.column.present)
        return self.notation.build(self.column, values)[self.column.codes]


def read_as(column: TextColumn, notation: Notation, chosen: str | None) -> Reading | None:
    """Return the column in `notation`, or None if it holds something else. A few misfits are an error."""
    probe = [plain(text) for text in column.texts[:: len(column.texts) // 100 + 1]]
    if not any(notation.parse(text, convention) for text in probe for convention in notation.conventions):
        return None
    texts = [plain(text) for text in column.texts]
    values = {convention: [notation.parse(text, convention) for text in texts] for convention in notation.conventions}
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
    if share > 0.5 or many:
        logger.warning("%s is not a %s, so the column is read as categories.", column.cite(first), notation.noun)
    return None


def _keep_usual_unit(numbers: list[tuple[str, str] | None]) -> list[tuple[str, str] | None]:
    units = Counter(number[1] for number in numbers if number)
    if len(units) < 2:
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
                *(column.cite(merged[0]), levels[merged[0]], len(merged)),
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
        logger.info("%s is read as the known level %r.", column.cite(changed[0]), levels[changed[0]])
    return _categorical(column, levels)


def _categorical(column: TextColumn, levels: list[str | None]) -> pd.Categorical:
    codes, categories = pd.factorize(np.array(levels, dtype=object), sort=True)
    return pd.Categorical.from_codes(codes[column.codes], categories)
