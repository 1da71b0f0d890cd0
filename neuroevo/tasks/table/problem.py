"""The task of predicting one column of a table from the others."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd

from neuroevo.config.sections import Budget, Search
from neuroevo.data.copies import find_copies, joined
from neuroevo.data.encoding import Encoder
from neuroevo.data.features import Category, Date, Number
from neuroevo.data.target import Target
from neuroevo.errors import InputError
from neuroevo.evolution.history import Record, shapes
from neuroevo.evolution.individual import Individual
from neuroevo.evolution.rows.ensemble import validation_of
from neuroevo.evolution.rows.fitters import FITTERS
from neuroevo.evolution.rows.outcome import Outcome, outcome
from neuroevo.evolution.rows.tuner import RowTuner
from neuroevo.evolution.search import Search as TableSearch
from neuroevo.evolution.state import State
from neuroevo.network.compiled import Floats, f32
from neuroevo.network.derived import Column
from neuroevo.network.genome import Genome
from neuroevo.network.grid import Grid
from neuroevo.network.loss import Targets, Truth
from neuroevo.network.surgery import frozen
from neuroevo.network.training import Examples, Stop, never
from neuroevo.network.warm_up import warm_up
from neuroevo.tasks.customisation import initial_model, toolbox_of
from neuroevo.tasks.table.doubt import UNVALIDATED, doubt
from neuroevo.tasks.table.evaluator import RowEvaluator
from neuroevo.tasks.table.folds import LARGE, Folding
from neuroevo.tasks.table.initial import initial_networks
from neuroevo.tasks.table.leaks import giveaways
from neuroevo.tasks.table.model import Model, Network, loss_of
from neuroevo.tasks.table.weights import ClassWeight, Costs, class_weights, cost_matrix

log = logging.getLogger(__name__)

_SAMPLE_ROWS = 2000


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

    def __add__(self, other: Labelled) -> Labelled:
        """Return both sets of rows, with their weights alone."""
        inputs, labels = pd.concat([self.inputs, other.inputs]), pd.concat([self.labels, other.labels])
        return Labelled(
            inputs,
            labels,
            None if self.weights is None or other.weights is None else np.append(self.weights, other.weights),
        )

    def with_copies_grouped(self, target: Target) -> Labelled:
        """Return the rows in groups that keep the copies of a row together."""
        if (copies := find_copies(self.inputs, target.encode(self.labels), self.times)) is None:
            return self
        log.info(
            "%s rows are copies of others, and stay with them in every split.", f"{len(self) - len(set(copies)):,}"
        )
        return replace(self, groups=copies if self.groups is None else joined(self.groups, copies))

    def weighty(self) -> Labelled:
        """Return the rows whose weight is not zero."""
        if self.weights is not None and not self.weights.any():
            raise InputError("All weights are zero. Give some rows a weight above zero.")
        return self if self.weights is None or self.weights.all() else self[np.flatnonzero(self.weights)]


class TableProblem:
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
        costs: Costs = None,
        validation: float | None = None,
        rolling: bool = False,
        reading: dict[str, Any] | None = None,
        earlier: Model | None = None,
    ) -> None:
        """`earlier` is a model whose encoding is kept, so that a search that was begun with it can go on."""
        self.target = target = earlier.target if earlier else target
        self.settings, self.seed, self.reading = settings, seed, reading or {}
        self.toolbox, self.loss = toolbox_of(settings), loss_of(target)
        self.metric = self.loss.metric
        labels = target.encode(rows.labels)
        self.encoder = earlier.encoder if earlier else Encoder.fit(rows.inputs, categorical=categorical, labels=labels)
        if rolling:  # A prediction is fed back as an input, and a bend between the two would compound.
            self.encoder = self.encoder.unclipped()
        matrix = self.encoder.transform(rows.inputs)
        self.observe(matrix, rows)
        self.encoder.clip(matrix)
        self.notes: list[str] = []
        """What a reader has to know before trusting a score, in sentences. An answer begins with them."""
        for column in () if rolling else giveaways(matrix, self.encoder, labels, target):
            self.note(
                f"Suspected leak: the column {column!r} gives the target away. Unless it is known when you predict, "
                "the scores are too good to be true: leave it out."
            )
        self.sample = rows.inputs.iloc[np.sort(np.random.default_rng(0).permutation(len(rows))[:_SAMPLE_ROWS])]
        self.row_weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        weights = class_weights(class_weight, target, labels)
        self.costs, self._weighs_classes = cost_matrix(costs, target, weights), weights is not None
        # A class has to keep some weight, or nothing could be said of its chance.
        self._class_weights = np.ones(len(target.classes)) if weights is None else weights.clip(1e-3 * weights.max())
        if validation is None and settings.backprop is not True and 100 <= len(rows) < LARGE:
            validation = 0.2  # Without gradients, every fold is dear.
        outputs = len(target.classes) if target.problem == "multiclass" and not earlier else 1
        self._folding = folding = Folding(labels, rows.groups, rows.times, validation, rolling, outputs, bool(earlier))
        grid = earlier.grid if earlier else Grid.fit(matrix, self.encoder.levels)
        targets = self._targets(labels, rows.weights)
        self.evaluator = RowEvaluator(matrix, grid, targets, folding, settings, seed, operands_of(self.encoder))

    def observe(self, matrix: np.ndarray, rows: Labelled) -> None:
        """A task that is built on a table sees the encoded rows here, and may mend them, before they are clipped."""

    def note(self, sentence: str) -> None:
        log.warning("%s", sentence)
        self.notes.append(sentence)

    def reported(self, loss: float) -> float:
        """Return a loss of the search as users read it: log loss, or RMSE in the target's units."""
        return self.loss.reported(loss, self.target.scale)

    def compile(self) -> None:
        warm_up()

    def search(self, state: State | None, budget: Budget) -> TableSearch:
        given = []
        if self.settings.initial is not None and not (state and state.tuning):
            model = initial_model(self.settings, Model, "a table, a forecast or a campaign")
            given = initial_networks(model, self.encoder, self.evaluator.space)
        return TableSearch(RowTuner(self.evaluator, self.reported, given), self.toolbox, state)

    def has_reached(self, search: TableSearch, target: float | None) -> bool:
        return target is not None and self.reported(search.state.lowest_loss) <= target

    def record(self, search: TableSearch) -> Record:
        state, best = search.state, search.state.front[-1]
        return {
            "restart": state.tuning.restart.number,
            "ensemble_loss": self.reported(state.tuning.ensemble.loss),
            "best_loss": self.reported(best.loss),
            "best_training_loss": self.reported(validation_of(best).training_loss),
        } | shapes(best.genome, [individual.genome for individual in state.population or state.front])

    def facts(self, search: TableSearch) -> dict[str, Any]:
        return {"trail": [[work, *map(self.reported, losses)] for work, *losses in search.state.tuning.trail]}

    def model(self, search: TableSearch, stop: Stop | None) -> Any:
        polishes = stop is not None and self.settings.backprop == "final"
        polish = partial(self.evaluator, stop=stop or never) if polishes else None
        return self.model_of(outcome(search, polish), final=stop is not None and not stop())

    def model_of(self, outcome: Outcome, *, final: bool) -> Any:
        """A task that is built on a table wraps the model here."""
        return self.core_of(outcome)

    def core_of(self, outcome: Outcome) -> Model:
        return Model(
            self.encoder,
            self.target,
            self.evaluator.grid,
            tuple(map(self._network, outcome.state.front, self._excesses(outcome), strict=True)),
            tuple(outcome.members),
            outcome.weights,
            self.reported(outcome.loss),
            selected="best" if self.settings.max_parameters else "ensemble",
            reading=self.reading,
            costs=self.costs,
            offsets=self._offsets(outcome) if self._weighs_classes else None,
            doubts=self._doubts(outcome),
        )

    def refit(self, model: Model, rows: Labelled) -> Model:
        """Return the model after a little more training on all of `rows`. No network grows."""
        matrix, labels = self.encoder.clip(self.encoder.transform(rows.inputs)), self.target.encode(rows.labels)
        examples = Examples(
            model.grid, model.grid.locate(matrix), self._targets(labels, rows.weights), np.arange(len(labels))
        )
        rng, fit = np.random.default_rng(self.seed), FITTERS["backprop" if self.settings.backprop else "cma"].fit

        def retrain(genome: Genome) -> Genome:
            steps, rate = genome.training.steps // 4 + 1, genome.training.rate / 4
            return fit(frozen(genome).trained_with(steps=steps, rate=rate), examples, rng, never) or genome

        networks = tuple(replace(network, genome=retrain(network.genome)) for network in model.networks)
        return replace(model, networks=networks, members=tuple(map(retrain, model.members)))

    def _offsets(self, outcome: Outcome) -> np.ndarray:
        """Fit, on the validation rows, the shifts of the log odds that make each class as common as it really is."""
        offsets = []
        for rows, truth, outputs in self._validations(outcome):
            offsets.append(replace(truth, weights=self.row_weights[rows].astype(f32)).offsets(outputs))
        return np.array(offsets)

    def _doubts(self, outcome: Outcome) -> np.ndarray | None:
        """Return, for each network and the ensemble, the classes' shares times the chance that its skill is luck."""
        if self.target.problem == "regression" or self._folding.purpose == "truth table":
            return None
        groups = None if self._folding.groups is None else pd.factorize(self._folding.groups, use_na_sentinel=False)[0]
        doubts = []
        for rows, truth, outputs in self._validations(outcome):
            gains = truth.row_losses(np.broadcast_to(truth.constant(), outputs.shape)) - truth.row_losses(outputs)
            luck = doubt(gains, truth.weights, None if groups is None else groups[rows], outcome.state.evaluations)
            doubts.append(UNVALIDATED if self._folding.validates_on_training_rows else luck)
        counts = np.bincount(self._folding.strata, _unit_mean(self.row_weights), len(self.target.classes)) + 0.5
        return np.outer(doubts, counts / counts.sum())

    def _excesses(self, outcome: Outcome) -> Iterator[tuple[float, float] | None]:
        """Compare each network with the default model, row by row. A truth table has no noise to allow for."""
        *front, ensemble = self._validations(outcome)
        rows, truth, outputs = front[-1] if self.settings.max_parameters else ensemble
        default, loss = np.zeros(len(self.row_weights)), truth.loss(outputs)
        default[rows] = truth.row_losses(outputs)
        unit = self.reported(loss) or 1.0
        for rows, truth, outputs in front:
            differences = truth.row_losses(outputs) - default[rows]
            own = self.reported(truth.loss(outputs))
            error = self.reported(truth.loss(outputs) + truth.error_of_mean(differences)) - own
            yield None if self._folding.purpose == "truth table" else ((own - self.reported(loss)) / unit, error / unit)

    def _validations(self, outcome: Outcome) -> Iterator[tuple[np.ndarray, Truth, Floats]]:
        """Yield the validation rows, their truth and the outputs for them, of each network and then the ensemble."""
        front = [(own.restart, own.outputs) for own in map(validation_of, outcome.state.front)]
        for restart, outputs in (*front, (outcome.restart, outcome.outputs)):
            yield self.evaluator.validation_rows(restart), self.evaluator.truth(restart), outputs

    def _network(self, individual: Individual, excess: tuple[float, float] | None) -> Network:
        loss = self.reported(individual.loss)
        error = self.reported(individual.loss + individual.standard_error) - loss
        own = validation_of(individual)
        return Network(individual.genome.scaled(own.calibration), loss, error, self.reported(own.training_loss), excess)

    def _targets(self, labels: np.ndarray, row_weights: np.ndarray | None) -> Targets:
        weights = np.ones(len(labels)) if row_weights is None else row_weights
        if self.target.problem == "regression":
            return Targets(labels[:, None].copy(), np.arange(len(labels)), _unit_mean(weights), self.loss.number)
        certain = np.eye(len(self.target.classes), dtype=f32)[:, int(self.target.problem == "binary") :].copy()
        return Targets(
            certain, labels.astype(np.intp), _unit_mean(weights * self._class_weights[labels]), self.loss.number
        )


