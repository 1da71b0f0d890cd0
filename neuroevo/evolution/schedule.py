"""How many jobs are in flight, and how large they and the ensemble may be. All grow with the work done alone.

A job is due when it would end on a machine with a worker for each job in flight. So short jobs overtake long ones, as
they would if results were taken as they came, and yet the order is the same on any real machine.
"""

from collections.abc import Sequence

import numpy as np

from neuroevo.evolution.constants import CONSTANTS


def width(work: float) -> float:
    """Return how many jobs are in flight. More keep more workers busy, but are bred from older results."""
    return _at(work, CONSTANTS.widths)


def breadth(work: float) -> float:
    """Return how much wider the ensemble is spread than at first. The best of more trials owe more to luck."""
    return _at(work, CONSTANTS.breadths)


def stretch(work: float) -> float:
    """Return how far training may be lengthened, from 0 to 1. A young search gains more from trying many designs."""
    return 1 - CONSTANTS.lengthened_after / max(work, CONSTANTS.lengthened_after)


def trial_budget(work: float, effort: float, *, pauses: bool) -> float:
    """Return the most work that a trial's folds may take. Unless it can pause, it stays short: a kill loses it."""
    young = min(effort * max(CONSTANTS.trial_share * work, CONSTANTS.least_trial), CONSTANTS.most_trial)
    return max(young, pauses * effort * CONSTANTS.work_in_flight * work / width(work))


def _at(work: float, points: Sequence[tuple[float, float]]) -> float:
    """Interpolate on log scales."""
    works, values = np.log(points).T
    return float(np.exp(np.interp(np.log(work + 1e-9), works, values)))
