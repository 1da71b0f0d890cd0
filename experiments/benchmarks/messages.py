"""Measure a search's jobs and messages, and how many workers its stream of jobs could keep busy.

    python experiments/benchmarks/messages.py EXPERIMENT.yaml WORK POPULATION...

The search runs here. Its jobs are then replayed in simulation on more and more workers, each job taking its measured
time plus Dask's overhead and its bytes at 1 Gbit/s, and starting no sooner than the search could have asked for it.
"""

import heapq
import pickle
import sys
import time

import numpy as np
import pandas as pd

from neuroevo.config.experiment_file import read_experiment
from neuroevo.network.training import never
from neuroevo.network.warm_up import warm_up
from neuroevo.parallel.worker_process import limit_blas_threads
from neuroevo.tasks.table.dataset import read_dataset
from neuroevo.tasks.table.problem import TableProblem

TASK_SECONDS, BYTES_PER_SECOND = 0.005, 125e6


def record(path: str, work: float, population: int) -> pd.DataFrame:
    experiment = read_experiment(path, [f"search.population={population}"])
    dataset = read_dataset(experiment.task, experiment.seed)
    problem = TableProblem(dataset.train, dataset.target, experiment.search, experiment.seed)
    search = problem.search(None, experiment.budget)
    told_before, jobs = [], []
    while search.state.work < work:
        began = time.process_time()
        told_before += [len(jobs)] * len(search.ask())
        job, asked = search.state.pending[0], time.process_time()
        result, evaluated = problem.evaluator(job, never), time.process_time()
        search.tell(result)
        parent = time.process_time() - evaluated + asked - began
        jobs.append((told_before[len(jobs)], evaluated - asked, parent, len(pickle.dumps((job, result)))))
    return pd.DataFrame(jobs, columns=["told_before", "seconds", "parent_seconds", "bytes"])


def speed_up(jobs: pd.DataFrame, workers: int) -> float:
    free, told = [0.0] * workers, [0.0]
    for job in jobs.itertuples():
        end = max(free[0], told[job.told_before]) + job.seconds + TASK_SECONDS + job.bytes / BYTES_PER_SECOND
        heapq.heapreplace(free, end)
        told.append(max(told[-1], end) + job.parent_seconds)
    return (jobs["seconds"] + jobs["parent_seconds"]).sum() / told[-1]


if __name__ == "__main__":
    warm_up()
    limit_blas_threads()
    rows = []
    for population in map(int, sys.argv[3:]):
        jobs = record(sys.argv[1], float(sys.argv[2]), population)
        row = {"population": population, "mean_seconds": jobs["seconds"].mean(), "most_seconds": jobs["seconds"].max()}
        row |= {"mean_mb": np.mean(jobs["bytes"]) / 1e6, "most_mb": jobs["bytes"].max() / 1e6}
        rows.append(row | {f"on_{count}": speed_up(jobs, count) for count in (2, 4, 8, 16, 32)})
    print(pd.DataFrame(rows).round(2).to_csv(index=False), end="")
