"""The search, behind ask and tell.

Jobs form a stream, of which a window is in flight, and results are told in the order asked. No worker waits for a
generation to end, and the course of the search depends on neither the number of workers nor their speed.
"""

from __future__ import annotations

from typing import Protocol

import numpy as np

from neuroevo.evolution.breeding import Breeder
from neuroevo.evolution.fitters import FITTERS, fitter_for
from neuroevo.evolution.focus import focused
from neuroevo.evolution.jobs import Job, Lecture, Race, Result, Trial
from neuroevo.evolution.methods import method_for
from neuroevo.evolution.schedule import allowance, way_due
from neuroevo.evolution.selection import distinct, pareto_front, survivors
from neuroevo.evolution.space import Space
from neuroevo.evolution.state import Era, State
from neuroevo.network.cost import SETUP_WORK, predict_work
from neuroevo.network.loss import Truth

_YOUTH, _YOUNG_WINDOW = 32.0, 4
"""Up to this much work, the window holds only this many times the work of its largest job."""
_LEADERS, _MOST_FOCUSES = 4, 4
_CLEAR_GAIN = 0.01
_SHORTEST_ERA, _ERAS_KEPT = 40.0, 4
_LESSON_GROWTH, _LESSON_SHARE = 1.6, 0.05
"""A lesson is renewed when its era has grown by this factor, unless that would cost more than this share of it."""


class Problem(Protocol):
    """What the search needs to know of a task."""

    space: Space
    folds: int
    practice_rows: int
    resplits: bool
    """Whether every era's split validates the same rows, so that their losses can be compared."""

    def truth(self, era: int) -> Truth: ...


