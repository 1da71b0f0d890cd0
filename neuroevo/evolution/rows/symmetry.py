"""Finding derived inputs in what a network has already learnt.

If it depends on `a` and `b` only through `a + b`, its slopes by the two are equal in every row. For `a * b`, its slopes
by their logarithms are. This is the test for generalised symmetry of Udrescu and others (2020), "AI Feynman 2.0".
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from neuroevo.evolution.rows.terms import Found, Operand, is_sum, strongest, terms_of
from neuroevo.network.compiled import f32
from neuroevo.network.cost import predict_work
from neuroevo.network.derived import MOST_COLUMNS, Column, Derived, Term
from neuroevo.network.genome import Genome
from neuroevo.network.training import Examples, predict

_ROWS, _MOST_NUMBERS = 400, 16
_STEP = 0.3
"""In standard deviations. A long step smooths over the wiggles of the curves."""
_TWINS = 0.999
"""Columns that correlate more closely, such as minutes and their price, can only move together."""
_LEAST_MATCH = (0.72, 0.9)
"""The range from which it is drawn. Equal slopes match by 1, and slopes in the ratio 1 to 2 by 0.8."""
_PER_CELL = 8e-9


def symmetries(genome: Genome, columns: Sequence[Column], examples: Examples, rng: Generator) -> Found:
    """Return up to `genome.training.combine` sums and products of columns that the network treats alike."""
    grid, rows = examples.grid, examples.rows.part(examples.numbers)
    numbers = [one for one in columns if not one.levels and one.feature in genome.sources]
    if len(numbers := strongest(numbers, genome, grid, _MOST_NUMBERS, rng)) < 2:
        return Found([], 0.0)
    matrix = grid.restore(rows, np.arange(len(rows.values))[:: -(-len(rows.values) // _ROWS)])
    features = [one.feature for one in numbers]
    correlations = np.nan_to_num(np.corrcoef(np.nan_to_num(matrix[:, features]).T))
    twins = (np.abs(correlations) > _TWINS) | np.eye(len(numbers), dtype=bool)
    steps = np.zeros((len(numbers), 1, matrix.shape[1]), f32)
    steps[:, 0, features] = _STEP * twins * np.where(correlations < 0, -1, 1)
    moved = grid.locate(np.stack([matrix + steps, matrix - steps]).reshape(-1, matrix.shape[1]))
    shape = 2, len(numbers), len(matrix)
    changes = np.subtract(*examples.targets.kind.predictions(predict(genome, grid, moved)).reshape(*shape, -1))
    above, below = np.stack([one.values(moved).reshape(shape)[:, i] for i, one in enumerate(numbers)], axis=1)

    least, power, candidates = rng.uniform(*_LEAST_MATCH), np.square(changes).sum(axis=(1, 2)), []
    operands = [Operand(one, one.values(rows)) for one in numbers]
    for operations, factors in (("+-", 1 / (above - below)), ("*/", (above + below) / (above - below))):
        slopes = (changes * np.where(np.isfinite(factors), factors, 0)[:, :, None]).reshape(len(numbers), -1)
        products = slopes @ slopes.T
        matches = 2 * products / (np.add.outer(products.diagonal(), products.diagonal()) + 1e-300)
        for anchor, match in enumerate(matches):
            members = [anchor]
            for other in np.argsort(-np.abs(match), kind="stable"):
                if abs(match[other]) > least and not twins[other, members].any() and len(members) < MOST_COLUMNS:
                    members.append(other)
            if len(members) > 1:
                score = power[members].sum() * np.abs(match[members[1:]]).mean() ** 8
                candidates.append((score, [(operations[int(match[i] < 0)], operands[i]) for i in members]))

    found: list[Derived] = []
    known = [one.term for one in genome.derived]
    for _, parts in sorted(candidates, key=lambda candidate: -candidate[0]):
        term = _joined(parts) if len(found) < genome.training.combine else None
        if term and not any(is_sum(term) == is_sum(one) and set(term.columns) <= set(one.columns) for one in known):
            known.append(term)
            found += filter(None, [Derived.fit(term, rows)])
    return Found(found, predict_work(genome, len(moved.values)) + moved.values.size * _PER_CELL)


def _joined(parts: list[tuple[str, Operand]]) -> Term | None:
    """Return the first operand, combined with each of the others that allows its operation."""
    joined = parts[0][1]
    for operation, other in sorted(parts[1:], key=lambda part: part[0] in "-/"):
        for term in terms_of(joined, other):
            if term.operation == operation and term.right == other.term:
                joined = Operand(term, term.of(joined.values, other.values))
    return joined.term if isinstance(joined.term, Term) else None
