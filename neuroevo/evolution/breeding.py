"""The variations to propose a network. Each is a function of a `MatingPool`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from neuroevo.evolution import operators
from neuroevo.evolution.jobs import Individual, Offspring
from neuroevo.evolution.operators import MAX_WIDTH, Operator
from neuroevo.evolution.selection import distinct
from neuroevo.evolution.space import (
    ACCURATE,
    GRADIENT_FREE,
    MAX_EPOCHS,
    SHAPE,
    SMALL,
    UNDISTURBED,
    Genes,
    Prior,
    Scale,
    Space,
    deepest,
    suited,
)
from neuroevo.evolution.state import Restart
from neuroevo.network.cost import step_work
from neuroevo.network.surgery import keep_inputs

T = TypeVar("T")

_SIZES = np.geomspace(2, 3000, 64).round().astype(int).tolist()
"""The sizes that networks are pruned to."""
_ENOUGH_EPOCHS, _ENOUGH_STEPS = 10, 1500
_NEW_STUDENT_STEPS, _OLD_STUDENT_STEPS = Scale(500, 2000), Scale(250, 1000)
_GENTLEST = 0.35
"""One generation prunes a network to no less than this share of its size."""


@dataclass(frozen=True)
class MatingPool:
    """What one offspring is made from."""

    space: Space
    restart: Restart
    trial_budget: float
    """The most work that one fold's training may take."""
    small: bool
    """Whether the offspring is meant for the front, and not for the ensemble."""
    rng: Generator

    @property
    def prior(self) -> Prior:
        return GRADIENT_FREE if self.space.settings.backprop is not True else SMALL if self.small else ACCURATE

    @property
    def feature_subset(self) -> tuple[int, ...] | None:
        """The few inputs that small networks are held to, once a network on those alone is about as good as any."""
        best = min(self.restart.population, key=lambda individual: individual.loss)
        near = (c for c in self.restart.ensemble.members if c.loss <= best.loss + 2 * best.standard_error)
        return next(filter(None, (individual.genes.get("inputs") for individual in near)), None)

    def uses(self, part: str) -> bool:
        return part not in self.space.settings.without

    def pick(self, options: Sequence[T], weights: Sequence[float] | np.ndarray | None = None) -> T:
        probabilities = None if weights is None else np.divide(weights, np.sum(weights))
        return options[self.rng.choice(len(options), p=probabilities)]

    def member(self) -> Individual:
        """Draw a parent for what it adds to the ensemble."""
        return self.pick(self.restart.ensemble.members, np.sqrt(self.restart.ensemble.weights) + 1e-9)

    def neighbour(self, size: int) -> Individual:
        """Draw a parent for its place on the front: the better of two near `size`, and more often above it."""
        wanted = np.log(size) + self.rng.uniform(-0.2, 0.9)
        pool = distinct([*self.restart.population, *self.restart.front])
        near = sorted(pool, key=lambda individual: abs(np.log1p(individual.size) - wanted))[:3]
        return min(self.pick(near), self.pick(near), key=lambda individual: individual.loss)

    def size(self, *, informed: bool) -> int:
        """Draw a size to aim at. If `informed`, those at which the front lags most behind larger ones are likelier."""
        limit, front = self.space.settings.max_parameters, self.restart.front
        if limit and (self.rng.random() < 0.75 or limit <= _SIZES[0]):
            return limit
        sizes = [size for size in _SIZES if size <= (limit or size)]
        if not (informed and front):
            return self.pick(sizes)
        losses = np.array([max(self.space.constant_loss, front[0].loss), *(individual.loss for individual in front)])
        at, above = (losses[np.searchsorted([c.size for c in front], np.multiply(k, sizes), "right")] for k in (1, 3))
        lag = np.sqrt(at - above + 0.1 * (at - losses[-1]))
        return self.pick(sizes, (lag + 0.1 * lag.mean() + 1e-12) / np.add(sizes, 100) ** 0.5)

    def build(self, operator: str, draw: Callable[[], Genes]) -> Offspring:
        """Propose an untrained network, passing over genes that the trial budget would leave barely trained."""
        tried = []
        for _ in range(8):
            genome = self.space.build(genes := draw(), self.rng)
            enough = min(genome.training.steps, _ENOUGH_STEPS, _ENOUGH_EPOCHS * self.space.rows / genome.training.batch)
            tried.append((enough * step_work(genome), Offspring(operator, genes, (genome,))))
            if tried[-1][0] <= self.trial_budget:
                break
        return min(tried, key=lambda attempt: attempt[0])[1]

    def vary(self, parent: Individual, changes: Sequence[Operator]) -> Offspring:
        """Propose the parent's networks, changed alike. Each is pruned by its own weights, so that no fold leaks."""
        space, seed = self.space, self.rng.integers(1 << 63)
        genes = space.mutate(parent.genes, self.prior, self.rng) | (UNDISTURBED if self.small else {})
        genes |= {name: parent.genes[name] for name in SHAPE}
        genomes, name = parent.genomes, "train_on"
        for change in changes:
            if change is operators.add_inputs and not self.uses("curves"):
                continue
            changed = tuple(change(genome, space.grid, np.random.default_rng(seed)) for genome in genomes)
            if all(map(space.allows, changed)) and changed != genomes:
                genomes, name = changed, change.__name__
        mates = [
            m for m in self.restart.population if m is not parent and operators.same_shape(m.network, parent.network)
        ]
        if not changes and mates and self.uses("crossover") and self.rng.random() < 0.4:
            pairs = zip(genomes, self.pick(mates).genomes, strict=True)
            genomes = tuple(operators.cross_weights(own, other, np.random.default_rng(seed)) for own, other in pairs)
            name = "cross_weights"
        genomes = tuple(replace(genome, training=space.training(genes)) for genome in genomes)
        if not self.uses("inheritance"):
            return Offspring(name, genes, genomes)
        return Offspring(name, genes, genomes, inherits=True, parent=parent.number)

    def aim(self, offspring: Offspring, size: int, steps: Scale | None = None) -> Offspring:
        """Have an offspring pruned to a size. Given `steps`, it learns from the ensemble, if a soft targets is
        ready."""
        if self.uses("pruning"):
            offspring = offspring.trained_with(size=size)
        if steps is None or self.restart.soft_targets is None:
            return offspring
        count = round(steps.draw(self.rng) * (1 + min(size, 300) / 100) ** 0.5)
        return replace(offspring, distilled=True).trained_with(steps=count)


