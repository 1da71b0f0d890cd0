"""A real scheduler and real workers, in processes of their own on 127.0.0.1."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest
from distributed import Client
from processes import assert_same_run, started, wait_for

from neuroevo import NeuroEvoRegressor, load, resume, run
from neuroevo.errors import RunError
from neuroevo.runtime.workers import start_workers

pytestmark = pytest.mark.slow


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


class Cluster:
    def __init__(self, undo, folder):
        self.undo, self.folder, self.address = undo, folder, free_address()
        port, quiet = self.address.rpartition(":")[2], ("--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        self.quiet = ("--host", "127.0.0.1", *quiet)
        self.scheduler = self.start("scheduler", "--port", port, *self.quiet)
        self.client = undo.enter_context(Client(self.address, timeout=60, set_as_default=False))

    def start(self, *arguments):
        folder = self.folder / f"machine-{len(list(self.folder.iterdir()))}"  # It shares no files with the others.
        folder.mkdir()
        process = subprocess.Popen([sys.executable, "-m", "dask", *arguments], cwd=folder, stderr=subprocess.DEVNULL)
        self.undo.callback(process.wait)
        self.undo.callback(process.kill)
        return process

    def add_worker(self):
        known = set(self.client.nthreads())
        worker = self.start("worker", self.address, "--no-nanny", "--nthreads", "1", *self.quiet)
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
    def held():
        return cluster.client.run_on_scheduler(
            lambda dask_scheduler: sum("neuroevo" in n for n in dask_scheduler.worker_plugins)
        )

    cluster.add_worker()
    settings = ("--set", "budget={time: 10m}", "--set", f"workers={{scheduler: {cluster.address}}}")
    with started("run", experiment, "--out", tmp_path / "run", *settings):
        wait_for((tmp_path / "run/model.npz").exists)
    assert held() == 1
    resume(tmp_path / "run", ["budget={evaluations: 3}"])
    wait_for(lambda: held() == 0)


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
