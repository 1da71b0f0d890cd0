"""What plots are drawn from: a run folder, a fitted estimator, or the result of `evolve`."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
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
    """All that plots show of one search or comparison. `Results.of` reads it once for several plots."""

    summary: dict[str, Any]
    model: Any = None
    front: pd.DataFrame = field(default_factory=pd.DataFrame)
    history: pd.DataFrame = field(default_factory=pd.DataFrame)
    """A row for each generation, and one for where the search stands."""
    evidence: dict[str, Any] = field(default_factory=dict)
    parts: dict[tuple[str, int], pd.DataFrame] = field(default_factory=dict)
    """For a comparison, the course of each variant and seed."""
    ancestry: pd.DataFrame = field(default_factory=pd.DataFrame)
    """A row for each individual that is remembered. A run of an earlier version has none."""

    @classmethod
    def of(cls, source: Any, X: Any = None, y: Any = None) -> Results:
        """Gather the results of a search.

        Args:
            source: A run folder, what `run` or `evolve` returned, or a fitted estimator.
            X: For an estimator, rows to measure the importance of its inputs on.
            y: Their targets, to score it on them too.
        """
        if isinstance(source, Results):
            return source
        if hasattr(source, "findings"):
            model, (summary, history, findings) = source.model_, source.findings(X, y)
            ancestry = getattr(source, "ancestry_", getattr(source, "ancestry", pd.DataFrame()))
            history, summary = _ended(history, summary), summary | findings.facts
            return cls(summary, model, findings.front, history, findings.evidence, ancestry=ancestry)
        if not isinstance(path := getattr(source, "folder", source), str | os.PathLike):
            wanted = "a run folder, what `run` or `evolve` returned, or a fitted estimator"
            raise InputError(f"A plot takes {wanted}, not {type(source).__name__}.")
        folder = Folder.of_run(Path(path))
        if "comparison" in (summary := folder.read_summary()):
            parts = {
                (run["variant"], run["seed"]): folder.part(run["variant"], run["seed"]) for run in summary["results"]
            }
            return cls(summary, parts={key: cls._without_model(part).course for key, part in parts.items()})
        if "part" in summary:
            raise InputError(f"The comparison in {path} has not finished. Resume it, or name one of its runs.")
        bare, model = cls._without_model(folder), load(folder.path)
        results = replace(bare, model=model, front=model.front, ancestry=_ancestry_in(folder))
        if summary.get("status") != "finished" or not folder.evidence.exists():
            return results
        front = pd.read_csv(folder.front, index_col="row", dtype={"units": str, "lags": str})
        return replace(results, front=front, evidence=json.loads(folder.evidence.read_bytes()))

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


Runs = dict[str, Results]
Several = list | tuple | Mapping


def named_results(sources: Several, most: int) -> Runs:
    """Read several sources. Those in a list are named after their folders, or else by their place in it."""
    if not 0 < len(sources) <= most:
        raise InputError(f"A plot overlays from 1 to {most} runs, not {len(sources)}.")
    if isinstance(sources, Mapping):
        return {str(name): Results.of(source) for name, source in sources.items()}
    paths = [getattr(source, "folder", source) for source in sources]
    names = [Path(path).resolve().name if isinstance(path, str | os.PathLike) else "run" for path in paths]
    return {
        f"{name} {number}" if name == "run" or names.count(name) > 1 else name: Results.of(source)
        for number, (name, source) in enumerate(zip(names, sources, strict=True), 1)
    }


def _ancestry_in(folder: Folder) -> pd.DataFrame:
    if not folder.ancestry.exists():
        return pd.DataFrame()
    table = pd.read_csv(folder.ancestry, dtype={"parents": str}).fillna({"parents": ""})
    return table.assign(parents=[tuple(map(int, ids.split())) for ids in table["parents"]])


def _ended(history: pd.DataFrame, summary: dict[str, Any]) -> pd.DataFrame:
    last = pd.DataFrame([summary["search"]]).select_dtypes("number")
    return (
        pd.concat([history, last], ignore_index=True).drop_duplicates("generation", keep="last")
        if len(history)
        else last
    )
