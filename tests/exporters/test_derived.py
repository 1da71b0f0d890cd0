"""Derived inputs in exports and formulas."""

import importlib
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from derived_models import awkward_stones, derived_genome, stone_model, stones, terms_of, with_genomes
from formulas import worked_out

from neuroevo import export, load, save
from neuroevo.exporters import FORMATS
from neuroevo.exporters.formula import formula
from neuroevo.exporters.program import Program
from neuroevo.network.derived import CROSS, Term
from neuroevo.tasks.table.problem import operands_of

needs_compiler = pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")
FORMAT = pytest.mark.parametrize("format", ["onnx", "python", pytest.param("c", marks=needs_compiler)])
ODD_NAMES = {"price": "*/ price", "carat": "two\nlines\\", "depth": '"""', "cut": "é??/", "colour": "{{ x }}"}


def assert_matches(model, format, rows):
    writer, program = importlib.import_module(f"neuroevo.exporters.{FORMATS[format]}"), Program.of(model)
    expected = model.estimate(model.encoder.transform(rows))
    found = writer.run(writer.write(program), program, rows[list(program.columns)])
    assert np.isfinite(expected).all() and np.reshape(found, expected.shape) == pytest.approx(expected, 1e-6, 1e-5)
    assert list(program.columns) == model.columns or program.trending


@FORMAT
@pytest.mark.parametrize("options", [{}, {"trends": True}, {"classes": 2}, {"classes": 3}], ids=str)
def test_an_export_matches_the_model_on_awkward_rows(format, options):
    model = stone_model(**options)
    for selection in ("ensemble", 1):
        assert_matches(model.select(selection), format, awkward_stones())


@FORMAT
def test_names_stay_text_and_a_stored_model_passes_the_check(format, tmp_path):
    save(model := stone_model(names=ODD_NAMES), tmp_path / "model.npz")
    export(load(tmp_path / "model.npz"), format, tmp_path / "exported")
    assert_matches(model, format, awkward_stones().rename(columns=ODD_NAMES))


@FORMAT
def test_crosses_nest_and_operands_may_be_unclipped(format):
    model = replace(model := stone_model(), encoder=model.encoder.unclipped())
    *terms, cross = terms_of(model.encoder)
    genome = derived_genome(model, [*terms, Term(CROSS, cross.left, cross)], model.encoder.transform(stones(200)))
    assert_matches(with_genomes(model, [genome]), format, awkward_stones())


@pytest.mark.parametrize("kind", ["targeting", "forecast"])
@FORMAT
def test_a_model_that_wraps_a_table_is_exported(kind, format, project, tmp_path):
    core = (model := load(project / f"tests/fixtures/format1/{kind}/run")).core
    first, second, *_ = (column for column in operands_of(core.encoder) if not column.levels)
    matrix = np.random.default_rng(0).normal(size=(99, core.grid.features)) * np.equal(core.encoder.levels, 0)
    shape = {"inputs": np.zeros(0, int), "outputs": core.members[0].widths[-1]}
    genome = derived_genome(core, [Term("*", first, second)], matrix.astype(np.float32), **shape)
    export(model := replace(model, core=with_genomes(core, [genome])), format, tmp_path / "exported")
    assert kind != "forecast" or model.front["lags"].tolist() == ["1 2"]


def test_members_share_a_derived_input_only_if_they_compute_it_alike():
    first, _, other = (model := stone_model()).members
    assert len(Program.of(with_genomes(model, [first, first.copy()])).derived) == 4
    assert len(Program.of(with_genomes(model, [first, other])).derived) == 7  # A cross has no scale to differ in.


def test_a_term_without_weight_is_left_out_with_its_columns():
    genome = (model := stone_model()).members[0]
    kept = np.isin(np.arange(6), [2, 5])[:, None]
    model = with_genomes(model, [genome.map_links(lambda link, weights: weights if link[0] else weights * kept)])
    assert list(Program.of(model).columns) == ["price", "carat", "cut", "colour"]
    assert worked_out(model.select(0), stones(20)) == pytest.approx(model.predict(stones(20)), abs=0.01)


@needs_compiler
def test_c_stays_strict_c99(tmp_path):
    export(stone_model(names=ODD_NAMES, trends=True), "c", tmp_path / "model.c")
    subprocess.run(
        ["gcc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-c", "model.c"], cwd=tmp_path, check=True
    )


@pytest.mark.parametrize("trends", [False, True])
@pytest.mark.parametrize("row", [0, 1])
def test_the_formula_computes_the_prediction(row, trends):
    model, rows = stone_model(trends=trends).select(row), awkward_stones()
    # A formula takes no value for a mistake, as a model does with one that is infinite or past the limit of a trend.
    rows = rows.drop(index=[6, 7, 8, 9, 13, 14, 15, 16] if trends else [16])
    seconds = (rows["sold"] - np.datetime64(0, "s")).dt.total_seconds()
    found = worked_out(model, rows.assign(**{"sold (time), in seconds since 1970": seconds}))
    assert found == pytest.approx(model.predict(rows), abs=0.01)


def test_the_formula_names_the_columns():
    lines = formula(stone_model().select(0))
    assert lines[:2] == ["d1 = [price] / [carat]", "d2 = [price] * [depth] / ([depth] - [carat])"]
    assert any(line.startswith("x6 = by [cut] x [colour]: (any other, any other): ") for line in lines)
    assert "d1 = ([price] - above1) / ([carat] - above2 + below2)" in formula(stone_model(trends=True).select(1))
