"""Finding derived inputs that explain what a network still gets wrong on its own training rows.

Pairs of operands are short-listed by how strongly they interact, much as in FAST (Lou, Caruana, Gehrke and Hooker,
2013). A term is then judged by a score test of a curve of it, beyond curves of its operands, and grown greedily.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from neuroevo.evolution.rows.terms import MOST_LEVELS, Found, Operand, strongest, terms_of
from neuroevo.network.compiled import Floats, f32
from neuroevo.network.cost import predict_work
from neuroevo.network.derived import CROSS, MOST_COLUMNS, Column, Derived, Term
from neuroevo.network.genome import Genome
from neuroevo.network.grid import Rows
from neuroevo.network.loss import Truth
from neuroevo.network.training import Examples, predict

_DEGREE = 6
"""Curves are polynomials of this degree in a value that has been squashed to between -1 and 1."""
_SIGNIFICANT = 5.0
"""The standard deviations by which a term's gain must lie above chance."""
_GROWTH = 1.15
"""A longer term has to gain this many times as much."""
_MOST_NUMBERS, _MOST_CATEGORIES, _MOST_OUTPUTS = 32, 6, 3
_PAIRS, _RELATED_PAIRS, _PARTNERS = 4, 2, 4
_PER_TERM_AND_ROW, _PER_TERM = 55e-9, 30e-6


class _Scored(NamedTuple):
    score: float
    operand: Operand
    fitted: Floats
    """The part of the residuals that it explains."""


def screen(genome: Genome, columns: Sequence[Column], examples: Examples, rng: Generator) -> Found:
    """Return up to `genome.training.derive` new derived inputs, each of which gains more than chance would."""
    rows, truth = examples.rows.part(examples.numbers), Truth.of(examples.targets, examples.numbers)
    slopes, curvatures = truth.kind.derivatives(
        truth.kind.predictions(predict(genome, examples.grid, rows)), truth.values
    )
    residuals = _Residuals(slopes * truth.weights[:, None], curvatures * truth.weights[:, None], rows, rng)
    known: list[Term] = [one.term for one in genome.derived]
    numbers = strongest([one for one in columns if not one.levels], genome, examples.grid, _MOST_NUMBERS, rng)
    categories = strongest([one for one in columns if one.levels], genome, examples.grid, _MOST_CATEGORIES, rng)
    read: list[Column | Term] = [*numbers, *known]
    operands = [Operand(term, term.values(rows)) for term in read if not term.levels]
    crosses = [Term(CROSS, *pair) for pair in combinations(categories, 2)]
    found: list[Derived] = []
    for _ in range(genome.training.derive):
        tried = [residuals.of_cross(term) for term in crosses if term.levels <= MOST_LEVELS and term not in known]
        best = max([*tried, *residuals.best_number(operands, known)], key=lambda one: one.score, default=None)
        if best is None or best.score <= 0 or not isinstance(term := best.operand.term, Term):
            break
        known.append(term)
        found += filter(None, [Derived.fit(term, rows)])
        residuals.values -= best.fitted
    return Found(found, residuals.work + predict_work(genome, len(examples.numbers)))


