"""How a table's rows are divided for validation."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.random import Generator

from neuroevo.data.splits import assign_folds, hold_out
from neuroevo.evolution.space import Purpose
from neuroevo.network.compiled import Ints

Fold = tuple[Ints, Ints]
"""The rows to train on, and the rows to validate on."""

_FOLDS, _FINE_FOLDS, _SMALL = 4, 8, 200
"""Folds only validate, since a model's networks learn from every row. So a few will do, unless rows are scarce."""
_ROLLING_FOLDS, _FEWEST_ROWS = 5, 10
LARGE, _LARGE_SHARE, _MOST_VALIDATION_ROWS = 8_000, 0.125, 20_000
_MOST_VALIDATION_OUTPUTS = 1_000_000
"""Rows times classes. Every network that the search keeps holds this many numbers."""


@dataclass(frozen=True, eq=False)
class Folding:
    """A small table is cross-validated. A large one has enough rows to validate on, and needs the time to train."""

    strata: np.ndarray
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    share: float | None = None
    """If given, this share is held out, once. 0 validates on the training rows."""
    rolling: bool = False
    """Whether the rows are a series, whose later half is validated block by block, each on all the rows before it."""
    outputs: int = 1
    fine: bool = False
    """Whether there are many folds whatever the rows, as in a search that an earlier version began."""

    @property
    def purpose(self) -> Purpose:
        return "series" if self.rolling else "truth table" if self.share == 0 else "table"

    @property
    def validates_on_training_rows(self) -> bool:
        return self.share == 0 or (self.share is None and len(self.strata) < _FEWEST_ROWS)

    def __call__(self, rng: Generator) -> list[Fold]:
        rows, share = np.arange(len(self.strata)), self.share
        if self.rolling:
            return rolling_folds(len(rows))
        units = len(rows) if self.groups is None else len(pd.unique(self.groups))
        if units == 1 < len(rows):  # The test rows have taken the only other group.
            return replace(self, groups=None)(rng)
        if self.validates_on_training_rows:
            return [(rows, rows)]
        most = _MOST_VALIDATION_OUTPUTS / self.outputs / len(rows) if self.outputs > 1 else 1
        if share is None and (len(rows) >= LARGE or most < 1):
            share = min(_LARGE_SHARE, _MOST_VALIDATION_ROWS / len(rows))
        if share is None and self.times is None:
            count = max(2, min(_FINE_FOLDS if self.fine or len(rows) < _SMALL else _FOLDS, units))
            fold_of = assign_folds(count, rng, self.strata, self.groups)
            return [(rows[fold_of != fold], rows[fold_of == fold]) for fold in range(count)]
        held = hold_out(min(share or 0.2, most), rng, self.strata, self.groups, self.times)
        return [(rows[~held], rows[held])]


def rolling_folds(count: int) -> list[Fold]:
    """Return folds in which training rows always precede validation rows. The latest fold comes first."""
    rows, validated = np.arange(count), min(count // 2, _MOST_VALIDATION_ROWS)
    blocks = np.array_split(rows[count - validated :], min(_ROLLING_FOLDS if count < LARGE else 2, validated))
    return [(rows[: block[0]], block) for block in reversed(blocks)]
