import logging

import numpy as np
import pandas as pd
import pytest

from neuroevo import NeuroEvoClassifier, save


def patients(rows, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "height": rng.normal(172, 9, rows),
            "income": rng.lognormal(10, 0.3, rows),
            "change": rng.normal(size=rows),
            "ward": rng.choice(list("abcd"), rows),
            "rare": (rng.random(rows) < 0.02) * 1.0,
            "sparse": np.where(rng.random(rows) < 0.6, np.nan, rng.random(rows)),
        }
    )


@pytest.fixture(scope="module")
def model():
    X = patients(600, 0)
    X.loc[0, "height"] = 1720
    y = X.height / 9 + np.log(X.income) + X.change + (X.ward == "a") + X.rare + X["sparse"].fillna(0) > 29.6
    return NeuroEvoClassifier(work_budget=0.3, n_jobs=1, random_state=0).fit(X, y)


@pytest.fixture
def warnings(model, caplog):
    def of(rows):
        with caplog.at_level(logging.WARNING):
            caplog.clear()
            model.predict(rows)
        return caplog.messages

    return of


@pytest.mark.parametrize("rows", [1, 5, 25, 3000])
def test_rows_like_the_training_rows_pass_in_silence(warnings, rows):
    assert not any(warnings(patients(rows, seed)) for seed in range(1, 11))


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("height", lambda v: v / 2.54, "other units"),
        ("income", lambda v: v / 12, "other units"),
        ("change", lambda v: v / 100, "other units"),
        ("income", lambda v: v * np.nan, "missing"),
        ("sparse", lambda v: v * np.nan, "missing"),
        ("ward", lambda v: v + "2", "unknown"),
        ("height", lambda v: v.mask(v.index == 7, 1500), "row 7, 'height' is 1500"),
    ],
)
def test_a_column_that_has_changed_is_named_and_no_other(warnings, column, change, words):
    rows = patients(50, 1)
    (message,) = warnings(rows.assign(**{column: change(rows[column])}))
    assert words in message and [name for name in rows if repr(name) in message] == [column]


def test_the_command_line_names_the_line(model, cli, tmp_path):
    save(model.model_, tmp_path / "model.npz")
    patients(2, 1).assign(height=[170, 1.7]).to_csv(tmp_path / "new.csv", index=False)
    assert "line 3, 'height' is 1.7" in cli("predict", "model.npz", "new.csv").stderr
