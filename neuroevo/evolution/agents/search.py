"""The search for agents, behind ask and tell. Each job is one episode, and results are told in the order asked."""

from __future__ import annotations

import logging
import math
from dataclasses import dataclass, field, replace

import numpy as np

from neuroevo.config.sections import Search
from neuroevo.errors import RunError
from neuroevo.evolution.agents.audit import PROOF_EPISODES, ROUND, Audit, Purpose, challenge_goes_on, might_prove
from neuroevo.evolution.agents.breeding import Breeder, Shape
from neuroevo.evolution.agents.jobs import SEARCH, Contender, Episode, Score
from neuroevo.evolution.agents.lineage import Lineage
from neuroevo.evolution.progress import Progress
from neuroevo.evolution.selection import distinct, pareto_front, survivors
from neuroevo.network.scaling import Seen, nothing_seen

log = logging.getLogger(__name__)

_AUDIT_SHARE = 0.15
_POPULATION_PER_LINEAGE = 24
_MOST_SCORES = 1000


@dataclass(frozen=True)
class Goal:
    """What counts as solved: reaching `target`, and passing the user's test if there is one."""

    target: float | None = None
    has_test: bool = False


@dataclass
class AgentState(Progress[Episode, Contender]):
    lineages: dict[int, Lineage] = field(default_factory=dict)
    audits: dict[int, Audit] = field(default_factory=dict)
    population: list[Contender] = field(default_factory=list)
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
    winner: Contender | None = None
    won: Goal | None = None


