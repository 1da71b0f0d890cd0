import numpy as np
import pytest

from neuroevo import InputError, load, run
from neuroevo.config.experiment_file import read_experiment
from neuroevo.tasks.table.dataset import read_dataset
from neuroevo.tasks.table.folds import Folding
from neuroevo.tasks.table.settings import TableSettings


def dataset(experiment, *overrides):
    return read_dataset(read_experiment(experiment, overrides).task, seed=0)


def test_the_test_rows_are_stratified(experiment, customers):
    data = dataset(experiment)
    assert (len(data.train), len(data.test)) == (480, 120)
    assert (data.test.labels == "yes").mean() == pytest.approx((customers.left == "yes").mean(), abs=0.01)
    assert "spend" not in data.train.inputs


def test_groups_stay_whole_in_the_test_rows_and_in_the_folds(experiment, customers):
    customers.assign(house=np.arange(600) // 6).to_csv(experiment.with_name("customers.csv"), index=False)
    data = dataset(experiment, "task.group=house")
    assert "house" not in data.train.inputs and not set(data.train.groups) & set(data.test.groups)
    for train, held_out in Folding(data.target.encode(data.train.labels), data.train.groups)(np.random.default_rng(0)):
        assert not set(data.train.groups[train]) & set(data.train.groups[held_out])


def test_by_time_the_past_predicts_the_future(experiment):
    data = dataset(experiment, "task.time=joined")
    ((train, held_out),) = Folding(np.zeros(len(data.train)), times=data.train.times)(np.random.default_rng(0))
    assert data.train.times[train].max() < data.train.times[held_out].min()
    assert data.train.times.max() < data.test.times.min()


def test_nothing_about_the_test_rows_reaches_the_model(experiment, customers, tmp_path):
    customers[:500].to_csv(tmp_path / "customers.csv", index=False)
    predictions = []
    for name, test in [("a", customers[500:]), ("b", customers[500:].assign(age=999, plan="gold", left="YES"))]:
        test.to_csv(tmp_path / "test.csv", index=False)
        predictions.append(
            run(experiment, tmp_path / name, [f"task.test={tmp_path}/test.csv"]).model.predict_proba(customers)
        )
    assert np.array_equal(*predictions)


def test_refit_changes_the_saved_model_but_not_the_scores_or_sizes(experiment, customers, tmp_path):
    plain, refitted = (run(experiment, tmp_path / flag, [f"task.refit={flag}"]) for flag in ("false", "true"))
    assert plain.summary["scores"] == refitted.summary["scores"]
    assert not np.array_equal(plain.model.predict_proba(customers), load(refitted.folder).predict_proba(customers))
    assert np.mean(refitted.model.predict(customers) == customers.left) > 0.8
    assert (refitted.model.front["size"] <= plain.front["size"]).all()


def test_a_truth_table_is_selected_on_its_own_rows(tmp_path):
    (tmp_path / "xor.csv").write_text("a,b,xor\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n")
    task = {"data": tmp_path / "xor.csv", "target": "xor", "test": 0, "validation": 0}
    result = run({"task": task, "budget": {"generations": 3}, "workers": 1}, tmp_path / "run")
    assert result.front.validation_loss.min() < 0.01
    assert "test" not in result.summary["scores"]["best"]


def test_the_problem_can_be_overridden(experiment, customers):
    customers.assign(left=np.arange(600) % 3).to_csv(experiment.with_name("customers.csv"), index=False)
    assert dataset(experiment).target.problem == "multiclass"
    assert dataset(experiment, "task.problem=regression").target.problem == "regression"


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("task.time=plan", "must hold dates or numbers"),
        ("task.group=plan", r"line \d+: the group 'plan' is empty"),
        ("task.ignore=left", "is also named"),
        ("task.ignore=nose", "Did you mean 'noise'"),
        ("task.positive=perhaps", "customers.csv: `positive`"),
    ],
)
def test_a_setting_that_does_not_suit_the_data_is_named(experiment, override, message):
    with pytest.raises(InputError, match=message):
        dataset(experiment, override)


@pytest.mark.parametrize(
    ("written", "problem", "classes"),
    [
        (["007", "07", "7"], "auto", ["007", "07", "7"]),
        (["+1", "-1"], "auto", ["+1", "-1"]),
        (["10%", "20%", "50%"], "auto", ["10%", "20%", "50%"]),
        (["2.1", "2.10"], "classification", ["2.1", "2.10"]),
        (["2024-01", "2024-02"], "classification", ["2024-01", "2024-02"]),
        (["0", "1", ""], "auto", [0, 1]),
        (["0.0", "1.0", "1"], "auto", [0.0, 1.0]),
        (["TRUE", "FALSE"], "auto", [False, True]),
        (["1.50", "2.25", "3.10"], "auto", []),
    ],
)
def test_classes_are_as_they_were_written(tmp_path, written, problem, classes):
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{i % 7},{label}\n" for i, label in enumerate(written * 20)))
    task = TableSettings(data=tmp_path / "t.csv", target="y", problem=problem, test=tmp_path / "t.csv")
    assert repr(read_dataset(task, seed=0).target.classes.tolist()) == repr(classes)


def test_a_test_file_is_read_like_the_training_file(tmp_path):
    (tmp_path / "t.csv").write_text("day;size;y\n" + "".join(f"{i}/01/2024;{i},5;{3 * i}%\n" for i in range(5, 30)))
    (tmp_path / "test.csv").write_text("day;size;y\n02/03/2024;7,125;0\n")
    (tmp_path / "shares.csv").write_text("day,size,y\n02/03/2024,7.125,0.25\n")
    for name, amount in [("test.csv", 0), ("shares.csv", 25)]:
        test = read_dataset(TableSettings(data=tmp_path / "t.csv", target="y", test=tmp_path / name), seed=0).test
        assert (test.inputs["day"].iloc[0].month, test.inputs["size"].iloc[0], test.labels.iloc[0]) == (
            3,
            7.125,
            amount,
        )
