"""How many evaluations the classic tasks take: XOR, two poles with and without speeds, and 7-bit parity.

    python experiments/benchmarks/evaluations.py OUT.csv [TASK...]

The counts do not depend on the machine's load. Rows that OUT holds are not run again.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

from neuroevo import evolve, run
from neuroevo.agents import Evolved

EXPERIMENTS = Path(__file__).parents[1]
sys.path.insert(0, str(EXPERIMENTS))

import gates  # noqa: E402
import poles  # noqa: E402

Row = tuple[bool, int, int, int, int, int | str]


def row(result: Evolved, starts: int | str = "") -> Row:
    network = result.network
    return result.solved, result.evaluations, result.success_tests, network.hidden_units, network.size, starts


def xor(seed: int) -> Row:
    return row(gates.learn(gates.GATES["XOR"], seed))


def with_speeds(seed: int) -> Row:
    return row(evolve(poles.with_speeds, 6, 1, noisy=False, target=poles.FOREVER, evaluations=50_000, seed=seed))


def without_speeds(seed: int) -> Row:
    success = poles.generalises
    result = evolve(poles.damping, 3, 1, recurrent=True, noisy=False, solved=success, evaluations=50_000, seed=seed)
    return row(result, poles.starts_mastered(result.network))


def parity(seed: int) -> Row:
    table = pd.read_csv(EXPERIMENTS / "data/parity7.csv")
    with tempfile.TemporaryDirectory() as folder:
        result = run(EXPERIMENTS / "parity.yaml", folder, [f"seed={seed}", "workers=1"])
    best = result.model.select("best")
    solved, genome = (best.predict(table) == table["parity"]).all(), best.networks[-1].genome
    return solved, result.summary["search"]["evaluations"], 0, sum(genome.hidden), genome.size, ""


SEEDS = {xor: 100, with_speeds: 50, without_speeds: 50, parity: 10}

if __name__ == "__main__":
    out = Path(sys.argv[1])
    if not out.exists():
        out.write_text("task,seed,solved,evaluations,success_tests,hidden_units,size,starts_of_625\n")
    for task, seeds in SEEDS.items():
        for seed in range(seeds if task.__name__ in (sys.argv[2:] or [task.__name__]) else 0):
            if f"\n{task.__name__},{seed}," not in out.read_text():
                figures = task(seed)
                with out.open("a") as file:
                    print(task.__name__, seed, *figures, sep=",", file=file)
    print(pd.read_csv(out).drop(columns="seed").groupby("task").agg(["mean", "max"]).round(2).T)
