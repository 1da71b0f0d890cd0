"""Sending a function to another machine together with the user's own files that it needs.

Pickle names a module and does not hold it. So every module that is not installed goes along as source, as do those
that it imports, and the files beside it that its code names.
"""

import ast
import dis
import io
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec
from os.path import isfile
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, Protocol, runtime_checkable

import cloudpickle

from neuroevo.config.script import Script, is_installed
from neuroevo.parallel.imports import pin


@runtime_checkable
class NamesModules(Protocol):
    """Something that imports modules by their names, which pickle cannot see."""

    def named_modules(self) -> list[str]: ...


@dataclass
class Parcel:
    """Its paths are text, as the two machines may have different systems."""

    pickled: bytes = field(default=b"", repr=False)
    files: dict[str, dict[str, bytes]] = field(default_factory=dict, repr=False)
    """By the folder that modules are imported from, and then by the path within it."""
    modules: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Where in `files` each top-level module is."""

    @classmethod
    def of(cls, function: Any) -> Parcel:
        _Packer(pickled := io.BytesIO(), parcel := cls()).dump(function)
        parcel.pickled = pickled.getvalue()
        return parcel

    def unpack(self, scratch: Path) -> Unpacked:
        """Write the files under `scratch`. A folder that has them already is used, with all else that it holds."""
        places = {}
        for number, (root, files) in enumerate(self.files.items()):
            if all(isfile(path := Path(root, name)) and path.read_bytes() == files[name] for name in files):  # noqa: PTH113
                places[root] = Path(root)
                continue
            places[root] = scratch / str(number)
            for name, content in files.items():
                (places[root] / name).parent.mkdir(parents=True, exist_ok=True)
                (places[root] / name).write_bytes(content)
        modules = {module: str(places[root] / name) for module, (root, name) in self.modules.items()}
        return Unpacked(self.pickled, places, modules)


@dataclass
class Unpacked:
    """Sent to a new process, it arrives as the function. Its modules then cannot meet those of another run."""

    pickled: bytes
    places: dict[str, Path]
    modules: dict[str, str]

    def __reduce__(self) -> tuple[Any, ...]:
        return _load, (self.pickled, self.places, self.modules)


def _load(pickled: bytes, places: dict[str, Path], modules: dict[str, str]) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, script: Any) -> Script:
            root, file, name, digest = script
            return Script.imported(places[root] / file, name, digest)

    pin(modules)
    sys.path += [str(place) for place in places.values()]  # For packages with no `__init__.py`.
    return Unpickler(io.BytesIO(pickled)).load()


class _Packer(cloudpickle.Pickler):
    """Puts in a parcel the files behind everything that it pickles."""

    def __init__(self, file: io.BytesIO, parcel: Parcel) -> None:
        super().__init__(file)
        self._parcel, self._seen = parcel, {"__main__", "neuroevo", ""}

    def persistent_id(self, thing: Any) -> tuple[str, ...] | None:
        if isinstance(thing, Script):
            self._add_file(thing.file.parent, thing.file)
            for neighbour in thing.file.parent.glob("*.py"):  # It may have worked out the name that it imported.
                if getattr(sys.modules.get(neighbour.stem), "__file__", None) == str(neighbour):
                    self._add_module(neighbour.stem)
            return str(thing.file.parent), thing.file.name, thing.name, thing.digest
        for name in _modules_behind(thing):
            self._add_module(name)
        return None

    def _add_module(self, name: str) -> None:
        if (name := name.partition(".")[0]) in self._seen:
            return
        self._seen.add(name)
        try:
            spec = find_spec(name)
        except ValueError:  # It was made in memory.
            return
        if spec is None:
            return
        for place in map(Path, spec.submodule_search_locations or [str(spec.origin)] * spec.has_location):
            if sources := _own_sources(place):
                for source in sources:
                    self._add_file(place.parent, source)
                if spec.origin:
                    self._parcel.modules[name] = (
                        str(place.parent),
                        Path(spec.origin).relative_to(place.parent).as_posix(),
                    )

    def _add_file(self, root: Path, file: Path) -> None:
        files, name = self._parcel.files.setdefault(str(root), {}), file.relative_to(root).as_posix()
        if name in files:
            return
        files[name] = file.read_bytes()
        if file.suffix == ".py":
            with suppress(SyntaxError):  # Nothing can be importing it, then.
                for node in ast.walk(ast.parse(files[name])):
                    self._follow(node, root, file.parent)

    def _follow(self, node: ast.AST, root: Path, folder: Path) -> None:
        match node:
            case ast.Import(names=names):
                for alias in names:
                    self._add_module(alias.name)
            case ast.ImportFrom(module=str(module), level=0):
                self._add_module(module)
            case ast.Constant(value=str(text)):  # Any text at all, which `Path.is_file` may raise on.
                if text.isidentifier() and isfile(root / f"{text}.py"):  # noqa: PTH113
                    self._add_module(text)
                if isfile(named := folder / text) and named.is_relative_to(root) and ".." not in named.parts:  # noqa: PTH113
                    self._add_file(root, named)


def _modules_behind(thing: Any) -> Iterator[str]:
    if isinstance(thing, ModuleType):
        yield thing.__name__
    elif isinstance(thing, FunctionType | type) and "<" not in thing.__qualname__:  # Others are pickled whole.
        yield thing.__module__ or ""
    elif isinstance(thing, CodeType):
        yield from (step.argval for step in dis.get_instructions(thing) if step.opname == "IMPORT_NAME")
    elif not isinstance(thing, type) and isinstance(thing, NamesModules):
        yield from thing.named_modules()


def _own_sources(place: Path) -> list[Path]:
    """Return the Python files of a module or package, unless it is installed or has compiled parts."""
    files = [] if is_installed(place) else [place, *place.rglob("*")]
    if any(file.name.endswith(tuple(EXTENSION_SUFFIXES)) for file in files):
        return []
    return [file for file in files if file.suffix == ".py" and file.is_file()]
