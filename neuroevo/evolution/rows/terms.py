"""What the ways of proposing derived inputs share, and the blind one that random search uses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from neuroevo.network.derived import CROSS, MOST_COLUMNS, Column, Derived, Term
from neuroevo.network.genome import Genome
from neuroevo.network.grid import Grid
from neuroevo.network.strength import input_strengths
from neuroevo.network.training import Examples

MOST_LEVELS = 400
"""Of a cross."""
_UNLIKE = 20.0
"""Numbers whose spreads differ by more are not added: the sum would be the larger one again."""
_ZERO, _MOST_ZEROS = 1e-4, 0.2
"""The share of a divisor's typical magnitude that is taken for zero, and the share of its values that may be."""


class Found(NamedTuple):
    derived: list[Derived]
    work: float


class Operand(NamedTuple):
    term: Column | Term
    values: np.ndarray


def draw(genome: Genome, columns: Sequence[Column], examples: Examples, rng: Generator) -> Found:
    """Return up to `genome.training.derive` derived inputs, drawn at random among all that could be found."""
    rows = examples.rows.part(examples.numbers)
    found: list[Derived] = []
    for _ in range(genome.training.derive * bool(columns)):
        term: Column | Term = columns[int(rng.integers(len(columns)))]
        for _ in range(1 if term.levels else min(rng.geometric(0.6), MOST_COLUMNS - 1)):
            if others := [one for one in columns if bool(one.levels) == bool(term.levels) and one not in term.columns]:
                pair = (Operand(one, one.values(rows)) for one in (term, others[rng.integers(len(others))]))
                term = (terms := terms_of(*pair))[rng.integers(len(terms))]
        if isinstance(term, Term) and term.levels <= MOST_LEVELS:
            found += filter(None, [Derived.fit(term, rows)])
    return Found(found, 0.0)


def strongest(columns: list[Column], genome: Genome, grid: Grid, count: int, rng: Generator) -> list[Column]:
    """Draw at most `count` columns, mostly among those that a network leans on."""
    odds = input_strengths(genome, grid.features)[[column.feature for column in columns]]
    keys = (odds + 0.05 * odds.sum() / max(len(odds), 1) + 1e-12) / rng.exponential(size=len(odds))
    return [columns[index] for index in np.sort(np.argsort(-keys)[:count])]


def terms_of(first: Operand, second: Operand) -> list[Term]:
    """Return the ways to combine two operands. A divisor that changes sign would make a pole."""
    if first.term.levels:
        return [Term(CROSS, first.term, second.term)]
    spreads = [column.spread for column in first.term.columns + second.term.columns]
    adds = max(spreads) < _UNLIKE * min(spreads) and is_sum(first.term) and is_sum(second.term)
    terms = [Term(operation, first.term, second.term) for operation in "*" + "+-" * adds]
    for above, below in ((first, second), (second, first)):
        known = below.values[~np.isnan(below.values)]
        zero = _ZERO * float(np.abs(known).sum()) / max(len(known), 1)
        if np.count_nonzero(known <= zero) < _MOST_ZEROS * len(known) and known.min() >= -zero:
            terms.append(Term("/", above.term, below.term, zero))
    return terms


def is_sum(term: Column | Term) -> bool:
    return isinstance(term, Column) or term.operation in "+-"
