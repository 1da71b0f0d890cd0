"""What must not sway a campaign: windfalls, attributes that know the future, and a log that is cut short."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from neuroevo import InputError, load, run
from neuroevo.runs.predictions import predict_file
from neuroevo.tasks.targeting.baselines import baselines
from neuroevo.tasks.targeting.gifts import GiftLog
from neuroevo.tasks.targeting.hindsight import hindsight
from neuroevo.tasks.targeting.periods import Window
from neuroevo.tasks.targeting.problem import periods

COLUMNS, QUARTER = ("who", "day", "paid"), Window.parse("3 months")
TRAIN, TEST, END = date(2024, 6, 30), date(2024, 9, 30), date(2024, 12, 31)


def simulated(seed=0, days=1461, spread=0.7, people=1500):
    """Return gifts, and the fixed traits behind them."""
    rng = np.random.default_rng(seed)
    traits = pd.DataFrame({"rate": rng.gamma(1.5, 1.2, people), "level": rng.lognormal(3, spread, people)})
    who = np.repeat(np.arange(people), rng.poisson(traits.rate * days / 365))
    day = pd.Timestamp(END) - pd.to_timedelta(rng.integers(0, days, len(who)), "D")
    paid = (traits.level.to_numpy()[who] * rng.lognormal(0, 0.3, len(who))).round(2)
    return pd.DataFrame({"who": who, "day": day, "paid": paid}), traits


def with_rows(gifts, who, days, paid):
    return pd.concat([gifts, pd.DataFrame({"who": who, "day": pd.to_datetime(days), "paid": paid})])


def saved(table, path):
    table.to_csv(path, index=False)
    return path


@pytest.fixture
def read(tmp_path):
    return lambda gifts: GiftLog.read(saved(gifts, tmp_path / "gifts.csv"), COLUMNS)


@pytest.mark.parametrize("day", ["2022-03-03", "2024-08-08", "2024-11-11"])
@pytest.mark.parametrize("amounts", [[1e6], [-1e6], np.geomspace(2e4, 1e6, 8)])
def test_windfalls_move_no_total(read, day, amounts):
    gifts = simulated()[0]
    odd = with_rows(gifts, gifts.who.unique()[: len(amounts)], day, amounts)
    for usual, other in zip(*(periods(read(log), TRAIN, TEST, QUARTER) for log in (gifts, odd)), strict=True):
        assert other.spend.sum() == pytest.approx(usual.spend.sum(), rel=0.08)
        assert usual.windfalls.empty and not other.excess.any()


def test_a_heavy_tail_is_no_windfall(read):
    assert all(p.windfalls.empty for p in periods(read(simulated(spread=1.5)[0]), TRAIN, TEST, QUARTER))


def test_a_major_donor_counts_in_full_but_teaches_nothing_about_others(read):
    gifts = with_rows(simulated()[0], 9000, pd.date_range("2022-02-01", END, freq="3MS"), 20_000)
    train, test = periods(read(gifts), TRAIN, TEST, QUARTER)
    assert test.spend.max() == 20_000 and train.ordinary.max() < 2000
    assert np.count_nonzero(test.excess) == 1 and test.excess.max() + test.ceiling.generous == pytest.approx(20_000)


def with_attributes(log, table):
    return replace(log, attributes=table.reindex(log.ids.astype(int)).set_axis(log.ids))


@pytest.mark.parametrize("days", [400, 2500])
def test_attributes_that_know_the_future_are_found_and_fixed_traits_are_not(read, days):
    gifts, traits = simulated(days=days)
    each, rng = gifts.groupby("who"), np.random.default_rng(1)
    idle = (pd.Timestamp(END) - each.day.max()).dt.days
    leaks = {
        "last gift": each.day.max(),
        "renewal": each.day.max() + pd.Timedelta(days=365),
        "lifetime total": each.paid.sum(),
        "total with older gifts": each.paid.sum() + traits.level * rng.poisson(traits.rate * 3) * (traits.index % 2),
        "gift count": each.size(),
        "last amount": gifts.sort_values("day").groupby("who").paid.last(),
        "lapsed": idle > 270,
        "status": pd.cut(idle, [-1, 120, 365, 9999], labels=["active", "cooling", "lapsed"]),
        "autumn appeal": gifts[gifts.day > "2024-10-01"].groupby("who").paid.sum(),
    }
    born = pd.Series(pd.Timestamp("1950-01-01") + pd.to_timedelta(rng.integers(0, 15_000, len(traits)), "D"))
    fixed = {
        "joined": each.day.min(),
        "born": born.mask(born.index == 3, pd.Timestamp("2049-01-01")),
        "member": traits.rate > 2,
        "region": pd.Series(rng.choice(list("NESW"), len(traits))),
    }
    log = with_attributes(read(gifts), traits.assign(**leaks, **fixed))
    assert set(hindsight(log, TRAIN, END, QUARTER)) == set(leaks)


def test_every_baseline_expects_more_of_those_who_give_more(read):
    gifts, traits = simulated()
    log = with_attributes(read(gifts), traits[["rate"]])
    train, test = periods(log, TRAIN, TEST, QUARTER)
    rules, mean_gift = dict(baselines(train, test, 0, 1)), test.inputs["mean gift"]
    assert list(rules) == ["RFM cells", "logistic", "random forest", "gradient boosting", "boosting, no attributes"]
    for probabilities, spend in rules.values():
        assert pd.Series(spend / probabilities, mean_gift.index).corr(mean_gift, "spearman") > 0.5
        assert spend.sum() == pytest.approx(test.spend.sum(), rel=0.2)


def test_a_messy_campaign_from_its_answer_to_a_newer_list(tmp_path, caplog):
    gifts = with_rows(simulated()[0], 9000, pd.date_range("2022-02-01", END, freq="3MS"), 20_000)
    people = saved(gifts.groupby("who", as_index=False).paid.sum(), tmp_path / "people.csv")
    letters = gifts[["who", "day"]].assign(day=gifts.day.sample(frac=1, random_state=0).to_numpy())
    messy = with_rows(pd.concat([gifts, gifts[gifts.day > "2024"]]), [1, "anon"], ["2024-08-08"] * 2, 300_000)
    files = {"attributes": people, "mailings": saved(letters, tmp_path / "letters.csv")}
    task = dict(zip(("id", "date", "amount"), COLUMNS, strict=True), kind="targeting", window="3 months", cost=2)
    task |= files | {"data": saved(messy, tmp_path / "gifts.csv")}
    answer = run({"task": task, "budget": {"work": 0.3}, "workers": 1}, tmp_path / "out").summary["answer"]
    for sentence, phrase in zip(answer, ("anonymous", "duplicates", "'paid' is left out", "bequest"), strict=False):
        assert phrase in sentence
    profits = pd.read_csv(tmp_path / "out/mailing_list.csv", index_col="who").expected_profit
    assert profits[9000] > 5000
    assert profits.drop(9000).mean() + 2 == pytest.approx(gifts.paid[gifts.who < 9000].sum() / 16 / len(profits), 0.2)

    def predict(log, mailings=letters):
        saved(mailings, files["mailings"])
        overrides = [f"task.{name}={path}" for name, path in files.items()]
        return predict_file(load(tmp_path / "out"), saved(log, tmp_path / "newer.csv"), overrides=overrides)

    np.testing.assert_allclose(predict(messy).expected_profit, profits, rtol=1e-4, atol=1e-4)
    assert "underrated" not in caplog.text
    assert len(predict(gifts[gifts.day > "2022-07"])) and "underrated" in caplog.text
    with pytest.raises(InputError, match=r"newer.csv holds about 3\d\d days of gifts"):
        predict(with_rows(gifts[gifts.day > "2024"], [1], ["2015-01-01"], 5))
    with pytest.raises(InputError, match=r"letters.csv holds about \d\d days of mailings"):
        predict(gifts, letters[letters.day > "2024-10"])
