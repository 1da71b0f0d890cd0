"""One ensemble from those of several restarts.

Each is stacked as a whole: choosing among their members again would only gather their luck.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Protocol

import numpy as np

from neuroevo.evolution.rows.ensemble import Ensemble, validation_of
from neuroevo.evolution.stacking import mix, stack
from neuroevo.network.compiled import Ints
from neuroevo.network.loss import Truth


class Splits(Protocol):
    def truth(self, restart: int) -> Truth: ...

    def validation_rows(self, restart: int) -> Ints:
        """Every restart validates the same rows, each in an order of its own."""


def united(ensembles: Sequence[Ensemble], splits: Splits) -> Ensemble:
    """Return the ensemble of them all, with the validation rows in the last one's order."""
    if len(ensembles) == 1:
        return ensembles[0]
    orders, shares, _ = _stacked(ensembles, splits)
    weights = np.concatenate([share * one.weights for share, one in zip(shares, ensembles, strict=True)])
    members = [
        replace(member, validation=replace(validation_of(member), outputs=validation_of(member).outputs[order]))
        for ensemble, order in zip(ensembles, orders, strict=True)
        for member in ensemble.members
    ]
    return Ensemble.of(list(compress(members, weights)), weights[weights > 0], splits.truth(ensembles[-1].restart))


def united_loss(ensembles: Sequence[Ensemble], splits: Splits) -> float:
    """Return the loss of `united`, at a fraction of its cost."""
    return ensembles[0].loss if len(ensembles) == 1 else _stacked(ensembles, splits)[2]


def _stacked(ensembles: Sequence[Ensemble], splits: Splits) -> tuple[list[np.ndarray], np.ndarray, float]:
    """Return the order that aligns each one's rows with the last's, each one's share, and their loss together."""
    truth, last = splits.truth(ensembles[-1].restart), splits.validation_rows(ensembles[-1].restart)
    orders = [np.argsort(splits.validation_rows(one.restart))[np.argsort(np.argsort(last))] for one in ensembles]
    outputs = np.array([np.asarray(one.outputs)[order] for one, order in zip(ensembles, orders, strict=True)])
    losses = np.array([one.loss for one in ensembles])
    shares = stack(outputs, truth, np.eye(len(ensembles))[np.argmin(losses)], losses)
    return orders, shares, truth.loss(mix(outputs, shares))
