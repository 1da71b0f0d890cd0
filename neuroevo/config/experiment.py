"""All the settings of an experiment."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union, get_args

from pydantic import AfterValidator, Field, WrapValidator

from neuroevo.config.sections import Budget, Execution, Search
from neuroevo.config.values import Settings, TaskSettings, as_name, as_names, may_be_empty, must_be, plain, shown
from neuroevo.errors import did_you_mean
from neuroevo.tasks.kinds import DEFAULT_KIND, TASKS

Baseline = Literal["Perceptron", "Adaline", "BackpropNetwork", "FuzzyARTMAP"]

MAX_GRID = 100
SETTINGS_OF = {name: kind.settings for name, kind in TASKS.items()}

if TYPE_CHECKING:
    _AnyTask = TaskSettings
else:
    _AnyTask = Union[*SETTINGS_OF.values()]


def kind_of(task: Any) -> Any:
    """Return the kind that settings name, whether or not there is such a kind."""
    return dict(task).get("kind", DEFAULT_KIND) if isinstance(task, Mapping | Settings) else DEFAULT_KIND


def _of_its_kind(task: Any, _: Callable[[Any], Any]) -> TaskSettings:
    """Check settings against their kind alone. A union would complain once for every kind."""
    if not isinstance(kind := kind_of(task), str) or kind not in SETTINGS_OF:
        raise ValueError(f"has the unknown kind {shown(kind)}. {did_you_mean(str(kind), SETTINGS_OF)}")
    return SETTINGS_OF[kind].model_validate(task)


def _dotted(changes: Any) -> Any:
    """Give settings dotted keys, however they were nested."""
    if not isinstance(changes := plain(changes or {}), dict):
        return changes
    nested = {name: inner for name, inner in changes.items() if isinstance(inner, dict) and "." not in str(name)}
    flat = {name: inner for name, inner in changes.items() if name not in nested}
    return flat | {f"{name}.{key}": item for name, inner in nested.items() for key, item in inner.items()}


def _variants(value: Any) -> Any:
    if not isinstance(value := value or {}, Mapping):
        return value
    variants = {as_name(name): _dotted(changes) for name, changes in value.items()}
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


def _in_files(search: Search) -> Search:
    if not all(isinstance(value, Path | None) for value in (search.toolbox, search.initial)):
        raise ValueError(
            "must name files, so that the run can be resumed: a function for `toolbox`, as in ops.py:build, and a run "
            "folder or a model file for `initial`"
        )
    return search


def _seeds(value: Any) -> Any:
    if isinstance(seeds := plain(value or ()), tuple) and len(set(map(repr, seeds))) < len(seeds):
        raise ValueError("a repeated seed would count twice")
    return seeds


class Experiment(Execution):
    """All that decides a run."""

    task: Annotated[_AnyTask, WrapValidator(_of_its_kind)] = Field(description="What to learn.")
    budget: Annotated[Budget, may_be_empty] = Field(default=Budget(), description="When to stop.")
    search: Annotated[Search, may_be_empty, AfterValidator(_in_files)] = Field(
        default=Search(), description="How to search."
    )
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
    grid: Annotated[
        dict[str, Any], must_be("settings, each with the values to try, such as {search.population: [24, 96]}", _dotted)
    ] = Field(
        default={},
        description="Settings, each with a list of values. Every combination is a variant to compare, with every "
        f"entry of `compare` if there are any: at most {MAX_GRID} in all.",
    )

    @property
    def is_comparison(self) -> bool:
        return bool(self.seeds or self.compare or self.grid)
