import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from neuroevo import InputError, resume, run
from neuroevo.config.experiment_file import build_experiment, combinations, dump_experiment, read_experiment
from neuroevo.report.console import show_status
from neuroevo.runs.folder import Folder
from neuroevo.runs.verdicts import compare_losses, verdicts

VARIANTS = """
seeds: [0, 1]
compare:
  full: {}
  blind:
    task: {ignore: [spend, age, plan, member, joined]}
    search.method: random
"""


@pytest.fixture
def comparison(experiment):
    experiment.write_text(experiment.read_text().replace("generations: 3", "evaluations: 7") + VARIANTS)
    return experiment


@pytest.mark.slow
def test_every_combination_runs_on_shared_splits_and_resumes(cli, comparison, tmp_path):
    def pull_the_plug(progress):
        if (tmp_path / "cut/runs/full-seed1").exists():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(comparison, tmp_path / "cut", watch=pull_the_plug)
    assert "run 3 of 4, full-seed1" in cli("status", "cut").stdout
    whole, resumed = run(comparison, tmp_path / "whole"), resume(tmp_path / "cut")
    assert whole.summary == resumed.summary
    assert (whole.table.difference > 0.1).tolist() == [False, True]
    assert {"comparison.csv", "runs"} <= {path.name for path in whole.folder.iterdir()}
    assert whole.summary["verdicts"][0] in cli("status", "whole").stdout

    def constant(name):
        return pd.read_json(whole.folder / "runs" / name / "summary.json", typ="series").scores["constant"]

    assert constant("full-seed0") == constant("blind-seed0")
    with pytest.raises(InputError, match="other runs, such as blind-seed1"):
        resume(whole.folder, ["seeds=[0, 2]"])
    with pytest.raises(InputError, match=r"search\.method = 'random'"):
        resume(whole.folder, ["compare.blind={task.ignore: [spend, age, plan, member, joined]}"])


