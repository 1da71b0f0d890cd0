"""A table model's scores on the test rows, beside the baselines'."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from neuroevo.tasks.findings import Findings, number, weights
from neuroevo.tasks.intervals import Interval
from neuroevo.tasks.table.baselines import MOST_CLASSES_FOR_TREES, baseline_estimates
from neuroevo.tasks.table.derived_inputs import MOST_SHOWN, derived_inputs
from neuroevo.tasks.table.diagnostics import diagnostics
from neuroevo.tasks.table.influence import sensitivity
from neuroevo.tasks.table.model import Model
from neuroevo.tasks.table.plain_problem import PlainTableProblem
from neuroevo.tasks.table.problem import Labelled
from neuroevo.tasks.table.scores import Scored

_CALLED = {"ensemble": "the ensemble", "best": "the best network"}
Scores = dict[str, dict[str, Any]]


def assess_networks(model: Model, test: Labelled | None, sample: pd.DataFrame) -> Findings:
    """Score the front, and each choice of model with the default first. `sample` is for the sensitivity analysis."""
    front, scores = model.front.copy(), Scores()
    for name in ["ensemble", "best", "compact"] if model.selected == "ensemble" else ["best", "compact"]:
        row = (chosen := model.select(name)).row
        loss = model.validation_loss if row is None else model.networks[row].validation_loss
        scores[name] = {"row": row, "size": chosen.size, "validation_loss": loss}
    evidence = {"inputs": sensitivity(model, sample)}
    if test is None:
        return Findings(front, {"scores": scores}, evidence)
    matrix = model.encoder.transform(test.inputs)
    scored = Scored.of(model.estimates(matrix), test, model)
    tests = [Scored.of(model.select(row).estimates(matrix), test, model).scores() for row in front.index]
    for of in scores.values():
        of["test"] = scored.scores() if of["row"] is None else tests[of["row"]]
    front["test_loss"] = [test["loss"] for test in tests]
    interval = scored.interval()
    facts = {"scores": scores, "interval": list(interval[1:]) if interval.is_known else None}
    return Findings(front, facts, evidence | diagnostics(scored))


def assess_table(
    model: Model, problem: PlainTableProblem, test: Labelled | None, cores: int, classics: Sequence[str] = ()
) -> Findings:
    findings = assess_networks(model, test, problem.sample)
    findings.facts["derived_inputs"] = derived_inputs(model)[:MOST_SHOWN]
    scores = findings.facts["scores"]
    chosen = next(iter(scores))
    if test is None:
        loss = number(scores[chosen]["validation_loss"])
        first = f"No rows were held out, so {_CALLED[chosen]} has only the search's own {problem.metric}, {loss}."
        findings.facts["answer"] = [*problem.notes, first, smallest(model, scores, "validation_loss")]
        return findings
    rivals: Scores = {
        name: {"rows": rows, "test": Scored.of(estimates, test, model).scores()}
        for name, rows, estimates in baseline_estimates(problem, model, test, cores, classics)
    }
    scores |= rivals
    own = scores[chosen]["test"]
    rival = min(rivals, key=lambda name: rivals[name]["test"]["loss"])
    ends = findings.facts["interval"] or (math.nan, math.nan)
    interval = Interval(own["loss"], *ends).phrase("rows" if test.groups is None else "groups of rows")
    findings.facts["answer"] = [
        *problem.notes,
        f"On {len(test):,} unseen rows, {_CALLED[chosen]} has {problem.metric} {number(own['loss'])} ({interval}), "
        f"against {number(rivals[rival]['test']['loss'])} for the best baseline, {rival}.",
        smallest(model, scores, "loss"),
        *_handicaps(rivals, len(problem.row_weights), len(model.target.classes)),
    ]
    if "cost" in own:
        rival = min(rivals, key=lambda name: rivals[name]["test"]["cost"])
        findings.facts["answer"] += [
            f"The mistakes of {_CALLED[chosen]} cost {number(own['cost'])} a row, against "
            f"{number(rivals[rival]['test']['cost'])} for the cheapest baseline, {rival}."
        ]
    return findings


def _handicaps(rivals: Scores, rows: int, classes: int) -> Iterator[str]:
    """Say where the comparison is not on equal terms."""
    if sampled := [f"{name} {of['rows']:,}" for name, of in rivals.items() if of["rows"] < rows and name != "constant"]:
        yield f"To save time, some baselines learnt a sample of the {rows:,} rows: {', '.join(sampled)}."
    if classes > MOST_CLASSES_FOR_TREES:
        yield f"With over {MOST_CLASSES_FOR_TREES} classes, the forest and boosting are too slow, and were left out."


def smallest(model: Model, scores: Scores, measure: str) -> str:
    """Say what the compact network is, and how much worse it is than the default model."""
    chosen, compact, own = next(iter(scores)), model.select("compact"), scores["compact"]
    sentence = (
        f"The compact network has {weights(own['size'])}, reads {len(compact.columns)} of "
        f"{len(model.encoder.columns)} inputs and scores {number((own | own.get('test', {}))[measure])}."
    )
    if (excess := model.networks[own["row"]].excess) is None or own["row"] == scores[chosen]["row"]:
        return sentence
    gaps = [f"{excess[0]:+.1%} (standard error {excess[1]:.1%}) on the validation rows"]
    if default := scores[chosen].get("test", {}).get("loss"):
        gaps.insert(0, f"{own['test']['loss'] / default - 1:+.1%} on the unseen rows")
    return f"{sentence} Against {_CALLED[chosen]}, its loss is {' and '.join(gaps)}."
