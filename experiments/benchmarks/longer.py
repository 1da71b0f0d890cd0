"""Is a longer search no worse? Score each split after a short budget, and again after going on to a long one.

    python experiments/benchmarks/longer.py SUITE OUT.csv NAME... [--work SHORT LONG] [--seeds 0 1 2]

SUITE and the splits are those of `tables.py`. Budgets are in work, so other load on the machine changes nothing.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from contenders import loss
from tables import make_split

from neuroevo import NeuroEvoClassifier, NeuroEvoRegressor

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("names", nargs="+")
    parser.add_argument("--work", type=float, nargs=2, default=[33, 330], help="30 s and 5 minutes of one core")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    args = parser.parse_args()
    if not args.out.exists():
        args.out.write_text("table,seed,short,long\n")
    tables = [table for table in pd.read_csv(args.suite / "index.csv").itertuples() if table.name in args.names]
    for seed, table in product(args.seeds, tables):
        if f"\n{table.name},{seed}," in args.out.read_text():
            continue
        split, y = make_split(args.suite, table, 0, seed)
        kind = NeuroEvoRegressor if split.regression else NeuroEvoClassifier
        model = kind(warm_start=True, n_jobs=1, random_state=seed)
        fits = (model.set_params(work_budget=work).fit(split.train, split.y) for work in args.work)
        losses = [f"{loss(y, split.predict(fitted, split.test)):.5g}" for fitted in fits]
        with args.out.open("a") as out:
            print(table.name, seed, *losses, sep=",", file=out)

    rows = pd.read_csv(args.out)
    change = 100 * np.log(rows["long"] / rows["short"])
    print(change.groupby(rows["table"]).agg(percent="mean", standard_error="sem").round(2))
    print(f"On average the loss changed by {change.mean():+.2f}%.")
