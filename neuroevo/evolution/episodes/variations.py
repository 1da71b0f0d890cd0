"""How the next lineage begins: afresh, or from a network that earlier ones found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from neuroevo.evolution.constants import CONSTANTS
from neuroevo.evolution.individual import Individual
from neuroevo.evolution.operators import add_biases, add_recurrence
from neuroevo.evolution.search import Plan
from neuroevo.network.compiled import f32
from neuroevo.network.genome import ABSENT, Genome, new_genome
from neuroevo.network.grid import Grid
from neuroevo.network.scaling import Scaling, Seen

GROWTH = ("add_biases", "add_units", "add_layer", "add_connections", "add_recurrence")
PRUNING = ("remove_connections", "remove_connections", "remove_units", "remove_layer")
RESHAPING = ("change_activation", "perturb_weights")
_CHAMPION_ODDS = 0.7


@dataclass(frozen=True)
class Shape:
    """What the networks of a task take and give."""

    inputs: int
    outputs: int
    recurrent: bool
    raw: bool = False
    """Whether the inputs are in their own units, and nobody has weighed them against each other."""

    @cached_property
    def grid(self) -> Grid:
        return Grid.plain(self.inputs)

    def blank(self, hidden: Sequence[int], scaling: Scaling, rng: Generator) -> Genome:
        """Return a network of zeros, without biases, whose outputs also read the inputs directly."""
        channels, outputs, activations = 1 + self.recurrent, np.zeros(self.outputs, f32), ["tanh"] * len(hidden)
        genome = new_genome(
            self.grid, outputs, rng, hidden=hidden, activations=activations, channels=channels, skip=bool(hidden)
        )
        genome = genome.map_links(lambda _, weights: np.zeros_like(weights))
        biases = tuple(ABSENT * bias for bias in genome.biases)
        return replace(genome, increments=ABSENT * genome.increments, biases=biases, scaling=scaling)

    def needs_scaling(self, seen: Seen) -> bool:
        """Whether the inputs have turned out to be of no use as they come."""
        gains = Scaling.of(seen, fully=self.raw).gain
        return bool(seen.any()) and (self.recurrent or np.abs(np.log(gains)).max() > 1)


@dataclass(frozen=True)
class Planner:
    shape: Shape
    hidden_layers: tuple[int, int]
    noisy: bool
    front: list[Individual]
    seen: Seen
    born: int
    """How many lineages there have been. Restarts grow larger with it."""
    custom: Sequence[str]
    rng: Generator

    def plan(self) -> Plan:
        if self.born < 2 or not self.front:
            return Plan("minimal", lambda: self.minimal(biased=self.born == 1))
        if self.born == 2 and self.custom:
            return self.child(self.custom)
        champion = self.front[-1]
        plans, shares = zip(
            (Plan("minimal", self.minimal), 1.5 / self.born**2),  # The first failures say little about the topology.
            (Plan("restart", self.restart), 1.5 / self.born**2 + 0.4),
            # More effort sees further through noise and ruggedness.
            (Plan("retune", odds=lambda one: one.id == champion.id, mates=False), 0.36 if self.noisy else 0.12),
            (self.child(GROWTH), 0.3),
            (self.child(PRUNING), 0.12),
            (self.child(RESHAPING), 0.06),
            (self.child(self.custom), CONSTANTS.custom_share * bool(self.custom)),
            strict=True,
        )
        return plans[self.rng.choice(len(plans), p=np.divide(shares, sum(shares)))]

    def minimal(self, *, biased: bool = False) -> Genome:
        """The smallest network that the settings allow."""
        genome = self.shape.blank([2] * self.hidden_layers[0], Scaling.of(self.seen, fully=self.shape.raw), self.rng)
        return add_biases(genome, self.rng) if biased else genome

    def restart(self) -> Genome:
        rng, (fewest, most) = self.rng, self.hidden_layers
        depth = min(max(fewest, int(rng.random() > 0.25)), most)
        width = int(min(2 + 0.15 * self.born, 16) ** rng.random() + rng.random() * (self.born > 8))
        biased, fully = rng.random() < (0.9 if depth else 0.5), rng.random() < (0.9 if self.shape.raw else 0.6)
        genome = self.shape.blank([width] * depth, Scaling.of(self.seen, fully=fully, centred=fully and biased), rng)
        genome = add_biases(genome, rng) if biased else genome
        return add_recurrence(genome, rng) if rng.random() < 0.7 else genome

    def child(self, mutations: Sequence[str]) -> Plan:
        """One of the front, mostly the champion, after one of these mutations."""
        odds = {one.id: (1 - _CHAMPION_ODDS) / len(self.front) for one in self.front}
        odds[self.front[-1].id] += _CHAMPION_ODDS
        return Plan("unchanged", odds=lambda one: odds.get(one.id, 0), mutations=lambda _: [mutations])