class _Residuals:
    """The weighted least-squares problem of one Newton step on some rows."""

    def __init__(self, slopes: Floats, curvatures: Floats, rows: Rows, rng: Generator) -> None:
        if slopes.shape[1] > _MOST_OUTPUTS:  # Many classes are screened along the directions of most error.
            directions = np.linalg.eigh(slopes.T @ slopes)[1][:, -_MOST_OUTPUTS:]
            slopes, curvatures = slopes @ directions, curvatures * (1 - curvatures.clip(max=1)) @ directions**2
        weights = curvatures.mean(axis=1) + np.square(slopes).mean(axis=1) * (curvatures.std() > 0)
        self.roots = np.sqrt(weights + 0.02 * weights.mean() + 1e-20).astype(f32)
        self.values = (slopes / self.roots[:, None]).astype(f32)
        # A rare class may be absent from some rows by luck, so their residuals can understate their noise.
        expected = curvatures.sum(axis=1) / np.square(self.roots) * (curvatures.std() > 0)
        squares = np.square(self.values).sum(axis=1)
        self.noise = np.stack([squares, expected * squares.sum() / (expected.sum() or 1)], axis=1)
        self.rows, self.rng, self.work = rows, rng, 0.0
        odds = np.square(self.roots, dtype=float)
        self._typical = rng.choice(len(odds), 128, p=odds / odds.sum())
        self._curves: dict[Column | Term, Floats] = {}

    def best_number(self, operands: list[Operand], known: list[Term]) -> list[_Scored]:
        """Return the best term of two operands, grown for as long as another operand betters it."""
        if len(operands) < 2:
            return []
        curves = self._polynomials(np.stack([one.values for one in operands]), 2)
        strengths, flat = self._interactions(curves, curves), curves[:, 0] - curves[:, 0].mean(axis=1, keepdims=True)
        flat /= np.linalg.norm(flat, axis=1, keepdims=True) + f32(1e-20)
        # Between related columns, such as a whole and its part, the difference is too small to show as an interaction.
        related = np.abs(flat @ flat.T) ** 4 * self.rng.random(strengths.shape)
        pairs = dict.fromkeys([*_largest(strengths, _PAIRS), *_largest(related, _RELATED_PAIRS)])
        joined = [(operands[i], operands[j]) for i, j in pairs]
        if isinstance(operands[-1].term, Term):
            joined += self._partners(operands[-1], operands, curves)
        best = self._best_of(joined, known)
        while best and best[0].score > 0:
            longer = self._best_of(self._partners(best[0].operand, operands, curves), known)
            if not longer or longer[0].score < _GROWTH * best[0].score + self.noise[:, 0].mean() * _DEGREE:
                break
            best = longer
        return best

    def _partners(self, operand: Operand, others: list[Operand], curves: Floats) -> list[tuple[Operand, Operand]]:
        strengths = self._interactions(self._polynomials(operand.values[None], _DEGREE), curves)[0]
        return [(operand, others[i]) for i in np.argsort(-strengths) if _can_join(operand, others[i])][:_PARTNERS]

    def of_cross(self, term: Term) -> _Scored:
        """Score a level for each pair of levels, beyond one for each level of either operand."""
        self.work += _PER_TERM + len(self.roots) * _PER_TERM_AND_ROW
        left, right = (np.nan_to_num(one.values(self.rows)).astype(np.intp) for one in (term.left, term.right))
        weights, values = np.square(self.roots), self.values

        def fit(levels: np.ndarray) -> tuple[Floats, Floats]:
            shares = (self.roots / (np.bincount(levels, weights) + 3 * weights.mean())[levels]).astype(f32)
            sums = np.stack([np.bincount(levels, self.roots * column) for column in values.T], axis=1)
            return shares[:, None] * sums[levels].astype(f32), shares * self.roots

        for levels in (left, right):
            values = values - fit(levels)[0]
        fitted, leverages = fit(left * term.right.levels + right)
        chance = (leverages @ self.noise).max()
        score = _beyond_chance(np.array(np.vdot(fitted, values)), chance, float(leverages.sum()))
        return _Scored(float(score), Operand(term, left), fitted)

    def _best_of(self, pairs: list[tuple[Operand, Operand]], known: list[Term]) -> list[_Scored]:
        scored = [self._best_term(*pair, known) for pair in pairs if _can_join(*pair)]
        return sorted(filter(None, scored), key=lambda one: -one.score)[:1]

    def _best_term(self, first: Operand, second: Operand, known: list[Term]) -> _Scored | None:
        if not (terms := [term for term in terms_of(first, second) if term not in known]):
            return None
        self.work += len(terms) * (_PER_TERM + len(self.roots) * _PER_TERM_AND_ROW)
        values = {first.term: first.values, second.term: second.values}
        candidates = np.stack([term.of(values[term.left], values[term.right]) for term in terms])
        read: list[Column | Term] = [*terms[0].columns, *(one.term for one in (first, second) if one.term in known)]
        given = _orthonormal(np.vstack([self.roots, *map(self._curves_of, read)]))
        curves = self._polynomials(candidates, _DEGREE).reshape(-1, len(self.roots))
        ridge = 1e-3 * float(self.roots @ self.roots)
        curves = _orthonormal((curves - curves @ given.T @ given).reshape(len(terms), _DEGREE, -1), ridge)
        steps, squares = curves @ self.values, np.square(curves).sum(axis=1)
        gains, chances = np.square(steps).sum(axis=2), (squares @ self.noise).max(axis=1)
        # Of two terms that gain alike, such as a ratio and its inverse, the one with the straighter curve wins.
        scores = _beyond_chance(gains.sum(axis=1), chances, _DEGREE)
        best = int(np.argmax(scores + 0.05 * gains[:, 0] * (scores > 0)))
        return _Scored(float(scores[best]), Operand(terms[best], candidates[best]), curves[best].T @ steps[best])

    def _curves_of(self, column: Column | Term) -> Floats:
        if column not in self._curves:
            self._curves[column] = self._polynomials(column.values(self.rows)[None], _DEGREE)[0]
        return self._curves[column]

    def _polynomials(self, values: np.ndarray, degree: int) -> Floats:
        """Return the weighted Chebyshev polynomials of each row of `values`, in the shape (values, degree, rows)."""
        typical = np.sort(values[:, self._typical])
        known = np.count_nonzero(np.isfinite(typical), axis=1)[:, None]
        low, middle, high = np.take_along_axis(typical, (known * [0.1, 0.5, 0.9]).astype(int), 1).T[:, :, None]
        z = ((values - middle) / (0.6 * (high - low) + 1e-6 * np.abs(middle) + 1e-30)).clip(-1e3, 1e3).astype(f32)
        z[np.isnan(z)] = 0
        z /= np.sqrt(1 + z * z)
        polynomials = np.empty((len(z), degree, z.shape[1]), f32)
        polynomials[:, 0], z = z * self.roots, 2 * z
        for k in range(1, degree):
            polynomials[:, k] = z * polynomials[:, k - 1] - (polynomials[:, k - 2] if k > 1 else self.roots)
        return polynomials

    def _interactions(self, first: Floats, second: Floats) -> np.ndarray:
        """Return, for each pair, the summed squares of the z-scores of the products of their polynomials."""
        self.work += _PER_TERM + (len(first) + len(second)) * len(self.roots) * _PER_TERM_AND_ROW / 4
        left, right = (_centred(curves.reshape(-1, len(self.roots)), self.roots) for curves in (first, second))
        strengths = np.zeros((len(left), len(right)))
        for residuals in self.values.T:
            weighted = left * (residuals / self.roots)
            strengths += np.square(weighted @ right.T) / (np.square(weighted) @ np.square(right).T + f32(1e-20))
        return strengths.reshape(*first.shape[:2], *second.shape[:2]).sum(axis=(1, 3))


