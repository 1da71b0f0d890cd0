"""Writing files so that a crash or a full disk leaves the old one whole."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from neuroevo.errors import WriteError

UNFINISHED = ".unfinished"
_PATIENCE_SECONDS, _RETRY_SECONDS = 5.0, 0.02
"""Enough for `predict` or a virus scanner to read a large model. A spreadsheet holds its file for good."""


class InUseError(WriteError):
    """Another program holds a file open."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"Cannot replace {path}: another program has it open, or it is protected. Close it, and try again or "
            "resume the run. What was saved before is whole."
        )
        self.path = path


def patiently[T](action: Callable[[], T]) -> T:
    """Return `action()`, trying again for a while if it is denied a file.

    Windows, and a folder that it shares, will not replace a file that is open, nor open one that is being replaced.
    """
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return action()
        time.sleep(_RETRY_SECONDS)
    return action()


def _move(source: Path, target: Path, named: Path) -> None:
    try:
        patiently(lambda: source.replace(target))
    except PermissionError:
        raise InUseError(named) from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write `path` into an error that names it."""
    try:
        yield
    except OSError as error:
        raise WriteError(f"Cannot write {path}: {error.strerror or error}. What was saved before is whole.") from None


@contextmanager
def replacing(path: Path, *, keep_as: Path | None = None) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once it is complete. The old one moves to `keep_as`, if given."""
    draft = path.with_name(f".{path.name}{UNFINISHED}")
    with writing(path):
        try:
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if keep_as and path.exists():
                _move(path, keep_as, path)
            _move(draft, path, path)
        finally:
            draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())