def test_variants_survive_being_written_out(comparison, tmp_path):
    experiment = read_experiment(comparison)
    (tmp_path / "copy.yaml").write_text(dump_experiment(experiment, tmp_path))
    assert read_experiment(tmp_path / "copy.yaml") == experiment
    runs = combinations(experiment)
    assert list(runs) == [("full", 0), ("blind", 0), ("full", 1), ("blind", 1)]
    assert (runs["blind", 1].seed, runs["blind", 1].search.method, runs["blind", 1].search.population) == (
        1,
        "random",
        6,
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "search.method",
            "search.metod",
            r"line 11, variant 'blind': unknown key 'search.metod'. Did you mean 'method'",
        ),
        ("search.method: random", "seed: 4", "line 11.*the same for all variants"),
        ("ignore: [spend, age,", "test: 0.5, ignore: [", "line 10.*'task.test' must be the same"),
        ("  full:", "  ../up:", "names of letters"),
        ("  full:", "  Blind:", "different names"),
        ("[0, 1]", "[1, 1]", "different whole numbers"),
    ],
)
def test_a_bad_variant_is_named_with_its_line(comparison, old, new, message):
    comparison.write_text(comparison.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        read_experiment(comparison)


def table_of(**losses):
    rows = [(name, seed, 1.0, loss) for name, values in losses.items() for seed, loss in enumerate(values)]
    return compare_losses(pd.DataFrame(rows, columns=["variant", "seed", "work", "loss"]))


def test_differences_are_paired_and_verdicts_follow_their_intervals():
    first = np.array([1.0, 2.0, 3.0])  # Seeds differ far more than variants do.
    others = {"good": first - [0.1, 0.11, 0.12], "bad": first + 0.2 * first**0.1, "alike": first - [0.3, -0.2, 0.1]}
    table = table_of(plain=first, **others)
    interval = stats.ttest_rel(others["good"], first).confidence_interval()
    assert table.loc["good", ["difference_low", "difference_high"]].tolist() == pytest.approx(list(interval))
    starts = ["good is better than plain", "bad is worse than plain", "alike is no better than plain"]
    assert all(map(str.startswith, verdicts(table, "loss"), starts, strict=True))
    assert next(verdicts(table_of(plain=[1.0], other=[0.1]), "loss")).startswith("One seed cannot tell")


GRID = """grid:
  search.population: [4, 6]
  search:
    hidden_layers: [0, [1, 2]]
"""


@pytest.fixture
def grid(experiment):
    experiment.write_text(experiment.read_text().replace("generations: 3", "evaluations: 2") + GRID)
    return experiment


def test_a_grid_is_every_combination_with_every_variant_and_seed(grid, tmp_path):
    experiment = read_experiment(grid, ["seeds=[0, 1]", "compare={ga: {}, blind: {search.method: random}}"])
    (tmp_path / "copy.yaml").write_text(dump_experiment(experiment, tmp_path))
    assert read_experiment(tmp_path / "copy.yaml") == experiment
    runs = combinations(experiment)
    assert len(runs) == 16 and next(iter(runs)) == ("ga,population=4,hidden_layers=0", 0)
    last = runs["blind,population=6,hidden_layers=1+2", 1]
    assert (last.search.method, last.search.population, last.search.hidden_layers) == ("random", 6, (1, 2))
    assert last.seed == 1 and not last.is_comparison


def test_any_values_give_names_that_are_distinct_folders(tmp_path):
    values = ["a/b", "c/b", "B", "<con>:|?*", "漢" * 200, "漢" * 201]
    runs = combinations(build_experiment({"task": {"data": "t", "target": "y"}, "grid": {"task.ignore": values}}))
    assert [run.task.ignore for run in runs.values()] == [(value,) for value in values]
    for name, _ in runs:
        assert re.fullmatch(r"[\w,=]+", name)
        (tmp_path / f"{name.casefold()}-seed0").mkdir()


def test_a_path_in_a_variant_starts_from_the_experiments_folder(project, tmp_path):
    path = tmp_path / "e.yaml"
    variants = "grid: {task.mailings: [a.csv, null]}\ncompare: {one: {task.attributes: b.csv}}"
    task = re.sub(r"  (mailings|attributes):.*", "", (project / "experiments/charity.yaml").read_text())
    path.write_text(task + variants)
    (out := tmp_path / "out").mkdir()
    (out / "copy.yaml").write_text(dump_experiment(read_experiment(path), out))
    for file in (path, out / "copy.yaml"):
        runs = combinations(read_experiment(file))
        found = {name: (run.task.mailings, run.task.attributes) for (name, _), run in runs.items()}
        assert found == {
            "one,mailings=a.csv": (tmp_path / "a.csv", tmp_path / "b.csv"),
            "one,mailings=none": (None, tmp_path / "b.csv"),
        }


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[4, 6]", "[4, 1]", "line 6, in `grid`: 'search.population' must be a whole number from 2.*not 1"),
        ("[4, 6]", "4", "line 6.*must be a list of the values to try"),
        ("[4, 6]", "[]", "line 6.*must be a list of the values to try"),
        ("[4, 6]", "[4, 6, 4]", "line 6.*lists 4 twice"),
        ("[4, 6]", str(list(range(2, 53))), "line 8.*variants to 102, and 100 is the limit"),
        ("[1, 2]", "[2, 1]", "line 8.*'search.hidden_layers' must be"),
        ("hidden_layers", "hiden_layers", "line 8.*Did you mean 'hidden_layers'"),
        ("search.population", "population", "line 6.*Did you mean 'population' under 'search'"),
        ("search.population", "seed", "line 6.*List them under `seeds`"),
        ("search.population", "task.test", "line 6.*must be the same for all variants. Set it outside `grid`"),
        ("grid:", "compare: {a: {search.population: 9}}\ngrid:", r"line 7.*also set by .*line 5, variant 'a'"),
        (GRID, "grid: [4, 6]", "line 5: 'grid' must be settings"),
    ],
)
def test_a_bad_grid_is_named_with_its_line(grid, old, new, message):
    grid.write_text(grid.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        read_experiment(grid)


@pytest.mark.slow
def test_a_grid_is_stopped_resumed_and_extended(grid, tmp_path, capsys):
    def pull_the_plug(progress):
        if len(Folder(tmp_path / "out").parts()) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(grid, tmp_path / "out", watch=pull_the_plug)
    show_status(Folder(tmp_path / "out"))
    assert "run 2 of 4, population=4,hidden_layers=1+2-seed0" in capsys.readouterr().out
    four, six = resume(tmp_path / "out"), resume(tmp_path / "out", ["grid.search.population=[4, 6, 8]"])
    assert len(six.table) == 6 and six.table[:4].equals(four.table)
    assert f"{six.table.loss.idxmin()} has the best mean" in six.summary["verdicts"][-1]
