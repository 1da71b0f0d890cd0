"""Telling a row number or an id from a measurement whose values happen to be distinct whole numbers."""

import re

import numpy as np
import pandas as pd
from scipy.fft import dct
from scipy.special import erfc

DISTINCT = 0.9  # the share of an identifier's values that differ; real ones have a few gaps and repeats
_SAMPLE_ROWS = 10_000
_SIGNIFICANCE = 0.05  # how often a counter passes for a measurement by chance
_DISORDER = 0.02  # what a sorted file may have of a shuffled one's steps backwards, from corrections or several parts
_UNEVEN = 0.38  # neighbouring steps of a sorted sample differ by half their sum on average, those of a curve by little

# These match a name as lower-case words: "CustomerID" is "customer id".
_THINGS = "row|record|entry|line|case|obs|observation|sample|seq|serial|order|invoice|customer|account|patient"
_ID = re.compile(
    rf"(.* )?(id|uid|rownames)|(id|unnamed) .*|({_THINGS})? ?(id|key|index|idx|no|nr|num|number)?|index level \d"
)
_MAYBE_ID = re.compile(r".* (key|idx|row|no|nr|serial)")
_QUANTITY = re.compile(
    r"^[a-hj-mo-z]?( ?\d+)?$|\b(ages?|of)\b|time|year|month|week|day|hour|minute|second|period|step|cycle|epoch"
    r"|size|length|depth|dose|temperature|pressure|speed|distance|height|weight|price|amount"
)


def is_identifier(numbers: np.ndarray, name: str, *, leading: bool, labels: np.ndarray | None) -> bool:
    """Tell whether `numbers` label the rows. `labels` are the encoded target, if it is known.

    The name decides where it can. That leaves a first column that counts up, and names such as `floor_no`: these are
    measurements if the target follows them, unless it does so because the rows were sorted by it and then numbered.
    """
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()
    named = _ID.fullmatch(words)
    suspect = _MAYBE_ID.fullmatch(words) or (leading and _counts_up(numbers))
    if not named and (not suspect or _QUANTITY.search(words)):
        return False
    known = np.flatnonzero(np.isfinite(numbers))
    if (numbers[known] % 1).any() or len(pd.unique(numbers[known])) < DISTINCT * len(numbers):
        return False
    if named or labels is None:
        return True
    order = known[np.argsort(numbers[known], kind="stable")]
    return not _has_pattern(labels[order]) or _were_sorted(labels[order], numbers[order])


def _counts_up(numbers: np.ndarray) -> bool:
    """A split leaves gaps in a counter."""
    if not (0 <= numbers[0] <= 10 and numbers[-1] <= 2 * len(numbers)):
        return False
    steps = np.diff(numbers)
    return bool((steps > 0).all() and np.median(steps) == 1)


def _has_pattern(labels: np.ndarray) -> bool:
    """Tell whether a trend or a wave in the sequence is more than chance.

    Without one, each cosine coefficient of the standardised ranks is about standard normal. The k-th is tested at
    1 / (k (k + 1)) of the level: a weighted Bonferroni correction that favours slow changes.
    """
    rows = np.random.default_rng(0).choice(len(labels), min(len(labels), _SAMPLE_ROWS), replace=False)
    ranks = pd.Series(labels[np.sort(rows)]).rank().to_numpy()
    scores, k = dct(ranks, norm="ortho")[1:] / (ranks.std() or np.inf), np.arange(1, len(ranks))
    return bool((erfc(np.abs(scores) / np.sqrt(2)) * k * (k + 1) < _SIGNIFICANCE).any())


def _were_sorted(labels: np.ndarray, numbers: np.ndarray) -> bool:
    """Tell whether classes come in blocks, or amounts go one way by the uneven steps of a sorted sample."""
    codes = pd.factorize(labels)[0]
    steps = np.diff(labels.astype(float) if labels.dtype.kind == "f" else codes)
    backwards_if_shuffled = len(steps) * (1 - np.square(np.bincount(codes) / len(codes)).sum()) / 2
    if min(np.count_nonzero(steps < 0), np.count_nonzero(steps > 0)) > _DISORDER * backwards_if_shuffled:
        return False
    slopes = np.abs(steps) / np.maximum(np.diff(numbers), 1)
    sums = slopes[1:] + slopes[:-1]
    return bool(np.divide(np.abs(np.diff(slopes)), sums, out=np.ones(len(sums)), where=sums > 0).mean() > _UNEVEN)
