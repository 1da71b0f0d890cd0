"""The methods of search: each proposes the next network to train."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from neuroevo.evolution import operators
from neuroevo.evolution.jobs import Candidate, Proposal
from neuroevo.evolution.space import ACCURATE, GRADIENT_FREE, SMALL, Genes, Prior, Space
from neuroevo.evolution.state import Era
from neuroevo.network.cost import step_work
from neuroevo.network.genome import Genome

SMALLEST, LARGEST = 8, 3000
"""The sizes that networks are pruned to."""
_ENOUGH_EPOCHS, _ENOUGH_STEPS = 10, 1500
_PUPIL_STEPS = 500, 3000
UNDISTURBED = dict.fromkeys(("dropout", "input_dropout", "noise", "clip"), 0.0)


@dataclass(frozen=True)
class Breeder:
    """What one proposal is made from."""

    space: Space
    era: Era
    allowance: float
    """The most work that one fold's training may take."""
    small: bool
    """Whether the proposal is meant for the front, and not for the ensemble."""
    rng: Generator

    def uses(self, feature: str) -> bool:
        return feature not in self.space.settings.without

    @property
    def prior(self) -> Prior:
        return GRADIENT_FREE if self.space.settings.backprop is not True else SMALL if self.small else ACCURATE

    def pick(self, options: Sequence, weights: np.ndarray | None = None):  # type: ignore[no-untyped-def]  # noqa: ANN201
        return options[self.rng.choice(len(options), p=None if weights is None else weights / weights.sum())]

    def parent(self) -> Candidate:
        """Draw a parent for what it adds to the ensemble."""
        return self.pick(self.era.ensemble.members, self.era.ensemble.weights + 1e-9)

    def size(self) -> int:
        """Draw a size to prune to, or 0 for none."""
        limit = self.space.settings.max_parameters
        if not self.small:
            return 0
        if limit and (self.rng.random() < 0.8 or not self.uses("pruning")):
            return limit
        largest = min(limit or LARGEST, max([4 * SMALLEST, *(2 * c.size for c in self.era.front)]))
        smallest = min(SMALLEST, largest)
        return round(smallest * (largest / smallest) ** self.rng.random())

    def build(self, draw: Callable[[], Genes]) -> tuple[Genes, Genome]:
        """Build a network from drawn genes, passing over those that the allowance would leave barely trained."""
        tried = []
        for _ in range(8):
            genome = self.space.build(genes := draw(), self.rng)
            enough = min(genome.training.steps, _ENOUGH_STEPS, _ENOUGH_EPOCHS * self.space.rows / genome.training.batch)
            tried.append((enough * step_work(genome), genes, genome))
            if tried[-1][0] <= self.allowance:
                break
        return min(tried, key=lambda attempt: attempt[0])[1:]

    def teach(self, proposal: Proposal, size: int) -> Proposal:
        """Aim a proposal at a size, with the ensemble as its teacher if there is a lesson."""
        taught = self.era.lesson is not None and self.small
        settings = {"size": size} if self.uses("pruning") else {}
        if taught:
            low, high = _PUPIL_STEPS
            settings["steps"] = max(round(low * (high / low) ** self.rng.random()), 0)
        return replace(proposal, taught=taught, genomes=tuple(g.trained_with(**settings) for g in proposal.genomes))


def draw(breeder: Breeder) -> Proposal:
    """Propose a network that owes nothing to any other."""
    genes, genome = breeder.build(lambda: breeder.space.draw(breeder.prior, breeder.rng))
    return Proposal("draw", genes, (genome.trained_with(size=breeder.size() * breeder.uses("pruning")),))


def recombine(breeder: Breeder) -> Proposal:
    """Propose an untrained network with the mutated genes of one or two members of the ensemble."""
    space, rng, genes = breeder.space, breeder.rng, breeder.parent().genes
    crossed = breeder.uses("crossover") and rng.random() < 0.5
    if crossed:
        genes = space.cross(genes, breeder.parent().genes, rng)
    elif rng.random() < ENLARGE:
        genes = genes | {"width": min(genes["width"] * rng.uniform(1.2, 2), 512), "epochs": genes["epochs"] * rng.uniform(1, 2), "depth": genes["depth"] + (rng.random() < .3)}
    genes, genome = breeder.build(lambda: space.mutate(genes, breeder.prior, rng))
    return Proposal("cross_genes" if crossed else "mutate_genes", genes, (genome,))