def start(pool: MatingPool) -> Offspring:
    """The first network of a search: as few hidden layers as are allowed, no curves, and within any limit of size."""
    genes = pool.space.draw(SMALL, pool.rng) | {"depth": 0, "bins": 0.0, "epochs": 30.0}
    genome = pool.space.build(genes, pool.rng)
    return Offspring("draw", genes, (genome,)).trained_with(size=pool.space.settings.max_parameters or 0)


def found(pool: MatingPool) -> Offspring:
    """The restart's next founder, untrained. Whatever luck it had with earlier folds stays behind."""
    genes = pool.restart.initial.pop()
    return Offspring("found", genes, (pool.space.build(genes, pool.rng),))


def draw(pool: MatingPool) -> Offspring:
    """A network that owes nothing to any other."""
    space, size = pool.space, pool.size(informed=False) if pool.small else 0
    offspring = pool.build("draw", lambda: suited(space.draw(pool.prior, pool.rng), size))
    return pool.aim(offspring, size)


def recombine(pool: MatingPool) -> Offspring:
    """An untrained network with the mutated genes of one or two members of the ensemble."""
    space, rng, genes, name = pool.space, pool.rng, pool.member().genes, "mutate_genes"
    if pool.uses("crossover") and rng.random() < 0.5:
        genes, name = space.cross(genes, pool.member().genes, rng), "cross_genes"
    return pool.build(name, lambda: space.mutate(genes, pool.prior, rng))


def enlarge(pool: MatingPool) -> Offspring:
    """A member of the ensemble, built anew with many times the effort: wider, sometimes deeper, and trained longer."""
    space, rng = pool.space, pool.rng
    genes = min(pool.member(), pool.member(), key=lambda individual: individual.loss).genes
    genes = space.mutate(genes, pool.prior, rng, changes=2)
    deeper = rng.random() < 0.3 or not genes["depth"]
    genes["depth"] = min(genes["depth"] + int(deeper), space.settings.hidden_layers[1])
    for name, most in (("dropout", 0.15), ("noise", 0.25)):  # More weights need more holding back.
        genes[name] = max(genes[name], rng.uniform(-most / 2, most))
    genome = space.build(genes, rng)
    factor = np.clip(pool.trial_budget / (genome.training.steps * step_work(genome)), 1.5, 16)
    wider = factor ** rng.uniform(0.2, 0.65)
    genes |= {
        "width": min(genes["width"] * wider, MAX_WIDTH),
        "epochs": min(genes["epochs"] * factor / wider**1.5, MAX_EPOCHS),
    }
    return Offspring("enlarge", genes, (space.build(genes, rng),))


def inherit(pool: MatingPool) -> Offspring:
    """A member of the ensemble, which goes on training, often after a change."""
    changes = [operators.add_units, operators.add_layer, *operators.RESHAPING, operators.perturb_weights]
    changes += operators.PRUNING if pool.uses("pruning") else ()
    offspring = pool.vary(pool.member(), [pool.pick(changes)] if pool.rng.random() < 0.7 else [])
    return offspring.trained_with(steps=round(offspring.genomes[0].training.steps * 3 ** pool.rng.random()))


def distil(pool: MatingPool) -> Offspring:
    """A small untrained network, to be distilled and pruned."""
    size, feature_subset = pool.size(informed=True), {"inputs": pool.feature_subset}
    offspring = pool.build("distil", lambda: suited(pool.space.draw(pool.prior, pool.rng), size) | feature_subset)
    return pool.aim(offspring, size, _NEW_STUDENT_STEPS)


def resize(pool: MatingPool) -> Offspring:
    """A network of the population, grown unless it is large enough, to be distilled and pruned to a nearby size."""
    size = pool.size(informed=True)
    parent = pool.neighbour(size)
    size = min(max(size, round(_GENTLEST * parent.size)), pool.space.settings.max_parameters or parent.size + size)
    if parent.size <= 1.2 * size:
        changes = [operators.add_connections, pool.pick(operators.GROWTH)]
    elif not pool.uses("pruning"):
        changes = []
    elif parent.network.depth > deepest(size):
        changes = [operators.remove_layer]
    else:
        changes = [pool.pick(operators.PRUNING)] if pool.rng.random() < 0.15 else []
    offspring = pool.vary(parent, changes)
    if feature_subset := pool.feature_subset:
        offspring = replace(
            offspring, genomes=tuple(keep_inputs(g, np.isin(g.inputs, feature_subset)) for g in offspring.genomes)
        )
    return pool.aim(offspring, size, _OLD_STUDENT_STEPS)
