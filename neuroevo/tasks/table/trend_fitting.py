"""Finding the trends that the training rows support.

A network says nothing sound about values that it never saw. So an additive, piecewise-linear model is fitted by least
squares, and where an input's partial residuals show a clear and steady slope towards one end, that slope goes on.
"""

import numpy as np
from scipy.special import ndtr, stdtrit

from neuroevo.tasks.table.sample import Sample
from neuroevo.tasks.table.trends import Trends

_KNOTS = (0.1, 0.25, 0.5, 0.75, 0.9)
_ROWS_FOR_KNOTS = 30
"""With fewer rows than this for each feature, a number bends at its median alone."""
_MOST_COLUMNS, _MOST_LEVELS = 300, 30
_WINDOWS, _FEWEST_IN_WINDOW = (0.1, 0.25, 0.5, 1.0), 12
"""The shares of the rows, from one end, over which a slope is measured."""
_FEWEST_ROWS = 6
_LEVELLING = 0.5
"""A slope that has fallen below this share of the whole range's has to be clear in the shortest window too."""
_CLEAR, _AGREEING = 4.0, 3.0
"""In standard errors: how far from zero a slope is a trend, and within how much two slopes are the same."""
_TWIN = 0.9
"""Of two numbers that are more correlated than this, the more relevant carries the trend of both. The rows say
little of either going on alone, which is more often a mistyped value."""
_RIDGE, _LEAST_OWN_SHARE = 1e-6, 0.02
_REACH = 10.0
"""How many times the width of its range a trend goes on for."""


def fit_trends(
    sample: Sample, features: np.ndarray, ranges: np.ndarray, is_category: np.ndarray, is_measurement: np.ndarray
) -> Trends:
    """Return the trends of the measurements among `features`, whose values lie within `ranges`."""
    matrix, targets, weights = sample.matrix, sample.labels.astype(float), sample.weights / sample.weights.mean()
    terms = _terms(sample, features, is_category)
    design = np.hstack([np.ones((len(matrix), 1)), *terms.values()])
    products = (weights * design.T) @ design
    coefficients = np.linalg.solve(products + _RIDGE * np.diag(products.diagonal() + 1), design.T @ (weights * targets))
    residuals, parts = (
        targets - design @ coefficients,
        np.split(coefficients, np.cumsum([1, *(t.shape[1] for t in terms.values())])),
    )
    inflations, found = _inflations(matrix[:, list(terms)]) * len(matrix) / (len(matrix) - len(coefficients)), []
    for (feature, columns), part, inflation in zip(terms.items(), parts[1:], inflations, strict=False):
        known, (low, high) = ~np.isnan(matrix[:, feature]), ranges[feature].astype(float)
        rows = np.array([matrix[:, feature], residuals + columns @ part, weights])[:, known]
        rows = rows[:, np.argsort(rows[0], kind="stable")]
        for edge, side in ((low, -1), (high, 1)) if is_measurement[feature] else ():
            if slope := _steady_slope(rows[:, ::-side], inflation):
                found.append((feature, edge, edge + side * _REACH * (high - low), slope, 0.0))
    return Trends(*map(np.array, zip(*found, strict=True)))


