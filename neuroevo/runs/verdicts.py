"""What a comparison reports: losses with intervals, paired differences and verdicts."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from neuroevo.files import write_text
from neuroevo.runs.folder import Folder
from neuroevo.tasks.intervals import mean_interval
from neuroevo.tasks.kinds import kind_of_run

Summaries = dict[tuple[str, int], dict[str, Any]]
"""The summary of each run, by variant and seed."""


def report_comparison(folder: Folder, summaries: Summaries) -> tuple[pd.DataFrame, dict[str, Any]]:
    first = next(iter(summaries.values()))
    tested = _chosen(first).get("test", {})
    measure = kind_of_run(first).description.measure
    runs = pd.DataFrame([_result(*key, summary, measure) for key, summary in summaries.items()])
    rows = first.get("rows", {})
    table = compare_losses(runs, rows["test"] / rows["train"] if first.get("test_is_drawn") else 0.0)
    stage = "test" if tested else "validation" if measure == "loss" else "exact"
    metric = f"{stage} {first['metric'] if measure == 'loss' else measure}"
    summary = {
        "status": "finished",
        "metric": metric,
        "measure": measure,
        "search_metric": first["metric"],
        "comparison": json.loads(table.reset_index().to_json(orient="records", double_precision=15)),
        "verdicts": [*verdicts(table, metric), *_leader(table, measure), *_scope(first, seeds=len(runs) // len(table))],
        "results": runs.to_dict("records"),
    }
    write_text(folder.comparison, table.to_csv(lineterminator="\n"))
    folder.write_summary(summary)
    return table, summary


def compare_losses(runs: pd.DataFrame, overlap: float = 0.0) -> pd.DataFrame:
    """Summarise runs (variant, seed, work, and a score) by variant. Differences are from the first, by seed.

    `overlap` is as for `mean_interval`.
    """
    measure = runs.columns[-1]
    losses = runs.pivot(index="seed", columns="variant", values=measure)[runs["variant"].unique()]
    table = pd.DataFrame({"seeds": losses.count(), "work": runs.groupby("variant")["work"].mean()}, losses.columns)
    for name, values in ((measure, losses), ("difference", losses.sub(losses.iloc[:, 0], axis=0))):
        intervals = [mean_interval(column, overlap=overlap) for _, column in values.items()]
        table[[name, f"{name}_low", f"{name}_high"]] = np.array(intervals)
    return table


def verdicts(table: pd.DataFrame, metric: str) -> Iterator[str]:
    """Say, for each variant after the first, whether it is better than the first."""
    first = table.index[0]
    for name, row in table.iloc[1:].iterrows():
        by = f"its {metric} is {abs(row.difference):.3g} {'lower' if row.difference < 0 else 'higher'}"
        interval = f"95% interval of the difference {row.difference_low:+.3g} to {row.difference_high:+.3g}"
        if np.isnan(row.difference_low):
            yield f"One seed cannot tell {name} from {first}: {by}, which may be luck. List several under `seeds`."
        elif row.difference_high < 0 or row.difference_low > 0:
            is_better = (row.difference > 0) == ("loss" not in row)
            yield f"{name} is {'better' if is_better else 'worse'} than {first}: {by} ({interval})."
        else:
            seeds = f"as far as {row.seeds:.0f} seeds can tell"
            yield f"{name} is no better than {first} and no worse, {seeds}: {by} ({interval})."


def _leader(table: pd.DataFrame, measure: str) -> list[str]:
    """Among several variants, the verdicts against the first do not show which did best."""
    if len(table) < 3:
        return []
    best = table[measure].idxmin() if measure == "loss" else table[measure].idxmax()
    return [f"Of the {len(table)} variants, {best} has the best mean. The best of many owes some of its lead to luck."]


def _scope(summary: dict[str, Any], seeds: int) -> list[str]:
    """Say what the intervals cover. An agent's episodes are fresh for each seed, which needs no comment."""
    if seeds < 2 or "rows" not in summary:
        return []
    if summary.get("test_is_drawn"):
        return ["The seeds' splits share rows, and the intervals are widened for that (Nadeau and Bengio)."]
    return ["Every seed is scored on the same rows, so the intervals cover the luck of the search, not of the data."]


def _result(variant: str, seed: int, summary: dict[str, Any], measure: str) -> dict[str, Any]:
    chosen = _chosen(summary)
    value = ({"loss": chosen.get("validation_loss")} | chosen | chosen.get("test", {}))[measure]
    return {"variant": variant, "seed": seed, "work": summary["search"]["work"], measure: value}


def _chosen(summary: dict[str, Any]) -> dict[str, Any]:
    return next(iter(summary["scores"].values()))
