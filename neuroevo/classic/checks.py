"""Checking the arguments and rows of a classic network."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from neuroevo.errors import InputError


def require(estimator: Any, **rules: tuple[bool, str]) -> None:
    """Each rule is whether the argument of that name is right, and what it must be."""
    for name, (holds, what) in rules.items():
        if not holds:
            raise InputError(f"{type(estimator).__name__}: `{name}` must be {what}, not {getattr(estimator, name)!r}.")


def count(value: Any) -> tuple[bool, str]:
    return isinstance(value, Integral) and int(value) >= 1, "a whole number of at least 1"


def share(value: Any) -> tuple[bool, str]:
    return isinstance(value, Real) and 0 <= float(value) <= 1, "a number from 0 to 1"


def positive(value: Any, *, or_none: bool = False) -> tuple[bool, str]:
    return (or_none and value is None) or (isinstance(value, Real) and 0 < float(value) < np.inf), "a number above 0"


def one_of(value: Any, *choices: str) -> tuple[bool, str]:
    return value in choices, " or ".join(map(repr, choices))


def rows(estimator: Any, X: Any, *, fitting: bool = False) -> np.ndarray:
    if not fitting:
        check_is_fitted(estimator)
    return np.require(validate_data(estimator, X, reset=fitting, dtype=float), requirements=["C", "W"])


def labelled_rows(estimator: Any, X: Any, y: Any, *, reset: bool = True) -> tuple[np.ndarray, np.ndarray]:
    X, y = validate_data(estimator, X, y, reset=reset, dtype=float)
    check_classification_targets(y)
    return np.require(X, requirements=["C", "W"]), y
