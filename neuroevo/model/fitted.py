"""The fitted model: from a raw table to predictions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from neuroevo.data.encoding import Encoder
from neuroevo.data.target import Target
from neuroevo.errors import InputError
from neuroevo.model.selection import Selection, selected_row
from neuroevo.network.genome import Genome
from neuroevo.network.grid import Grid, Rows
from neuroevo.network.layout import Layout
from neuroevo.network.loss import expected
from neuroevo.network.training import run

ROWS_AT_ONCE = 1 << 13


@dataclass(frozen=True, eq=False)
class Network:
    """A row of the front. Its losses are log loss or RMSE."""

    genome: Genome
    validation_loss: float
    standard_error: float
    training_loss: float


@dataclass(frozen=True, eq=False)
class Model:
    """The best network of each size and an ensemble, with the preprocessing that they share."""

    encoder: Encoder
    target: Target
    grid: Grid
    networks: tuple[Network, ...]
    """The front, from small to large."""
    members: tuple[Genome, ...]
    """The ensemble, whose outputs are summed with `weights`."""
    weights: np.ndarray
    validation_loss: float
    """The ensemble's."""
    selected: Selection = "ensemble"
    reading: dict[str, Any] = field(default_factory=dict)
    """The options that the training file was read with, which files to predict get too."""
    costs: np.ndarray | None = None
    """(true class, predicted class). Without them, the likeliest class is predicted."""
    offsets: np.ndarray | None = None
    """What to add to the outputs of each network, and last of the ensemble, to undo the effect of class weights."""

    def select(self, selection: Selection) -> Model:
        """Return the model that predicts with `"ensemble"`, `"best"`, `"compact"` or a row of the front."""
        model = replace(self, selected=selection)
        model.row  # noqa: B018 - refuses a selection that does not exist
        return model

    @cached_property
    def front(self) -> pd.DataFrame:
        """One row for each network, from small to large."""
        return pd.DataFrame(
            {
                "size": network.genome.size,
                "layers": network.genome.depth,
                "units": "-".join(map(str, network.genome.hidden)),
                "inputs": len({self._sources[feature] for feature in network.genome.inputs}),
                "validation_loss": network.validation_loss,
                "standard_error": network.standard_error,
                "training_loss": network.training_loss,
            }
            for network in self.networks
        ).rename_axis("row")

    @property
    def row(self) -> int | None:
        """The selected row of the front, or None for the ensemble."""
        best = self.networks[-1]
        near = [network.validation_loss <= best.validation_loss + best.standard_error for network in self.networks]
        return selected_row(self.selected, near, ensemble=None)

    @property
    def size(self) -> int:
        """The number of fitted weights in what is selected."""
        return sum(genome.size for genome, _ in self.parts)

    @cached_property
    def columns(self) -> list[str]:
        """The columns that what is selected reads."""
        features = np.unique(np.concatenate([genome.inputs for genome, _ in self.parts]))
        return list(dict.fromkeys(self._sources[feature] for feature in features.tolist()))

    def predict(self, table: pd.DataFrame) -> np.ndarray:
        """Return the class of least expected cost, or the expected amount for each row."""
        return self.decide(self.estimate(self.encoder.transform(table, self.columns)))

    def predict_proba(self, table: pd.DataFrame) -> np.ndarray:
        """Return the chance of each of `target.classes` for each row."""
        if self.target.problem == "regression":
            raise InputError("This model predicts an amount, so it has no probabilities. Use `predict`.")
        return self.estimate(self.encoder.transform(table, self.columns))

    def estimate(self, matrix: np.ndarray) -> np.ndarray:
        """Return the amounts, or the chances of the classes, for rows that `encoder` has transformed."""
        estimator, starts = self.estimator(), range(0, max(len(matrix), 1), ROWS_AT_ONCE)
        cells = np.unique(np.concatenate([genome.cells for genome, _ in self.parts]))
        return np.concatenate([estimator(self.locate(matrix[at : at + ROWS_AT_ONCE], cells)) for at in starts])

    def locate(self, matrix: np.ndarray, cells: np.ndarray | None = None) -> Rows:
        """Return rows that `encoder` has transformed as the networks read them."""
        return self.grid.locate(self.encoder.clip(matrix.copy("F")), cells)

    def estimator(self, batch: int = 64) -> Callable[[Rows], np.ndarray]:
        """Lay the selected networks out, and return `estimate` for rows that the grid has located."""
        layouts = [(Layout(genome, self.grid, batch), np.float64(weight)) for genome, weight in self.parts]

        def estimate(rows: Rows) -> np.ndarray:
            numbers = np.arange(len(rows.values))
            outputs = np.zeros((len(numbers), self.networks[0].genome.widths[-1])) + self.offset
            for layout, weight in layouts:
                outputs += weight * run(layout, rows, numbers)
            if self.target.problem == "regression":
                return self.target.mean + self.target.scale * outputs[:, 0]
            odds = np.pad(outputs, ((0, 0), (int(self.target.problem == "binary"), 0)))
            return expected(np.asfortranarray(odds), classes=True)  # In this order, sums over few classes are quick.

        return estimate

    def decide(self, estimates: np.ndarray) -> np.ndarray:
        """Return the predictions that follow from `estimate`'s."""
        return estimates if self.target.problem == "regression" else self.target.classes[self.choose(estimates)]

    def choose(self, chances: np.ndarray) -> np.ndarray:
        """Return the index of the class to predict for each row."""
        return chances.argmax(axis=1) if self.costs is None else (chances @ self.costs).argmin(axis=1)

    @property
    def offset(self) -> np.ndarray | float:
        return 0.0 if self.offsets is None else self.offsets[-1 if self.row is None else self.row]

    @property
    def parts(self) -> list[tuple[Genome, float]]:
        """The selected networks, each with the factor on its outputs."""
        if (row := self.row) is None:
            return list(zip(self.members, self.weights, strict=True))
        return [(self.networks[row].genome, 1.0)]

    def _repr_html_(self) -> str:
        return self.front.to_html()

    @cached_property
    def _sources(self) -> list[str]:
        return self.encoder.sources
