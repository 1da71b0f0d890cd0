"""The sections of an experiment that all tasks share."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, WithJsonSchema

from neuroevo.config.values import (
    Count,
    Duration,
    Settings,
    Switch,
    as_name,
    as_names,
    as_span,
    must_be,
)


class Reading(Settings):
    """How the files of a task are read."""

    decimal: Annotated[Literal[".", ","] | None, must_be("'.' or ','")] = Field(
        default=None, description="The decimal mark, `.` or `,`; detected unless given."
    )
    date_order: Annotated[Literal["dmy", "mdy"] | None, must_be("'dmy' or 'mdy'")] = Field(
        default=None, description="How to read a date such as 03/04/2025, `dmy` or `mdy`; detected unless given."
    )
    merge_levels: Switch = Field(
        default=True,
        description="Treat spellings of a category or a supporter's id that differ only in case or spacing as one.",
    )

    def reading(self) -> dict[str, Any]:
        return self.model_dump(include=set(Reading.model_fields))


DEFAULT_WORK = 10.0
MAX_HIDDEN_LAYERS, MAX_POPULATION, MAX_WORKERS, MAX_WIDTH = 8, 10_000, 1024, 512
Ablation = Literal["inheritance", "crossover", "curves", "derived_inputs", "pruning", "distillation", "cma"]
_Depth = Annotated[int, Field(ge=0, le=MAX_HIDDEN_LAYERS)]
_Width = Annotated[int, Field(ge=1, le=MAX_WIDTH)]
_FILE = WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "null"}]})


def _toolbox(value: Any) -> Any:
    if value is None or hasattr(value, "unregister"):
        return value
    if not isinstance(value, str | Path) or not re.search(r"\.py:\w+$", str(value)):
        raise ValueError("name the file and the function")
    return Path(value)


def _initial(value: Any) -> Any:
    if value is None or hasattr(value, "front") or hasattr(value, "model_"):
        return value
    if not isinstance(name := as_name(value), str | Path) or not name:
        raise ValueError("an estimator must be fitted first")
    return Path(name)


class Budget(Settings):
    """When to stop: at the first limit reached. Limits are totals across resumes."""

    time: Duration | None = Field(
        default=None, description="Searching time, in seconds or as in `90s`, `15m`, `1h30m`, `2 hours`, `1d`."
    )
    generations: Count | None = Field(default=None, description="The number of generations.")
    evaluations: Count | None = Field(default=None, description="The number of evaluations.")
    work: Annotated[Annotated[float, Field(gt=0)] | None, must_be("a number above 0")] = Field(
        default=None,
        description="Effort, counted so that a run repeats exactly; one unit is about a second of one current core. "
        f"With no limit named, it is {DEFAULT_WORK:g}.",
    )
    target: Annotated[float | None, must_be("a number")] = Field(
        default=None, description="The validation loss to reach, or an agent's fitness."
    )
    patience: Count | None = Field(default=None, description="The number of generations without improvement.")

    def limits(self) -> dict[str, float]:
        """Return the limits in force: those that are named, or else the default amount of work."""
        return self.model_dump(exclude_none=True) or {"work": DEFAULT_WORK}


class Search(Settings):
    """How networks are searched for."""

    method: Annotated[
        Literal["ga", "random", "anneal", "grow_prune"], must_be("'ga', 'random', 'anneal' or 'grow_prune'")
    ] = Field(
        default="ga",
        description="`ga` for the genetic algorithm, `random` to draw every network afresh, `anneal` for simulated "
        "annealing, or `grow_prune` for greedy growing and pruning.",
    )
    population: Annotated[
        int, Field(ge=2, le=MAX_POPULATION), must_be(f"a whole number from 2 to {MAX_POPULATION:,}")
    ] = Field(default=24, description="The number of networks in a generation.")
    hidden_layers: Annotated[
        tuple[_Depth, _Depth],
        must_be(f"a whole number from 0 to {MAX_HIDDEN_LAYERS}, or two such as [fewest, most]", as_span),
    ] = Field(default=(0, 4), description="The fewest and the most hidden layers, or one number for exactly that many.")
    width: Annotated[
        tuple[_Width, _Width], must_be(f"a whole number from 1 to {MAX_WIDTH}, or two such as [fewest, most]", as_span)
    ] = Field(default=(1, MAX_WIDTH), description="The fewest and the most units in a hidden layer.")
    activations: Annotated[tuple[str, ...], must_be("one or more names, such as [relu, tanh]", as_names)] = Field(
        default=(), description="The activations that hidden layers may have; the usual ones unless given."
    )
    skip: Switch = Field(default=True, description="Whether connections may skip layers.")
    crossover_rate: Annotated[float, Field(ge=0, le=1), must_be("a number from 0 to 1")] = Field(
        default=0.5, description="The probability that an offspring has two parents."
    )
    toolbox: Annotated[Any, must_be("a function that returns a toolbox, as in ops.py:build", _toolbox), _FILE] = Field(
        default=None, description="A function that returns your own DEAP toolbox, as in `ops.py:build`."
    )
    initial: Annotated[Any, must_be("a run folder or a model", _initial), _FILE] = Field(
        default=None, description="A run folder or a model, whose networks join the first generation."
    )
    backprop: Annotated[bool | Literal["final"], must_be("true, false or 'final'")] = Field(
        default=True,
        description="Backpropagate in every evaluation (`true`), to fine-tune the front (`final`) or never (`false`).",
    )
    max_parameters: Count | None = Field(
        default=None, description="Make the model the best single network of at most this size."
    )
    without: Annotated[
        tuple[Ablation, ...], must_be(f"one or more of {', '.join(map(repr, get_args(Ablation)))}", as_names)
    ] = Field(
        default=(),
        description=f"Parts to switch off, to measure their worth: {', '.join(f'`{a}`' for a in get_args(Ablation))}.",
    )


class Cluster(Settings):
    """The workers of a Dask scheduler."""

    scheduler: Annotated[str, Field(pattern=r"^(tcp|tls)://[\w.:\[\]-]+:\d{1,5}$")]


class Execution(Settings):
    """What every search takes, in a file or from Python."""

    seed: Annotated[int, Field(ge=0), must_be("a whole number of at least 0")] = Field(
        default=0, description="The seed of every random choice. One seed gives one result."
    )
    workers: Annotated[
        Annotated[int, Field(ge=1, le=MAX_WORKERS)] | Cluster | None,
        must_be(f"a whole number from 1 to {MAX_WORKERS}, or {{scheduler: tcp://HOST:PORT}}"),
    ] = Field(
        default=None,
        description="The number of processes; unless given, one for every core that may be used. "
        "Or a Dask cluster, as `{scheduler: tcp://host:8786}`.",
    )
