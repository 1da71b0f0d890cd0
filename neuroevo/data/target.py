"""The column to predict: which problem it poses, and its values as a network learns them."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from neuroevo.data.columns import are_times, as_levels, as_numbers, find_levels, holds_text, number_in, spell
from neuroevo.data.frames import as_series
from neuroevo.errors import InputError, did_you_mean

MAX_CLASSES = 1_000
MAX_CODES = 10  # more distinct integers than this are amounts


@dataclass(frozen=True, eq=False)
class Target:
    """The sorted classes and the index of the positive one, or the mean and scale of an amount."""

    problem: Literal["binary", "multiclass", "regression"]
    classes: np.ndarray = field(default_factory=lambda: np.empty(0))
    positive: int | None = None
    mean: float = 0.0
    scale: float = 1.0

    @classmethod
    def fit(
        cls, values: pd.Series, problem: Literal["auto", "classification", "regression"] = "auto", positive: Any = None
    ) -> Self:
        """Describe `values`, of which none may be missing. `positive` is a label; by default, the rarer of two."""
        _require_complete(values := as_series(values))
        if values.empty:
            raise InputError(f"{_title(values)} has no values.")
        if problem == "regression" or (problem == "auto" and _holds_amounts(values)):
            if positive is not None:
                raise InputError(f"{_title(values)} holds amounts, so `positive` does not apply. Remove it.")
            amounts = _amounts(values)
            peak = float(np.abs(amounts).max()) or 1.0  # squares of the raw amounts could overflow
            unit = amounts / peak
            return cls("regression", mean=float(unit.mean()) * peak, scale=(float(unit.std()) or 1.0) * peak)
        classes = _classes(values)
        if len(classes) > 2:
            if positive is not None:
                raise InputError(f"{_title(values)} has {len(classes)} classes, and `positive` needs two. Remove it.")
            return cls("multiclass", classes)
        if positive is not None:
            return cls("binary", classes, _index_of(positive, classes))
        return cls("binary", classes, int(cls("binary", classes).encode(values).mean() <= 0.5))

    @property
    def spellings(self) -> list[str]:
        """The classes as text."""
        return [spell(label) for label in self.classes.tolist()]

    @property
    def doubt(self) -> str | None:
        """How to overrule the choice of classes, if they could be counts. To be shown when nobody made that choice."""
        numbers = [number for label in self.spellings if (number := number_in(label)) is not None]
        if self.problem != "multiclass" or len(numbers) < len(self.classes):
            return None
        return (
            f"The target's {len(numbers)} values, from {spell(min(numbers))} to {spell(max(numbers))}, are taken for "
            "classes. If they are counts or amounts, set task.problem to regression."
        )

    def encode(self, values: pd.Series) -> np.ndarray:
        """Return int32 class indices, or float32 standardised amounts."""
        _require_complete(values := as_series(values))
        if self.problem == "regression":
            return ((_amounts(values) - self.mean) / self.scale).astype(np.float32)
        indices = find_levels(values, self.spellings) - 1
        if (indices < 0).any():
            row = int(indices.argmin())
            label = spell(values.iloc[row])
            raise InputError(
                f"{_place(values, row)}: the class {label!r} was not seen in training. "
                f"{did_you_mean(label, self.spellings)}"
            )
        return indices

    def to_json(self) -> dict[str, Any]:
        """Return plain data."""
        return vars(self) | {"classes": self.classes.tolist(), "dtype": self.classes.dtype.str}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        """Return the target that `to_json` described."""
        classes = np.array(data["classes"], dtype=data["dtype"])
        return cls(data["problem"], classes, data["positive"], data["mean"], data["scale"])


def _holds_amounts(values: pd.Series) -> bool:
    if values.dtype.kind == "m" or (_holds_times(values) and values.nunique() > MAX_CODES):
        return True
    if values.dtype.kind == "b" or isinstance(values.dtype, pd.CategoricalDtype):
        return False
    if values.dtype.kind == "M":
        raise InputError(f"{_title(values)} holds dates. Predict a number instead, such as the days until each.")
    if values.dtype.kind not in "iuf":
        levels = as_levels(values)[1]
        numbers = [number for level in levels if (number := number_in(level)) is not None]
        fractions = any(not number.is_integer() for number in numbers)
        return len(numbers) >= 0.8 * len(levels) and len(numbers) > (2 if fractions else MAX_CODES)
    distinct = pd.unique(as_numbers(values))
    codes = len(distinct) <= min(MAX_CODES, len(values) / 3) and (distinct == np.floor(distinct)).all()
    return len(distinct) != 2 and not codes


def _holds_times(values: pd.Series) -> bool:
    return holds_text(values.dtype) and are_times(as_levels(values)[1])


def _amounts(values: pd.Series) -> np.ndarray:
    if values.dtype.kind in "biufm" or _holds_times(values):
        amounts = as_numbers(values)
    else:
        codes, levels = as_levels(values)
        amounts = np.array([number_in(level) for level in levels], dtype=np.float64)[codes]
    if not (finite := np.isfinite(amounts)).all():
        row = int(finite.argmin())
        raise InputError(
            f"{_place(values, row)}: {str(values.iloc[row])!r} is a word, NaN or infinity where a number is needed. "
            "Correct it, or ask for classification if the values are classes."
        )
    return amounts


def _classes(values: pd.Series) -> np.ndarray:
    labels = values.drop_duplicates().tolist()
    if len(labels) > MAX_CLASSES:
        raise InputError(
            f"{_title(values)} has {len(labels):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Ask for regression if it is an amount, or merge the rare classes."
        )
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        classes = np.unique(np.array(labels, dtype=values.dtype))
    elif pd.api.types.infer_dtype(labels) in ("integer", "floating", "mixed-integer-float", "boolean"):
        classes = np.unique(labels)
    else:
        classes = np.array(sorted({spell(label) for label in labels}), dtype=object)
    if len(classes) == 1:
        raise InputError(f"{_title(values)} has only one class, {labels[0]!r}. Give rows of at least two.")
    return classes


def _index_of(positive: Any, classes: np.ndarray) -> int:
    spellings = [spell(label) for label in classes.tolist()]
    wanted = spell(positive)
    for known, label in ((spellings, wanted), ([s.casefold() for s in spellings], wanted.strip().casefold())):
        if position := int(find_levels(pd.Series([label]), known)[0]):
            return position - 1
    raise InputError(f"`positive` is {positive!r}, which is not a class. {did_you_mean(wanted, spellings)}")


def _require_complete(values: pd.Series) -> None:
    if (missing := (values.isna() | values.isin([""])).to_numpy()).any():
        raise InputError(
            f"{_place(values, int(missing.argmax()))}: the value is missing (NaN). Fill in or drop the row."
        )


def _title(values: pd.Series) -> str:
    return "The target" if values.name is None else f"The target {values.name!r}"


def _place(values: pd.Series, row: int) -> str:
    return f"{_title(values)}, {values.index.name or 'row'} {values.index[row]}"
