"""How many jobs are in flight, and how large they may be. Both grow with the work done, and depend on nothing else.

A job is due when it would end on a machine with a worker for each job in flight. So short jobs overtake long ones, as
they would if results were taken as they came, and yet the order is the same on any real machine.
"""

import numpy as np

from neuroevo.evolution.constants import CONSTANTS


def width(work: float) -> float:
    """Return how many jobs are in flight. More keep more workers busy, but are bred from older results."""
    works, widths = np.log(CONSTANTS.widths).T
    return float(np.exp(np.interp(np.log(work + 1e-9), works, widths)))


def trial_budget(work: float, effort: float, *, pauses: bool) -> float:
    """Return the most work that a trial's folds may take. Unless it can pause, it stays short: a kill loses it."""
    young = min(effort * max(CONSTANTS.trial_share * work, CONSTANTS.least_trial), CONSTANTS.most_trial)
    return max(young, pauses * effort * CONSTANTS.work_in_flight * work / width(work))
