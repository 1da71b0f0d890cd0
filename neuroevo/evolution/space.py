"""The space that is searched: the genes from which an untrained network is built, and their variation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.random import Generator

from neuroevo.config.sections import Search
from neuroevo.evolution.operators import MAX_WIDTH
from neuroevo.network.compiled import Floats
from neuroevo.network.genome import Genome, Training, new_genome
from neuroevo.network.grid import Grid
from neuroevo.network.layout import padded

Genes = dict[str, Any]
Purpose = Literal["table", "truth table", "series"]
"""A truth table is judged on its training rows, and a series on later ones."""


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

ACCURATE: Prior = {
    "depth": Choice((0, *[1] * 5, *[2] * 6, *[3] * 4, 4)),
    "width": Scale(20, 220, most=MAX_WIDTH),
    "activation": Choice(("smooth_relu", "smooth_relu", "relu", "relu", "tanh")),
    "skip": Choice((False, True)),
    "bins": Scale(8, 200, off=0.06, most=256),
    "channels": Choice((1, 2, 3, 4, 4, 8)),
    "curve_start": Choice((0.0, 1.0, 1.0)),
    "epochs": Scale(15, 250, most=MAX_EPOCHS),
    "batch": Choice((64, 64, 128, 128, 256)),
    "rate": Scale(0.005, 0.04),
    "curve_rate": Scale(1, 10),
    "decay": Scale(0.01, 0.6, off=0.2),
    "l1": Scale(3e-4, 0.02, off=0.5),
    "curve_l1": Scale(1e-3, 0.1, off=0.45),
    "dropout": Scale(0.03, 0.35, off=0.45, most=0.7),
    "input_dropout": Scale(0.02, 0.15, off=0.55, most=0.7),
    "noise": Scale(0.02, 0.25, off=0.35),
}
"""Networks that are drawn for their accuracy. The L1 penalties are in units of 1 / sqrt(rows), the noise of a mean."""

UNDISTURBED: Genes = dict.fromkeys(("dropout", "input_dropout", "noise"), 0.0)
"""A small network has no weights to spare for these."""

SHAPE = ("depth", "width", "activation", "skip", "bins", "channels", "curve_start")
"""The genes that a network with inherited weights cannot change."""

SMALL: Prior = {
    **ACCURATE,
    "depth": Choice((0, 1, 1, 2, 2, 2, 3)),
    "width": Scale(8, 32),
    "activation": Choice(("smooth_relu", "relu", "tanh")),
    "bins": Scale(4, 32, off=0.15, most=256),
    "channels": Choice((1,)),
    "epochs": Scale(30, 300),
    "batch": Choice((64, 128)),
    "rate": Scale(0.01, 0.05),
    "curve_rate": Scale(0.5, 3),
    "decay": Scale(0.001, 0.03, off=0.5),
    "l1": Scale(3e-4, 0.03, off=0.3),
    "curve_l1": Scale(3e-4, 0.03, off=0.3),
    **{name: Choice((off,)) for name, off in UNDISTURBED.items()},
    "curve_start": Choice((0.0,)),
}
"""Networks that are drawn to be pruned."""

GRADIENT_FREE: Prior = {**SMALL, "depth": Choice((0, 1, 1)), "width": Scale(2, 8), "bins": Scale(2, 6, off=0.6)}
"""Networks with few enough weights to be found without backpropagation."""

_PLAIN: Genes = {"activation": "relu", "skip": False, "channels": 4, "curve_start": 1.0, "batch": 64, "rate": 0.015}
_PLAIN |= {"depth": 2, "width": 64.0, "epochs": 80.0, "curve_rate": 5.0, "decay": 0.05, "l1": 0.0, "curve_l1": 0.0}
INITIAL_POPULATION: tuple[Genes, ...] = tuple(
    _PLAIN | UNDISTURBED | genes
    for genes in (
        # Nearly additive, with fine curves: for noisy targets.
        {"depth": 1, "width": 32.0, "skip": True, "bins": 128.0, "channels": 2, "epochs": 25.0, "input_dropout": 0.07},
        # Sparse curves into a dense network: for thresholds.
        {"bins": 32.0, "curve_l1": 0.01, "dropout": 0.1, "noise": 0.05},
        # Deep, wide and smooth: for intricate boundaries.
        {"depth": 3, "width": 128.0, "bins": 16.0, "curve_rate": 1.5, "batch": 128, "dropout": 0.05, "noise": 0.2},
        # Narrow and sparse throughout: for a few interacting inputs among many.
        {"depth": 3, "width": 32.0, "bins": 24.0, "curve_rate": 2.0, "decay": 0.4, "l1": 0.002, "curve_l1": 0.05},
        # Free: for precise measurements.
        {"skip": True, "bins": 48.0, "rate": 0.008},
    )
)
"""Five unlike networks that found the first restart, so that no search depends on lucky first draws."""

_WIDE, _FIRST_LAYER = 256, 60_000
_MIN_STEPS = 40
_USUAL_ROWS = 2000
"""`epochs` are those of a table of this many rows. One four times as long gets half as many."""


def deepest(size: int) -> int:
    """Return the most hidden layers that a network of this size has the weights for. Pruning would sever more."""
    return int(np.searchsorted((7, 25, 80, 250), size))


def suited(genes: Genes, size: int) -> Genes:
    """Return genes with no more layers or units than pruning to `size` would leave a use for. 0 is any size."""
    return genes | {"depth": min(genes["depth"], deepest(size)), "width": min(genes["width"], size)} if size else genes


@dataclass(frozen=True, eq=False)
class Space:
    """The networks that a search may build for one table."""

    settings: Search
    grid: Grid
    outputs: Floats
    """The best constant outputs, from which every network starts."""
    constant_loss: float
    rows: int
    """How many rows a network trains on."""
    purpose: Purpose = "table"

    def draw(self, prior: Prior, rng: Generator) -> Genes:
        return {name: gene.draw(rng) for name, gene in prior.items()}

    def mutate(self, genes: Genes, prior: Prior, rng: Generator, changes: float = 5) -> Genes:
        """Change some genes: `changes` of them, on average."""
        changed = rng.random(len(prior)) < changes / len(prior)
        pairs = zip(prior.items(), changed, strict=True)
        return genes | {name: gene.nudge(genes[name], rng) for (name, gene), change in pairs if change}

    def cross(self, genes: Genes, mate: Genes, rng: Generator) -> Genes:
        """Take each gene from either parent."""
        return {name: (genes if rng.random() < 0.5 else mate).get(name) for name in genes}

    def allows(self, genome: Genome) -> bool:
        low, high = self.settings.hidden_layers
        return low <= genome.depth <= high

    def build(self, genes: Genes, rng: Generator) -> Genome:
        """The gene `inputs`, which is never drawn or mutated, names the features to read if not all."""
        genes, (low, high) = self._slimmed(genes), self.settings.hidden_layers
        depth = min(max(genes["depth"], low), high)
        width = padded(round(genes["width"]) - 7) if genes["width"] > 12 else max(1, round(genes["width"]))
        return new_genome(
            self.grid,
            self.outputs,
            rng,
            hidden=[width] * depth,
            activations=[genes["activation"]] * depth,
            inputs=np.array(genes["inputs"]) if genes.get("inputs") else None,
            bins=0 if "curves" in self.settings.without else round(genes["bins"]),
            channels=genes["channels"] if depth else 1,
            skip=genes["skip"],
            training=self.training(genes),
        )

    def _slimmed(self, genes: Genes) -> Genes:
        """On a very wide table, the first layer and the curves would fill the memory and learn the rows by heart."""
        if (features := len(genes.get("inputs") or range(self.grid.features))) <= _WIDE:
            return genes
        channels = min(genes["channels"], max(4 * _WIDE // features, 1))
        width, bins = max(_FIRST_LAYER / (features * channels), 4), _FIRST_LAYER / (8 * features)
        return genes | {
            "channels": channels,
            "width": min(genes["width"], width),
            "bins": min(genes["bins"], bins * (bins >= 3)),
        }

    def training(self, genes: Genes) -> Training:
        batch = min(genes["batch"], padded(self.rows, 4))
        return Training(
            steps=max(_MIN_STEPS, round(genes["epochs"] * (_USUAL_ROWS * self.rows) ** 0.5 / batch)),
            batch=batch,
            l1=genes["l1"] / self.rows**0.5,
            curve_l1=genes["curve_l1"] / self.rows**0.5,
            **{
                name: genes[name]
                for name in ("rate", "curve_rate", "decay", "dropout", "noise", "input_dropout", "curve_start")
            },
        )
