"""Compare the work that one worker and two do in the same time, and report the share that checkpoints take.

python experiments/benchmarks/workers.py SECONDS TABLE.csv:TARGET...
"""

import sys
import tempfile
from pathlib import Path

import neuroevo


def summary(data: str, target: str, seconds: str, workers: int) -> dict:
    experiment = {"task": {"data": data, "target": target}, "budget": {"time": seconds}, "workers": workers}
    with tempfile.TemporaryDirectory() as folder:
        return neuroevo.run(experiment, folder).summary


if __name__ == "__main__":
    print("table,one_worker,two_workers,ratio,percent_saving")
    for argument in sys.argv[2:]:
        data, _, target = argument.rpartition(":")
        runs = [summary(data, target, sys.argv[1], workers) for workers in (1, 2)]
        one, two = (run["search"]["work"] for run in runs)
        saving = 100 * max(run["saving_seconds"] / run["search"]["seconds"] for run in runs)
        print(f"{Path(data).name.partition('.')[0]},{one:.1f},{two:.1f},{two / one:.2f},{saving:.1f}", flush=True)
