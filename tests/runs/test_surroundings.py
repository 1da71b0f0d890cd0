"""Real commands whose reader or terminal goes away, or whose folder holds modules with well-known names."""

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from processes import started, wait_for

from neuroevo import load, run
from neuroevo.runs.folder import Folder

pytestmark = pytest.mark.slow

MODULE, SCRIPT = [sys.executable, "-m", "neuroevo"], [Path(sys.executable).with_name("neuroevo")]
GAME = """
import multiprocessing, subprocess, sys, time
from pathlib import Path

def play(network, rng):
    import physics
    print("playing", flush=True)
    print("playing", file=sys.stderr)
    if multiprocessing.parent_process():
        subprocess.run([sys.executable, Path(__file__).with_name("simulator.py")], check=True)
        Path(__file__).with_name("worker played").touch()
    elif not Path(__file__).with_name("worker played").exists():
        time.sleep(0.5)
    return physics.GRAVITY * network([1.0])[0]
"""


@pytest.fixture
def game(tmp_path):
    """A fitness that prints, imports a neighbour and starts a program that does. Its file has a library's name."""
    (home := tmp_path / "home").mkdir()
    (home / "matplotlib.py").write_text(GAME)
    (home / "physics.py").write_text("GRAVITY = 9.8")
    (home / "simulator.py").write_text("import physics")
    (home / "game.yaml").write_text(
        "task: {kind: custom, fitness: 'matplotlib.py:play', inputs: 1, outputs: 1, noisy: false}\n"
        "budget: {evaluations: 60}\nworkers: 2\n"
    )
    return home / "game.yaml"


def assert_played_by_workers(game, folder):
    summary = Folder(folder).read_summary()
    assert (summary["status"], summary["search"]["failures"]) == ("finished", 0)
    assert game.with_name("worker played").exists() and (folder / "report.html").exists()
    assert "WARNING" not in (folder / "run.log").read_text()


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_no_episode_fails_for_printing_to_a_closed_pipe(game, closed_pipe, tmp_path):
    command = [*SCRIPT, "run", game, "--out", tmp_path / "run"]
    subprocess.run(command, stdout=closed_pipe, stderr=closed_pipe, check=True)
    assert_played_by_workers(game, tmp_path / "run")


def test_a_run_needs_no_streams_at_all(game, tmp_path):
    subprocess.run(["sh", "-c", '"$@" <&- >&- 2>&-', "sh", *MODULE, "run", game, "--out", tmp_path / "run"], check=True)
    assert_played_by_workers(game, tmp_path / "run")


def test_a_comparison_outlives_its_terminal(experiment, tmp_path):
    screen, terminal = pty.openpty()
    command = [*MODULE, "run", experiment, "--out", tmp_path / "run", "--set", "seeds=[0, 1]"]
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        wait_for(lambda: b"best log loss" in os.read(screen, 10_000))
        os.close(screen)
    assert process.returncode == 0 and (tmp_path / "run/comparison.csv").exists()


def test_predict_ends_quietly_when_nobody_reads_but_not_when_output_is_lost(experiment, closed_pipe, tmp_path):
    command = [*SCRIPT, "predict", run(experiment, tmp_path / "run").folder, tmp_path / "customers.csv"]
    done = subprocess.run(command, stdout=closed_pipe, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, b"")
    if (full := Path("/dev/full")).exists():
        with full.open("wb") as device:
            assert subprocess.run(command, stdout=device, stderr=subprocess.DEVNULL).returncode


def test_a_lost_connection_leaves_a_checkpoint(experiment, tmp_path):
    screen, terminal = pty.openpty()
    command = [
        *SCRIPT,
        "run",
        experiment,
        "--out",
        tmp_path / "run",
        "--set",
        "budget={time: 10m}",
        "--set",
        "workers=2",
    ]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, preexec_fn=lambda: os.login_tty(terminal), env=environment) as process:
        os.close(terminal)
        wait_for(lambda: b"best log loss" in os.read(screen, 10_000))
        os.close(screen)
    summary = Folder(tmp_path / "run").read_summary()
    assert (process.returncode, summary["status"], summary["stopped_by"]) == (-signal.SIGHUP, "stopped", "signal")


def test_under_nohup_a_hangup_disturbs_no_process(experiment, tmp_path):
    folder, settings = tmp_path / "run", ("--set", "budget={time: 10m}", "--set", "workers=2")
    options = {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)}
    with started("run", experiment, "--out", folder, *settings, **options) as process:
        wait_for(lambda: (folder / "run.log").exists() and "worker-" in (folder / "run.log").read_text())
        os.killpg(process.pid, signal.SIGHUP)
        before = (folder / "history.csv").read_text().count("\n")
        wait_for(lambda: (folder / "history.csv").read_text().count("\n") > before + 2)
        process.terminate()
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == -signal.SIGTERM and "Warning" not in errors and load(folder).networks


def shadow(folder, *names):
    for name in names:
        (folder / f"{name}.py").write_text(f"raise SystemExit('the wrong {name}')")


@pytest.mark.parametrize("program", [MODULE, SCRIPT], ids=["module", "script"])
def test_modules_in_the_working_folder_and_beside_the_fitness_shadow_nothing(program, game, tmp_path):
    for folder in (tmp_path, game.parent):
        shadow(folder, "signal", "random", "socket", "argparse", "numpy", "loky", "cloudpickle", "scipy", "typer")
    shadow(tmp_path, "physics")
    done = subprocess.run([*program, "run", game, "--out", "run"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "the wrong" not in done.stderr, done.stderr
    assert_played_by_workers(game, tmp_path / "run")
