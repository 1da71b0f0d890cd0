"""How likely it is that a classifier's skill on its validation rows was luck.

The best of many networks on few rows always seems to know something. So its probabilities are averaged with the
classes' plain shares, each weighed by how well it explains those rows (Bayesian model averaging).
"""

import math

import numpy as np
from scipy.special import expit

_MOST_TRIES = 200
"""The prior odds against a network are the number tried, up to this: later ones are much like earlier ones."""
_MOST_DOUBT, _NEGLIGIBLE = 0.95, 1e-6
"""The networks keep some say, so that rows are still ranked."""
UNVALIDATED = 0.5
"""For a table so small that its networks are judged by the rows that they learnt."""


def doubt(gains: np.ndarray, weights: np.ndarray, groups: np.ndarray | None, tries: int) -> float:
    """`gains` are the log losses of a constant less those of the networks, for each validation row."""
    weights = weights / weights.mean(dtype=float)
    deviations = gains - (mean := weights @ gains / len(gains))
    totals = weights * deviations if groups is None else np.bincount(groups, weights * deviations)
    # Rows of one group, or a few rows with most of the weight, tell less than their number (Kish's design effect).
    design_effect = max(totals @ totals / (weights @ deviations**2 or math.inf), 1)
    luck = float(expit(math.log(np.clip(tries, 1, _MOST_TRIES)) - len(gains) * mean / design_effect))
    return min(luck, _MOST_DOUBT) if luck > _NEGLIGIBLE else 0.0