class AgentSearch:
    """All that changes is in `state`, so a checkpoint is just that."""

    def __init__(self, shape: Shape, settings: Search, noisy: bool, goal: Goal, seed: int, state: AgentState) -> None:
        self.shape, self.settings, self.noisy = shape, settings, noisy
        self.goal, self.seed, self.state = goal, seed, state
        if state.won != goal:
            state.winner = state.won = None

    def ask(self) -> list[Episode]:
        """Return the episodes of every lineage and audit that is waiting for none."""
        state, known = self.state, len(self.state.pending)
        for number, audit in state.audits.items():
            if len(audit.scores) == audit.asked:
                self._ask_round(number, audit)
        if not any(audit.purpose == "prove" for audit in state.audits.values()):  # It may be the end of the search.
            while len(state.lineages) < max(1, self.settings.population // _POPULATION_PER_LINEAGE):
                state.lineages[self._number()] = self._breeder().lineage()
            for number, lineage in state.lineages.items():
                if not lineage.is_playing:
                    self._ask_generation(number, lineage)
        state.asked += len(state.pending) - known
        return state.pending[known:]

    def tell(self, score: Score) -> None:
        """Take in the score of the oldest pending episode."""
        state, episode = self.state, self.state.pending.pop(0)
        state.work = round(state.work + score.work, 6)
        owner = state.lineages.get(episode.owner) or state.audits[episode.owner]
        if score.failure and episode.seed and not state.failures:
            log.warning("An episode failed. Such episodes rank last. The first:\n%s", score.failure)
        if episode.seed is None:
            if score.failure:
                raise RunError(f"The function `solved` failed:\n{score.failure}")
            state.tests += 1
        else:
            state.count(owner.operator if isinstance(owner, Lineage) else "audit", score.work, score.failure)
            state.worst = min(state.worst, score.fitness)
        if isinstance(owner, Audit):
            owner.scores.append(state.worst if score.failure else score.fitness)
            owner.failed |= score.failure is not None and owner.purpose != "rescore"
            if len(owner.scores) == owner.asked and (owner.failed or not self._goes_on(owner)):
                del state.audits[episode.owner]
                if not owner.failed:
                    self._conclude(owner)
            return
        if score.seen is not None:
            state.seen = score.seen if state.seen is None else state.seen + score.seen
        owner.scores.append(score.fitness)
        if not (score.failure or state.front):
            state.mean_fitness = score.fitness
        if not score.failure and (not state.front or self._is_hit(score.fitness)):
            self._admit(owner.contender(self._number(), episode.genome, [score.fitness]))
        if not owner.is_playing:
            self._end_generation(episode.owner, owner)

    def front(self) -> list[Contender]:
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

    def _ask_round(self, number: int, audit: Audit) -> None:
        count = 1 if audit.purpose == "confirm" else ROUND
        for index in range(audit.asked, audit.asked + count):
            seed = None if audit.purpose == "confirm" else (SEARCH, number, index)
            self.state.pending.append(Episode(number, audit.contender.genome, audit.contender.scaling, seed))
        audit.asked += count

    def _end_generation(self, number: int, lineage: Lineage) -> None:
        state, scores = self.state, np.array(lineage.scores)
        if not np.isnan(scores).all():
            state.mean_fitness = float(np.nanmean(scores))
            if not self.noisy and (best := float(np.nanmax(scores))) > lineage.level and not self._is_hit(best):
                genome = lineage.with_weights(lineage.samples[np.nanargmax(scores)])
                self._admit(lineage.contender(self._number(), genome, [best]))
            state.first_fitness = state.mean_fitness if state.first_fitness is None else state.first_fitness
        if self.noisy and (needle := lineage.needle()) and needle[1] > state.front[-1].fitness:
            self._audit("challenge", lineage.contender(self._number(), needle[0], []))
        lineage.learn(state.first_fitness or 0.0, self.goal.target)
        lineage.credit += _AUDIT_SHARE * len(scores)
        is_due = lineage.credit >= 2 * ROUND or lineage.has_stagnated or not state.generation
        if self.noisy and lineage.normal.updates and is_due:
            lineage.credit -= 2 * ROUND
            self._audit("challenge", lineage.contender(self._number(), lineage.with_weights(lineage.settled), []))
        state.generation += 1
        if lineage.blind and self._breeder().needs_scaling():
            del state.lineages[number]
        elif lineage.has_stagnated:
            del state.lineages[number]
            state.born += 1
        lineage.blind = False

    def _goes_on(self, audit: Audit) -> bool:
        scores = np.array(audit.scores)
        if audit.purpose == "challenge":
            rivals = [rival for rival in self.state.front if rival.size <= audit.contender.size]
            return challenge_goes_on(scores, rivals[-1] if rivals else None)
        if audit.purpose == "prove" and self.goal.target is not None:
            doubt = 1.5 * (1 - len(scores) / PROOF_EPISODES) ** 0.5
            return len(scores) < PROOF_EPISODES and might_prove(scores, self.goal.target, doubt)
        return False

    def _conclude(self, audit: Audit) -> None:
        state, target, scores = self.state, self.goal.target, np.array(audit.scores)
        if audit.purpose == "confirm":
            if scores[0] > 0 and (target is None or audit.contender.fitness >= target):  # A resume may have raised it.
                self._win(audit.contender)
            return
        latest = next((c for c in (*state.front, *state.population) if c.number == audit.contender.number), None)
        contender = replace(audit.contender, scores=np.append((latest or audit.contender).scores, scores))
        self._select(contender)
        if audit.purpose == "prove":
            if target is not None and len(scores) == PROOF_EPISODES and might_prove(scores, target, 0):
                self._pass(contender)
        elif target is not None and len(contender.scores) >= 2 * ROUND and might_prove(contender.scores, target, 0):
            self._audit("prove", contender)
        elif audit.purpose == "challenge":
            champion = state.front[-1]
            if champion is contender and target is None:
                self._pass(contender)
            elif champion is not contender and len(champion.scores) < min(state.evaluations / 20, _MOST_SCORES):
                self._audit("rescore", champion)

    def _is_hit(self, fitness: float) -> bool:
        return not self.noisy and self.goal.target is not None and fitness >= self.goal.target

    def _admit(self, contender: Contender) -> None:
        """Let a sample compete on the strength of one episode."""
        self._select(contender)
        if self._is_hit(contender.fitness) or (self.goal.target is None and not self.noisy):
            self._pass(contender)

    def _pass(self, contender: Contender) -> None:
        """Its fitness is good enough, so that only the user's test is left."""
        if self.goal.has_test:
            self._audit("confirm", contender)
        elif self.goal.target is not None:
            self._win(contender)

    def _win(self, contender: Contender) -> None:
        self.state.winner, self.state.won = contender, self.goal

    def _select(self, contender: Contender) -> None:
        state = self.state
        known = [*state.front, *state.population]
        pool = distinct([*known, contender])
        if self.noisy and len(pool) > 1:  # The very first sample was only there to give the front a network.
            pool = [other for other in pool if len(other.scores) > 1]
        crowded = len(pool) > 2 * self.settings.population
        state.population = survivors(pool, self.settings.population) if crowded else pool
        state.front = pareto_front(pool)
        if contender in state.front and all(other.number != contender.number for other in known):
            state.tally(contender.operator).kept += 1
            if contender is state.front[-1]:  # Under noise, the champion before it may have lost a lucky score since.
                state.lowest_loss, state.improved_in = contender.loss, state.generation + 1

    def _audit(self, purpose: Purpose, contender: Contender) -> None:
        self.state.audits[self._number()] = Audit(purpose, contender)

    def _breeder(self) -> Breeder:
        state, rng = self.state, np.random.default_rng([self.seed, self.state.numbered, 1])
        seen = nothing_seen(self.shape.inputs) if state.seen is None else state.seen
        return Breeder(self.shape, self.settings, self.noisy, state.front, state.population, seen, state.born, rng)

    def _number(self) -> int:
        self.state.numbered += 1
        return self.state.numbered
