"""Score neuroevo and its peers on a folder of tables, on identical splits and one core each.

    python experiments/benchmarks/tables.py SUITE RESULTS.csv CONTENDER... [--budget S] [--seeds 0 1] [--only NAME...]

SUITE holds NAME.csv or NAME.csv.gz for each row of its index.csv, whose columns are name, task (binary, multiclass
or regression) and target. A quarter of the rows, stratified for classes, are the test rows. Results are appended, and
those already there are skipped, so a stopped benchmark goes on. The peers need `pip install lightgbm optuna catboost`,
and `autogluon` needs `autogluon.tabular[all]`.
`summarise.py` turns the results into ratios and a plot.
"""

import argparse
import time
import warnings
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from contenders import CONTENDERS, Split, loss
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from neuroevo.network.warm_up import warm_up
from neuroevo.tasks.table.model import Model

COLUMNS = "table,contender,budget,seed,loss,error,size,cpu_seconds,hypervolume,best_loss"
LARGEST_SIZE = 100_000


def make_split(suite: Path, table: Any, budget: float, seed: int) -> tuple[Split, np.ndarray]:
    """Return the split, in which columns have lost their names, and the test rows' targets."""
    rows = pd.read_csv(next(suite.glob(f"{table.name}.csv*")))
    target, regression = rows.pop(table.target), table.task == "regression"
    rows.columns = [f"x{i}" for i in range(rows.shape[1])]
    rows = rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number"), "category"))
    y = target.to_numpy(float) if regression else np.unique(target, return_inverse=True)[1]
    parts = train_test_split(rows, y, test_size=0.25, random_state=seed, stratify=None if regression else y)
    return Split(parts[0], parts[2], parts[1], regression, budget, seed), parts[3]


def error(y: np.ndarray, predicted: np.ndarray) -> float:
    """Return RMSE, 1 - AUC for two classes, or 1 - accuracy for more."""
    if predicted.ndim == 1:
        return loss(y, predicted)
    return 1 - roc_auc_score(y, predicted[:, 1]) if predicted.shape[1] == 2 else np.mean(predicted.argmax(axis=1) != y)


def hypervolume(model: Model, split: Split, y: np.ndarray) -> float:
    """Return the share that the front dominates of test loss by log size, up to a constant's loss and LARGEST_SIZE."""
    constant = split.y.mean() if split.regression else np.bincount(split.y) / len(split.y)
    matrix = model.encoder.transform(split.test)
    losses = np.minimum.accumulate([loss(y, model.select(row).estimate(matrix)) for row in model.front.index])
    gains = np.maximum(0, 1 - losses / loss(y, np.broadcast_to(constant, (len(y), *np.shape(constant)))))
    edges = np.log(np.clip([*model.front["size"], LARGEST_SIZE], 1, LARGEST_SIZE))
    return float(np.diff(edges) @ gains / edges[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("contenders", nargs="+", choices=CONTENDERS)
    parser.add_argument("--budget", type=float, default=30)
    parser.add_argument("--work", action="store_true", help="count the budget of neuroevo in work, not seconds")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--only", nargs="+")
    args = parser.parse_args()
    if not args.results.exists():
        args.results.write_text(COLUMNS + "\n")
    done = set(pd.read_csv(args.results).iloc[:, :4].itertuples(index=False, name=None))
    tables = [t for t in pd.read_csv(args.suite / "index.csv").itertuples() if t.name in (args.only or [t.name])]
    warnings.simplefilter("ignore")
    warm_up()
    for name, seed, table in product(args.contenders, args.seeds, tables):
        if (table.name, name, args.budget, seed) in done:
            continue
        split, y = make_split(args.suite, table, args.budget, seed)
        split.in_work, began = args.work, time.process_time()
        with threadpool_limits(1):
            entry = CONTENDERS[name](split)
        seconds = time.process_time() - began
        scores = f"{loss(y, entry.predictions):.5g},{error(y, entry.predictions):.5g},{entry.size},{seconds:.1f}"
        front = ","
        if model := entry.model:
            best = model.select("best").estimate(model.encoder.transform(split.test))
            front = f"{hypervolume(model, split, y):.5f},{loss(y, best):.5g}"
        with args.results.open("a") as results:
            print(row := f"{table.name},{name},{args.budget:g},{seed},{scores},{front}", file=results)
        print(row, flush=True)


if __name__ == "__main__":
    main()
