"""The run's log file."""

import logging
import os
import threading
from pathlib import Path

import pytest

from neuroevo.parallel.log import log_to

logger = logging.getLogger("neuroevo.test")


def test_records_are_appended_with_time_and_process(tmp_path):
    path = tmp_path / "run.log"
    for name in ["Größe", "two"]:
        with log_to(path):
            logger.debug("column %s", name)
            logging.getLogger("other").warning("not ours")
        logger.warning("too late")
    first, second = path.read_text(encoding="utf-8").splitlines()
    assert first[:4].isdigit()
    assert first.endswith(f"[{os.getpid()}] neuroevo.test: column Größe")
    assert second.endswith("column two")


def test_other_handlers_see_no_more_than_before(tmp_path, caplog):
    with log_to(tmp_path / "run.log"):
        logger.debug("quiet")
        logger.warning("loud")
    assert caplog.messages == ["loud"]


def test_an_exception_leaves_logging_as_it_was_and_the_file_complete(tmp_path):
    def state():
        package = logging.getLogger("neuroevo")
        filters = [list(handler.filters) for handler in logging.root.handlers]
        return package.level, list(package.handlers), filters, threading.active_count()

    before = state()
    with pytest.raises(KeyError), log_to(tmp_path / "run.log"):
        for number in range(500):
            logger.info("%d", number)
        raise KeyError
    assert state() == before
    assert len((tmp_path / "run.log").read_text().splitlines()) == 500


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_met_in_silence(capfd):
    with log_to(Path("/dev/full")):
        for _ in range(100):
            logger.debug("x" * 1000)
    assert capfd.readouterr().err == ""
