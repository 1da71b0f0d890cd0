"""A function in a Python file that an experiment names."""

import ast
import importlib.util
import site
import sys
import sysconfig
import traceback
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any

from neuroevo.errors import InputError, did_you_mean


@dataclass(frozen=True)
class Script:
    """Called, it calls the function. Each process imports the file for itself."""

    file: Path
    name: str
    digest: str
    """Of the code, less its comments and layout."""

    @classmethod
    def at(cls, location: Path) -> Script:
        """Find `FILE.py:NAME`, or raise an `InputError`."""
        file, _, name = str(location).rpartition(":")
        try:
            code = ast.unparse(ast.parse(Path(file).read_bytes()))
        except OSError as error:
            raise InputError(
                f"{file} cannot be read: {error.strerror}. Its path starts from the experiment's folder."
            ) from None
        except SyntaxError as error:
            raise InputError(f"{file}, line {error.lineno}: this is not valid Python ({error.msg}).") from None
        script = cls(Path(file), name, sha256(code.encode()).hexdigest()[:16])
        functions = {
            key: value for key, value in vars(_imported(script.file, script.digest)).items() if callable(value)
        }
        if name not in functions:
            raise InputError(f"{file} has no function {name!r}. {did_you_mean(name, functions)}")
        return script

    @classmethod
    def imported(cls, file: Path, name: str, digest: str) -> Script:
        _imported(file, digest)
        return cls(file, name, digest)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker imports the file on arrival, so that neither the time nor a failure is put down to an episode."""
        return self.imported, (self.file, self.name, self.digest)

    def __call__(self, *arguments: Any) -> Any:
        return getattr(_imported(self.file, self.digest), self.name)(*arguments)


@cache
def _imported(file: Path, version: str) -> ModuleType:
    """Import a file, which may import those beside it. `version` keeps an edited file from being taken for the old."""
    if str(file.parent) not in sys.path:  # It stays, as a function may import when it is called.
        after_libraries = max(index + 1 for index, folder in enumerate(sys.path) if is_installed(Path(folder)))
        sys.path.insert(after_libraries, str(file.parent))
    name = f"{file.stem}_{sha256(bytes(file)).hexdigest()[:8]}" if _is_taken(file) else file.stem
    spec: Any = importlib.util.spec_from_file_location(name, file)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)  # numba's cache and dataclasses look there.
    try:
        spec.loader.exec_module(module)
    except Exception as error:  # noqa: BLE001 - It is the user's code.
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        raise InputError(f"{file}, line {lines[-1] if lines else 1}: importing it raised {error!r}.") from None
    return module


def _is_taken(file: Path) -> bool:
    """Return whether the file's name is that of another module, loaded or not."""
    if "." in file.stem or file.stem in (*sys.stdlib_module_names, "__main__"):
        return True
    if loaded := sys.modules.get(file.stem):
        return getattr(loaded, "__file__", None) != str(file)
    spec = importlib.util.find_spec(file.stem)
    return spec is not None and spec.origin != str(file)


def is_installed(path: Path) -> bool:
    """Return whether `path` lies among the standard library or the installed packages."""
    libraries = sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()
    return any(path.resolve().is_relative_to(Path(folder).resolve()) for folder in libraries)
