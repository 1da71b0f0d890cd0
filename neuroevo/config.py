"""The settings of an experiment, with the one set of defaults."""

import re
import reprlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from os import PathLike, fsencode, fspath
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WrapValidator

from neuroevo.errors import InputError, did_you_mean

DEFAULT_WORK = 10.0
MAX_HIDDEN_LAYERS = 8

Key = tuple[str, ...]
Ablation = Literal["inheritance", "crossover", "curves", "pruning", "distillation", "cma"]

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


def _plain(value: Any) -> Any:
    """Return `value` made of built-in scalars, tuples and dicts."""
    if isinstance(value, Spelled):
        return value.value
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays, and pandas' indexes
        value = value.tolist()
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    return tuple(map(_plain, value)) if isinstance(value, list | tuple) else value


def _name(value: Any) -> Any:
    value = value.text if isinstance(value, Spelled) else _plain(value)
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


def _names(value: Any) -> tuple[Any, ...]:
    items = value.tolist() if hasattr(value, "tolist") else value
    return () if items is None else tuple(map(_name, items if isinstance(items, list | tuple) else [items]))


def _path(value: Any) -> Any:
    name = fspath(value) if isinstance(value, PathLike) else _name(value)
    if not isinstance(name, str) or not name or "\0" in name:
        raise ValueError("no file can have this name")
    fsencode(name)  # raises for text that this system cannot spell
    return name


def _share_or_path(value: Any) -> Any:
    value = _plain(value)
    if isinstance(value, str) and re.fullmatch(rf"{_AMOUNT} *%?", value):
        raise ValueError("this is meant as a share, not as a file")
    return value if isinstance(value, int | float) else _path(value)


def _seconds(value: Any) -> Any:
    if not isinstance(value := _plain(value), str):
        return value
    text = value.strip().lower()
    if re.fullmatch(rf"(?:{_PART})+", text):
        return sum(float(amount) * _UNIT_SECONDS[unit] for amount, unit in re.findall(_PART, text))
    return float(text)


def _span(value: Any) -> Any:
    span = (value, value) if isinstance(value := _plain(value), int) else value
    if isinstance(span, tuple) and all(isinstance(end, int) for end in span) and list(span) != sorted(span):
        raise ValueError("the ends are the wrong way round")
    return span


def _must_be(what: str, convert: Callable[[Any], Any] = _plain) -> WrapValidator:
    """Convert a setting, check it against its type, and turn all that can go wrong into one sentence."""

    def check(value: Any, against_type: Callable[[Any], Any]) -> Any:
        try:
            return against_type(convert(value))
        except ValueError:
            raise ValueError(f"must be {what}, not {_shown(value)}") from None

    return WrapValidator(check)


def _shown(value: Any) -> str:
    return "empty" if value is None else reprlib.repr(value)


_Share = Annotated[float, Field(ge=0, lt=1)]
_File = Annotated[Path, Field(strict=False)]
_Label = bool | int | float | str
_Depth = Annotated[int, Field(ge=0, le=MAX_HIDDEN_LAYERS)]
_Name = Annotated[str, Field(min_length=1)]
_Column = Annotated[_Name, _must_be("a column name", _name)]
_Columns = Annotated[tuple[_Name, ...], _must_be("a column name or a list of them", _names)]
_Count = Annotated[int, Field(ge=1), _must_be("a whole number of at least 1")]
_Switch = Annotated[bool, _must_be("true or false")]
_may_be_empty = BeforeValidator(lambda section: {} if section is None else section)


class Settings(BaseModel):
    """A section of an experiment: immutable, with no unknown keys and no silent conversions."""

    model_config = ConfigDict(strict=True, frozen=True, extra="forbid", allow_inf_nan=False)


