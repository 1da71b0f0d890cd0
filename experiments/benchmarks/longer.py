"""Does a longer search do better? Score one search on its test rows each time that it has done so much work.

    python experiments/benchmarks/longer.py OUT.csv TABLE.csv:TARGET... [--work 30 300] [--seeds 0] [--method random]

A third of the rows are the test rows. Budgets are in work, so other load on the machine changes nothing. Results are
appended, and a search whose last one is there is skipped.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from contenders import loss
from sklearn.model_selection import train_test_split

from neuroevo import NeuroEvoClassifier, NeuroEvoRegressor

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--work", type=int, nargs="+", default=[30, 300, 3000])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--method", default="ga")
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()
    if not args.out.exists():
        args.out.write_text("table,method,seed,work,loss,best_loss,size\n")
    for seed, table in product(args.seeds, args.tables):
        path, _, target = table.rpartition(":")
        key = f"{Path(path).name.partition('.')[0]},{args.method},{seed}"
        if f"\n{key},{args.work[-1]}," in args.out.read_text():
            continue
        X = pd.read_csv(path)
        is_regression = X[target].dtype.kind in "fi" and X[target].nunique() > 26
        y = X.pop(target).to_numpy() if is_regression else np.unique(X.pop(target), return_inverse=True)[1]
        train, test, y_train, y_test = train_test_split(X, y, test_size=1 / 3, random_state=seed)
        kind = NeuroEvoRegressor if is_regression else NeuroEvoClassifier
        estimator = kind(warm_start=True, n_jobs=args.workers, random_state=seed, search={"method": args.method})
        for work in args.work:
            model = estimator.set_params(work_budget=work).fit(train, y_train).model_
            matrix = model.encoder.transform(test)
            default, best = (loss(y_test, one.estimate(matrix)) for one in (model, model.select("best")))
            if f"\n{key},{work}," not in args.out.read_text():
                with args.out.open("a") as out:
                    print(f"{key},{work},{default:.5g},{best:.5g},{estimator.n_parameters_}", file=out)

    print(pd.read_csv(args.out).pivot_table("loss", ["table", "method"], "work").to_string())
