"""Files that another program has open, under a simulation of Windows.

There, Python opens files without FILE_SHARE_DELETE, so renaming or replacing an open file raises `PermissionError`.
A spreadsheet denies writing too.
"""

import logging
import os
import threading
from pathlib import Path

import pytest
from processes import assert_same_run

from neuroevo import resume, run
from neuroevo.errors import WriteError
from neuroevo.files import write_text
from neuroevo.parallel.log import log_to


@pytest.fixture
def held(monkeypatch):
    """The names of the files that are open elsewhere."""
    names, real_open = set(), Path.open

    def deny(*paths):
        if names & {Path(path).name for path in paths}:
            raise PermissionError(13, "Access is denied")

    for name, move in (("replace", os.replace), ("rename", os.rename)):
        monkeypatch.setattr(os, name, lambda *paths, move=move: deny(*paths) or move(*paths))
    monkeypatch.setattr(
        Path, "open", lambda path, mode="r", *a, **k: ("a" in mode and deny(path)) or real_open(path, mode, *a, **k)
    )
    return names


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr("neuroevo.files._PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr("neuroevo.runs.journal._SAVE_SECONDS", (0, 0))
    monkeypatch.setattr("neuroevo.runs.journal._RETRY_SECONDS", 0)
    monkeypatch.setattr("neuroevo.runs.journal._SUMMARY_SECONDS", 0)
    monkeypatch.setattr("neuroevo.runs.journal._WATCH_SECONDS", 0)


def test_a_reader_is_waited_for(held, tmp_path):
    held.add("summary.json")
    threading.Timer(0.2, held.clear).start()
    write_text(tmp_path / "summary.json", "new")
    assert (tmp_path / "summary.json").read_text() == "new"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["model.npz", "summary.json", "latest.npz", "history.csv"])
def test_a_file_that_is_held_for_long_does_not_change_a_run(held, hasty, name, experiment, customers, tmp_path):
    def hold(progress):
        held.add(name) if progress["generation"] == 1 else held.clear()

    run(experiment, tmp_path / "held", watch=hold)
    assert_same_run(run(experiment, tmp_path / "free").folder, tmp_path / "held", customers)


def test_a_file_that_is_held_to_the_end_is_named_and_the_run_resumes(held, hasty, experiment, tmp_path):
    held.add("front.csv")
    with pytest.raises(WriteError, match=r"front\.csv: another program has it open.*Close it"):
        run(experiment, tmp_path / "run", ["budget.generations=1"])
    held.clear()
    assert resume(tmp_path / "run").summary["status"] == "finished"


def test_a_log_that_is_watched_loses_no_line(held, tmp_path, monkeypatch):
    monkeypatch.setattr("neuroevo.parallel.log._MAX_BYTES", 200)
    held.add("run.log")
    with log_to(tmp_path / "run.log"):
        for _ in range(10):
            logging.getLogger("neuroevo.test").debug("a line")
    assert (tmp_path / "run.log").read_text().count("a line") == 10
