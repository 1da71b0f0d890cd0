"""What the variations plan with: which parents suit an aim, which size to aim at, and how long to train."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from neuroevo.evolution import priors
from neuroevo.evolution.constants import CONSTANTS
from neuroevo.evolution.individual import Individual, Offspring
from neuroevo.evolution.priors import MAX_EPOCHS, Design, Prior, Scale
from neuroevo.evolution.rows.state import Restart
from neuroevo.evolution.search import Plan
from neuroevo.evolution.selection import distinct
from neuroevo.evolution.space import Space
from neuroevo.network.cost import step_work
from neuroevo.network.genome import Genome, Training
from neuroevo.network.surgery import keep_sources

GROWTH = ("add_units", "add_layer", "add_connections", "add_inputs")
PRUNING = ("remove_units", "remove_layer", "remove_connections", "remove_inputs")
RESHAPING = ("change_activation", "perturb_weights")
TRAINING = ("change_training",)
_DESIGN_RATES = {
    ("add_units", "remove_units"): 0.35,
    ("add_layer", "remove_layer"): 0.2,
    ("change_activation",): 0.1,
    ("add_connections",): 0.3,
    ("add_inputs",): 0.3,
    ("change_curves",): 0.5,
}
"""How often one of each group changes a network that is to be trained afresh."""

_SIZES = np.geomspace(2, 3000, 64).round().astype(int).tolist()
"""The sizes that networks are pruned to."""
_DEPTH_SIZES = (7, 25, 80, 250)
"""A network needs this many weights for each further hidden layer. Pruning to fewer would sever it."""
_ENOUGH_EPOCHS, _ENOUGH_STEPS = 10, 1500


@dataclass(frozen=True)
class Planner:
    """What a plan is made from."""

    space: Space
    restart: Restart
    population: list[Individual]
    asked: int
    trial_budget: float
    """The most work that one fold's training may take."""
    prior: Prior
    custom: Sequence[str]
    rng: Generator
    stretch: float = 0.0
    """From 0 to 1: how far towards its budget an offspring's training may be lengthened."""

    @property
    def limit(self) -> int:
        return self.space.settings.max_parameters or 0

    @property
    def pruning(self) -> tuple[str, ...]:
        return () if "pruning" in self.space.settings.without else PRUNING

    @property
    def feature_subset(self) -> tuple[int, ...]:
        """The few inputs that small networks are held to, once a network on those alone is about as good as any."""
        best = min(self.population, key=lambda one: one.loss)
        near = (
            set(one.genome.sources)
            for one in self.restart.ensemble.members
            if one.loss <= best.loss + 2 * best.standard_error
        )
        return next((subset for inputs in near for subset in self.restart.feature_subsets if inputs <= set(subset)), ())

    def on_subset(self, offspring: Offspring) -> Offspring:
        """Return an offspring that reads nothing but the feature subset, if there is one."""
        subset = self.feature_subset
        return replace(offspring, genomes=tuple(keep_sources(g, subset) if subset else g for g in offspring.genomes))

    def by_weight(self, pressure: float = 0.0) -> Callable[[Individual], float]:
        """Favour parents for what they add to the ensemble and, with `pressure`, for their own loss."""
        ranked = sorted(self.restart.ensemble.members, key=lambda one: -one.loss)
        weights = self.restart.ensemble.weight_of
        odds = {one.id: weights[one.id] ** 0.5 * (1 + pressure * rank) for rank, one in enumerate(ranked)}
        return lambda one: odds.get(one.id, 0)

    def by_derived(self) -> Callable[[Individual], float]:
        """Favour as mates those with derived inputs that are in the ensemble or lead the front."""
        ranked = sorted((one for one in self.restart.front if one.genome.derived), key=lambda one: one.loss)
        members, odds = self.by_weight(), {one.id: 0.7**rank for rank, one in enumerate(ranked)}
        return lambda one: odds.get(one.id, 0) + members(one) * (1 if one.genome.derived else 0.3)

    def near(self, size: int) -> Callable[[Individual], float]:
        """Favour the better of the three parents that are nearest to a size, and more often above it."""
        wanted = np.log(size) + self.rng.uniform(-0.2, 0.9)
        near = sorted(
            distinct([*self.population, *self.restart.front]), key=lambda one: abs(np.log1p(one.size) - wanted)
        )[:3]
        odds = {one.id: 5 - 2 * rank for rank, one in enumerate(sorted(near, key=lambda one: one.loss))}
        return lambda one: odds.get(one.id, 0)

    def size(self, *, informed: bool) -> int:
        """Draw a size to aim at. If `informed`, those at which the front lags most behind larger ones are likelier."""
        front = sorted(self.restart.front, key=lambda one: one.size)
        if self.limit and (self.rng.random() < 0.75 or self.limit <= _SIZES[0]):
            return self.limit
        sizes = [size for size in _SIZES if size <= (self.limit or size)]
        if not (informed and front):
            return int(self.rng.choice(sizes))
        losses = np.minimum.accumulate([max(self.space.constant_loss, front[0].loss), *(one.loss for one in front)])
        at, above = (
            losses[np.searchsorted([one.size for one in front], np.multiply(k, sizes), "right")] for k in (1, 3)
        )
        lag = np.sqrt(at - above + 0.1 * (at - losses[-1]))
        odds = (lag + 0.1 * lag.mean() + 1e-12) / np.add(sizes, 100) ** 0.5
        return int(self.rng.choice(sizes, p=odds / odds.sum()))

    def drawn(self, name: str, design: Callable[[], Design], size: int = 0, steps: Scale | None = None) -> Plan:
        """Plan a network that has no parents."""
        return Plan(name, lambda: self.space.build(design(), self.rng), finish=self.aim(size, steps), cost=self.cost)

    def design(self, size: int = 0) -> Design:
        """Draw one with no more layers or units than pruning to `size` would leave a use for. 0 is any size."""
        design = priors.draw(self.prior, self.rng)
        return (
            design | {"depth": min(design["depth"], deepest(size)), "width": min(design["width"], size)}
            if size
            else design
        )

    def redesign(self, parent: Individual) -> list[Sequence[str]]:
        allowed = ([name for name in group if self.pruning or name not in PRUNING] for group in _DESIGN_RATES)
        return [
            *(group for group, rate in zip(allowed, _DESIGN_RATES.values(), strict=True) if self.rng.random() < rate),
            TRAINING,
        ]

    def aim(self, size: int = 0, steps: Scale | None = None) -> Callable[[Offspring], Offspring]:
        """Have an offspring pruned to a size. Given `steps`, it learns from the ensemble, if soft targets are ready."""

        def aimed(offspring: Offspring) -> Offspring:
            training = offspring.genomes[0].training if size else self._lengthened(offspring.genomes[0])
            training = replace(self.space.scheduled(training), size=size * bool(self.pruning))
            if distilled := steps is not None and self.restart.soft_targets is not None:
                longer = (1 + min(size, 300) / 100) * max(1, self.trial_budget / CONSTANTS.patient_budget)
                training = replace(training, steps=round(steps.draw(self.rng) * longer**0.5))
            genomes = tuple(replace(genome, training=training) for genome in offspring.genomes)
            inherits = offspring.inherits and "inheritance" not in self.space.settings.without
            return replace(offspring, genomes=genomes, inherits=inherits, distilled=distilled)

        return aimed

    def _lengthened(self, genome: Genome) -> Training:
        """Return its settings with more epochs. Its offspring inherit those, if it does well enough to have any."""
        training = self.space.scheduled(genome.training)
        room = CONSTANTS.lengthened_share * self.trial_budget / (training.steps * step_work(genome))
        factor = room ** self.rng.uniform(0, self.stretch) if self.stretch and room > 1 else 1
        return replace(training, epochs=min(factor * training.epochs, max(MAX_EPOCHS, training.epochs)))

    def sliced(self, offspring: Offspring, kept: float = 0.0) -> Offspring:
        """Have an offspring train on for part of the time that it would from scratch, pruned to any share `kept`."""
        offspring = self.aim(int(kept * offspring.genomes[0].size))(offspring)
        genome = offspring.genomes[0]
        steps = min(genome.training.steps, self.trial_budget / step_work(genome))
        return offspring.trained_with(steps=math.ceil(steps * Scale(*CONSTANTS.slices).draw(self.rng)))

    def cost(self, offspring: Offspring) -> float:
        """Return the share of the trial's budget that it takes to train a new network at all well."""
        genome, training = offspring.genomes[0], self.space.scheduled(offspring.genomes[0].training)
        enough = min(training.steps, _ENOUGH_STEPS, _ENOUGH_EPOCHS * self.space.rows / training.batch)
        return enough * step_work(genome) / self.trial_budget


def deepest(size: int) -> int:
    """Return the most hidden layers that a network of this size has a use for."""
    return int(np.searchsorted(_DEPTH_SIZES, size))
