"""Logs of gifts as databases really export them."""

import string
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from neuroevo import InputError
from neuroevo.tasks.targeting.gifts import GiftLog
from neuroevo.tasks.targeting.periods import Window
from neuroevo.tasks.targeting.rfm import features

COLUMNS, END, QUARTER = ("who", "day", "paid"), date(2024, 12, 31), Window.parse("3 months")


def simulated(seed=0, rows=4000, people=600):
    rng = np.random.default_rng(seed)
    day = pd.Timestamp(END) - pd.to_timedelta(rng.integers(0, 730, rows), "D")
    log = pd.DataFrame({"who": rng.integers(people, size=rows), "day": day, "paid": rng.choice([10, 25, 50], rows)})
    return log.assign(who=log.who.map("M{:04}".format)).sort_values("day", ignore_index=True)


@pytest.fixture
def read(tmp_path):
    def read(gifts, mailings=None, attributes=None, **options):
        tables = {"gifts": gifts, "mailings": mailings, "attributes": attributes}
        paths = {name: tmp_path / f"{name}.csv" for name, table in tables.items() if table is not None}
        for name, path in paths.items():
            pd.DataFrame(tables[name]).to_csv(path, index=False)
        return GiftLog.read(paths.pop("gifts"), COLUMNS, **paths, **options)

    return read


def of(ids):
    return pd.DataFrame({"who": ids, "day": "2024-01-01", "paid": np.arange(1, len(ids) + 1)})


def assert_same(log, clean):
    pd.testing.assert_frame_equal(features(log, END, QUARTER), features(clean, END, QUARTER))


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(0, 700), st.integers(10, 730)), min_size=1, max_size=3), st.integers(0, 9))
def test_any_overlap_of_exports_gives_the_clean_total(read, stretches, seed):
    clean = simulated(seed)
    age = (pd.Timestamp(END) - clean.day).dt.days
    again = [clean[age.between(start, start + days)] for start, days in stretches]
    log = read(pd.concat([clean, *again]).sample(frac=1, random_state=seed))
    assert log.gifts.amount.sum() == pytest.approx(clean.paid.sum(), rel=0.005)
    assert "duplicates" in log.notes[0]


def test_honest_pairs_survive_inside_and_outside_an_overlap(read):
    clean = pd.concat([log := simulated(rows=12_000), log[::50]])
    assert read(clean).gifts.amount.sum() == clean.paid.sum() and not read(clean).notes
    recent = clean[clean.day >= "2024-06-01"]
    assert_same(read(pd.concat([clean, recent]).reset_index(names="row").assign(row=lambda t: t.index)), read(clean))


def test_monthly_exports_that_share_their_boundary_day(read):
    clean = simulated(rows=12_000, people=5000)
    assert_same(read(pd.concat([clean, clean[clean.day.dt.day == 1]])), read(clean))


@pytest.mark.parametrize("name", ["Transaction ID", "gift_id", "id"])
def test_a_transaction_id_settles_what_is_a_copy(read, name):
    twice = pd.concat([simulated()] * 2).assign(**{name: np.arange(8000)})
    assert read(twice).gifts.amount.sum() == twice.paid.sum()
    assert_same(read(pd.concat([twice, twice[::7]])), read(twice))


def test_an_order_of_many_lines_is_no_transaction_id(read):
    lines = pd.concat([log := simulated().assign(order_id=np.arange(4000)), log.assign(paid=3), log[::60]])
    assert read(lines).gifts.amount.sum() == lines.paid.sum()


def test_many_scattered_repeats_are_the_users_to_settle(read):
    clean = simulated().drop_duplicates()
    log = pd.concat([clean, clean[clean.day > "2024-10-01"][::3]])
    with pytest.raises(InputError, match=r"gifts.csv, line \d+: this row repeats .* Set task.repeats"):
        read(log)
    assert_same(read(log, repeats="drop"), read(clean))
    assert read(log, repeats="keep").gifts.amount.sum() == log.paid.sum()


def test_the_three_files_may_each_spell_and_repeat_as_they_like(read):
    gifts, letters = simulated(), simulated(1).drop(columns="paid")
    people = pd.DataFrame({"who": gifts.who.unique()}).assign(age=lambda t: t.index % 60)
    typed = gifts.who.mask(gifts.index % 9 == 0, gifts.who.str.replace("M", "m ") + "\u200b")
    log = read(
        gifts.assign(who=typed),
        pd.concat([letters, letters[2000:].assign(who=letters.who.str.lower())]),
        pd.concat([people, people[:50]]).assign(who=lambda t: "\u00a0" + t.who.str.lower()),
    )
    assert log.gifts.amount.sum() == gifts.paid.sum() and len(log.notes) == 3
    pd.testing.assert_frame_equal(
        *(features(one, END, QUARTER).set_axis(one.ids.str[-5:].str.strip("Mm \u200b")).sort_index()
          for one in (log, read(gifts, letters, people)))
    )  # fmt: skip


@pytest.mark.parametrize(
    "spellings",
    [("Ann.Lee@Mail.org", "aNN.lEE@mail.org"), ("JohnSmith", "johnsmith"), ("Jo McCoy", "JO  MCCOY"), ("12", "12.0")],
)
def test_the_commonest_spelling_stands_for_a_supporter(read, spellings):
    log = of([spellings[1], spellings[0], spellings[0], "other"])
    assert set(read(log).ids) == {spellings[0], "other"}
    assert len(read(log, merge_levels=False).ids) == 3


@pytest.mark.parametrize("prefix", ["", "0035000000"])
@pytest.mark.parametrize("letters", [string.ascii_letters, string.ascii_letters.swapcase()])
def test_keys_that_count_in_base_62_stay_apart(read, prefix, letters):
    digits = string.digits + letters
    ids = [prefix + digits[i // 62] + digits[i % 62] for i in range(1500)]
    assert sorted(read(of(ids)).ids) == sorted(ids)


def test_random_keys_stay_apart(read):
    ids = ["".join(key) for key in np.random.default_rng(0).choice(list(string.ascii_letters), (200, 6))]
    assert len(read(of([*ids, ids[0].swapcase(), ids[1].lower()])).ids) == 202


def test_zeros_that_a_spreadsheet_dropped_are_found_unless_they_tell_people_apart(read):
    log = read(of(["0012", "007", "7", "0345"]), attributes={"who": [12, 7, 345], "age": [30, 40, 50]})
    assert log.attributes.age.fillna(0).to_dict() == {"0012": 30, "007": 0, "0345": 50, "7": 40}


def test_two_rows_of_attributes_for_one_supporter_are_refused(read):
    with pytest.raises(InputError, match=r"line 3: 'AB' has a row already, as 'ab'.*merge_levels"):
        read(of(["ab"]), attributes={"who": ["ab", "AB"], "age": [30, 40]})


@pytest.mark.parametrize("nobody", ["", " ", "NA", "null", "Anonymous", "(unknown)", "-", "0", "-1", "999999"])
def test_gifts_from_nobody_are_counted_and_left_out(read, nobody):
    clean = simulated().assign(who=lambda t: t.who.str[1:].astype(int) + 1)
    log = read(pd.concat([clean, clean[:300].assign(who=nobody, day=pd.NaT)]))
    assert_same(log, read(clean))
    assert "line 4002" in log.notes[0] and "300 rows are left out as anonymous" in log.notes[0]


def test_a_supporter_may_have_the_number_0_or_999(read):
    assert len(read(of(np.arange(3000) % 1000)).ids) == 1000


def test_a_log_of_nobody_is_refused(read):
    with pytest.raises(InputError, match="no row has an id"):
        read(of(["", "n/a"]))
