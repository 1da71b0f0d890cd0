"""How a search spends its work: on which way of proposing, and how much on one trial."""

from collections import defaultdict

from neuroevo.config.sections import Search
from neuroevo.evolution.breeding import draw, found, start
from neuroevo.evolution.jobs import Trial
from neuroevo.evolution.methods import Way
from neuroevo.evolution.state import State

_LEAST_ALLOWANCE, _ALLOWANCE_SHARE, _MOST_ALLOWANCE = 0.15, 0.25, 4.0
_SMALL_EFFORT = 0.2
_FRONT_SHARE, _FRONT_SHARE_WHEN_LIMITED = (0.25, 25.0), (0.7, 3.0)
"""The share of the work that goes to small networks, and the work by which it has risen to that: at first there is
little for them to learn from."""
_EARNINGS = 0.5
"""The share that a way earns, beyond its own, if its children carry the whole ensemble."""


def allowance(way: Way, state: State, settings: Search) -> float:
    """Return the most work that a trial may take. It grows with the work done, up to a few seconds."""
    effort = way.effort * (_SMALL_EFFORT if way.small and not settings.max_parameters else 1)
    return min(effort * max(_ALLOWANCE_SHARE * state.work, _LEAST_ALLOWANCE), _MOST_ALLOWANCE)


def way_due(state: State, ways: dict[str, Way], settings: Search) -> tuple[str, Way]:
    """Return the way of proposing that is furthest behind its share of the work, and its name."""
    era = state.era
    if not state.asked:
        return "start", Way(start)
    if era.founders:
        return "found", Way(found)
    if not era.population:
        return "draw", Way(draw)

    spent: dict[str, float] = defaultdict(float, state.spent)
    for job in state.pending:
        if isinstance(job, Trial):
            spent[job.way] += job.work / 2  # It may yet lose its race.
    earned: dict[str, float] = defaultdict(float)
    for member, weight in zip(era.ensemble.members, era.ensemble.weights, strict=True):
        earned[member.way] += _EARNINGS * weight

    share, ramp = _FRONT_SHARE_WHEN_LIMITED if settings.max_parameters else _FRONT_SHARE
    on_front = [spent[name] for name, way in ways.items() if way.small]
    small = bool(on_front) and sum(on_front) < share * state.work * min(1, state.work / ramp)
    due = {name: spent[name] / (way.share + earned[name]) for name, way in ways.items() if way.small == small}
    name = min(due, key=due.__getitem__)
    return name, ways[name]
