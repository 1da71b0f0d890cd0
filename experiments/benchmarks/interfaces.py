"""Time each feature through the command line and through Python, on made-up data of growing size.

    python experiments/benchmarks/interfaces.py OUT.csv [GROUP...]

It wants two idle cores, Linux, and the `dev` extra. Memory is the peak of all processes together, with shared pages
counted once. Groups that OUT holds are not run again.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from pyarrow import Table, csv

import neuroevo
from neuroevo.data.reader import read_table

EXPERIMENTS = Path(__file__).resolve().parents[1]
Rows = Iterator[tuple[str, str, float, float]]
"""What, how large, seconds, and megabytes."""


def watched(command: list[object], until: Path | None = None, **variables: str) -> tuple[float, float]:
    """Run a command, and return its seconds, or those until a file exists, and its peak memory."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": os.environ | variables}
    began, process, peak, seen = time.time(), psutil.Popen([sys.executable, *map(str, command)], **quiet), 0, None
    while True:
        with suppress(psutil.TimeoutExpired):
            if process.wait(2 if time.time() < began + 1 else 0.5):
                raise RuntimeError(f"{command} failed")
            return (seen or time.time()) - began, peak / 1e6
        seen = seen or (until.stat().st_mtime if until and until.exists() else None)
        with suppress(psutil.Error):
            if time.time() > began + 2:
                peak = max(peak, sum(member.memory_full_info().pss for member in (process, *process.children(True))))


def cli(*arguments: object, until: Path | None = None, **variables: str) -> tuple[float, float]:
    return watched(["-m", "neuroevo", *arguments], until, **variables)


def timed(action: Callable[..., object], *arguments: object) -> tuple[float, float]:
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began, 0


def quietly(command: list[str]) -> None:
    subprocess.run([sys.executable, *command], capture_output=True, check=True)


def made_up(rows: int, columns: int = 50, levels: int = 12) -> pd.DataFrame:
    """A tenth of the columns are categories. The table is also written to table.csv."""
    rng = np.random.default_rng(rows)
    table = pd.DataFrame(rng.normal(size=(rows, columns)).round(3)).add_prefix("x")
    for name in table.columns[9::10]:
        table[name] = pd.Categorical.from_codes(rng.integers(levels, size=rows), [f"level {i}" for i in range(levels)])
    signal = table["x0"] * table["x1"] + np.sin(2 * table["x2"]) + table["x9"].cat.codes % 2
    table = table.copy().assign(y=np.where(signal + rng.normal(size=rows) > 0.5, "yes", "no"))
    csv.write_csv(Table.from_pandas(table), "table.csv", csv.WriteOptions(quoting_style="none"))
    return table


def fit(out: str, work: float, **options: object) -> tuple[float, float]:
    return cli(
        "fit", "table.csv", "--target", "y", "--out", out, f"--set=budget.work={work}", "--set=workers=2", **options
    )


def start_up() -> Rows:
    made_up(1000, 20)
    with tempfile.TemporaryDirectory() as cache:
        yield "CLI fit, compiling", "1,000 x 20", *fit("first", 1, NUMBA_CACHE_DIR=cache)
        yield "CLI fit, compiled", "1,000 x 20", *fit("second", 1, NUMBA_CACHE_DIR=cache)
    fit("run", 10)
    commands = {
        "import neuroevo": ["-c", "import neuroevo"],
        "CLI --help": ["-m", "neuroevo", "--help"],
        "CLI status": ["-m", "neuroevo", "status", "run"],
        "CLI predict": ["-m", "neuroevo", "predict", "run", "table.csv"],
    }
    for name, command in commands.items():
        yield name, "1,000 x 20", np.median([timed(quietly, command)[0] for _ in range(5)]), 0
    yield "CLI report", "1,000 x 20", *cli("report", "run")
    for kind in ("onnx", "python", "c"):
        yield (
            f"CLI export {kind}",
            "compact",
            *cli("export", "run", "--format", kind, "--select=compact", "--out=export"),
        )
        yield f"Python export {kind}", "ensemble", *timed(neuroevo.export, neuroevo.load("run"), kind, "export")


