import numpy as np
import pandas as pd
import pytest
from scipy import stats

from neuroevo import run
from neuroevo.tasks.intervals import mean_interval


def test_independent_values_get_students_interval():
    values = np.random.default_rng(0).normal(size=12)
    assert mean_interval(values)[1:] == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))


def test_copies_within_groups_add_no_certainty():
    values = np.random.default_rng(1).normal(size=15)
    assert mean_interval(values.repeat(40), groups=np.arange(15).repeat(40)) == pytest.approx(mean_interval(values))


def test_intervals_over_unequal_groups_cover_the_mean():
    rng, groups = np.random.default_rng(2), np.repeat(np.arange(20), np.arange(5, 25))
    intervals = [mean_interval(rng.normal(size=20)[groups] + rng.normal(size=290), groups=groups) for _ in range(600)]
    assert 0.92 < np.mean([low < 0 < high for _, low, high in intervals]) < 0.98


def test_overlapping_splits_widen_it_as_nadeau_and_bengio_say():
    values = np.random.default_rng(3).normal(size=10)
    margin = stats.t.ppf(0.975, 9) * np.sqrt((1 / 10 + 1 / 4) * values.var(ddof=1))
    assert mean_interval(values, overlap=1 / 4).high == pytest.approx(values.mean() + margin)


def test_one_test_group_gives_no_interval(tmp_path):
    rng = np.random.default_rng(4)
    table = pd.DataFrame({"site": np.repeat(list("abcde"), 40), "x": rng.normal(size=200), "y": rng.normal(size=200)})
    table.to_csv(tmp_path / "t.csv", index=False)
    task = {"data": tmp_path / "t.csv", "target": "y", "group": "site"}
    summary = run({"task": task, "budget": {"evaluations": 1}, "workers": 1}, tmp_path / "run").summary
    assert summary["interval"] is None and "too few groups" in summary["answer"][0]


@pytest.mark.parametrize(("split", "words"), [("task.test=0.25", "Nadeau"), ("task.time=joined", "same rows")])
def test_a_comparison_says_what_its_intervals_cover(experiment, tmp_path, split, words):
    result = run(experiment, tmp_path / "run", [split, "seeds=[0, 1]", "budget={evaluations: 1}"])
    losses, row = [run["loss"] for run in result.summary["results"]], result.table.iloc[0]
    assert words in result.summary["verdicts"][-1]
    assert row.loss_high == pytest.approx(mean_interval(losses, overlap=(words == "Nadeau") / 3).high)
