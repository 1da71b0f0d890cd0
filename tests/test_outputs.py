"""What `--out` writes, and where it may not."""

import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest

import neuroevo
from neuroevo.cli import app
from neuroevo.data.writing import writer_for
from neuroevo.errors import InputError

IDS = ["0042", "=SUM(A1)", "#N/A", "12345678901234567890", "1e5", "@home", "tab\there"]


def command(*words):
    app(list(map(str, words)), standalone_mode=False)


@pytest.fixture
def stored(project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("regression", "targeting", "custom", "comparison"):
        shutil.copytree(project / "tests/fixtures/format1" / name, name)
    pd.read_csv("regression/new.csv").head(len(IDS)).assign(key=IDS).to_csv("new.csv", index=False)
    (tmp_path / "link.csv").symlink_to(tmp_path / "regression/run/front.csv")
    (tmp_path / "hard.csv").hardlink_to(tmp_path / "new.csv")
    (tmp_path / "regression/run/plots").mkdir()
    return tmp_path


PREDICT = ("predict", "regression/run", "new.csv")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((*PREDICT, "--out", "hard.csv"), "what is being read"),
        ((*PREDICT, "--out", "link.csv"), "a file of the run"),
        ((*PREDICT, "--out", "regression/run/History.CSV"), "a file of the run"),
        ((*PREDICT, "--out", "regression/run/run.log.1"), "a file of the run"),
        ((*PREDICT, "--out", "regression/run/plots/front.csv"), "a file of the run"),
        ((*PREDICT, "--out", "targeting/run/checkpoint/neuroevo.txt"), "a file of the run"),
        ((*PREDICT, "--out", "comparison/run/comparison.csv"), "a file of the run"),
        ((*PREDICT, "--out", "regression/rows.csv"), "what the run in .* reads"),
        (("predict", "regression/run/model.npz", "new.csv", "--out", "regression/rows.csv"), "what the run"),
        (("predict", "targeting/run", "x.csv", "--set", "task.mailings=new.csv", "--out", "new.csv"), "being read"),
        (("predict", "regression/run", "targeting", "--out", "targeting/part.parquet"), "being read"),
        (("export", "regression/run", "--format", "c", "--out", "custom/run/summary.json"), "a file of the run"),
        (("export", "regression/run", "--format", "c", "--out", "model.onnx"), "names the format onnx"),
        (("replay", "custom/run", "--out", "custom/run/experiment.yaml"), "a file of the run"),
        (("replay", "custom/run", "--out", "film.mp4"), "is a GIF"),
        (("predict", "no model", "new.csv", "--out", "scored.json"), r"cannot be written as \.json"),
        ((*PREDICT, "--out", "scored.xlsx.gz"), r"cannot be written as \.xlsx\.gz"),
        ((*PREDICT, "--select", "best", "--select=0"), "--select is given more than once"),
        (("fit", "new.csv", "--target", "age", "--target", "cost"), "--target is given more than once"),
        (("fit", "new.csv", "--target", "age", "--set", "task.target=cost"), "task.target is given twice"),
    ],
)
def test_a_refused_command_changes_nothing(stored, words, message):
    before = {path: path.is_file() and path.read_bytes() for path in stored.rglob("*")}
    with pytest.raises(InputError, match=message):
        command(*words)
    assert {path: path.is_file() and path.read_bytes() for path in stored.rglob("*")} == before


def test_an_export_does_not_replace_the_script_of_its_run(stored):
    (script,) = (stored / "custom").glob("*.py")
    with pytest.raises(InputError, match=r"what the run in .* reads"):
        command("export", "custom/run", "--format", "python", "--out", script)


def test_predictions_may_lie_in_a_run_folder_and_be_written_again(stored):
    for folder in ["regression/run", "regression/run", min(stored.glob("comparison/run/runs/*"))]:
        command(*PREDICT, "--keep", "age", "--keep", "key", "--out", f"{folder}/scored.csv")
        assert list(pd.read_csv(f"{folder}/scored.csv")) == ["age", "key", "prediction"]


@pytest.mark.parametrize(
    "name", ["s.tsv", "s.csv.gz", "s.tsv.bz2", "s.CSV.xz", "s.zip", "s.2024", "s.parquet", "s.xlsx"]
)
def test_the_suffix_names_the_format(stored, name):
    for out in ("plain.csv", name):
        command(*PREDICT, "--keep", "key", "--out", out)
    plain = pd.read_csv("plain.csv", keep_default_na=False)
    if name == "s.xlsx":
        rows = list(openpyxl.load_workbook(name).active.iter_rows(min_row=2))
        assert {(key.data_type, prediction.data_type) for key, prediction in rows} == {("s", "n")}
        found = pd.DataFrame([[cell.value for cell in row] for row in rows], columns=plain.columns)
    elif name == "s.parquet":
        found = pd.read_parquet(name)
    else:
        found = pd.read_csv(name, sep="\t" if "tsv" in name else ",", keep_default_na=False)
    assert found.key.tolist() == (IDS if name in ("s.xlsx", "s.parquet") else plain.key.tolist())
    np.testing.assert_allclose(found.prediction, plain.prediction)


@pytest.mark.parametrize(
    ("column", "message"),
    [(["a\x1bb"], "no control character"), (["a" * 40_000], "32,767"), (np.zeros(1 << 20), "holds 1,048,575 rows")],
)
def test_what_a_sheet_cannot_hold_is_refused(tmp_path, column, message):
    with (tmp_path / "s.xlsx").open("wb") as file, pytest.raises(InputError, match=message):
        writer_for(tmp_path / "s.xlsx")(pd.DataFrame({"key": column}), file)


def test_a_workbook_has_dates_truths_and_gaps(tmp_path):
    table = pd.DataFrame({"time": pd.to_datetime(["2024-01-31"]), "mail": True, "score": np.nan, "id": "_x0041_"})
    with (tmp_path / "s.xlsx").open("wb") as file:
        writer_for(tmp_path / "s.xlsx")(table, file)
    _, row = openpyxl.load_workbook(tmp_path / "s.xlsx").active.values
    assert row == (table.time[0], True, None, "_x005F_x0041_") and row[1] is True


@pytest.mark.parametrize("path", ["link.csv", "custom/run/summary.json", "regression/rows.csv", "custom/run/run.log"])
@pytest.mark.parametrize("write", [neuroevo.save, lambda model, path: neuroevo.export(model, "python", path)])
def test_python_does_not_write_over_a_run_or_its_data(stored, write, path):
    with pytest.raises(InputError, match="would overwrite"):
        write(neuroevo.load("regression/run"), path)


def test_python_may_replace_the_model_of_a_run_and_other_files(stored):
    model = neuroevo.load("regression/run").select("compact")
    for path in ("regression/run/model.npz", "new.csv"):
        neuroevo.save(model, path)
        assert neuroevo.load(path).selected == "compact"
    with pytest.raises(InputError, match="a file of the run"):
        neuroevo.export(model, "python", "regression/run/model.npz")


def test_rows_that_no_sheet_holds_are_refused_before_they_are_predicted(stored, monkeypatch):
    monkeypatch.setattr("neuroevo.data.writing.SHEET_ROWS", len(IDS))
    monkeypatch.delattr("neuroevo.tasks.table.model.Model.estimate")
    with pytest.raises(InputError, match="A sheet holds 6 rows"):
        command(*PREDICT, "--out", "scored.xlsx")
