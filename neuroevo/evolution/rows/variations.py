"""The kinds of offspring that a search on rows breeds. Each is a function that plans one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from neuroevo.evolution import priors
from neuroevo.evolution.constants import CONSTANTS
from neuroevo.evolution.individual import Individual, Offspring
from neuroevo.evolution.priors import SMALL, UNDISTURBED, Scale
from neuroevo.evolution.rows.narrow import draw_narrow, few_inputs, shed
from neuroevo.evolution.rows.planner import GROWTH, RESHAPING, TRAINING, Planner, deepest
from neuroevo.evolution.search import Plan
from neuroevo.evolution.selection import distinct
from neuroevo.evolution.space import Purpose
from neuroevo.network.genome import Genome

_NEW_STUDENT_STEPS, _OLD_STUDENT_STEPS = Scale(500, 2000), Scale(250, 1000)
_BLIND = Scale(1, 6, off=0.5)
"""The derived inputs of a random network."""
_CONDENSED, _KEPT = Scale(0.25, 1, off=0.45), Scale(0.4, 0.8, off=0.65)
"""The shares of its weights that a member of the ensemble keeps as a student, and as it trains on. 0 prunes none."""
_CONDENSING_STEPS = Scale(1, 4)
_GENTLEST = 0.35
"""One generation prunes a network to no less than this share of its size."""
_STALLS = 6
"""After so many trials without a step, greedy search turns from growing to pruning or back."""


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


def draw_freely(planner: Planner, size: int = 0) -> Plan:
    """The same, perhaps with derived inputs."""
    return planner.drawn("draw", lambda: planner.design(size) | {"derive": int(_BLIND.draw(planner.rng))}, size)


def draw_small(planner: Planner) -> Plan:
    return draw_freely(planner, planner.size(informed=False))


def recombine(planner: Planner) -> Plan:
    """The topology and settings of one or two members of the ensemble, mutated, with new weights."""
    odds = planner.by_weight(), planner.by_derived()
    return Plan("retrain", None, *odds, planner.redesign, inherits=False, finish=planner.aim(), cost=planner.cost)


def enlarge(planner: Planner) -> Plan:
    """A member of the ensemble, trained afresh with many times the effort."""

    def mutations(parent: Individual) -> list[Sequence[str]]:
        deeper, curves = not parent.genome.depth or planner.rng.random() < 0.3, planner.rng.random() < 0.25
        return [*[("add_layer",)] * deeper, *[("change_curves",)] * curves, TRAINING, ("enlarge",)]

    return Plan(
        "retrain", None, planner.by_weight(2), planner.by_derived(), mutations, inherits=False, finish=planner.aim()
    )


def inherit(planner: Planner, mutations: Sequence[str] = ()) -> Plan:
    """A member of the ensemble, which goes on training, often after a change, and may be pruned on the way."""
    rng, shakes = planner.rng, ("perturb_weights",) * (planner.rng.random() < CONSTANTS.perturbed)
    stock = [("add_units", "add_units", "add_layer", *planner.pruning) * (rng.random() < 0.4), shakes, TRAINING]
    changes, kept = ([mutations], 0.0) if mutations else (stock, _KEPT.draw(rng))
    odds = planner.by_weight(), planner.by_derived()
    return Plan("train_on", None, *odds, lambda _: changes, finish=partial(planner.sliced, kept=kept))


def derive(planner: Planner) -> Plan:
    """A network that gains derived inputs and goes on training. An additive one shows best what is missing."""
    pool = [one for one in distinct([*planner.population, *planner.restart.front]) if not one.genome.depth]
    additive = min(pool, key=lambda one: one.loss, default=None)
    odds = (
        (lambda one: one is additive)
        if additive and planner.rng.random() < CONSTANTS.additive_odds
        else planner.by_weight()
    )
    return Plan("train_on", None, odds, None, lambda _: [("derive_inputs",)], mates=False, finish=planner.sliced)


def combine(planner: Planner) -> Plan:
    """A member of the ensemble, which gains the derived inputs that it has all but learnt, and goes on training."""
    return Plan(
        "train_on",
        None,
        planner.by_weight(1),
        None,
        lambda _: [("combine_inputs",)],
        mates=False,
        finish=planner.sliced,
    )


def condense(planner: Planner) -> Plan:
    """A member of the ensemble, which learns to do alone what all do together, and may be pruned on the way."""
    kept, longer = _CONDENSED.draw(planner.rng), _CONDENSING_STEPS.draw(planner.rng)

    def finish(offspring: Offspring) -> Offspring:
        offspring = planner.on_subset(offspring)
        offspring = planner.aim(int(kept * offspring.genomes[0].size))(offspring)
        if planner.restart.soft_targets is None:
            return offspring
        return replace(
            offspring.trained_with(steps=round(longer * offspring.genomes[0].training.steps)), distilled=True
        )

    return Plan("condense", None, planner.by_weight(4), mates=False, finish=finish)


def custom(planner: Planner) -> Plan:
    """A member of the ensemble, which goes on training after one of the user's own mutations."""
    return inherit(planner, planner.custom)


