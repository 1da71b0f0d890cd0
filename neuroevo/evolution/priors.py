"""The ranges from which new networks and their training settings are drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from neuroevo.config.sections import MAX_WIDTH


@dataclass(frozen=True)
class Scale:
    """A positive number, drawn evenly in ratio. Mutation may leave the range by a factor of `_REACH`."""

    low: float
    high: float
    off: float = 0.0
    """The chance of being zero."""
    most: float | None = None

    def draw(self, rng: Generator) -> float:
        return 0.0 if rng.random() < self.off else float(self.low * (self.high / self.low) ** rng.random())

    def nudge(self, value: float, rng: Generator) -> float:
        if not value or rng.random() < self.off / 3:
            return self.draw(rng)
        moved = value * (self.high / self.low) ** rng.normal(0, 0.25)
        return float(np.clip(moved, self.low / _REACH, self.most or self.high * _REACH))


@dataclass(frozen=True)
class Choice:
    """One of some options, of which a repeated one is likelier."""

    options: Sequence[Any]

    def draw(self, rng: Generator) -> Any:
        return self.options[int(rng.integers(len(self.options)))]

    def nudge(self, value: Any, rng: Generator) -> Any:
        return self.draw(rng)


_REACH = 4
MAX_EPOCHS = 10_000
Prior = Mapping[str, Scale | Choice]
Design = dict[str, Any]
"""The arguments from which `Space.build` makes a genome. They are not kept: only genomes are inherited."""

ACCURATE: Prior = {
    "depth": Choice((0, *[1] * 5, *[2] * 6, *[3] * 4, 4)),
    "width": Scale(20, 220, most=MAX_WIDTH),
    "activation": Choice(("smooth_relu", "smooth_relu", "smooth_relu", "relu", "relu", "sin")),
    "skip": Choice((False, True)),
    "bins": Scale(8, 256, off=0.06, most=256),
    "channels": Choice((1, 2, 4, 4, 8, 8)),
    "curve_start": Choice((0.0, 1.0, 1.0)),
    "epochs": Scale(15, 250, most=MAX_EPOCHS),
    "batch": Choice((64, 64, 128, 128, 256)),
    "rate": Scale(0.005, 0.04),
    "curve_rate": Scale(1, 10),
    "decay": Scale(0.01, 0.6, off=0.2),
    "l1": Scale(3e-4, 0.02, off=0.5),
    "curve_l1": Scale(1e-3, 0.1, off=0.45),
    "dropout": Scale(0.03, 0.35, off=0.45, most=0.7),
    "input_dropout": Scale(0.02, 0.15, off=0.65, most=0.7),
    "noise": Scale(0.02, 0.25, off=0.35),
}
"""Networks that are drawn for their accuracy. The L1 penalties are in units of 1 / sqrt(rows), the noise of a mean."""

UNDISTURBED: Design = dict.fromkeys(("dropout", "input_dropout", "noise"), 0.0)
"""A small network has no weights to spare for these."""

UNRESTRAINED: Design = UNDISTURBED | dict.fromkeys(("decay", "l1", "curve_l1"), 0.0)
"""Nor has a student any noise to be held back from."""

SMALL: Prior = {
    **ACCURATE,
    "depth": Choice((0, 1, 1, 2, 2, 2, 3)),
    "width": Scale(12, 40),
    "activation": Choice(("smooth_relu", "relu", "tanh", "sin", "sin")),
    "bins": Scale(4, 32, off=0.15, most=256),
    "channels": Choice((1,)),
    "epochs": Scale(30, 300),
    "batch": Choice((64, 128)),
    "rate": Scale(0.015, 0.06),
    "curve_rate": Scale(0.5, 3),
    "decay": Scale(0.001, 0.03, off=0.5),
    "l1": Scale(3e-4, 0.03, off=0.3),
    "curve_l1": Scale(3e-4, 0.03, off=0.3),
    **{name: Choice((off,)) for name, off in UNDISTURBED.items()},
    "curve_start": Choice((0.0,)),
}
"""Networks that are drawn to be pruned."""

GRADIENT_FREE: Prior = {
    **SMALL,
    "depth": Choice((0, 1, 1)),
    "width": Scale(2, 8),
    "activation": Choice(("smooth_relu", "relu", "tanh")),
    "bins": Scale(2, 6, off=0.6),
}
"""Networks with few enough weights to be found without backpropagation."""

_PLAIN: Design = {"activation": "relu", "skip": False, "channels": 4, "curve_start": 1.0, "batch": 64, "rate": 0.015}
_PLAIN |= {"depth": 2, "width": 64.0, "epochs": 80.0, "curve_rate": 5.0, "decay": 0.05, "l1": 0.0, "curve_l1": 0.0}
INITIAL_POPULATION: tuple[Design, ...] = tuple(
    _PLAIN | UNDISTURBED | genes
    for genes in (
        # Nearly additive, with fine curves: for noisy targets.
        {"depth": 1, "width": 32.0, "skip": True, "bins": 256.0, "epochs": 30.0, "batch": 128, "curve_rate": 7.0}
        | {"l1": 0.003, "curve_l1": 0.01, "dropout": 0.05, "input_dropout": 0.02},
        # Sparse curves into a dense network: for thresholds.
        {"bins": 32.0, "curve_l1": 0.01, "dropout": 0.1, "noise": 0.05},
        # Deep, wide and periodic: for intricate boundaries.
        {
            "depth": 3,
            "width": 96.0,
            "activation": "sin",
            "bins": 16.0,
            "curve_rate": 2.0,
            "batch": 256,
            "dropout": 0.05,
        },
        # Narrow and sparse throughout: for a few interacting inputs among many.
        {"depth": 3, "width": 32.0, "bins": 24.0, "curve_rate": 2.0, "decay": 0.4, "l1": 0.002, "curve_l1": 0.05},
        # Free: for precise measurements.
        {
            "skip": True,
            "bins": 48.0,
            "rate": 0.012,
            "channels": 8,
            "width": 48.0,
            "activation": "smooth_relu",
            "curve_rate": 3.0,
            "batch": 128,
        },
    )
)
"""Five unlike networks that found the first restart, so that no search depends on lucky first draws."""

ADDITIVE: Design = _PLAIN | UNDISTURBED | {"depth": 0, "bins": 16.0, "curve_start": 0.0, "epochs": 20.0}
ADDITIVE |= {"rate": 0.03, "curve_rate": 1.0, "curve_l1": 0.01}
"""A curve of each input and no more. What it gets wrong shows which inputs are worth deriving."""

WIDE: Design = ADDITIVE | {"depth": 1, "width": 16.0, "bins": 0.0, "channels": 1, "epochs": 10.0, "batch": 128}
WIDE |= {"rate": 0.005, "decay": 3.0, "input_dropout": 0.5}
"""For hundreds of inputs that each tell a little, such as the counts of words."""

NARROW: Prior = {
    **SMALL,
    "depth": Choice((1, 1, 1, 2)),
    "width": Scale(1.5, 12),
    "activation": Choice(("tanh", "tanh", "tanh", "smooth_relu")),
    "skip": Choice((True, True, True, False)),
    "epochs": Scale(200, 800),
    "batch": Choice((32,)),
    "rate": Scale(0.02, 0.15),
    **dict.fromkeys(("bins", "decay", "l1", "curve_l1"), Choice((0.0,))),
}
"""Networks that may fit all but exactly. They seldom train well, but are so cheap that many can be tried for long."""


def draw(prior: Prior, rng: Generator) -> Design:
    return {name: values.draw(rng) for name, values in prior.items()}
