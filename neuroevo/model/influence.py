"""Which inputs move a model's predictions, found by replacing one column at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from neuroevo.data.columns import as_levels, as_numbers, as_seconds
from neuroevo.data.features import Date, Number
from neuroevo.model.fitted import Model
from neuroevo.network.cost import predict_work

REASONS, MOST_CURVES = 3, 12
_CELLS_AT_ONCE = 1 << 22
_WORK, _ROWS = 0.3, (24, 1000)
"""A sensitivity analysis takes as many rows as this work allows, within these bounds."""
_POINTS, _LEVELS = 17, 8


def explain(model: Model, table: pd.DataFrame) -> pd.DataFrame:
    """Return the inputs that moved each row's prediction most, each with its effect.

    An effect is the prediction less what it would be with that input at its mean or commonest level. For classes it is
    the change in the chance of the predicted one.
    """
    matrix, columns = model.encoder.transform(table, model.columns), model.columns
    estimates = _as_columns(model.estimate(matrix))
    picks = np.arange(len(matrix)), 0 if model.target.problem == "regression" else model.choose(estimates)
    typical = np.broadcast_to(np.sign(model.encoder.levels).astype(np.float32), matrix.shape)
    effects = np.zeros((len(matrix), max(len(columns), REASONS)))
    for index, changed in enumerate(_with_each_replaced(model, matrix, typical)):
        effects[:, index] = (estimates - changed)[picks]
    names, reasons = np.array([*columns, *[""] * REASONS], object), dict[str, np.ndarray]()
    for rank, order in enumerate(np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :REASONS].T, 1):
        effect = effects[picks[0], order]
        reasons |= {
            f"reason_{rank}": np.where(effect, names[order], ""),
            f"effect_{rank}": np.where(effect, effect, np.nan),
        }
    return pd.DataFrame(reasons, table.index)


def sensitivity(model: Model, table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the columns that are read, by how far shuffling each moves the predictions. The first get a curve."""
    rng, columns = np.random.default_rng(0), model.columns
    row_work = sum(predict_work(genome, len(columns) + MOST_CURVES) for genome, _ in model.parts) + 1e-12
    sample = table.iloc[rng.permutation(len(table))[: int(np.clip(_WORK / row_work, *_ROWS))]]
    matrix = model.encoder.transform(sample)
    estimates, share = _as_columns(model.estimate(matrix)), 1 if model.target.problem == "regression" else 0.5
    changes = _with_each_replaced(model, matrix, np.roll(matrix, 1, axis=0))
    moves = [share * float(np.abs(changed - estimates).sum(axis=1).mean()) for changed in changes]
    ranked: list[dict[str, Any]] = [{"name": columns[i], "importance": moves[i]} for i in np.argsort(moves)[::-1]]
    for entry in ranked[:MOST_CURVES]:
        entry |= _response(model, table[entry["name"]], matrix[: max(len(matrix) // _POINTS, _ROWS[0])])
    return ranked


def _response(model: Model, column: pd.Series, matrix: np.ndarray) -> dict[str, Any]:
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
    means = _as_columns(model.estimate(rows)).reshape(len(values), len(matrix), -1).mean(axis=1)
    kind = type(recipe).__name__.lower() if isinstance(recipe, Number | Date) else "levels"
    return {"kind": kind, "values": values.astype(float if kind == "number" else str).tolist(), "means": means.tolist()}


def _with_each_replaced(model: Model, matrix: np.ndarray, others: np.ndarray) -> Iterator[np.ndarray]:
    """Yield, for each column that the model reads, its estimates when that column is taken from `others`."""
    features = _features_of(model)
    step = max(1, _CELLS_AT_ONCE // max(matrix.size, 1))
    for start in range(0, len(model.columns), step):
        copies = np.repeat(matrix[None], len(columns := model.columns[start : start + step]), axis=0)
        for copy, column in zip(copies, columns, strict=True):
            copy[:, features[column]] = others[:, features[column]]
        yield from np.split(_as_columns(model.estimate(np.vstack(list(copies)))), len(columns))


def _features_of(model: Model) -> dict[str, list[int]]:
    features: dict[str, list[int]] = {}
    for feature, column in enumerate(model.encoder.sources):
        features.setdefault(column, []).append(feature)
    return features


def _as_columns(estimates: np.ndarray) -> np.ndarray:
    return estimates.reshape(len(estimates), -1)
