import json
import os
import resource
import shutil
import signal
import subprocess
import sys

import pandas as pd
import pytest
from processes import assert_same_run, has_ended, started, wait_for

from neuroevo import InputError, load, resume, run
from neuroevo.evolution.constants import Constants
from neuroevo.evolution.toolbox import METHODS

LONG = ("--set", "budget={time: 10m}", "--set", "workers=2")
OTHER_SEARCHES = [
    *(f"search.method={name}" for name in METHODS if name != "ga"),
    "search.backprop=final",
    "search.max_parameters=20",
]


@pytest.mark.slow
@pytest.mark.parametrize("setting", OTHER_SEARCHES)
def test_a_run_resumed_with_a_larger_budget_equals_one_long_run(experiment, customers, tmp_path, setting):
    run(experiment, tmp_path / "whole", [setting, "budget={evaluations: 20}"])
    run(experiment, tmp_path / "parts", [setting, "budget={evaluations: 13}"])
    assert resume(tmp_path / "parts", ["budget.evaluations=20"]).summary["search"]["evaluations"] == 20
    assert_same_run(tmp_path / "whole", tmp_path / "parts", customers)


@pytest.mark.slow
def test_resuming_across_fresh_folds(experiment, customers, tmp_path, monkeypatch):
    monkeypatch.setattr("neuroevo.evolution.rows.tuner.CONSTANTS", Constants(shortest_restart=0.3, clear_gain=0.9))
    run(experiment, tmp_path / "whole", ["budget.generations=12"])
    for generations in (2, 4, 6, 12):
        run(experiment, tmp_path / "parts", [f"budget.generations={generations}"])
    assert pd.read_csv(tmp_path / "parts" / "history.csv").restart.max() >= 2
    assert_same_run(tmp_path / "whole", tmp_path / "parts", customers)


def test_a_folder_that_moved_without_its_data_resumes(experiment, tmp_path):
    run(experiment, tmp_path / "run", ["budget.generations=1"])
    (tmp_path / "far" / "away").mkdir(parents=True)
    moved = shutil.move(tmp_path / "run", tmp_path / "far" / "away")
    assert resume(moved, ["budget.generations=2", "workers=2"]).summary["search"]["generation"] == 2


def test_changed_settings_or_data_are_refused_by_name_and_nothing_is_touched(experiment, customers, tmp_path):
    folder = run(experiment, tmp_path / "run", ["budget.generations=1"]).folder
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for change, message in [("search.population=7", "search.population = 6, not 7"), ("seed=1", "seed = 0, not 1")]:
        with pytest.raises(InputError, match=message):
            resume(folder, [change])
    with pytest.raises(InputError, match="a single run, not a comparison"):
        resume(folder, ["seeds=[0, 1]"])
    customers.assign(noise=customers.noise.mask(customers.index == 5, 9)).to_csv(
        tmp_path / "customers.csv", index=False
    )
    with pytest.raises(InputError, match=r"customers\.csv has changed"):
        resume(folder)
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.slow
def test_a_truncated_checkpoint_falls_back_to_the_one_before(experiment, customers, tmp_path, caplog):
    run(experiment, tmp_path / "whole")
    folder = run(experiment, tmp_path / "cut", ["budget.generations=2"]).folder
    os.truncate(folder / "checkpoint" / "latest.npz", 1000)
    with (folder / "history.csv").open("a") as history:
        history.write("3,18,0,2.")
    resume(folder, ["budget.generations=3"])
    assert "latest.npz is damaged" in caplog.text
    assert_same_run(tmp_path / "whole", folder, customers)

    for name in ("latest.npz", "previous.npz"):
        os.truncate(folder / "checkpoint" / name, 1000)
    with pytest.raises(InputError, match="no whole checkpoint"):
        resume(folder)


