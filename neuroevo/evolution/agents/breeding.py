"""How the next lineage begins: afresh, or from a network that earlier ones found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from neuroevo.config.sections import Search
from neuroevo.evolution import operators
from neuroevo.evolution.agents.jobs import AgentIndividual
from neuroevo.evolution.agents.lineage import Lineage
from neuroevo.evolution.normal import Normal
from neuroevo.network.compiled import f32
from neuroevo.network.genome import ABSENT, Genome, dense, new_genome
from neuroevo.network.grid import Grid
from neuroevo.network.scaling import Scaling, Seen
from neuroevo.network.surgery import heard_units, keep_units

_MOST_TUNED = 256
"""A generation costs the cube of the weights, so a larger network tunes a random part of itself at a time."""
_MOST_OFFSPRING, _MOST_EPISODES = 96, 16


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

    def blank(self, hidden: Sequence[int], rng: Generator) -> Genome:
        """Return a network of zeros, without biases, whose outputs also read the inputs directly."""
        channels, outputs, activations = 1 + self.recurrent, np.zeros(self.outputs, f32), ["tanh"] * len(hidden)
        genome = new_genome(
            self.grid, outputs, rng, hidden=hidden, activations=activations, channels=channels, skip=bool(hidden)
        )
        genome = genome.map_links(lambda _, weights: np.zeros_like(weights))
        return replace(
            genome, increments=ABSENT * genome.increments, biases=tuple(ABSENT * bias for bias in genome.biases)
        )


def add_biases(genome: Genome, grid: Grid, rng: Generator) -> Genome:
    """Give every unit a bias. They start off, since they slow the search wherever a task is symmetric."""
    return replace(genome, biases=tuple(map(dense, genome.biases)))


def add_small_layer(genome: Genome, grid: Grid, rng: Generator) -> Genome:
    """Add a last hidden layer of one unit, or of a few if the layer before it is wide."""
    grown = operators.with_layer(genome, 1 + int(rng.integers(1 + genome.widths[-2] // 4)), rng)
    return add_biases(grown, grid, rng)


def add_recurrence(genome: Genome, grid: Grid, rng: Generator) -> Genome:
    """Let a layer read itself, or a later one, as it was a step ago."""
    target = int(rng.integers(genome.depth + 1)) + 1
    source = target if rng.random() < 0.7 else int(rng.integers(target, genome.depth + 2))
    fresh = np.zeros((genome.widths[source], genome.widths[target]), f32)
    return replace(genome, links={(source, target): fresh} | genome.links)


def add_connections(genome: Genome, grid: Grid, rng: Generator) -> Genome:
    return replace(operators.add_connections(genome, grid, rng), increments=genome.increments)


def remove_connections(genome: Genome, grid: Grid, rng: Generator) -> Genome:
    """Prune the weakest connections, and the units that then feed nothing."""
    genome = operators.remove_connections(genome, grid, rng)
    for layer in range(genome.depth, 0, -1):
        if (heard := heard_units(genome, layer)).any():
            genome = keep_units(genome, layer, heard)
    return genome


GROWTH = (add_biases, operators.add_units, add_small_layer, add_connections, add_recurrence)
PRUNING = (remove_connections, remove_connections, operators.remove_units, operators.remove_layer)
RESHAPING = (operators.change_activation, operators.perturb_weights)


@dataclass(frozen=True)
class MatingPool:
    shape: Shape
    settings: Search
    noisy: bool
    front: list[AgentIndividual]
    population: list[AgentIndividual]
    seen: Seen
    born: int
    """How many lineages there have been. Restarts grow larger with it."""
    rng: Generator

    def lineage(self) -> Lineage:
        if self.born < 1 or not self.front:
            return self.minimal()
        if self.born == 1:
            return self.minimal(biased=True)
        variations: dict[Callable[[], Lineage | None], float] = {
            self.minimal: 1.5 / self.born**2,  # The first failures say little about the topology.
            self.restart: 1.5 / self.born**2 + 0.4,
            lambda: self.child(GROWTH): 0.3,
            self.retune: 0.36 if self.noisy else 0.12,
            lambda: self.child(PRUNING): 0.12,
            lambda: self.child(RESHAPING): 0.03,
            self.cross: 0.03,
        }
        probabilities = np.array(list(variations.values()))
        for _ in range(20):
            if lineage := list(variations)[self.rng.choice(len(variations), p=probabilities / probabilities.sum())]():
                return lineage
        return self.minimal()

    def minimal(self, *, biased: bool = False) -> Lineage:
        """The smallest network that the settings allow."""
        genome = self.shape.blank([2] * self.settings.hidden_layers[0], self.rng)
        genome = add_biases(genome, self.shape.grid, self.rng) if biased else genome
        lineage = self._start("minimal", genome, Scaling.of(self.seen, fully=self.shape.raw))
        return replace(lineage, blind=not self.seen.any())

    def needs_scaling(self) -> bool:
        """Whether the inputs have turned out to be of no use as they come."""
        gains = Scaling.of(self.seen, fully=self.shape.raw).gain
        return bool(self.seen.any()) and (self.shape.recurrent or np.abs(np.log(gains)).max() > 1)

    def restart(self) -> Lineage:
        fewest, most = self.settings.hidden_layers
        depth = min(max(fewest, int(self.rng.random() > 0.25)), most)
        width = int(min(2 + 0.15 * self.born, 16) ** self.rng.random() + self.rng.random() * (self.born > 8))
        genome = self.shape.blank([width] * depth, self.rng)
        if biased := self.rng.random() < (0.9 if depth else 0.5):
            genome = add_biases(genome, self.shape.grid, self.rng)
        if self.shape.recurrent and self.rng.random() < 0.7:
            genome = add_recurrence(genome, self.shape.grid, self.rng)
        fully = self.rng.random() < (0.9 if self.shape.raw else 0.6)
        return self._start("restart", genome, Scaling.of(self.seen, fully=fully, centred=fully and biased))

    def child(self, choices: Sequence[operators.Operator]) -> Lineage | None:
        operator, parent = choices[int(self.rng.integers(len(choices)))], self._parent()
        if operator is add_recurrence and not self.shape.recurrent:
            return None
        genome = operator(parent.genome, self.shape.grid, self.rng)
        fewest, most = self.settings.hidden_layers
        same = np.array_equal(genome.vector(), parent.genome.vector(), equal_nan=True)
        same &= genome.activations == parent.genome.activations
        if same or np.isnan(genome.vector()).all() or not fewest <= genome.depth <= most:
            return None
        return self._start(operator.__name__, genome, parent.scaling, parent)

    def retune(self) -> Lineage:
        """Go on from the champion with more effort, which sees further through noise and ruggedness."""
        champion = self.front[-1]
        lineage = replace(self._start("retune", champion.genome, champion.scaling, champion), baseline=champion.fitness)
        if self.noisy and champion.episodes**2 < champion.offspring:
            return replace(lineage, episodes=min(2 * champion.episodes, _MOST_EPISODES))
        return replace(lineage, offspring=min(2 * champion.offspring, _MOST_OFFSPRING))

    def cross(self) -> Lineage | None:
        parent = self._parent()
        mates = [
            other
            for other in self.population
            if other.number != parent.number
            and operators.same_shape(parent.genome, other.genome)
            and np.array_equal(parent.scaling.gain, other.scaling.gain)
        ]
        if not mates:
            return None
        genome = operators.cross_weights(parent.genome, mates[self.rng.integers(len(mates))].genome, self.rng)
        return self._start("cross_weights", genome, parent.scaling, parent)

    def _parent(self) -> AgentIndividual:
        return self.front[-1] if self.rng.random() < 0.7 else self.front[self.rng.integers(len(self.front))]

    def _start(self, operator: str, genome: Genome, scaling: Scaling, parent: AgentIndividual | None = None) -> Lineage:
        weights = genome.vector()
        free = self.rng.permutation(np.flatnonzero(~np.isnan(weights)))
        free = free[np.argsort(-np.abs(weights[free]), kind="stable")]
        if limit := self.settings.max_parameters:
            weights[free[limit:]], free = ABSENT, free[:limit]
        tuned = np.sort(self.rng.permutation(free)[:_MOST_TUNED])
        deviation = 3 ** self.rng.random() if self.born else 1.0
        if parent and weights[tuned].any():
            typical = np.sqrt(np.mean(np.square(weights[tuned])))
            deviation = min(typical, 100) * np.exp(self.rng.uniform(*np.log([0.1, 0.6])))
        normal = Normal.around(weights[tuned], np.full(len(tuned), deviation))
        offspring, episodes = 2 * round((1 + self.noisy) * (2 + 1.5 * np.log(len(tuned)))), 1
        if parent and self.noisy:
            offspring, episodes = max(offspring, parent.offspring), parent.episodes
        return Lineage(operator, genome.with_vector(weights), scaling, tuned, normal, self.noisy, offspring, episodes)