class Search:
    """All that changes is in `state`, so a checkpoint is just that."""

    def __init__(self, problem: Problem, seed: int, state: State | None = None) -> None:
        self.problem, self.seed, self.state = problem, seed, state or State()
        self.settings = problem.space.settings
        self.method = method_for(problem.space)
        if not self.state.asked and self.settings.backprop is True:
            self.state.era.founders = list(reversed(self.method.founders))

    def ask(self) -> list[Job]:
        """Return the jobs that refill the window."""
        state, known = self.state, len(self.state.pending)
        while self._has_room():
            state.pending.append(self._lecture() or self._trial())
            state.asked += 1
        return state.pending[known:]

    def tell(self, result: Result) -> None:
        """Take in the result of the oldest pending job."""
        state, job = self.state, self.state.pending.pop(0)
        state.work = round(state.work + result.work, 6)
        current = job.era == state.era.number
        if isinstance(job, Lecture):
            state.era.lesson = result.lesson if current else state.era.lesson
            return
        state.count(job.proposal.operator, result.work, result.failure)
        state.spent[job.way] = state.spent.get(job.way, 0) + result.work
        if result.candidate is not None and current:
            state.era.arrivals.append(result.candidate)
        if self.method.follow and current:
            rng = np.random.default_rng([self.seed, job.number, 0, 3])
            state.era.walk = self.method.follow(state.era.walk, result.candidate, rng)
        ends_generation = state.evaluations % self.settings.population == 0
        # Selection is not free, so after cheap trials it waits for a few more.
        if ends_generation or not state.front or state.work > 1.04 * state.era.selected_at + 0.02:
            self.select()
        if ends_generation:
            state.generation += 1
            self._focus()
            if self._has_settled():
                self._begin_era()

    def select(self) -> None:
        """Let the arrivals compete for the population, the front and the ensemble."""
        state, era = self.state, self.state.era
        if not era.arrivals:
            return
        limit = self.settings.max_parameters or np.inf
        fitting = [candidate for candidate in era.arrivals if candidate.size <= limit]
        era.population = survivors([*era.population, *era.arrivals], self.settings.population)
        era.front = pareto_front([*era.front, *fitting])
        state.front = pareto_front([*state.front, *fitting]) if era.number else era.front
        era.ensemble = era.ensemble.joined_by(era.arrivals, self.problem.truth(era.number))
        for candidate in distinct([*era.front, *era.ensemble.members]):
            state.tally(candidate.operator).kept += candidate in era.arrivals
        era.arrivals, era.selected_at = [], state.work
        if state.front and not era.number and state.work > (1.1 * state.trail[-1][0] if state.trail else 0.1):
            state.trail += ((state.work, state.front[-1].loss, era.ensemble.loss),)
        loss = state.front[-1].loss if self.settings.max_parameters and state.front else era.ensemble.loss
        if loss < state.lowest_loss:
            state.lowest_loss, state.improved_in = loss, state.generation + 1
        if era.ensemble.loss < (1 - _CLEAR_GAIN) * era.gained_loss:
            era.gained_at, era.gained_loss = state.work, era.ensemble.loss

    def _focus(self) -> None:
        """Found a network on a few inputs, if a leading one leans on those alone."""
        era, settings = self.state.era, self.settings
        prunes = settings.method == "ga" and settings.backprop is True and "pruning" not in settings.without
        for member in era.ensemble.members[:_LEADERS] if prunes and self.problem.space.purpose == "table" else ():
            genes = focused(member, self.problem.space.grid.features)
            if genes and genes["inputs"] not in era.focuses and len(era.focuses) < _MOST_FOCUSES:
                era.focuses.append(genes["inputs"])
                era.founders += [genes, genes | {"width": 8.0, "channels": 1, "bins": min(genes["bins"], 8.0)}]

    def _has_room(self) -> bool:
        """A fuller window keeps more workers busy, but breeds from older results, which hurts a young search most."""
        works = [job.work for job in self.state.pending]
        if len(works) >= self.settings.population:
            return False
        return not works or self.state.work > _YOUTH or sum(works) < _YOUNG_WINDOW * max(works)

    def _trial(self) -> Trial:
        state, era, folds = self.state, self.state.era, self.problem.folds
        name, way = way_due(state, self.method.ways, self.settings)
        most, rng = allowance(way, state, self.settings) / folds, np.random.default_rng([self.seed, state.asked])
        proposal = way.propose(Breeder(self.problem.space, era, most, way.small, rng))
        fitter, genome = fitter_for(self.settings), proposal.genomes[0]
        price = FITTERS[fitter].price(genome)
        steps = max(1, min(genome.training.steps, int(most / price)))
        race = None
        if era.front and name != "found":
            sizes, losses = np.array([c.size for c in era.front]), np.array([c.fold_losses for c in era.front])
            race = Race(sizes, losses, era.ensemble.outputs)
        work, lesson = folds * (steps * price + SETUP_WORK), era.lesson if proposal.taught else None
        return Trial(state.asked, era.number, name, work, proposal.trained_with(steps=steps), fitter, race, lesson)

    def _lecture(self) -> Lecture | None:
        """Return the job of preparing a new lesson, if the last is out of date."""
        state, era = self.state, self.state.era
        teaches = "distil" in self.method.ways and "distillation" not in self.settings.without
        age = state.work - era.began
        outdated = age >= _LESSON_GROWTH * era.lectured_at + 0.3
        if not (teaches and outdated and era.population and self.settings.backprop is True):
            return None
        teachers = tuple(member.genomes for member in era.ensemble.members)
        work = sum(predict_work(g, self.problem.practice_rows) + SETUP_WORK / 4 for folds in teachers for g in folds)
        if work > _LESSON_SHARE * age:
            return None
        era.lectured_at = age
        return Lecture(state.asked, era.number, work, teachers, era.ensemble.factors)

    def _has_settled(self) -> bool:
        """Whether the era has stopped gaining, so that more selection would only fit the luck of its folds."""
        state, era = self.state, self.state.era
        age = state.work - era.began
        mature = age > max(_SHORTEST_ERA, state.work / 4) and bool(era.population)
        return self.problem.resplits and mature and state.work - era.gained_at > age / 2

    def _begin_era(self) -> None:
        state, era = self.state, self.state.era
        state.retired = [*state.retired, era.ensemble][-_ERAS_KEPT:]
        state.front = era.front or state.front  # What earlier eras put on it expires, and their luck with it.
        founders = [member.genes for member in reversed(era.ensemble.members[: self.method.heirs])]
        state.era = Era(era.number + 1, state.work, founders)
