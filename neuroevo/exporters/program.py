"""A model as plain arrays, with all that has no effect gone: what exports, formulas and drawings are made from."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from neuroevo.data.features import Category, Date, Flag, Number, Recipe, Scale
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
class Curves:
    """The units of a network's input layer that read one feature, a column for each."""

    feature: Feature
    knots: np.ndarray
    """Scaled values, between which `values` are interpolated. Empty for a category, or where there is no curve."""
    values: np.ndarray
    """A row for each knot or, for a category, for any other level and then for each known one."""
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
    trending: list[Feature]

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
        trending = [feature for feature in features if feature.trends]
        genomes = (tidy(genome.scaled(factor), model.grid) for genome, factor in model.parts if factor)
        return cls(
            model, [(_curves(g, model.grid, features), Layers.of(g, heard_units(g, 0))) for g in genomes], trending
        )

    @property
    def features(self) -> list[Feature]:
        """Those that are read, in the order of their columns."""
        order = {column: position for position, column in enumerate(self.model.encoder.columns)}
        read = dict.fromkeys(curve.feature for curves, _ in self.networks for curve in curves)
        read |= dict.fromkeys(self.trending)
        return sorted(read, key=lambda feature: order[feature.column])

    @property
    def columns(self) -> dict[str, str]:
        """Each column that is read, as `number`, `date` or `text`."""
        kinds = {"number": "number", **dict.fromkeys(("flag", "category", "word"), "text")}
        return {feature.column: kinds.get(feature.kind, "date") for feature in self.features}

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


def _curves(genome: Genome, grid: Grid, features: list[Feature]) -> list[Curves]:
    curves = []
    for feature, kept in zip(genome.inputs, heard_units(genome, 0).reshape(-1, genome.channels), strict=True):
        knots, values, missing = embedding.points(genome, grid, feature, kept)
        direct = features[feature].kind != "category" and bool(kept[0])
        curves.append(Curves(features[feature], knots, values, missing, direct))
    return curves
