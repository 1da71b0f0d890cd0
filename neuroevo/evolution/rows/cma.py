"""Fitting a network to rows without gradients, by CMA-ES."""

import numpy as np
from numpy.random import Generator

from neuroevo.evolution.normal import Normal
from neuroevo.network.compiled import f32
from neuroevo.network.cost import predict_work
from neuroevo.network.genome import ABSENT, Genome, dense
from neuroevo.network.layout import Layout
from neuroevo.network.loss import Truth
from neuroevo.network.training import Examples, Stop, run

_MOST_WEIGHTS = 64
"""A generation costs the cube of the weights, so a larger network tunes a random part of itself at a time."""
_OFFSPRING, _BATCH = 16, 512
_SIGMA_PER_RATE = 8


def generation_work(genome: Genome) -> float:
    """Return the work of one generation."""
    weights = min(sum(array.size for array in genome.arrays), _MOST_WEIGHTS)
    return 2e-4 + 12e-8 * weights**2 + _OFFSPRING * (predict_work(genome, _BATCH) + 6e-6)


def tune(genome: Genome, examples: Examples, rng: Generator, stop: Stop) -> Genome | None:
    """Return the genome after one generation for each of its training steps, or None if `stop` became true.

    Halfway, it is pruned by magnitude to the size that its settings ask for.
    """
    steps, size = genome.training.steps, genome.training.size
    if 0 < size < np.count_nonzero(~np.isnan(genome.vector())):
        if (rough := _adapt(genome, examples, steps // 2, rng, stop)) is None:
            return None
        weights = rough.vector()
        weights[np.argsort(np.abs(dense(weights)), kind="stable")[:-size]] = ABSENT
        genome, steps = rough.with_vector(weights), steps - steps // 2
    return _adapt(genome, examples, steps, rng, stop)


def guess(genome: Genome, examples: Examples, rng: Generator, stop: Stop) -> Genome | None:
    """Return the best of as many random weight vectors as `tune` would try: the yardstick for it."""
    blank, size = 0 * genome.vector(), genome.training.size
    if size:
        blank[rng.permutation(np.flatnonzero(blank == 0))[size:]] = ABSENT
    layout, batch = Layout(genome, examples.grid, batch=64), rng.permutation(examples.numbers)[:_BATCH]
    places, truth = layout.places(), Truth.of(examples.targets, batch)
    best, lowest = blank, np.inf
    for _ in range(genome.training.steps * _OFFSPRING):
        if stop():
            return None
        weights = blank + rng.standard_normal(len(blank), f32) * f32(rng.uniform(0.05, 1))
        layout.net.weights[places] = dense(weights)
        if (loss := truth.loss(run(layout, examples.rows, batch))) < lowest:
            best, lowest = weights, loss
    return genome.with_vector(best)


def _adapt(genome: Genome, examples: Examples, generations: int, rng: Generator, stop: Stop) -> Genome | None:
    weights, layout = genome.vector(), Layout(genome, examples.grid, batch=64)
    tuned = rng.permutation(np.flatnonzero(~np.isnan(weights)))[:_MOST_WEIGHTS]
    if not len(tuned):
        return genome
    places = layout.places()[tuned]
    normal = Normal.around(weights[tuned], np.full(len(tuned), _SIGMA_PER_RATE * genome.training.rate))
    for _ in range(generations):
        if stop():
            return None
        batch = rng.choice(examples.numbers, _BATCH) if len(examples.numbers) > _BATCH else examples.numbers
        truth = Truth.of(examples.targets, batch)
        offspring, losses = normal.sample(_OFFSPRING // 2, rng), []
        for sample in offspring:
            layout.net.weights[places] = sample
            losses.append(truth.loss(run(layout, examples.rows, batch)))
        normal = normal.adapted(offspring, np.array(losses))
        if not (normal.deviations.min() > 1e-7 and normal.deviations.max() < 100):
            break  # It has converged, or is wandering on a plateau.
        weights[tuned] = normal.centre.astype(f32)
    return genome.with_vector(weights)
