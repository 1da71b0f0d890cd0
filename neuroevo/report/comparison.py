"""What a comparison reports: losses with intervals, paired differences, verdicts and a plot."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from neuroevo.files import write_text
from neuroevo.report.plots import plot_comparison, save_plot
from neuroevo.report.results import read_course
from neuroevo.runtime.folder import Folder

Summaries = dict[tuple[str, int], dict[str, Any]]
"""The summary of each run, by variant and seed."""


def report_comparison(folder: Folder, summaries: Summaries) -> tuple[pd.DataFrame, dict[str, Any]]:
    first = next(iter(summaries.values()))
    tested = first["rows"]["test"] > 0
    runs = pd.DataFrame([_result(*key, summary, tested) for key, summary in summaries.items()])
    table = compare_losses(runs)
    metric = f"{'test' if tested else 'validation'} {first['metric']}"
    summary = {
        "status": "finished",
        "metric": metric,
        "comparison": json.loads(table.reset_index().to_json(orient="records", double_precision=15)),
        "verdicts": list(verdicts(table, metric)),
        "results": runs.to_dict("records"),
    }
    courses = {key: read_course(folder.part(*key), of) for key, of in summaries.items()}
    write_text(folder.comparison, table.to_csv(lineterminator="\n"))
    save_plot(plot_comparison(courses, metric=first["metric"]), folder.plots / "comparison.png")
    folder.write_summary(summary)
    return table, summary


def compare_losses(runs: pd.DataFrame) -> pd.DataFrame:
    """Summarise runs (variant, seed, work, loss) by variant. Differences are from the first, seed by seed."""
    losses = runs.pivot(index="seed", columns="variant", values="loss")[runs["variant"].unique()]
    table = pd.DataFrame({"seeds": losses.count(), "work": runs.groupby("variant")["work"].mean()}, losses.columns)
    for name, values in (("loss", losses), ("difference", losses.sub(losses.iloc[:, 0], axis=0))):
        margin = values.sem() * stats.t.ppf(0.975, len(values) - 1)
        table[name], table[f"{name}_low"], table[f"{name}_high"] = (values.mean() + k * margin for k in (0, -1, 1))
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
            yield f"{name} is {'better' if row.difference < 0 else 'worse'} than {first}: {by} ({interval})."
        else:
            seeds = f"as far as {row.seeds:.0f} seeds can tell"
            yield f"{name} is no better than {first} and no worse, {seeds}: {by} ({interval})."


def _result(variant: str, seed: int, summary: dict[str, Any], tested: bool) -> dict[str, Any]:
    chosen = next(iter(summary["scores"].values()))
    loss = chosen["test"]["loss"] if tested else chosen["validation_loss"]
    return {"variant": variant, "seed": seed, "work": summary["search"]["work"], "loss": loss}
