import importlib
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from formulas import worked_out

from neuroevo import InputError, NeuroEvoClassifier, NeuroEvoRegressor, export, operators, run
from neuroevo.errors import RunError
from neuroevo.evolution.episodes.variations import GROWTH, Shape
from neuroevo.exporters import FORMATS
from neuroevo.exporters.program import Program
from neuroevo.network.scaling import Scaling
from neuroevo.tasks.agent.model import Policy, ScoredAgent

NASTY = ["</script>", "$x$", "*/", "a\"b'c\\", "two\nlines", "=1+1", "é??/", '"""']
needs_compiler = pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")
FORMAT = pytest.mark.parametrize("format", ["onnx", "python", pytest.param("c", marks=needs_compiler)])


def writer(format):
    return importlib.import_module(f"neuroevo.exporters.{FORMATS[format]}")


@pytest.fixture(scope="module")
def table(customers):
    rng, rows = np.random.default_rng(0), len(customers)
    words = np.array(["late", "Refund", "thanks", "again", "parcel", "broken", "great"])
    return customers.drop(columns=["spend", "left"]).assign(
        joined=customers["joined"] + pd.to_timedelta(rng.integers(0, 24, rows), "h"),
        note=[" ".join(rng.choice(words, 4)) + "\u2014\u201clate\u201d" * (rng.random() < 0.3) for _ in range(rows)],
        **{name: rng.choice(NASTY, rows) for name in NASTY[:5]},
        prediction=rng.normal(size=rows),
    )


@pytest.fixture(scope="module", params=["amount", "binary", "classes"])
def model(request, table, customers):
    y = {
        "amount": customers["spend"],
        "binary": customers["left"] == "yes",
        "classes": np.array(NASTY)[customers["spend"].astype(int).clip(1, 4)],
    }
    options = {"amount": {}, "binary": {"class_weight": "balanced"}, "classes": {"costs": {"*/": {"$x$": 9}}}}
    kind = NeuroEvoRegressor if request.param == "amount" else NeuroEvoClassifier
    return kind(work_budget=0.4, n_jobs=1, random_state=0, **options[request.param]).fit(table, y[request.param]).model_


@FORMAT
def test_an_export_matches_predict_with_gaps_and_unseen_levels(model, table, format):
    rows = table[:200].astype({"member": object}).mask(np.random.default_rng(0).random((200, table.shape[1])) < 0.1)
    rows.loc[::7, ["plan", "member", "*/"]] = "never seen"
    few = replace(model, members=model.members[::8], weights=8 * model.weights[::8])
    for chosen in (few, model.select("compact"), model.select(0)):
        program, expected = Program.of(chosen), chosen.estimate(chosen.encoder.transform(rows))
        found = writer(format).run(writer(format).write(program), program, rows)
        assert np.abs(found.reshape(expected.shape) - expected).max() < 1e-5 * model.target.scale
        assert set(program.columns) <= set(chosen.columns)


def test_labels_come_back_from_python_and_onnx(model, table, tmp_path):
    import onnxruntime

    best = model.select("best")
    export(best, "python", tmp_path / "exported.py")
    table[:50].to_pickle(tmp_path / "rows.pkl")
    code = "import exported, pandas, sys; rows = pandas.read_pickle('rows.pkl'); assert 'neuroevo' not in sys.modules;"
    code += (
        "pandas.Series(exported.predict({name: list(rows[name]) for name in exported.COLUMNS})).to_pickle('out.pkl')"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert pd.read_pickle(tmp_path / "out.pkl").tolist() == pytest.approx(best.predict(table[:50]).tolist(), abs=1e-4)
    export(best, "onnx", tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert [column.name for column in session.get_inputs()] == best.columns
    as_fed = table[:50].assign(joined=table["joined"].astype("datetime64[s]").astype("int64") * 1.0)
    feeds = {
        name: values.to_numpy()
        if values.dtype == float
        else values.astype(object).fillna("").astype(str).to_numpy(object)
        for name, values in as_fed[best.columns].items()
    }
    assert session.run(None, feeds)[0].tolist() == pytest.approx(best.predict(table[:50]).tolist(), abs=1e-4)


@needs_compiler
def test_c_is_strict_c99_and_allocates_nothing(model, tmp_path):
    export(model.select("best"), "c", tmp_path / "model.c")
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-c", "model.c"]
    subprocess.run(["gcc", *flags], cwd=tmp_path, check=True)
    assert (
        "alloc"
        not in subprocess.run(["nm", "model.o"], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    )


def test_an_export_that_fails_its_check_is_not_written(model, tmp_path, monkeypatch):
    monkeypatch.setattr("neuroevo.exporters.to_python.digits", lambda values: ["0.5"] * np.size(values))
    with pytest.raises(RunError, match="differs from the model"):
        export(model.select("best"), "python", tmp_path / "model.py")
    assert not list(tmp_path.iterdir())


@FORMAT
@pytest.mark.parametrize("recurrent", [False, True])
def test_agents_are_exported_with_their_memory(format, recurrent, tmp_path, caplog):
    shape, rng = Shape(3, 2, recurrent), np.random.default_rng(0)
    genome = shape.blank([], Scaling(*rng.uniform(0.5, 2, (3, 3))), rng)
    for grow in GROWTH * 3:
        genome = getattr(operators, grow)(genome, rng)
    genome = genome.with_vector(0 * genome.vector() + rng.normal(0, 0.5, len(genome.vector())))
    policy = Policy((ScoredAgent(genome, genome.scaling, 0, 0, 1),))
    if recurrent and format == "onnx":
        with pytest.raises(InputError, match="Export it as python or c"):
            export(policy, format, tmp_path / "agent")
        return
    with caplog.at_level("INFO"):
        export(policy, format, tmp_path / "agent")
    assert float(caplog.text.split("within ")[1].split()[0]) < 1e-5


def test_an_exported_agent_acts(cli, tmp_path):
    result = run(
        {"task": {"kind": "control", "env": "Acrobot-v1"}, "budget": {"evaluations": 5}, "workers": 1},
        tmp_path / "out",
        ["task.noisy=false"],
    )
    cli("export", "out", "--format", "python", "--out", "agent.py")
    exec((tmp_path / "agent.py").read_text(), module := {"__name__": "__main__"})
    observations = np.random.default_rng(0).normal(size=(30, 6))
    assert [module["Network"]().act(x) for x in observations] == [result.model.act(x) for x in observations]


def test_the_formula_computes_the_prediction():
    X = pd.DataFrame(np.random.default_rng(0).normal(5, 2, (300, 2)), columns=["a", "b"])
    model = NeuroEvoRegressor(
        max_parameters=14, search={"without": "curves"}, work_budget=0.3, n_jobs=1, random_state=0
    )
    model.fit(X, X["a"] * X["b"])
    assert np.allclose(worked_out(model.model_, X), model.predict(X), atol=0.05)
    assert model.score(X, X["a"] * X["b"]) > 0.9