def distil(planner: Planner) -> Plan:
    """A small new network, which learns from the ensemble and is pruned."""
    size, inputs = planner.size(informed=True), {"inputs": planner.feature_subset}
    plan = planner.drawn("distil", lambda: planner.design(size) | inputs, size, _NEW_STUDENT_STEPS)
    return replace(plan, mate_odds=planner.by_derived()) if planner.space.operands else plan


def resize(planner: Planner) -> Plan:
    """A network of the population, grown unless it is large enough, which learns from the ensemble and is pruned."""
    wanted, sizes = planner.size(informed=True), []

    def mutations(parent: Individual) -> list[Sequence[str]]:
        sizes.append(size := min(max(wanted, round(_GENTLEST * parent.size)), planner.limit or parent.size + wanted))
        if parent.size <= 1.2 * size:
            return [("add_connections",), GROWTH, TRAINING]
        if planner.pruning and parent.genome.depth > deepest(size):
            return [("remove_layer",), TRAINING]
        return [planner.pruning * (planner.rng.random() < 0.15), TRAINING]

    def finish(offspring: Offspring) -> Offspring:
        return planner.aim(sizes[-1], _OLD_STUDENT_STEPS)(planner.on_subset(offspring).trained_with(**UNDISTURBED))

    return Plan("train_on", None, planner.near(wanted), None, mutations, mates=False, finish=finish)


def step(planner: Planner) -> Plan:
    """A neighbour of the current network: mutated and trained afresh, or changed once as it is."""
    finish = planner.aim(planner.limit)
    if planner.rng.random() < 0.5:
        return Plan("retrain", mutations=planner.redesign, inherits=False, finish=finish, cost=planner.cost)
    return Plan("train_on", mutations=lambda _: [(*GROWTH, *planner.pruning, *RESHAPING), TRAINING], finish=finish)


def grow_or_prune(planner: Planner) -> Plan:
    """The current network, a step further the way that it came, or the other way once that has stalled."""

    def mutations(parent: Individual) -> list[Sequence[str]]:
        prunes = ("remove" in parent.operator) + (planner.asked - parent.id) // _STALLS
        return [planner.pruning if prunes % 2 else GROWTH, TRAINING]

    return Plan("train_on", mutations=mutations, finish=planner.aim(planner.limit))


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
    "draw": Variation(draw, 0.08, effort=0.5),
    "recombine": Variation(recombine, 0.3),
    "enlarge": Variation(enlarge, 0.2, effort=1.25),
    "inherit": Variation(inherit, 0.4),
    "derive": Variation(derive, 0.1),
    "combine": Variation(combine, 0.12),
    "condense": Variation(condense, 0.1),
    "distil": Variation(distil, 0.45, small=True),
    "resize": Variation(resize, 0.55, small=True),
    "draw_freely": Variation(draw_freely),
    "draw_small": Variation(draw_small, small=True),
    "step": Variation(step),
    "grow_or_prune": Variation(grow_or_prune),
}
FOR_PURPOSE: dict[Purpose, dict[str, Variation]] = {
    "truth table": {"draw_narrow": Variation(draw_narrow, 3, effort=0.5), "shed": Variation(shed, 1, effort=0.5)},
    "series": {"few_inputs": Variation(few_inputs, 0.3)},
}
"""What the genetic algorithm adds where a narrow network may fit all but exactly."""
