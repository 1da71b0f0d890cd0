import shutil

import pandas as pd
import pytest
from PIL import Image

from neuroevo import InputError, resume, run

GAME = """
def play(network, rng):
    x = rng.uniform(-1, 1)
    return -abs(network([x, 1])[0] - x * x) + rng.normal(0, 0.05)
"""


@pytest.fixture
def game(tmp_path):
    (home := tmp_path / "home").mkdir()
    (home / "game.py").write_text(GAME)
    (home / "game.yaml").write_text(
        "task: {kind: custom, fitness: 'game.py:play', inputs: 2, outputs: 1, recurrent: true}\n"
        "budget: {evaluations: 1500}\nworkers: 1\n"
    )
    return home / "game.yaml"


@pytest.mark.slow
def test_a_moved_and_resumed_run_equals_an_unbroken_one(game, tmp_path):
    whole = run(game, tmp_path / "whole")
    run(game, game.parent / "part", ["budget.evaluations=333"])
    shutil.move(game.parent, tmp_path / "moved")
    part = resume(tmp_path / "moved/part", ["budget.evaluations=1500", "workers=2"])
    assert part.front.equals(whole.front) and part.summary["scores"] == whole.summary["scores"]
    histories = (pd.read_csv(result.folder / "history.csv").drop(columns="seconds") for result in (whole, part))
    assert next(histories).equals(next(histories))


def test_changed_code_is_refused_but_a_comment_is_not(game, tmp_path):
    run(game, tmp_path / "out", ["budget.evaluations=10"])
    game.with_suffix(".py").write_text(f"# My game\n{GAME}")
    assert resume(tmp_path / "out", ["budget.evaluations=20"]).summary["search"]["evaluations"] == 20
    game.with_suffix(".py").write_text(GAME.replace("0.05", "0.5"))
    with pytest.raises(InputError, match=r"The code in .*game.py has changed"):
        resume(tmp_path / "out")


@pytest.mark.parametrize(
    ("code", "setting", "message"),
    [
        (GAME, "task.fitness=game.py", "a Python file and a function in it"),
        (GAME, "task.data=y", "belongs to `kind: table`"),
        (GAME, "task.kind=costum", "Did you mean 'custom'"),
        (GAME.replace("def play", "def plays"), "seed=0", "no function 'play'. Did you mean 'plays'"),
        ("def play(:", "seed=0", "line 1: this is not valid Python"),
        ("\nimport nowhere", "seed=0", "line 2: importing it raised ModuleNotFoundError"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(game, tmp_path, code, setting, message):
    game.with_suffix(".py").write_text(code)
    with pytest.raises(InputError, match=message):
        run(game, tmp_path / "out", [setting])
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_comparison_of_agents_prefers_higher_fitness(game, tmp_path):
    variants = "compare={brief: {budget.evaluations: 1}, long: {budget.evaluations: 600}}"
    assert (
        run(game, tmp_path / "out", ["seeds=[0,1,2,3,4,5,6,7]", variants])
        .summary["verdicts"][0]
        .startswith("long is better")
    )


@pytest.mark.slow
def test_cartpole_is_solved_and_replayed_with_no_screen(cli, project, tmp_path):
    assert "reached its target" in cli("run", project / "experiments/cartpole.yaml", "--out", "out").stdout
    assert float(cli("replay", "out", "--episodes", 20).stdout.split()[2]) > 450
    assert Image.open(tmp_path / "out/replay.gif").n_frames > 10
    assert "is an agent" in cli("predict", "out", project / "experiments/data/concrete.csv", status=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize(("name", "least"), [("invaders", 12), ("rally", 1)])
def test_the_games_are_learnt_and_filmed(cli, project, tmp_path, name, least):
    cli("run", project / f"experiments/{name}.yaml", "--out", "out", "--set", "budget.evaluations=1500")
    assert float(cli("replay", "out", "--episodes", 20).stdout.split()[2]) > least
    assert Image.open(tmp_path / "out/replay.gif").n_frames > 10


@pytest.mark.slow
def test_parity_is_learnt_by_a_few_units(project, tmp_path):
    best = run(project / "experiments/parity.yaml", tmp_path).model.select("compact")
    table = pd.read_csv(project / "experiments/data/parity7.csv")
    assert (best.predict(table) == table["parity"]).all() and best.size < 60
