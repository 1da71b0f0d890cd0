"""Workers, tested with real processes and signals."""

import logging
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from unittest import mock

import joblib
import numpy as np
import psutil
import pytest
from processes import Counting
from threadpoolctl import threadpool_info

from neuroevo.parallel.log import log_to
from neuroevo.parallel.workers import WorkerError, start_workers, worker_count

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")


def within(seconds):
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() > deadline


def wait_until(condition):
    too_late = within(30)
    while not condition():
        assert not too_late()
        time.sleep(0.02)


def results(workers, jobs):
    for job in jobs:
        workers.submit(job)
    return [workers.next(within(60)) for _ in jobs]


def worker_pids():
    return {child.pid for child in multiprocessing.active_children() if child.name.startswith("worker-")}


@contextmanager
def started(count=2, **options):
    """Yield workers whose jobs are functions, once every one of them is ready."""
    with start_workers(lambda job, stop: job(stop) if hasattr(job, "pauses") else job(), count, **options) as workers:
        seen = set()

        def all_have_answered():
            seen.update(results(workers, [lambda: time.sleep(0.01) or os.getpid()] * count))
            return count == 1 or len(seen - {os.getpid()}) >= count

        wait_until(all_have_answered)
        yield workers
    assert not worker_pids()


@pytest.fixture(scope="class", params=[1, 2])
def workers(request):
    with started(request.param) as workers:
        yield workers


class TestEveryKindOfWorkers:
    def test_results_come_in_the_order_asked(self, workers):
        jobs = [lambda n=n: time.sleep(0.05 * (n % 3 == 0)) or n for n in range(7)]
        assert results(workers, jobs) == list(range(7))

    def test_a_job_that_is_due_sooner_overtakes(self, workers):
        for due in (3, 1, 2):
            workers.submit(lambda due=due: due, due=due)
        assert [workers.next(within(60)) for _ in range(3)] == [1, 2, 3]

    def test_a_long_job_goes_on_from_slice_to_slice_and_shows_its_progress(self, workers, monkeypatch):
        monkeypatch.setattr("neuroevo.parallel.tickets.SLICE_SECONDS", (0.01, 0.01))
        workers.submit(Counting(3))
        seen = []
        while (result := workers.next(within(60))) is None:
            seen += [job.progress for job in workers.unreturned()]
        workers.unreturned()
        assert result == 3 and seen == sorted(seen) and seen[0] in (1, 2)

    def test_the_time_that_jobs_take_is_counted(self, workers):
        before = workers.usage()
        results(workers, [lambda: time.sleep(0.2) or 1] * workers.count)
        time.sleep(0.2)
        assert before != workers.usage() and 0 < workers.usage()["busy"] < 1

    def test_large_arrays_go_both_ways(self, workers):
        array = np.arange(1e6)
        assert np.array_equal(results(workers, [lambda: array + 1])[0], array + 1)

    def test_a_stop_keeps_the_job(self, workers):
        workers.submit(lambda: 0)
        assert workers.next(lambda: True) is None
        assert workers.next(within(60)) == 0

    def test_an_exception_arrives_in_its_turn_with_its_traceback(self, workers):
        for job in [lambda: 1, lambda: 1 / 0, lambda: 3]:
            workers.submit(job)
        assert workers.next(within(60)) == 1
        with pytest.raises(ZeroDivisionError) as caught:
            workers.next(within(60))
        assert "in <lambda>" in str(caught.getrepr(style="native"))
        assert workers.next(within(60)) == 3

    def test_an_exception_that_does_not_pickle_keeps_its_message(self, workers):
        def job():
            raise ValueError("the reason", threading.Lock())

        with pytest.raises(Exception, match="the reason"):
            results(workers, [job])

    def test_blas_has_one_thread(self, workers):
        (libraries,) = results(workers, [threadpool_info])
        assert {library["num_threads"] for library in libraries if library["user_api"] == "blas"} <= {1}

    def test_records_are_made_only_for_a_listener_and_logged_once(self, workers, tmp_path):
        def job():
            logging.getLogger("neuroevo.test").debug("holding %s", threading.Lock())
            return logging.getLogger("neuroevo.test").isEnabledFor(logging.DEBUG)

        with log_to(tmp_path / "run.log"):
            assert results(workers, [job] * 4) == [True] * 4
        assert results(workers, [job]) == [False]
        assert (tmp_path / "run.log").read_text().count("holding") == 4


def test_the_parent_works_until_a_worker_is_ready_and_may_give_up():
    class SlowToArrive:
        def __reduce__(self):
            return time.sleep, (600,)

        def __call__(self, job, stop):
            return None if attempts.pop() else (job, os.getpid())

    for count in [1, 2]:
        attempts = [False, False, True]
        with start_workers(SlowToArrive(), count) as workers:
            assert results(workers, "ab") == [None, ("a", os.getpid())]
            assert workers.next(within(60)) == ("b", os.getpid())
        assert not worker_pids()


