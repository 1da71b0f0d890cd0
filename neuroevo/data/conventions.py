"""Deciding what a file leaves open: by its other columns, by the file that a model learnt from, or by custom."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neuroevo.data.cells import NUMBERS, Reading
from neuroevo.data.sheet import Sheet
from neuroevo.data.units import Quantity, convert
from neuroevo.errors import InputError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Learnt:
    """What a file showed of how its columns are written. A model keeps it, as plain data, for the files to come."""

    dialect: str = ""
    conventions: dict[str, str] = field(default_factory=dict)
    """By column: ".", ",", "dmy" or "mdy"."""
    quantities: dict[str, Quantity] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    """How the target's classes were written, where Python spells them otherwise: TRUE for True."""

    def to_plain(self) -> dict[str, Any]:
        return vars(self) | {"quantities": {name: list(quantity) for name, quantity in self.quantities.items()}}

    @classmethod
    def from_plain(cls, data: Mapping[str, Any] | None) -> Learnt:
        if data is None:
            return cls()
        try:
            quantities = {name: Quantity(str(u), float(a), float(b)) for name, (u, a, b) in data["quantities"].items()}
            conventions, labels = (
                {key: str(of) for key, of in data[part].items()} for part in ("conventions", "labels")
            )
            return cls(str(data["dialect"]), conventions, quantities, labels)
        except LookupError, TypeError, ValueError, AttributeError, OverflowError:
            raise InputError("The model is damaged: it cannot tell how its training file was read.") from None

    def hints(self, name: str, reading: Reading, dialect: str) -> set[str]:
        """Return the convention that a column had, or else those that the others had."""
        # Saving a file with another separator, or as a workbook, often changes its decimal mark.
        if reading.notation is NUMBERS and dialect not in ("", self.dialect):
            return set()
        own = {self.conventions.get(name, "")} & set(reading.notation.conventions)
        return own or set(self.conventions.values()) & set(reading.notation.conventions)


def settle(
    readings: Mapping[str, Reading], sheet: Sheet, learnt: Learnt, others: Callable[[], Iterable[tuple[str, str]]]
) -> dict[str, str]:
    """Return the convention of each column that depends on one. `others` gives those that further columns show."""
    shown = {name: next(iter(reading.values)) for name, reading in readings.items() if len(reading.values) == 1}
    doubtful = {name: reading for name, reading in readings.items() if reading.is_ambiguous}
    evidence = [*shown.items(), *others()] if doubtful else []
    for name, reading in doubtful.items():
        here = [(column, convention) for column, convention in evidence if convention in reading.notation.conventions]
        # Columns that are written as they were in training say nothing new about this one.
        news = {convention for column, convention in here if learnt.conventions.get(column) != convention}
        is_known = name in learnt.conventions and not any(learnt.conventions.get(c, of) != of for c, of in here)
        before = learnt.hints(name, reading, sheet.dialect)
        hints = (
            reading.fitting_typed_cells()
            or (before if is_known and not news else set())
            or {convention for _, convention in here}
            or before
            or _customary(reading, sheet)
        )
        if len(hints) != 1:
            raise reading.doubt()
        (shown[name],) = hints
    return shown


def _customary(reading: Reading, sheet: Sheet) -> set[str]:
    # Custom can vouch for 1.234, but a comma in a file that is split at commas could be either mark.
    vouches = reading.notation is NUMBERS and "," not in "".join(reading.column.texts)
    return {sheet.decimal} if vouches and sheet.decimal else set()


def as_learnt(path: Path | str, column: pd.Series, unit: str, learnt: Quantity) -> np.ndarray:
    """Return a column of numbers as the quantity that it was in training, or refuse it."""
    values = column.to_numpy()
    converted = convert(values, unit, learnt)
    if converted is not None and converted is values:
        return values
    now, then = (f"in {name!r}" if name else "without a unit" for name in (unit, learnt.unit))
    usual = f"mostly {learnt.low:g} to {learnt.high:g}"
    if converted is None:
        mend = "Convert it." if unit and learnt.unit else "Write it as in training, as 0.4 may stand for 40% or 0.4%."
        raise InputError(f"{path}, column {column.name!r}: it is {now}, and in training it was {then}, {usual}. {mend}")
    example = "40% is read as 0.4" if unit else "0.4 is read as 40%"
    logger.warning("%s, column %r: in training it was %s, %s, so %s.", path, column.name, then, usual, example)
    return converted
