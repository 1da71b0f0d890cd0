"""Totals, bounds and trends."""

import importlib
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from formulas import worked_out
from hypothesis import given
from hypothesis import strategies as st

from neuroevo import NeuroEvoRegressor, load, run, save
from neuroevo.exporters import FORMATS
from neuroevo.exporters.program import Program
from neuroevo.tasks.table.extremes import bounds_of, tamed
from neuroevo.tasks.table.influence import explain

RNG = np.random.default_rng


def fitted(X, y, weights=None, **options):
    return NeuroEvoRegressor(work_budget=0.3, n_jobs=1, random_state=0, **options).fit(X, y, weights).model_


def choices(model):
    return [model, *map(model.select, model.front.index)]


def flats(rows=300, seed=1):
    rng = RNG(seed)
    table = pd.DataFrame(
        {"size": rng.uniform(10, 50, rows), "age": rng.uniform(0, 30, rows), "other": rng.random(rows)}
    )
    return table, rent(table) + rng.normal(0, 3, rows)


def rent(table):
    return 400 + 12 * table["size"] - 5 * table["age"]


FAR = pd.DataFrame({"size": [70.0, 150.0, 30.0, 80.0, 2.0], "age": [10.0, 10.0, 70.0, 60.0, 5.0], "other": 0.5})


@pytest.fixture(scope="module")
def rents():
    return fitted(*flats())


@pytest.fixture(scope="module")
def visits():
    rng = RNG(2)
    X, weights = pd.DataFrame(rng.normal(size=(1500, 3)), columns=list("abc")), rng.uniform(0.2, 3, 1500)
    y = rng.negative_binomial(0.5, 1 / (1 + np.exp(1.2 * X.a - 1)))
    return X, y, weights, fitted(X, y, weights)


def test_every_choice_of_model_adds_up_and_stays_above_zero(visits):
    X, y, weights, model = visits
    for choice in choices(model):
        assert weights @ choice.predict(X) == pytest.approx(weights @ y, rel=1e-3)
        assert choice.predict(3 * X).min() >= 0


def test_the_total_of_a_long_table_comes_from_a_sample(monkeypatch):
    monkeypatch.setattr("neuroevo.tasks.table.regression._ROWS_FOR_TOTALS", 1000)
    X = RNG(3).normal(size=(9000, 2))
    y = np.exp(X[:, 0]) * RNG(4).gamma(4, size=9000)
    assert fitted(X, y).predict(pd.DataFrame(X, columns=["x0", "x1"])).sum() == pytest.approx(y.sum(), rel=0.03)


@pytest.mark.parametrize(
    ("make", "bounds"),
    [
        (lambda z: np.exp(z), (0, np.inf)),
        (lambda z: -np.exp(z), (-np.inf, 0)),
        (lambda z: z, (-np.inf, np.inf)),
        (lambda z: 1 / (1 + np.exp(-3 * z)), (0, 1)),
        (lambda z: 100 / (1 + np.exp(-3 * z)), (0, 100)),
        (lambda z: np.clip(1000 * z, -500, 1500), (-500, 1500)),
        (lambda z: np.clip(np.round(3 + z), 1, 5), (1, 5)),
        (lambda z: np.round(20 + 3 * z), (0, np.inf)),
        (lambda z: 7.0 * (np.arange(len(z)) % 8 + 1), (0, np.inf)),
    ],
)
def test_only_a_clear_bound_is_one(make, bounds):
    assert bounds_of(make(RNG(5).normal(size=800))) == bounds


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=60))
def test_no_value_lies_outside_its_bounds_and_few_are_tamed(values):
    low, high = bounds_of(values := np.array(values))
    assert low <= values.min() and values.max() <= high
    assert np.count_nonzero(tamed(values, pd.DataFrame()) != values) <= 6


@pytest.mark.parametrize("spread", [0.5, 1.5, 2.5])
def test_a_heavy_tail_is_not_taken_for_mistakes(spread):
    samples = RNG(6).lognormal(0, spread, (200, 500))
    assert sum(not np.array_equal(tamed(sample, pd.DataFrame()), sample) for sample in samples) <= 1


def test_a_trend_goes_on_at_either_end_and_in_several_inputs(rents):
    for choice in (rents, rents.select("compact")):
        assert choice.predict(FAR) == pytest.approx(rent(FAR), rel=0.05)
    assert explain(rents, FAR[1:2]).effect_1.item() == pytest.approx(12 * 120, rel=0.05)


def test_a_trend_stops_at_a_bound_and_before_a_code_for_unknown(rents):
    old, code, edge, noise = rents.predict(
        pd.DataFrame({"size": [20.0, 999999, 50, 50], "age": [200.0, 10, 10, 10], "other": [0.5, 0.5, 0.5, 8]})
    )
    assert old == 0 and code == pytest.approx(edge, rel=0.01) and noise == pytest.approx(edge, rel=0.03)


def test_a_trend_in_time_goes_on():
    days = RNG(7).integers(0, 900, 400)
    X, start = (
        pd.DataFrame({"day": pd.Timestamp("2021-03-01") + pd.to_timedelta(days, "D")}),
        pd.Timestamp("2021-03-01"),
    )
    model = fitted(X, 50 + 0.2 * days + RNG(8).normal(0, 4, 400))
    later = pd.DataFrame({"day": start + pd.to_timedelta([1100, 2000], "D")})
    assert model.predict(later) == pytest.approx([270, 450], rel=0.05)


