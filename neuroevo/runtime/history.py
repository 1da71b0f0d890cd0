"""The course of a search, one record a generation."""

from dataclasses import dataclass, field

import pandas as pd
from deap.tools import Logbook

from neuroevo.runtime.loop import Loop, Record

_MOST_RECORDS = 4096


@dataclass
class History:
    """Keeps records in memory, and ever more thinly so that a long search does not fill it."""

    generation: int = 0
    every: int = 1
    logbook: Logbook = field(default_factory=Logbook)

    def follow(self, loop: Loop) -> Record | None:
        """Return the record of the generation that has just ended, if one has."""
        state = loop.search.state
        if state.generation == self.generation or not state.front:
            return None
        self.generation, record = state.generation, loop.record()
        if self.generation % self.every == 0:
            self.logbook.record(**record)
        if len(self.logbook) >= _MOST_RECORDS:
            self.logbook[:], self.every = self.logbook[1::2], 2 * self.every
        return record

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(list(self.logbook))
