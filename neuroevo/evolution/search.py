"""The search, behind ask and tell.

Jobs form a stream, of which a window is in flight, and results are told in the order asked. No worker waits for a
generation to end, and the course of the search depends on neither the number of workers nor their speed.
"""

from __future__ import annotations

from typing import Protocol

import numpy as np

from neuroevo.evolution.breeding import MatingPool
from neuroevo.evolution.feature_subset import with_feature_subset
from neuroevo.evolution.fitters import FITTERS, fitter_for
from neuroevo.evolution.jobs import Distillation, Job, Race, Result, Trial
from neuroevo.evolution.methods import method_for
from neuroevo.evolution.schedule import trial_budget, variation_due
from neuroevo.evolution.selection import distinct, pareto_front, survivors
from neuroevo.evolution.space import Space
from neuroevo.evolution.state import Restart, State
from neuroevo.network.cost import SETUP_WORK, predict_work
from neuroevo.network.loss import Truth

_YOUTH, _YOUNG_WINDOW = 32.0, 4
"""Up to this much work, the window holds only this many times the work of its largest job."""
_LEADERS, _MOST_FEATURE_SUBSETS = 4, 4
_CLEAR_GAIN = 0.01
_SHORTEST_RESTART, _RESTARTS_KEPT = 40.0, 4
_SOFT_TARGETS_GROWTH, _SOFT_TARGETS_SHARE = 1.6, 0.05
"""A soft targets is renewed when its restart has grown by this factor, unless that would cost more than this share of
it."""


class Evaluator(Protocol):
    """What the search needs to know of a task."""

    space: Space
    folds: int
    practice_rows: int
    resplits: bool
    """Whether every restart's split validates the same rows, so that their losses can be compared."""

    def truth(self, restart: int) -> Truth: ...


