"""A saved model reads new files as its training file was read."""

import numpy as np
import pandas as pd
import pytest

from neuroevo import InputError, load, run
from neuroevo.runs.predictions import predict_file


def trained(tmp_path, table, **task):
    table.to_csv(tmp_path / "t.csv", index=False)
    run({"task": {"data": tmp_path / "t.csv", **task}, "budget": {"work": 0.3}, "workers": 1}, tmp_path / "run")
    model = load(tmp_path / "run")

    def predict(new):
        new.to_csv(tmp_path / "new.csv", index=False)
        return predict_file(model, tmp_path / "new.csv")

    return predict


def test_a_table(tmp_path):
    rng = np.random.default_rng(0)
    days, rates = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(300), "D"), rng.integers(5, 95, 300)
    late = np.where(np.arange(300) + 2 * rates > 250, "TRUE", "FALSE")
    table = pd.DataFrame({"day": days.strftime("%d/%m/%Y"), "rate": [f"{rate}%" for rate in rates], "late": late})
    predict = trained(tmp_path, table, target="late")
    found = predict(pd.DataFrame({"day": ["01/10/2024", "10/01/2024"], "rate": [0.4, 0.4]}))
    assert list(found) == ["prediction", "p_FALSE", "p_TRUE"] and found.prediction.tolist() == ["TRUE", "FALSE"]
    assert found.equals(predict(pd.DataFrame({"day": ["2024-10-01", "2024-01-10"], "rate": ["40%", "40%"]})))


def test_a_series(tmp_path):
    days = pd.date_range("2024-01-01", periods=80).strftime("%d/%m/%Y")
    table = pd.DataFrame({"day": days, "y": [f"{20 + i % 7} kg" for i in range(80)]})
    predict = trained(tmp_path, table, kind="forecast", time="day", target="y", horizon=3, lags=3, season=1)
    assert predict(table[:12]).time[0] == pd.Timestamp("2024-01-13")
    with pytest.raises(InputError, match="it is in 'lb'"):
        predict(table.assign(y=table.y.str.replace("kg", "lb")))


def test_a_log_of_gifts(tmp_path):
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 1000, 2000), "D")
    amounts = pd.Series(rng.integers(5, 90, 2000)).astype(str)
    table = pd.DataFrame({"who": rng.integers(0, 400, 2000), "day": days, "gift": "£" + amounts})
    predict = trained(tmp_path, table, kind="targeting", id="who", date="day", amount="gift", window="90 days", cost=1)
    assert len(predict(table.assign(gift=amounts))) == table.who.nunique()
    with pytest.raises(InputError, match="it is in '€'"):
        predict(table.assign(gift="€" + amounts))


@pytest.mark.parametrize("categorical", [[], ["month"]])
def test_periods_that_were_learnt_as_counts_stay_counts(tmp_path, categorical):
    months = pd.period_range("2020-01", periods=6, freq="M").repeat(10)
    table = pd.DataFrame({"month": months.astype(int), "y": np.arange(60.0)})
    table.to_csv(tmp_path / "counts.csv", index=False)
    table.assign(month=months).to_parquet(tmp_path / "periods.parquet")
    task = {"data": tmp_path / "counts.csv", "target": "y", "categorical": categorical}
    run({"task": task, "budget": {"work": 0.05}, "workers": 1}, tmp_path / "run")
    counts, periods = (
        predict_file(load(tmp_path / "run"), tmp_path / name) for name in ("counts.csv", "periods.parquet")
    )
    assert counts.prediction.tolist() == periods.prediction.tolist() and counts.prediction.nunique() > 1
