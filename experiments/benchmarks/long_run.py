"""Watch a long run's memory, folder and saving, and kill it now and then. Keep the machine quiet.

    python experiments/benchmarks/long_run.py OUT.csv FOLDER MINUTES COMMAND...

The command runs a search into FOLDER. After every so many MINUTES it is sent SIGKILL and started again, until it ends
by itself. Each row is a minute's largest proportional set size of all its processes, and largest size of the folder.
The plot goes beside the rows.
"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
from matplotlib.figure import Figure
from workers import total

from neuroevo.report.style import GREY, styled

PANELS = {"ensemble_loss": "Validation loss", "memory_mb": "Memory, MB", "folder_mb": "Run folder, MB"}


def sample(run: psutil.Popen, folder: Path) -> dict[str, float]:
    summary = json.loads((folder / "summary.json").read_text())
    memory = total([run, *run.children(recursive=True)], lambda process: process.memory_full_info().pss)
    return {name: summary["search"][name] for name in ("work", "restart", "ensemble_loss")} | {
        "memory_mb": round(memory / 1e6),
        "folder_mb": round(sum(path.stat().st_size for path in folder.rglob("*")) / 1e6, 1),
        "saving_seconds": summary["saving_seconds"],
    }


def samples(command: list[str], folder: Path, minutes: float) -> Iterator[dict[str, float]]:
    began, kills, run = time.monotonic(), 0, psutil.Popen(command)
    while run.poll() is None:
        if (minute := int((time.monotonic() - began) / 60)) >= minutes * (kills + 1):
            run.kill()
            run.wait()
            kills, run = kills + 1, psutil.Popen(command)
        with suppress(FileNotFoundError, psutil.NoSuchProcess):  # A file was being replaced, or the run has ended.
            yield {"minute": minute + 1, "kills": kills} | sample(run, folder)
        time.sleep(5)
    if run.returncode:
        raise SystemExit("The run failed.")


def by_minute(rows: pd.DataFrame) -> pd.DataFrame:
    """Each start of the search counts its saving from zero."""
    steps = rows["saving_seconds"].diff().fillna(rows["saving_seconds"])
    rows = rows.assign(saving_seconds=steps.where(steps >= 0, rows["saving_seconds"]).cumsum().round(2))
    return rows.groupby("minute").agg({name: "max" if name.endswith("_mb") else "last" for name in rows.columns[1:]})


def plot(minutes: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(7, 6), dpi=120, layout="constrained")
    for ax, (column, label) in zip(map(styled, figure.subplots(3, sharex=True)), PANELS.items(), strict=True):
        ax.plot(minutes[column])
        ax.set(ylabel=label, ylim=(0 if column.endswith("_mb") else None, None))
        for minute in minutes.index[minutes["kills"].diff() > 0]:
            ax.axvline(minute, color=GREY, linestyle=":")
    ax.set_xlabel("Minutes. The run was killed at each dotted line.")
    return figure


if __name__ == "__main__":
    out, seen = Path(sys.argv[1]), []
    for row in samples(sys.argv[4:], Path(sys.argv[2]), float(sys.argv[3])):
        seen.append(row)
        (minutes := by_minute(pd.DataFrame(seen))).to_csv(out)
    plot(minutes).savefig(out.with_suffix(".png"))
    print(f"Saving took {minutes['saving_seconds'].iloc[-1] / 60 / minutes.index[-1]:.2%} of the time.")
