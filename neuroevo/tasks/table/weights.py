"""Weights of rows and classes, and the costs of mistakes."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from neuroevo.data.target import Target
from neuroevo.errors import InputError

ClassWeight = Literal["balanced"] | Mapping[Any, float] | None
Costs = Mapping[Any, Mapping[Any, float]] | Sequence[Sequence[float]] | None
"""By true class, and then by predicted class."""


def checked_weights(weights: Any, name: str) -> np.ndarray:
    """Return row weights as numbers, or raise an error that names the first bad one."""
    given = weights if isinstance(weights, pd.Series) else pd.Series(weights)
    numbers = pd.to_numeric(given.astype(object) if given.dtype.kind not in "biuf" else given, errors="coerce")
    values = numbers.to_numpy(float, na_value=np.nan)
    if (bad := ~(np.isfinite(values) & (values >= 0))).any():
        place = f"{given.index.name or 'row'} {given.index[bad.argmax()]}"
        raise InputError(f"{name}, {place}: a weight must be a number of 0 or more, not {given.iloc[bad.argmax()]}.")
    return values


def class_weights(class_weight: ClassWeight, target: Target, labels: np.ndarray) -> np.ndarray | None:
    if class_weight is None:
        return None
    weights = np.ones(len(_classes(target, "class_weight")))
    if class_weight == "balanced":
        return len(labels) / len(weights) / np.maximum(np.bincount(labels, minlength=len(weights)), 1)
    if not isinstance(class_weight, Mapping):
        raise InputError(f"`class_weight` must be 'balanced' or a weight for each label, not {class_weight!r}.")
    given = checked_weights(pd.Series(class_weight).rename_axis("label"), "class_weight")
    weights[_indices(class_weight, target, "class_weight")] = given
    if not weights.any():
        raise InputError("All class weights are zero. Give some class a weight above zero.")
    return weights


def cost_matrix(costs: Costs, target: Target, weights: np.ndarray | None) -> np.ndarray | None:
    """Return the costs as (true class, predicted class). Without `costs`, missing a class costs its weight."""
    mistakes = 1 - np.eye(count := len(target.classes))
    if costs is None:
        return None if weights is None else weights[:, None] * mistakes
    names = _classes(target, "costs")
    try:
        if isinstance(costs, Mapping):
            for truth, row in zip(_indices(costs, target, "costs"), costs.values(), strict=True):
                mistakes[truth, _indices(row, target, "costs")] = list(row.values())
        matrix = mistakes if isinstance(costs, Mapping) else np.array(costs, float)
    except InputError:
        raise
    except TypeError, ValueError, AttributeError:
        matrix = np.empty(0)
    if matrix.shape != (count, count) or not np.isfinite(matrix).all():
        example = f"{{{names[0]}: {{{names[1]}: 5}}}}"
        raise InputError(
            f"`costs` must give, for each true class, the cost of each prediction, as in {example}, "
            f"or be {count} rows of {count} numbers in the order {', '.join(names[:12])}."
        )
    return matrix


def _classes(target: Target, setting: str) -> list[str]:
    if target.problem == "regression":
        raise InputError(f"The target holds amounts, so `{setting}` does not apply. Remove it.")
    return target.spellings


def _indices(by_label: Mapping[Any, Any], target: Target, setting: str) -> np.ndarray:
    return target.encode(pd.Series(list(by_label), name=f"in `{setting}`").rename_axis("entry"))
