"""The methods of search. A method is a set of variations to propose networks, among which the work is shared."""

from collections.abc import Callable
from typing import NamedTuple

from numpy.random import Generator

from neuroevo.evolution import breeding, exact, local
from neuroevo.evolution.breeding import MatingPool
from neuroevo.evolution.jobs import Individual, Offspring
from neuroevo.evolution.space import INITIAL_POPULATION, Genes, Purpose, Space
from neuroevo.evolution.state import Walk


class Variation(NamedTuple):
    propose: Callable[[MatingPool], Offspring]
    share: float = 1.0
    """Its share of the work, among the variations that have the same aim."""
    effort: float = 1.0
    """Its trial budget, as a multiple of the usual one."""
    small: bool = False
    """Whether it aims at the front, and not at the ensemble."""


class Method(NamedTuple):
    variations: dict[str, Variation]
    initial: tuple[Genes, ...] = INITIAL_POPULATION
    """What the first restart begins with."""
    elites: int = 8
    """How many of a restart's survivors found the next."""
    follow: Callable[[Walk, Individual | None, Generator], Walk] | None = None
    """For a method that follows one network: where a trial's outcome takes it."""


METHODS = {
    "ga": Method(
        {
            # Fresh draws keep the population diverse. They are cheap: if one does well, its children get the effort.
            "draw": Variation(breeding.draw, 0.1, effort=0.5),
            "recombine": Variation(breeding.recombine, 0.25),
            "enlarge": Variation(breeding.enlarge, 0.25, effort=1.25),
            "inherit": Variation(breeding.inherit, 0.4),
            "distil": Variation(breeding.distil, 0.45, small=True),
            "resize": Variation(breeding.resize, 0.55, small=True),
        }
    ),
    "random": Method({"draw": Variation(breeding.draw), "draw_small": Variation(breeding.draw, small=True)}, elites=0),
    "anneal": Method({"step": Variation(local.step)}, elites=1, follow=local.anneal),
    "grow_prune": Method(
        {"step": Variation(local.grow_or_prune)}, (INITIAL_POPULATION[1] | {"depth": 0},), 1, local.be_greedy
    ),
}
_FURTHER_VARIATIONS: dict[Purpose, dict[str, Variation]] = {
    "truth table": {
        "draw_narrow": Variation(exact.draw_narrow, 3, effort=0.5),
        "shed": Variation(exact.shed, 1, effort=0.5),
    },
    "series": {"few_inputs": Variation(exact.few_inputs, 0.3)},
}


def method_for(space: Space) -> Method:
    method = METHODS[space.settings.method]
    if space.settings.method != "ga" or space.settings.backprop is not True:
        return method
    return method._replace(variations=method.variations | _FURTHER_VARIATIONS.get(space.purpose, {}))
