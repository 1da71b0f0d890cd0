"""The methods of search. A method is a set of ways to propose networks, among which the work is shared."""

from collections.abc import Callable
from typing import NamedTuple

from numpy.random import Generator

from neuroevo.evolution import breeding, exact, local
from neuroevo.evolution.breeding import Breeder
from neuroevo.evolution.jobs import Candidate, Proposal
from neuroevo.evolution.space import ARCHETYPES, Genes, Purpose, Space
from neuroevo.evolution.state import Walk


class Way(NamedTuple):
    propose: Callable[[Breeder], Proposal]
    share: float = 1.0
    """Its share of the work, among the ways that have the same aim."""
    effort: float = 1.0
    """Its allowance, as a multiple of the usual one."""
    small: bool = False
    """Whether it aims at the front, and not at the ensemble."""


class Method(NamedTuple):
    ways: dict[str, Way]
    founders: tuple[Genes, ...] = ARCHETYPES
    """What the first era begins with."""
    heirs: int = 8
    """How many of an era's survivors found the next."""
    follow: Callable[[Walk, Candidate | None, Generator], Walk] | None = None
    """For a method that follows one network: where a trial's outcome takes it."""


METHODS = {
    "ga": Method(
        {
            # Fresh draws keep the population diverse. They are cheap: if one does well, its children get the effort.
            "draw": Way(breeding.draw, 0.1, effort=0.5),
            "recombine": Way(breeding.recombine, 0.25),
            "enlarge": Way(breeding.enlarge, 0.25, effort=1.25),
            "inherit": Way(breeding.inherit, 0.4),
            "distil": Way(breeding.distil, 0.45, small=True),
            "resize": Way(breeding.resize, 0.55, small=True),
        }
    ),
    "random": Method({"draw": Way(breeding.draw), "draw_small": Way(breeding.draw, small=True)}, heirs=0),
    "anneal": Method({"step": Way(local.step)}, heirs=1, follow=local.anneal),
    "grow_prune": Method({"step": Way(local.grow_or_prune)}, (ARCHETYPES[1] | {"depth": 0},), 1, local.be_greedy),
}
_FURTHER_WAYS: dict[Purpose, dict[str, Way]] = {
    "truth table": {"draw_narrow": Way(exact.draw_narrow, 3, effort=0.5), "shed": Way(exact.shed, 1, effort=0.5)},
    "series": {"few_inputs": Way(exact.few_inputs, 0.3)},
}


def method_for(space: Space) -> Method:
    method = METHODS[space.settings.method]
    if space.settings.method != "ga" or space.settings.backprop is not True:
        return method
    return method._replace(ways=method.ways | _FURTHER_WAYS.get(space.purpose, {}))