@pytest.mark.parametrize("shape", [lambda x: np.sin(x), lambda x: np.minimum(x, 30) / 10, lambda x: 0 * x])
def test_a_cycle_a_plateau_and_noise_do_not_go_on(shape):
    X, _ = flats(500)
    model = fitted(X, shape(X["size"]) + RNG(9).normal(0, 0.05, 500))
    assert not (model.trend.limits > model.trend.edges).any()


@pytest.mark.parametrize(("column", "value"), [("size", 400), ("size", -1e7), ("rent", 99999)])
def test_one_wild_value_does_no_harm(column, value):
    X, y = flats()
    (X if column == "size" else y).loc[(17, column) if column == "size" else 17] = value
    model, fresh = fitted(X, y), flats(seed=10)[0]
    assert model.predict(FAR) == pytest.approx(rent(FAR), rel=0.05)
    assert np.abs(model.predict(fresh) - rent(fresh)).mean() < 6


@pytest.mark.parametrize("format", ["onnx", "python", *["c"] * bool(shutil.which("gcc"))])
def test_exports_have_the_offset_the_bounds_and_the_trends(rents, visits, format, tmp_path):
    writer = importlib.import_module(f"neuroevo.exporters.{FORMATS[format]}")
    odd = pd.DataFrame({"size": [np.nan, np.inf, 1e6, -50], "age": [200, 3, -np.inf, np.nan], "other": 0.5})
    rents = replace(rents, trends=tuple(replace(trend, gains=trend.slopes / 20) for trend in rents.trends))
    for model, rows in ((rents, pd.concat([FAR, odd])), (visits[-1], 3 * visits[0][:50])):
        save(model.select("best"), tmp_path / "model.npz")
        program = Program.of(load(tmp_path / "model.npz"))
        found = np.ravel(writer.run(writer.write(program), program, rows))
        assert found == pytest.approx(model.select("best").predict(rows), abs=1e-4 * model.target.scale)
        assert found.min() == 0


def test_the_formula_has_them_too():
    model = fitted(*flats(), hidden_layers=0, search={"without": "curves"}).select("best")
    model = replace(model, trends=tuple(replace(trend, gains=trend.slopes / 20) for trend in model.trends))
    rows = pd.concat([FAR, FAR.assign(age=300.0)], ignore_index=True)
    assert worked_out(model, rows) == pytest.approx(model.predict(rows), abs=2)


def test_a_refitted_model_adds_up_over_all_rows_and_the_answer_names_a_wild_target(tmp_path):
    X, y = flats()
    X.assign(rent=y.mask(y.index == 17, 88888)).to_csv(tmp_path / "t.csv", index=False)
    X.assign(size=X["size"] + 30, rent=y + 360).to_csv(tmp_path / "later.csv", index=False)
    task = {"data": tmp_path / "t.csv", "test": tmp_path / "later.csv", "target": "rent", "refit": True}
    result = run({"task": task, "budget": {"work": 0.2}, "workers": 1}, tmp_path / "run")
    assert "88888.0 (line 19)" in result.summary["answer"][0]
    both = pd.concat([X, X.assign(size=X["size"] + 30)])
    assert result.model.predict(both).mean() == pytest.approx(y.mean() + 180, rel=0.005)


@pytest.mark.parametrize("column", ["seats", "kind"])
def test_large_rows_that_their_inputs_explain_are_learnt(column):
    large = np.arange(200) < 3
    seats = np.where(large, [700, 1100, 1600, *[0] * 197], RNG(11).integers(1, 40, 200))
    X = pd.DataFrame({"seats": seats, "kind": np.where(large, "depot", "shop")})[[column]]
    y = (50.0 * seats if column == "seats" else 80 + 3000 * large) + RNG(12).normal(0, 5, 200)
    assert fitted(X, y).predict(X)[large] == pytest.approx(y[large], rel=0.15)


def test_a_slope_grows_with_the_prediction_where_inputs_multiply():
    X = pd.DataFrame({"rate": RNG(13).uniform(5, 60, 500), "hours": RNG(14).uniform(1, 8, 500)})
    model, new = (
        fitted(X, X.rate * X.hours + RNG(15).normal(0, 3, 500)),
        pd.DataFrame({"rate": [10.0, 50], "hours": 16}),
    )
    assert model.predict(new) == pytest.approx([160, 800], abs=40)


@pytest.mark.parametrize("values", [np.arange(1.0, 101), np.arange(200) % 6 + 1.0, np.arange(1.0, 9)])
def test_an_exact_line_has_no_bound_at_its_end(values):
    new = pd.DataFrame({"t": [2 * values.max()]})
    assert fitted(pd.DataFrame({"t": values}), values).predict(new) == pytest.approx(new.t, rel=0.1)


def test_a_year_of_months_does_not_fall_back_in_january():
    months = pd.DataFrame({"month": pd.date_range("2022-01-01", periods=14, freq="MS").repeat(10)})
    y = 100 + 20 * np.arange(14).repeat(10) + RNG(16).normal(0, 3, 140)
    assert fitted(months[:120], y[:120]).predict(months[120:]) == pytest.approx(y[120:], rel=0.06)
