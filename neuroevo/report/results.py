"""What plots are drawn from: a run folder, or a fitted estimator."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from neuroevo.errors import InputError
from neuroevo.runs.folder import Folder
from neuroevo.tasks.description import Description
from neuroevo.tasks.kinds import Kind, kind_of_run
from neuroevo.tasks.model_file import load


@dataclass(frozen=True, eq=False)
class Results:
    summary: dict[str, Any]
    model: Any = None
    front: pd.DataFrame = field(default_factory=pd.DataFrame)
    history: pd.DataFrame = field(default_factory=pd.DataFrame)
    """A row for each generation, and one for where the search stands."""
    evidence: dict[str, Any] = field(default_factory=dict)
    parts: dict[tuple[str, int], pd.DataFrame] = field(default_factory=dict)
    """For a comparison, the course of each variant and seed."""

    @classmethod
    def of(cls, source: Any, X: Any = None, y: Any = None) -> Results:
        """Read a run's folder, what `run` returned, or a fitted estimator, which is scored on `X` and `y` if given."""
        if isinstance(source, Results):
            return source
        if hasattr(source, "findings"):
            summary, history, findings = source.findings(X, y)
            return cls(
                summary | findings.facts, source.model_, findings.front, _ended(history, summary), findings.evidence
            )
        if not isinstance(path := getattr(source, "folder", source), str | os.PathLike):
            raise InputError(f"A plot takes a run folder or a fitted estimator, not {type(source).__name__}.")
        folder = Folder.of_run(Path(path))
        if "comparison" in (summary := folder.read_summary()):
            parts = {
                (run["variant"], run["seed"]): folder.part(run["variant"], run["seed"]) for run in summary["results"]
            }
            return cls(summary, parts={key: cls._without_model(part).course for key, part in parts.items()})
        bare, model = cls._without_model(folder), load(folder.path)
        if summary.get("status") != "finished" or not folder.evidence.exists():
            return cls(summary, model, model.front, bare.history)
        front = pd.read_csv(folder.front, index_col="row", dtype={"units": str, "lags": str})
        return cls(summary, model, front, bare.history, json.loads(folder.evidence.read_bytes()))

    @classmethod
    def _without_model(cls, folder: Folder) -> Results:
        if "search" not in (summary := folder.read_summary()):
            raise InputError(f"The run in {folder.path} has no network yet. Wait a moment, or resume it.")
        history = pd.read_csv(folder.history).dropna() if folder.history.stat().st_size else pd.DataFrame()
        return cls(summary, history=_ended(history, summary))

    @property
    def kind(self) -> Kind:
        """The kind of task."""
        return kind_of_run(self.summary)

    @property
    def description(self) -> Description:
        """What this kind of task calls things."""
        return self.kind.description

    @property
    def output(self) -> str | None:
        """What a network that predicts an amount puts out."""
        return self.description.output or self.summary.get("target")

    @property
    def core(self) -> Any:
        """The model that holds the networks."""
        return getattr(self.model, "core", self.model)

    @property
    def course(self) -> pd.DataFrame:
        """The scores by work, with the model's last. Generations are too far apart to show a short search alone."""
        columns = ["work", *self.description.course]
        points = pd.DataFrame([*self.summary.get("trail", ()), *self.history[columns].to_numpy()], columns=columns)
        return points.drop_duplicates("work", keep="last").sort_values("work")

    def need(self, name: str) -> Any:
        """Return a piece of evidence, or say how to get it."""
        if not self.evidence.get(name):
            raise InputError(
                f"These results hold no {name!r}. It comes with a finished run of a task that it suits, or with an "
                "estimator that is scored on rows of your own, as in `Results.of(estimator, X, y)`."
            )
        return self.evidence[name]


def _ended(history: pd.DataFrame, summary: dict[str, Any]) -> pd.DataFrame:
    last = pd.DataFrame([summary["search"]]).select_dtypes("number")
    return (
        pd.concat([history, last], ignore_index=True).drop_duplicates("generation", keep="last")
        if len(history)
        else last
    )
