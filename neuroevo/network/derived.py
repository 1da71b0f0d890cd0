"""Derived inputs: sums, differences, products and ratios of a table's numbers, and crosses of its categories.

A genome carries its own. It numbers them, and their cells, after the features of the table.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from neuroevo.network.caching import Caching
from neuroevo.network.compiled import Floats, f32
from neuroevo.network.grid import Grid, Rows

OPERATIONS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
}
CROSS = "x"
MOST_COLUMNS = 6
"""In one term."""
REACH = 100.0
"""A number further than this many spreads from its centre counts as this far: beyond, float32 cannot undo the clip."""
CLIP = 4.0
"""A network reads a derived number as it does any other: standardised to `z`, then as `z / sqrt(1 + (z / CLIP)^2)`."""
_BINS = 128
_TAIL = 0.01
_BLOCK = 1 << 14
"""The rows that are derived at a time. Every worker has its own temporary arrays."""


@dataclass(frozen=True)
class Column:
    """One of the table's features: a number in its own units, or the index of a level."""

    feature: int
    centre: float = 0.0
    spread: float = 1.0
    clip: float = CLIP
    levels: int = 0
    """0 for a number."""

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self,)

    def values(self, rows: Rows) -> np.ndarray:
        """Return its value in each row, or NaN where it is missing."""
        cells = rows.cells[:, self.feature]
        if self.levels:
            return np.where(cells, cells - 1.0, np.nan)
        clipped = rows.values[:, self.feature].astype(float)
        z = clipped / np.sqrt(np.maximum(1 - np.square(clipped / self.clip), 1e-12))
        return np.where(cells, self.centre + self.spread * z.clip(-REACH, REACH), np.nan)

    def name(self, names: Sequence[str]) -> str:
        return names[self.feature]


@dataclass(frozen=True)
class Term(Caching):
    """An operation on two operands. It is missing if either is, or if it divides by zero."""

    operation: str
    left: Column | Term
    right: Column | Term
    zero: float = field(default=0.0, compare=False)
    """A divisor no larger than this is zero. Standardising leaves a true zero a rounding error away from it."""

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return self.left.columns + self.right.columns

    @property
    def outline(self) -> tuple[str, frozenset[Column | Term]]:
        """What it shares with its mirror image, such as `b / a` with `a / b`. A curve makes one into the other."""
        return self.operation, frozenset((self.left, self.right))

    @property
    def levels(self) -> int:
        """A cross has a level for each pair of its operands' levels."""
        return self.left.levels * self.right.levels

    def values(self, rows: Rows) -> np.ndarray:
        return self.of(self.left.values(rows), self.right.values(rows))

    def of(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Return its values, given those of its operands."""
        if self.operation == CROSS:
            return left * self.right.levels + right
        with np.errstate(all="ignore"):
            divisor = np.where(np.abs(right) > self.zero, right, np.nan) if self.operation == "/" else right
            return OPERATIONS[self.operation](left, divisor)

    def name(self, names: Sequence[str]) -> str:
        """Return it as people write it, such as `price / (x * y)`."""
        left, right = self.left.name(names), self.right.name(names)
        binds = self.operation in "*/"
        if binds and isinstance(self.left, Term) and self.left.operation in "+-":
            left = f"({left})"
        if isinstance(self.right, Term) and self.operation != "+" and (binds or self.right.operation in "+-"):
            right = f"({right})"
        return f"{left} {self.operation} {right}"


@dataclass(frozen=True)
class Derived:
    """A term, with the scale and the cells on which a network reads it. Two of one term are equal."""

    term: Term
    centre: float = field(compare=False)
    spread: float = field(compare=False)
    grid: Grid = field(compare=False)
    """Of this one feature."""

    @classmethod
    def fit(cls, term: Term, rows: Rows) -> Derived | None:
        """Return the term scaled to suit some rows, or None if it is all but constant on them."""
        if term.levels:
            return cls(term, 0.0, 1.0, Grid.fit(np.zeros((1, 1), f32), [term.levels]))
        values = term.values(rows)
        known = np.sort(values[np.isfinite(values)])
        inner = known.clip(known[tail], known[-1 - tail]) if len(known) > (tail := int(_TAIL * len(known))) else None
        with np.errstate(all="ignore"):
            if inner is None or not 1e-4 * abs(inner.mean()) < inner.std() < np.inf:
                return None
        centre, spread = float(inner.mean()), float(inner.std())
        return cls(term, centre, spread, Grid.fit(_standardised(values, centre, spread)[:, None], [0], _BINS))

    @property
    def size(self) -> int:
        """Each operation counts as a weight."""
        return len(self.term.columns) - 1

    def read(self, rows: Rows) -> Floats:
        """Return what a network reads in each row: a scaled number, the index of a level, or NaN."""
        values = self.term.values(rows)
        return values.astype(f32) if self.term.levels else _standardised(values, self.centre, self.spread)


def _standardised(values: np.ndarray, centre: float, spread: float) -> Floats:
    with np.errstate(all="ignore"):
        z = np.clip((values - centre) / spread, -1e6, 1e6).astype(f32)
    return z / np.sqrt(1 + np.square(z / f32(CLIP)))


def extended(grid: Grid, derived: Sequence[Derived]) -> Grid:
    """Return the table's grid with those of some derived inputs after it."""
    return Grid.joined([grid, *(one.grid for one in derived)]) if derived else grid


def with_derived_values(rows: Rows, derived: Sequence[Derived]) -> Rows:
    """Return the rows with the values and cells of some derived inputs."""
    if not derived:
        return rows
    grid, shape = Grid.joined([one.grid for one in derived]), (len(rows.values), len(derived))
    values, cells = np.empty(shape, f32), np.empty(shape, np.uint16)
    for start in range(0, len(values), _BLOCK):
        block = rows.part(span := slice(start, start + _BLOCK))
        values[span], cells[span], *_ = grid.locate(np.stack([one.read(block) for one in derived]).T)
    return rows._replace(derived_values=values, derived_cells=cells)


def checks(derived: Derived, grid: Grid) -> Iterator[tuple[bool, str]]:
    """Yield whether each thing holds of a derived input of a table with this grid, and its name."""
    terms: list[Column | Term] = [derived.term]
    yield isinstance(derived.term, Term) and _is_scale(derived.centre, derived.spread), "derived inputs"
    for count, term in enumerate(terms):
        yield isinstance(term, Column | Term) and count < 2 * MOST_COLUMNS, "terms"
        if isinstance(term, Term):
            terms += [term.left, term.right]
            kinds = {bool(term.left.levels), bool(term.right.levels), term.operation == CROSS}
            yield term.operation in (*OPERATIONS, CROSS) and len(kinds) == 1 and 0 <= term.zero < np.inf, "operations"
        else:
            yield 0 <= term.feature < grid.features and _is_scale(term.centre, term.spread, term.clip), "operands"
            cells = grid.starts[term.feature + 1] - grid.starts[term.feature]
            yield term.levels == (cells - 1) * grid.is_category[term.feature], "levels of operands"


def _is_scale(centre: float, *positive: float) -> bool:
    return bool(np.isfinite([centre, *positive]).all()) and min(positive) > 0
