"""Columns that give the target away."""

import numpy as np
import pandas as pd

from neuroevo.data.encoding import Encoder
from neuroevo.data.target import Target

SAMPLE_ROWS = 1_000
FEWEST_ROWS = 30
TOLERANCE, CLASS_TOLERANCE = 0.01, 0.08  # the error that a giveaway may leave, as a share of the error of guessing


def giveaways(matrix: np.ndarray, encoder: Encoder, encoded_target: np.ndarray, target: Target) -> list[str]:
    """Return the columns that alone (nearly) determine the target.

    Each sampled row is predicted by the next row in the order of one feature, and so never by itself.
    """
    rng = np.random.default_rng(len(matrix))  # not a common seed, which may have made the data too
    regression = target.problem == "regression"
    rows = _sample(np.zeros(len(matrix), dtype=np.int32) if regression else encoded_target, rng)
    truth = encoded_target[rows]
    commonest = np.unique(truth, return_counts=True)[1].max(initial=0)
    if len(rows) < FEWEST_ROWS or len(rows) - commonest < FEWEST_ROWS / 3:
        return []

    features = np.nan_to_num(np.ascontiguousarray(matrix[rows].T), copy=False, nan=np.inf)
    order = np.argsort(features, axis=1, kind="stable")
    features = np.take_along_axis(features, order, axis=1)
    # Neighbouring levels of a category have nothing in common.
    comparable = (features[:, 1:] == features[:, :-1]) | (np.array(encoder.levels) == 0)[:, None]
    pairs = comparable.sum(axis=1)
    if regression:
        ranks = pd.Series(truth).rank().to_numpy()  # so that a few extreme values do not decide
        errors = (np.square(np.diff(ranks[order], axis=1)) * comparable).sum(axis=1)
        guessing = 2 * ranks.var()
    else:
        shares = np.bincount(truth) / len(truth)
        changes = ((np.diff(truth[order], axis=1) != 0) & comparable).sum(axis=1)
        errors = changes - np.where(encoder.levels, 0, np.count_nonzero(shares) - 1)  # a number must cross each class
        guessing = 1 - np.square(shares).sum()
    found = (pairs >= len(rows) / 2) & (errors <= (TOLERANCE if regression else CLASS_TOLERANCE) * guessing * pairs)
    return list(dict.fromkeys(column for column, hit in zip(encoder.sources, found, strict=True) if hit))


def _sample(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return about SAMPLE_ROWS rows in random order, with rare classes as well represented as common ones."""
    counts = np.bincount(classes)
    probabilities = SAMPLE_ROWS / np.count_nonzero(counts) / np.maximum(counts, 1) * (counts >= 3)
    return rng.permutation(np.flatnonzero(rng.random(len(classes)) < probabilities[classes]))
