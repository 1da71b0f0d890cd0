"""The networks that a search may build, and what operators may know of the search that calls them."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

import numpy as np
from numpy.random import Generator

from neuroevo.config.sections import MAX_WIDTH, Search
from neuroevo.errors import InputError, did_you_mean
from neuroevo.evolution.individual import Individual
from neuroevo.evolution.priors import ACCURATE, Design, Prior
from neuroevo.network.activations import ACTIVATIONS
from neuroevo.network.compiled import Floats, f32
from neuroevo.network.derived import Column
from neuroevo.network.genome import Genome, Training, new_genome
from neuroevo.network.grid import Grid
from neuroevo.network.invariants import check_agent, check_genome
from neuroevo.network.memory import padded
from neuroevo.network.reshaping import with_width

Purpose = Literal["table", "truth table", "series", "agent"]
"""A truth table is judged on its training rows, and a series on later ones."""

HERITABLE = ("epochs", "batch", "rate", "curve_rate", "decay", "l1", "curve_l1", "dropout", "input_dropout", "noise")
"""The training settings that mutate. A trial derives the others."""
_PENALTIES = ("l1", "curve_l1")
_USUAL_ACTIVATIONS = ("smooth_relu", "relu", "tanh", "logistic", "identity")
_WIDE, _FIRST_LAYER = 256, 60_000
_FEWEST_STEPS, _USUAL_ROWS = 40, 2000
"""`epochs` are those of a table of this many rows. One four times as long gets half as many."""
_MOST_BATCH = 1 << 16
_TILED = 12
"""A wider layer is rounded to whole vectors, since the kernel computes those anyway."""


@dataclass(frozen=True, eq=False)
class Space:
    settings: Search = field(default_factory=Search)
    grid: Grid | None = None
    """None outside a search, where an operator knows of no inputs but those that a genome has."""
    outputs: Floats = field(default_factory=lambda: np.zeros(1, f32))
    """The best constant outputs, from which every network starts."""
    constant_loss: float = 1.0
    rows: int = _USUAL_ROWS
    """How many rows a network trains on."""
    purpose: Purpose = "table"
    operands: tuple[Column, ...] = ()
    """The features that inputs may be derived from."""

    def __post_init__(self) -> None:
        if unknown := [name for name in self.settings.activations if name not in ACTIVATIONS]:
            raise InputError(f"`search.activations` has {unknown[0]!r}. {did_you_mean(unknown[0], ACTIVATIONS)}")

    @property
    def activations(self) -> Sequence[str]:
        return self.settings.activations or _USUAL_ACTIVATIONS

    @property
    def has_curves(self) -> bool:
        return self.purpose != "agent" and "curves" not in self.settings.without

    @property
    def is_wide(self) -> bool:
        return self.grid is not None and self.grid.features > _WIDE

    @property
    def has_finals(self) -> bool:
        """Whether an individual that does well gets a network that has also learnt its validation rows."""
        return self.purpose == "table" and self.settings.backprop is True

    def build(self, design: Design, rng: Generator) -> Genome:
        """Return an untrained network. It reads all features, unless the design names some `inputs`."""
        assert self.grid is not None
        inputs = np.array(design.get("inputs") or range(self.grid.features), int)
        depth = int(np.clip(design["depth"], *self.settings.hidden_layers))
        channels, bins = self.embedding(len(inputs), design["channels"] if depth else 1, design["bins"])
        return new_genome(
            self.grid,
            self.outputs,
            rng,
            hidden=[self.width(design["width"], len(inputs), channels)] * depth,
            activations=[design["activation"]] * depth,
            inputs=inputs,
            bins=bins,
            channels=channels,
            skip=design["skip"],
            training=self.training(design, Training(curve_start=design["curve_start"], derive=design.get("derive", 0))),
        )

    def design_of(self, genome: Genome) -> Design:
        """Return the design that is nearest to a genome, which may be one for other features."""
        shape = {"depth": genome.depth, "width": max(genome.hidden, default=1), "channels": genome.channels}
        shape |= {
            "bins": int(np.bincount(genome.features).max(initial=1)) - 1,
            "skip": (0, genome.depth + 1) in genome.links,
        }
        kinds = {"activation": (*genome.activations, "tanh")[0], "curve_start": genome.training.curve_start}
        return {**self.settings_of(genome.training), **shape, **kinds}

    def embedding(self, inputs: int, channels: int, bins: float) -> tuple[int, int]:
        """Return the channels and bins to use. On a very wide table, many would fill the memory and overfit."""
        if inputs > _WIDE:
            most = _FIRST_LAYER / (8 * inputs)
            channels, bins = min(channels, max(4 * _WIDE // inputs, 1)), min(bins, most * (most >= 3))
        return channels, round(bins) * self.has_curves

    def width(self, wanted: float, inputs: int, channels: int) -> int:
        """Return the width to use for a layer of a network with such an input layer."""
        wanted = min(wanted, max(_FIRST_LAYER / (inputs * channels), 4)) if inputs > _WIDE else wanted
        return int(np.clip(padded(round(wanted) - 7) if wanted > _TILED else round(wanted), *self.settings.width))

    def training(self, settings: Design, base: Training) -> Training:
        """Return `base` with settings in the units of the priors, and the steps that follow from them."""
        values: dict[str, Any] = {name: settings[name] for name in HERITABLE}
        values |= {name: values[name] / self.rows**0.5 for name in _PENALTIES}
        return self.scheduled(replace(base, **values))

    def settings_of(self, training: Training) -> Design:
        """Undo `training`."""
        return {name: getattr(training, name) * (self.rows**0.5 if name in _PENALTIES else 1) for name in HERITABLE}

    def scheduled(self, training: Training) -> Training:
        """Return the settings with the steps that their epochs ask for, and no pruning."""
        batch = min(training.batch, padded(self.rows, 4))
        steps = max(_FEWEST_STEPS, round(training.epochs * (_USUAL_ROWS * self.rows) ** 0.5 / batch))
        return replace(training, batch=batch, steps=steps, size=0)

    def has_room_for(self, genome: Genome) -> bool:
        fewest, most = self.settings.hidden_layers
        has_weights = self.purpose != "agent" or not np.isnan(genome.vector()).all()
        return fewest <= genome.depth <= most and has_weights

    def conformed(self, genome: Genome, rng: Generator) -> Genome:
        """Return the nearest genome whose widths, activations and links the settings allow."""
        settings = self.settings
        for layer, width in enumerate(genome.hidden, 1):
            genome = with_width(genome, layer, min(max(width, settings.width[0]), settings.width[1]), rng)
        if (allowed := settings.activations) and not set(genome.activations) <= set(allowed):
            other = allowed[rng.integers(len(allowed))]
            genome = replace(
                genome, activations=tuple(name if name in allowed else other for name in genome.activations)
            )
        if not settings.skip:
            genome = replace(genome, links={link: w for link, w in genome.links.items() if link[1] <= link[0] + 1})
        return genome

    def check(self, genome: Genome, parent: Genome) -> None:
        """Raise a `ValueError` unless the genome is safe to tune."""
        if parent.scaling is None:
            check_genome(genome, self.grid, len(self.outputs))  # type: ignore[arg-type]
        else:
            check_agent(genome, genome.scaling)  # type: ignore[arg-type]
            if (genome.widths[0], genome.widths[-1]) != (parent.widths[0], parent.widths[-1]):
                raise ValueError("an agent's inputs and outputs cannot change")
        for setting in fields(training := genome.training):
            value, is_count = getattr(training, setting.name), setting.type is int
            least = setting.name in ("batch", "steps", "episodes")
            most = 0.99 if setting.name.endswith("dropout") else _MOST_BATCH if setting.name == "batch" else math.inf
            if not (least <= value < most and (isinstance(value, int | np.integer) or not is_count)):
                raise ValueError(f"its training has {setting.name}={value!r}")
        if max(genome.hidden, default=0) > 8 * MAX_WIDTH:
            raise ValueError("a layer is far wider than the limit")


@dataclass(frozen=True, eq=False)
class Context:
    """A toolbox's functions have fixed arguments, so the stock ones find the rest here."""

    space: Space = field(default_factory=Space)
    rng: Generator = field(default_factory=np.random.default_rng)
    elites: Sequence[Individual] = ()
    trial_budget: float = math.inf
    """The most work that one fold's training may take."""
    odds: Callable[[Individual], float] = lambda individual: 1.0
    mate_odds: Callable[[Individual], float] | None = None
    prior: Prior = field(default_factory=lambda: ACCURATE)

    @contextmanager
    def active(self) -> Iterator[None]:
        token = _CONTEXT.set(self)
        try:
            yield
        finally:
            _CONTEXT.reset(token)


_CONTEXT: ContextVar[Context] = ContextVar("context")


def current() -> Context:
    """Return the context of the search that is calling, or the defaults outside one."""
    return _CONTEXT.get(None) or Context()