def tables() -> Rows:
    for rows in (10_000, 100_000, 1_000_000):
        table, size, out = made_up(rows), f"{rows:,} x 50", f"run{rows}"
        began = time.time()
        yield "CLI fit, to the first model", size, *fit(out, 4, until=Path(out, "model.npz"))
        yield "CLI fit, to the end", size, time.time() - began, 0
        yield "CLI report", size, *cli("report", out)
        yield "CLI predict", size, *cli("predict", out, "table.csv", "--out=predictions.csv")
        yield "CLI predict --explain, smallest", size, *cli("predict", out, "table.csv", "--explain", "--select=0")
        yield "Python read CSV", size, *timed(read_table, Path("table.csv"))
        model = neuroevo.NeuroEvoClassifier(work_budget=4, n_jobs=2, random_state=0)
        yield "Python fit", size, *timed(model.fit, table.drop(columns="y"), table["y"])
        yield "Python predict", size, *timed(model.predict, table.drop(columns="y"))


def formats() -> Rows:
    for rows in (1_000, 10_000):
        table = made_up(rows)
        table.to_parquet("table.parquet")
        table.to_excel("table.xlsx", index=False)
        table.to_csv("commas.csv", sep=";", decimal=",", index=False)
        head = "".join(f"@attribute {n} {'numeric' if v.dtype == float else 'string'}\n" for n, v in table.items())
        Path("table.arff").write_text(f"{head}@data\n{table.to_csv(index=False, header=False)}")
        for name in ("table.csv", "commas.csv", "table.parquet", "table.xlsx", "table.arff"):
            yield f"Python read {name}", f"{rows:,} x 50", *timed(read_table, Path(name))


def odd_shapes() -> Rows:
    for out, shape in {"200 x 5,000": (200, 5000), "200,000 x 10, 50,000 levels": (200_000, 10, 50_000)}.items():
        made_up(*shape)
        yield "CLI fit, to the end", out, *fit(out, 4)
        yield "CLI predict", out, *cli("predict", out, "table.csv")


def other_tasks() -> Rows:
    def both_ways(kind: str, size: str, task: str) -> Rows:
        Path("task.yaml").write_text(f"task: {{kind: {kind}, {task}}}\nbudget: {{work: 2}}\nworkers: 2")
        yield f"CLI run {kind}", size, *cli("run", "task.yaml", "--out", out := f"{kind} {size}")
        yield f"CLI predict {kind}", size, *cli("predict", out, "data.csv")
        yield f"Python predict {kind}", size, *timed(neuroevo.load(out).predict_file, "data.csv")

    sys.path.insert(0, str(EXPERIMENTS))
    from charity import simulate

    for count in (10_000, 100_000):
        simulate(count, seed=1)["gifts"].to_csv("data.csv", index=False)
        task = "data: data.csv, id: donor, date: date, amount: amount, window: 3 months, cost: 2"
        yield from both_ways("targeting", f"{count:,} supporters", task)
        hours, noise = pd.date_range("2010", periods=count, freq="h"), np.random.default_rng(0).normal(size=count)
        pd.DataFrame({"t": hours, "y": 5 * np.sin(hours.hour / 4) + noise.cumsum() / 9}).to_csv("data.csv", index=False)
        yield from both_ways("forecast", f"{count:,} hours", "data: data.csv, time: t, target: y, horizon: 24")


def agents() -> Rows:
    def fitness(network: neuroevo.Agent, rng: np.random.Generator) -> float:
        return -abs(network((1, 2, 3))[0] - 0.3)

    for count in (2_000, 20_000):
        yield (
            "Python evolve",
            f"{count:,} calls",
            *timed(lambda n: neuroevo.evolve(fitness, 3, 1, evaluations=n), count),
        )
    network, x = neuroevo.evolve(fitness, 3, 1, evaluations=200).network, np.ones(3)
    yield "Python network(x)", "1,000,000 calls", *timed(lambda: all(network(x) is not None for _ in range(10**6)))
    yield "CLI run control", "CartPole", *cli("run", EXPERIMENTS / "cartpole.yaml", "--out", "cart")
    yield "CLI replay", "CartPole", *cli("replay", "cart")


if __name__ == "__main__":
    out = Path(sys.argv[1]).resolve()
    if not out.exists():
        out.write_text("group,what,size,seconds,megabytes\n")
    for group in (start_up, tables, formats, odd_shapes, other_tasks, agents):
        if group.__name__ in (sys.argv[2:] or [group.__name__]) and f"\n{group.__name__}," not in out.read_text():
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                lines = [
                    f'{group.__name__},"{what}","{size}",{s:.3g},{round(mb) or ""}\n' for what, size, s, mb in group()
                ]
            with out.open("a") as file:
                file.writelines(lines)
    print(pd.read_csv(out).to_string(index=False, na_rep=""))
