"""A model as plain arrays, with all that has no effect gone: what exports, formulas and drawings are made from."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from neuroevo.data.features import Category, Date, Flag, Number, Recipe, Scale
from neuroevo.network.derived import CLIP, Derived, Term
from neuroevo.network.genome import Genome, Link, dense
from neuroevo.network.grid import Grid
from neuroevo.network.layers import embedding
from neuroevo.network.surgery import heard_units, tidy
from neuroevo.tasks.table.model import Model


class Trend(NamedTuple):
    """Between `edge` and `limit`, in a column's own units, the output grows by the excess over `edge` times
    `slope + gain * output`."""

    edge: float
    limit: float
    slope: float
    gain: float


@dataclass(frozen=True, eq=False)
class Feature:
    """One number that is made of a column."""

    name: str
    column: str
    kind: str
    """`number`, `flag`, `category`, `word`, or a part of a date: `time`, `month`, `weekday` or `hour`."""
    scale: Scale | None
    levels: tuple[str, ...] = ()
    """Those of a flag or a category, or the one word."""
    trends: tuple[Trend, ...] = ()

    @property
    def edges(self) -> tuple[float, float]:
        """The least and the most that the networks read, in the column's own units."""
        ends = {trend.limit > trend.edge: trend.edge for trend in self.trends}
        return ends.get(False, -math.inf), ends.get(True, math.inf)


@dataclass(frozen=True, eq=False)
class DerivedFeature:
    """A term in the table's features, on the scale at which some networks read it."""

    term: Term
    scale: Scale | None
    """None for a cross, as for a category."""


@dataclass(frozen=True, eq=False)
class Curves:
    """The units of a network's input layer that read one feature, a column for each."""

    feature: Feature | DerivedFeature
    knots: np.ndarray
    """Scaled values, between which `values` are interpolated. Empty for a category, or where there is no curve."""
    values: np.ndarray
    """A row for each knot or, for a category, for any other level and then for each known one.
    A cross has one for each pair of those."""
    missing: np.ndarray
    direct: bool
    """Whether the scaled value itself is added to the first unit."""

    @property
    def units(self) -> int:
        return len(self.missing)


@dataclass(frozen=True, eq=False)
class Layers:
    """Dense weights, with zeros for the absent ones."""

    links: dict[Link, np.ndarray]
    biases: tuple[np.ndarray, ...]
    activations: tuple[str, ...]

    @classmethod
    def of(cls, genome: Genome, inputs: np.ndarray | slice = slice(None)) -> Layers:
        """`inputs` marks the units of the input layer to keep."""
        links = {link: dense(w if link[0] else w[inputs]) for link, w in sorted(genome.links.items())}
        return cls(links, tuple(map(dense, genome.biases)), genome.activations)

    @property
    def widths(self) -> tuple[int, ...]:
        return (len(self.links[0, 1]), *map(len, self.biases))

    def into(self, layer: int) -> dict[int, np.ndarray]:
        """Return the weights that feed a layer, by their source."""
        return {
            source: weights for (source, target), weights in self.links.items() if target == layer and weights.any()
        }


@dataclass(frozen=True, eq=False)
class Program:
    """The outputs of networks and trends are summed. They are an amount less `mean` over `scale`, or log odds."""

    model: Model
    networks: list[tuple[list[Curves], Layers]]
    table: list[Feature]
    """All the table's features, read or not, as the columns of a term number them."""

    @classmethod
    def of(cls, model: Model) -> Program:
        features = [
            feature for column, recipe in model.encoder.recipes.items() for feature in _features(column, recipe)
        ]
        for index, edge, limit, slope, gain in zip(
            *(array.tolist() for array in vars(model.trend).values()), strict=True
        ):
            centre, spread, _ = (feature := features[index]).scale or Scale(0, 1)
            trend = Trend(centre + spread * edge, centre + spread * limit, slope / spread, gain / spread)
            features[index] = replace(feature, trends=(*feature.trends, trend))
        networks, shared = [], dict[str, DerivedFeature]()
        for genome in (tidy(genome.scaled(factor), model.grid) for genome, factor in model.parts if factor):
            inputs = [*(features[i] for i in genome.plain_inputs), *(_derived(one, shared) for one in genome.derived)]
            networks.append((_curves(genome, model.grid, inputs), Layers.of(genome, heard_units(genome, 0))))
        return cls(model, networks, features)

    @cached_property
    def trending(self) -> list[Feature]:
        return [feature for feature in self.table if feature.trends]

    @cached_property
    def inputs(self) -> list[Feature | DerivedFeature]:
        """What the networks' curves read."""
        return list(dict.fromkeys(curve.feature for curves, _ in self.networks for curve in curves))

    @cached_property
    def derived(self) -> list[DerivedFeature]:
        return [feature for feature in self.inputs if isinstance(feature, DerivedFeature)]

    @cached_property
    def features(self) -> list[Feature]:
        """The table's features that are read, as they are or in a term, in the order of their columns."""
        operands = (self.table[column.feature] for one in self.derived for column in one.term.columns)
        read = {*self.inputs, *self.trending, *operands}
        return [feature for feature in self.table if feature in read]

    @property
    def columns(self) -> dict[str, str]:
        """Each column that is read, as `number`, `date` or `text`."""
        kinds = {"number": "number", **dict.fromkeys(("flag", "category", "word"), "text")}
        return {feature.column: kinds.get(feature.kind, "date") for feature in self.features}

    def name(self, feature: Feature | DerivedFeature) -> str:
        """Return what people call a feature, such as `price / carat`."""
        return feature.name if isinstance(feature, Feature) else feature.term.name([one.name for one in self.table])

    @property
    def offsets(self) -> np.ndarray:
        return np.zeros(self.model.networks[0].genome.widths[-1]) + self.model.offset


def _features(column: str, recipe: Recipe) -> list[Feature]:
    names = recipe.names(column)
    if isinstance(recipe, Number):
        return [Feature(names[0], column, "number", recipe.scale)]
    if isinstance(recipe, Flag):
        return [Feature(names[0], column, "flag", recipe.scale, recipe.levels)]
    if isinstance(recipe, Category):
        return [Feature(names[0], column, "category", None, recipe.levels)]
    parts = zip(names, recipe.scales.items(), strict=True)
    if isinstance(recipe, Date):
        return [Feature(name, column, part, scale) for name, (part, scale) in parts]
    return [Feature(name, column, "word", scale, (word,)) for name, (word, scale) in parts]


def _derived(one: Derived, shared: dict[str, DerivedFeature]) -> DerivedFeature:
    """Return the one in `shared` that computes the same, which is added if there is none."""
    feature = DerivedFeature(one.term, None if one.term.levels else Scale(one.centre, one.spread, CLIP))
    return shared.setdefault(repr(feature), feature)  # Equal terms may differ in what they take for zero.


def _curves(genome: Genome, grid: Grid, inputs: list[Feature | DerivedFeature]) -> list[Curves]:
    curves, heard = [], heard_units(genome, 0).reshape(-1, genome.channels)
    for number, feature, kept in zip(genome.inputs, inputs, heard, strict=True):
        knots, values, missing = embedding.points(genome, grid, number, kept)
        curves.append(Curves(feature, knots, values, missing, feature.scale is not None and bool(kept[0])))
    return curves
