"""What an agent has seen of its inputs, and the scaling that follows from it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Seen = NDArray[np.float64]
"""(5, inputs): for each input, the sums named below."""
STEPS, VALUES, SQUARES, CHANGES, SQUARED_CHANGES = range(5)
_REASONABLE = 0.003, 1.5


def nothing_seen(inputs: int) -> Seen:
    return np.zeros((5, inputs))


@dataclass(frozen=True, eq=False)
class Scaling:
    """A network reads `(input - centre) * gain`. One with memory also reads the input's last change * `change_gain`."""

    centre: np.ndarray
    gain: np.ndarray
    change_gain: np.ndarray

    @classmethod
    def of(cls, seen: Seen, *, fully: bool, centred: bool = False) -> Scaling:
        """Return the scaling that gives inputs like those seen a mean square of 1. An unseen input stays as it is.

        Unless `fully`, so does one of a reasonable size, as its author may have weighed it against the others.
        """
        means, squares = seen[[VALUES, SQUARES]] / np.maximum(seen[STEPS], 1)
        varies = squares - means**2 > 1e-12 * squares
        centre = means * (centred & varies)
        full = _inverse_root(squares - centre**2, 1.0)
        gain = full if fully else full * np.clip(1 / full, *_REASONABLE)
        return cls(
            centre, gain, _inverse_root(seen[SQUARED_CHANGES] / np.maximum(seen[CHANGES], 1), full) * gain / full
        )


def _inverse_root(squares: np.ndarray, otherwise: np.ndarray | float) -> np.ndarray:
    return np.where(squares > 1e-60, np.maximum(squares, 1e-60) ** -0.5, otherwise)