@pytest.mark.slow
def test_the_hash_seed_changes_nothing(experiment, customers, tmp_path):
    for seed in "12":
        with started("run", experiment, "--out", tmp_path / seed, env=os.environ | {"PYTHONHASHSEED": seed}) as process:
            assert process.wait() == 0
    assert_same_run(tmp_path / "1", tmp_path / "2", customers)


SIGNALS = [
    signal.SIGINT,
    *(pytest.param(n, marks=pytest.mark.slow) for n in (signal.SIGTERM, signal.SIGHUP, signal.SIGKILL)),
]


@pytest.mark.parametrize("number", SIGNALS, ids=lambda number: number.name)
@pytest.mark.slow
def test_a_signal_leaves_a_model_a_run_to_resume_and_no_process(cli, experiment, customers, tmp_path, number):
    folder = tmp_path / "run"
    with started("run", experiment, "--out", folder, *LONG, start_new_session=True) as process:
        wait_for(lambda: (folder / "run.log").exists() and "worker-" in (folder / "run.log").read_text())
        children = process.children(recursive=True)
        # A terminal sends its signals to the workers too.
        os.killpg(process.pid, number) if number in (signal.SIGINT, signal.SIGHUP) else process.send_signal(number)
        errors = process.communicate(timeout=60)[1]
    assert process.returncode != 0 and "Traceback" not in errors and "died" not in errors
    assert ("neuroevo resume" in errors) == (number != signal.SIGKILL)
    wait_for(lambda: all(map(has_ended, children)))
    assert "was stopped before its end" in cli("status", folder).stdout
    assert set(load(folder).predict(customers)) == {"yes", "no"}
    assert resume(folder, ["budget={evaluations: 1}"]).summary["status"] == "finished"


@pytest.mark.slow
def test_a_live_run_can_be_watched_and_used_but_not_entered(cli, experiment, tmp_path):
    folder = tmp_path / "run"
    with started("run", experiment, "--out", folder, *LONG[:2]):
        wait_for(lambda: (folder / "summary.json").exists() and (folder / "history.csv").read_text().count("\n") > 1)
        assert "is running" in cli("status", folder).stdout
        assert len(cli("predict", folder, "customers.csv").stdout.splitlines()) == 601
        assert "Another process is running" in cli("resume", folder, status=2).stderr


@pytest.mark.slow
def test_a_disk_that_fills_gives_one_error_and_leaves_the_checkpoint_whole(experiment, customers, tmp_path):
    folder = run(experiment, tmp_path / "run", ["budget.generations=1"]).folder
    before = {name: (folder / name).read_bytes() for name in ("checkpoint/latest.npz", "model.npz")}

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    with started("resume", folder, "--set", "budget.generations=3", preexec_fn=fill) as process:
        errors = process.communicate()[1]
    assert process.returncode == 1 and "Traceback" not in errors
    assert errors.splitlines()[-1].startswith(f"Error: Cannot write {folder}")
    assert {name: (folder / name).read_bytes() for name in before} == before
    resume(folder)
    assert_same_run(run(experiment, tmp_path / "whole").folder, folder, customers)


@pytest.mark.slow
def test_on_a_terminal_a_bar_shows_time_loss_and_size(experiment, tmp_path):
    script = "import pty, sys; pty.spawn(sys.argv[1:])"
    command = [
        sys.executable,
        "-c",
        script,
        sys.executable,
        "-m",
        "neuroevo",
        "run",
        experiment,
        "--out",
        tmp_path / "run",
    ]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120", "LC_ALL": "C.UTF-8"}
    shown = subprocess.run(
        command, input="", capture_output=True, encoding="utf-8", env=environment, timeout=120
    ).stdout
    assert "━" in shown and " left, best log loss " in shown and " at size " in shown


@pytest.mark.slow
@pytest.mark.parametrize("kills", [12])
def test_kills_at_random_moments_change_nothing(project, experiment, kills):
    command = [sys.executable, project / "experiments/benchmarks/kills.py", experiment, str(kills), f"--work={kills}"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(done.stdout)["kills"] == kills