class TableTask(Settings):
    """Predict one column of a table from the others."""

    kind: Annotated[Literal["table"], _must_be("'table'")] = Field(default="table", description="The kind of task.")
    data: Annotated[_File, _must_be("a file name", _path)] = Field(description="The file that holds the table.")
    target: _Column = Field(description="The column to predict.")
    problem: Annotated[
        Literal["auto", "classification", "regression"], _must_be("'auto', 'classification' or 'regression'")
    ] = Field(default="auto", description="`classification`, `regression`, or `auto` to tell from the target.")
    test: Annotated[_Share | _File, _must_be("a share from 0 to below 1, or a file name", _share_or_path)] = Field(
        default=0.2, description="The share of rows held out for the final score, a file of such rows, or 0 for none."
    )
    ignore: _Columns = Field(default=(), description="Columns to leave out.")
    categorical: _Columns = Field(default=(), description="Columns that are categories, whatever they look like.")
    weight: _Column | None = Field(default=None, description="The column that holds each row's weight.")
    group: _Column | None = Field(default=None, description="Rows that share this column's value are never split up.")
    time: _Column | None = Field(default=None, description="Split by this column, and score on the latest rows.")
    positive: Annotated[_Label | None, _must_be("one of the target's labels")] = Field(
        default=None, description="The label that counts as positive when there are two classes."
    )
    class_weight: Annotated[
        Literal["balanced"] | Annotated[dict[_Label, Annotated[float, Field(ge=0)]], Field(min_length=1)] | None,
        _must_be("'balanced', or labels with weights of 0 or more, such as {yes: 5, no: 1}"),
    ] = Field(default=None, description="`balanced` to weigh all classes equally, or a weight for each label.")
    validation: Annotated[_Share | None, _must_be("a share from 0 to below 1")] = Field(
        default=None,
        description="The share of training rows that networks are selected on; automatic unless given. "
        "0 selects on the training rows themselves, as suits a truth table.",
    )
    refit: _Switch = Field(default=False, description="After scoring, train the result on the test rows too.")
    decimal: Annotated[Literal[".", ","] | None, _must_be("'.' or ','")] = Field(
        default=None, description="The decimal mark, `.` or `,`; detected unless given."
    )
    date_order: Annotated[Literal["dmy", "mdy"] | None, _must_be("'dmy' or 'mdy'")] = Field(
        default=None, description="How to read a date such as 03/04/2025, `dmy` or `mdy`; detected unless given."
    )
    merge_levels: _Switch = Field(
        default=True, description="Treat a category's spellings that differ only in case or spacing as one level."
    )


class Budget(Settings):
    """When to stop: at the first limit reached. Limits are totals across resumes."""

    time: Annotated[
        Annotated[float, Field(gt=0)] | None, _must_be("a duration above 0, such as 90, 15m or 1h30m", _seconds)
    ] = Field(default=None, description="Searching time, in seconds or as in `90s`, `15m`, `1h30m`, `2 hours`, `1d`.")
    generations: _Count | None = Field(default=None, description="The number of generations.")
    evaluations: _Count | None = Field(default=None, description="The number of evaluations.")
    work: Annotated[Annotated[float, Field(gt=0)] | None, _must_be("a number above 0")] = Field(
        default=None,
        description="Effort, counted so that a run repeats exactly; one unit is about a second of one current core. "
        f"With no limit named, it is {DEFAULT_WORK:g}.",
    )
    target: Annotated[float | None, _must_be("a number")] = Field(
        default=None, description="The validation loss to reach."
    )
    patience: _Count | None = Field(default=None, description="The number of generations without improvement.")

    def limits(self) -> dict[str, float]:
        """Return the limits in force: those that are named, or else the default amount of work."""
        return self.model_dump(exclude_none=True) or {"work": DEFAULT_WORK}


class Search(Settings):
    """How networks are searched for."""

    method: Annotated[
        Literal["ga", "random", "anneal", "grow_prune"], _must_be("'ga', 'random', 'anneal' or 'grow_prune'")
    ] = Field(
        default="ga",
        description="`ga` for the genetic algorithm, `random` to draw every network afresh, `anneal` for simulated "
        "annealing, or `grow_prune` for greedy growing and pruning.",
    )
    population: Annotated[int, Field(ge=2), _must_be("a whole number of at least 2")] = Field(
        default=24, description="The number of networks in a generation."
    )
    hidden_layers: Annotated[
        tuple[_Depth, _Depth],
        _must_be(f"a whole number from 0 to {MAX_HIDDEN_LAYERS}, or two such as [fewest, most]", _span),
    ] = Field(default=(0, 4), description="The fewest and the most hidden layers, or one number for exactly that many.")
    backprop: Annotated[bool | Literal["final"], _must_be("true, false or 'final'")] = Field(
        default=True,
        description="Backpropagate in every evaluation (`true`), to fine-tune the front (`final`) or never (`false`).",
    )
    max_parameters: _Count | None = Field(
        default=None, description="Make the model the best single network of at most this size."
    )
    without: Annotated[
        tuple[Ablation, ...], _must_be(f"one or more of {', '.join(map(repr, get_args(Ablation)))}", _names)
    ] = Field(
        default=(),
        description=f"Parts to switch off, to measure their worth: {', '.join(f'`{a}`' for a in get_args(Ablation))}.",
    )


class Cluster(Settings):
    """The workers of a Dask scheduler."""

    scheduler: Annotated[str, Field(pattern=r"^(tcp|tls)://[\w.:\[\]-]+:\d{1,5}$")]


