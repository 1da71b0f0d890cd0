from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from neuroevo import InputError, load, run
from neuroevo.data.reader import read_table
from neuroevo.runs.predictions import predict_file
from neuroevo.tasks.forecast.autoregression import Autoregression, choose_framing
from neuroevo.tasks.forecast.framing import Framing, transforms_for
from neuroevo.tasks.forecast.series import Series
from neuroevo.tasks.table.folds import rolling_folds

NOISE = np.random.default_rng(0).normal(size=300)
MONTHS = pd.date_range("1990-01-31", periods=300, freq="ME")
SEASONAL = 50 + np.arange(300) / 2 + 8 * np.sin(np.arange(300) * np.pi / 6) + 0.3 * NOISE.cumsum()


def series(times, values=None, **extras):
    table = pd.DataFrame({"t": times, "y": NOISE[: len(times)] if values is None else values, **extras})
    return Series.of(table, list(table), "s.csv")


def forecast(folder, table, work=0.5, **task):
    table.to_csv(folder / "s.csv", index=False)
    task |= {"kind": "forecast", "data": folder / "s.csv", "time": "t", "target": "y"}
    return run({"task": task, "budget": {"work": work}, "workers": 1}, folder / "out")


@pytest.mark.parametrize(
    ("step", "season"),
    [("MS", 12), ("ME", 12), ("QS", 4), ("YE", 1), ("W", 52), ("4W", 13), ("D", 7), ("B", 5), ("h", 24), ("15min", 96)],
)
def test_the_calendar_goes_on_past_gaps_and_the_end(step, season):
    times = pd.date_range("2020-01-01", periods=64, freq=step)
    found = series(times[:60].delete([7, 30, 31]))
    assert found.calendar.season == season and np.flatnonzero(np.isnan(found.values)).tolist() == [7, 30, 31]
    assert (found.times(np.arange(64)) == times).all()


def test_numbers_are_times_too():
    assert series([1990, 1995, 2000, 2010]).times(np.array([5])).tolist() == [2015]
    assert series((1958 + np.arange(120) / 12).round(3)).times(np.array([120]))[0] == pytest.approx(1968, abs=1e-3)


def test_unsorted_and_repeated_rows_give_the_clean_series():
    order = [*np.random.default_rng(0).permutation(50), 3, 3]
    assert np.array_equal(series(MONTHS[order], NOISE[order]).values, series(MONTHS[:50]).values)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ([1, 2, 3, 4, 2], "row 4: the time 2 is also on row 1, with other values"),
        ([0, 2, 4, 6, 8, 10, 12, 15], "row 7: 15 lies between the series' steps of 2"),
        ([1, 2, 3, 4, 5, 10**12], "longest gap from 5 to"),
        ([1, 2, None], "row 2: the time 't' is empty"),
        (["a", "b"], "must hold dates or numbers"),
    ],
)
def test_times_that_make_no_series_are_named(times, message):
    with pytest.raises(InputError, match=message):
        series(times)


def test_validation_rows_come_after_training_rows():
    assert all(train.max() < held.min() for count in (20, 300, 9000) for train, held in rolling_folds(count))


@pytest.mark.parametrize("differenced", [False, True])
def test_a_forecast_knows_nothing_after_its_origin(differenced):
    gappy = np.where(np.arange(300) % 17 == 12, np.nan, SEASONAL)
    one = series(MONTHS, gappy, x=NOISE)
    later = np.arange(300) > 200
    other = replace(one, values=np.where(later, 1e3, gappy), extras={"x": np.where(later, 9, NOISE)})
    framing = Framing("square root", differenced, 12, 12, {"x": 6}).fitted(one.first(150))
    linear = Autoregression(framing, one.first(150))
    paths = [
        framing.forecast(lambda rows: linear(rows) + rows.mean(axis=1) / 99, s, np.array([200]), 6)
        for s in (one, other)
    ]
    assert np.array_equal(*paths) and np.isfinite(paths).all()


def test_the_framing_is_chosen_by_backtests():
    def chosen(values):
        framing = choose_framing(series(MONTHS, values), 6, 12, None, {}, transforms_for(values))
        return framing.transform, framing.differenced, framing.season

    assert chosen(NOISE)[:2] == ("none", False)
    assert chosen(np.arange(300) + NOISE / 9)[1]  # A line would do as well on the levels, and a network would not.
    assert chosen(SEASONAL - 100) == ("none", True, 12)
    assert chosen(np.exp(SEASONAL / 40)) == ("logarithm", True, 12)


