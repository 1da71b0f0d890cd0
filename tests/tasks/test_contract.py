"""What every kind of task promises. A new kind needs one function here, named after it, that gives a small task."""

import html
import json
import shutil
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from neuroevo import InputError, load, plots, resume, run, save
from neuroevo.config.experiment_file import build_experiment
from neuroevo.report.console import show_front, show_status
from neuroevo.report.sections import contents
from neuroevo.runs.folder import Folder
from neuroevo.runs.predictions import predict_file
from neuroevo.runs.reporting import report
from neuroevo.tasks.kinds import TASKS, kind_of_model, prepare_task


def table(folder, rng):
    rows = pd.DataFrame({"x": rng.normal(size=150).round(3), "plan": rng.choice(["basic", "pro"], 150)})
    rows.assign(left=rows.x + rng.normal(size=150) > 0).to_csv(folder / "rows.csv", index=False)
    return {"data": folder / "rows.csv", "target": "left"}


def targeting(folder, rng):
    days = pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 900, 1500), "D")
    gifts = {"donor": rng.integers(1, 300, 1500), "date": days, "amount": rng.uniform(5, 50, 1500).round(2)}
    pd.DataFrame(gifts).to_csv(folder / "gifts.csv", index=False)
    columns = {"id": "donor", "date": "date", "amount": "amount"}
    return {"data": folder / "gifts.csv", **columns, "window": "3 months", "cost": 2}


def forecast(folder, rng):
    values = 10 + np.sin(np.arange(120)) + rng.normal(0, 0.1, 120)
    pd.DataFrame({"step": range(120), "value": values}).to_csv(folder / "series.csv", index=False)
    return {"data": folder / "series.csv", "time": "step", "target": "value", "horizon": 3, "lags": 4}


def control(folder, rng):
    return {"env": str(rng.choice(["Pendulum-v1", "CartPole-v1"])), "options": {"max_episode_steps": 12}}


def custom(folder, rng):
    score = f"-abs(network([x := rng.uniform(-1, 1), 1])[0] - {rng.random()} * x * x)"
    (folder / "game.py").write_text(f"def play(network, rng):\n    return {score}\n")
    return {"fitness": f"{folder}/game.py:play", "inputs": 2, "outputs": 1, "recurrent": True}


def experiment_of(kind, folder, seed=0):
    folder.mkdir(exist_ok=True)
    task = {"kind": kind} | globals()[kind](folder, np.random.default_rng(seed))
    return {"task": task, "budget": {"generations": 2}, "search": {"population": 4}, "workers": 1}


class Case(NamedTuple):
    kind: str
    experiment: dict
    run: object

    def answers(self, model):
        if "data" in self.experiment["task"]:
            return predict_file(model, self.experiment["task"]["data"])
        model.reset()
        inputs = self.experiment["task"].get("inputs") or model.spaces.inputs
        return pd.DataFrame([np.array(model.network(np.full(inputs, x))) for x in (0.1, -0.5, 0.3)])


@pytest.fixture(scope="module", params=TASKS)
def case(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    experiment = experiment_of(request.param, folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("neuroevo.runs.reporting.write_report", lambda *arguments: None)
        return Case(request.param, experiment, run(experiment, folder / "run"))


@pytest.mark.parametrize("kind", TASKS)
def test_the_settings_name_their_own_keys(kind):
    settings = TASKS[kind].settings
    assert {*settings.may_change, *settings.decide_the_test, *settings.for_predicting} < set(settings.model_fields)


def test_the_fingerprint_follows_the_content_and_not_the_place(case, tmp_path):
    same, other = (prepare_task(build_experiment(experiment_of(case.kind, tmp_path / str(n), n))) for n in (0, 1))
    assert same.fingerprint == case.run.summary["fingerprint"] != other.fingerprint
    assert same.introduction and same.facts["metric"] == same.problem.metric and same.facts["target"]


def test_the_front_runs_from_small_to_large_and_each_row_can_be_selected(case):
    model = case.run.model
    assert kind_of_model(model).package == TASKS[case.kind].package
    assert model.front["size"].is_monotonic_increasing and model.front.index.tolist() == list(range(len(model.front)))
    assert case.answers(model.select("best")).equals(case.answers(model.select(len(model.front) - 1)))
    for wrong in ("bset", len(model.front)):
        with pytest.raises(InputError, match="Cannot select"):
            model.select(wrong)


def test_a_loaded_model_is_the_saved_one(case, tmp_path):
    compact = case.run.model.select("compact")
    save(compact, tmp_path / "model.npz")
    for model, loaded in ((case.run.model, load(case.run.folder)), (compact, load(tmp_path / "model.npz"))):
        assert type(loaded) is type(model) and loaded.front.equals(model.front)
        assert case.answers(loaded).equals(case.answers(model))


def test_a_model_is_scored_on_what_the_search_never_saw(case):
    summary, description = case.run.summary, TASKS[case.kind].description
    assert np.isfinite(next(iter(summary["scores"].values()))["test"][description.measure])
    assert summary["answer"] and " nan " not in " ".join(summary["answer"])
    assert {description.beside_size, *description.scores[0]} <= set(case.run.front)
    assert summary == json.loads(Folder(case.run.folder).summary.read_text())


def test_it_delivers_the_files_that_it_names_and_they_are_guarded(case):
    common = set(vars(Folder(case.run.folder)).values())
    delivered = set(case.run.folder.iterdir()) - common
    assert {path.name for path in delivered} == set(TASKS[case.kind].description.files)
    for path in delivered:
        assert len(pd.read_csv(path)) == len(case.answers(case.run.model))
        with pytest.raises(InputError, match="would overwrite a file of the run"):
            save(case.run.model, path)


def test_a_resumed_run_equals_one_run(case, tmp_path):
    first = case.run.summary["search"]["evaluations"] * 2 // 3
    run(case.experiment, tmp_path, [f"budget.evaluations={first}"])
    parts = resume(tmp_path, ["budget.evaluations=null"])
    assert parts.front.equals(case.run.front) and parts.summary["scores"] == case.run.summary["scores"]
    assert case.answers(parts.model).equals(case.answers(case.run.model))
    histories = (pd.read_csv(result.folder / "history.csv").drop(columns="seconds") for result in (parts, case.run))
    pd.testing.assert_frame_equal(*histories, check_exact=True)


def test_the_terminal_shows_the_front_and_the_answer(case, capsys):
    show_front(case.run.front, case.run.summary)
    show_status(Folder(case.run.folder))
    shown = capsys.readouterr().out
    assert all(
        text in shown
        for text in ("The front", "is finished", "likely to help: ", "busy for", *case.run.summary["answer"])
    )


def test_status_imports_nothing_slow(case):
    script = "import sys; from neuroevo.cli import app; app(standalone_mode=False); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, "status", case.run.folder], capture_output=True, check=True)
    assert b"finished" in done.stdout and not {b"numpy", b"neuroevo.config"} & set(done.stdout.split())


def test_its_plots_are_public_and_draw(case):
    results = plots.Results.of(case.run)
    sections, _ = contents(results)
    assert sections["task"]
    for chart in (chart for charts in sections.values() for chart in charts):
        assert getattr(plots, chart.plot.__name__)(results, **chart.options).has_data()
        assert "Args" not in chart.caption


@pytest.mark.slow
@pytest.mark.page
def test_the_report_gives_the_answer_and_every_network(case, tmp_path):
    page = html.unescape(report(Folder(shutil.copytree(case.run.folder, tmp_path / "run"))).report.read_text())
    assert all(sentence in page for sentence in case.run.summary["answer"])
    assert page.count('class="network"') == len(case.run.front)
