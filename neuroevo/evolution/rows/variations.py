"""The kinds of offspring that a search on rows breeds. Each is a function that plans one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from neuroevo.evolution import priors
from neuroevo.evolution.individual import Individual, Offspring
from neuroevo.evolution.priors import NARROW, SMALL, UNDISTURBED, Design, Prior, Scale
from neuroevo.evolution.rows.jobs import EXACT
from neuroevo.evolution.rows.state import Restart
from neuroevo.evolution.search import Plan
from neuroevo.evolution.selection import distinct
from neuroevo.evolution.space import Purpose, Space
from neuroevo.network.cost import step_work
from neuroevo.network.genome import Genome
from neuroevo.network.strength import input_outflows
from neuroevo.network.surgery import keep_inputs

GROWTH = ("add_units", "add_layer", "add_connections", "add_inputs")
PRUNING = ("remove_units", "remove_layer", "remove_connections", "remove_inputs")
RESHAPING = ("change_activation", "perturb_weights")
_TRAINING = ("change_training",)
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
_NEW_STUDENT_STEPS, _OLD_STUDENT_STEPS = Scale(500, 2000), Scale(250, 1000)
_GENTLEST = 0.35
"""One generation prunes a network to no less than this share of its size."""
_STALLS = 6
"""After so many trials without a step, greedy search turns from growing to pruning or back."""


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
            set(one.genome.inputs)
            for one in self.restart.ensemble.members
            if one.loss <= best.loss + 2 * best.standard_error
        )
        return next((subset for inputs in near for subset in self.restart.feature_subsets if inputs <= set(subset)), ())

    def by_weight(self, pressure: float = 0.0) -> Callable[[Individual], float]:
        """Favour parents for what they add to the ensemble and, with `pressure`, for their own loss."""
        ranked = sorted(self.restart.ensemble.members, key=lambda one: -one.loss)
        weights = self.restart.ensemble.weight_of
        odds = {one.id: weights[one.id] ** 0.5 * (1 + pressure * rank) for rank, one in enumerate(ranked)}
        return lambda one: odds.get(one.id, 0)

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
            design | {"depth": min(design["depth"], _deepest(size)), "width": min(design["width"], size)}
            if size
            else design
        )

    def redesign(self, parent: Individual) -> list[Sequence[str]]:
        allowed = ([name for name in group if self.pruning or name not in PRUNING] for group in _DESIGN_RATES)
        return [
            *(group for group, rate in zip(allowed, _DESIGN_RATES.values(), strict=True) if self.rng.random() < rate),
            _TRAINING,
        ]

    def aim(self, size: int = 0, steps: Scale | None = None) -> Callable[[Offspring], Offspring]:
        """Have an offspring pruned to a size. Given `steps`, it learns from the ensemble, if soft targets are ready."""

        def aimed(offspring: Offspring) -> Offspring:
            training = replace(self.space.scheduled(offspring.genomes[0].training), size=size * bool(self.pruning))
            if distilled := steps is not None and self.restart.soft_targets is not None:
                training = replace(training, steps=round(steps.draw(self.rng) * (1 + min(size, 300) / 100) ** 0.5))
            genomes = tuple(replace(genome, training=training) for genome in offspring.genomes)
            inherits = offspring.inherits and "inheritance" not in self.space.settings.without
            return replace(offspring, genomes=genomes, inherits=inherits, distilled=distilled)

        return aimed

    def cost(self, offspring: Offspring) -> float:
        """Return the share of the trial's budget that it takes to train a new network at all well."""
        genome, training = offspring.genomes[0], self.space.scheduled(offspring.genomes[0].training)
        enough = min(training.steps, _ENOUGH_STEPS, _ENOUGH_EPOCHS * self.space.rows / training.batch)
        return enough * step_work(genome) / self.trial_budget


def _deepest(size: int) -> int:
    return int(np.searchsorted(_DEPTH_SIZES, size))


def first(planner: Planner) -> Plan:
    """The first network of a search: as few hidden layers as are allowed, no curves, and within any limit of size."""
    design = priors.draw(SMALL, planner.rng) | {"depth": 0, "bins": 0.0, "epochs": 30.0}
    return Plan(
        "draw",
        lambda: planner.space.build(design, planner.rng),
        finish=lambda one: one.trained_with(size=planner.limit),
    )


