"""Real runs in real processes, to stop, kill and compare."""

import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd
import psutil

from neuroevo import load
from neuroevo.parallel.tickets import Paused


@dataclass(frozen=True)
class Counting:
    """A job that counts one further each time that it is stopped."""

    to: int
    progress: int = 0
    pauses = True

    def __call__(self, stop):
        while not stop():
            time.sleep(0.002)
        return self.to if self.progress + 1 == self.to else Paused(self.progress + 1, 0.0)


@contextmanager
def started(*arguments, **options):
    """Yield a running command, and end it afterwards if it has not ended."""
    command = [sys.executable, "-m", "neuroevo", *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                process.kill()


def wait_for(condition, seconds=120):
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "waited in vain"
        time.sleep(0.02)
    return value


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_same_run(folder, other, table):
    """Both folders hold the same history, times aside, and models that predict the same bits."""
    histories = (pd.read_csv(path / "history.csv").drop(columns="seconds") for path in (folder, other))
    pd.testing.assert_frame_equal(*histories, check_exact=True)
    models = load(folder), load(other)
    assert models[0].front.equals(models[1].front)
    assert np.array_equal(*(model.estimate(model.encoder.transform(table)) for model in models))
