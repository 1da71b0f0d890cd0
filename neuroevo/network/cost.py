"""Work: what a computation costs, reckoned from its shape so that it is the same on every machine.

One unit is about a second of one current core. `experiments/benchmarks/kernel.py` checks the prices.
"""

from operator import add

from neuroevo.network.genome import Genome
from neuroevo.network.layers import embedding, linear
from neuroevo.network.memory import Counts

_PER_ROW, _PER_INPUT, _PER_UNIT, _PER_PRODUCT, _PER_WEIGHT = 10e-9, 2.5e-9, 0.15e-9, 9.5e-12, 0.5e-9
_PER_OPERAND = 12e-9
SETUP_WORK = 1e-3
"""Laying a network out, and reading it back."""


def counts(genome: Genome) -> Counts:
    return Counts(*map(add, embedding.counts(genome), linear.counts(genome), strict=True))


def step_work(genome: Genome) -> float:
    """Return the work of one training step."""
    inputs, units, products, weights = counts(genome)
    row = _PER_ROW + inputs * _PER_INPUT + units * _PER_UNIT + 3 * products * _PER_PRODUCT
    return genome.training.batch * row + weights * _PER_WEIGHT


def predict_work(genome: Genome, rows: int) -> float:
    """Return the work of predicting some rows."""
    inputs, units, products, _ = counts(genome)
    row = (_PER_ROW + inputs * _PER_INPUT + units * _PER_UNIT) / 2 + products * _PER_PRODUCT
    return rows * row + deriving_work(genome, rows)


def deriving_work(genome: Genome, rows: int) -> float:
    """Return the work of computing its derived inputs for some rows."""
    return sum(one.size + 2 for one in genome.derived) * rows * _PER_OPERAND
