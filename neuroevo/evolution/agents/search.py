"""The search for agents, behind ask and tell. Each job is one episode, and results are told in the order asked."""

from __future__ import annotations

import logging
import math
from dataclasses import dataclass, field, replace

import numpy as np

from neuroevo.config.sections import Search
from neuroevo.errors import RunError
from neuroevo.evolution.agents.breeding import MatingPool, Shape
from neuroevo.evolution.agents.jobs import SEARCH, AgentIndividual, Episode, Score
from neuroevo.evolution.agents.lineage import Lineage
from neuroevo.evolution.agents.reevaluation import (
    PROOF_EPISODES,
    ROUND,
    Purpose,
    Reevaluation,
    challenge_goes_on,
    might_prove,
)
from neuroevo.evolution.progress import Progress
from neuroevo.evolution.selection import distinct, pareto_front, survivors
from neuroevo.network.scaling import Seen, nothing_seen

log = logging.getLogger(__name__)

_REEVALUATION_SHARE = 0.15
_POPULATION_PER_LINEAGE = 24
_MOST_SCORES = 1000


@dataclass(frozen=True)
class Goal:
    """What counts as solved: reaching `target`, and passing the user's test if there is one."""

    target: float | None = None
    has_test: bool = False


@dataclass
class AgentState(Progress[Episode, AgentIndividual]):
    lineages: dict[int, Lineage] = field(default_factory=dict)
    reevaluations: dict[int, Reevaluation] = field(default_factory=dict)
    population: list[AgentIndividual] = field(default_factory=list)
    numbered: int = 0
    born: int = 0
    tests: int = 0
    """The calls of the user's test of success, which are not evaluations."""
    seen: Seen | None = None
    worst: float = math.inf
    """The lowest fitness so far, which a champion gets for an episode that failed."""
    mean_fitness: float = 0.0
    """That of the last generation."""
    first_fitness: float | None = None
    """That of the first, from which gains are measured."""
    winner: AgentIndividual | None = None
    won: Goal | None = None