def given(planner: Planner, genome: Genome) -> Plan:
    """One of the user's initial networks, at its own size."""
    return Plan("initial", lambda: genome, finish=planner.aim(genome.training.size))


def preset(planner: Planner, genome: Genome) -> Plan:
    """A network that founds a restart, or that tries a feature subset."""
    return Plan("preset", lambda: genome, finish=planner.aim())


def draw(planner: Planner) -> Plan:
    """A network that owes nothing to any other."""
    return planner.drawn("draw", planner.design)


def draw_small(planner: Planner) -> Plan:
    size = planner.size(informed=False)
    return planner.drawn("draw", lambda: planner.design(size), size)


def recombine(planner: Planner) -> Plan:
    """The topology and settings of one or two members of the ensemble, mutated, with new weights."""
    return Plan(
        "retrain", None, planner.by_weight(), planner.redesign, inherits=False, finish=planner.aim(), cost=planner.cost
    )


def enlarge(planner: Planner) -> Plan:
    """A member of the ensemble, trained afresh with many times the effort."""

    def mutations(parent: Individual) -> list[Sequence[str]]:
        deeper, curves = not parent.genome.depth or planner.rng.random() < 0.3, planner.rng.random() < 0.25
        return [*[("add_layer",)] * deeper, *[("change_curves",)] * curves, _TRAINING, ("enlarge",)]

    return Plan("retrain", None, planner.by_weight(2), mutations, mates=False, inherits=False, finish=planner.aim())


def inherit(planner: Planner, mutations: Sequence[str] = ()) -> Plan:
    """A member of the ensemble, which goes on training, often after a change."""
    changes = mutations or ("add_units", "add_layer", *RESHAPING, "perturb_weights", *planner.pruning) * (
        planner.rng.random() < 0.7
    )

    def longer(offspring: Offspring) -> Offspring:
        offspring = planner.aim()(offspring)
        return offspring.trained_with(steps=round(offspring.genomes[0].training.steps * 3 ** planner.rng.random()))

    return Plan("train_on", None, planner.by_weight(), lambda _: [changes, _TRAINING * (not mutations)], finish=longer)


def custom(planner: Planner) -> Plan:
    """A member of the ensemble, which goes on training after one of the user's own mutations."""
    return inherit(planner, planner.custom)


def distil(planner: Planner) -> Plan:
    """A small new network, which learns from the ensemble and is pruned."""
    size, inputs = planner.size(informed=True), {"inputs": planner.feature_subset}
    return planner.drawn("distil", lambda: planner.design(size) | inputs, size, _NEW_STUDENT_STEPS)


def resize(planner: Planner) -> Plan:
    """A network of the population, grown unless it is large enough, which learns from the ensemble and is pruned."""
    wanted, subset, sizes = planner.size(informed=True), planner.feature_subset, []

    def mutations(parent: Individual) -> list[Sequence[str]]:
        sizes.append(size := min(max(wanted, round(_GENTLEST * parent.size)), planner.limit or parent.size + wanted))
        if parent.size <= 1.2 * size:
            return [("add_connections",), GROWTH, _TRAINING]
        if planner.pruning and parent.genome.depth > _deepest(size):
            return [("remove_layer",), _TRAINING]
        return [planner.pruning * (planner.rng.random() < 0.15), _TRAINING]

    def finish(offspring: Offspring) -> Offspring:
        genomes = tuple(keep_inputs(g, np.isin(g.inputs, subset)) if subset else g for g in offspring.genomes)
        return planner.aim(sizes[-1], _OLD_STUDENT_STEPS)(
            replace(offspring, genomes=genomes).trained_with(**UNDISTURBED)
        )

    return Plan("train_on", None, planner.near(wanted), mutations, mates=False, finish=finish)


def step(planner: Planner) -> Plan:
    """A neighbour of the current network: mutated and trained afresh, or changed once as it is."""
    finish = planner.aim(planner.limit)
    if planner.rng.random() < 0.5:
        return Plan("retrain", mutations=planner.redesign, inherits=False, finish=finish, cost=planner.cost)
    return Plan("train_on", mutations=lambda _: [(*GROWTH, *planner.pruning, *RESHAPING), _TRAINING], finish=finish)