def _can_join(first: Operand, second: Operand) -> bool:
    columns = first.term.columns + second.term.columns
    return len(set(columns)) == len(columns) <= MOST_COLUMNS


def _beyond_chance(gain: np.ndarray, chance: np.ndarray, freedom: float) -> np.ndarray:
    """`chance` is the gain expected of noise like the residuals', however uneven that is."""
    return gain - chance * (1 + _SIGNIFICANT * np.sqrt(2 / max(freedom, 1)))


def _largest(matrix: np.ndarray, count: int) -> list[tuple[int, int]]:
    """Return the places of the largest entries above the diagonal."""
    first, second = np.triu_indices(len(matrix), 1)
    return [(first[at], second[at]) for at in np.argsort(-matrix[first, second], kind="stable")[:count]]


def _centred(curves: Floats, roots: Floats) -> Floats:
    return curves - np.outer(curves @ roots / (roots @ roots), roots)


def _orthonormal(curves: Floats, ridge: float = 0.0) -> Floats:
    """Return rows that span the same, by Gram-Schmidt. Those that are shorter than the `ridge` fade."""
    gram = (curves @ curves.swapaxes(-1, -2)).astype(float)
    gram += (ridge + 1e-5 * gram.max() + 1e-30) * np.eye(gram.shape[-1])
    return np.linalg.inv(np.linalg.cholesky(gram)).astype(f32) @ curves
