"""Skill that is not there must not be claimed, and a baseline gets its due."""

import importlib
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuroevo import NeuroEvoClassifier, NeuroEvoRegressor, run
from neuroevo.data.copies import find_copies, joined
from neuroevo.exporters import FORMATS
from neuroevo.exporters.program import Program
from neuroevo.network.grid import Grid
from neuroevo.tasks.table.doubt import doubt

RNG = np.random.default_rng


def classifier(X, y, work=0.3):
    return NeuroEvoClassifier(work_budget=work, n_jobs=1, random_state=0).fit(X, y)


def summary_of(table, tmp_path, **task):
    table.to_csv(tmp_path / "t.csv", index=False)
    task = {"data": tmp_path / "t.csv", "target": "y", **task}
    return run({"task": task, "budget": {"work": 0.2}, "workers": 1}, tmp_path / "run").summary


def noise(rows, columns=4, seed=0):
    return pd.DataFrame(RNG(seed).normal(size=(rows, columns)).round(4)).add_prefix("v")


@pytest.mark.parametrize(("rows", "classes"), [(5, 2), (9, 3), (14, 2), (25, 3)])
def test_a_few_rows_of_noise_give_no_certainty(rows, classes):
    model = classifier(noise(rows), np.arange(rows) % classes).model_
    for choice in (model, *map(model.select, model.front.index)):
        assert choice.predict_proba(2 * noise(300, seed=1)).max() < 0.85


