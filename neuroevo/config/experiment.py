"""The settings of an experiment, beside those of its task."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, WrapValidator

from neuroevo.config.tasks import Task, of_its_kind
from neuroevo.config.values import Count, Duration, Settings, as_name, as_names, as_span, may_be_empty, must_be, plain

DEFAULT_WORK = 10.0
MAX_HIDDEN_LAYERS, MAX_POPULATION, MAX_WORKERS = 8, 10_000, 1024

Ablation = Literal["inheritance", "crossover", "curves", "pruning", "distillation", "cma"]
Baseline = Literal["Perceptron", "Adaline", "BackpropNetwork", "FuzzyARTMAP"]
_Depth = Annotated[int, Field(ge=0, le=MAX_HIDDEN_LAYERS)]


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


def _variants(value: Any) -> Any:
    """Give each variant's settings dotted keys, however they were nested."""

    def dotted(changes: Any) -> Any:
        if not isinstance(changes := plain(changes or {}), dict):
            return changes
        nested = {name: inner for name, inner in changes.items() if isinstance(inner, dict) and "." not in str(name)}
        flat = {name: inner for name, inner in changes.items() if name not in nested}
        return flat | {f"{name}.{key}": item for name, inner in nested.items() for key, item in inner.items()}

    if not isinstance(value := value or {}, Mapping):
        return value
    variants = {as_name(name): dotted(changes) for name, changes in value.items()}
    if len({str(name).casefold() for name in variants}) < len(value):
        raise ValueError("each name is a folder's, and some systems ignore case")
    return variants


def _baselines(value: Any) -> Any:
    """Take any case and underscores, and pass over the baselines that are always there."""
    known = {name.lower(): name for name in get_args(Baseline)} | {"backprop": "BackpropNetwork"}
    names = (re.sub(r"[ _-]", "", str(name)).lower() for name in as_names(value))
    return tuple(
        dict.fromkeys(
            known.get(name, name)
            for name in names
            if name not in ("constant", "linear", "randomforest", "gradientboosting")
        )
    )


def _seeds(value: Any) -> Any:
    if isinstance(seeds := plain(value or ()), tuple) and len(set(map(repr, seeds))) < len(seeds):
        raise ValueError("a repeated seed would count twice")
    return seeds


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


class Experiment(Execution):
    """All that decides a run."""

    task: Annotated[Task, WrapValidator(of_its_kind)] = Field(description="What to learn.")
    budget: Annotated[Budget, may_be_empty] = Field(default=Budget(), description="When to stop.")
    search: Annotated[Search, may_be_empty] = Field(default=Search(), description="How to search.")
    baselines: Annotated[
        tuple[Baseline, ...], must_be(f"one or more of {', '.join(get_args(Baseline))}", _baselines)
    ] = Field(
        default=(),
        description="For a table, classic networks to score beside the constant, linear and tree baselines: "
        f"{', '.join(f'`{name}`' for name in get_args(Baseline))}.",
    )
    seeds: Annotated[
        tuple[Annotated[int, Field(ge=0)], ...],
        must_be("a list of different whole numbers, such as [0, 1, 2]", _seeds),
    ] = Field(default=(), description="Run once with each of these seeds, in place of `seed`.")
    compare: Annotated[
        dict[Annotated[str, Field(pattern=r"^\w[\w .+-]{0,59}$")], dict[str, Any]],
        must_be("different names of letters, digits and spaces, each with the settings that it changes", _variants),
    ] = Field(
        default={},
        description="Variants to run and compare, each a name with the settings that it changes. "
        "The others are compared with the first.",
    )

    @property
    def is_comparison(self) -> bool:
        return bool(self.seeds or self.compare)
