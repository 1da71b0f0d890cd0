"""A run's model takes the same values from a file, from Python and in its export."""

import logging
import runpy

import numpy as np
import pandas as pd
import polars as pl
import pytest

import neuroevo
from neuroevo.runs.predictions import predict_file


@pytest.fixture
def run(tmp_path):
    def run(table, **task):
        table.to_csv(tmp_path / "rows.csv", index=False)
        task = {"data": str(tmp_path / "rows.csv"), "target": "y", **task}
        return neuroevo.run({"task": task, "budget": {"work": 0.2}, "workers": 1}, tmp_path / "run")

    return run


@pytest.mark.parametrize("merge", [True, False])
def test_levels_and_times(run, tmp_path, merge):
    rng = np.random.default_rng(0)
    minutes, shop = rng.integers(0, 1440, 200), rng.choice(["Mall", "web", "kiosk"], 200)
    opens = [f"{minute // 60}:{minute % 60:02}" for minute in minutes]
    run(pd.DataFrame({"shop": shop, "opens": opens, "y": minutes / 100 + 20 * (shop == "Mall")}), merge_levels=merge)
    model, new = neuroevo.load(tmp_path / "run"), pl.DataFrame({"opens": ["5 pm"] * 2, "shop": ["Mall", "MALL"]})
    new.write_csv(tmp_path / "new.csv")
    expected = predict_file(model, tmp_path / "new.csv").prediction.to_numpy()
    assert expected[0] == pytest.approx(30.2, abs=1.5) and np.isclose(*expected) == merge
    neuroevo.export(model, "python", tmp_path / "model.py")
    for predict in (model.predict, runpy.run_path(tmp_path / "model.py")["predict"]):
        np.testing.assert_allclose(predict(new), expected, rtol=1e-4)


def test_an_estimators_file_keeps_how_its_text_was_read(tmp_path):
    X = pd.DataFrame({"rate": [f"{tenth / 10}%" for tenth in range(1, 60)]})
    estimator = neuroevo.NeuroEvoRegressor(work_budget=0.1, n_jobs=1, random_state=0).fit(X, np.arange(1, 60))
    neuroevo.save(estimator.model_, tmp_path / "model.npz")
    for model in (estimator, neuroevo.load(tmp_path / "model.npz")):
        assert model.predict(X[8:9]) == pytest.approx(9, abs=3)


def test_a_first_column_that_counts_up_is_judged_by_the_target():
    X, noise = pd.DataFrame({"load": np.arange(80), "other": 1}), np.random.default_rng(0).normal(size=80)
    estimator = neuroevo.NeuroEvoRegressor(work_budget=0.01, n_jobs=1)
    kinds = [estimator.fit(X, y).model_.encoder.kinds["load"] for y in (X.load + 2 * noise, np.sort(noise))]
    assert kinds == ["number", "identifier"]


def test_a_count_that_is_taken_for_classes_is_pointed_out(run, caplog):
    with caplog.at_level(logging.INFO):
        run(pd.DataFrame({"x": np.linspace(0, 1, 90), "y": np.arange(90) % 4}))
    assert "set task.problem to regression" in caplog.text


def test_a_forecaster_takes_a_polars_table(project):
    folder = project / "tests/fixtures/format1/forecast"
    model, series = neuroevo.load(folder / "run"), pl.read_csv(folder / "series.csv", try_parse_dates=True)
    np.testing.assert_allclose(model.predict(series).prediction, model.predict_file(folder / "series.csv").prediction)