class Search:
    """All that changes is in `state`, so a checkpoint is just that."""

    def __init__(self, evaluator: Evaluator, seed: int, state: State | None = None) -> None:
        self.evaluator, self.seed, self.state = evaluator, seed, state or State()
        self.settings = evaluator.space.settings
        self.method = method_for(evaluator.space)
        if not self.state.asked and self.settings.backprop is True:
            self.state.restart.initial = list(reversed(self.method.initial))

    def ask(self) -> list[Job]:
        """Return the jobs that refill the window."""
        state, known = self.state, len(self.state.pending)
        while self._has_room():
            state.pending.append(self._distillation() or self._trial())
            state.asked += 1
        return state.pending[known:]

    def tell(self, result: Result) -> None:
        """Take in the result of the oldest pending job."""
        state, job = self.state, self.state.pending.pop(0)
        state.work = round(state.work + result.work, 6)
        current = job.restart == state.restart.number
        if isinstance(job, Distillation):
            state.restart.soft_targets = result.soft_targets if current else state.restart.soft_targets
            return
        state.count(job.offspring.operator, result.work, result.failure)
        state.spent[job.variation] = state.spent.get(job.variation, 0) + result.work
        if result.individual is not None and current:
            state.restart.arrivals.append(result.individual)
        if self.method.follow and current:
            rng = np.random.default_rng([self.seed, job.number, 0, 3])
            state.restart.walk = self.method.follow(state.restart.walk, result.individual, rng)
        ends_generation = state.evaluations % self.settings.population == 0
        # Selection is not free, so after cheap trials it waits for a few more.
        if ends_generation or not state.front or state.work > 1.04 * state.restart.selected_at + 0.02:
            self.select()
        if ends_generation:
            state.generation += 1
            self._feature_subset()
            if self._has_settled():
                self._begin_restart()

    def select(self) -> None:
        """Let the arrivals compete for the population, the front and the ensemble."""
        state, restart = self.state, self.state.restart
        if not restart.arrivals:
            return
        limit = self.settings.max_parameters or np.inf
        fitting = [individual for individual in restart.arrivals if individual.size <= limit]
        restart.population = survivors([*restart.population, *restart.arrivals], self.settings.population)
        restart.front = pareto_front([*restart.front, *fitting])
        state.front = pareto_front([*state.front, *fitting]) if restart.number else restart.front
        restart.ensemble = restart.ensemble.joined_by(restart.arrivals, self.evaluator.truth(restart.number))
        for individual in distinct([*restart.front, *restart.ensemble.members]):
            state.tally(individual.operator).kept += individual in restart.arrivals
        restart.arrivals, restart.selected_at = [], state.work
        if state.front and not restart.number and state.work > (1.1 * state.trail[-1][0] if state.trail else 0.1):
            state.trail += ((state.work, state.front[-1].loss, restart.ensemble.loss),)
        loss = state.front[-1].loss if self.settings.max_parameters and state.front else restart.ensemble.loss
        if loss < state.lowest_loss:
            state.lowest_loss, state.improved_in = loss, state.generation + 1
        if restart.ensemble.loss < (1 - _CLEAR_GAIN) * restart.gained_loss:
            restart.gained_at, restart.gained_loss = state.work, restart.ensemble.loss

    def _feature_subset(self) -> None:
        """Found a network on a few inputs, if a leading one leans on those alone."""
        restart, settings = self.state.restart, self.settings
        prunes = settings.method == "ga" and settings.backprop is True and "pruning" not in settings.without
        for member in restart.ensemble.members[:_LEADERS] if prunes and self.evaluator.space.purpose == "table" else ():
            genes = with_feature_subset(member, self.evaluator.space.grid.features)
            if (
                genes
                and genes["inputs"] not in restart.feature_subsets
                and len(restart.feature_subsets) < _MOST_FEATURE_SUBSETS
            ):
                restart.feature_subsets.append(genes["inputs"])
                restart.initial += [genes, genes | {"width": 8.0, "channels": 1, "bins": min(genes["bins"], 8.0)}]

    def _has_room(self) -> bool:
        """A fuller window keeps more workers busy, but breeds from older results, which hurts a young search most."""
        works = [job.work for job in self.state.pending]
        if len(works) >= self.settings.population:
            return False
        return not works or self.state.work > _YOUTH or sum(works) < _YOUNG_WINDOW * max(works)

    def _trial(self) -> Trial:
        state, restart, folds = self.state, self.state.restart, self.evaluator.folds
        name, variation = variation_due(state, self.method.variations, self.settings)
        most, rng = (
            trial_budget(variation, state, self.settings) / folds,
            np.random.default_rng([self.seed, state.asked]),
        )
        offspring = variation.propose(MatingPool(self.evaluator.space, restart, most, variation.small, rng))
        fitter, genome = fitter_for(self.settings), offspring.genomes[0]
        price = FITTERS[fitter].price(genome)
        steps = max(1, min(genome.training.steps, int(most / price)))
        race = None
        if restart.front and name != "found":
            sizes, losses = np.array([c.size for c in restart.front]), np.array([c.fold_losses for c in restart.front])
            race = Race(sizes, losses, restart.ensemble.outputs)
        work, soft_targets = folds * (steps * price + SETUP_WORK), restart.soft_targets if offspring.distilled else None
        return Trial(
            state.asked, restart.number, name, work, offspring.trained_with(steps=steps), fitter, race, soft_targets
        )

    def _distillation(self) -> Distillation | None:
        """Return the job of preparing a new soft targets, if the last is out of date."""
        state, restart = self.state, self.state.restart
        teaches = "distil" in self.method.variations and "distillation" not in self.settings.without
        age = state.work - restart.began
        outdated = age >= _SOFT_TARGETS_GROWTH * restart.distilled_at + 0.3
        if not (teaches and outdated and restart.population and self.settings.backprop is True):
            return None
        teachers = tuple(member.genomes for member in restart.ensemble.members)
        work = sum(predict_work(g, self.evaluator.practice_rows) + SETUP_WORK / 4 for folds in teachers for g in folds)
        if work > _SOFT_TARGETS_SHARE * age:
            return None
        restart.distilled_at = age
        return Distillation(state.asked, restart.number, work, teachers, restart.ensemble.factors)

    def _has_settled(self) -> bool:
        """Whether the restart has stopped gaining, so that more selection would only fit the luck of its folds."""
        state, restart = self.state, self.state.restart
        age = state.work - restart.began
        mature = age > max(_SHORTEST_RESTART, state.work / 4) and bool(restart.population)
        return self.evaluator.resplits and mature and state.work - restart.gained_at > age / 2

    def _begin_restart(self) -> None:
        state, restart = self.state, self.state.restart
        state.retired = [*state.retired, restart.ensemble][-_RESTARTS_KEPT:]
        state.front = restart.front or state.front  # What earlier restarts put on it expires, and their luck with it.
        initial = [member.genes for member in reversed(restart.ensemble.members[: self.method.elites])]
        state.restart = Restart(restart.number + 1, state.work, initial)
