"""Input past a limit is refused before it fills the memory."""

import gzip
import resource
import subprocess
import sys
import zipfile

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


@pytest.mark.parametrize("name", CASES)
def test_it_is_refused_within_two_gigabytes(name, tmp_path):
    write, command, message = CASES[name]
    write(tmp_path / name)
    done = subprocess.run(
        [sys.executable, "-m", "neuroevo", *command.format(name).split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30)),
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and message in done.stderr, done.stderr
