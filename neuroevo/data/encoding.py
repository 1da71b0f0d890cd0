"""The fitted map from a raw DataFrame to the matrix that networks read."""

import logging
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from neuroevo.data.columns import Kind, holds_text, kind_of
from neuroevo.data.features import CLIP, Category, Date, Flag, Number, Recipe, Scale, Words, fit_levels
from neuroevo.data.frame_text import Options, read_dates, read_levels, read_numbers
from neuroevo.data.frames import as_frame, with_columns
from neuroevo.errors import InputError, did_you_mean

logger = logging.getLogger(__name__)

_NO_CLIP = 1024.0
# A kind that is not here is left out.
_FIT: dict[str, Callable[[pd.Series], Recipe]] = {
    "number": Number.fit,
    "time": Number.fit,
    "category": fit_levels,
    "boolean": fit_levels,
    "date": Date.fit,
    "text": Words.fit,
}
_RECIPES = {recipe.__name__.lower(): recipe for recipe in (Number, Flag, Category, Date, Words)}
_TO_JSON: dict[str, Callable[[Any], Any]] = {
    "levels": list,
    "scale": Scale._asdict,
    "scales": lambda scales: [{"of": name, **scale._asdict()} for name, scale in scales.items()],
}
_FROM_JSON: dict[str, Callable[[Any], Any]] = {
    "levels": lambda levels: tuple(map(str, levels)),
    "scale": lambda scale: Scale(float(scale["centre"]), float(scale["spread"]), float(scale.get("clip", CLIP))),
    "scales": lambda scales: {str(scale["of"]): _FROM_JSON["scale"](scale) for scale in scales},
}


