"""From an environment's observations to a network's inputs, and from its outputs to actions, without Gymnasium."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np


@dataclass(frozen=True, eq=False)
class Sense:
    """One array or number within an observation. Each entry of a discrete one becomes an input for every level."""

    path: tuple[str | int, ...]
    inputs: int
    firsts: np.ndarray | None = None
    """For a discrete one, what to add to each entry to get the input that it switches on."""

    def read(self, observation: Any) -> np.ndarray:
        for key in self.path:
            observation = observation[key]
        if self.firsts is None:
            return np.ravel(observation)
        inputs = np.zeros(self.inputs)
        inputs[self.firsts + np.ravel(observation)] = 1
        return inputs


@dataclass(frozen=True, eq=False)
class Spaces:
    senses: tuple[Sense, ...]
    kind: Literal["amounts", "choice", "choices"]
    low: np.ndarray
    """Each entry's least value, in the shape and type of an action."""
    high: np.ndarray

    @property
    def inputs(self) -> int:
        return sum(sense.inputs for sense in self.senses)

    @property
    def outputs(self) -> int:
        return self.low.size if self.kind == "amounts" else sum(self._widths())

    def is_consistent(self) -> bool:
        positions = [sense.firsts for sense in self.senses if sense.firsts is not None]
        return (
            self.low.dtype.kind in "iuf"
            and self.low.dtype == self.high.dtype
            and all(p.dtype.kind == "i" for p in positions)
        )

    def flatten(self, observation: Any) -> np.ndarray:
        if len(self.senses) == 1:
            return self.senses[0].read(observation)
        return np.concatenate([sense.read(observation) for sense in self.senses])

    def action(self, outputs: np.ndarray) -> Any:
        """An amount spans its bounds. A choice between two follows one output's sign, and among more the largest."""
        if self.kind == "choice":
            return int(self.low) + _choose(outputs)
        if self.kind == "choices":
            choices = [_choose(part) for part in np.split(outputs, np.cumsum(self._widths())[:-1])]
            return (self.low + np.reshape(choices, self.low.shape)).astype(self.low.dtype)
        share = 0.5 + 0.5 * outputs.reshape(self.low.shape)
        return np.minimum((self.low + share * (self.high - self.low)).astype(self.low.dtype), self.high)

    def _widths(self) -> list[int]:
        return [1 if span == 1 else span + 1 for span in np.ravel(self.high - self.low).tolist()]


def _choose(outputs: np.ndarray) -> int:
    return int(outputs.argmax() if len(outputs) > 1 else outputs[0] > 0)
