"""The settings of each kind of task."""

import datetime
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from neuroevo.config.values import (
    Column,
    Columns,
    Count,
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

MAX_UNITS, MAX_STEPS = 100_000, 1_000
_Path = Annotated[File, must_be("a file name", as_path)]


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


class TableTask(Reading):
    """Predict one column of a table from the others."""

    kind: Literal["table"] = Field(default="table", description="The kind of task.")
    data: _Path = Field(description="The file that holds the table.")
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
    costs: Annotated[
        dict[Label, dict[Label, float]] | tuple[tuple[float, ...], ...] | None,
        must_be("true labels, each with the cost of predicting other labels, such as {bad: {good: 5}, good: {bad: 1}}"),
    ] = Field(
        default=None,
        description="By true label, then by predicted label; or as rows of numbers, with the labels in sorted order. "
        "A mistake that is not named costs 1. The class of least expected cost is predicted.",
    )
    validation: Annotated[Share | None, must_be("a share from 0 to below 1")] = Field(
        default=None,
        description="The share of training rows that networks are selected on; automatic unless given. "
        "0 selects on the training rows themselves, as suits a truth table.",
    )
    refit: Switch = Field(default=False, description="After scoring, train the result on the test rows too.")


def _date(value: Any) -> Any:
    return datetime.date.fromisoformat(value) if isinstance(value, str) else value


def _window(value: Any) -> Any:
    if not re.fullmatch(r"[1-9]\d{0,3} *(day|week|month|quarter|year)s?", text := str(value).strip().lower()):
        raise ValueError("it is no span of time")
    return text


_Date = Annotated[datetime.date, must_be("a date such as 2024-12-31", _date)]


class TargetingTask(Reading):
    """Choose whom to mail, from a log of gifts or purchases."""

    kind: Literal["targeting"] = Field(description="The kind of task.")
    data: _Path = Field(description="The log, with a row for each gift.")
    id: Column = Field(description="The column that says who gave.")
    date: Column = Field(description="The column that says when.")
    amount: Column = Field(description="The column that says how much. A refund is negative.")
    window: Annotated[str, must_be("a span such as 30 days, 6 weeks, 3 months or 1 year", _window)] = Field(
        description="How long after a letter a gift counts as a response, such as `3 months`."
    )
    cost: Annotated[float, Field(ge=0), must_be("a number of 0 or more")] = Field(description="The cost of one letter.")
    margin: Annotated[float, Field(gt=0, le=1), must_be("a share above 0 and at most 1")] = Field(
        default=1.0, description="The share of an amount that is profit."
    )
    mailings: _Path | None = Field(default=None, description="A log of past letters, with the `id` and `date` columns.")
    attributes: _Path | None = Field(default=None, description="A table with `id` and a row for each supporter.")
    repeats: Annotated[Literal["auto", "drop", "keep"], must_be("'auto', 'drop' or 'keep'")] = Field(
        default="auto",
        description="What to do with a row that repeats the id, date and amount of another: `drop`, `keep`, or `auto` "
        "to drop those that come from overlapping exports.",
    )
    end: _Date | None = Field(default=None, description="The log's last whole day; that of its last gift unless given.")
    test_as_of: _Date | None = Field(
        default=None, description="The test's cut-off; a window before `end` unless given."
    )
    train_as_of: _Date | None = Field(default=None, description="The cut-off for training; a window before that.")
    control: Annotated[Share, must_be("a share from 0 to below 1")] = Field(
        default=0.0, description="The share of those worth mailing who are held back at random, to measure uplift."
    )
    max_letters: Count | None = Field(default=None, description="The most letters to send.")


class ForecastTask(Reading):
    """Forecast a series from its own past."""

    kind: Literal["forecast"] = Field(description="The kind of task.")
    data: _Path = Field(description="The file that holds the series, with a row for each time.")
    time: Column = Field(description="The column of dates or numbers that orders the rows.")
    target: Column = Field(description="The column to forecast.")
    horizon: Annotated[int, Field(ge=1, le=MAX_STEPS), must_be(f"a whole number from 1 to {MAX_STEPS:,}")] = Field(
        default=1, description="How many steps ahead."
    )
    inputs: Columns = Field(default=(), description="Further columns of numbers or true and false to forecast from.")
    test: Annotated[Share | Count, must_be("a share from 0 to below 1, or a number of steps")] = Field(
        default=0.2,
        description="How much of the series' end is held out for the backtest: a share or a number of steps.",
    )
    season: Count | None = Field(
        default=None, description="The steps in a cycle, or 1 for none; follows from dates unless given."
    )
    lags: Annotated[int, Field(ge=1, le=MAX_STEPS), must_be(f"a whole number from 1 to {MAX_STEPS:,}")] | None = Field(
        default=None, description="The furthest lag that networks may read; chosen by validation unless given."
    )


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


Task = TableTask | TargetingTask | ForecastTask | ControlTask | CustomTask
TASKS: dict[str, type[Task]] = {get_args(task.model_fields["kind"].annotation)[0]: task for task in get_args(Task)}


def kind_of(task: Any) -> Any:
    """Return the kind that settings name, whether or not there is such a kind."""
    return dict(task).get("kind", "table") if isinstance(task, Mapping | Settings) else "table"


def of_its_kind(task: Any, _: Callable[[Any], Any]) -> Task:
    """Check settings against their kind alone. A union would complain once for every kind."""
    if not isinstance(kind := kind_of(task), str) or kind not in TASKS:
        raise ValueError(f"has the unknown kind {shown(kind)}. {did_you_mean(str(kind), TASKS)}")
    return TASKS[kind].model_validate(task)