def test_no_job_waits_for_a_long_one_or_for_the_main_thread(tmp_path):
    with started() as workers:
        workers.submit(lambda: time.sleep(600))
        for number in range(5):
            workers.submit((tmp_path / str(number)).touch)
        wait_until((tmp_path / "4").exists)
        assert workers.next(within(0.05)) is None


def test_the_data_arrives_whole_and_as_writable_as_it_was():
    rows, columns = np.arange(2e6), np.asfortranarray(np.arange(6).reshape(2, 3))
    rows.flags.writeable = False

    def evaluate(job, stop):
        return os.getpid(), rows.sum(), columns.tolist(), rows.flags.writeable, columns.flags.writeable

    with start_workers(evaluate, 2) as workers:
        wait_until(lambda: results(workers, [0])[0][0] != os.getpid())
        assert results(workers, [0])[0][1:] == evaluate(0, None)[1:]


@pytest.mark.skipif(sys.platform != "linux", reason="reads a process's memory map")
def test_workers_share_the_data_but_not_what_they_write_on_it():
    rows, scratch = np.ones(5_000_000), np.zeros(100_000)

    def evaluate(job, stop):
        if (pid := os.getpid()) == parent:
            return None, None, None
        time.sleep(0.01)
        first = scratch[0] = scratch[0] or pid
        return pid, first, rows.sum()

    parent, seen = os.getpid(), set()
    with start_workers(evaluate, 2) as workers:
        wait_until(lambda: seen.update(results(workers, "ab")) or len(seen - {(None,) * 3}) >= 2)
        assert seen - {(None,) * 3} == {(pid, pid, 5e6) for pid in worker_pids()}
        for pid in worker_pids():
            assert any(
                part.shared_clean + part.shared_dirty >= rows.nbytes for part in psutil.Process(pid).memory_maps()
            )