def test_real_evidence_gives_certainty_and_a_tiny_table_keeps_its_decisions():
    X = noise(60)
    assert classifier(X, X.v0 > 0).predict_proba(X.assign(v0=2.0))[:, 1].min() > 0.95
    gate = [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert classifier(gate, [0, 0, 0, 1]).predict(gate).tolist() == [0, 0, 0, 1]


def test_repeating_rows_within_groups_is_no_further_evidence():
    gains = RNG(1).normal(0.2, 0.5, 20)
    repeated = doubt(gains.repeat(30), np.ones(600), np.arange(20).repeat(30), tries=50)
    assert 0.01 < repeated == pytest.approx(doubt(gains, np.ones(20), None, tries=50))


@pytest.mark.parametrize("format", ["onnx", "python", *["c"] * bool(shutil.which("gcc"))])
def test_exports_share_the_doubt(format):
    writer = importlib.import_module(f"neuroevo.exporters.{FORMATS[format]}")
    model, rows = classifier(noise(8), [0, 0, 0, 0, 0, 1, 2, 2], 0.1).model_.select("best"), noise(20, seed=2)
    program = Program.of(model)
    assert model.doubt.sum() > 0.4
    assert writer.run(writer.write(program), program, rows) == pytest.approx(model.predict_proba(rows), abs=1e-5)


@given(st.integers(0, 1000), st.booleans())
def test_copies_are_found_whatever_their_ids_and_gaps(seed, numeric):
    rng = RNG(seed)
    sources = np.append(np.arange(40), rng.integers(8, size=rng.integers(1, 60)))
    table = noise(40, seed=seed).assign(kind=rng.choice(["a", "b", None], 40), v1=lambda t: t.v1.where(t.v1 > -1))
    labels = rng.normal(size=40) if numeric else rng.integers(2, size=40)
    found = find_copies(table.iloc[sources].assign(customer_id=np.arange(len(sources))), labels[sources])
    assert np.array_equal(pd.factorize(found)[0], sources)


@pytest.mark.parametrize("labels", ["noisy", "exact"])
def test_rows_that_chance_repeats_are_no_copies(labels):
    rng = RNG(3)
    table = pd.DataFrame({"town": rng.choice(list("abcdefgh"), 900), "size": rng.integers(4, size=900)})
    assert find_copies(table, rng.integers(2, size=900) if labels == "noisy" else table["size"].to_numpy()) is None


def test_the_same_inputs_with_other_outcomes_are_no_copies():
    shops = noise(30).iloc[np.arange(30).repeat(20)]
    assert find_copies(shops, RNG(4).integers(2, size=600)) is None
    assert find_copies(shops, RNG(4).normal(size=600)) is None


def test_a_catalogue_that_is_sold_over_and_over_holds_no_copies():
    sold = RNG(8).integers(50, size=1500)
    assert find_copies(noise(50).iloc[sold], sold % 3) is None


def test_one_very_common_row_is_no_copy():
    idle = RNG(9).random(800) < 0.3
    assert find_copies(noise(800, 8).mul(~idle, axis=0), (~idle & (RNG(10).random(800) < 0.5)).astype(int)) is None


@pytest.mark.parametrize("stamp", [np.arange(600) + 7000.5, np.repeat(["may.csv", "june.csv", "july.csv"], 200)])
def test_copies_may_differ_in_one_stamp(stamp):
    sources = np.tile(np.arange(200), 3)
    found = find_copies(noise(200).iloc[sources].assign(stamp=stamp), RNG(11).integers(2, size=200)[sources])
    assert np.array_equal(pd.factorize(found)[0], sources)


def test_a_table_of_categories_that_is_there_three_times_is_seen_through():
    table = pd.DataFrame(RNG(12).integers(2, size=(300, 6))).add_prefix("v").iloc[np.arange(300).repeat(3)]
    found = find_copies(table, RNG(13).integers(2, size=300).repeat(3))
    assert np.array_equal(pd.factorize(found)[0], np.arange(300).repeat(3))


def test_copies_join_the_groups_that_they_span():
    found = joined(np.array(["a", "a", "b", "c", None, None], object), np.array([0, 9, 9, 3, 4, 5]))
    assert pd.factorize(found)[0].tolist() == [0, 0, 0, 1, 2, 3]


def test_an_oversampled_class_does_not_pass_for_skill(tmp_path):
    table = noise(260, 6).assign(y=np.arange(260) < 40)
    summary = summary_of(pd.concat([table, table[table.y].sample(180, replace=True, random_state=0)]), tmp_path)
    assert summary["scores"]["ensemble"]["validation_loss"] > 0.6
    assert summary["scores"]["random forest"]["test"]["accuracy"] < 0.65


def test_an_estimator_keeps_copies_in_one_fold():
    X, y, rows = noise(60, 6), RNG(5).normal(size=60), np.arange(60).repeat(5)
    model = NeuroEvoRegressor(work_budget=0.4, n_jobs=1, random_state=0).fit(X.iloc[rows], y[rows])
    assert model.front_.validation_loss.min() > 0.85 * y.std()


def test_a_test_file_is_not_scored_on_its_copies_of_training_rows(tmp_path):
    table = noise(150).assign(y=RNG(6).normal(size=150))
    table[70:].to_csv(tmp_path / "test.csv", index=False)
    summary = summary_of(table[:100], tmp_path, test=tmp_path / "test.csv")
    assert summary["rows"]["test"] == 50 and summary["answer"][0].startswith("30 of the 80 test rows are copies")


def test_baselines_do_as_well_as_their_own_users_would_have_them(tmp_path):
    rng = RNG(7)
    table = pd.DataFrame({"amount": rng.pareto(1.5, 2000), "shop": rng.integers(120, size=2000), "empty": np.nan})
    table["y"] = 5 * table.amount + 10 * (table.shop % 7) + rng.normal(0, 0.05, 2000)
    scores = summary_of(table, tmp_path, categorical="shop")["scores"]
    assert scores["linear"]["test"]["loss"] < 0.07
    assert scores["gradient boosting"]["test"]["MAE"] < scores["constant"]["test"]["MAE"] / 2


def test_the_answer_says_when_a_baseline_learnt_fewer_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("neuroevo.tasks.table.sample._MOST_ROWS", 250)
    summary = summary_of(noise(400).assign(y=lambda t: t.v0 * t.v1), tmp_path)
    assert "a sample of the 320 rows: linear 250," in summary["answer"][-1]


def test_a_suspected_leak_comes_first_in_the_answer(tmp_path):
    table = noise(200).assign(y=lambda t: t.v0 + t.v1, invoiced=lambda t: 1.19 * t.y)
    assert "'invoiced' gives the target away" in summary_of(table, tmp_path)["answer"][0]


def test_bins_do_not_fall_in_step_with_a_period():
    hours = (np.arange(120_000) % 24).astype(np.float32)[:, None]
    assert Grid.fit(hours, [0]).knots[1:].tolist() == list(range(24))
