"""Keeping a run folder up to date while its search runs."""

import logging
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from neuroevo.evolution.history import History, Record
from neuroevo.files import InUseError, patiently, write_text, writing
from neuroevo.runs.checkpoint import Checkpoint, write_checkpoint
from neuroevo.runs.folder import Folder
from neuroevo.runs.loop import Loop
from neuroevo.tasks.model_file import Saved, save

log = logging.getLogger(__name__)

Progress = dict[str, Any]
Watcher = Callable[[Progress], None]

_SAVE_SECONDS = 1.0, 300.0
"""Saves come as often as their share of the time allows, within these bounds."""
_SAVE_SHARE = 0.008
_SUMMARY_SECONDS, _WATCH_SECONDS, _RETRY_SECONDS = 5.0, 0.1, 60.0


class Journal:
    """Called after every result, it writes what is due: history, summary, checkpoint and model."""

    def __init__(self, folder: Folder, loop: Loop, origin: Checkpoint, facts: dict[str, Any], watch: Watcher) -> None:
        self.folder, self.loop, self.origin, self.facts, self.watch = folder, loop, origin, facts, watch
        self.history = History(generation=loop.search.state.generation)
        self.saving_seconds = 0.0
        self._save_at = self._summarise_at = self._watch_at = 0.0
        self._unwritten: list[Record] = []
        self._cut_history()

    def __call__(self) -> None:
        if record := self.history.follow(self.loop.search.state, self.loop.record):
            self._unwritten.append(record)
            with writing(self.folder.history), suppress(PermissionError):  # A spreadsheet has it open, on Windows.
                self._append_history()
        if not self.loop.search.state.front:
            return
        now = time.monotonic()
        try:
            if now >= self._save_at:
                self.save(lambda: self.loop.model(final=False))
            if now >= self._summarise_at:
                self.summarise("running")
        except InUseError as error:
            log.warning("Another program has %s open. The search goes on, and saves it later.", error.path)
            self._save_at = self._summarise_at = now + _RETRY_SECONDS
        if now >= self._watch_at:
            self._watch_at = now + _WATCH_SECONDS
            self.watch(self.progress())

    def save(self, make_model: Callable[[], Saved]) -> Saved:
        """Write a checkpoint, then a model and the ancestry."""
        began = time.monotonic()
        write_checkpoint(
            self.folder.checkpoints, replace(self.origin, seconds=self.loop.clock(), state=self.loop.search.state)
        )
        save(model := make_model(), self.folder.model)
        ancestry = self.loop.ancestry()
        ancestry["parents"] = [" ".join(map(str, parents)) for parents in ancestry["parents"]]
        write_text(self.folder.ancestry, ancestry.to_csv(index=False, lineterminator="\n"))
        seconds = time.monotonic() - began
        self.saving_seconds += seconds
        self._save_at = began + min(max(seconds / _SAVE_SHARE, _SAVE_SECONDS[0]), _SAVE_SECONDS[1])
        return model

    def progress(self) -> Progress:
        spent = self.loop.spent()
        known = [share for name, share in spent.items() if name != "patience"]
        done, seconds = min(max(known), 1.0) if known else None, self.loop.clock()
        left = seconds * (1 - done) / done if done else None
        return self.loop.record() | {"done": done, "seconds_left": left, "metric": self.facts["metric"]}

    def summarise(self, status: str) -> dict[str, Any]:
        self._summarise_at = time.monotonic() + _SUMMARY_SECONDS
        summary = {"status": status, **self.facts, **self.loop.summary(), "search": self.progress()}
        summary["saving_seconds"] = round(self.saving_seconds, 2)
        self.folder.write_summary(summary)
        return summary

    def complete_history(self) -> None:
        """Write the generations that had to wait for the file."""
        if self._unwritten:
            with writing(self.folder.history):
                patiently(self._append_history)

    def _append_history(self) -> None:
        with self.folder.history.open("a") as file:
            if not file.tell():
                print(*self._unwritten[0], sep=",", file=file)
            for record in self._unwritten:
                print(*record.values(), sep=",", file=file)
        self._unwritten.clear()

    def _cut_history(self) -> None:
        """Drop the generations after the checkpoint's, which are about to happen again, and any half-written line."""
        lines = (
            self.folder.history.read_text(errors="replace").splitlines(keepends=True)
            if self.folder.history.exists()
            else []
        )
        whole = [line for line in lines if line.endswith("\n")]
        numbered = [(int(found[0]), line) for line in whole if (found := re.match(r"\d+", line))]
        earlier = [line for generation, line in numbered if generation <= self.history.generation]
        write_text(self.folder.history, "".join(whole[:1] + earlier))
