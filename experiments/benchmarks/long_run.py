"""Watch a long run's memory and folder, then end it with SIGTERM and time that.

    python experiments/benchmarks/long_run.py EXPERIMENT.yaml MINUTES OUT.csv

Each row is a minute: the mean resident megabytes of the parent and of two workers together, and the folder's size.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil


def megabytes(process: psutil.Popen, folder: Path) -> tuple[float, float, float]:
    files = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # It was being replaced.
            files += path.stat().st_size
    return process.memory_info().rss / 1e6, sum(c.memory_info().rss for c in process.children()) / 1e6, files / 1e6


if __name__ == "__main__":
    experiment, minutes, out = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch, Path(out).open("w") as rows:
        folder, settings = Path(scratch), ("--set", "budget={time: 1d}", "--set", "workers=2")
        run = psutil.Popen(
            [sys.executable, "-m", "neuroevo", "run", experiment, "--out", folder, *settings], stderr=subprocess.DEVNULL
        )
        print("minute,parent_mb,workers_mb,folder_mb,work", file=rows)
        began = time.monotonic()
        for minute in range(1, int(minutes) + 1):
            samples = []
            while time.monotonic() < began + 60 * minute:
                time.sleep(1)
                samples.append(megabytes(run, folder))
            work = json.loads((folder / "summary.json").read_text())["search"]["work"]
            print(minute, *np.mean(samples, axis=0).round(1), round(work), sep=",", file=rows, flush=True)
        signalled = time.monotonic()
        run.terminate()
        run.wait()
        ending, summary = time.monotonic() - signalled, json.loads((folder / "summary.json").read_text())
        print(f"SIGTERM ended it in {ending:.2f} s, after {summary['search']['generation']} generations.")
        print(f"Saving took {summary['saving_seconds'] / summary['search']['seconds']:.2%} of the time.")
