"""The course of a search, one record a generation."""

from collections.abc import Callable
from dataclasses import dataclass, field

from deap.tools import Logbook

from neuroevo.evolution.state import State

Record = dict[str, float]

_MOST_RECORDS = 4096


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
        self.generation, record = state.generation, describe()
        if self.generation % self.every == 0:
            self.logbook.record(**record)
        if len(self.logbook) >= _MOST_RECORDS:
            self.logbook[:], self.every = self.logbook[1::2], 2 * self.every
        return record
