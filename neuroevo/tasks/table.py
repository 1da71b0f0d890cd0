"""The task of predicting one column of a table from the others."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from neuroevo.config import Budget, Search
from neuroevo.data.encoding import Encoder
from neuroevo.data.leaks import giveaways
from neuroevo.data.target import Target
from neuroevo.errors import InputError
from neuroevo.evolution.fitters import FITTERS
from neuroevo.evolution.history import Record, shapes
from neuroevo.evolution.jobs import Candidate
from neuroevo.evolution.outcome import Outcome, outcome
from neuroevo.evolution.search import Search as TableSearch
from neuroevo.model.fitted import Model, Network
from neuroevo.network.backward import Targets
from neuroevo.network.compiled import Floats, f32
from neuroevo.network.genome import ABSENT, Genome, live
from neuroevo.network.training import Examples, Stop, never
from neuroevo.network.warm_up import warm_up
from neuroevo.tasks.folds import LARGE, Folding
from neuroevo.tasks.supervised import Supervised

log = logging.getLogger(__name__)

ClassWeight = Literal["balanced"] | Mapping[Any, float] | None


@dataclass(frozen=True, eq=False)
class Labelled:
    """Raw rows with their targets, and what else is known of each."""

    inputs: pd.DataFrame
    labels: pd.Series
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: np.ndarray) -> Labelled:
        extras = (None if column is None else column[rows] for column in (self.weights, self.groups, self.times))
        return Labelled(self.inputs.iloc[rows], self.labels.iloc[rows], *extras)

    def weighty(self) -> Labelled:
        """Return the rows whose weight is not zero."""
        if self.weights is not None and not self.weights.any():
            raise InputError("All weights are zero. Give some rows a weight above zero.")
        return self if self.weights is None or self.weights.all() else self[np.flatnonzero(self.weights)]


class Table:
    """Training rows made ready for a search, and the way from its outcome to a model."""

    limit = None

    def __init__(
        self,
        rows: Labelled,
        target: Target,
        settings: Search,
        seed: int,
        *,
        categorical: Sequence[str] = (),
        class_weight: ClassWeight = None,
        validation: float | None = None,
        reading: dict[str, Any] | None = None,
    ) -> None:
        self.target, self.settings, self.seed, self.reading = target, settings, seed, reading or {}
        self.metric = "RMSE" if target.problem == "regression" else "log loss"
        self.encoder = Encoder.fit(rows.inputs, categorical=categorical)
        matrix, labels = self.encoder.transform(rows.inputs), target.encode(rows.labels)
        for column in giveaways(matrix, self.encoder, labels, target):
            log.warning(
                "The column %r gives the target away. Unless it is known when you predict, leave it out.", column
            )
        self._class_weights = _class_weights(class_weight, target, labels)
        if validation is None and settings.backprop is not True and 100 <= len(rows) < LARGE:
            validation = 0.2  # Without gradients, every fold is dear.
        folding = Folding(labels, rows.groups, rows.times, validation)
        self.problem = Supervised(
            matrix, self.encoder.levels, self._targets(labels, rows.weights), folding, settings, seed
        )

    def reported(self, loss: float) -> float:
        """Return a loss of the search as users read it: log loss, or RMSE in the target's units."""
        return self.target.scale * loss**0.5 if self.target.problem == "regression" else loss

    def compile(self) -> None:
        warm_up()

    def search(self, state: Any, budget: Budget) -> TableSearch:
        return TableSearch(self.problem, self.seed, state)

    def has_reached(self, search: TableSearch, target: float | None) -> bool:
        return target is not None and self.reported(search.state.lowest_loss) <= target

    def record(self, search: TableSearch) -> Record:
        state, best = search.state, search.state.front[-1]
        ensemble = state.era.ensemble if state.era.ensemble.members else state.retired[-1]
        return {
            "era": state.era.number,
            "ensemble_loss": self.reported(ensemble.loss),
            "best_loss": self.reported(best.loss),
            "best_training_loss": self.reported(best.training_loss),
        } | shapes(best.network, [candidate.network for candidate in state.era.population or state.front])

    def facts(self, search: TableSearch) -> dict[str, Any]:
        return {"trail": [[work, *map(self.reported, losses)] for work, *losses in search.state.trail]}

    def model(self, search: TableSearch, stop: Stop | None) -> Any:
        polishes = stop is not None and self.settings.backprop == "final"
        return self.model_of(outcome(search, partial(self.problem, stop=stop or never) if polishes else None))

    def model_of(self, outcome: Outcome) -> Model:
        return Model(
            self.encoder,
            self.target,
            self.problem.grid,
            tuple(map(self._network, outcome.front)),
            tuple(outcome.members),
            outcome.weights,
            self.reported(outcome.loss),
            selected="best" if self.settings.max_parameters else "ensemble",
            reading=self.reading,
        )

    def refit(self, model: Model, parts: Sequence[Labelled]) -> Model:
        """Return the model after a little more training on all the rows of `parts`. No network grows."""
        matrix = np.vstack([self.encoder.transform(part.inputs) for part in parts])
        labels = np.concatenate([self.target.encode(part.labels) for part in parts])
        weights = np.concatenate([np.ones(len(part)) if part.weights is None else part.weights for part in parts])
        examples = Examples(
            model.grid, model.grid.locate(matrix), self._targets(labels, weights), np.arange(len(labels))
        )
        rng, fit = np.random.default_rng(self.seed), FITTERS["backprop" if self.settings.backprop else "cma"].fit

        def retrain(genome: Genome) -> Genome:
            fixed = genome.with_arrays([np.where(live(array), array, ABSENT) for array in genome.arrays])
            steps, rate = genome.training.steps // 4 + 1, genome.training.rate / 4
            return fit(fixed.trained_with(steps=steps, rate=rate), examples, rng, never) or genome

        networks = tuple(replace(network, genome=retrain(network.genome)) for network in model.networks)
        return replace(model, networks=networks, members=tuple(map(retrain, model.members)))

    def _network(self, candidate: Candidate) -> Network:
        loss = self.reported(candidate.loss)
        error = self.reported(candidate.loss + candidate.standard_error) - loss
        return Network(
            candidate.network.scaled(candidate.calibration), loss, error, self.reported(candidate.training_loss)
        )

    def _targets(self, labels: np.ndarray, row_weights: np.ndarray | None) -> Targets:
        weights = np.ones(len(labels)) if row_weights is None else row_weights
        if self.target.problem == "regression":
            return Targets(labels[:, None].copy(), np.arange(len(labels)), _unit_mean(weights), classes=False)
        certain = np.eye(len(self.target.classes), dtype=f32)[:, int(self.target.problem == "binary") :].copy()
        return Targets(certain, labels.astype(np.intp), _unit_mean(weights * self._class_weights[labels]), classes=True)


