"""The tables and sentences that a summary makes, as text, for the terminal and the page alike."""

from typing import Any

from neuroevo.tasks.description import Tabulation
from neuroevo.tasks.findings import number
from neuroevo.tasks.kinds import kind_of_run


def tables(summary: dict[str, Any]) -> list[Tabulation]:
    if "comparison" in summary:
        return [_comparison(summary)]
    scores = [_scores(summary)] if "rows" in summary and "scores" in summary else []
    return scores + kind_of_run(summary).description.tables(summary)


def effort(summary: dict[str, Any]) -> list[str]:
    """Return sentences on whether more time or more workers would help."""
    sentences = []
    if outlook := summary.get("outlook"):
        sentences += [f"More time is {'' if outlook['is_promising'] else 'un'}likely to help: {outlook['reason']}."]
    if workers := summary.get("workers"):
        who = "The one worker was" if workers["count"] == 1 else f"The {workers['count']} workers were"
        sentences += [f"{who} busy for {workers['busy']:.0%} of the time."]
    return sentences


def _scores(summary: dict[str, Any]) -> Tabulation:
    scores, units = summary["scores"], kind_of_run(summary).description.units
    first = next(iter(scores.values()))
    own, tests = ["size", *["validation_loss"] * ("validation_loss" in first)], list(first.get("test", ()))
    title = f"Scores on {summary['rows']['test']:,} test {units}" if tests else f"No test {units} were held out"
    headings = [{"loss": summary["metric"], "validation_loss": "validation"}.get(key, key) for key in (*own, *tests)]
    rows = [
        [name, *(_cell((of | of.get("test", {})).get(key)) for key in (*own, *tests))] for name, of in scores.items()
    ]
    return Tabulation(title, ["model", *headings], rows)


def _comparison(summary: dict[str, Any]) -> Tabulation:
    def with_interval(row: dict[str, Any], name: str) -> str:
        return number(row[name]) + ("" if row[f"{name}_low"] is None else f" +/- {row[name] - row[f'{name}_low']:.2g}")

    variants = summary["comparison"]
    measure = summary["measure"]
    rows = [
        [
            of["variant"],
            str(of["seeds"]),
            f"{of['work']:.1f}",
            with_interval(of, measure),
            with_interval(of, "difference"),
        ]
        for of in variants
    ]
    rows[0][-1] = ""
    return Tabulation("Means and 95% intervals", ["model", "seeds", "work", summary["metric"], "difference"], rows)


def _cell(value: float | None) -> str:
    return "" if value is None else f"{value:,}" if isinstance(value, int) else number(value)
