"""The tuner for labelled rows. Each offspring is one job, which trains and scores it on every fold."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np

from neuroevo.errors import InputError, did_you_mean
from neuroevo.evolution import priors, schedule
from neuroevo.evolution.constants import CONSTANTS
from neuroevo.evolution.individual import Individual, Offspring
from neuroevo.evolution.rows import variations
from neuroevo.evolution.rows.ensemble import Ensemble, validation_of
from neuroevo.evolution.rows.feature_subset import strong_inputs
from neuroevo.evolution.rows.fitters import FITTERS, fitter_for
from neuroevo.evolution.rows.jobs import EXACT, Distillation, Job, Race, Result, Trial
from neuroevo.evolution.rows.state import Restart, RowState
from neuroevo.evolution.rows.union import Splits, united_loss
from neuroevo.evolution.rows.variations import FOR_PURPOSE, VARIATIONS, Planner, Variation
from neuroevo.evolution.search import Outlook, Search, Tuner
from neuroevo.evolution.selection import distinct, pareto_front
from neuroevo.evolution.space import Space
from neuroevo.evolution.state import State
from neuroevo.network.cost import SETUP_WORK, predict_work
from neuroevo.network.genome import Genome
from neuroevo.network.reshaping import bins_of
from neuroevo.network.surgery import keep_inputs

_LEADERS, _MOST_SUBSETS = 4, 4
_GIVEN_EFFORT = 4.0
"""A user's initial networks were trained at length, and would be judged unfairly on a first trial's budget."""


class Evaluator(Splits, Protocol):
    """What the tuner needs to know of the rows."""

    space: Space
    seed: int
    folds: int
    practice_rows: int


class RowTuner(Tuner):
    def __init__(self, evaluator: Evaluator, reported: Callable[[float], float], given: Sequence[Genome] = ()) -> None:
        """`reported` turns a loss into the user's units. The `given` networks join the first generation."""
        self.evaluator, self.reported, self.given = evaluator, reported, given
        self.space, self.settings = evaluator.space, evaluator.space.settings

    def attach(self, search: Search) -> None:
        super().attach(search)
        names, trains = search.toolbox.variations, self.settings.backprop is True
        if unknown := [name for name in names if name not in VARIATIONS] or [""] * (not names):
            raise InputError(f"The toolbox's `variations` has {unknown[0]!r}. {did_you_mean(unknown[0], VARIATIONS)}")
        self.variations = {name: VARIATIONS[name] for name in names}
        self.is_genetic, self.is_greedy = "inherit" in names, "grow_or_prune" in names
        self.is_blind = "draw_freely" in names
        if len(self.space.operands) < 2:
            self.variations = {
                name: kind for name, kind in self.variations.items() if name not in ("derive", "combine")
            }
        if not self.variations:
            raise InputError("The toolbox's `variations` only derive inputs, and this search has none. Add another.")
        self.variations |= FOR_PURPOSE.get(self.space.purpose, {}) if self.is_genetic and trains else {}
        if search.toolbox.custom:
            self.variations = {"custom": Variation(variations.custom, CONSTANTS.custom_share)} | self.variations
        if self.state.tuning is None:
            initial = [self.space.build(design, self._rng(0, 4)) for design in reversed(self._presets())] * trains
            self.state.tuning = RowState(Restart(initial=initial), given=list(reversed(self.given)))

    def _presets(self) -> list[priors.Design]:
        if self.is_greedy:
            return [priors.INITIAL_POPULATION[1] | {"depth": 0}]
        additive = [priors.ADDITIVE] * ("derive" in self.variations)
        return [*[priors.WIDE] * self.space.is_wide, *additive, *priors.INITIAL_POPULATION]

    @property
    def own(self) -> RowState:
        return self.state.tuning

    def objective(self, individual: Individual) -> float:
        return self.reported(individual.loss)

    def elites(self) -> list[Individual]:
        return [*self.own.restart.front, *self.own.restart.ensemble.members]

    def held(self) -> list[Individual]:
        return [*self.elites(), *(member for ensemble in self.own.retired for member in ensemble.members)]

    def refill(self) -> None:
        state, width = self.state, schedule.width(self.state.work)
        while sum(map(self.own.expected_share, state.pending)) + 0.5 < width:
            job = self._distillation() or self._trial()
            wait = width * job.work if state.asked else 0  # The first gives a model at once.
            state.pending.append(replace(job, due=state.clock + wait))
            state.asked += 1

    def tell(self, job: Job, result: Result) -> None:
        state, restart = self.state, self.own.restart
        is_current = job.restart == restart.number
        if isinstance(job, Distillation):
            restart.soft_targets = result.soft_targets if is_current else restart.soft_targets
            return
        state.count(job.offspring.operator, result.work, result.failure)
        self.own.charge(job, result.work)
        if result.individual and is_current:
            restart.arrivals.append(result.individual)
        elif result.individual:
            self._join_retired(result.individual, job.restart)
        ends_generation = state.evaluations % self.settings.population == 0
        # Selection is not free, so after cheap trials it waits for a few more.
        if ends_generation or not state.front or state.work > 1.04 * restart.selected_at + 0.02:
            self.select()
        if ends_generation:
            state.generation += 1
            self._try_feature_subsets()
            if self._has_settled():
                self._extend_trail()
                self.own.retired = [*self.own.retired, restart.ensemble.retired()][-CONSTANTS.restarts_kept :]
                # What earlier restarts put on the front expires, and their luck too.
                state.front = restart.front or state.front
                begin_restart(state, CONSTANTS.elites if "draw_freely" not in self.variations else 0)

    def settle(self) -> None:
        self.state.tuning = replace(self.own, restart=copy(self.own.restart))
        self.select()

    def select(self) -> None:
        """Let the arrivals compete for the population, the front and the ensemble."""
        state, own, restart = self.state, self.own, self.own.restart
        if not restart.arrivals:
            return
        self.search.admit(restart.arrivals, self._rng(state.evaluations, 3))
        fitting = [one for one in restart.arrivals if one.size <= (self.settings.max_parameters or np.inf)]
        restart.front = pareto_front([*restart.front, *fitting])
        state.front = pareto_front([*state.front, *fitting]) if restart.number else restart.front
        restart.ensemble = self._joined(restart.ensemble, restart.arrivals)
        for individual in distinct(self.elites()):
            state.tally(individual.operator).kept += individual in restart.arrivals
        restart.arrivals, restart.selected_at = [], state.work
        if state.front and not restart.number and state.work > (1.1 * own.trail[-1][0] if own.trail else 0.1):
            self._extend_trail()
        loss = state.front[-1].loss if self.settings.max_parameters and state.front else restart.ensemble.loss
        if loss < state.lowest_loss:
            state.lowest_loss, state.improved_in = loss, state.generation + 1
        error = self.evaluator.truth(restart.number).standard_error(restart.ensemble.outputs)  # type: ignore[arg-type]
        if restart.ensemble.loss + CONSTANTS.lucky_gain * error < restart.gained_loss:
            restart.gained_at, restart.gained_loss = state.work, restart.ensemble.loss

    def outlook(self) -> Outlook:
        """Judge by the later half of the work, since gains shrink from one doubling to the next."""
        state, column = self.state, 1 if self.settings.max_parameters else 2
        points = [*self.own.trail, self._standing()]
        earlier = min((point[column] for point in points if point[0] <= state.work / 2), default=None)
        if earlier is None:
            return Outlook(True, "the search has only just begun")
        if (now := min(point[column] for point in points)) < EXACT:
            return Outlook(False, "a network gets every row right")
        gain = 1 - self.reported(now) / self.reported(earlier)
        return Outlook(gain > CONSTANTS.clear_gain, f"validation loss fell by {gain:.1%} in the later half of the work")

    def _extend_trail(self) -> None:
        self.own.trail += (self._standing(),)

    def _standing(self) -> tuple[float, float, float]:
        return self.state.work, self.state.front[-1].loss, united_loss(self.own.ensembles, self.evaluator)

    def _join_retired(self, individual: Individual, restart: int) -> None:
        """A long trial may outlast its restart."""
        self.search.rank([individual])
        self.own.retired = [
            self._joined(ensemble, [individual]).retired() if ensemble.restart == restart else ensemble
            for ensemble in self.own.retired
        ]

    def _joined(self, ensemble: Ensemble, newcomers: Sequence[Individual]) -> Ensemble:
        truth = self.evaluator.truth(validation_of(newcomers[0]).restart)
        return ensemble.joined_by(newcomers, truth, schedule.breadth(self.state.work))

    def _trial(self) -> Trial:
        state, restart, folds, rng = self.state, self.own.restart, self.evaluator.folds, self._rng(self.state.asked)
        name, variation = self._variation_due()
        budget, prior = self._trial_budget(variation) / folds, self._prior(variation)
        custom, context = self.search.toolbox.custom, replace(self.search.context(rng, budget), prior=prior)
        stretch = schedule.stretch(state.work) * (self.settings.backprop is True)
        planner = Planner(self.space, restart, state.population, state.asked, budget, prior, custom, rng, stretch)
        offspring = self.search.offspring(variation.plan(planner), context)
        fitter, genome = fitter_for(self.settings), offspring.genomes[0]
        price = FITTERS[fitter].price(genome)
        steps = max(1, min(genome.training.steps, int(budget / price)))
        race = self._race(offspring) if restart.front and name != "initial" else None
        work = (folds + self.space.has_finals * CONSTANTS.final_steps[folds == 1]) * (steps * price + SETUP_WORK)
        soft_targets = restart.soft_targets if offspring.distilled else None
        offspring = offspring.trained_with(steps=steps)
        return Trial(state.asked, restart.number, name, work, offspring, fitter, race, soft_targets, self.is_blind)

    def _trial_budget(self, variation: Variation) -> float:
        is_side_line = variation.small and not self.settings.max_parameters
        effort = variation.effort * (CONSTANTS.small_effort if is_side_line else 1)
        return schedule.trial_budget(self.state.work, effort, pauses=self.settings.backprop is True)

    def _prior(self, variation: Variation) -> priors.Prior:
        if self.settings.backprop is not True:
            return priors.GRADIENT_FREE
        return priors.SMALL if variation.small else priors.ACCURATE

    def _race(self, offspring: Offspring) -> Race:
        """A worker knows only sizes, so rivals in any other complexity are named here."""
        front, toolbox = self.own.restart.front, self.search.toolbox
        sizes = np.array([one.complexity for one in front])
        if not toolbox.ranks_by_size:
            sizes = np.where(
                (sizes <= toolbox.complexity(offspring.genomes[0])) & (not offspring.genomes[0].training.size),
                0,
                np.inf,
            )
        return Race(
            sizes, np.array([validation_of(one).fold_losses for one in front]), self.own.restart.ensemble.outputs
        )

    def _variation_due(self) -> tuple[str, Variation]:
        """Return the variation that is furthest behind its share of the work, and its name."""
        state, own = self.state, self.own
        if not state.asked:
            return "first", Variation(variations.first)
        if own.given:
            return "initial", Variation(partial(variations.given, genome=own.given.pop()), effort=_GIVEN_EFFORT)
        if own.restart.initial:
            return "initial", Variation(partial(variations.preset, genome=own.restart.initial.pop()))
        if not state.population:
            return "draw", Variation(variations.draw)
        spent, earned = defaultdict(float, own.spent), defaultdict[str, float](float)
        for job in state.pending:
            if isinstance(job, Trial):
                spent[job.variation] += job.work * own.expected_share(job)
        for member, weight in zip(own.restart.ensemble.members, own.restart.ensemble.weights, strict=True):
            earned[validation_of(member).variation] += CONSTANTS.earnings * weight
        share, ramp = CONSTANTS.limited_front_share if self.settings.max_parameters else CONSTANTS.front_share
        aims = {kind.small for kind in self.variations.values()}
        on_front = sum(spent[name] for name, kind in self.variations.items() if kind.small)
        small = on_front < share * state.work * min(1, state.work / ramp) if len(aims) > 1 else aims.pop()
        due = {
            name: spent[name] / (kind.share + earned[name])
            for name, kind in self.variations.items()
            if kind.small == small
        }
        return (name := min(due, key=due.__getitem__)), self.variations[name]

    def _distillation(self) -> Distillation | None:
        """Return the job of preparing new soft targets, if the last are out of date."""
        state, restart = self.state, self.own.restart
        distils = (
            "distil" in self.variations
            and "distillation" not in self.settings.without
            and self.settings.backprop is True
        )
        age = state.work - restart.began
        if not (distils and state.population and age >= CONSTANTS.distillation_growth * restart.distilled_at + 0.3):
            return None
        teachers = tuple(
            (*member.genomes, *[member.genome] * self.space.has_finals) for member in restart.ensemble.members
        )
        work = sum(predict_work(g, self.evaluator.practice_rows) + SETUP_WORK / 4 for folds in teachers for g in folds)
        if work > CONSTANTS.distillation_share * age:
            return None
        restart.distilled_at = age
        return Distillation(state.asked, restart.number, work, teachers, restart.ensemble.factors)

    def _try_feature_subsets(self) -> None:
        """Train two networks on a few inputs, if a leading one leans on those alone."""
        restart, settings, grid = self.own.restart, self.settings, self.space.grid
        prunes = self.is_genetic and settings.backprop is True and "pruning" not in settings.without
        for member in restart.ensemble.members[:_LEADERS] if prunes and grid and self.space.purpose == "table" else ():
            subset, genome = strong_inputs(member, grid.features), member.genome  # type: ignore[union-attr]
            if subset and subset not in restart.feature_subsets and len(restart.feature_subsets) < _MOST_SUBSETS:
                restart.feature_subsets.append(subset)
                design = self.space.design_of(genome) | {"inputs": subset, "width": 8, "channels": 1, "skip": True}
                design |= {"bins": min(bins_of(genome, grid), 8), "curve_start": 0.0}  # type: ignore[arg-type]
                narrow = self.space.build(design, self._rng(member.id, 5))
                restart.initial += [keep_inputs(genome, np.isin(genome.inputs, subset)), narrow]

    def _has_settled(self) -> bool:
        """Whether the search has stopped gaining, so that more selection would only fit the luck of its folds."""
        state, restart = self.state, self.own.restart
        age = state.work - restart.began
        is_mature = age > max(CONSTANTS.shortest_restart, state.work / 2) and bool(state.population)
        return self.space.has_finals and is_mature and state.work - restart.gained_at > age / 2

    def _rng(self, number: int, purpose: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.evaluator.seed, number, *[0, purpose] * bool(purpose)])


def begin_restart(state: State, elites: int) -> None:
    """Move to fresh folds, on which the ensemble's leading topologies are trained from scratch."""
    own: RowState = state.tuning
    leaders = (member.genome for member in reversed(own.ensemble.members[:elites]))
    # Their derived inputs were screened on rows that are about to validate.
    initial = [keep_inputs(genome, np.isin(genome.inputs, genome.plain_inputs)) for genome in leaders]
    state.population, own.restart = [], Restart(own.restart.number + 1, state.work, initial)


def untrained(state: State, space: Space) -> State:
    """Return a state with the same counts and the best designs, but no weights: one that suits other rows."""
    rng = np.random.default_rng(0)
    initial = [space.build(space.design_of(member.genome), rng) for member in reversed(state.tuning.ensemble.members)]
    own = RowState(Restart(state.tuning.restart.number + 1, state.work, initial), state.tuning.spent)
    own.reckoned = state.tuning.reckoned
    return replace(state, pending=[], population=[], front=[], lowest_loss=np.inf, tuning=own)
