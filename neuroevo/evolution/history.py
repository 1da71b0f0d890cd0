"""The course of a search, one record a generation."""

from collections.abc import Callable
from dataclasses import dataclass, field

from deap.tools import Logbook

from neuroevo.evolution.state import State
from neuroevo.network.genome import Genome

Record = dict[str, float]

_MOST_RECORDS = 4096
_DIGITS = 4
"""From generation 10,000, every tenth is recorded, and so on. A cheap fitness gets through millions in a night."""


def shapes(best: Genome, networks: list[Genome]) -> Record:
    """Return what a record says of the topologies in a population."""
    return {
        "best_size": best.size,
        "best_layers": best.depth,
        "mean_layers": sum(network.depth for network in networks) / len(networks),
        "diversity": len({(network.widths, network.activations) for network in networks}) / len(networks),
    }


@dataclass
class History:
    """Keeps records in memory, and ever more thinly so that a long search does not fill it."""

    generation: int = 0
    every: int = 1
    logbook: Logbook = field(default_factory=Logbook)

    def follow(self, state: State, describe: Callable[[], Record]) -> Record | None:
        """Return the record of the generation that has just ended, if one has."""
        if state.generation == self.generation or not state.front:
            return None
        self.generation = state.generation
        if self.generation % 10 ** max(0, len(str(self.generation)) - _DIGITS):
            return None
        record = describe()
        if self.generation % self.every == 0:
            self.logbook.record(**record)
        if len(self.logbook) >= _MOST_RECORDS:
            self.logbook[:], self.every = self.logbook[1::2], 2 * self.every
        return record
