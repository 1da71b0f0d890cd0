"""The methods of search. A method is a set of ways to propose networks, among which the work is shared."""

from collections.abc import Callable
from typing import NamedTuple

from neuroevo.evolution import breeding
from neuroevo.evolution.breeding import Breeder
from neuroevo.evolution.jobs import Proposal


class Way(NamedTuple):
    propose: Callable[[Breeder], Proposal]
    share: float = 1.0
    """Its share of the work, among the ways that have the same aim."""
    effort: float = 1.0
    """Its allowance, as a multiple of the usual one."""
    small: bool = False
    """Whether it aims at the front, and not at the ensemble."""


METHODS: dict[str, dict[str, Way]] = {
    "ga": {
        # Fresh draws keep the population diverse. They are cheap: if one does well, its children get the effort.
        "draw": Way(breeding.draw, 0.1, effort=0.5),
        "recombine": Way(breeding.recombine, 0.25),
        "enlarge": Way(breeding.enlarge, 0.25, effort=1.25),
        "inherit": Way(breeding.inherit, 0.4),
        "distil": Way(breeding.distil, 0.45, small=True),
        "resize": Way(breeding.resize, 0.55, small=True),
    },
    "random": {"draw": Way(breeding.draw), "draw_small": Way(breeding.draw, small=True)},
}
