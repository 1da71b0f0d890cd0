"""Kill a run's parent or a worker at seeded random moments, resume it, and compare it with an undisturbed run.

    python experiments/benchmarks/kills.py EXPERIMENT.yaml KILLS [--work WORK]

A run that reaches its end is compared, and the kills go on with a new one. The exit status is 1 if any run differs.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "neuroevo", *map(str, arguments)]


def outcome(folder: Path, data: Path) -> tuple[str, bytes, bytes]:
    """Return the history without its times, the front, and the predictions."""
    history = pd.read_csv(folder / "history.csv", dtype=str).drop(columns="seconds").to_csv()
    predictions = subprocess.run(command("predict", folder, data), capture_output=True, check=True).stdout
    return history, (folder / "front.csv").read_bytes(), predictions


def kill_once(process: psutil.Popen, rng: random.Random, longest_wait: float) -> str | None:
    """Wait, then kill the parent or a worker and say which. None means that the run ended first."""
    time.sleep(rng.uniform(0.2, longest_wait))
    with suppress(psutil.NoSuchProcess):
        if process.poll() is None:
            workers = [child for child in process.children() if "resource_tracker" not in " ".join(child.cmdline())]
            victim = rng.choice(workers) if workers and rng.random() < 0.5 else process
            victim.kill()
            return "parent" if victim is process else "worker"
    return None


def main() -> None:
    from neuroevo.config.experiment_file import read_experiment

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", type=Path)
    parser.add_argument("kills", type=int)
    parser.add_argument("--work", type=float, default=30)
    parser.add_argument("--longest-wait", type=float, default=4, help="seconds before a kill")
    args = parser.parse_args()
    data, rng, counts = read_experiment(args.experiment).task.data, random.Random(0), Counter[str]()

    def start(folder: Path, workers: int) -> psutil.Popen:
        settings = ("--set", f"budget={{work: {args.work}}}", "--set", f"workers={workers}")
        begun = (folder / "experiment.yaml").exists()
        arguments = ("resume", folder) if begun else ("run", args.experiment, "--out", folder, *settings)
        return psutil.Popen(command(*arguments), **QUIET)

    with tempfile.TemporaryDirectory() as scratch:
        start(Path(scratch, "undisturbed"), workers=1).wait()
        expected = outcome(Path(scratch, "undisturbed"), data)
        while counts["kills"] < args.kills:
            process = start(folder := Path(scratch, f"run{counts['runs']}"), workers=2)
            while counts["kills"] < args.kills and (victim := kill_once(process, rng, args.longest_wait)):
                counts.update(["kills", f"of_{victim}"])
                if victim == "parent":
                    process.wait()
                    process = start(folder, workers=2)
            counts.update(runs=1, identical=int(process.wait() == 0 and outcome(folder, data) == expected))
    print(json.dumps(counts))
    sys.exit(counts["identical"] != counts["runs"])


if __name__ == "__main__":
    main()
