"""Which inputs move a model's predictions, found by replacing one column at a time."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from neuroevo.data.columns import as_levels, as_numbers, as_seconds
from neuroevo.data.features import Date, Number
from neuroevo.network.cost import predict_work
from neuroevo.network.strength import input_strengths
from neuroevo.tasks.table.model import Located, Model

REASONS, MOST_CURVES, MOST_COLUMNS = 3, 12, 100
_WORK, _ROWS = 0.3, (16, 1000)
"""A sensitivity analysis takes as many rows as this work allows, within these bounds."""
_POINTS, _LEVELS = 17, 8


def explain(model: Model, table: pd.DataFrame) -> pd.DataFrame:
    """Return the inputs that moved each row's prediction most, each with its effect.

    An effect is the prediction less what it would be with that input at its mean or commonest level. For classes it is
    the change in the probability of the predicted one.
    """
    matrix, (columns, features) = model.encoder.transform(table, model.columns), _candidates(model)
    estimator, typical = model.estimator(), model.locate(np.sign([model.encoder.levels]).astype(np.float32))
    effects = np.zeros((len(matrix), max(len(columns), REASONS)))
    for block in model.blocks(len(matrix)) if len(matrix) else ():
        estimates = _as_columns(estimator(rows := model.locate(matrix[block])))
        picks = np.arange(len(estimates)), 0 if model.target.problem == "regression" else model.choose(estimates)
        for index, changed in enumerate(_with_each_replaced(model, estimator, rows, typical, features)):
            effects[block, index] = (estimates - changed)[picks]
    names, reasons = np.array([*columns, *[""] * REASONS], object), dict[str, np.ndarray]()
    for rank, order in enumerate(np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :REASONS].T, 1):
        effect = effects[np.arange(len(order)), order]
        reasons |= {
            f"reason_{rank}": np.where(effect, names[order], ""),
            f"effect_{rank}": np.where(effect, effect, np.nan),
        }
    return pd.DataFrame(reasons, table.index)


def sensitivity(model: Model, table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the columns that are read, by how far shuffling each moves the predictions. The first get a curve."""
    rng, (columns, features) = np.random.default_rng(0), _candidates(model)
    row_work = sum(predict_work(genome, len(columns) + 2 * MOST_CURVES) for genome, _ in model.parts) + 1e-12
    sample = table.iloc[rng.permutation(len(table))[: int(np.clip(_WORK / row_work, *_ROWS))]]
    matrix = model.encoder.transform(sample)
    estimator, rows, share = (
        model.estimator(_ROWS[0]),
        model.locate(matrix),
        1 if model.target.problem == "regression" else 0.5,
    )
    estimates, shuffled = _as_columns(estimator(rows)), model.locate(np.roll(matrix, 1, axis=0))
    changes = _with_each_replaced(model, estimator, rows, shuffled, features)
    moves = [share * float(np.abs(changed - estimates).sum(axis=1).mean()) for changed in changes]
    ranked: list[dict[str, Any]] = [{"name": columns[i], "importance": moves[i]} for i in np.argsort(moves)[::-1]]
    for entry in ranked[:MOST_CURVES]:
        entry |= _response(model, estimator, table[entry["name"]], matrix[: max(len(matrix) // 8, 4)])
    return ranked


def _response(
    model: Model, estimator: Callable[[Located], np.ndarray], column: pd.Series, matrix: np.ndarray
) -> dict[str, Any]:
    """Return the mean prediction when every row has the same value in one column, for some of its values."""
    recipe, shares = model.encoder.recipes[column.name], np.linspace(0.02, 0.98, _POINTS)
    if isinstance(recipe, Number | Date):
        numbers = as_seconds(column) if isinstance(recipe, Date) else as_numbers(column)
        points = (
            np.unique(np.quantile(numbers[np.isfinite(numbers)], shares, method="nearest"))
            if np.isfinite(numbers).any()
            else np.zeros(0)
        )
        values = pd.Series(pd.to_datetime(points, unit="s") if isinstance(recipe, Date) else points)
    else:
        codes, levels = as_levels(column)
        values = pd.Series([levels[i] for i in np.argsort(-np.bincount(codes + 1)[1:], kind="stable")[:_LEVELS]])
    if values.empty:
        return {}
    rows = np.tile(matrix, (len(values), 1))
    rows[:, _features_of(model)[column.name]] = np.repeat(
        np.column_stack(list(recipe.apply(values))), len(matrix), axis=0
    )
    means = _as_columns(estimator(model.locate(rows))).reshape(len(values), len(matrix), -1).mean(axis=1)
    kind = type(recipe).__name__.lower() if isinstance(recipe, Number | Date) else "levels"
    return {"kind": kind, "values": values.astype(float if kind == "number" else str).tolist(), "means": means.tolist()}


def _candidates(model: Model) -> tuple[list[str], list[list[int]]]:
    """Return the columns to try, and their features. Of very many, those with the strongest weights are tried."""
    features, columns = _features_of(model), model.columns
    if len(columns) > MOST_COLUMNS:
        strengths = np.sum(
            [weight * input_strengths(g, model.grid.features) ** 0.5 for g, weight in model.parts], axis=0
        )
        columns = sorted(columns, key=lambda column: -strengths[features[column]].sum())[:MOST_COLUMNS]
    return columns, [features[column] for column in columns]


def _with_each_replaced(
    model: Model, estimator: Callable[[Located], np.ndarray], own: Located, others: Located, features: list[list[int]]
) -> Iterator[np.ndarray]:
    """Yield the estimates when each group of features in turn is taken from `others`."""
    for group in features:
        places = [group, group, np.flatnonzero(np.isin(model.trend.features, group))]
        swaps: list[Any] = list(
            zip((*own.rows[:2], own.excesses), (*others.rows[:2], others.excesses), places, strict=True)
        )
        kept = [array[:, place] for array, _, place in swaps]
        for array, other, place in swaps:
            array[:, place] = other[:, place]
        yield _as_columns(estimator(own))
        for (array, _, place), values in zip(swaps, kept, strict=True):
            array[:, place] = values


def _features_of(model: Model) -> dict[str, list[int]]:
    features: dict[str, list[int]] = {}
    for feature, column in enumerate(model.encoder.sources):
        features.setdefault(column, []).append(feature)
    return features


def _as_columns(estimates: np.ndarray) -> np.ndarray:
    return estimates.reshape(len(estimates), -1)
