"""Models with derived inputs that are written by hand, and random weights."""

from dataclasses import replace

import numpy as np
import pandas as pd

from neuroevo.data.encoding import Encoder
from neuroevo.data.target import Target
from neuroevo.network.derived import CROSS, Derived, Term
from neuroevo.network.genome import new_genome
from neuroevo.network.grid import Grid
from neuroevo.network.reshaping import with_derived
from neuroevo.tasks.table.model import Model, Network
from neuroevo.tasks.table.problem import operands_of
from neuroevo.tasks.table.trends import Trends

ZERO = 1e-4


def stones(rows, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "price": rng.uniform(300, 900, rows),
            "carat": rng.uniform(0.5, 3, rows),
            "depth": rng.integers(4, 40, rows) / 4,
            "cut": rng.choice(["fair", "good", "ideal"], rows),
            "colour": rng.choice(["d", "e", "f", "g"], rows),
            "sold": pd.Timestamp("2020-01-13") + pd.to_timedelta(rng.integers(0, 1000, rows), "D"),
        }
    )


def awkward_stones():
    """Rows with gaps, divisors of zero, unseen levels, and values far past those of training."""
    rows = stones(150, seed=1)
    rows.loc[:9, "carat"] = [0, 0, -1, 0.01, 5, 8, 60, 1e4, -1e4, 1e300]
    rows.loc[10:16, "price"] = [0, 1000, 2000, 1e4, 1e9, -1e300, np.inf]
    rows.loc[20:24, ["carat", "depth"]] = 2.25
    rows.loc[25:27, "depth"] = [0, 200, -1e5]
    rows.loc[::7, "cut"], rows.loc[::5, "colour"] = "never seen", "z"
    return rows.mask((np.random.default_rng(0).random(rows.shape) < 0.1) & (rows.index > 29)[:, None])


def terms_of(encoder):
    price, carat, depth, cut, colour, sold = operands_of(encoder)
    return [
        Term("/", price, carat, ZERO),
        Term("/", Term("*", price, depth), Term("-", depth, carat), ZERO),
        Term("*", Term("+", carat, depth), sold),
        Term(CROSS, cut, colour),
    ]


def derived_genome(model, terms, matrix, seed=0, *, outputs=1, **shape):
    """Return a network on the model's grid, whose terms are scaled to suit `matrix`, which its encoder has made."""
    rng, rows = np.random.default_rng(seed), model.grid.locate(model.encoder.clip(matrix.copy()))
    shape = {"inputs": np.array([0, 3]), "hidden": [3], "activations": ["tanh"], "bins": 3, "skip": True} | shape
    genome = new_genome(model.grid, np.zeros(outputs), rng, **shape)
    genome = with_derived(genome, model.grid, [Derived.fit(term, rows) for term in terms], rng)
    return genome.with_weights(rng.normal(0, 0.4, len(genome.weights)))


def with_genomes(model, genomes):
    """Return the model whose front and ensemble are both these."""
    networks = tuple(Network(genome, 1.0, 0.1, 1.0) for genome in genomes)
    weights = np.full(len(genomes), 1 / len(genomes))
    return replace(
        model, networks=networks, members=tuple(genomes), weights=weights, offsets=None, doubts=None, trends=()
    )


def stone_model(classes=0, names=None, trends=False):
    """Row 0 reads all four terms, and row 1 only a ratio. Row 2 has two channels, and scales its terms otherwise."""
    table = stones(200).rename(columns=names or {})
    encoder = Encoder.fit(table)
    matrix, terms = encoder.transform(table), terms_of(encoder)
    target = Target.fit(pd.Series(list("abc"[:classes]) or [0.5, 2.5]), "classification" if classes else "regression")
    blank = Model(encoder, target, Grid.fit(encoder.clip(matrix.copy()), encoder.levels), (), (), np.zeros(0), 1.0)
    outputs = classes if classes > 2 else 1
    genomes = [
        derived_genome(blank, terms, matrix, 0, outputs=outputs),
        derived_genome(blank, terms[:1], matrix, 1, outputs=outputs, inputs=np.zeros(0, int), bins=0),
        derived_genome(
            blank, [*terms[:0:-1], replace(terms[0], zero=0.7)], matrix[:40], 2, outputs=outputs, channels=2
        ),
    ]
    ends = np.array([[1.8, 1.8, -1.8], [20, 20, -20], [0.1, -0.2, 0.1], [0.01, 0, 0.02]])
    return replace(with_genomes(blank, genomes), trends=(Trends(np.array([0, 1, 1]), *ends),) * 4 * trends)
