"""A value means the same in a DataFrame as in a file."""

from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuroevo.data.clock import seconds_in
from neuroevo.data.encoding import Encoder
from neuroevo.data.frame_text import read_frame
from neuroevo.data.reader import read_file, read_table
from neuroevo.data.target import Target
from neuroevo.errors import InputError

RNG = np.random.default_rng(0)
AMOUNTS = RNG.uniform(-5000, 90000, 60).round(2)
SECONDS = RNG.integers(0, 1440, 60) * 60
DAYS = pd.Timestamp("2023-01-01") + pd.to_timedelta(RNG.integers(0, 700, 60), "D")
CLOCKS = pd.to_datetime(SECONDS, unit="s")
SPELLINGS = {
    "plain": (AMOUNTS.astype(str), AMOUNTS),
    "dollars": ([f"${x:,.2f}" for x in AMOUNTS], AMOUNTS),
    "euros": ([f"{x:_.2f} €".replace(".", ",").replace("_", ".") for x in AMOUNTS], AMOUNTS),
    "kilograms": ([f"{x} kg" for x in AMOUNTS], AMOUNTS),
    "decimals": ([Decimal(str(x)) for x in AMOUNTS], AMOUNTS),
    "iso": (DAYS.strftime("%Y-%m-%d"), DAYS),
    "day first": (DAYS.strftime("%d.%m.%Y"), DAYS),
    "month first": (DAYS.strftime("%m/%d/%y"), DAYS),
    "month named": (DAYS.strftime("%d %b %Y"), DAYS),
    "date objects": (DAYS.date, DAYS),
    "clock": (CLOCKS.strftime("%H:%M"), SECONDS),
    "twelve hours": (CLOCKS.strftime("%I:%M %p"), SECONDS),
    "time objects": (CLOCKS.time, SECONDS),
    "durations": ([str(timedelta(seconds=3 * int(s))) for s in SECONDS], 3 * SECONDS),
    "hours and minutes": ([f"{s // 3600}h {s // 60 % 60}m" for s in SECONDS], SECONDS),
}


def features(train, new=None, **options):
    frame, reading = read_frame(pd.DataFrame({"x": train}))
    encoder = Encoder.fit(frame)
    return encoder.transform(frame if new is None else encoder.read(pd.DataFrame({"x": new}), ["x"], reading | options))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_text_gives_the_features_of_what_it_spells(spelling, tmp_path):
    texts, values = SPELLINGS[spelling]
    texts, expected = [*texts, "N/A"], features(pd.Series(values).reindex(range(61)))
    np.testing.assert_array_equal(features(texts), expected)
    np.testing.assert_array_equal(np.vstack([features(texts, [text]) for text in texts[-6:]]), expected[-6:])
    pd.DataFrame({"x": texts, "other": 1}).to_csv(tmp_path / "rows.csv", index=False)
    table = read_table(tmp_path / "rows.csv")[["x"]]
    np.testing.assert_array_equal(Encoder.fit(table).transform(table), expected)


def test_what_training_showed_settles_a_doubt_and_forces_nothing():
    days, euros = SPELLINGS["day first"][0], SPELLINGS["euros"][0]
    np.testing.assert_array_equal(features(days, ["01.02.2024"]), features(DAYS, [date(2024, 2, 1)]))
    np.testing.assert_array_equal(features(euros, ["1.250", 1.255]), features(AMOUNTS, [1250, 1.255]))
    np.testing.assert_array_equal(features(euros, ["1.5"]), features(AMOUNTS, [1.5]))
    np.testing.assert_array_equal(features(["950", "1,200", "12,500"]), features([950, 1200, 12500]))


def test_a_column_stays_the_quantity_that_it_was():
    percent = np.arange(20, 80)
    written = [f"{x}%" for x in percent]
    np.testing.assert_array_equal(features(written, [0.4, 0.25]), features(percent, [40, 25]))
    np.testing.assert_array_equal(features(percent / 100, ["40%"]), features(percent / 100, [0.4]))
    np.testing.assert_array_equal(features(["$5", "7", "$9.50"]), features([5, 7, 9.5]))
    with pytest.raises(InputError, match="it is in 'lb', and in training it was in 'kg'"):
        features(SPELLINGS["kilograms"][0], ["3 lb"])


def test_what_a_file_showed_holds_for_a_frame_and_the_reverse(tmp_path):
    frame = pd.DataFrame({"sent": DAYS.strftime("%d/%m/%Y"), "came": DAYS.strftime("%m/%d/%Y")})
    frame.to_csv(tmp_path / "rows.csv", index=False)
    (new := pd.DataFrame({"sent": ["01/02/2024"], "came": ["01/02/2024"]})).to_csv(tmp_path / "new.csv", index=False)
    file = read_file(tmp_path / "rows.csv")
    in_python = Encoder.fit(file.table).read(new, new.columns, {"learnt": file.learnt()})
    for table in (in_python, read_table(tmp_path / "new.csv", **read_frame(frame)[1])):
        assert table.iloc[0].dt.month.tolist() == [2, 1]


