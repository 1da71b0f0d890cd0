"""Does a longer search do better? Score one search on its test rows each time that it has done so much work.

    python experiments/benchmarks/longer.py OUT.csv RUNS TABLE.csv:TARGET... [--work 30 300] [--method random]

A third of the rows are the test rows. Budgets are in work, so other load on the machine changes nothing. Each search
has a run folder in RUNS and results are appended, so the same command goes on from wherever it was stopped.
"""

import argparse
from itertools import product
from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split

import neuroevo


def write_split(path: Path, seed: int, stem: Path) -> dict[str, str]:
    files = {"data": f"{stem}.train.csv", "test": f"{stem}.test.csv"}
    parts = train_test_split(pd.read_csv(path), test_size=1 / 3, random_state=seed)
    for file, rows in zip(files.values(), parts, strict=True):
        rows.to_csv(file, index=False)
    return files


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("runs", type=Path)
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--work", type=int, nargs="+", default=[30, 300, 3000])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--method", default="ga")
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    args.runs.mkdir(parents=True, exist_ok=True)
    if not args.out.exists():
        args.out.write_text("table,method,seed,work,loss,best_loss,size\n")
    for seed, table, work in product(args.seeds, args.tables, args.work):
        path, _, target = table.rpartition(":")
        key = f"{Path(path).name.partition('.')[0]},{args.method},{seed}"
        if f"\n{key},{work}," in args.out.read_text():
            continue
        folder = args.runs.resolve() / key.replace(",", "-")
        task = write_split(Path(path), seed, folder) | {"target": target}
        settings = {"search": {"method": args.method}, "budget": {"work": work}, "seed": seed, "workers": args.workers}
        scores = neuroevo.run({"task": task, **settings}, folder).summary["scores"]
        default, best = (f"{scores[name]['test']['loss']:.5g}" for name in ("ensemble", "best"))
        with args.out.open("a") as out:
            print(key, work, default, best, scores["ensemble"]["size"], sep=",", file=out)

    print(pd.read_csv(args.out).pivot_table("loss", ["table", "method"], "work").to_string())