@dataclass(frozen=True)
class Encoder:
    """Every column's kind, and a recipe for the features of each column that is used."""

    kinds: dict[str, str]
    recipes: dict[str, Recipe]

    @classmethod
    def fit(cls, frame: pd.DataFrame, *, categorical: Sequence[str] = (), labels: np.ndarray | None = None) -> Self:
        """Learn kinds, scales and levels from training rows that `read_table` or `read_frame` gave.

        `categorical` columns are categories regardless. `labels` are the encoded target.
        """
        _require(frame, [*categorical, *frame.columns[frame.columns.duplicated()]])
        kinds: dict[str, str] = {}
        recipes: dict[str, Recipe] = {}
        for name, values in frame.items():
            if name in categorical:
                kinds[name] = _declared_kind(values)
            else:
                kinds[name] = kind_of(values, leading=not kinds and frame.shape[1] > 1, labels=labels)
            if kinds[name] in _FIT:
                recipes[name] = _FIT[kinds[name]](values)
        if left_out := [f"{name!r} ({kind})" for name, kind in kinds.items() if name not in recipes]:
            logger.info("Left out of the inputs: %s.", ", ".join(left_out))
        return cls(kinds, recipes)

    def unclipped(self) -> Self:
        """Return the encoder whose numbers are only standardised."""
        numbers = {name: recipe for name, recipe in self.recipes.items() if isinstance(recipe, Number)}
        straight = {name: Number(recipe.scale._replace(clip=_NO_CLIP)) for name, recipe in numbers.items()}
        return replace(self, recipes=self.recipes | straight)

    @property
    def columns(self) -> list[str]:
        """The columns that `transform` needs."""
        return list(self.recipes)

    @property
    def times(self) -> list[str]:
        """The columns of times and durations, which a reader leaves as text: "45 min" is not 45."""
        return [name for name, kind in self.kinds.items() if kind == "time"]

    @property
    def numeric(self) -> list[str]:
        """The columns that held numbers, also those whose whole numbers were taken as levels."""
        codes = [name for name, levels in self.spellings.items() if "".join(levels).isdecimal()]
        return [*codes, *(name for name, kind in self.kinds.items() if kind == "number")]

    @property
    def names(self) -> list[str]:
        """A readable name for each feature."""
        return [name for column, recipe in self.recipes.items() for name in recipe.names(column)]

    @property
    def sources(self) -> list[str]:
        """The column that each feature comes from."""
        return [column for column, recipe in self.recipes.items() for _ in recipe.names(column)]

    @property
    def levels(self) -> list[int]:
        """For each feature, the number of indices that it can hold, 0 included; 0 if it is numeric."""
        recipes = (self.recipes[column] for column in self.sources)
        return [len(recipe.levels) + 1 if isinstance(recipe, Category) else 0 for recipe in recipes]

    @cached_property
    def scales(self) -> list[Scale | None]:
        """For each feature, its scale; None for a category."""
        return [
            scale
            for recipe in self.recipes.values()
            for scale in (recipe.scales.values() if isinstance(recipe, Date | Words) else [vars(recipe).get("scale")])
        ]

    @property
    def spellings(self) -> dict[str, tuple[str, ...]]:
        """The known levels of each column that has levels."""
        return {name: recipe.levels for name, recipe in self.recipes.items() if isinstance(recipe, Flag | Category)}

    def read(self, table: Any, columns: Collection[str], reading: Mapping[str, Any]) -> pd.DataFrame:
        """Return a user's pandas, polars or Arrow table with `columns` as they would come from a file.

        `reading` is the model's. Read rows only once: after "0.4%" has become 0.4, it could be taken for a share.
        """
        _require(frame := as_frame(table), columns)
        options, dtypes = Options.of(reading), dict(frame.dtypes.items())
        in_units = {name for name, quantity in options.learnt.quantities.items() if quantity.unit}
        given = {name: frame[name] for name in columns if holds_text(dtypes[name]) or name in in_units}
        read = {name: self._read(name, values, options) for name, values in given.items()}
        return with_columns(frame, {name: values for name, values in read.items() if values is not given[name]})

    def _read(self, name: str, values: pd.Series, options: Options) -> pd.Series:
        if isinstance(recipe := self.recipes[name], Flag | Category):
            return read_levels(values, recipe.levels, options)
        if isinstance(recipe, Date):
            return read_dates(values, options)
        return read_numbers(values, options) if self.kinds[name] == "number" else values

    def transform(self, frame: Any, columns: Collection[str] | None = None) -> np.ndarray:
        """Return the standardised float32 matrix [rows, features], NaN where missing or not among `columns`."""
        frame = as_frame(frame)
        _require(frame, wanted := self.recipes if columns is None else dict.fromkeys(columns))
        matrix, start = np.empty((len(frame), len(self.names)), dtype=np.float32, order="F"), 0
        for name, recipe in self.recipes.items():
            for feature in recipe.apply(frame[name]) if name in wanted else [np.nan] * len(recipe.names(name)):
                matrix[:, start], start = feature, start + 1
        return matrix

    def clip(self, matrix: np.ndarray) -> np.ndarray:
        """Turn what `transform` gave into what networks read, in place, so that no extreme value swamps the others."""
        for feature, scale in zip(matrix.T, self.scales, strict=True):
            if scale is not None:
                feature /= np.sqrt(1 + np.square(feature / scale.clip))
        return matrix

    def to_json(self) -> dict[str, Any]:
        """Return plain data: the columns in order, each with its kind and, if it is used, its recipe's fields."""
        columns: list[dict[str, Any]] = []
        for name, kind in self.kinds.items():
            columns.append({"name": name, "kind": kind})
            if recipe := self.recipes.get(name):
                columns[-1]["recipe"] = type(recipe).__name__.lower()
                columns[-1] |= {field: _TO_JSON[field](value) for field, value in vars(recipe).items()}
        return {"columns": columns}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        """Return the encoder that `to_json` described."""
        recipes = {
            str(column["name"]): _RECIPES[column["recipe"]](
                **{field: read(column[field]) for field, read in _FROM_JSON.items() if field in column}
            )
            for column in data["columns"]
            if "recipe" in column
        }
        return cls({column["name"]: column["kind"] for column in data["columns"]}, recipes)


def _declared_kind(values: pd.Series) -> Kind:
    if values.isna().all():
        return "empty"
    return "constant" if values.nunique(dropna=False) == 1 else "category"


def _require(frame: pd.DataFrame, names: Iterable[str]) -> None:
    repeated = set(frame.columns[frame.columns.duplicated()])
    for name in names:
        if name not in frame.columns:
            raise InputError(f"The data has no column {name!r}. {did_you_mean(name, map(str, frame.columns))}")
        if name in repeated:
            raise InputError(f"The data has more than one column named {name!r}. Rename or remove the others.")
