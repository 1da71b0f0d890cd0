"""Turn the results of `tables.py` into ratios to LightGBM tuned for 30 s, and plot loss against time.

python experiments/benchmarks/summarise.py RESULTS.csv... [--out SUMMARY.csv] [--plot PLOT.png]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from neuroevo.report.style import save_plot, styled

LINES = {"neuroevo": "neuroevo", "neuroevo_random": "neuroevo, random search"}
PEERS = {
    "lightgbm": "LightGBM",
    "optuna_lightgbm": "tuned LightGBM",
    "bagged_lightgbm": "tuned and bagged",
    "catboost": "CatBoost",
    "realmlp": "RealMLP",
    "optuna_mlp": "tuned MLP",
    "forest": "random forest",
}


def ratios(rows: pd.DataFrame, reference: str, column: str = "loss", budget: float = 30) -> pd.DataFrame:
    """Return geometric means over seeds of the ratio to `reference` on the same splits: one column a table."""
    base = rows[(rows["contender"] == reference) & (rows["budget"] == budget)].set_index(["table", "seed"])[column]
    rows = rows.join(base.rename("base"), on=["table", "seed"], how="inner").dropna(subset=[column, "base"])
    logs = np.log(rows[column] / rows["base"])
    return np.exp(logs.groupby([rows["contender"], rows["budget"], rows["table"]]).mean()).unstack()


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    """Ratios to neuroevo and to its random search are to their runs with the largest budget."""

    def mean(table: pd.DataFrame) -> pd.Series:
        return np.exp(np.log(table).mean(axis=1))

    budget = rows.loc[rows["contender"].str.startswith("neuroevo"), "budget"].max()
    single = rows.assign(loss=rows["best_loss"].where(rows["contender"] != "optuna_lightgbm", rows["loss"]))
    losses, groups = ratios(rows, "optuna_lightgbm"), rows.groupby(["contender", "budget"])
    columns = {
        "splits": groups.size(),
        "loss_ratio": mean(losses),
        "median": losses.median(axis=1),
        "tables_won": (losses < 1).sum(axis=1),
        "error_ratio": mean(ratios(rows, "optuna_lightgbm", "error")),
        "to_bagged": mean(ratios(rows, "bagged_lightgbm")),
        "matches_mlp": (ratios(rows, "optuna_mlp") <= 1).sum(axis=1),
        "best_network": mean(ratios(single, "optuna_lightgbm")),
        "to_neuroevo": mean(ratios(rows, "neuroevo", budget=budget)),
        "to_random": mean(against_random := ratios(rows, "neuroevo_random", budget=budget)),
        "tables_below_random": (against_random < 1).sum(axis=1),
        "hypervolume": groups["hypervolume"].mean(),
        "fronts_above_random": (ratios(rows, "neuroevo_random", "hypervolume", budget) > 1).sum(axis=1),
        "size": groups["size"].median(),
        "cpu_seconds": groups["cpu_seconds"].mean(),
    }
    return pd.DataFrame(columns).dropna(axis=1, how="all").join(losses)


def plot(summary: pd.DataFrame, path: Path) -> None:
    ax = styled(Figure((8, 4.5), 120, layout="constrained").subplots())
    for name, rows in summary.groupby("contender"):
        seconds, ratio = rows["cpu_seconds"], rows["loss_ratio"]
        if name in LINES:
            ax.plot(rows.index.get_level_values("budget"), ratio, marker="o", label=LINES[name])
        elif name in PEERS:
            ax.plot(seconds, ratio, "s", color="0.4", markersize=5)
            ax.annotate(PEERS[name], (seconds.iloc[0], ratio.iloc[0]), (6, 3), textcoords="offset points", color="0.25")
    ax.set(xscale="log", xlim=(0.7, 150), xlabel="seconds of one core", ylabel="test loss over tuned LightGBM's")
    ax.set_title("Geometric mean over the tables; lower is better")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.legend(frameon=False, loc="center left", bbox_to_anchor=(0, 0.33))
    save_plot(ax, path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+")
    parser.add_argument("--out", type=Path)
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    summary = summarise(pd.concat(map(pd.read_csv, args.results), ignore_index=True)).round(3)
    print(summary.to_string())
    if args.out:
        summary.to_csv(args.out)
    if args.plot:
        plot(summary, args.plot)
