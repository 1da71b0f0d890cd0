"""The default model: the smallest that is as good as the whole ensemble."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import cholesky
from scipy.optimize import nnls

from neuroevo.evolution.individual import Individual
from neuroevo.evolution.rows.ensemble import Ensemble, validation_of
from neuroevo.evolution.stacking import derivatives, mix
from neuroevo.network.loss import Truth

_CLEARLY = 2.0
"""In standard errors."""


def smallest_as_good(whole: Ensemble, rivals: Sequence[Individual], truth: Truth, share: float) -> Ensemble:
    """Return the smallest of some parts of an ensemble, and of the `rivals` alone, that is as good as it.

    Its loss must be within a `share` of the whole's. That is judged twice: by the labels, and by the loss to expect
    if the whole ensemble were right. The labels alone would favour whichever part was lucky on them.
    """
    alone = [Ensemble((one,), np.ones(1), validation_of(one).outputs, one.loss) for one in rivals]
    whole = _clearly_best(whole, alone, truth)
    assert whole.outputs is not None
    believed, slack = replace(truth, values=truth.kind.predictions(whole.outputs)), share * whole.loss
    least = believed.loss(whole.outputs)
    return min(
        (
            part
            for part in (whole, *_parts(whole, truth), *alone)
            if part.loss <= whole.loss + slack and believed.loss(part.outputs) <= least + slack  # type: ignore[arg-type]
        ),
        key=lambda part: part.size,
    )


def _clearly_best(whole: Ensemble, alone: Sequence[Ensemble], truth: Truth) -> Ensemble:
    """Where one network is all but exact, the prior that spreads an ensemble's weights can leave it well behind."""
    best = min([whole, *alone], key=lambda one: one.loss)
    assert whole.outputs is not None and best.outputs is not None
    gains = truth.row_losses(whole.outputs) - truth.row_losses(best.outputs)
    return best if truth.mean(gains) > _CLEARLY * truth.error_of_mean(gains) else whole


def _parts(whole: Ensemble, truth: Truth) -> Iterator[Ensemble]:
    """Drop one member after another: each time the one that the others replace best, for its size.

    The saliency is that of Hassibi and Stork (1993), "Optimal brain surgeon".
    """
    outputs = np.stack([validation_of(one).outputs for one in whole.members])
    sizes, (_, curvature) = (
        np.array([one.model_size for one in whole.members]),
        derivatives(outputs, truth, whole.weights),
    )
    root = cholesky(curvature + (1e-5 * curvature.trace() / len(sizes) + 1e-20) * np.eye(len(sizes)))
    kept, weights = np.arange(len(sizes)), whole.weights
    while len(kept) > 1:
        saliency = weights**2 / np.linalg.inv(root[:, kept].T @ root[:, kept]).diagonal()
        kept = np.delete(kept, np.argmin(saliency / (sizes[kept] + 1.0)))
        weights = nnls(root[:, kept], root @ whole.weights, maxiter=50 * len(sizes))[0]
        kept, weights = kept[weights > 0], weights[weights > 0]
        if len(kept):
            mixed = mix(outputs[kept], weights)
            yield Ensemble(tuple(whole.members[i] for i in kept), weights, mixed, truth.loss(mixed))