def _variants(value: Any) -> Any:
    """Give each variant's settings dotted keys, however they were nested."""

    def dotted(changes: Any) -> Any:
        if not isinstance(changes := _plain(changes or {}), dict):
            return changes
        nested = {name: inner for name, inner in changes.items() if isinstance(inner, dict) and "." not in str(name)}
        flat = {name: inner for name, inner in changes.items() if name not in nested}
        return flat | {f"{name}.{key}": item for name, inner in nested.items() for key, item in inner.items()}

    if not isinstance(value := value or {}, Mapping):
        return value
    variants = {_name(name): dotted(changes) for name, changes in value.items()}
    if len({str(name).casefold() for name in variants}) < len(value):
        raise ValueError("each name is a folder's, and some systems ignore case")
    return variants


def _seeds(value: Any) -> Any:
    if isinstance(seeds := _plain(value or ()), tuple) and len(set(map(repr, seeds))) < len(seeds):
        raise ValueError("a repeated seed would count twice")
    return seeds


class Experiment(Settings):
    """All that decides a run."""

    task: TableTask = Field(description="What to learn.")
    budget: Annotated[Budget, _may_be_empty] = Field(default=Budget(), description="When to stop.")
    search: Annotated[Search, _may_be_empty] = Field(default=Search(), description="How to search.")
    seed: Annotated[int, Field(ge=0), _must_be("a whole number of at least 0")] = Field(
        default=0, description="The seed of every random choice. One seed gives one result."
    )
    workers: Annotated[
        Annotated[int, Field(ge=1)] | Cluster | None,
        _must_be("a whole number of at least 1, or {scheduler: tcp://HOST:PORT}"),
    ] = Field(
        default=None,
        description="The number of processes; unless given, one for every core that may be used. "
        "Or a Dask cluster, as `{scheduler: tcp://host:8786}`.",
    )
    seeds: Annotated[
        tuple[Annotated[int, Field(ge=0)], ...],
        _must_be("a list of different whole numbers, such as [0, 1, 2]", _seeds),
    ] = Field(default=(), description="Run once with each of these seeds, in place of `seed`.")
    compare: Annotated[
        dict[Annotated[str, Field(pattern=r"^\w[\w .+-]{0,59}$")], dict[str, Any]],
        _must_be("different names of letters, digits and spaces, each with the settings that it changes", _variants),
    ] = Field(
        default={},
        description="Variants to run and compare, each a name with the settings that it changes. "
        "The others are compared with the first.",
    )

    @property
    def is_comparison(self) -> bool:
        return bool(self.seeds or self.compare)


Section = TypeVar("Section", bound=Settings)


def validated(model_class: type[Section], data: dict[str, Any], where: str | Callable[[Key], str]) -> Section:
    """Build settings from Python values, or raise an `InputError` about the first mistake.

    `where` opens the message: it names the source of the values, or gives that name for the key at fault.
    """
    try:
        return model_class.model_validate(data)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the spelling is what needs mending.
        mistake = min(error.errors(), key=lambda mistake: mistake["type"] == "missing")
    key = tuple(map(str, mistake["loc"]))
    raise InputError(f"{where if isinstance(where, str) else where(key)}: {_explain(model_class, key, mistake)}")


def _explain(model_class: type[Settings], key: Key, mistake: Mapping[str, Any]) -> str:
    name = repr(".".join(key)) if key else "the settings"
    known = dict(_described_keys(model_class))
    match mistake["type"]:
        case "missing":
            return f"{name} is missing. {known[key]}"
        case "extra_forbidden" | "invalid_key":
            beside = [other[-1] for other in known if other[:-1] == key[:-1]]
            misplaced = [".".join(other) for other in known if key[-1] in (other[-1], ".".join(other))]
            if misplaced:
                section, _, last = misplaced[0].rpartition(".")
                place = f"under {section!r}" if section else "at the top level"
                return f"unknown key {name}. Did you mean {last!r} {place}?"
            if len(alike := [other for other in beside if other[:3] == key[-1][:3]]) == 1:  # as in 'popsize'
                return f"unknown key {name}. Did you mean {alike[0]!r}?"
            return f"unknown key {name}. {did_you_mean(key[-1], beside)}"
        case "model_type":
            inside = ", ".join([repr(other[-1]) for other in known if other[:-1] == key][:3])
            return f"{name} must hold keys with values ({inside}, ...), not {_shown(mistake['input'])}."
    return f"{name} {mistake['msg'].removeprefix('Value error, ')}."


def _described_keys(model_class: type[Settings], section: Key = ()) -> Iterator[tuple[Key, str | None]]:
    for name, field in model_class.model_fields.items():
        yield (*section, name), field.description
        if type(field.annotation) is type(Settings):
            yield from _described_keys(field.annotation, (*section, name))