def grow_or_prune(planner: Planner) -> Plan:
    """The current network, a step further the way that it came, or the other way once that has stalled."""

    def mutations(parent: Individual) -> list[Sequence[str]]:
        prunes = ("remove" in parent.operator) + (planner.asked - parent.id) // _STALLS
        return [planner.pruning if prunes % 2 else GROWTH, _TRAINING]

    return Plan("train_on", mutations=mutations, finish=planner.aim(planner.limit))


def draw_narrow(planner: Planner) -> Plan:
    """A narrow network that trains for long, and is no larger than the best so far if that gets every row right."""
    best = planner.restart.front[-1] if planner.restart.front else None
    most = max(sum(best.genome.hidden), 2) if best and best.loss < EXACT else np.inf
    plan = planner.drawn("draw_narrow", lambda: priors.draw(NARROW, planner.rng), planner.limit)
    return replace(plan, cost=lambda offspring: sum(offspring.genomes[0].hidden) / most)


def shed(planner: Planner) -> Plan:
    """One of the best networks, which loses a few units or connections and trains on."""
    best, sizes = {one.id for one in planner.restart.front[-2:]}, []

    def mutations(parent: Individual) -> list[Sequence[str]]:
        sizes.append(max(parent.size - int(planner.rng.integers(4)), 1))
        return [("remove_units", "remove_units", "perturb_weights")]

    def finish(offspring: Offspring) -> Offspring:
        training = planner.space.training(priors.draw(NARROW, planner.rng), offspring.genomes[0].training)
        return planner.aim(sizes[-1])(offspring.trained_with(**vars(training)))

    return Plan("train_on", None, lambda one: one.id in best, mutations, mates=False, finish=finish)


def few_inputs(planner: Planner) -> Plan:
    """A narrow network on the few inputs that one of the front leans on most."""
    models, rng = planner.restart.front or planner.population, planner.rng
    model, count = models[rng.integers(len(models))].genome, int(Scale(1, 9).draw(rng))
    inputs = np.sort(model.inputs[np.argsort(-input_outflows(model), kind="stable")[:count]])
    design: Design = priors.draw(NARROW, rng) | {
        "depth": 1,
        "width": Scale(1.5, 4 + 2 * count).draw(rng),
        "inputs": tuple(inputs),
    }
    design |= {"activation": ("tanh", "smooth_relu")[rng.integers(2)], "rate": Scale(0.01, 0.05).draw(rng)}
    # The less noise there is, the longer it pays to train.
    noise = min(one.loss for one in planner.population) / (planner.space.constant_loss or 1)
    design["epochs"] = float(np.clip(8 / (noise + 1e-12), 20, design["epochs"]))
    return replace(planner.drawn("few_inputs", lambda: design, planner.limit), cost=lambda _: 0)


class Variation(NamedTuple):
    plan: Callable[[Planner], Plan]
    share: float = 1.0
    """Its share of the work, among those that have the same aim."""
    effort: float = 1.0
    """Its trial budget, as a multiple of the usual one."""
    small: bool = False
    """Whether it aims at the front, and not at the ensemble."""


VARIATIONS = {
    # Fresh draws keep the population diverse. They are cheap: if one does well, its offspring get the effort.
    "draw": Variation(draw, 0.1, effort=0.5),
    "recombine": Variation(recombine, 0.25),
    "enlarge": Variation(enlarge, 0.25, effort=1.25),
    "inherit": Variation(inherit, 0.4),
    "distil": Variation(distil, 0.45, small=True),
    "resize": Variation(resize, 0.55, small=True),
    "draw_freely": Variation(draw),
    "draw_small": Variation(draw_small, small=True),
    "step": Variation(step),
    "grow_or_prune": Variation(grow_or_prune),
}
FOR_PURPOSE: dict[Purpose, dict[str, Variation]] = {
    "truth table": {"draw_narrow": Variation(draw_narrow, 3, effort=0.5), "shed": Variation(shed, 1, effort=0.5)},
    "series": {"few_inputs": Variation(few_inputs, 0.3)},
}
"""What the genetic algorithm adds where a narrow network may fit all but exactly."""
