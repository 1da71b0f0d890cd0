"""The variants that `compare` and `grid` ask for, and their names."""

import re
from collections.abc import Callable, Sequence
from itertools import product
from math import prod
from pathlib import PurePath
from typing import Any, NamedTuple

from neuroevo.config.experiment import MAX_GRID, Experiment
from neuroevo.config.validation import Key
from neuroevo.config.values import shown
from neuroevo.errors import InputError

_LONGEST_NAME = 120
"""In bytes. A folder's name may have 255, and a whole path on Windows 260 characters."""


class Change(NamedTuple):
    """A setting that a variant changes."""

    name: str
    """Its dotted key."""
    value: Any
    variant: str | None = None
    """The entry of `compare` that it comes from, or None if it comes from `grid`."""

    @property
    def key(self) -> Key:
        return tuple(self.name.split("."))

    @property
    def section(self) -> Key:
        return ("grid",) if self.variant is None else ("compare", self.variant)


def variants_of(experiment: Experiment, where: Callable[[Change], str]) -> dict[str, list[Change]]:
    """Return what each variant changes, by its name: each entry of `compare` with each combination of `grid`."""
    entries = {
        variant: [Change(name, value, variant) for name, value in changes.items()]
        for variant, changes in experiment.compare.items()
    }
    if not experiment.grid:
        return entries or {"run": []}
    _check_grid(experiment.grid, list(entries.values()), where)
    axes = [[Change(name, value) for value in values] for name, values in experiment.grid.items()]
    cells = list(product(entries or [""], product(*axes)))
    names = _distinct([_name(variant, cell) for variant, cell in cells])
    return {name: [*entries.get(variant, ()), *cell] for name, (variant, cell) in zip(names, cells, strict=True)}


def _check_grid(grid: dict[str, Any], entries: list[list[Change]], where: Callable[[Change], str]) -> None:
    axes = [Change(name, values) for name, values in grid.items()]
    for index, axis in enumerate(axes):
        fault = f"{where(axis)}: {axis.name!r}"
        if not isinstance(axis.value, tuple) or not axis.value:
            raise InputError(f"{fault} must be a list of the values to try, such as [24, 96], not {shown(axis.value)}.")
        if (count := max(len(entries), 1) * prod(len(earlier.value) for earlier in axes[: index + 1])) > MAX_GRID:
            raise InputError(f"{fault} brings the variants to {count:,}, and {MAX_GRID} is the limit. List fewer.")
        if repeated := [value for position, value in enumerate(axis.value) if value in axis.value[:position]]:
            raise InputError(f"{fault} lists {shown(repeated[0])} twice. Keep one.")
        for other in (*axes[:index], *(change for changes in entries for change in changes)):
            if axis.key[: len(other.key)] == other.key[: len(axis.key)]:
                raise InputError(f"{fault} is also set by {other.name!r} ({where(other)}). Keep one.")


def _name(variant: str, cell: Sequence[Change]) -> str:
    """Return a name such as `population=24,skip=true`."""
    return ",".join(filter(None, [variant, *(f"{_spelled(of.key[-1])}={_spelled(of.value)}" for of in cell)]))


def _spelled(value: Any) -> str:
    """Spell a value in characters that any system takes in a folder's name. Of a path, the last part is kept."""
    if isinstance(value, dict | tuple):
        return "+".join(map(_spelled, value.items() if isinstance(value, dict) else value)) or "none"
    text = str(value).lower() if isinstance(value, bool | None) else PurePath(str(value)).name
    return re.sub(r"[^\w.+-]+", "_", text)


def _distinct(names: list[str]) -> list[str]:
    """Cut names that are too long, and number them all if any are then alike, as some systems ignore case."""
    names = [name.encode()[:_LONGEST_NAME].decode(errors="ignore") for name in names]
    if len({name.casefold() for name in names}) == len(names):
        return names
    return [f"{number},{name}" for number, name in enumerate(names, 1)]
