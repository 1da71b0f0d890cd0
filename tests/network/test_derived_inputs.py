"""Derived inputs in a genome: their values and names, and what reshaping, training and storing do to them."""

from dataclasses import replace
from itertools import compress, product

import numpy as np
import pytest
from derived_models import awkward_stones, derived_genome, stone_model, stones, terms_of, with_genomes

from neuroevo import InputError, load, save
from neuroevo.config.sections import Search
from neuroevo.evolution.operators import MOST_DERIVED, crossover
from neuroevo.evolution.space import Context, Space
from neuroevo.network.derived import CROSS, Column, Derived, Term, with_derived_values
from neuroevo.network.grid import Grid
from neuroevo.network.invariants import check_genome
from neuroevo.network.loss import SQUARED, Targets
from neuroevo.network.reshaping import with_derived
from neuroevo.network.surgery import keep_inputs, keep_sources, tidy
from neuroevo.network.training import Examples, Trainer, predict, train

RNG = np.random.default_rng
MODEL, TABLE = stone_model(), stones(200)
GRID, TERMS, MATRIX = MODEL.grid, terms_of(MODEL.encoder), MODEL.encoder.transform(TABLE)
RATIO, CROSSED = TERMS[0], TERMS[3]
PRICE, CARAT, CUT = RATIO.left, RATIO.right, CROSSED.left


def located(table):
    return GRID.locate(MODEL.encoder.clip(MODEL.encoder.transform(table)))


ROWS = located(TABLE)


def examples_of(wanted):
    numbers, values = np.arange(len(TABLE)), np.array((wanted - wanted.mean()) / wanted.std(), np.float32)
    return Examples(GRID, ROWS, Targets(values[:, None], numbers, np.ones(len(TABLE), "f4"), SQUARED.number), numbers)


def error(genome, examples):
    return np.mean(np.square(predict(genome, GRID, ROWS) - examples.targets.values, dtype=float))


@pytest.mark.parametrize("operation", "+-*/")
def test_a_term_is_in_the_tables_own_units(operation):
    found = Term(operation, PRICE, CARAT).values(ROWS)
    np.testing.assert_allclose(found, TABLE.eval(f"price {operation} carat"), rtol=1e-5)


@pytest.mark.filterwarnings("error")
def test_a_term_is_missing_if_an_operand_is_or_it_divides_by_zero():
    table = stones(5).assign(price=[np.nan, 500, 500, 0, 500], carat=[1, np.nan, 0, 0, 2], cut=[None, *["good"] * 4])
    rows = located(table)
    np.testing.assert_allclose(RATIO.values(rows), [np.nan] * 4 + [250], rtol=1e-5)
    np.testing.assert_allclose(Term("*", PRICE, CARAT).values(rows), [np.nan, np.nan, 0, 0, 1000], atol=0.01)
    assert np.isnan(CROSSED.values(rows)).tolist() == [True] + [False] * 4


def test_a_cross_has_a_level_for_each_pair():
    pairs = set(zip(TABLE.cut, TABLE.colour, levels := CROSSED.values(ROWS), strict=True))
    assert len(pairs) == len(set(levels)) == 12 and 0 <= levels.min() < levels.max() < CROSSED.levels


def test_a_name_reads_as_what_the_term_computes():
    a, b, c = map(Column, range(3))
    for outer, inner in product("+-*/", repeat=2):
        left, right = Term(outer, Term(inner, a, b), c), Term(outer, a, Term(inner, b, c))
        assert eval(left.name("753")) == pytest.approx(eval(f"(7 {inner} 5) {outer} 3"))
        assert eval(right.name("753")) == pytest.approx(eval(f"7 {outer} (5 {inner} 3)"))
    assert MODEL.members[0].input_names(MODEL.encoder.names)[:4] == [
        "price",
        "cut",
        "price / carat",
        "price * depth / (depth - carat)",
    ]
    assert MODEL.select(1).derived_inputs == ["price / carat"] and "cut x colour" in MODEL.derived_inputs


def test_a_term_that_is_constant_or_always_missing_is_no_input():
    assert Derived.fit(Term("/", CARAT, CARAT), ROWS) is None
    assert Derived.fit(RATIO, located(TABLE.assign(carat=0.0))) is None


