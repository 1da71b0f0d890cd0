"""The one search: a steady-state genetic algorithm on a DEAP toolbox, behind ask and tell.

Jobs form a stream, and results are told in an order that the search sets. No worker waits for a generation to end, and
the course of the search depends on neither the number of workers nor their speed. Tasks differ only in their `Tuner`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from deap import base
from numpy.random import Generator

from neuroevo.evolution.ancestry import MOST_RECORDS, thinned
from neuroevo.evolution.constants import CONSTANTS
from neuroevo.evolution.individual import Individual, LossAndComplexity, Offspring
from neuroevo.evolution.selection import distinct
from neuroevo.evolution.space import Context, Space
from neuroevo.evolution.state import State
from neuroevo.evolution.toolbox import Tools
from neuroevo.network.genome import Genome


@dataclass(frozen=True)
class Plan:
    """What the next offspring is wanted for, which decides where it comes from and what may change it."""

    name: str
    draw: Callable[[], Genome] | None = None
    """Makes one that has no parents."""
    odds: Callable[[Individual], float] = lambda individual: 1.0
    """How well each would serve as a parent. The default selection goes by these."""
    mate_odds: Callable[[Individual], float] | None = None
    """The same for the second parent, if that differs. Only with these does a drawn network get a mate."""
    mutations: Callable[[Individual], Sequence[Sequence[str]]] = lambda parent: ()
    """For a parent, groups of mutations by name. One of each group is applied."""
    mates: bool = True
    inherits: bool = True
    finish: Callable[[Offspring], Offspring] = lambda offspring: offspring
    cost: Callable[[Offspring], float] = lambda offspring: 0.0
    """An offspring that costs over 1 is bred again."""


class Outlook(NamedTuple):
    """Whether more time is likely to help, and the reason as a clause."""

    is_promising: bool
    reason: str


class Search:
    """All that changes is in `state`, so a checkpoint is just that."""

    def __init__(self, tuner: Tuner, toolbox: base.Toolbox, state: State | None = None) -> None:
        self.tuner, self.toolbox, self.state = tuner, Tools(toolbox, tuner.space), state or State()
        tuner.attach(self)
        self.rank(self.living())
        self._record([one for one in (*tuner.front(), *self.state.population) if one.id not in self.state.ancestry])

    def ask(self) -> list[Any]:
        """Breed as many offspring as there is room for, and return the new jobs that tune and score them."""
        known = len(self.state.pending)
        self.tuner.refill()
        new = self.state.pending[known:]
        if new:
            self.state.pending.sort(key=attrgetter("due"))
        return new

    def tell(self, result: Any) -> None:
        """Take in the result of the first pending job. The tuner has each finished individual `admit`ted."""
        job = self.state.pending.pop(0)
        self.state.work, self.state.clock = round(self.state.work + result.work, 6), job.due
        self.tuner.tell(job, result)

    def breed(self, plan: Plan, context: Context) -> Offspring:
        """Select parents, mate them and mutate the child."""
        toolbox, rng = self.toolbox, context.rng
        if plan.draw:
            drawn = Offspring(plan.name, (toolbox.space.conformed(plan.draw(), rng),))
            if not plan.mate_odds:
                return drawn
        parent, mate = toolbox.select(self.state.population, replace(context, odds=plan.odds, mate_odds=plan.mate_odds))
        # Each fold's network breeds with the same fold's, even for a fresh start: its rows chose its inputs and mask.
        genomes = drawn.genomes * len(mate.genomes) if plan.draw else parent.genomes
        parents, applied = [parent.id] * (not plan.draw), []
        mates = plan.mates and (plan.draw or mate is not parent) and rng.random() < toolbox.crossover_rate
        if mates and (crossed := toolbox.vary("mate", context, genomes, mate.genomes)):
            genomes, parents, applied = crossed, [*parents, mate.id], ["mate"]
        if plan.draw:
            return Offspring(plan.name, genomes, tuple(parents))
        for choices in plan.mutations(parent):
            if (name := toolbox.choose(choices, rng)) and (mutated := toolbox.vary(name, context, genomes)):
                genomes, applied = mutated, [*applied, name]
        return Offspring("+".join(applied) or plan.name, genomes, tuple(parents), plan.inherits)

    def admit(self, newcomers: Sequence[Individual], rng: Generator) -> None:
        """Let the best of the population and the newcomers survive. One with a known id replaces its earlier self."""
        state = self.state
        self.rank(newcomers)
        state.population = self.toolbox.survive(distinct([*state.population, *newcomers]), self.context(rng))
        self._record(newcomers)

    def offspring(self, plan: Plan, context: Context) -> Offspring:
        """Breed until the plan can use the result, or else return the nearest."""
        tried: list[Offspring] = []
        while len(tried) < CONSTANTS.breeding_tries and not (tried and plan.cost(tried[-1]) <= 1):
            tried.append(plan.finish(self.breed(plan, context)))
        return min(tried, key=plan.cost)

    def rank(self, individuals: Sequence[Individual]) -> None:
        """Give individuals their DEAP fitness."""
        for individual in individuals:
            values = self.tuner.objective(individual), self.toolbox.complexity(individual.genome)
            individual.fitness = self.tuner.fitness_type(values)

    def living(self) -> list[Individual]:
        return list({id(one): one for one in (*self.state.front, *self.tuner.held(), *self.state.population)}.values())

    def context(self, rng: Generator, trial_budget: float = np.inf) -> Context:
        return Context(self.tuner.space, rng, self.tuner.elites(), trial_budget)

    def settled(self) -> Search:
        """Return a copy in which every individual has faced selection. This one goes on as if it had not been asked."""
        state = replace(self.state, tallies=deepcopy(self.state.tallies), ancestry=self.state.ancestry.copy())
        search = Search(copy(self.tuner), self.toolbox.source, state)
        search.tuner.settle()
        return search

    def population(self) -> list[Individual]:
        """Return the individuals for a user to look at. Just after a restart, those are the last one's best."""
        return [individual.alone() for individual in self.state.population or distinct(self.living())]

    def _record(self, newcomers: Sequence[Individual]) -> None:
        state = self.state
        for new in newcomers:
            generation = state.ancestry.get(new.id, (state.generation,))[0]
            state.ancestry[new.id] = (generation, new.parents, new.operator, self.tuner.shown(new), new.size)
        if len(state.ancestry) > MOST_RECORDS + 2 * len(state.population):
            state.ancestry = thinned(state.ancestry, (individual.id for individual in (*newcomers, *self.living())))


class Tuner(ABC):
    """How one kind of task tunes the weights of offspring and scores them."""

    space: Space
    score_name = "loss"
    fitness_type: type[base.Fitness] = LossAndComplexity

    def attach(self, search: Search) -> None:
        self.search, self.state = search, search.state

    @abstractmethod
    def refill(self) -> None:
        """Add pending jobs, with offspring from the search, for as long as there is room."""

    @abstractmethod
    def tell(self, job: Any, result: Any) -> None: ...

    @abstractmethod
    def objective(self, individual: Individual) -> float:
        """Return the first value of its fitness, in the user's units."""

    @abstractmethod
    def outlook(self) -> Outlook: ...

    def settle(self) -> None:  # noqa: B027
        """Admit any individuals that are waiting. It is called on a shallow copy of the state."""

    def shown(self, individual: Individual) -> float:
        """Return its score as the front shows it."""
        return self.objective(individual)

    def front(self) -> list[Individual]:
        return self.state.front

    def elites(self) -> list[Individual]:
        """Return those that the default selection may choose, even if the population has lost them."""
        return self.state.front

    def held(self) -> list[Individual]:
        """Return all the individuals that it refers to."""
        return self.elites()
