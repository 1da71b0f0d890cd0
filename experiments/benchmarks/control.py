"""Gymnasium's environments, beside neat-python, each on one core.

    python experiments/benchmarks/control.py OUT.csv neuroevo neat [--envs NAME...] [--seeds 0 1 2 3 4]

It needs the `control` extra and `pip install neat-python`. Rows that OUT holds are not run again. A score is the mean
of 100 episodes that neither the search nor its test of success played.
"""

import argparse
import tempfile
import time
from itertools import product
from pathlib import Path

import gymnasium
import pandas as pd

ENVS = ["LunarLander-v3", "MountainCar-v0", "MountainCarContinuous-v0", "CartPole-v1", "Acrobot-v1"]


def with_neuroevo(name: str, seed: int, seconds: float) -> dict[str, float]:
    from neuroevo import run

    budget = {"time": seconds, "target": gymnasium.spec(name).reward_threshold}
    experiment = {"task": {"kind": "control", "env": name}, "budget": budget, "seed": seed, "workers": 1}
    began = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        summary = run(experiment, folder).summary
    return {
        "solved": summary["solved"],
        "cpu_seconds": time.process_time() - began,  # With the last 100 episodes and the report, unlike the peer's.
        "evaluations": summary["search"]["evaluations"],
        "score": summary["scores"]["best"]["test"]["fitness"],
    }


def with_neat(name: str, seed: int, seconds: float) -> dict[str, float]:
    from neat_peer import solve

    return solve(name, seed, seconds)


if __name__ == "__main__":
    contenders = {"neuroevo": with_neuroevo, "neat": with_neat}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("contenders", nargs="+", choices=contenders)
    parser.add_argument("--envs", nargs="+", default=ENVS)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--seconds", type=float, default=180, help="a run that fails counts as this")
    args = parser.parse_args()
    if not args.out.exists():
        args.out.write_text("env,contender,seed,solved,cpu_seconds,evaluations,score\n")
    for seed, env, contender in product(args.seeds, args.envs, args.contenders):
        if f"\n{env},{contender},{seed}," not in args.out.read_text():
            solved, *figures = contenders[contender](env, seed, args.seconds).values()
            with args.out.open("a") as out:
                print(env, contender, seed, solved, *(f"{figure:.6g}" for figure in figures), sep=",", file=out)

    rows = pd.read_csv(args.out)
    rows["passed"] = rows["score"] >= [gymnasium.spec(env).reward_threshold for env in rows["env"]]
    totals = {"solved": "sum", "passed": "sum", "cpu_seconds": "mean", "evaluations": "mean", "score": "min"}
    print(rows.groupby(["env", "contender"]).agg(totals).round(1))
