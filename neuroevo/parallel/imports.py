"""Making a worker import the same files as its parent, whatever else of those names lies on its path.

A worker imports this before it is safe to import anything else, so it uses only modules that loky has loaded.
"""

import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ExtensionFileLoader, ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from typing import Any

_SAFE_PATH = "PYTHONSAFEPATH"


@contextmanager
def safe_path() -> Iterator[None]:
    """Keep the working folder off the path of the interpreters that start meanwhile.

    loky and multiprocessing start workers and resource trackers with `-m` and `-c`, and take no options for them.
    """
    before = os.environ.get(_SAFE_PATH)
    os.environ[_SAFE_PATH] = "1"
    try:
        yield
    finally:
        _set_safe_path(before)


def _set_safe_path(value: str | None) -> None:
    if value is None:
        os.environ.pop(_SAFE_PATH, None)
    else:
        os.environ[_SAFE_PATH] = value


class WithSameImports:
    """A function to call in a new process, which then takes each module that this one has loaded from the same file."""

    def __init__(self, function: Any) -> None:
        self._function, self._safe_path = pickle.dumps(function), os.environ.get(_SAFE_PATH)
        specs = {
            name: getattr(module, "__spec__", None) for name, module in sys.modules.copy().items() if "." not in name
        }
        self._files = {
            name: spec.origin
            for name, spec in specs.items()
            if spec and spec.name == name and isinstance(spec.loader, SourceFileLoader | ExtensionFileLoader)
        }

    def __call__(self, *arguments: Any) -> None:
        _set_safe_path(self._safe_path)  # A Python program that a user's function starts must find its neighbours.
        pin(self._files)
        pickle.loads(self._function)(*arguments)


def pin(files: dict[str, str]) -> None:
    """From now on, import these modules from these files."""
    sys.meta_path.insert(0, _Finder(files))


class _Finder:
    def __init__(self, files: dict[str, str]) -> None:
        self._files = files

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return spec_from_file_location(name, self._files[name]) if name in self._files else None
