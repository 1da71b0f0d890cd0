"""How many jobs are in flight, and how large they may be. Both grow with the work done, and depend on nothing else.

A job is due when it would end on a machine with a worker for each job in flight. So short jobs overtake long ones, as
they would if results were taken as they came, and yet the order is the same on any real machine.
"""

import numpy as np

from neuroevo.evolution.constants import CONSTANTS


def width(work: float) -> float:
    """Return how many workers the search can keep busy. More would breed from older results."""
    works, widths = np.log(CONSTANTS.widths).T
    return float(np.exp(np.interp(np.log(work + 1e-9), works, widths)))


def jobs_in_flight(work: float, folds: int) -> int:
    """A trial that loses its race ends long before it is due, so where there are folds it takes more to keep busy."""
    return round(width(work) * (CONSTANTS.raced_jobs if folds > 1 else 1))


def trial_budget(work: float, effort: float, *, pauses: bool) -> float:
    """Return the most work that a trial's folds may take. One that cannot pause stays short, as a kill would lose it."""
    young = min(effort * max(CONSTANTS.trial_share * work, CONSTANTS.least_trial), CONSTANTS.most_trial)
    return max(young, pauses * effort * CONSTANTS.work_in_flight * work / width(work))
