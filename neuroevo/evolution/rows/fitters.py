"""The ways to find the weights of one network."""

from collections.abc import Callable
from typing import NamedTuple

from numpy.random import Generator

from neuroevo.config.sections import Search
from neuroevo.evolution.rows.cma import generation_work, guess, tune
from neuroevo.network.cost import step_work
from neuroevo.network.genome import Genome
from neuroevo.network.training import Examples, Stop, train


class Fitter(NamedTuple):
    fit: Callable[[Genome, Examples, Generator, Stop], Genome | None]
    price: Callable[[Genome], float]
    """The work of one step."""


FITTERS = {
    "backprop": Fitter(train, step_work),
    "cma": Fitter(tune, generation_work),
    "guess": Fitter(guess, generation_work),
}


def fitter_for(settings: Search) -> str:
    return "backprop" if settings.backprop is True else "guess" if "cma" in settings.without else "cma"