class AgentSearch:
    """All that changes is in `state`, so a checkpoint is just that."""

    def __init__(self, shape: Shape, settings: Search, noisy: bool, goal: Goal, seed: int, state: AgentState) -> None:
        self.shape, self.settings, self.noisy = shape, settings, noisy
        self.goal, self.seed, self.state = goal, seed, state
        if state.won != goal:
            state.winner = state.won = None

    def ask(self) -> list[Episode]:
        """Return the episodes of every lineage and reevaluation that is waiting for none."""
        state, known = self.state, len(self.state.pending)
        for number, reevaluation in state.reevaluations.items():
            if len(reevaluation.scores) == reevaluation.asked:
                self._ask_round(number, reevaluation)
        if not any(
            reevaluation.purpose == "prove" for reevaluation in state.reevaluations.values()
        ):  # It may be the end of the search.
            while len(state.lineages) < max(1, self.settings.population // _POPULATION_PER_LINEAGE):
                state.lineages[self._number()] = self._mating_pool().lineage()
            for number, lineage in state.lineages.items():
                if not lineage.is_playing:
                    self._ask_generation(number, lineage)
        state.asked += len(state.pending) - known
        return state.pending[known:]

    def tell(self, score: Score) -> None:
        """Take in the score of the oldest pending episode."""
        state, episode = self.state, self.state.pending.pop(0)
        state.work = round(state.work + score.work, 6)
        owner = state.lineages.get(episode.owner) or state.reevaluations[episode.owner]
        if score.failure and episode.seed and not state.failures:
            log.warning("An episode failed. Such episodes rank last. The first:\n%s", score.failure)
        if episode.seed is None:
            if score.failure:
                raise RunError(f"The function `solved` failed:\n{score.failure}")
            state.tests += 1
        else:
            state.count(owner.operator if isinstance(owner, Lineage) else "reevaluation", score.work, score.failure)
            state.worst = min(state.worst, score.fitness)
        if isinstance(owner, Reevaluation):
            owner.scores.append(state.worst if score.failure else score.fitness)
            owner.failed |= score.failure is not None and owner.purpose != "rescore"
            if len(owner.scores) == owner.asked and (owner.failed or not self._goes_on(owner)):
                del state.reevaluations[episode.owner]
                if not owner.failed:
                    self._conclude(owner)
            return
        if score.seen is not None:
            state.seen = score.seen if state.seen is None else state.seen + score.seen
        owner.scores.append(score.fitness)
        if not (score.failure or state.front):
            state.mean_fitness = score.fitness
        if not score.failure and (not state.front or self._is_hit(score.fitness)):
            self._admit(owner.individual(self._number(), episode.genome, [score.fitness]))
        if not owner.is_playing:
            self._end_generation(episode.owner, owner)

    def front(self) -> list[AgentIndividual]:
        """Return the front from small to large. If the task is solved, it ends with the network that solved it."""
        if (winner := self.state.winner) is None:
            return self.state.front
        return [
            *(other for other in self.state.front if other.size < winner.size and other.fitness < winner.fitness),
            winner,
        ]

    def _ask_generation(self, number: int, lineage: Lineage) -> None:
        generation = self._number()
        seeds = [(SEARCH, generation, episode) for episode in range(lineage.episodes)]
        for genome in lineage.breed(np.random.default_rng([self.seed, generation])):
            self.state.pending += [Episode(number, genome, lineage.scaling, seed) for seed in seeds]

    def _ask_round(self, number: int, reevaluation: Reevaluation) -> None:
        count = 1 if reevaluation.purpose == "confirm" else ROUND
        for index in range(reevaluation.asked, reevaluation.asked + count):
            seed = None if reevaluation.purpose == "confirm" else (SEARCH, number, index)
            self.state.pending.append(
                Episode(number, reevaluation.individual.genome, reevaluation.individual.scaling, seed)
            )
        reevaluation.asked += count

    def _end_generation(self, number: int, lineage: Lineage) -> None:
        state, scores = self.state, np.array(lineage.scores)
        if not np.isnan(scores).all():
            state.mean_fitness = float(np.nanmean(scores))
            if not self.noisy and (best := float(np.nanmax(scores))) > lineage.level and not self._is_hit(best):
                genome = lineage.with_weights(lineage.samples[np.nanargmax(scores)])
                self._admit(lineage.individual(self._number(), genome, [best]))
            state.first_fitness = state.mean_fitness if state.first_fitness is None else state.first_fitness
        if self.noisy and (needle := lineage.needle()) and needle[1] > state.front[-1].fitness:
            self._reevaluation("challenge", lineage.individual(self._number(), needle[0], []))
        lineage.learn(state.first_fitness or 0.0, self.goal.target)
        lineage.credit += _REEVALUATION_SHARE * len(scores)
        is_due = lineage.credit >= 2 * ROUND or lineage.has_stagnated or not state.generation
        if self.noisy and lineage.normal.updates and is_due:
            lineage.credit -= 2 * ROUND
            self._reevaluation(
                "challenge", lineage.individual(self._number(), lineage.with_weights(lineage.settled), [])
            )
        state.generation += 1
        if lineage.blind and self._mating_pool().needs_scaling():
            del state.lineages[number]
        elif lineage.has_stagnated:
            del state.lineages[number]
            state.born += 1
        lineage.blind = False

    def _goes_on(self, reevaluation: Reevaluation) -> bool:
        scores = np.array(reevaluation.scores)
        if reevaluation.purpose == "challenge":
            rivals = [rival for rival in self.state.front if rival.size <= reevaluation.individual.size]
            return challenge_goes_on(scores, rivals[-1] if rivals else None)
        if reevaluation.purpose == "prove" and self.goal.target is not None:
            doubt = 1.5 * (1 - len(scores) / PROOF_EPISODES) ** 0.5
            return len(scores) < PROOF_EPISODES and might_prove(scores, self.goal.target, doubt)
        return False

    def _conclude(self, reevaluation: Reevaluation) -> None:
        state, target, scores = self.state, self.goal.target, np.array(reevaluation.scores)
        if reevaluation.purpose == "confirm":
            if scores[0] > 0 and (
                target is None or reevaluation.individual.fitness >= target
            ):  # A resume may have raised it.
                self._win(reevaluation.individual)
            return
        latest = next(
            (c for c in (*state.front, *state.population) if c.number == reevaluation.individual.number), None
        )
        individual = replace(
            reevaluation.individual, scores=np.append((latest or reevaluation.individual).scores, scores)
        )
        self._select(individual)
        if reevaluation.purpose == "prove":
            if target is not None and len(scores) == PROOF_EPISODES and might_prove(scores, target, 0):
                self._pass(individual)
        elif target is not None and len(individual.scores) >= 2 * ROUND and might_prove(individual.scores, target, 0):
            self._reevaluation("prove", individual)
        elif reevaluation.purpose == "challenge":
            champion = state.front[-1]
            if champion is individual and target is None:
                self._pass(individual)
            elif champion is not individual and len(champion.scores) < min(state.evaluations / 20, _MOST_SCORES):
                self._reevaluation("rescore", champion)

    def _is_hit(self, fitness: float) -> bool:
        return not self.noisy and self.goal.target is not None and fitness >= self.goal.target

    def _admit(self, individual: AgentIndividual) -> None:
        """Let a sample compete on the strength of one episode."""
        self._select(individual)
        if self._is_hit(individual.fitness) or (self.goal.target is None and not self.noisy):
            self._pass(individual)

    def _pass(self, individual: AgentIndividual) -> None:
        """Its fitness is good enough, so that only the user's test is left."""
        if self.goal.has_test:
            self._reevaluation("confirm", individual)
        elif self.goal.target is not None:
            self._win(individual)

    def _win(self, individual: AgentIndividual) -> None:
        self.state.winner, self.state.won = individual, self.goal

    def _select(self, individual: AgentIndividual) -> None:
        state = self.state
        known = [*state.front, *state.population]
        pool = distinct([*known, individual])
        if self.noisy and len(pool) > 1:  # The very first sample was only there to give the front a network.
            pool = [other for other in pool if len(other.scores) > 1]
        crowded = len(pool) > 2 * self.settings.population
        state.population = survivors(pool, self.settings.population) if crowded else pool
        state.front = pareto_front(pool)
        if individual in state.front and all(other.number != individual.number for other in known):
            state.tally(individual.operator).kept += 1
            if individual is state.front[-1]:  # Under noise, the champion before it may have lost a lucky score since.
                state.lowest_loss, state.improved_in = individual.loss, state.generation + 1

    def _reevaluation(self, purpose: Purpose, individual: AgentIndividual) -> None:
        self.state.reevaluations[self._number()] = Reevaluation(purpose, individual)

    def _mating_pool(self) -> MatingPool:
        state, rng = self.state, np.random.default_rng([self.seed, self.state.numbered, 1])
        seen = nothing_seen(self.shape.inputs) if state.seen is None else state.seen
        return MatingPool(self.shape, self.settings, self.noisy, state.front, state.population, seen, state.born, rng)

    def _number(self) -> int:
        self.state.numbered += 1
        return self.state.numbered
