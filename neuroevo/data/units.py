"""Keeping a column one quantity: 40% is read as 40, and 0.4 beside it or after it must mean the same."""

from typing import NamedTuple

import numpy as np

CURRENCIES = {"$": "usd", "US$": "usd", "€": "eur", "£": "gbp", "¥": "jpy", "₹": "inr"}
_LEEWAY = 2  # A value may be this many times smaller or larger than usual, and still be plausible.


class Quantity(NamedTuple):
    """A column's unit, "" if it shows none, and the usual sizes of its values other than 0."""

    unit: str
    low: float
    high: float

    @classmethod
    def of(cls, values: np.ndarray, unit: str = "") -> Quantity:
        if not len(sizes := np.sort(_sizes(values))):
            return cls(unit, 0.0, 0.0)
        return cls(unit, float(sizes[len(sizes) // 20]), float(sizes[-1 - len(sizes) // 200]))


def _sizes(values: np.ndarray) -> np.ndarray:
    sizes = np.abs(values.astype(np.float64))
    return sizes[np.isfinite(sizes) & (sizes > 0)]


def may_be_left_out(unit: str) -> bool:
    """Tell whether people write this unit on some of a column's values and not on others."""
    return unit == "%" or _standard(unit) in CURRENCIES.values()


def _standard(unit: str) -> str:
    name = CURRENCIES.get(unit, unit).casefold()
    return name.removesuffix("s") if len(name) > 2 else name


def convert(values: np.ndarray, unit: str, to: Quantity) -> np.ndarray | None:
    """Return `values` as the quantity `to`. Return None if that is another unit, or if their sizes leave it open."""
    if {unit, to.unit} != {"", "%"}:
        return values if not unit or not to.unit or _standard(unit) == _standard(to.unit) else None
    if not len(sizes := _sizes(values)):
        return values
    # A number without a sign is either a share or a number of per cent.
    small, large = (sizes / 100, sizes) if unit else (sizes, sizes * 100)
    are_no_shares = to.high > 1 if unit else sizes.max() > 1 or sizes.min() == 1
    small_fits = np.median(small) >= to.low / _LEEWAY or (not are_no_shares if unit else are_no_shares)
    large_fits = large.max() <= to.high * _LEEWAY
    if small_fits == large_fits:
        return None
    if unit:
        return values / 100 if small_fits else values
    return values if small_fits else np.round(values * 100.0, 12)