def operands_of(encoder: Encoder) -> list[Column]:
    """Return the features that inputs may be derived from: numbers, points in time and categories."""
    operands = []
    for feature, (name, column) in enumerate(zip(encoder.names, encoder.sources, strict=True)):
        if isinstance(recipe := encoder.recipes[column], Category):
            operands.append(Column(feature, levels=len(recipe.levels) + 1))
        elif isinstance(recipe, Number):
            operands.append(Column(feature, *recipe.scale))
        elif isinstance(recipe, Date) and name == recipe.names(column)[0]:
            operands.append(Column(feature, *recipe.scales["time"]))
    return operands


def _unit_mean(weights: np.ndarray) -> Floats:
    return (weights / weights.mean()).astype(f32)


def fingerprint(*parts: Labelled) -> str:
    """Return a digest of rows, which does not depend on how their file was saved."""
    digest = sha256()
    for rows in parts:
        digest.update(repr(list(rows.inputs)).encode())
        extras = (pd.Series(extra) for extra in (rows.weights, rows.groups, rows.times) if extra is not None)
        for column in (*(column for _, column in rows.inputs.items()), rows.labels, *extras):
            if column.dtype.kind in "biufM":  # Their widths and units vary with the version of pandas.
                column = column.dt.as_unit("us") if column.dtype.kind == "M" else column.astype(float)
            digest.update(pd.util.hash_pandas_object(column, index=False).to_numpy().tobytes())
    return digest.hexdigest()[:16]