@pytest.mark.parametrize("shape", [{}, {"channels": 2}, {"bins": 0}, {"hidden": [], "activations": []}], ids=str)
def test_gaining_derived_inputs_keeps_predictions_and_adds_each_once(shape):
    genome, rows = derived_genome(MODEL, TERMS[:1], MATRIX, **shape), located(awkward_stones())
    grown = with_derived(genome, GRID, [Derived.fit(term, ROWS) for term in TERMS * 2], RNG(0))
    check_genome(grown, GRID, outputs=1)
    assert [one.term for one in grown.derived] == TERMS
    np.testing.assert_allclose(predict(grown, GRID, rows), predict(genome, GRID, rows), atol=1e-5)


def test_dropping_any_inputs_equals_silencing_them():
    genome = derived_genome(MODEL, TERMS, MATRIX, channels=2)
    for kept in map(np.array, product([False, True], repeat=len(genome.inputs))):
        heard = np.repeat(kept, 2)[:, None]
        silenced = genome.map_links(lambda link, weights, heard=heard: weights if link[0] else weights * heard)
        check_genome(fewer := keep_inputs(genome, kept), GRID, outputs=1)
        assert fewer.derived == tidy(silenced, GRID).derived == tuple(compress(genome.derived, kept[2:]))
        np.testing.assert_allclose(predict(fewer, GRID, ROWS), predict(silenced, GRID, ROWS), atol=1e-5)
    assert keep_sources(genome, [0, 1, 3]).input_names(MODEL.encoder.names) == ["price", "cut", "price / carat"]


def test_a_model_predicts_as_its_network_does_though_it_reads_the_operands_only_through_terms():
    genome, table = derived_genome(MODEL, TERMS, MATRIX, inputs=np.zeros(0, int)), awkward_stones()
    expected = MODEL.target.mean + MODEL.target.scale * predict(genome, GRID, located(table))[:, 0]
    np.testing.assert_allclose(with_genomes(MODEL, [genome]).predict(table), expected, atol=1e-5)


def test_a_prediction_does_not_depend_on_which_rows_are_asked_about():
    genome, numbers = MODEL.members[0], RNG(0).integers(len(TABLE), size=len(TABLE))
    assert np.array_equal(predict(genome, GRID, ROWS, numbers), predict(genome, GRID, ROWS)[numbers])


def test_a_long_table_is_derived_as_its_parts_are():
    derived, numbers = MODEL.members[0].derived, np.arange(40_001) % len(TABLE)
    short, long = with_derived_values(ROWS, derived), with_derived_values(ROWS.part(numbers), derived)
    assert np.array_equal(long.derived_values, short.derived_values[numbers])
    assert np.array_equal(long.derived_cells, short.derived_cells[numbers])


def test_the_gradient_through_derived_inputs_matches_finite_differences():
    genome, examples = MODEL.members[2].trained_with(batch=len(TABLE)), examples_of(TABLE.depth)
    trainer = Trainer(genome, examples, rng := RNG(0))
    trainer.descend(np.zeros(1, np.float32))
    for index, gradient in enumerate(trainer.layout.views(trainer.gradient.weights)):
        arrays, step = genome.arrays, 1e-3 * rng.standard_normal(gradient.shape, np.float32)
        step *= ~np.isnan(arrays[index])
        ahead, behind = (
            error(genome.with_arrays([*arrays[:index], arrays[index] + way, *arrays[index + 1 :]]), examples) / 2
            for way in (step, -step)
        )
        assert np.sum(gradient * step) == pytest.approx((ahead - behind) / 2, rel=0.01, abs=2e-6)


def additive(terms, examples, **training):
    genome = derived_genome(MODEL, terms, MATRIX, inputs=np.arange(5), hidden=[], activations=[], bins=8)
    return tidy(train(genome.reinitialised(RNG(0)).trained_with(rate=0.03, **training), examples, RNG(0)), GRID)


def test_an_additive_network_learns_a_ratio_and_a_cross_only_through_derived_inputs():
    examples = examples_of(TABLE.price / TABLE.carat + 300 * ((TABLE.cut == "good") ^ (TABLE.colour < "f")))
    assert error(additive([RATIO, CROSSED], examples), examples) < 0.01 < 0.1 < error(additive([], examples), examples)


