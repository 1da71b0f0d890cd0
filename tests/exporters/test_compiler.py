"""Exporting to C where the `cc` on the path is of no use."""

import logging
import os
import shutil

import pytest

from neuroevo import evolve, export
from neuroevo.errors import RunError

BROKEN = {
    "macOS without its tools": "#!/bin/sh\necho 'xcrun: error: invalid active developer path' >&2\nexit 1",
    "a complaint in Latin-1": "#!/bin/sh\nprintf 'math.h: \\351chec' >&2\nexit 1",
    "for another processor": "#!/bin/sh\necho junk > model.so",
    "not a program": "junk",
}
needs_compiler = pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")


@pytest.fixture(scope="module")
def agent():
    return evolve(lambda network, rng: network([1.0])[0], 1, 1, noisy=False, evaluations=3).model


@pytest.mark.parametrize("has_gcc", [False, pytest.param(True, marks=needs_compiler)])
@pytest.mark.parametrize("kind", BROKEN)
def test_a_broken_compiler_is_passed_over(agent, kind, has_gcc, tmp_path, monkeypatch, caplog):
    (tmp_path / "cc").write_text(BROKEN[kind])
    (tmp_path / "cc").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep if has_gcc else None)
    caplog.set_level(logging.INFO, "neuroevo")
    export(agent, "c", tmp_path / "agent.c")
    assert (tmp_path / "agent.c").exists() and ("unchecked" in caplog.text) != has_gcc


@needs_compiler
def test_code_that_a_working_compiler_refuses_is_not_written(agent, tmp_path, monkeypatch):
    monkeypatch.setattr("neuroevo.exporters.to_c.write", lambda subject: b"not C")
    with pytest.raises(RunError, match=r"(?s)does not compile.*error"):
        export(agent, "c", tmp_path / "agent.c")
    assert not (tmp_path / "agent.c").exists()
