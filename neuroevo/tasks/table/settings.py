"""The settings of a table task."""

from typing import Annotated, Literal

from pydantic import Field

from neuroevo.config.sections import Reading
from neuroevo.config.values import (
    Column,
    Columns,
    File,
    FileName,
    Label,
    Share,
    Switch,
    TaskSettings,
    as_share_or_path,
    must_be,
)


class TableSettings(TaskSettings, Reading):
    """Predict one column of a table from the others."""

    may_change = ("data", "refit", "costs")
    decide_the_test = ("data", "target", "problem", "test", "weight", "group", "time")
    for_predicting = tuple(Reading.model_fields)
    takes_baselines = True

    kind: Literal["table"] = Field(default="table", description="The kind of task.")
    data: FileName = Field(description="The file that holds the table.")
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
