"""The fitted model: from a raw table to predictions."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neuroevo.archive import checked
from neuroevo.data.encoding import Encoder
from neuroevo.data.target import Target
from neuroevo.errors import InputError
from neuroevo.network.genome import Genome
from neuroevo.network.grid import Grid, Rows
from neuroevo.network.invariants import check_genome, check_grid
from neuroevo.network.layout import Layout
from neuroevo.network.loss import LOG_LOSS, SQUARED, Loss
from neuroevo.network.memory import padded
from neuroevo.network.training import run
from neuroevo.tasks.selection import Selection, selected_row
from neuroevo.tasks.table.derived_inputs import derived_inputs
from neuroevo.tasks.table.drift import Profile
from neuroevo.tasks.table.trends import Trends

log = logging.getLogger(__name__)

_MOST_ROWS_AT_ONCE, _MOST_OUTPUTS_AT_ONCE = 1 << 13, 1 << 20
_MOST_INPUTS_AT_ONCE = 1 << 22
"""The rows of a batch times the inputs of all the networks. Each takes 16 bytes."""
_READING = {"decimal", "date_order", "merge_levels", "learnt"}


def loss_of(target: Target) -> Loss:
    """Return the loss that networks learn a target by."""
    return SQUARED if target.problem == "regression" else LOG_LOSS


class Located(NamedTuple):
    """Rows as the networks read them, and how far they lie past the edge of each trend."""

    rows: Rows
    trends: Trends
    excesses: np.ndarray


@dataclass(frozen=True, eq=False)
class Network:
    """A row of the front. Its losses are log loss or RMSE."""

    genome: Genome
    validation_loss: float
    standard_error: float
    training_loss: float
    excess: tuple[float, float] | None = None
    """How far its validation loss lies above the default model's, as a share of that, and the standard error of this
    difference, paired by row."""

    def rivals(self, best: Network) -> bool:
        """Whether it is within a standard error of the default model, or of the `best` network if that is worse."""
        if self.excess is None or best.excess is None:
            return self.validation_loss <= best.validation_loss + best.standard_error
        return self.excess[0] <= max(best.excess[0], 0) + self.excess[1]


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
    """What to add to the outputs of each network, and last of the ensemble, so that totals come out right."""
    bounds: tuple[float, float] = (-math.inf, math.inf)
    """The least and the most that a regression predicts."""
    trends: tuple[Trends, ...] = ()
    """Those of each network of a regression, and last of the ensemble."""
    doubts: np.ndarray | None = None
    """For each network, and last the ensemble: what each class's probability gains in case its skill was luck."""
    profile: Profile | None = None
    """What the training rows were like."""

    def select(self, selection: Selection) -> Model:
        """Return the model that predicts with other networks.

        Args:
            selection: `"ensemble"`, `"best"`, `"compact"` or a row of `front`.
        """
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
                "inputs": len({self._sources[feature] for feature in network.genome.sources}),
                "validation_loss": network.validation_loss,
                "standard_error": network.standard_error,
                "training_loss": network.training_loss,
            }
            for network in self.networks
        ).rename_axis("row")

    @property
    def row(self) -> int | None:
        """The selected row of the front, or None for the ensemble."""
        return selected_row(self.selected, [one.rivals(self.networks[-1]) for one in self.networks], ensemble=None)

    @property
    def size(self) -> int:
        """The number of fitted weights in what is selected."""
        return sum(genome.size for genome, _ in self.parts)

    @cached_property
    def columns(self) -> list[str]:
        """The columns that what is selected reads."""
        return list(dict.fromkeys(self._sources[feature] for feature in self.features.tolist()))

    @property
    def features(self) -> np.ndarray:
        """The features that what is selected reads."""
        return np.unique(np.concatenate([genome.sources for genome, _ in self.parts]))

    @property
    def derived_inputs(self) -> list[str]:
        """The names of the derived inputs of what is selected, the most relied-on first."""
        return derived_inputs(self)

    def predict(self, table: Any) -> np.ndarray:
        """Return the class of least expected cost, or the expected amount, for each row.

        Args:
            table: A pandas, polars or Arrow table with the `columns` that the model reads.
        """
        return np.concatenate(list(map(self.decide, self.estimates(self.encode(self.read(table))))))

    def predict_proba(self, table: Any) -> np.ndarray:
        """Return the probability of each of `target.classes` for each row.

        Args:
            table: A pandas, polars or Arrow table with the `columns` that the model reads.
        """
        if self.target.problem == "regression":
            raise InputError("This model predicts an amount, so it has no probabilities. Use `predict`.")
        return self.estimate(self.encode(self.read(table)))

    def predict_file(self, path: str | Path, keep: Sequence[str] = (), **options: Any) -> pd.DataFrame:
        """Return what `neuroevo predict` writes: `prediction`, and `p_<class>` for each class, in the file's order.

        Args:
            path: A file with the columns that the model reads.
            keep: Columns to copy to the result.
            **options: `explain=True` adds the inputs that moved each prediction most. `decimal`, `date_order` and
                `merge_levels` change how the file is read.
        """
        from neuroevo.tasks.table.predictions import predict_rows

        return predict_rows(self, Path(path), keep, **options)

    def read(self, table: Any) -> pd.DataFrame:
        """Return a user's pandas, polars or Arrow table as the same rows would come from a file."""
        return self.encoder.read(table, self.columns, self.reading)

    def encode(self, table: pd.DataFrame) -> np.ndarray:
        """Transform the columns that are read, and warn of those that are unlike the training rows'."""
        matrix = self.encoder.transform(table, self.columns)
        for departure in self.profile.departures(matrix, self.encoder, table, self.columns) if self.profile else ():
            log.warning("%s", departure)
        return matrix

    def estimate(self, matrix: np.ndarray) -> np.ndarray:
        """Return the amounts, or the probabilities of the classes, for rows that `encoder` has transformed."""
        return np.concatenate(list(self.estimates(matrix)))

    def estimates(self, matrix: np.ndarray) -> Iterator[np.ndarray]:
        """Yield what `estimate` returns, block by block."""
        first = self.grid.starts[self.features]  # The operands of derived inputs need no more than these two cells.
        cells = np.unique(np.concatenate([first, first + 1, *(genome.cells for genome, _ in self.parts)]))
        estimator, cells = self.estimator(), cells[cells < len(self.grid.knots)]
        return (estimator(self.locate(matrix[block], cells)) for block in self.blocks(len(matrix)))

    def blocks(self, rows: int) -> list[slice]:
        """Divide rows into at least one block, each small enough to be estimated at once."""
        size = min(_MOST_ROWS_AT_ONCE, _MOST_OUTPUTS_AT_ONCE // max(len(self.target.classes), 1))
        return [slice(start, start + size) for start in range(0, max(rows, 1), size)]

    def locate(self, matrix: np.ndarray, cells: np.ndarray | None = None, trends: Trends | None = None) -> Located:
        """Return rows that `encoder` has transformed as the networks read them."""
        excesses = (trends := trends or self.trend).split(matrix := matrix.copy("F"))
        return Located(self.grid.locate(self.encoder.clip(matrix), cells), trends, excesses)

    def estimator(self, batch: int = 64) -> Callable[[Located], np.ndarray]:
        """Lay the selected networks out, and return `estimate` for rows from `locate`."""
        inputs = sum(len(genome.inputs) for genome, _ in self.parts)
        batch = min(batch, padded(_MOST_INPUTS_AT_ONCE // max(inputs, 1), 4))
        layouts = [(Layout(genome, self.grid, batch), np.float64(weight)) for genome, weight in self.parts]

        def estimate(located: Located) -> np.ndarray:
            numbers = np.arange(len(located.excesses))
            outputs = np.zeros((len(numbers), self.networks[0].genome.widths[-1])) + self.offset
            for layout, weight in layouts:
                outputs += weight * run(layout, located.rows, numbers)
            if self.target.problem == "regression":
                output = self.loss.predictions(located.trends.carry_on(outputs[:, 0], located.excesses))
                return np.clip(self.target.mean + self.target.scale * output, *self.bounds)
            odds = np.pad(outputs, ((0, 0), (int(self.target.problem == "binary"), 0)))
            probabilities = self.loss.predictions(np.asfortranarray(odds))  # Sums over few classes are quick so.
            return (1 - doubt.sum()) * probabilities + doubt if (doubt := self.doubt).any() else probabilities

        return estimate

    def decide(self, estimates: np.ndarray) -> np.ndarray:
        """Return the predictions that follow from `estimate`'s."""
        return estimates if self.target.problem == "regression" else self.target.classes[self.choose(estimates)]

    def choose(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the index of the class to predict for each row."""
        return probabilities.argmax(axis=1) if self.costs is None else (probabilities @ self.costs).argmin(axis=1)

    @property
    def loss(self) -> Loss:
        return loss_of(self.target)

    @property
    def offset(self) -> np.ndarray | float:
        return 0.0 if self.offsets is None else self.offsets[self._position]

    @property
    def trend(self) -> Trends:
        return self.trends[self._position] if self.trends else Trends()

    @property
    def doubt(self) -> np.ndarray:
        return np.zeros(len(self.target.classes)) if self.doubts is None else self.doubts[self._position]

    @property
    def parts(self) -> list[tuple[Genome, float]]:
        """The selected networks, each with the factor on its outputs."""
        if (row := self.row) is None:
            return list(zip(self.members, self.weights, strict=True))
        return [(self.networks[row].genome, 1.0)]

    def stored(self) -> dict[str, Any]:
        """Return what a file holds of the model."""
        content = {field.name: getattr(self, field.name) for field in fields(self)}
        return content | {"encoder": self.encoder.to_json(), "target": self.target.to_json()}

    @classmethod
    def restored(cls, content: dict[str, Any]) -> Model:
        """Return the model that `stored` gave the `content` of, or raise `ValueError`."""
        content |= {"encoder": Encoder.from_json(content["encoder"]), "target": Target.from_json(content["target"])}
        checked(content["target"])
        if not (model := checked(cls(**content)))._is_consistent():
            raise ValueError("inconsistent model")
        return model.select(model.selected)

    def _is_consistent(self) -> bool:
        classes, choices = len(self.target.classes), len(self.networks) + 1
        check_grid(self.grid, self.encoder.levels)
        outputs = {"multiclass": classes, "binary": classes - 1, "regression": classes + 1}[self.target.problem]
        for genome in (*self.members, *(network.genome for network in self.networks)):
            check_genome(genome, self.grid, outputs)
        shapes = [
            (self.weights, (len(self.members),)),
            (self.costs, (classes, classes)),
            (self.offsets, (choices, outputs)),
            (self.doubts, (choices, classes)),
            (np.array(self.bounds, float), (2,)),
        ]
        parts: list[Any] = [*self.trends, *([] if self.profile is None else [self.profile])]
        return (
            all(array is None or array.shape == shape for array, shape in shapes)
            and set(self.reading) <= _READING
            and all(np.isfinite(gap) and error >= 0 for gap, error in (one.excess or (0, 0) for one in self.networks))
            and len(self.trends) in (0, choices)
            and self.bounds[0] <= self.bounds[1]
            and all(part.is_consistent(self.grid.features) for part in parts)
        )

    def _repr_html_(self) -> str:
        return self.front.to_html()

    @cached_property
    def _position(self) -> int:
        return -1 if self.row is None else self.row

    @cached_property
    def _sources(self) -> list[str]:
        return self.encoder.sources


STORED_TYPES = {"table.network": Network, "table.trends": Trends, "table.profile": Profile}