def inherit(breeder: Breeder) -> Proposal:
    """Propose a member of the ensemble, varied, to go on training."""
    pruning = operators.PRUNING if breeder.uses("pruning") else ()
    choices = (*operators.GROWTH[:2], *pruning, *operators.RESHAPING, *[operators.perturb_weights] * 2, *[None] * 4)
    parent = breeder.parent()
    return _vary(breeder, parent, [breeder.pick(choices)])


def distil(breeder: Breeder) -> Proposal:
    """Propose a small untrained network, often with the genes of one on the front, to be taught and pruned."""
    space, rng, size = breeder.space, breeder.rng, breeder.size()
    if rng.random() < 0.5:
        model = _nearest(breeder, size).genes
        genes, genome = breeder.build(lambda: space.mutate(model, SMALL, rng) | UNDISTURBED)
    else:
        genes, genome = breeder.build(lambda: space.draw(SMALL, rng))
    return breeder.teach(Proposal("distil", genes, (genome,)), size)


def resize(breeder: Breeder) -> Proposal:
    """Propose a network of the population, grown or pruned, then pruned in training to a size near its own."""
    size = breeder.size()
    parent = _nearest(breeder, size)
    if parent.size > 1.2 * size:
        changes = [breeder.pick((*operators.PRUNING, *[None] * 8))] if breeder.uses("pruning") else [None]
    else:
        changes = [breeder.pick(operators.GROWTH), operators.add_connections]
    return breeder.teach(_vary(breeder, parent, changes), size)


def _nearest(breeder: Breeder, size: int) -> Candidate:
    """Hold a tournament among the three networks of the population nearest to a size, or a little above it."""
    wanted = np.log(size or LARGEST) + breeder.rng.uniform(-0.3, 0.7)
    pool = [*breeder.era.population, *breeder.era.front]
    near = sorted(pool, key=lambda candidate: abs(np.log1p(candidate.size) - wanted))[:4]
    return min(breeder.pick(near), breeder.pick(near), key=lambda candidate: candidate.loss)


def _vary(breeder: Breeder, parent: Candidate, changes: Sequence[operators.Operator | None]) -> Proposal:
    """Apply the same changes to the parent's network of each fold. Each prunes by its own weights, so none leaks."""
    space, seed = breeder.space, breeder.rng.integers(1 << 63)
    genes = space.mutate(parent.genes, breeder.prior, breeder.rng)
    if breeder.small:
        genes |= UNDISTURBED
    genomes, name = list(parent.genomes), "train_on"
    for change in reversed(changes):
        if change is not None:
            changed = [change(genome, space.grid, np.random.default_rng(seed)) for genome in genomes]
            if all(map(space.allows, changed)):
                genomes, name = changed, change.__name__
    mates = [m for m in breeder.era.population if m is not parent and operators.same_shape(m.network, parent.network)]
    if name == "train_on" and mates and breeder.uses("crossover") and breeder.rng.random() < 0.3:
        pairs = zip(genomes, breeder.pick(mates).genomes, strict=True)
        genomes, name = [operators.cross_weights(a, b, np.random.default_rng(seed)) for a, b in pairs], "cross_weights"
    inherits = breeder.uses("inheritance")
    genomes = [replace(genome, training=space.training(genes)) for genome in genomes[: None if inherits else 1]]
    return Proposal(name, genes, tuple(genomes), inherits, parent=parent.number if inherits else -1)


ENLARGE=0.5
MIX = [0.25, 0.45, 0.3]
SMALL_MIX = [0.35, 0.65]


def genetic(breeder: Breeder) -> Proposal:
    """Breed for the ensemble from its members, and for the front from the NSGA-II population."""
    if not breeder.era.population:
        return draw(breeder)
    if breeder.small:
        return breeder.pick((distil, resize), np.array(SMALL_MIX))(breeder)
    return breeder.pick((draw, recombine, inherit), np.array(MIX))(breeder)


METHODS: dict[str, Callable[[Breeder], Proposal]] = {"ga": genetic, "random": draw}
