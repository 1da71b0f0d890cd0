"""What many workers gain and cost, measured on a machine with few cores. Linux only; keep the machine quiet.

    python experiments/benchmarks/workers.py speed TABLE.csv:TARGET WORK WORKERS...
    python experiments/benchmarks/workers.py speed agent EPISODES WORKERS...
    python experiments/benchmarks/workers.py memory ROWS WORK WORKERS...

Real workers run the real search. Where more processes could run than there are cores, all are slowed alike, so each
moment is counted at the length that it would have with a core each. Start-up, messages and the parent's work all count;
contention for a large machine's memory does not. The agent's episodes take 10 ms of a core.

Memory is the peak of all processes' proportional set sizes, less what a worker holds when it has next to no data.
"""

import multiprocessing
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from multiprocessing.synchronize import Event

import numpy as np
import pandas as pd
import psutil

import neuroevo
from neuroevo.network.warm_up import warm_up, warm_up_agents

Search = Callable[[int], object]


def on_table(X: pd.DataFrame, y: pd.Series, work: float) -> Search:
    kind = neuroevo.NeuroEvoRegressor if y.nunique() > 30 else neuroevo.NeuroEvoClassifier
    return lambda workers: kind(work_budget=work, n_jobs=workers, random_state=0).fit(X, y)


def episode(network: Callable, rng: np.random.Generator) -> float:
    end, inputs = time.thread_time() + 0.01, rng.normal(size=(20, 8))
    error = sum((network(row)[0] - np.sin(row[0] * row[1]) - row[2]) ** 2 for row in inputs)
    while time.thread_time() < end:
        pass
    return -error


def watched(search: Search, workers: int) -> Iterator[list[psutil.Process]]:
    """Search in a process of its own, and yield that and its descendants twenty times a second until it ends."""

    def run(ended: Event) -> None:
        search(workers)
        ended.set()

    context, listed = multiprocessing.get_context("fork"), 0.0
    (child := context.Process(target=run, args=[ended := context.Event()])).start()
    while not ended.wait(0.05) and child.is_alive():
        if time.monotonic() > listed + 0.5:
            listed, processes = time.monotonic(), psutil.Process().children(recursive=True)
        yield processes
    child.join()
    if child.exitcode:
        raise SystemExit("The search failed.")


def total(processes: list[psutil.Process], measure: Callable[[psutil.Process], float]) -> float:
    values = []
    for process in processes:
        with suppress(psutil.Error):
            values.append(measure(process))
    return sum(values)


def could_run(process: psutil.Process) -> bool:
    return any(psutil.Process(thread.id).status() == psutil.STATUS_RUNNING for thread in process.threads())


def seconds(search: Search, workers: int) -> float:
    cores, counted, last = len(psutil.Process().cpu_affinity()), 0.0, time.monotonic()
    for processes in watched(search, workers):
        stretch, now = max(total(processes, could_run) / cores, 1), time.monotonic()
        counted, last = counted + (now - last) / stretch, now
    return counted


def peak_megabytes(search: Search, workers: int) -> float:
    return max(total(found, lambda one: one.memory_full_info().pss) for found in watched(search, workers)) / 1e6


def speed(task: str, budget: str, *counts: str) -> None:
    if task == "agent":
        evolve = partial(neuroevo.evolve, episode, inputs=8, outputs=1, noisy=True, evaluations=int(budget))
        search: Search = lambda workers: evolve(workers=workers)  # noqa: E731
    else:
        path, _, target = task.rpartition(":")
        X = pd.read_csv(path)
        search = on_table(X.drop(columns=target), X[target], float(budget))
    alone = seconds(search, 1)
    for count in counts:
        print(f"{count} workers: {alone / seconds(search, int(count)):.2f} times one", flush=True)


def memory(rows: str, work: str, *counts: str) -> None:
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(int(rows), 50)).astype("f4")).add_prefix("x")
    y = X["x0"] * X["x1"] + np.sin(X["x2"]) + X["x3"] / (3 + X["x4"].abs())
    bare, full = on_table(X[:100], y[:100], 10), on_table(X, y, float(work))
    each = (peak_megabytes(bare, 6) - peak_megabytes(bare, 2)) / 4
    for count in map(int, counts):
        peak = peak_megabytes(full, count)
        print(f"{count} workers: {peak:.0f} MB, or {peak - count * each:.0f} MB beyond their imports", flush=True)


if __name__ == "__main__":
    warm_up()
    warm_up_agents()
    {"speed": speed, "memory": memory}[sys.argv[1]](*sys.argv[2:])
