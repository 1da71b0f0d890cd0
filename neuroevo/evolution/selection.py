"""Who becomes a parent, who survives, and who is on the front."""

import math
from collections.abc import Iterable, Sequence
from types import SimpleNamespace

import numpy as np
from deap import tools

from neuroevo.evolution.individual import Individual, LossAndComplexity
from neuroevo.evolution.space import current

_STEPS_PER_DOUBLING = 5
"""The front keeps one network for each step of complexity, which bounds it."""
_LEAST_ODDS = 1e-9
_FIRST_TEMPERATURE, _COOLING = 0.05, 0.98


def select_parents(individuals: Sequence[Individual], k: int) -> list[Individual]:
    """Draw `k` parents, among the individuals and the elites, for how well each suits what the offspring is for.

    For an ensemble that is their weight in it, for a small network their nearness to its size, and for an agent their
    place on the front.
    """
    context = current()
    pool = distinct([*individuals, *context.elites])
    odds = np.array([context.odds(individual) for individual in pool]) + _LEAST_ODDS
    chosen = context.rng.choice(len(pool), k, k > len(pool), odds / odds.sum())
    if context.mate_odds and len(pool) > 1:
        odds = np.array([context.mate_odds(individual) for individual in pool]) + _LEAST_ODDS
        odds[chosen[0]] = 0
        chosen[1:] = context.rng.choice(len(pool), k - 1, p=odds / odds.sum())
    return [pool[index] for index in chosen]


def survive_nsga2(individuals: Sequence[Individual], k: int) -> list[Individual]:
    """Keep the best `k` by NSGA-II (Deb and others, 2002), over the loss and the logarithm of the complexity."""
    return [ranked.individual for ranked in tools.selNSGA2(_ranked(individuals), k, nd="log")]


def survive_annealing(individuals: Sequence[Individual], k: int) -> list[Individual]:
    """Keep one, by Metropolis's rule: move to a better network always, and to a worse one ever more rarely."""
    kept, *newcomers = individuals
    for new in newcomers:
        tolerance = -_FIRST_TEMPERATURE * _COOLING**new.id * math.log1p(-current().rng.random())
        kept = new if new.loss <= kept.loss + tolerance * abs(kept.loss) else kept
    return [kept]


def survive_greedily(individuals: Sequence[Individual], k: int) -> list[Individual]:
    """Keep one: a better network, or a smaller one that is within a standard error of the best so far."""
    kept, *newcomers = individuals
    lowest = min(individual.loss for individual in (kept, *current().elites))
    for new in newcomers:
        kept = new if new.loss < (lowest + new.standard_error if new.size < kept.size else kept.loss) else kept
    return [kept]


def pareto_front(individuals: Sequence[Individual]) -> list[Individual]:
    """Return, from simple to complex, the individuals that none beats in both loss and complexity."""
    if not individuals:
        return []
    front = tools.sortLogNondominated(_ranked(individuals), len(individuals), first_front_only=True)
    in_order = sorted(front, key=lambda ranked: ranked.fitness.values[1])
    return list({_step(ranked.individual.complexity): ranked.individual for ranked in in_order}.values())


def distinct(individuals: Iterable[Individual]) -> list[Individual]:
    """Of those that share an id, keep the last."""
    return list({individual.id: individual for individual in individuals}.values())


def _ranked(individuals: Sequence[Individual]) -> list[SimpleNamespace]:
    """Give DEAP the objectives on the scales that suit crowding. Copies, which would crowd others out, are dropped."""
    first = {(one.loss, math.asinh(one.complexity)): one for one in reversed(individuals)}
    return [SimpleNamespace(individual=one, fitness=LossAndComplexity(key)) for key, one in reversed(first.items())]


def _step(complexity: float) -> tuple[bool, int]:
    """A user's measure may be any number, however small."""
    magnitude = abs(complexity)
    return complexity > 0, math.floor(_STEPS_PER_DOUBLING * math.log2(magnitude + (magnitude >= 1) or 1))
