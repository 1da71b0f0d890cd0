"""A lineage: one topology, whose weights CMA-ES tunes for as long as they improve. It competes with no other."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from neuroevo.evolution.episodes.jobs import mean_score, with_scores
from neuroevo.evolution.individual import Individual, Offspring
from neuroevo.evolution.normal import Normal
from neuroevo.network.genome import ABSENT, Genome

_MOST_TUNED = 256
"""A generation costs the cube of the weights, so a larger network tunes a random part of itself at a time."""
_MOST_SAMPLES, _MOST_EPISODES = 96, 16
_PATIENCE, _PATIENCE_UNDER_NOISE, _PATIENT_SHARE = 8, 1.5, 0.3
_CLEAR_GAIN = 0.03
"""As a share of the gain so far or, if that is less, of the way left to the target."""
_SMOOTHING = 0.3
_DEVIATIONS = 1e-9, 1e4
"""Outside these, the distribution has collapsed or is drifting on a plateau."""


@dataclass
class Lineage:
    operator: str
    parents: tuple[int, ...]
    genome: Genome
    """Its training settings say how many samples a generation has, and how many episodes each plays: the same ones."""
    tuned: np.ndarray
    """The places in the genome's vector that `normal` is over."""
    normal: Normal
    noisy: bool
    baseline: float | None = None
    """The fitness that its gains are measured from, if not the one at which the search began."""
    blind: bool = False
    """Whether it began before any input had been seen, and has not yet ended a generation."""
    samples: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    scores: list[float] = field(default_factory=list)
    """Those of this generation so far, sample by sample. NaN is a failure."""
    settled: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """A running mean of the distribution's centre, which noise keeps moving."""
    level: float = -math.inf
    """Its best fitness or, under noise, a running mean of its generations'."""
    record: float = -math.inf
    """The level at its last clear gain."""
    idle: int = 0
    """The generations since then. One whose scores hardly differ counts for more."""
    credit: float = 0.0
    """The episodes that it has earned for reevaluations."""

    @classmethod
    def of(
        cls,
        offspring: Offspring,
        parent: Individual | None,
        limit: int | None,
        rng: Generator,
        *,
        noisy: bool,
        first: bool,
    ) -> Lineage:
        """Begin to tune an offspring: widely if it is new, and otherwise near the weights that it has."""
        weights, inherited = (genome := offspring.genomes[0]).vector(), genome.training
        free = rng.permutation(np.flatnonzero(~np.isnan(weights)))
        free = free[np.argsort(-np.abs(weights[free]), kind="stable")]
        if limit:
            weights[free[limit:]], free = ABSENT, free[:limit]
        tuned = np.sort(rng.permutation(free)[:_MOST_TUNED])
        deviation = 1.0 if first else 3 ** rng.random()
        if parent and weights[tuned].any():
            typical = np.sqrt(np.mean(np.square(weights[tuned], dtype=float)))
            deviation = min(typical, 100) * np.exp(rng.uniform(*np.log([0.1, 0.6])))
        samples, episodes, baseline = 2 * round((1 + noisy) * (2 + 1.5 * np.log(len(tuned)))), 1, None
        if parent and noisy:
            samples, episodes = max(samples, inherited.samples), inherited.episodes
        if parent and offspring.operator == "retune":
            longer, baseline = noisy and episodes**2 < inherited.samples, mean_score(parent)
            samples, episodes = (samples, 2 * episodes) if longer else (2 * inherited.samples or samples, episodes)
        effort = {"samples": min(samples + samples % 2, _MOST_SAMPLES), "episodes": min(episodes, _MOST_EPISODES)}
        normal, genome = Normal.around(weights[tuned], np.full(len(tuned), deviation)), genome.with_vector(weights)
        return cls(offspring.operator, offspring.parents, genome.trained_with(**effort), tuned, normal, noisy, baseline)

    def breed(self, rng: Generator) -> list[Genome]:
        """Begin a generation, and return its networks."""
        self.samples, self.scores = self.normal.sample(self.genome.training.samples // 2, rng), []
        return [self.with_weights(sample) for sample in self.samples]

    @property
    def is_playing(self) -> bool:
        return len(self.scores) < len(self.samples) * self.genome.training.episodes

    def needle(self) -> tuple[Genome, float] | None:
        """Return the best sample and its fitness if it stands out from a plateau, where the centre would miss it."""
        fitness = self._fitness()
        stands_out = fitness.max() > np.median(fitness) == fitness.min()
        return (self.with_weights(self.samples[fitness.argmax()]), float(fitness.max())) if stands_out else None

    def learn(self, first_fitness: float, target: float | None) -> None:
        """End a generation: adapt to its scores, and judge whether they are a gain."""
        fitness = self._fitness()
        valid = fitness[~np.isnan(fitness)]
        if not self.noisy:
            self.level = float(valid.max(initial=self.level))
        if not len(valid) or (len(valid) == len(fitness) and not np.ptp(valid)):
            self.normal = replace(self.normal, step=2 * self.normal.step)  # A plateau shows no way but out.
            self.idle += 2
            return
        self.normal = self.normal.adapted(self.samples, np.nan_to_num(-fitness, nan=np.inf))
        age = self.normal.updates
        self.settled = _blend(self.settled, self.normal.centre, max(_SMOOTHING, 2 / (1 + age)))
        if self.noisy:
            self.level = float(_blend(self.level, valid.mean(), _SMOOTHING if age > 1 else 1))
        gained = abs(self.level - (first_fitness if self.baseline is None else self.baseline))
        clear = _CLEAR_GAIN * min(gained, math.inf if target is None else abs(target - self.level))
        self.record, self.idle = (self.level, 0) if self.level > self.record + clear else (self.record, self.idle + 1)
        self.idle += 2 * bool(np.ptp(valid) < clear)

    @property
    def has_stagnated(self) -> bool:
        """Patience grows with the number of weights, with age and with noise."""
        patience = max(_PATIENCE + 2 * len(self.tuned) / len(self.samples), _PATIENT_SHARE * self.normal.updates)
        deviations = self.normal.deviations
        is_sound = deviations.min() > _DEVIATIONS[0] and deviations.max() < _DEVIATIONS[1]
        return self.idle >= patience * _PATIENCE_UNDER_NOISE**self.noisy or not is_sound

    def with_weights(self, weights: np.ndarray) -> Genome:
        vector = self.genome.vector()
        vector[self.tuned] = weights
        return self.genome.with_vector(vector)

    def individual(self, number: int, genome: Genome, scores: list[float]) -> Individual:
        return with_scores(Individual(number, self.operator, self.parents, (genome,), math.inf, 0.0), scores)

    def _fitness(self) -> np.ndarray:
        return np.reshape(self.scores, (len(self.samples), -1)).mean(axis=1)


def _blend(old: Any, new: Any, share: float) -> Any:
    return new if share == 1 else old + share * (new - old)