def checked_weights(weights: Any, name: str) -> np.ndarray:
    """Return row weights as numbers, or raise an error that names the first bad one."""
    given = weights if isinstance(weights, pd.Series) else pd.Series(weights)
    numbers = pd.to_numeric(given.astype(object) if given.dtype.kind not in "biuf" else given, errors="coerce")
    values = numbers.to_numpy(float, na_value=np.nan)
    if (bad := ~(np.isfinite(values) & (values >= 0))).any():
        place = f"{given.index.name or 'row'} {given.index[bad.argmax()]}"
        raise InputError(f"{name}, {place}: a weight must be a number of 0 or more, not {given.iloc[bad.argmax()]}.")
    return values


def _unit_mean(weights: np.ndarray) -> Floats:
    if not weights.any():
        raise InputError("All class weights are zero. Give some class a weight above zero.")
    return (weights / weights.mean()).astype(f32)


def _class_weights(class_weight: ClassWeight, target: Target, labels: np.ndarray) -> np.ndarray:
    weights = np.ones(len(target.classes))
    if class_weight is None:
        return weights
    if target.problem == "regression":
        raise InputError("The target holds amounts, so `class_weight` does not apply. Remove it.")
    if class_weight == "balanced":
        return weights / np.maximum(np.bincount(labels, minlength=len(weights)), 1)
    if not isinstance(class_weight, Mapping):
        raise InputError(f"`class_weight` must be 'balanced' or a weight for each label, not {class_weight!r}.")
    named = pd.Series(list(class_weight), name="in `class_weight`").rename_axis("entry")
    weights[target.encode(named)] = checked_weights(pd.Series(class_weight).rename_axis("label"), "class_weight")
    return weights
