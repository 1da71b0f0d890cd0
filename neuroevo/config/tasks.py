"""The settings of each kind of task."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from neuroevo.config.values import (
    Column,
    Columns,
    Duration,
    File,
    Label,
    Settings,
    Share,
    Switch,
    as_path,
    as_share_or_path,
    must_be,
    shown,
)
from neuroevo.errors import did_you_mean

MAX_UNITS = 100_000


class Reading(Settings):
    """How the files of a task are read."""

    decimal: Annotated[Literal[".", ","] | None, must_be("'.' or ','")] = Field(
        default=None, description="The decimal mark, `.` or `,`; detected unless given."
    )
    date_order: Annotated[Literal["dmy", "mdy"] | None, must_be("'dmy' or 'mdy'")] = Field(
        default=None, description="How to read a date such as 03/04/2025, `dmy` or `mdy`; detected unless given."
    )
    merge_levels: Switch = Field(
        default=True, description="Treat a category's spellings that differ only in case or spacing as one level."
    )


class TableTask(Reading):
    """Predict one column of a table from the others."""

    kind: Literal["table"] = Field(default="table", description="The kind of task.")
    data: Annotated[File, must_be("a file name", as_path)] = Field(description="The file that holds the table.")
    target: Column = Field(description="The column to predict.")
    problem: Annotated[
        Literal["auto", "classification", "regression"], must_be("'auto', 'classification' or 'regression'")
    ] = Field(default="auto", description="`classification`, `regression`, or `auto` to tell from the target.")
    test: Annotated[Share | File, must_be("a share from 0 to below 1, or a file name", as_share_or_path)] = Field(
        default=0.2, description="The share of rows held out for the final score, a file of such rows, or 0 for none."
    )
    ignore: Columns = Field(default=(), description="Columns to leave out.")
    categorical: Columns = Field(default=(), description="Columns that are categories, whatever they look like.")
    weight: Column | None = Field(default=None, description="The column that holds each row's weight.")
    group: Column | None = Field(default=None, description="Rows that share this column's value are never split up.")
    time: Column | None = Field(default=None, description="Split by this column, and score on the latest rows.")
    positive: Annotated[Label | None, must_be("one of the target's labels")] = Field(
        default=None, description="The label that counts as positive when there are two classes."
    )
    class_weight: Annotated[
        Literal["balanced"] | Annotated[dict[Label, Annotated[float, Field(ge=0)]], Field(min_length=1)] | None,
        must_be("'balanced', or labels with weights of 0 or more, such as {yes: 5, no: 1}"),
    ] = Field(default=None, description="`balanced` to weigh all classes equally, or a weight for each label.")
    validation: Annotated[Share | None, must_be("a share from 0 to below 1")] = Field(
        default=None,
        description="The share of training rows that networks are selected on; automatic unless given. "
        "0 selects on the training rows themselves, as suits a truth table.",
    )
    refit: Switch = Field(default=False, description="After scoring, train the result on the test rows too.")


def _function(value: Any) -> Any:
    if not re.fullmatch(r".+\.py:[^\W\d]\w*", as_path(value)):
        raise ValueError("it names no function")
    return value


# With its name, a function is a path like any other, and is found from the experiment's folder.
Function = Annotated[File, must_be("a Python file and a function in it, such as game.py:play", _function)]
_Units = Annotated[int, Field(ge=1, le=MAX_UNITS), must_be(f"a whole number from 1 to {MAX_UNITS:,}")]


class AgentTask(Settings):
    """What every search for an agent takes."""

    recurrent: Switch = Field(default=False, description="Give networks a memory of earlier steps.")
    noisy: Switch = Field(default=True, description="`false` says that one episode gives a network's exact fitness.")
    timeout: Duration = Field(default=120, description="An episode that takes longer is ended, and counts as failed.")


class Interface(AgentTask):
    """What a fitness function of the user's own needs besides."""

    inputs: _Units = Field(description="The number of inputs of a network.")
    outputs: _Units = Field(description="The number of its outputs.")


class ControlTask(AgentTask):
    """Evolve an agent for a Gymnasium environment."""

    kind: Literal["control"] = Field(description="The kind of task.")
    env: Annotated[str, Field(min_length=1), must_be("an environment's name, such as CartPole-v1")] = Field(
        description="The environment's name, as `gymnasium.make` takes it."
    )
    options: Annotated[
        dict[str, bool | int | float | str | None], must_be("names with plain values, such as {continuous: true}")
    ] = Field(default={}, description="Further arguments of `gymnasium.make`.")


class CustomTask(Interface):
    """Evolve an agent for a fitness function in a Python file."""

    kind: Literal["custom"] = Field(description="The kind of task.")
    fitness: Function = Field(description="`FILE.py:NAME` of `fitness(network, rng)`. Higher is better.")
    solved: Function | None = Field(default=None, description="`solved(network)`, which ends the search if it is true.")
    frames: Function | None = Field(
        default=None, description="`frames(network, rng)`, which yields the pictures of an episode for `replay`."
    )


Task = TableTask | ControlTask | CustomTask
TASKS: dict[str, type[Task]] = {"table": TableTask, "control": ControlTask, "custom": CustomTask}


def kind_of(task: Any) -> Any:
    """Return the kind that settings name, whether or not there is such a kind."""
    return dict(task).get("kind", "table") if isinstance(task, Mapping | Settings) else "table"


def of_its_kind(task: Any, _: Callable[[Any], Any]) -> Task:
    """Check settings against their kind alone. A union would complain once for every kind."""
    if not isinstance(kind := kind_of(task), str) or kind not in TASKS:
        raise ValueError(f"has the unknown kind {shown(kind)}. {did_you_mean(str(kind), TASKS)}")
    return TASKS[kind].model_validate(task)
