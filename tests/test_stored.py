"""What a release has stored keeps opening."""

import json
import shutil
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

from neuroevo import InputError, load, resume
from neuroevo.archive import FORMAT
from neuroevo.runs import checkpoint
from neuroevo.runs.folder import Folder
from neuroevo.runs.predictions import predict_file
from neuroevo.runs.reporting import report
from neuroevo.tasks import model_file

# The file that each model was asked about. An agent was given a wave.
ASKED = {
    "binary": "rows.csv",
    "classification": "rows.csv",
    "regression": "new.csv",
    "totals": "new.csv",
    "targeting": "gifts.csv",
    "forecast": "series.csv",
    "control": None,
    "custom": None,
    "comparison": "rows.csv",
}


@pytest.fixture(params=ASKED)
def stored(request, project, tmp_path):
    return shutil.copytree(project / "tests/fixtures/format1" / request.param, tmp_path / request.param)


def searches(stored):
    return sorted(stored.glob("run/runs/*")) or [stored / "run"]


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def answers(model, stored):
    if ASKED[stored.name]:
        return predict_file(model, stored / ASKED[stored.name])
    network, inputs = model.network, len(model.networks[0].scaling.gain)
    steps = np.sin(np.arange(6 * inputs)).reshape(6, inputs)
    return pd.DataFrame([np.array(network(step)) for step in steps]).add_prefix("output_")


def test_a_model_predicts_what_it_did(stored):
    recorded = pd.read_csv(stored / "recorded.csv")
    recorded = recorded if "select" in recorded else recorded.assign(run="run", select="ensemble")
    for (run, select), rows in recorded.groupby(["run", "select"]):
        found = answers(load(stored / run).select(int(select) if select.isdecimal() else select), stored)
        for name, column in rows.drop(columns=["run", "select"]).items():
            if column.dtype.kind == "f":
                np.testing.assert_allclose(found[name][: len(rows)], column, rtol=1e-4, atol=1e-5)
            else:
                assert found[name][: len(rows)].astype(str).tolist() == column.astype(str).tolist()


@pytest.mark.slow
@pytest.mark.page
def test_a_run_gets_a_report(stored):
    page = report(Folder(stored / "run")).report.read_text()
    assert ('id="seeds"' if stored.name == "comparison" else 'id="network-0"') in page


def test_a_run_goes_on_from_where_it_was(stored):
    before = {run: (summary(run)["search"], pd.read_csv(run / "history.csv")) for run in searches(stored)}
    generations = max(search["generation"] for search, _ in before.values()) + 3
    resume(stored / "run", ["budget.evaluations=null", f"budget.generations={generations}"])
    for run, (search, history) in before.items():
        now = summary(run)
        assert now["status"] == "finished" and now["search"]["generation"] == generations
        assert now["search"]["evaluations"] > search["evaluations"] and now["search"]["work"] > search["work"]
        pd.testing.assert_frame_equal(pd.read_csv(run / "history.csv")[: len(history)], history, check_dtype=False)
        assert len(answers(load(run), stored))


@pytest.mark.parametrize("name", ["classification", "regression"])
def test_a_search_keeps_its_split_its_encoding_and_its_networks(name, project, tmp_path):
    folder = shutil.copytree(project / "tests/fixtures/format1" / name, tmp_path / name) / "run"
    before, old = summary(folder), load(folder)
    for generations in (3, 4):
        result = resume(folder, [f"budget.generations={generations}"])
        assert result.summary["fingerprint"] == before["fingerprint"] and result.model.encoder == old.encoder
        assert result.front.validation_loss.min() <= old.front.validation_loss.min()
    assert ("copies of training rows" in result.summary["answer"][0]) == (name == "regression")


def test_a_search_on_misread_rows_trains_again_and_keeps_the_old_model(project, tmp_path):
    folder = shutil.copytree(project / "tests/fixtures/format1/totals", tmp_path / "totals") / "run"
    old = (folder / "model.npz").read_bytes()
    with pytest.raises(InputError, match=r"misread.*larger budget"):
        resume(folder)
    assert sum(resume(folder, ["budget.generations=3"]).summary["rows"].values()) == 60
    assert resume(folder, ["budget.generations=4"]).summary["search"]["generation"] == 4
    assert (folder / "earlier_model.npz").read_bytes() == old


def test_the_format_changes_only_on_purpose(project):
    """A stored name or field that changes needs a new format and a migration. A new field needs a default."""
    types = model_file.STORED_TYPES | checkpoint.STORED_TYPES
    found = {name: [field.name for field in fields(kind)] for name, kind in types.items()}
    assert found == json.loads((project / f"tests/fixtures/format{FORMAT}.json").read_text())