def _terms(sample: Sample, features: np.ndarray, is_category: np.ndarray) -> dict[int, np.ndarray]:
    """Return the columns of the additive model for as many features as the rows allow, the most relevant first."""
    matrix, terms, room = sample.matrix, dict[int, np.ndarray](), min(_MOST_COLUMNS, len(sample.matrix) // 2 - 1)
    numbers = np.nan_to_num(matrix[:, features])
    numbers -= numbers.mean(axis=0)
    numbers /= np.linalg.norm(numbers, axis=0) + 1e-30
    relevance = np.abs(sample.labels @ numbers)
    relevance[is_category[features]] = (
        np.median(relevance) if len(features) else 0
    )  # The order of levels means nothing.
    shares, taken = _KNOTS if len(matrix) >= _ROWS_FOR_KNOTS * len(features) else (0.5,), list[int]()
    for index in np.argsort(-relevance, kind="stable")[:_MOST_COLUMNS].tolist():
        values = matrix[:, (feature := int(features[index]))].astype(float)
        columns = _indicators(values) if is_category[feature] else _ramps(values, shares)
        if 0 < columns.shape[1] <= room and (np.abs(numbers[:, index] @ numbers[:, taken]) < _TWIN).all():
            terms[feature], room, taken = columns, room - columns.shape[1], [*taken, index]
    return terms


def _indicators(values: np.ndarray) -> np.ndarray:
    levels, counts = np.unique(codes := np.nan_to_num(values, nan=-1), return_counts=True)
    return codes[:, None] == levels[np.argsort(-counts, kind="stable")[: min(len(levels) - 1, _MOST_LEVELS)]]


def _ramps(values: np.ndarray, shares: tuple[float, ...]) -> np.ndarray:
    missing = np.isnan(values)
    knots = (
        np.unique(np.quantile(values[~missing], [0, *shares, 1], method="nearest")) if not missing.all() else values[:0]
    )
    ramps = np.clip(np.nan_to_num(values)[:, None], knots[:-1], knots[1:]) - knots[:-1]
    return np.column_stack([ramps, missing]) if missing.any() else ramps


def _inflations(matrix: np.ndarray) -> np.ndarray:
    """Return each column's variance inflation factor: how much less sure its slope is for the others' being like it."""
    centred = np.nan_to_num(matrix).astype(float)
    centred -= centred.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0) + 1e-30
    return np.linalg.inv(centred.T @ centred + _LEAST_OWN_SHARE * np.eye(matrix.shape[1])).diagonal()


def _steady_slope(rows: np.ndarray, inflation: float) -> float:
    """Return the slope of the longest window that agrees with all the shorter ones (Lepski's method), or 0.

    `rows` are values, partial residuals and weights, from one end. A slope that holds for less than half of the rows
    may be a bump or a cycle. It goes on only as the half's does, and only if a line explains most of the half.
    """
    if rows.shape[1] < _FEWEST_ROWS:
        return 0.0
    counts = np.maximum(np.multiply(_WINDOWS, rows.shape[1]).astype(int), min(_FEWEST_IN_WINDOW, rows.shape[1]))
    slopes, errors = np.array([_line(*rows[:, :count]) for count in counts]).T
    agrees = [(np.abs(slope - slopes[:w]) <= _AGREEING * errors[:w]).all() for w, slope in enumerate(slopes)]
    longest = [*agrees, False].index(False) - 1
    with np.errstate(divide="ignore", invalid="ignore"):  # A line may fit exactly.
        sureness, half = np.abs(slopes) / errors, _WINDOWS.index(0.5)
    is_clear = sureness > stdtrit(counts - 2, ndtr(_CLEAR)) * inflation**0.5
    levels_off = 0 < slopes[longest] * slopes[-1] < _LEVELLING * slopes[-1] ** 2
    if not is_clear[longest] or (levels_off and not is_clear[0]):
        return 0.0
    if longest >= half:
        return float(slopes[longest])
    is_steady = slopes[longest] * slopes[half] > 0 and sureness[half] ** 2 > counts[half]
    return float(min(slopes[[longest, half]], key=abs)) if is_steady else 0.0


def _line(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Return the least-squares slope, and a standard error that allows for uneven noise and for leverage (HC3)."""
    if x[0] == x[-1]:
        return 0.0, np.inf
    x, y = x - weights @ x / weights.sum(), y - weights @ y / weights.sum()
    influence = weights * x / (weights @ x**2)
    slope, leverage = influence @ y, weights / weights.sum() + influence * x
    residuals = y - slope * x
    # A lone value draws the line through itself, and its own residual then says nothing.
    error = max(
        np.linalg.norm(influence * residuals / np.maximum(1 - leverage, 1e-3)),
        np.linalg.norm(influence) * residuals.std(),
    )
    return slope, float(error) + _RIDGE * abs(slope)
