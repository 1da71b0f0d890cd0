"""The stock operators. Each takes a genome and a generator, and returns a genome: the same one if it does not apply.

Growth leaves predictions exactly as they were (as in Net2Net, by Chen, Goodfellow and Shlens, 2016).
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from neuroevo.evolution.priors import MAX_EPOCHS
from neuroevo.evolution.space import HERITABLE, current
from neuroevo.network.activations import ACTIVATIONS
from neuroevo.network.compiled import Floats, f32
from neuroevo.network.cost import step_work
from neuroevo.network.genome import ABSENT, Genome, Link, dense, live, random_weights
from neuroevo.network.reshaping import (
    bins_of,
    with_derived,
    with_embedding,
    with_inputs,
    with_layer,
    with_width,
)
from neuroevo.network.strength import input_outflows
from neuroevo.network.surgery import drop_layer, heard_units, keep_inputs, keep_units

_GROWN, _PRUNED = (0.1, 0.5), (0.1, 0.4)
"""The shares of a layer's units, of its connections or of the inputs, that one step adds or takes."""
_SETTING_RATE = 0.3
"""The probability that each training setting mutates."""
_NEW_BINS = 8
_NEW_DERIVED, MOST_DERIVED = (1, 4), 16
_ALIKE = 4.0
"""On a table, parents whose sizes differ by a larger factor have nothing to exchange but derived inputs."""
_ENLARGEMENT, _WIDTH_EXPONENT = (1.5, 16), (0.2, 0.65)
"""How many times the work `enlarge` may ask for, and the power of that which goes to width."""


def size(genome: Genome) -> int:
    """Return the number of non-zero weights: the default second objective."""
    return genome.size


def crossover(genome: Genome, other: Genome, rng: Generator) -> Genome:
    """Return a child with each layer, input and training setting from either parent.

    It has the first parent's weights and mask wherever they still fit. Parents of one shape have their weights blended.
    """
    space, own = current().space, genome.training
    if space.grid is not None:
        known = {one.term.outline for one in genome.derived}
        lacking = [one for one in reversed(other.derived) if one.term.outline not in known]
        genome = with_derived(genome, space.grid, lacking[: max(MOST_DERIVED - len(genome.derived), 0)], rng)
        if not 1 / _ALIKE < (genome.size + 1) / (other.size + 1) < _ALIKE:
            return genome
    training = replace(own, **{name: getattr(other.training, name) for name in HERITABLE if rng.random() < 0.5})
    if _same_shape(genome, other):
        pairs = zip(genome.arrays, other.arrays, strict=True)
        blended = [ours + f32(rng.uniform(0.2, 0.8)) * (dense(theirs) - ours) for ours, theirs in pairs]
        return replace(genome.with_arrays(blended), training=training)
    if rng.random() < 0.5:
        while genome.depth > other.depth:
            genome = _without_layer(genome, genome.depth)
        while genome.depth < other.depth:
            genome = with_layer(genome, other.hidden[genome.depth], other.activations[genome.depth], rng)
    for layer in range(min(genome.depth, other.depth)):
        if rng.random() < 0.5:
            genome = _with_activation(
                with_width(genome, layer + 1, other.hidden[layer], rng), layer, other.activations[layer]
            )
    if space.grid is not None and len(differing := np.setxor1d(genome.plain_inputs, other.plain_inputs)):
        taken = differing[np.random.default_rng(rng.integers(1 << 63)).random(space.grid.features)[differing] < 0.5]
        added, dropped = np.setdiff1d(taken, genome.inputs), np.intersect1d(taken, genome.inputs)
        genome = with_inputs(genome, space.grid, added, bins_of(other, space.grid), rng)
        genome = keep_inputs(genome, ~np.isin(genome.inputs, dropped))
    return replace(genome, training=training)


def add_units(genome: Genome, rng: Generator) -> Genome:
    """Widen one hidden layer, by up to a half."""
    if not genome.depth:
        return genome
    layer, space = int(rng.integers(genome.depth)) + 1, current().space
    wanted = int(np.ceil(genome.widths[layer] * (1 + rng.uniform(*_GROWN))))
    return with_width(genome, layer, max(min(wanted, space.settings.width[1]), genome.widths[layer]), rng)


