import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from neuroevo import InputError, load, run
from neuroevo.config.experiment_file import read_experiment
from neuroevo.tasks.table.dataset import read_dataset

SHORT = ("--set", "budget.work=0.5", "--set", "workers=1")


def test_a_run_fills_its_folder_and_prints_its_results(cli, experiment, tmp_path):
    done = cli("run", experiment, "--set", "workers=2", "--set", "budget.generations=14")
    (folder,) = (tmp_path / "results").glob("churn-*")
    files = {
        "experiment.yaml",
        "history.csv",
        "ancestry.csv",
        "front.csv",
        "summary.json",
        "model.npz",
        "run.log",
        "checkpoint",
        "plots",
        "report.html",
        "evidence.json",
    }
    assert {path.name for path in folder.iterdir()} == files
    assert {path.name for path in (folder / "plots").iterdir()} > {"course.png", "front.png", "roc.png"}
    assert pd.read_csv(folder / "history.csv").generation.tolist() == list(range(1, 15))
    assert read_experiment(folder / "experiment.yaml").budget.generations == 14
    for said in ("binary classification", "identifier: customer_id", "date: joined", "boolean: member", "Generation 0"):
        assert said in done.stderr
    for shown in ("The front", "ensemble", "compact", "constant", "linear", "random forest", "limit of generations"):
        assert shown in done.stdout

    log = (folder / "run.log").read_text()
    trials = re.findall(r"Trial (\d+) ", log)
    assert "identifier: customer_id" in log and trials and len(trials) == len(set(trials))
    scores = json.loads((folder / "summary.json").read_text())["scores"]
    assert scores["ensemble"]["test"]["loss"] < scores["linear"]["test"]["loss"] < scores["constant"]["test"]["loss"]

    # The saved model, in a new process, gives the recorded score.
    test = read_dataset(read_experiment(experiment).task, seed=0).test
    predicted = pd.read_csv(io.StringIO(cli("predict", folder, "customers.csv").stdout)).iloc[test.labels.index - 2]
    assert list(predicted) == ["prediction", "p_no", "p_yes"]
    assert log_loss(test.labels, predicted[["p_no", "p_yes"]]) == pytest.approx(
        scores["ensemble"]["test"]["loss"], 1e-5
    )


@pytest.mark.slow
def test_fit_then_predict_a_file_as_people_save_it(cli, customers, tmp_path):
    table = customers.drop(columns="left")
    table.assign(spend=table.spend.mask(table.index < 7)).to_csv(tmp_path / "rows.csv", index=False)
    assert "7 of 600 rows have no 'spend'" in cli("fit", "rows.csv", "--target", "spend", "--out", "run", *SHORT).stderr

    new = table.drop(columns="spend").iloc[:20, ::-1].assign(plan=lambda t: t.plan.str.upper(), note="=1+1", zip="007")
    new.rename(columns=str.title).to_csv(tmp_path / "new.csv", index=False, sep=";", decimal=",", encoding="utf-16")
    cli("predict", "run/model.npz", "new.csv", "--select", "0", "--keep", "note", "--keep", "zip", "--out", "out.csv")
    out = pd.read_csv(tmp_path / "out.csv", dtype={"zip": str})
    assert (out.note[0], out.zip[0]) == ("'=1+1", "007")
    np.testing.assert_allclose(out.prediction, load(tmp_path / "run").select(0).predict(table[:20]))

    table[:3].assign(plan=["pro", "gold", None]).to_csv(tmp_path / "new.csv", index=False)
    assert re.search("line 3: 'plan' is 'gold'.* 1 of 3 rows", cli("predict", "run", "new.csv").stderr)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("run", "nothing.yaml"), "nothing.yaml"),
        (("run", "churn.yaml", "--set", "search.popsize=3"), "Did you mean 'population'"),
        (("fit", "missing.csv", "--target", "left"), "missing.csv"),
        (("fit", "customers.csv", "--target", "lift"), "Did you mean 'left'"),
        (("run", "churn.yaml", "--set", "task.weight=noise"), "a weight must be a number of 0 or more"),
        (("run", "churn.yaml", "--out", "."), "holds other files"),
        (("resume", "."), "not a run folder"),
        (("status", "nowhere"), "not a run folder"),
        (("predict", "customers.csv", "customers.csv"), "not a neuroevo model"),
        (("predict", ".", "customers.csv", "--out", "customers.csv"), "would overwrite"),
        (("predict", ".", "customers.csv", "--out", "model.npz"), "would overwrite"),
        (("predict", ".", "customers.csv", "--out", "no/such.csv"), "a folder that exists"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(cli, experiment, tmp_path, arguments, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    (line,) = cli(*arguments, status=2).stderr.splitlines()
    assert message in line
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_users_own_project_is_not_taken_for_a_run_folder(experiment, tmp_path):
    own = experiment.rename(tmp_path / "experiment.yaml")
    (tmp_path / "checkpoint").mkdir()
    (tmp_path / "summary.json").write_text("{}")
    with pytest.raises(InputError, match="holds other files"):
        run(own, tmp_path)
