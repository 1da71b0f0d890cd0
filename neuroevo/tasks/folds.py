"""How a table's rows are divided for validation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator

from neuroevo.data.splits import assign_folds, hold_out
from neuroevo.network.compiled import Ints

Fold = tuple[Ints, Ints]
"""The rows to train on, and the rows to validate on."""

_FOLDS = 8
LARGE, _LARGE_SHARE, _MOST_VALIDATION_ROWS = 8_000, 0.125, 20_000


@dataclass(frozen=True, eq=False)
class Folding:
    """A small table is cross-validated. A large one has enough rows to validate on, and needs the time to train."""

    strata: np.ndarray
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    share: float | None = None
    """If given, this share is held out, once. 0 validates on the training rows."""

    def __call__(self, rng: Generator) -> list[Fold]:
        rows, share = np.arange(len(self.strata)), self.share
        units = len(rows) if self.groups is None else len(pd.unique(self.groups))
        if share == 0 or (share is None and len(rows) < 10):
            return [(rows, rows)]
        if share is None and len(rows) >= LARGE:
            share = min(_LARGE_SHARE, _MOST_VALIDATION_ROWS / len(rows))
        if share is None and self.times is None:
            count = max(2, min(_FOLDS, units))
            fold_of = assign_folds(count, rng, self.strata, self.groups)
            return [(rows[fold_of != fold], rows[fold_of == fold]) for fold in range(count)]
        held = hold_out(share or 0.2, rng, self.strata, self.groups, self.times)
        return [(rows[~held], rows[held])]
