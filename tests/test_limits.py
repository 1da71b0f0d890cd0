"""Input past a limit is refused before it fills the memory, and input at a limit does not fill it."""

import gzip
import resource
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="it caps the memory as Linux does")]
TASK = "task: {data: t.csv, target: y}\n"
FIT = "fit {} --target y"


def claiming(path, member, size):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(member, b"x")
        archive.getinfo(member).file_size = size


def sparse(path):
    with path.open("wb") as file:
        file.truncate(5 << 30)


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 9)}]\n" for i in range(12))
CASES = {
    "large.yaml": (lambda path: path.write_text(TASK + "#" * 10**7), "run {}", "too large"),
    "deep.yaml": (lambda path: path.write_text("task: " + "[" * 100_000), "run {}", "nested more than"),
    "aliases.yaml": (lambda path: path.write_text(ALIASES), "run {}", "aliases repeat"),
    "layers.yaml": (lambda path: path.write_text(TASK + "search: {hidden_layers: 1000}"), "run {}", "from 0 to 8"),
    "population.yaml": (lambda path: path.write_text(TASK + "search: {population: 1000000000}"), "run {}", "to 10,000"),
    "wide.csv": (
        lambda path: path.write_text("y" + ",x" * 200_000 + "\n" + "1," * 200_000 + "1"),
        FIT,
        "limit is 100,000",
    ),
    "classes.csv": (
        lambda path: path.write_text("x,y\n" + "".join(f"{i},c{i}\n" for i in range(200_000))),
        FIT,
        "limit is 1,000",
    ),
    "large.csv": (sparse, FIT, "more than 4 GB"),
    "large.csv.gz": (lambda path: path.write_bytes(gzip.compress(b"1,1\n" * (1 << 22)) * 260), FIT, "more than 4 GB"),
    "large.xlsx": (lambda path: claiming(path, "sheet.xml", 5 << 30), FIT, "more than 4 GB"),
    "model.npz": (lambda path: claiming(path, "arrays.npy", 9 << 30), "predict {} t.csv", "more than 8 GiB"),
}


def capped(folder, command):
    return subprocess.run(
        [sys.executable, "-m", "neuroevo", *command.split()],
        cwd=folder,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30)),
    )


@pytest.mark.parametrize("name", CASES)
def test_it_is_refused_within_two_gigabytes(name, tmp_path):
    write, command, message = CASES[name]
    write(tmp_path / name)
    done = capped(tmp_path, command.format(name))
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and message in done.stderr, done.stderr


def numbers(rows, columns):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, columns)).round(2)).add_prefix("x")
    return table.rename(columns={"x0": "y"})


def levels(rows, columns):
    codes = np.random.default_rng(0).permuted(np.tile(np.arange(rows) % 1000, (columns, 1)), axis=1)
    return pd.DataFrame(np.char.add("c", codes.T.astype(str)))


WITHIN = {
    "classes": (lambda: numbers(30_000, 4).assign(y=levels(30_000, 1)[0]), ""),
    "columns": (lambda: numbers(60, 10_000), ""),
    "levels": (lambda: numbers(4_000, 1).join(levels(4_000, 30)), ""),
    "a long cell": (lambda: numbers(100, 3).assign(note=['"' + "a" * 131_071, *["b"] * 99]), ""),
    "the search": (lambda: numbers(500, 8), "--set search.hidden_layers=8 --set search.population=10000"),
}


@pytest.mark.parametrize("name", WITHIN)
def test_it_is_learnt_and_predicted_within_two_gigabytes(name, tmp_path):
    make, options = WITHIN[name]
    (table := make()).to_csv(tmp_path / "t.csv", index=False)
    fit = f"fit t.csv --target y --out run --set budget.work=1 --set workers=1 {options}"
    table.head(2_000).to_csv(tmp_path / "new.csv", index=False)
    for command in (fit, "predict run new.csv --out scored.csv"):
        assert (done := capped(tmp_path, command)).returncode == 0, done.stderr[-1000:]
    assert pd.read_csv(tmp_path / "scored.csv").prediction.count() == min(len(table), 2_000)
