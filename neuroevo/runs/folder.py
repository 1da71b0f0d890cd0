"""The run folder: its files, and the lock that keeps a second run out. Light enough for `status` to import."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from neuroevo.errors import InputError
from neuroevo.files import UNFINISHED, patiently, write_text, writing

_LOCK = ".lock"


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.experiment = path / "experiment.yaml"
        self.history = path / "history.csv"
        self.ancestry = path / "ancestry.csv"
        self.front = path / "front.csv"
        self.summary = path / "summary.json"
        self.model = path / "model.npz"
        self.log = path / "run.log"
        self.checkpoints = path / "checkpoint"
        self._mark = self.checkpoints / "neuroevo.txt"
        self.evidence = path / "evidence.json"
        self.report = path / "report.html"
        self.plots = path / "plots"
        self.runs = path / "runs"
        self.comparison = path / "comparison.csv"

    @classmethod
    def new(cls, name: str) -> Folder:
        """Return a folder under `results` that does not exist yet."""
        stem, number = f"{name}-{datetime.now():%Y%m%d-%H%M%S}", 1
        path = Path("results", stem)
        while path.exists():
            path = path.with_name(f"{stem}-{(number := number + 1)}")
        return cls(path)

    @classmethod
    def of_run(cls, path: Path) -> Folder:
        """Return the folder of a run that has begun."""
        if not (folder := cls(path)).holds_run():
            raise InputError(f"{path} is not a run folder. Name the folder that `neuroevo run` or `fit` made.")
        return folder

    def part(self, variant: str, seed: int) -> Folder:
        """Return the folder of one run of a comparison."""
        return Folder(self.runs / f"{variant}-seed{seed}")

    def parts(self) -> list[Folder]:
        return [Folder(path) for path in sorted(self.runs.glob("*-seed*"))]

    def holds_run(self) -> bool:
        """A user's own `experiment.yaml` and `checkpoint` do not make a run folder."""
        return self._mark.is_file() and self.experiment.is_file()

    def require_usable(self, *, comparison: bool) -> None:
        """Refuse a folder that holds anything but a run of this kind."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Name a new or empty folder for the run.")
        ours = (self.checkpoints, self.checkpoints / _LOCK, self._mark, self.runs)
        entries = [*self.path.glob("*"), *self.checkpoints.glob("*"), *self.runs.glob("*")]
        foreign = [entry for entry in entries if entry not in ours and entry.suffix != UNFINISHED]
        if self.holds_run() and self.runs.is_dir() != comparison:
            kinds = ("a comparison", "a single run")
            raise InputError(f"{self.path} holds {kinds[comparison]}, not {kinds[not comparison]}. Use another folder.")
        if foreign and not self.holds_run():
            raise InputError(f"{self.path} holds other files, such as {foreign[0].name}. Name a new or empty folder.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Make the folder and hold it. The system drops the lock when its process ends, however that happens."""
        lock = FileLock(self.checkpoints / _LOCK)
        with writing(self.path):
            self.checkpoints.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(timeout=0.5)  # `is_running` holds it for an instant.
            except Timeout:
                raise InputError(f"Another process is running in {self.path}. Wait for it, or stop it first.") from None
        try:
            if not self._mark.exists():
                write_text(
                    self._mark, "This marks a run folder. `neuroevo resume` goes on from the checkpoints here.\n"
                )
            yield
        finally:
            lock.release()

    def is_running(self) -> bool:
        try:
            with FileLock(self.checkpoints / _LOCK, timeout=0):
                return False
        except OSError as error:  # Nothing can be running in a folder that cannot be written.
            return isinstance(error, Timeout)

    def write_summary(self, summary: dict[str, Any]) -> None:
        write_text(self.summary, json.dumps(summary, indent=2, ensure_ascii=False) + "\n")

    def read_summary(self) -> dict[str, Any]:
        try:
            return json.loads(patiently(self.summary.read_bytes))
        except FileNotFoundError:
            return {}
        except ValueError:
            raise InputError(f"{self.summary} is damaged. `neuroevo resume {self.path}` writes it again.") from None