@pytest.mark.parametrize(("fault", "report"), [("SIGKILL", "died (signal 9"), ("SIGSTOP", "hung")])
@pytest.mark.parametrize("while_sending", [False, True])
def test_a_fault_costs_one_retry_and_changes_nothing(fault, report, while_sending, tmp_path):
    def strike():
        os.kill(os.getpid(), getattr(signal, fault))

    def send_half(end, data, flags):
        end.send(data[: len(data) // 2])
        strike()

    def job():
        logging.getLogger("neuroevo.test").info("attempt")
        with suppress(FileExistsError):
            (tmp_path / "tried").touch(exist_ok=False)
            if not while_sending:
                strike()
            socket.socket.sendall = send_half
        return "result"

    with started(timeout=0.5) as workers, log_to(tmp_path / "run.log"):
        before = worker_pids()
        assert results(workers, [lambda: 1, job, lambda: 3]) == [1, "result", 3]
        wait_until(lambda: len(worker_pids() - before) >= 1)
    log = (tmp_path / "run.log").read_text()
    assert log.count("attempt") == 1
    assert report in log


def test_brief_jobs_run_once_each_though_one_among_them_kills_its_worker(tmp_path):
    def job(number):
        with (tmp_path / str(number)).open("a") as file:
            file.write("x")
        return os._exit(1) if number % 40 == 21 and (tmp_path / str(number)).read_text() == "x" else number

    with started() as workers:
        assert results(workers, [partial(job, number) for number in range(80)]) == list(range(80))
    assert {path.name for path in tmp_path.iterdir() if path.read_text() != "x"} == {"21", "61"}


def test_a_job_that_kills_three_workers_is_an_error():
    with started() as workers, pytest.raises(WorkerError, match=r"killed its worker 3 times \(exit status 7\)"):
        results(workers, [lambda: os._exit(7)])


@pytest.mark.slow
def test_a_slow_job_gets_through_in_the_end():
    with started(timeout=0.2) as workers:
        assert results(workers, [lambda: time.sleep(0.5) or 1]) == [1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arrival", "error"), [((os._exit, (1,)), WorkerError), ((__import__, ("no_such_module",)), ImportError)]
)
def test_workers_that_cannot_start_are_an_error(arrival, error):
    class Unsendable:
        def __reduce__(self):
            return arrival

        def __call__(self, job, stop):
            return job

    with start_workers(Unsendable(), 2) as workers, pytest.raises(error):
        wait_until(lambda: results(workers, [1]) != [1])


@pytest.mark.slow
def test_kills_at_random_moments_change_no_result():
    rng = np.random.default_rng(0)
    with started() as workers:
        for _ in range(12):
            for number in range(20):
                workers.submit(lambda number=number: np.full(200_000, number))
            time.sleep(rng.uniform(0, 0.02))
            for pid in sorted(worker_pids())[: rng.integers(1, 3)]:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            assert [workers.next(within(60)).mean() for _ in range(20)] == list(range(20))


def counts_on_eight_cores():
    def counts():
        with mock.patch("neuroevo.parallel.workers.cpu_count", lambda: 8):
            return worker_count(None), worker_count(3)

    return counts


@pytest.mark.parametrize(
    ("backend", "jobs", "expected"),
    [("loky", 1, (8, 3)), ("threading", 2, (1, 3)), pytest.param("loky", 2, (1, 3), marks=pytest.mark.slow)],
)
def test_inside_a_parallel_loop_the_default_is_one_worker(backend, jobs, expected):
    counts = counts_on_eight_cores()
    with joblib.parallel_config(backend, n_jobs=jobs):
        assert joblib.Parallel()([joblib.delayed(counts)()]) == [expected]
        assert counts() == (8, 3)


@pytest.mark.slow
def test_in_a_thread_of_dask_the_default_is_one_worker():
    from distributed import Client

    counts = counts_on_eight_cores()
    with Client(
        processes=False, n_workers=1, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as client:
        assert (client.submit(counts).result(), counts()) == ((1, 3), (8, 3))


def test_a_worker_imports_the_files_that_its_parent_did(tmp_path, monkeypatch):
    for name in ("signal", "numpy", "threadpoolctl", "pickle"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    with started() as workers:
        assert results(workers, [lambda: (np.__file__, os.getenv("PYTHONSAFEPATH"))]) == [
            (np.__file__, os.getenv("PYTHONSAFEPATH"))
        ]


# These scripts have no `__main__` guard, on purpose.

PRELUDE = """
import os, signal, sys, time
from neuroevo.parallel.workers import start_workers

def use_a_worker(workers):
    while workers.submit(0) or workers.next(lambda: False) == os.getpid():
        time.sleep(0.01)

evaluate = lambda seconds, stop: time.sleep(seconds) or os.getpid()
"""


@contextmanager
def script(tmp_path, body, first=""):
    """Run `body` in a process group of its own, and check that all of it ends without a word on standard error."""
    (path := tmp_path / "script.py").write_text(first + PRELUDE + body)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-u", path], **pipes, text=True, start_new_session=True) as process:
        try:
            yield process
            assert process.communicate(timeout=60)[1] == ""  # returns only when no descendant holds the pipes
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise


@pytest.mark.parametrize("number", ["SIGTERM", "SIGKILL"])
def test_no_worker_outlives_the_parent(number, tmp_path):
    body = f"""
with start_workers(evaluate, 2) as workers:
    use_a_worker(workers)
    workers.submit(600)
    time.sleep(0.1)
    os.kill(os.getpid(), signal.{number})
"""
    with script(tmp_path, body) as process:
        assert process.wait(60) == -getattr(signal, number)


def test_ctrl_c_never_reaches_a_worker(tmp_path):
    body = """
signal.signal(signal.SIGINT, lambda *_: None)
with start_workers(evaluate, 2) as workers:
    while workers.submit(0.005) or workers.next(lambda: False) == os.getpid():
        os.killpg(0, signal.SIGINT)
    os.killpg(0, signal.SIGINT)
    workers.submit(0.05)
    workers.next(lambda: False)
"""
    with script(tmp_path, body):
        pass


def test_the_process_is_left_as_it_was(tmp_path):
    body = """
import logging, multiprocessing, random, threading, numpy, scipy.linalg, threadpoolctl
from neuroevo.parallel.log import log_to

def state():
    return (
        dict(os.environ), multiprocessing.get_start_method(allow_none=True), list(logging.root.handlers),
        random.getstate(), numpy.random.get_state()[1].tolist(), threadpoolctl.threadpool_info(),
        sys.getswitchinterval(), threading.active_count(), signal.pthread_sigmask(signal.SIG_BLOCK, []),
    )

before = state()
assert before[1] is None
with log_to(__file__ + ".log"), start_workers(evaluate, 2) as workers, start_workers(evaluate, 1):
    use_a_worker(workers)
assert state() == before
"""
    with script(tmp_path, body):
        pass


@pytest.mark.slow
def test_time_spent_suspended_does_not_count(tmp_path):
    body = """
with start_workers(evaluate, 2, timeout=2) as workers:
    use_a_worker(workers)
    workers.submit(0.5)
    print("waiting")
    workers.next(lambda: False)
"""
    with script(tmp_path, body) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGSTOP)
        time.sleep(2.5)
        os.killpg(process.pid, signal.SIGCONT)


@pytest.mark.slow
@pytest.mark.parametrize("first", ["", "import joblib"])
def test_inside_cross_val_score(first, tmp_path):
    body = """
import numpy as np
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import cross_val_score

class Model(DummyRegressor):
    def fit(self, X, y):
        with start_workers(lambda job, stop: X.sum() and os.getpid(), 2) as workers:
            use_a_worker(workers)
        return super().fit(X, y)

cross_val_score(Model(), np.ones((1000, 500)), np.arange(1000), cv=2, n_jobs=2, error_score="raise")
"""
    with script(tmp_path, body, first):
        pass
