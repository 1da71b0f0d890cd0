"""The fitted model: from a raw table to predictions."""

from __future__ import annotations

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
from neuroevo.network.grid import Grid
from neuroevo.network.loss import expected
from neuroevo.network.training import predict

_ROWS_AT_ONCE = 1 << 16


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
        return sum(genome.size for genome, _ in self._parts)

    def predict(self, table: pd.DataFrame) -> np.ndarray:
        """Return the likeliest class or the expected amount for each row."""
        return self.decide(self.estimate(self.encoder.transform(table)))

    def predict_proba(self, table: pd.DataFrame) -> np.ndarray:
        """Return the chance of each of `target.classes` for each row."""
        if self.target.problem == "regression":
            raise InputError("This model predicts an amount, so it has no probabilities. Use `predict`.")
        return self.estimate(self.encoder.transform(table))

    def estimate(self, matrix: np.ndarray) -> np.ndarray:
        """Return the amounts, or the chances of the classes, for rows that `encoder` has transformed."""
        outputs = np.zeros((len(matrix), self.networks[0].genome.widths[-1]))
        for start in range(0, len(matrix), _ROWS_AT_ONCE):
            rows = self.grid.locate(matrix[start : start + _ROWS_AT_ONCE])
            for genome, weight in self._parts:
                outputs[start : start + _ROWS_AT_ONCE] += np.float64(weight) * predict(genome, self.grid, rows)
        if self.target.problem == "regression":
            return self.target.mean + self.target.scale * outputs[:, 0]
        return expected(np.pad(outputs, ((0, 0), (int(self.target.problem == "binary"), 0))), classes=True)

    def decide(self, estimates: np.ndarray) -> np.ndarray:
        """Return the predictions that follow from `estimate`'s."""
        return estimates if self.target.problem == "regression" else self.target.classes[estimates.argmax(axis=1)]

    @property
    def _parts(self) -> list[tuple[Genome, float]]:
        if (row := self.row) is None:
            return list(zip(self.members, self.weights, strict=True))
        return [(self.networks[row].genome, 1.0)]

    @cached_property
    def _sources(self) -> list[str]:
        return self.encoder.sources
