"""Derived inputs by name: from Python, in drawings, on the page and in the terminal."""

from dataclasses import replace

import numpy as np
import pytest
from derived_models import stone_model, with_genomes

from neuroevo import plots, run
from neuroevo.exporters.wiring import LONGEST_NAME, wiring_of
from neuroevo.report.console import show_results
from neuroevo.report.page import write_report
from neuroevo.report.results import Results
from neuroevo.runs.folder import Folder
from neuroevo.tasks.table.derived_inputs import derived_inputs

NAMES = ["price / carat", "price * depth / (depth - carat)", "(carat + depth) * sold (time)", "cut x colour"]


def weighted(genome, *factors):
    """Return the genome with the weights out of each of its four derived inputs multiplied."""
    factors = np.array([1, 1, *factors], np.float32)[:, None]
    return genome.map_links(lambda link, weights: weights if link[0] else weights * factors)


def test_the_most_relied_on_come_first_and_each_once():
    genome = (model := stone_model()).members[0]
    assert sorted(derived_inputs(model)) == sorted(NAMES) and derived_inputs(model.select(1)) == NAMES[:1]
    model = with_genomes(model, [weighted(genome, 1, 0, 100, 0), weighted(genome, 0, 0, 0, 1e4)])
    assert derived_inputs(model) == [NAMES[3], NAMES[2], NAMES[0]]
    assert derived_inputs(replace(model, weights=np.array([1, 1e-8]))) == [NAMES[2], NAMES[0], NAMES[3]]


def test_a_model_without_them_has_none(project):
    assert derived_inputs(Results.of(project / "tests/fixtures/format1/targeting/run").model) == []


def test_a_long_term_keeps_all_its_columns_in_a_drawing():
    model = stone_model(names={"price": "the price in the year 2020", "carat": "the weight of the stone"})
    (name,) = wiring_of(model.select(1)).inputs
    assert len(name) <= LONGEST_NAME
    assert name.startswith("the pr") and "2020 / the we" in name and "stone" in name


def test_drawings_and_the_page_name_them(project, tmp_path):
    model = stone_model(names={"carat": "<b>"})
    summary = Results.of(project / "tests/fixtures/format1/regression/run")
    results = replace(summary, model=model, front=model.front, evidence={})
    drawn = [text.get_text() for text in plots.plot_network(results, select=0).texts]
    assert {"price / <b> ~", "cut x colour ~"} <= set(drawn)
    (folder := Folder(tmp_path)).plots.mkdir()
    write_report(folder, results, "")
    listed = (page := folder.report.read_text(encoding="utf-8")).split('<ol id="derived">')[1].split("</ol>")[0]
    assert listed.count("<li>") == 4 and "price / &lt;b&gt;" in listed and "price / <b>" not in page


@pytest.mark.parametrize("names", [[], NAMES])
def test_the_terminal_lists_them_if_there_are_any(names, experiment, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("neuroevo.tasks.table.assessment.derived_inputs", lambda model: names)
    show_results(run(experiment, tmp_path / "out", ["budget={evaluations: 2}"]).summary)
    assert (f"the most relied-on first: {'; '.join(names)}" in capsys.readouterr().out) == bool(names)