def add_layer(genome: Genome, rng: Generator) -> Genome:
    """Add a last hidden layer. The connections that it interrupts become a skip around it."""
    space, below = current().space, genome.widths[-2]
    if genome.scaling is not None:  # Every weight of an agent costs episodes.
        return add_biases(with_layer(genome, 1 + int(rng.integers(1 + below // 4)), "tanh", rng), rng)
    activation = (
        genome.activations[-1] if genome.depth else space.activations[int(rng.integers(len(space.activations[:3])))]
    )
    width = space.width(np.ceil(below * rng.uniform(0.2, 1)) + 1, len(genome.inputs), genome.channels)
    return with_layer(genome, width, activation, rng)


def add_connections(genome: Genome, rng: Generator) -> Genome:
    """Bring back pruned weights, at zero, or let the outputs read the inputs directly."""
    skip, space = (0, genome.depth + 1), current().space
    if skip not in genome.links and space.settings.skip and rng.random() < 0.2:
        return replace(genome, links=genome.links | {skip: np.zeros((genome.widths[0], genome.widths[-1]), f32)})
    share = rng.uniform(0.3, 1.3)
    grown = genome.with_arrays([np.where(rng.random(a.shape) < share, dense(a), a) for a in genome.arrays])
    return grown if genome.scaling is None else replace(grown, increments=genome.increments)


def add_inputs(genome: Genome, rng: Generator) -> Genome:
    """Read some more of a table's features."""
    space = current().space
    if space.grid is None or not space.has_curves or len(genome.plain_inputs) == space.grid.features:
        return genome
    unread = np.setdiff1d(np.arange(space.grid.features), genome.inputs)
    added = np.sort(rng.permutation(unread)[: 1 + rng.integers(1 + len(genome.inputs))])
    return with_inputs(genome, space.grid, added, _NEW_BINS, rng)


def derive_inputs(genome: Genome, rng: Generator) -> Genome:
    """Ask for new derived inputs, such as ratios. Each fold finds its own, in the residuals of its training rows."""
    return _asking(genome, "derive", rng)


def combine_inputs(genome: Genome, rng: Generator) -> Genome:
    """Ask for new derived inputs: sums and products of the columns that each fold's network treats alike."""
    return _asking(genome, "combine", rng)


def _asking(genome: Genome, setting: str, rng: Generator) -> Genome:
    count = min(int(rng.integers(*_NEW_DERIVED)), MOST_DERIVED - len(genome.derived))
    return genome.trained_with(**{setting: count}) if count > 0 and len(current().space.operands) > 1 else genome


def add_biases(genome: Genome, rng: Generator) -> Genome:
    """Give every unit a bias. An agent starts without, since they slow the search wherever a task is symmetric."""
    has_all = not any(np.isnan(bias).any() for bias in genome.biases)
    return genome if has_all else replace(genome, biases=tuple(map(dense, genome.biases)))


def add_recurrence(genome: Genome, rng: Generator) -> Genome:
    """Let a layer of an agent with memory read itself, or a later one, as it was a step ago."""
    target = int(rng.integers(genome.depth + 1)) + 1
    source = target if rng.random() < 0.7 else int(rng.integers(target, genome.depth + 2))
    if genome.scaling is None or genome.channels == 1 or (source, target) in genome.links:
        return genome
    return replace(
        genome, links=genome.links | {(source, target): np.zeros((genome.widths[source], genome.widths[target]), f32)}
    )


def remove_units(genome: Genome, rng: Generator) -> Genome:
    """Narrow one hidden layer by its weakest units."""
    if not genome.depth:
        return genome
    layer = int(rng.integers(genome.depth)) + 1
    return with_width(genome, layer, _kept_of(genome.widths[layer], rng), rng)


def remove_layer(genome: Genome, rng: Generator) -> Genome:
    """Replace one hidden layer by the linear map nearest to it."""
    return _without_layer(genome, int(rng.integers(genome.depth)) + 1) if genome.depth else genome


def remove_connections(genome: Genome, rng: Generator) -> Genome:
    """Prune the weakest connections into each layer, and the units that then feed nothing."""

    def prune(_: Link, weights: Floats) -> Floats:
        present = live(weights)
        present[present] = _strongest(np.abs(weights[present]), rng)
        return np.where(present, weights, ABSENT)

    genome = genome.map_links(prune)
    for layer in range(genome.depth, 0, -1):
        if (heard := heard_units(genome, layer)).any():
            genome = keep_units(genome, layer, heard)
    return genome


def remove_inputs(genome: Genome, rng: Generator) -> Genome:
    """Stop reading the features of a table that weigh least."""
    return genome if genome.scaling else keep_inputs(genome, _strongest(input_outflows(genome), rng))


def change_activation(genome: Genome, rng: Generator) -> Genome:
    """Give one hidden layer another activation."""
    choices = current().space.activations
    return (
        _with_activation(genome, rng.integers(genome.depth), choices[int(rng.integers(len(choices)))])
        if genome.depth
        else genome
    )


def perturb_weights(genome: Genome, rng: Generator) -> Genome:
    """Shrink the connections and add as much noise, which lets a settled network learn again (Ash and Adams, 2020)."""
    share = f32(rng.uniform(0.1, 0.5))
    if genome.scaling is None and current().space.purpose == "table":  # Its offspring have to differ, for an ensemble.
        kept, fresh = f32(0.8) - share, genome.reinitialised(rng).links
        return genome.map_links(lambda link, w: kept * w + np.sqrt(1 - kept**2) * fresh[link])
    return genome.map_links(lambda _, w: (1 - share) * w + share * random_weights(w.shape, 4 * len(w), rng))


def change_curves(genome: Genome, rng: Generator) -> Genome:
    """Give a table's inputs finer or coarser curves, or another number of them. The network is then untrained."""
    space, prior = current().space, current().prior
    if space.grid is None or genome.scaling:
        return genome
    bins, channels = bins_of(genome, space.grid), genome.channels
    if rng.random() < 0.5:
        genome, channels = (
            genome.trained_with(curve_start=prior["curve_start"].draw(rng)),
            int(prior["channels"].draw(rng)),
        )
    else:
        bins = round(prior["bins"].nudge(bins, rng))
    channels, bins = space.embedding(len(genome.inputs), channels if genome.depth else 1, bins)
    return with_embedding(genome, space.grid, genome.inputs, bins, channels, rng)


def change_training(genome: Genome, rng: Generator) -> Genome:
    """Nudge some of the training settings, such as the learning rate and the penalties."""
    space, prior = current().space, current().prior
    settings = space.settings_of(genome.training)
    settings |= {name: prior[name].nudge(settings[name], rng) for name in HERITABLE if rng.random() < _SETTING_RATE}
    return replace(genome, training=space.training(settings, genome.training))


def enlarge(genome: Genome, rng: Generator) -> Genome:
    """Ask for as much more work as a trial may take: wider layers, more epochs, and more holding back to match."""
    space, training = current().space, current().space.scheduled(genome.training)
    factor = np.clip(current().trial_budget / (training.steps * step_work(genome)), *_ENLARGEMENT)
    wider = factor ** rng.uniform(*_WIDTH_EXPONENT)
    for layer, width in enumerate(genome.hidden, 1):
        genome = with_width(
            genome, layer, max(width, space.width(width * wider, len(genome.inputs), genome.channels)), rng
        )
    return genome.trained_with(
        epochs=min(training.epochs * factor / wider**1.5, MAX_EPOCHS),
        **{
            name: max(getattr(training, name), rng.uniform(-most / 2, most))
            for name, most in (("dropout", 0.15), ("noise", 0.25))
        },
    )


def _same_shape(genome: Genome, other: Genome) -> bool:
    shapes = [(one.widths, one.channels, sorted(one.links), one.derived) for one in (genome, other)]
    gains = [one.scaling.gain if one.scaling else () for one in (genome, other)]
    return shapes[0] == shapes[1] and np.array_equal(genome.cells, other.cells) and np.array_equal(gains[0], gains[1])


def _with_activation(genome: Genome, index: int | np.integer, name: str) -> Genome:
    activations = tuple(name if position == index else own for position, own in enumerate(genome.activations))
    return genome if activations == genome.activations else replace(genome, activations=activations)


def _without_layer(genome: Genome, layer: int) -> Genome:
    slope = f32(ACTIVATIONS[genome.activations[layer - 1]].typical_slope)
    through = slope * dense(genome.links[layer - 1, layer]) @ dense(genome.links[layer, layer + 1])
    return drop_layer(genome, layer).map_links(lambda at, w: dense(w) + through if at == (layer - 1, layer) else w)


def _kept_of(count: int, rng: Generator) -> int:
    return max(count - int(np.ceil(count * rng.uniform(*_PRUNED))), 1)


def _strongest(strengths: Floats, rng: Generator) -> np.ndarray:
    """Mark all but the weakest few, and never none."""
    return np.argsort(np.argsort(strengths, kind="stable")) >= len(strengths) - _kept_of(len(strengths), rng)


GROWTH = (add_units, add_layer, add_connections, add_inputs, add_biases, add_recurrence)
PRUNING = (remove_units, remove_layer, remove_connections, remove_inputs)
DERIVING = (derive_inputs, combine_inputs)
MUTATIONS = (*GROWTH, *PRUNING, *DERIVING, change_activation, perturb_weights, change_curves, change_training, enlarge)