@pytest.mark.slow
def test_from_a_series_to_a_forecast_and_on_to_newer_data(tmp_path):
    table = pd.DataFrame({"t": MONTHS, "y": SEASONAL})
    result = forecast(tmp_path, table[:260], horizon=6)
    ahead, errors = (
        pd.read_csv(tmp_path / "out/forecast.csv"),
        {n: s["test"]["loss"] for n, s in result.summary["scores"].items()},
    )
    assert list(ahead) == ["time", "prediction", "lower", "upper"] and ahead["time"].tolist() == [
        str(t.date()) for t in MONTHS[260:266]
    ]
    assert (ahead["upper"] - ahead["lower"]).round(9).is_monotonic_increasing and 0.6 < result.summary[
        "coverage"
    ] < 0.95
    assert errors["ensemble"] < min(errors["naive"], errors["seasonal naive"]) / 3
    model = load(tmp_path / "out")
    assert np.allclose(predict_file(model, tmp_path / "s.csv")["prediction"], ahead["prediction"])
    assert np.abs(model.predict(table[205:290])["prediction"] - SEASONAL[290:296]).max() < 2
    with pytest.raises(InputError, match="needs the last"):
        model.predict(table[:5])


def test_a_column_that_is_known_ahead_is_used(tmp_path):
    sale = np.roll(NOISE, 50) > 0.5
    table = pd.DataFrame(
        {"t": range(300), "y": np.where(np.arange(300) < 296, 10 * sale + NOISE / 9, np.nan), "sale": sale}
    )
    model = forecast(tmp_path, table, horizon=4, inputs=["sale"]).model
    assert np.abs(pd.read_csv(tmp_path / "out/forecast.csv")["prediction"] - 10 * sale[296:]).max() < 1
    with pytest.raises(InputError, match="needs 'sale' for the 4 steps ahead"):
        model.predict(table[:296])


def test_on_a_random_walk_nothing_beats_the_naive_forecast(tmp_path):
    result = forecast(tmp_path, pd.DataFrame({"t": range(300), "y": NOISE.cumsum()}))
    assert result.summary["answer"][1].startswith("Nothing beats the naive forecast")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "task"), [(np.full(40, 3.0), {}), (np.arange(25), {"test": 0}), (NOISE[:40], {"lags": 1})]
)
def test_plain_and_short_series_work(tmp_path, values, task):
    forecast(tmp_path, pd.DataFrame({"t": range(len(values)), "y": values}), 0.1, horizon=2, **task)
    predictions = pd.read_csv(tmp_path / "out/forecast.csv")["prediction"]
    assert np.allclose(
        predictions, values[-1] + np.diff(values).mean() * np.array([1, 2]), atol=3 * np.diff(values).std() + 0.05
    )


def test_too_short_a_series_is_refused(tmp_path):
    with pytest.raises(InputError, match="lower `horizon`"):
        forecast(tmp_path, pd.DataFrame({"t": range(50), "y": NOISE[:50]}), horizon=24)


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2020-01-06", periods=60, freq=pd.offsets.CustomBusinessDay(weekmask="1111110")),
        pd.date_range("2005-01-01", periods=60, freq="30D"),
        pd.date_range("2005-01-01", periods=60, freq="MS", tz="Europe/London"),
        pd.date_range("2021-03-01", periods=60, freq="B", tz="Europe/Berlin"),
    ],
)
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_days_keep_their_own_calendar(tmp_path, times, suffix):
    getattr(pd.DataFrame({"t": times[:50], "y": NOISE[:50]}), f"to_{suffix}")(
        path := tmp_path / f"s.{suffix}", index=False
    )
    found = Series.of(read_table(path, local_days=True), ["t", "y"], path)
    assert (found.times(np.arange(60)) == times.tz_localize(None)).all()


@pytest.mark.slow
def test_a_short_seasonal_series_with_a_late_zero_keeps_its_season(tmp_path):
    result = forecast(
        tmp_path,
        pd.DataFrame({"t": MONTHS[:48], "y": np.append(SEASONAL[:47] + 9 * NOISE[np.arange(47) % 12], 0)}),
        0.1,
        horizon=3,
    )
    assert result.model.framing.season == 12
