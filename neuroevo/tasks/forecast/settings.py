"""The settings of a forecast task."""

from typing import Annotated, Literal

from pydantic import Field

from neuroevo.config.sections import Reading
from neuroevo.config.values import (
    Column,
    Columns,
    Count,
    FileName,
    Share,
    TaskSettings,
    must_be,
)

MAX_STEPS = 1_000


class ForecastSettings(TaskSettings, Reading):
    """Forecast a series from its own past."""

    may_change = ("data",)
    decide_the_test = ("data", "time", "target", "horizon", "test")
    for_predicting = tuple(Reading.model_fields)

    kind: Literal["forecast"] = Field(description="The kind of task.")
    data: FileName = Field(description="The file that holds the series, with a row for each time.")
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
