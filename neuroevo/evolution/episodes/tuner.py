"""The tuner for agents. Each offspring founds a lineage, whose weights CMA-ES tunes. Each job is one episode."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from neuroevo.config import sections
from neuroevo.errors import RunError
from neuroevo.evolution import schedule
from neuroevo.evolution.constants import CONSTANTS
from neuroevo.evolution.episodes.jobs import SEARCH, Episode, Score, mean_score, with_scores
from neuroevo.evolution.episodes.lineage import Lineage
from neuroevo.evolution.episodes.reevaluation import (
    PROOF_EPISODES,
    ROUND,
    Purpose,
    Reevaluation,
    challenge_goes_on,
    might_prove,
)
from neuroevo.evolution.episodes.variations import Planner, Shape
from neuroevo.evolution.individual import FitnessAndComplexity, Individual, Offspring
from neuroevo.evolution.search import Outlook, Search, Tuner
from neuroevo.evolution.selection import distinct, pareto_front
from neuroevo.evolution.space import Space
from neuroevo.network.genome import Genome
from neuroevo.network.scaling import Seen, nothing_seen

log = logging.getLogger(__name__)

_MOST_SCORES = 1000


@dataclass(frozen=True)
class Goal:
    """What counts as solved: reaching `target`, and passing the user's test if there is one."""

    target: float | None = None
    has_test: bool = False


@dataclass
class EpisodeState:
    """What a search for agents keeps beside its population and its front."""

    seen: Seen
    lineages: dict[int, Lineage] = field(default_factory=dict)
    reevaluations: dict[int, Reevaluation] = field(default_factory=dict)
    numbered: int = 0
    born: int = 0
    tests: int = 0
    """The calls of the user's test of success, which are not evaluations."""
    worst: float = math.inf
    """The lowest fitness so far, which a champion gets for an episode that failed."""
    mean_fitness: float = 0.0
    """That of the last generation."""
    first_fitness: float | None = None
    """That of the first, from which gains are measured."""
    winner: Individual | None = None
    won: Goal | None = None


