"""The settings of a targeting task."""

import datetime
import re
from typing import Annotated, Any, Literal

from pydantic import Field

from neuroevo.config.sections import Reading
from neuroevo.config.values import (
    Column,
    Count,
    FileName,
    Share,
    TaskSettings,
    must_be,
)


def _date(value: Any) -> Any:
    return datetime.date.fromisoformat(value) if isinstance(value, str) else value


def _window(value: Any) -> Any:
    if not re.fullmatch(r"[1-9]\d{0,3} *(day|week|month|quarter|year)s?", text := str(value).strip().lower()):
        raise ValueError("it is no span of time")
    return text


_CAMPAIGN = ("cost", "margin", "control", "max_letters")
_Date = Annotated[datetime.date, must_be("a date such as 2024-12-31", _date)]


class TargetingSettings(TaskSettings, Reading):
    """Choose whom to mail, from a log of gifts or purchases."""

    may_change = ("data", *_CAMPAIGN)
    decide_the_test = ("data", "id", "date", "amount", "window", "cost", "margin", "end", "test_as_of")
    for_predicting = (*Reading.model_fields, "mailings", "attributes", "end", "repeats", *_CAMPAIGN)

    kind: Literal["targeting"] = Field(description="The kind of task.")
    data: FileName = Field(description="The log, with a row for each gift.")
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
    mailings: FileName | None = Field(
        default=None, description="A log of past letters, with the `id` and `date` columns."
    )
    attributes: FileName | None = Field(default=None, description="A table with `id` and a row for each supporter.")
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