def test_an_ambiguous_date_follows_the_other_columns_or_is_refused():
    frame = pd.DataFrame({"due": ["01/02/2024", "01/03/2024"], "paid": ["25/02/2024", "02/03/2024"]})
    assert read_frame(frame)[0].due.dt.month.tolist() == [2, 3]
    with pytest.raises(InputError, match="'due', row 0: '01/02/2024' may have the day or the month first"):
        read_frame(frame[["due"]])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([*range(30), "many"], "row 30: 'many' is not a number"),
        ([*SPELLINGS["kilograms"][0], "3 lb"], "row 60: '3 lb' is not a number like the others"),
        ([*SPELLINGS["day first"][0], "31.02.2024"], "row 60: '31.02.2024' is not a date"),
        ([*SPELLINGS["clock"][0], "closed"], "row 60: 'closed' is not a time"),
        (["1:02:03", "59:30"], "row 1: '59:30' may count hours or minutes"),
    ],
)
def test_a_stray_value_is_named(values, message):
    with pytest.raises(InputError, match=message):
        features(values)


@pytest.mark.parametrize(
    "values", [["007", "012", "100"], ["1", "2", "3+"], ["1m", "3m", "1d"], pd.Categorical(["1", "2", "3"])], ids=str
)
def test_codes_stay_categories(values):
    assert Encoder.fit(read_frame(pd.DataFrame({"x": values}))[0]).kinds == {"x": "category"}


def test_a_periodic_column_is_judged_by_all_its_values():
    values = [str(i) if i % 3 == 0 else f"box {i}" for i in range(450)]
    assert Encoder.fit(read_frame(pd.DataFrame({"x": values * 3}))[0]).kinds == {"x": "category"}


@given(st.times())
def test_any_time_of_day_is_its_seconds_since_midnight(moment):
    whole = 3600 * moment.hour + 60 * moment.minute + moment.second
    assert seconds_in(str(moment)) == pytest.approx(whole + moment.microsecond / 1e6)
    assert seconds_in(f"{moment:%I:%M:%S %p}") == seconds_in(f"{moment:%H:%M:%S}+02:00") == whole


@given(st.timedeltas(timedelta(days=-900), timedelta(days=900)))
def test_any_duration_is_its_seconds(duration):
    for text in (str(duration), str(pd.Timedelta(duration)), pd.Timedelta(abs(duration)).isoformat()):
        assert seconds_in(text) == pytest.approx(
            abs(duration).total_seconds() if "T" in text else duration.total_seconds()
        )


@pytest.mark.parametrize("text", ["", "12", "3:1", "12:60", "09:00-17:00", "P1M", "5 km", "PT", "12Z"])
def test_what_is_no_time(text):
    assert seconds_in(text) is None


def test_times_as_a_target_are_amounts():
    assert Target.fit(pd.Series(CLOCKS.strftime("%H:%M"), dtype="category")).mean == pytest.approx(SECONDS.mean())
    assert Target.fit(pd.Series([time(9), time(12), time(18)])).problem == "multiclass"


LEVELS = st.sampled_from(["north", "North", "NORTH ", "new  york", "New York", "caf\u00e9", "cafe\u0301", "?", "east"])


@given(known=st.sets(LEVELS.map(str.strip), min_size=3), new=st.lists(LEVELS, min_size=1), merge=st.booleans())
def test_a_level_is_found_as_in_a_file(known, new, merge, tmp_path_factory):
    encoder, new = Encoder.fit(pd.DataFrame({"x": sorted(known - {"cafe\u0301"})})), pd.DataFrame({"x": new, "n": 1})
    new.to_csv(path := tmp_path_factory.mktemp("levels") / "new.csv", index=False)
    np.testing.assert_array_equal(
        encoder.transform(encoder.read(new, ["x"], {"merge_levels": merge})),
        encoder.transform(read_table(path, expect=["x"], levels=encoder.spellings, merge_levels=merge)),
    )


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_spellings_of_a_level_become_the_commonest_unless_declared(dtype, caplog):
    frame = pd.DataFrame({"x": ["Yes", "yes", "yes ", "yes", "No", None]}, dtype=dtype)
    assert Encoder.fit(read_frame(frame)[0]).spellings == {"x": ("No", "yes")}
    assert "'Yes' is read as 'yes'" in caplog.text and frame.x[0] == "Yes"
    assert len(Encoder.fit(read_frame(frame, ["x"])[0]).spellings["x"]) == 4