def test_size_counts_each_operation():
    genome = MODEL.members[0]
    assert [one.size for one in genome.derived] == [1, 3, 2, 1]
    assert genome.size == np.count_nonzero(np.nan_to_num(genome.vector())) + 7


@pytest.mark.parametrize("size", [1, 2, 3, 5, 8, 20])
def test_pruning_leaves_room_for_the_operations(size):
    genome = additive(TERMS, examples_of(TABLE.price / TABLE.carat), size=size)
    assert genome.size <= size and (size < 5 or RATIO in [one.term for one in genome.derived])


def test_crossover_passes_derived_inputs_on_whatever_the_sizes():
    small = derived_genome(MODEL, [CROSSED], MATRIX)
    for width, seed in product([3, 200], range(4)):
        mate = derived_genome(MODEL, TERMS[:2], MATRIX, hidden=[width], inputs=np.array([1, 2]))
        with Context(Space(Search(), GRID)).active():
            child = crossover(small, mate, RNG(seed))
        check_genome(child, GRID, outputs=1)
        assert {one.term for one in child.derived} == {CROSSED, *TERMS[:2]}


def test_crossover_passes_over_the_mirror_image_of_a_term():
    first = derived_genome(MODEL, [Term("/", CARAT, PRICE)], MATRIX)
    second = derived_genome(MODEL, [Term("/", PRICE, CARAT), Term("*", PRICE, CARAT)], MATRIX)
    with Context(Space(Search(), GRID)).active():
        child = crossover(first, second, RNG(0))
    assert [one.term.name(MODEL.encoder.names) for one in child.derived] == ["carat / price", "price * carat"]


def test_crossover_adds_no_more_derived_inputs_than_a_genome_may_have():
    terms = [Term(outer, Term(inner, PRICE, CARAT), TERMS[1].left.right) for outer, inner in product("+-*/", repeat=2)]
    first, second = (derived_genome(MODEL, some, MATRIX) for some in (terms[: MOST_DERIVED - 1], TERMS))
    with Context(Space(Search(), GRID)).active():
        assert len(crossover(first, second, RNG(0)).derived) == min(MOST_DERIVED, len(first.derived) + len(TERMS))


def test_a_stored_model_predicts_the_same_bits(tmp_path):
    save(MODEL, tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    assert np.array_equal(loaded.predict(awkward_stones()), MODEL.predict(awkward_stones()))
    assert loaded.derived_inputs == MODEL.derived_inputs and loaded.size == MODEL.size


def nested(depth):
    return Term("+", nested(depth - 1), CARAT) if depth else PRICE


DAMAGE = {
    "no operation": {"term": PRICE},
    "an unknown operation": {"term": replace(RATIO, operation="**")},
    "a cross of numbers": {"term": replace(RATIO, operation=CROSS)},
    "a ratio of a category": {"term": replace(RATIO, right=CUT)},
    "a category as a number": {"term": replace(RATIO, right=replace(CUT, levels=0))},
    "a cross on the grid of a number": {"term": CROSSED},
    "an operand past the table": {"term": replace(RATIO, right=replace(CARAT, feature=GRID.features))},
    "an operand before the table": {"term": replace(RATIO, right=replace(CARAT, feature=-1))},
    "an operand without a spread": {"term": replace(RATIO, right=replace(CARAT, spread=0.0))},
    "a missing operand": {"term": replace(RATIO, right=None)},
    "a zero that is no number": {"term": replace(RATIO, zero=np.nan)},
    "too many operands": {"term": nested(20)},
    "no centre": {"centre": np.nan},
    "no grid": {"grid": None},
    "too few cells": {"grid": Grid.plain(1)},
    "the grid of a table": {"grid": GRID},
}


@pytest.mark.parametrize("damage", [*DAMAGE, "one too few", "one too many"])
def test_a_damaged_derived_input_is_refused(damage, tmp_path):
    (one,) = (genome := derived_genome(MODEL, [RATIO], MATRIX)).derived
    derived = (replace(one, **DAMAGE[damage]),) if damage in DAMAGE else (one, one) * (damage == "one too many")
    save(with_genomes(MODEL, [replace(genome, derived=derived)]), tmp_path / "model.npz")
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "model.npz")