class EpisodeTuner(Tuner):
    score_name, fitness_type = "fitness", FitnessAndComplexity

    def __init__(
        self, shape: Shape, settings: sections.Search, noisy: bool, goal: Goal, seed: int, given: Sequence[Genome] = ()
    ) -> None:
        """The `given` networks join the first generation, and the last of them founds the first lineage."""
        self.shape, self.settings, self.noisy, self.goal, self.seed = shape, settings, noisy, goal, seed
        self.space, self.given = Space(settings, shape.grid, purpose="agent"), given

    def attach(self, search: Search) -> None:
        super().attach(search)
        if self.state.tuning is None:
            self.state.tuning = EpisodeState(nothing_seen(self.shape.inputs))
            rng = self._rng(0)
            for genome in self.given:
                offspring = Offspring("initial", (self.space.conformed(genome, rng),))
                individual = Individual(self._number(), "initial", (), offspring.genomes, math.inf, 0.0)
                lineage = Lineage.of(
                    offspring, individual, self.settings.max_parameters, rng, noisy=self.noisy, first=True
                )
                self._reevaluation("challenge", replace(individual, genomes=(lineage.genome,)))
                self.own.lineages = {self._number(): replace(lineage, parents=(individual.id,))}
        if self.own.won != self.goal:
            self.own.winner = self.own.won = None

    @property
    def own(self) -> EpisodeState:
        return self.state.tuning

    def objective(self, individual: Individual) -> float:
        return -individual.loss

    def shown(self, individual: Individual) -> float:
        return mean_score(individual)

    def held(self) -> list[Individual]:
        return [*filter(None, [self.own.winner]), *(waiting.individual for waiting in self.own.reevaluations.values())]

    def front(self) -> list[Individual]:
        """If the task is solved, the front ends with the network that solved it."""
        if (winner := self.own.winner) is None:
            return self.state.front
        simpler = (one for one in self.state.front if one.complexity < winner.complexity)
        return [*(one for one in simpler if mean_score(one) < mean_score(winner)), winner]

    def outlook(self) -> Outlook:
        if self.own.winner:
            return Outlook(False, "the task is solved")
        last, now = min(self.state.improved_in, self.state.generation), self.state.generation
        return Outlook(2 * last >= now, f"the best network was found in generation {last:,} of {now:,}")

    def refill(self) -> None:
        """Ask for the episodes of every lineage and reevaluation that is waiting for none."""
        state, own, known = self.state, self.own, len(self.state.pending)
        for number, reevaluation in own.reevaluations.items():
            if len(reevaluation.scores) == reevaluation.asked:
                self._ask_round(number, reevaluation)
        # A proof may be the end of the search.
        if not any(reevaluation.purpose == "prove" for reevaluation in own.reevaluations.values()):
            while self._wants_lineage():
                own.lineages[self._number()] = self._lineage()
            for number, lineage in own.lineages.items():
                if not lineage.is_playing:
                    self._ask_generation(number, lineage)
        state.asked += len(state.pending) - known

    def tell(self, episode: Episode, score: Score) -> None:
        state, own = self.state, self.own
        owner = own.lineages.get(episode.owner) or own.reevaluations[episode.owner]
        if score.failure and episode.seed and not state.failures:
            log.warning("An episode failed. Such episodes rank last. The first:\n%s", score.failure)
        if episode.seed is None:
            if score.failure:
                raise RunError(f"The function `solved` failed:\n{score.failure}")
            own.tests += 1
        else:
            state.count(owner.operator if isinstance(owner, Lineage) else "reevaluation", score.work, score.failure)
            own.worst = min(own.worst, score.fitness)
        if isinstance(owner, Reevaluation):
            owner.scores.append(own.worst if score.failure else score.fitness)
            owner.failed |= score.failure is not None and owner.purpose != "rescore"
            if len(owner.scores) == owner.asked and (owner.failed or not self._goes_on(owner)):
                del own.reevaluations[episode.owner]
                if not owner.failed:
                    self._conclude(owner)
            return
        if score.seen is not None:
            own.seen = own.seen + score.seen
        owner.scores.append(score.fitness)
        if not (score.failure or state.front):
            own.mean_fitness = score.fitness
        if not score.failure and (not state.front or self._is_hit(score.fitness)):
            self._admit(owner.individual(self._number(), episode.genome, [score.fitness]))
        if not owner.is_playing:
            self._end_generation(episode.owner, owner)

    def _wants_lineage(self) -> bool:
        """A generation waits for its last episode, so it takes more episodes than workers to keep those busy."""
        trainings = [lineage.genome.training for lineage in self.own.lineages.values()]
        workers = schedule.width(self.state.evaluations * CONSTANTS.episode_work)
        is_narrow = sum(one.samples * one.episodes for one in trainings) < workers
        return is_narrow or len(trainings) < self.settings.population // CONSTANTS.population_per_lineage

    def _lineage(self) -> Lineage:
        own, rng, search = self.own, self._rng(1), self.search
        custom = search.toolbox.custom
        planner = Planner(
            self.shape, self.settings.hidden_layers, self.noisy, self.state.front, own.seen, own.born, custom, rng
        )
        while (offspring := search.breed(planner.plan(), search.context(rng))).operator == "unchanged":
            planner = replace(planner, born=max(own.born, 3))
        parent = next((one for one in search.living() if one.id in offspring.parents[:1]), None)
        lineage = Lineage.of(offspring, parent, self.settings.max_parameters, rng, noisy=self.noisy, first=not own.born)
        return replace(lineage, blind=not (parent or own.seen.any()))

    def _ask_generation(self, number: int, lineage: Lineage) -> None:
        generation = self._number()
        seeds = [(SEARCH, generation, episode) for episode in range(lineage.genome.training.episodes)]
        for genome in lineage.breed(np.random.default_rng([self.seed, generation])):
            self.state.pending += [Episode(number, genome, seed) for seed in seeds]

    def _ask_round(self, number: int, reevaluation: Reevaluation) -> None:
        count = ROUND if self.noisy and reevaluation.purpose != "confirm" else 1
        for index in range(reevaluation.asked, reevaluation.asked + count):
            seed = None if reevaluation.purpose == "confirm" else (SEARCH, number, index)
            self.state.pending.append(Episode(number, reevaluation.individual.genome, seed))
        reevaluation.asked += count

    def _end_generation(self, number: int, lineage: Lineage) -> None:
        state, own, scores = self.state, self.own, np.array(lineage.scores)
        if not np.isnan(scores).all():
            own.mean_fitness = float(np.nanmean(scores))
            if not self.noisy and (best := float(np.nanmax(scores))) > lineage.level and not self._is_hit(best):
                genome = lineage.with_weights(lineage.samples[np.nanargmax(scores)])
                self._admit(lineage.individual(self._number(), genome, [best]))
            own.first_fitness = own.mean_fitness if own.first_fitness is None else own.first_fitness
        if self.noisy and (needle := lineage.needle()) and needle[1] > mean_score(state.front[-1]):
            self._reevaluation("challenge", lineage.individual(self._number(), needle[0], []))
        lineage.learn(own.first_fitness or 0.0, self.goal.target)
        lineage.credit += CONSTANTS.reevaluation_share * len(scores)
        is_due = lineage.credit >= 2 * ROUND or lineage.has_stagnated or not state.generation
        if self.noisy and lineage.normal.updates and is_due:
            lineage.credit -= 2 * ROUND
            self._reevaluation(
                "challenge", lineage.individual(self._number(), lineage.with_weights(lineage.settled), [])
            )
        state.generation += 1
        if lineage.blind and self.shape.needs_scaling(own.seen):
            del own.lineages[number]
        elif lineage.has_stagnated:
            del own.lineages[number]
            own.born += 1
        lineage.blind = False

    def _goes_on(self, reevaluation: Reevaluation) -> bool:
        scores = np.array(reevaluation.scores)
        if reevaluation.purpose == "challenge" and self.noisy:
            complexity = self.search.toolbox.complexity(reevaluation.individual.genome)
            rivals = [rival for rival in self.state.front if rival.complexity <= complexity]
            return challenge_goes_on(scores, rivals[-1] if rivals else None)
        if reevaluation.purpose == "prove" and self.goal.target is not None:
            doubt = 1.5 * (1 - len(scores) / PROOF_EPISODES) ** 0.5
            return len(scores) < PROOF_EPISODES and might_prove(scores, self.goal.target, doubt)
        return False

    def _conclude(self, reevaluation: Reevaluation) -> None:
        state, target, scores = self.state, self.goal.target, np.array(reevaluation.scores)
        if reevaluation.purpose == "confirm":
            if scores[0] > 0 and (
                target is None or mean_score(reevaluation.individual) >= target
            ):  # A resume may have raised it.
                self._win(reevaluation.individual)
            return
        known = (one for one in (*state.front, *state.population) if one.id == reevaluation.individual.id)
        individual = with_scores(
            reevaluation.individual, np.append(next(known, reevaluation.individual).scores, scores)
        )
        if not self.noisy:
            self._admit(individual)
            return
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

    def _admit(self, individual: Individual) -> None:
        """Let a sample compete on the strength of one episode."""
        self._select(individual)
        if self._is_hit(mean_score(individual)) or (self.goal.target is None and not self.noisy):
            self._pass(individual)

    def _pass(self, individual: Individual) -> None:
        """Its fitness is good enough, so that only the user's test is left."""
        if self.goal.has_test:
            self._reevaluation("confirm", individual)
        elif self.goal.target is not None:
            self._win(individual)

    def _win(self, individual: Individual) -> None:
        self.own.winner, self.own.won = individual, self.goal

    def _select(self, individual: Individual) -> None:
        state, known = self.state, [*self.state.front, *self.state.population]
        if self.noisy:  # The very first sample was only there to give the front a network.
            state.front, state.population = (
                [one for one in kept if len(one.scores) > 1] for kept in (state.front, state.population)
            )
        pool = distinct([*state.front, *state.population, individual])
        self.search.admit([individual], self._rng(2))
        state.front = pareto_front(pool)
        if individual in state.front and all(other.id != individual.id for other in known):
            state.tally(individual.operator).kept += 1
            if individual is state.front[-1]:  # Under noise, the champion before it may have lost a lucky score since.
                state.lowest_loss, state.improved_in = individual.loss, state.generation + 1

    def _reevaluation(self, purpose: Purpose, individual: Individual) -> None:
        self.own.reevaluations[self._number()] = Reevaluation(purpose, individual)

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.own.numbered, purpose])

    def _number(self) -> int:
        self.own.numbered += 1
        return self.own.numbered
