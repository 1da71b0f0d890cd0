from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuroevo import InputError, load, resume, run
from neuroevo.runs.predictions import predict_file
from neuroevo.tasks.targeting.gifts import GiftLog
from neuroevo.tasks.targeting.model import Campaign
from neuroevo.tasks.targeting.periods import Window
from neuroevo.tasks.targeting.rfm import features

QUARTER, CUT_OFF = Window.parse("3 months"), date(2024, 6, 30)
GIFTS = """donor,date,amount
007,2024-06-30 23:59,10
007,2024-06-30 08:00,5
007,2024-01-02,20
007,2024-07-01,40
refunded,2024-05-01,30
refunded,2024-05-09,-30
undone,2024-05-01,0.3
undone,2024-05-01,-0.1
undone,2024-05-01,-0.2
zero,2024-05-01,0
zero,2024-09-30,7
zero,2024-10-01,100
late,2024-08-01,50
refunded,2024-08-01,-5
"""
MAILINGS = "donor,date\n007,2023-12-20\n007,2024-02-01\nrefunded,2024-06-01\nstranger,2024-03-01\nlate,2024-07-20\n"


def read(folder, gifts=GIFTS, mailings=MAILINGS):
    (folder / "g.csv").write_text(gifts)
    (folder / "m.csv").write_text(mailings)
    return GiftLog.read(folder / "g.csv", ("donor", "date", "amount"), folder / "m.csv")


def named(log):
    table = features(log, CUT_OFF, QUARTER)
    return table.set_axis(log.ids[table.index])


@pytest.mark.parametrize(
    ("window", "day", "end"),
    [
        ("3 months", "1997-09-30", "1997-12-31"),
        ("1 month", "2024-01-30", "2024-02-29"),
        ("1 year", "2023-02-28", "2024-02-29"),
        ("2 quarters", "2024-03-15", "2024-09-15"),
        ("2 weeks", "2024-04-30", "2024-05-14"),
    ],
)
def test_windows_follow_the_calendar(window, day, end):
    assert str(Window.parse(window).end_after(date.fromisoformat(day))) == end


@given(st.dates(date(1990, 1, 1), date(2030, 1, 1)), st.sampled_from(["1 month", "3 months", "1 year", "10 days"]))
def test_the_last_window_never_passes_the_end(end, text):
    window = Window.parse(text)
    assert 0 <= (end - window.end_after(window.cut_off_before(end))).days <= 3


def test_odd_rows_get_their_stated_treatment(tmp_path):
    table = named(log := read(tmp_path))
    assert table["gifts"].to_dict() == {"007": 2, "refunded": 1, "stranger": 0, "undone": 0, "zero": 0}
    assert table["total given"].to_dict() == {"007": 35, "refunded": 0, "stranger": 0, "undone": 0, "zero": 0}
    assert table.loc["007", ["days since last gift", "last gift", "days since first gift"]].tolist() == [0, 15, 180]
    assert table["refunds"]["refunded"] == 1 and np.isnan(table["days since last gift"]["zero"])
    assert table["response rate"].dropna().to_dict() == {"007": 0.5, "refunded": 0, "stranger": 0}
    assert table["mailings since last gift"].tolist() == [0, 1, 1, 0, 0]
    spend = dict(zip(log.ids, log.spend(CUT_OFF, QUARTER.end_after(CUT_OFF)), strict=True))
    assert spend == {"007": 40, "late": 50, "refunded": 0, "stranger": 0, "undone": 0, "zero": 7}


@pytest.mark.parametrize("seed", range(5))
def test_nothing_after_the_cut_off_moves_a_feature(tmp_path, seed):
    def with_another_future(text, ending):
        rng, (header, *rows) = np.random.default_rng(seed), text.splitlines()
        ids = ["007", "zero", "stranger", "00 new", "refunded"]
        future = [f"{rng.choice(ids)},2024-07-{rng.integers(1, 9):02}{ending(rng)}" for _ in range(20)]
        return "\n".join([header, *rng.permutation([row for row in rows if row.split(",")[1] < "2024-07"] + future)])

    gifts = with_another_future(GIFTS, lambda rng: f",{rng.integers(-50, 50)}")
    changed = named(read(tmp_path, gifts, with_another_future(MAILINGS, lambda rng: "")))
    pd.testing.assert_frame_equal(changed, named(read(tmp_path)), check_exact=True)


