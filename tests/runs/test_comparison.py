import numpy as np
import pandas as pd
import pytest
from scipy import stats

from neuroevo import InputError, resume, run
from neuroevo.config.experiment_file import combinations, dump_experiment, read_experiment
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
    assert all(map(str.startswith, verdicts(table, "loss"), starts))
    assert next(verdicts(table_of(plain=[1.0], other=[0.1]), "loss")).startswith("One seed cannot tell")
