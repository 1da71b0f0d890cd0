import inspect
import io
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib import rc_context
from matplotlib.figure import Figure

import neuroevo
from neuroevo import InputError, NeuroEvoRegressor, evolve, plots, run, save
from neuroevo.classic import KohonenMap
from neuroevo.report.sections import contents
from neuroevo.report.style import lay_out
from neuroevo.runs.folder import Folder
from neuroevo.tasks.table.influence import explain


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(100, 200, (1000, 6)), columns=list("abcdef"))
    y = 3 * X["b"] + 2 * np.abs(X["e"] - 150) + rng.normal(size=1000)
    return NeuroEvoRegressor(work_budget=0.6, n_jobs=1, random_state=0).fit(X, y), X, y


def test_plots_take_an_estimator_and_return_the_axes(fitted, tmp_path):
    ax = Figure().subplots()
    assert plots.plot_front(fitted[0], ax) is ax
    assert (
        ax.lines[0].get_xydata().tolist()
        == fitted[0].front_[["size", "validation_loss"]].clip(lower=[1, 0]).to_numpy().tolist()
    )
    for name, start in (("a.png", b"\x89PNG"), ("a.svg", b"<?xml")):
        plots.save_plot(plots.plot_network(fitted[0], select="best"), tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
    with pytest.raises(InputError, match=r"Results\.of\(estimator, X, y\)"):
        plots.plot_residuals(fitted[0])


HABITS = {
    "text.usetex": True,
    "text.parse_math": False,
    "text.color": "white",
    "font.family": "No Such Font",
    "font.size": 30,
    "figure.autolayout": True,
    "savefig.bbox": "tight",
    "savefig.transparent": True,
    "svg.image_inline": False,
    "xtick.minor.visible": True,
    "axes.formatter.use_mathtext": True,
}


def test_a_users_matplotlib_settings_change_no_plot(fitted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    som = KohonenMap(random_state=0).fit(fitted[1][:30])

    def drawn():
        for ax, name in ((plots.plot_front(fitted[0]), "a.png"), (plots.plot_u_matrix(som), "a.svg")):
            lay_out(ax)
            plots.save_plot(ax, name)
            yield (tmp_path / name).read_bytes()

    with rc_context(HABITS):
        with_habits = list(drawn())
    assert with_habits == list(drawn())


@pytest.mark.parametrize("own_axes", [False, True])
def test_a_plot_that_the_user_saves_calls_no_latex(fitted, own_axes, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with rc_context({"text.usetex": True, "axes.facecolor": "red"}):
        ax = plots.plot_front(fitted[0], Figure().subplots() if own_axes else None)
        ax.figure.savefig(io.BytesIO())
    assert (ax.get_facecolor() == (1, 0, 0, 1)) == own_axes


def test_plots_take_a_run_folder(experiment, tmp_path):
    result = run(experiment, tmp_path / "out")
    rates = plots.plot_roc(str(tmp_path / "out")).lines[0].get_xydata().T
    assert np.trapezoid(rates[1], rates[0]) == pytest.approx(
        result.summary["scores"]["ensemble"]["test"]["AUC"], abs=1e-3
    )


def test_sensitivity_finds_the_inputs_and_their_curves_in_their_own_units(fitted):
    results = plots.Results.of(*fitted)
    assert [text.get_text() for text in plots.plot_importance(results).get_yticklabels()][:2] == ["b", "e"]
    values, means = plots.plot_response(results, column="e").lines[0].get_data()
    assert np.ptp(means - 2 * np.abs(values - 150)) < 10 < np.ptp(means) / 5


def test_explain_names_what_moved_a_row(fitted, cli, tmp_path):
    rows = pd.DataFrame(150.0, range(2), list("abcdef")).assign(b=[190, 150], e=[150, 195])
    reasons = explain(fitted[0].model_, rows)
    assert reasons["reason_1"].tolist() == ["b", "e"] and reasons["effect_1"].tolist() == pytest.approx(
        [120, 90], abs=15
    )
    save(fitted[0].model_, tmp_path / "model.npz")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    assert pd.read_csv(io.StringIO(cli("predict", "model.npz", "rows.csv", "--explain").stdout))[
        "reason_1"
    ].tolist() == ["b", "e"]


def test_a_notebook_shows_the_front(fitted):
    assert "The best network of each size" in fitted[0]._repr_mimebundle_()["text/html"]
    assert "validation_loss" in fitted[0].model_._repr_html_()
    assert "NeuroEvoRegressor" in NeuroEvoRegressor()._repr_mimebundle_()["text/html"]


def noisy_line(network, rng):
    x = rng.uniform(-1, 1)
    return -abs(network([x])[0] - x / 2)


@pytest.fixture(scope="module")
def evolved():
    return evolve(noisy_line, 1, 1, evaluations=300)


def test_plots_take_the_result_of_evolve(evolved):
    assert plots.plot_front(evolved).lines[0].get_ydata().tolist() == evolved.front["fitness"].tolist()
    assert plots.plot_returns(evolved).lines[0].get_xdata()[0] == pytest.approx(evolved.fitness)
    for plot in (plots.plot_course, plots.plot_network, plots.plot_size, plots.plot_diversity, plots.plot_operators):
        assert plot(evolved).has_data()


OVERLAYS = [plots.plot_front, plots.plot_course, plots.plot_size, plots.plot_layers, plots.plot_diversity]


def names_in(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("plot", [*OVERLAYS, plots.plot_overtraining])
def test_an_overlay_has_a_line_for_each_run(plot, project, fitted):
    folder = project / "tests/fixtures/format1/regression/run"
    ax = plot({"_mine $x$": fitted[0], "stored": folder})
    assert names_in(ax) == [r"_mine \$x\$", "stored"] and len(ax.lines) == 2
    for line, source in zip(ax.lines, (fitted[0], folder), strict=True):
        alone = [list(other.get_ydata()) for other in plot(source).lines]
        expected = [list(np.subtract(*alone))] if plot is plots.plot_overtraining else alone
        assert list(line.get_ydata()) in expected


def test_runs_in_a_list_are_named_by_folder_or_place(project, evolved):
    parts = sorted(project.glob("tests/fixtures/format1/comparison/run/runs/*"))
    assert names_in(plots.plot_operators(parts)) == [part.name for part in parts]
    assert names_in(plots.plot_course([evolved, evolved])) == ["run 1", "run 2"]


def test_an_overlay_that_has_no_meaning_is_refused(project, fitted, evolved):
    stored = project / "tests/fixtures/format1"
    for plot, source, message in [
        (plots.plot_course, {"a": fitted[0], "b": evolved}, "'a' measures RMSE and 'b' fitness"),
        (plots.plot_front, [fitted[0], stored / "forecast/run"], r"\(validation\).*\(backtest\), which share no axis"),
        (plots.plot_network, [evolved, evolved], "plot_network shows one run"),
        (plots.plot_front, [], "from 1 to 12 runs, not 0"),
        (plots.plot_front, [evolved, 3], "not int"),
        (plots.plot_front, stored / "comparison/run", "takes no comparison"),
        (plots.plot_seeds, evolved, "takes one comparison"),
        (plots.plot_overtraining, evolved, "an agent has none"),
        (plots.plot_ancestry, stored / "regression/run", "no ancestry"),
    ]:
        with pytest.raises(InputError, match=message):
            plot(source)


def descended(source, parents):
    """Return results whose best network is the last of `parents`, and whose ids show as their generations."""
    rows = [(id, id, of, f"by_{id}+tune", 0.5, 10) for id, of in parents.items()]
    ancestry = pd.DataFrame(rows, columns=["id", "generation", "parents", "operator", "loss", "size"])
    results = plots.Results.of(source)
    return replace(results, ancestry=ancestry, summary=results.summary | {"best_id": rows[-1][0]})


def heights(ax):
    boxes = (text for text in ax.texts if text.get_text().startswith("gen "))
    return sorted((int(text.get_text()[4:].split(":")[0]), text.get_position()[1]) for text in boxes)


def test_a_family_tree_shows_each_near_ancestor_once_above_its_children(fitted):
    results = descended(fitted[0], {1: (), 2: (1,), 3: (2, 0), 4: (1,), 5: (3, 2)})
    ax = plots.plot_ancestry(results)
    assert heights(ax) == [(1, 3), (2, 2), (3, 1), (5, 0)]
    assert {f"by {id} + tune" for id in (1, 2, 3, 5)} <= {text.get_text() for text in ax.texts}
    assert "ancestry" in [chart.name for chart in contents(results)[0]["search"]]


def test_a_run_folder_gives_its_ancestry(project, tmp_path):
    folder = Folder(shutil.copytree(project / "tests/fixtures/format1/custom/run", tmp_path / "run"))
    folder.write_summary(folder.read_summary() | {"best_id": 12})
    folder.ancestry.write_text(
        "id,generation,parents,operator,fitness,size\n3,0,,initial,-1,4\n7,1,3,grow,,6\n12,2,7 2,mate+prune,2,5\n"
    )
    assert heights(plots.plot_ancestry(folder.path)) == [(0, 2), (1, 1), (2, 0)]


def test_a_long_or_wide_descent_is_cut(fitted):
    line = descended(fitted[0], {id: (id - 1,) for id in range(900)})
    assert heights(plots.plot_ancestry(line, depth=2)) == [(897, 2), (898, 1), (899, 0)]
    bush = descended(fitted[0], {id: (2 * id, 2 * id + 1) for id in range(200, 0, -1)})
    assert [id for id, _ in heights(plots.plot_ancestry(bush))] == list(range(1, 8))


PUBLIC = [
    *(getattr(plots, name) for name in plots.__all__ if name != "Results"),
    plots.Results.of,
    *(getattr(neuroevo, name) for name in ("run", "resume", "load", "save", "export")),
]


@pytest.mark.parametrize("function", PUBLIC, ids=lambda function: function.__name__)
def test_help_describes_every_parameter(function):
    assert [name for name in inspect.signature(function).parameters if f" {name}: " not in function.__doc__] == []
