"""The kinds of value that settings hold, and how each may be spelt."""

import re
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from os import PathLike, fsencode, fspath
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WrapValidator

_UNIT_SECONDS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600),
    **dict.fromkeys(["d", "day", "days"], 86400),
}
_AMOUNT = r"(\d+(?:\.\d+)?|\.\d+)"
_PART = rf"{_AMOUNT} *({'|'.join(_UNIT_SECONDS)})(?![a-z]) *"


@dataclass(frozen=True)
class Spelled:
    """A number or truth value with its spelling in a file: `007` is 7 as a seed, but stays "007" as a column name."""

    value: Any
    text: str

    def __repr__(self) -> str:
        return self.text


def plain(value: Any) -> Any:
    """Return `value` made of built-in scalars, tuples and dicts."""
    if isinstance(value, Spelled):
        return value.value
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays, and pandas' indexes
        value = value.tolist()
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    return tuple(map(plain, value)) if isinstance(value, list | tuple) else value


def as_name(value: Any) -> Any:
    value = value.text if isinstance(value, Spelled) else plain(value)
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


def as_names(value: Any) -> tuple[Any, ...]:
    items = value.tolist() if hasattr(value, "tolist") else value
    return () if items is None else tuple(map(as_name, items if isinstance(items, list | tuple) else [items]))


def as_path(value: Any) -> Any:
    name = fspath(value) if isinstance(value, PathLike) else as_name(value)
    if not isinstance(name, str) or not name or "\0" in name:
        raise ValueError("no file can have this name")
    fsencode(name)  # raises for text that this system cannot spell
    return name


def as_share_or_path(value: Any) -> Any:
    value = plain(value)
    if isinstance(value, str) and re.fullmatch(rf"{_AMOUNT} *%?", value):
        raise ValueError("this is meant as a share, not as a file")
    return value if isinstance(value, int | float) else as_path(value)


def as_seconds(value: Any) -> Any:
    if not isinstance(value := plain(value), str):
        return value
    text = value.strip().lower()
    if re.fullmatch(rf"(?:{_PART})+", text):
        return sum(float(amount) * _UNIT_SECONDS[unit] for amount, unit in re.findall(_PART, text))
    return float(text)


def as_span(value: Any) -> Any:
    span = (value, value) if isinstance(value := plain(value), int) else value
    if isinstance(span, tuple) and all(isinstance(end, int) for end in span) and list(span) != sorted(span):
        raise ValueError("the ends are the wrong way round")
    return span


_OTHER_SPELLINGS = {
    "as_name": ("number",),
    "as_names": ("string", "array", "null"),
    "as_seconds": ("string",),
    "as_span": ("integer",),
}
"""The JSON types that a conversion takes, beside the type that it gives."""


@dataclass(frozen=True)
class _Spelt(WrapValidator):
    also: tuple[str, ...] = ()

    def __get_pydantic_json_schema__(self, schema: Any, handler: Callable[[Any], Any]) -> Any:
        return {"anyOf": [handler(schema), {"type": list(self.also)}]} if self.also else handler(schema)


def must_be(what: str, convert: Callable[[Any], Any] = plain) -> WrapValidator:
    """Convert a setting, check it against its type, and turn all that can go wrong into one sentence."""

    def check(value: Any, against_type: Callable[[Any], Any]) -> Any:
        try:
            return against_type(convert(value))
        except ValueError:
            raise ValueError(f"must be {what}, not {shown(value)}") from None

    return _Spelt(check, also=_OTHER_SPELLINGS.get(convert.__name__, ()))


def shown(value: Any) -> str:
    return "empty" if value is None else reprlib.repr(value)


Share = Annotated[float, Field(ge=0, lt=1)]
File = Annotated[Path, Field(strict=False)]
Label = bool | int | float | str
Name = Annotated[str, Field(min_length=1)]
Column = Annotated[Name, must_be("a column name", as_name)]
Columns = Annotated[tuple[Name, ...], must_be("a column name or a list of them", as_names)]
Count = Annotated[int, Field(ge=1), must_be("a whole number of at least 1")]
Duration = Annotated[float, Field(gt=0), must_be("a duration above 0, such as 90, 15m or 1h30m", as_seconds)]
Switch = Annotated[bool, must_be("true or false")]
may_be_empty = BeforeValidator(lambda section: {} if section is None else section)


class Settings(BaseModel):
    """A section of an experiment: immutable, with no unknown keys and no silent conversions."""

    model_config = ConfigDict(strict=True, frozen=True, extra="forbid", allow_inf_nan=False)


class TaskSettings(Settings):
    """The `task` section. Each kind of task adds its keys, and says what the rest of the package may do with them."""

    kind: str
    may_change: ClassVar[tuple[str, ...]] = ()
    """The keys that do not steer the search, and so may differ when a run is resumed."""
    decide_the_test: ClassVar[tuple[str, ...]] = ()
    """The keys that decide what is tested and how it is scored, which the variants of a comparison must share."""
    for_predicting: ClassVar[tuple[str, ...]] = ()
    """The keys that `predict --set` takes."""
    source: ClassVar[str] = "data"
    """What the task's files hold."""
    takes_baselines: ClassVar[bool] = False


FileName = Annotated[File, must_be("a file name", as_path)]
