"""A real scheduler and real workers, in processes of their own on 127.0.0.1."""

import ctypes
import gc
import importlib
import multiprocessing
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import cloudpickle
import dask
import numpy as np
import psutil
import pytest
from distributed import Client
from processes import Counting, assert_same_run, has_ended, started, wait_for

from neuroevo import InputError, NeuroEvoRegressor, evolve, load, resume, run
from neuroevo.errors import RunError
from neuroevo.parallel.workers import start_workers

pytestmark = pytest.mark.slow


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


class Cluster:
    def __init__(self, undo, folder, protocol="tcp"):
        self.undo, self.folder, self.address = undo, folder, free_address().replace("tcp", protocol)
        port, quiet = self.address.rpartition(":")[2], ("--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        self.quiet = ("--host", "127.0.0.1", *quiet)
        self.scheduler = self.start("scheduler", "--protocol", protocol, "--port", port, *self.quiet)
        self.client = undo.enter_context(Client(self.address, timeout=60, set_as_default=False))

    def start(self, *arguments):
        folder = self.folder / f"machine-{len(list(self.folder.iterdir()))}"  # It shares no files with the others.
        folder.mkdir()
        process = subprocess.Popen([sys.executable, "-m", "dask", *arguments], cwd=folder, stderr=subprocess.DEVNULL)
        self.undo.callback(process.wait)
        self.undo.callback(process.kill)
        return process

    def add_worker(self, nanny="--no-nanny", threads="1"):
        known = set(self.client.nthreads())
        worker = self.start("worker", self.address, nanny, "--nthreads", threads, *self.quiet)
        wait_for(lambda: set(self.client.nthreads()) - known)
        return worker


@pytest.fixture
def cluster(tmp_path_factory):
    with ExitStack() as undo:
        yield Cluster(undo, tmp_path_factory.mktemp("cluster"))


def test_one_worker_two_and_a_cluster_that_loses_all_its_first_workers_agree(cluster, experiment, customers, tmp_path):
    first = [cluster.add_worker(), cluster.add_worker()]

    def lose_workers(progress):
        if first and progress["generation"] >= 6 - 2 * len(first):
            first.pop().kill()
            if not first:
                cluster.add_worker()

    budget = "budget.generations=8"
    run(experiment, tmp_path / "cluster", [budget, f"workers={{scheduler: {cluster.address}}}"], watch=lose_workers)
    assert not first
    for workers in "12":
        run(experiment, tmp_path / workers, [budget, f"workers={workers}"])
        assert_same_run(tmp_path / workers, tmp_path / "cluster", customers)
    trials = [
        [
            line.partition("Trial ")[2]
            for line in (tmp_path / name / "run.log").read_text().splitlines()
            if "Trial " in line
        ]
        for name in ("1", "cluster")
    ]
    assert trials[0] == trials[1]


def test_an_estimator_fits_on_a_client_and_leaves_it_as_it_was(cluster, customers):
    cluster.add_worker()
    X, model = customers[["age", "plan"]], NeuroEvoRegressor(work_budget=1, n_jobs=1, random_state=0)
    assert np.array_equal(
        model.fit(X, customers.spend).predict(X), model.fit(X, customers.spend, client=cluster.client).predict(X)
    )

    def is_clean():
        plugins = cluster.client.run(lambda dask_worker: list(dask_worker.plugins))
        return not any(name.startswith("neuroevo") for names in plugins.values() for name in names)

    wait_for(is_clean)


def test_the_next_run_clears_the_data_that_a_killed_one_left(cluster, experiment, tmp_path):
    cluster.add_worker()
    settings = ("--set", "budget={time: 10m}", "--set", f"workers={{scheduler: {cluster.address}}}")
    with started("run", experiment, "--out", tmp_path / "run", *settings):
        wait_for((tmp_path / "run/model.npz").exists)
    assert held_by(cluster) == 1
    resume(tmp_path / "run", ["budget={evaluations: 3}"])
    wait_for(lambda: held_by(cluster) == 0)


def test_a_long_job_goes_on_from_slice_to_slice(cluster, monkeypatch):
    monkeypatch.setattr("neuroevo.parallel.tickets.SLICE_SECONDS", (0.01, 0.01))
    monkeypatch.setattr(cloudpickle.cloudpickle, "_PICKLE_BY_VALUE_MODULES", {"processes"})
    cluster.add_worker()
    with start_workers(lambda job, stop: job(stop), cluster.client) as pool:
        for due, to in enumerate((1, 4, 2)):
            pool.submit(Counting(to), due=due)
        results, seen = [], set()
        while jobs := pool.unreturned():
            seen |= {job.progress for job in jobs}
            results += filter(None, [pool.next(lambda: False)])
        assert (results, seen) == ([1, 4, 2], {0, 1, 2, 3})


def test_an_array_that_many_jobs_hold_is_sent_once_and_dropped_with_them(cluster):
    cluster.add_worker()
    weights = np.ones(100_000)
    with start_workers(lambda job, stop: (job.ctypes.data, job.sum()), cluster.client) as pool:
        for _ in range(6):
            pool.submit(weights)
        results = [pool.next(lambda: False) for _ in range(6)]
        assert len(set(results[1:])) == 1 and results[1][1] == 100_000
        assert any(cluster.client.has_what().values())
        del weights
        wait_for(lambda: gc.collect() is None or not any(cluster.client.has_what().values()))


def test_the_data_reaches_each_worker_once(cluster, tmp_path):
    def arrive():
        with (tmp_path / "arrivals").open("a") as arrivals:
            print(os.getpid(), file=arrivals)

    class Data:
        def __reduce__(self):
            return arrive, ()

    workers, data = [cluster.add_worker(), cluster.add_worker()], Data()
    with start_workers(lambda job, stop: (job, data is None)[0], cluster.client) as pool:
        for job in range(1, 21):
            pool.submit(job)
        assert [pool.next(lambda: False) for _ in range(20)] == list(range(1, 21))
    assert sorted(map(int, (tmp_path / "arrivals").read_text().split())) == sorted(worker.pid for worker in workers)


def test_a_hung_workers_job_goes_to_another(cluster, tmp_path):
    def evaluate(job, stop):
        if job == 2 and not (tmp_path / "hung").exists():
            (tmp_path / "hung").touch()
            os.kill(os.getpid(), signal.SIGSTOP)
        return job

    cluster.add_worker(), cluster.add_worker()
    with start_workers(evaluate, cluster.client, timeout=0.5) as pool:
        for job in (1, 2, 3, 4):
            pool.submit(job)
        end = time.monotonic() + 60
        assert [pool.next(lambda: time.monotonic() > end) for _ in range(4)] == [1, 2, 3, 4]


def test_a_run_without_workers_still_ends_on_time_with_a_model(cluster, experiment, tmp_path, caplog):
    result = run(experiment, tmp_path / "run", ["budget={time: 1}"], client=cluster.client)
    assert "no workers yet" in caplog.text and len(result.front) == 1


def test_a_lost_scheduler_is_one_error_and_the_run_resumes_elsewhere(cluster, experiment, tmp_path):
    cluster.add_worker()
    settings = ["budget={time: 10m}", f"workers={{scheduler: {cluster.address}}}"]
    with pytest.raises(RunError, match="scheduler is gone"):
        run(experiment, tmp_path / "run", settings, watch=lambda now: now["generation"] and cluster.scheduler.kill())
    assert load(tmp_path / "run").networks
    assert resume(tmp_path / "run", ["budget={generations: 3}", "workers=1"]).summary["status"] == "finished"


def test_no_scheduler_at_the_address(experiment, tmp_path):
    with pytest.raises(RunError, match="No Dask scheduler answers"):
        run(experiment, tmp_path / "run", [f"workers={{scheduler: {free_address()}}}"])


GAME = {
    "game.py": """
import importlib
from pathlib import Path
from rules.scoring import score

GOAL = float((Path(__file__).parent / "levels/goal.txt").read_text())
level = importlib.import_module(f"level_{1}")

def play(network, rng):
    import wind
    return score(network([level.START + wind.gust(rng)])[0], GOAL)
""",
    "rules/__init__.py": "",
    "rules/scoring.py": "from .units import METRE\nscore = lambda place, goal: -abs(place - goal) * METRE",
    "rules/units.py": "METRE = 2",
    "levels/goal.txt": "0.3",
    "level_1.py": "START = 1",
    "wind.py": "gust = lambda rng: rng.normal()",
}


@pytest.fixture
def write_game(tmp_path, monkeypatch):
    """Writes a game's files, and returns its experiment. This process forgets any game before it."""
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def forget():
        for name in ("game", "rules", "rules.scoring", "rules.units", "level_1", "wind"):
            sys.modules.pop(name, None)

    def write(folder, changes=()):
        forget()
        sys.path[:] = [entry for entry in sys.path if not entry.startswith(str(tmp_path))]
        for name, text in (GAME | dict(changes)).items():
            (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / folder / name).write_text(text)
        task = {"kind": "custom", "fitness": f"{tmp_path / folder}/game.py:play", "inputs": 1, "outputs": 1}
        return {"task": task | {"noisy": False}, "budget": {"evaluations": 40}, "workers": 1}

    yield write
    forget()


def run_where_files_are_not(folder, cluster, start):
    """Take `folder` away once the task is on the cluster, and only then let a worker join."""
    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(start)
        wait_for(lambda: result.done() or held_by(cluster))
        wait_for(lambda: result.done() or agents())  # The first job is done on this machine.
        wait_for(lambda: not agents())
        shutil.rmtree(folder)
        worker = cluster.add_worker()
        try:
            return result.result(120)
        finally:
            worker.kill()


def agents():
    return [child for child in multiprocessing.active_children() if child.name.startswith("worker-")]


def held_by(cluster):
    return cluster.client.run_on_scheduler(
        lambda dask_scheduler: sum("neuroevo" in name for name in dask_scheduler.worker_plugins)
    )


def test_a_custom_task_reaches_a_worker_that_cannot_see_its_files(cluster, write_game, tmp_path):
    experiment = write_game("home")
    here = run(experiment, tmp_path / "here")
    there = run_where_files_are_not(
        tmp_path / "home", cluster, lambda: run(experiment, tmp_path / "there", client=cluster.client)
    )
    assert there.summary["search"]["failures"] == 0 and there.front.equals(here.front)


def test_so_does_a_function_from_a_users_module(cluster, write_game, tmp_path):
    write_game("home", {"game.py": GAME["game.py"].replace('f"level_{1}"', '"level_1"')})
    sys.path.append(str(tmp_path / "home"))
    search = partial(evolve, importlib.import_module("game").play, 1, 1, noisy=False, evaluations=40)
    here = search()
    there = run_where_files_are_not(tmp_path / "home", cluster, lambda: search(workers=cluster.client))
    assert there.failures == 0 and there.front.equals(here.front)


def test_a_worker_keeps_no_module_of_an_earlier_run(cluster, write_game, tmp_path):
    cluster.add_worker()
    for metre in (2, 1000):
        experiment = write_game(f"home{metre}", {"rules/units.py": f"METRE = {metre}"})
        there = run(experiment, tmp_path / f"there{metre}", client=cluster.client)
        assert there.front.equals(run(experiment, tmp_path / f"here{metre}").front)


def test_a_file_that_a_worker_lacks_is_an_error_and_no_failed_episode(cluster, write_game, tmp_path):
    reads = "\nPath(__file__).with_name('track' + '.txt').read_text()"
    experiment = write_game("home", {"game.py": GAME["game.py"] + reads, "track.txt": ""})
    with pytest.raises(RunError, match=r"cannot load the task.*FileNotFoundError"):
        run_where_files_are_not(
            tmp_path / "home", cluster, lambda: run(experiment, tmp_path / "there", client=cluster.client)
        )


@pytest.mark.parametrize("fault", ["sleeps", "holds the interpreter", "crashes"])
def test_an_episode_that_hangs_or_crashes_fails_as_it_does_locally(cluster, fault):
    search, seen = partial(evolve, inputs=1, outputs=1, noisy=False, evaluations=12, timeout=0.3), []
    search(lambda network, rng: seen.append(network([1.0])[0]) or seen[-1])

    def fitness(network, rng):
        if (value := network([1.0])[0]) == seen[2]:
            if fault == "crashes":
                os._exit(3)
            if fault == "holds the interpreter":
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
                ctypes.PyDLL(None).sleep(600)
            time.sleep(600)
        return value

    nanny = psutil.Process(cluster.add_worker("--nanny", threads="2").pid)  # Its worker is a daemon.
    there, here = search(fitness, workers=cluster.client), search(fitness, workers=2)
    assert there.failures == here.failures > 0 and there.front.equals(here.front)
    wait_for(lambda: not any("popen_loky" in " ".join(p.cmdline()) for p in nanny.children(True) if not has_ended(p)))


def certificate(folder, name):
    """Return the settings of Dask for a new certificate that is its own authority."""
    cert, key = (str(folder / f"{name}.{suffix}") for suffix in ("pem", "key"))
    command = f"openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN={name}".split()
    subprocess.run([*command, "-out", cert, "-keyout", key], check=True, capture_output=True)
    roles = {f"{role}__{part}": file for role in ROLES for part, file in (("CERT", cert), ("KEY", key))}
    return {f"DASK_DISTRIBUTED__COMM__TLS__{setting}": file for setting, file in (roles | {"CA_FILE": cert}).items()}


ROLES = "CLIENT", "SCHEDULER", "WORKER"


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_tls_takes_its_certificates_from_dasks_configuration(cli, experiment, customers, tmp_path, monkeypatch):
    ours, strangers = certificate(tmp_path, "ours"), certificate(tmp_path, "strangers")

    def configured(variables):
        return dask.config.set({name[5:].lower().replace("__", "."): file for name, file in variables.items()})

    for name, file in ours.items():
        monkeypatch.setenv(name, file)
    with ExitStack() as undo:
        with configured(ours):
            cluster = Cluster(undo, tmp_path, "tls")
        cluster.add_worker()
        workers = f"workers={{scheduler: {cluster.address}}}"
        cli("run", experiment, "--out", "there", "--set", workers)
        assert_same_run(run(experiment, tmp_path / "here").folder, tmp_path / "there", customers)
        for variables, error, message in [
            ({}, InputError, "needs certificates.*TLS__CA_FILE"),
            (dict.fromkeys(ours, "nowhere.pem"), InputError, "cannot be read"),
            (strangers, RunError, "one authority signed both"),
        ]:
            with configured(variables), pytest.raises(error, match=message):
                run(experiment, tmp_path / "refused", [workers])
