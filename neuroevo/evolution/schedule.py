"""How a search spends its work: on which variation of proposing, and how much on one trial."""

from collections import defaultdict

from neuroevo.config.sections import Search
from neuroevo.evolution.breeding import draw, found, start
from neuroevo.evolution.jobs import Trial
from neuroevo.evolution.methods import Variation
from neuroevo.evolution.state import State

_LEAST_TRIAL_BUDGET, _TRIAL_BUDGET_SHARE, _MOST_TRIAL_BUDGET = 0.15, 0.25, 4.0
_SMALL_EFFORT = 0.2
_FRONT_SHARE, _FRONT_SHARE_WHEN_LIMITED = (0.25, 25.0), (0.7, 3.0)
"""The share of the work that goes to small networks, and the work by which it has risen to that: at first there is
little for them to learn from."""
_EARNINGS = 0.5
"""The share that a variation earns, beyond its own, if its children carry the whole ensemble."""


def trial_budget(variation: Variation, state: State, settings: Search) -> float:
    """Return the most work that a trial may take. It grows with the work done, up to a few seconds."""
    effort = variation.effort * (_SMALL_EFFORT if variation.small and not settings.max_parameters else 1)
    return min(effort * max(_TRIAL_BUDGET_SHARE * state.work, _LEAST_TRIAL_BUDGET), _MOST_TRIAL_BUDGET)


def variation_due(state: State, variations: dict[str, Variation], settings: Search) -> tuple[str, Variation]:
    """Return the variation of proposing that is furthest behind its share of the work, and its name."""
    restart = state.restart
    if not state.asked:
        return "start", Variation(start)
    if restart.initial:
        return "found", Variation(found)
    if not restart.population:
        return "draw", Variation(draw)

    spent: dict[str, float] = defaultdict(float, state.spent)
    for job in state.pending:
        if isinstance(job, Trial):
            spent[job.variation] += job.work / 2  # It may yet lose its race.
    earned: dict[str, float] = defaultdict(float)
    for member, weight in zip(restart.ensemble.members, restart.ensemble.weights, strict=True):
        earned[member.variation] += _EARNINGS * weight

    share, ramp = _FRONT_SHARE_WHEN_LIMITED if settings.max_parameters else _FRONT_SHARE
    on_front = [spent[name] for name, variation in variations.items() if variation.small]
    small = bool(on_front) and sum(on_front) < share * state.work * min(1, state.work / ramp)
    due = {
        name: spent[name] / (variation.share + earned[name])
        for name, variation in variations.items()
        if variation.small == small
    }
    name = min(due, key=due.__getitem__)
    return name, variations[name]