def test_the_cap_takes_the_best_and_breaks_ties_by_id():
    profits, held = np.array([1, 3, 1, np.nan, 1, -1, 0]), np.arange(7) == 1
    assert np.flatnonzero(Campaign(1, 1, 0, None, 0).choose(profits)).tolist() == [0, 1, 2, 4]
    assert np.flatnonzero(Campaign(1, 1, 0, 2, 0).choose(profits)).tolist() == [0, 1]
    assert np.flatnonzero(Campaign(1, 1, 0, 2, 0).choose(profits, held)).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("test_as_of=2024-10-15", "end on 2025-01-15, past the end of the log on 2024-12-31"),
        ("train_as_of=2024-08-01", "after the test's cut-off"),
        ("train_as_of=2010-01-01", "nothing to learn"),
        ("window=3 years", "too short"),
        ("window=3", "a span such as"),
        ("end=2026-01-01", "but the gifts run from"),
        ("amount=date", "named twice"),
    ],
)
def test_impossible_periods_are_refused(project, tmp_path, setting, message):
    with pytest.raises(InputError, match=message):
        run(project / "experiments/charity.yaml", tmp_path, [f"task.{setting}"])


@pytest.mark.slow
def test_from_a_log_to_a_list(project, tmp_path):
    data, people = project / "experiments/data", tmp_path / "people.csv"
    people.write_text(pd.read_csv(data / "charity_supporters.csv.gz").to_csv(index=False) + "=new,50,web\n")
    settings = ["budget.work=0.7", "workers=1", f"task.attributes={people}"]
    result = run(project / "experiments/charity.yaml", tmp_path / "out", settings)
    scores, letters = result.summary["scores"], pd.read_csv(tmp_path / "out/mailing_list.csv")
    assert scores["ensemble"]["test"]["profit"] > scores["mail everyone"]["test"]["profit"]
    deciles = pd.DataFrame(result.summary["deciles"])
    assert np.abs(deciles["expected response"] - deciles["response"]).mean() < 0.03
    assert list(letters) == ["donor", "score", "expected_profit", "mail", "control"] and letters["donor"].is_unique
    assert letters.iloc[-1].fillna("").tolist() == ["'=new", "", "", False, False]
    assert letters["expected_profit"][:-1].is_monotonic_decreasing
    assert ((letters["expected_profit"] > 0) == (letters["mail"] ^ letters["control"])).all()
    assert 0.03 < letters["control"].sum() / letters["mail"].sum() < 0.08
    assert (
        f"Mail {letters['mail'].sum():,} of" in result.summary["answer"][0]
        and "not uplift" in result.summary["answer"][-1]
    )

    model, gifts = load(tmp_path / "out"), data / "charity_gifts.csv.gz"
    with pytest.raises(InputError, match=r"--set task\.mailings=FILE"):
        predict_file(model, gifts)
    again = predict_file(model, gifts, overrides=[settings[-1], f"task.mailings={data}/charity_mailings.csv.gz"])
    assert again["mail"].equals(letters["mail"])
    resume(tmp_path / "out", ["task.max_letters=100"])
    assert pd.read_csv(tmp_path / "out/mailing_list.csv")["mail"].sum() == 100


def test_a_stray_late_gift_does_not_become_the_end(tmp_path):
    rows = "".join(f"{i % 50},{day.date()},5\n" for i, day in enumerate(pd.date_range("2022-01-01", "2022-12-31")))
    log = read(tmp_path, f"donor,date,amount\n{rows}007,2023-03-15,5\n")
    with pytest.raises(InputError, match="goes quiet after 2022-12-31"):
        log.end(None, QUARTER)
    assert log.end(date(2022, 12, 31), QUARTER) == date(2022, 12, 31)
