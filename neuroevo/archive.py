"""The format of models and checkpoints: a tree of dataclasses and arrays, in an `.npz` file without pickle.

`tree` is JSON in UTF-8. `arrays` holds the bytes of every array end to end, since an ensemble has thousands of small
ones and a zip entry for each would be slow. A JSON object stands for a Python object and names its type under "$",
by a name that belongs to the format and not to the class.
"""

import json
import zipfile
import zlib
from annotationlib import Format, get_annotations
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from math import prod
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from neuroevo.errors import InputError
from neuroevo.files import patiently
from neuroevo.migrations import from_format_1

FORMAT = 2
MAX_BYTES = 8 << 30

Types = Mapping[str, type]
"""The dataclasses that a kind of file may hold, by their stored names."""

_PLAIN: dict[str, Any] = {"int": int, "float": int | float, "bool": bool, "str": str, "tuple": tuple, "dict": dict}
_PLAIN |= dict.fromkeys(("NDArray", "np.ndarray", "Floats", "Ints"), np.ndarray)
_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, EOFError, RuntimeError)


class DamagedError(InputError):
    """A file is not what it should be."""


def write_archive(file: BinaryIO, kind: str, types: Types, content: Any) -> None:
    """Write `content`. An object that occurs in it twice is stored once."""
    arrays: list[np.ndarray] = []
    numbers: dict[int, int] = {}
    names = {stored: name for name, stored in types.items()}

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray) or is_dataclass(value):
            if id(value) in numbers:
                return {"$": "same", "number": numbers[id(value)]}
            if isinstance(value, np.ndarray):
                arrays.append(np.ascontiguousarray(value).reshape(-1).view(np.uint8))
                node = {"$": "array", "dtype": value.dtype.str, "shape": value.shape}
            else:
                node = {"$": names[type(value)]} | {f.name: encode(getattr(value, f.name)) for f in fields(value)}
            numbers[id(value)] = len(numbers)
            return node
        if isinstance(value, dict):
            return {"$": "dict", "items": [[encode(key), encode(item)] for key, item in value.items()]}
        if isinstance(value, tuple):
            return {"$": "tuple", "items": [encode(item) for item in value]}
        if isinstance(value, list):
            return [encode(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    tree = json.dumps({"kind": kind, "format": FORMAT, "content": encode(content)}, separators=(",", ":")).encode()
    np.savez(file, tree=np.frombuffer(tree, np.uint8), arrays=np.concatenate([np.empty(0, np.uint8), *arrays]))


def read_archive[T](path: Path, kind: str, types: Types, build: Callable[[Any], T]) -> T:
    """Return `build(content)`. Only the given dataclasses are ever constructed, so a file runs no code."""
    try:
        with patiently(lambda: zipfile.ZipFile(path)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than {MAX_BYTES >> 30} GiB, the limit for a {kind}.")
            tree = json.loads(bytes(_payload(archive, "tree")))
            if tree["kind"] != kind:
                raise InputError(f"{path} is a {tree['kind']}, not a {kind}.")
            if tree["format"] > FORMAT:
                raise InputError(f"{path} has format {tree['format']}, from a newer neuroevo. Upgrade to open it.")
            return build(_decode(tree["content"], _payload(archive, "arrays"), types, tree["format"]))
    except InputError:
        raise
    except (*_DAMAGE, zipfile.BadZipFile, zlib.error):
        raise DamagedError(f"{path} is damaged or is not a neuroevo {kind}.") from None
    except OSError as error:
        raise DamagedError(f"{path} cannot be read: {error.strerror or error}.") from None


def checked[T](value: T) -> T:
    """Return a dataclass, unless a field that is declared as a plain value or an array holds something else."""
    kind: type = type(value)
    for field, declared in _declarations(kind).items():
        held = getattr(value, field)
        if not (
            isinstance(held, _PLAIN.get(declared.split("[")[0], object)) or (held is None and "| None" in declared)
        ):
            raise TypeError(field)
    return value


@cache
def _declarations(kind: type) -> dict[str, str]:
    """Return the annotation of each field, as it is written."""
    written = ChainMap(*(get_annotations(base, format=Format.STRING) for base in kind.__mro__))
    return {field.name: written[field.name] for field in fields(kind)}


def _payload(archive: zipfile.ZipFile, name: str) -> memoryview:
    """Return an entry's bytes. `np.load` would allocate whatever size its header claims."""
    content = memoryview(archive.read(f"{name}.npy"))
    return content[10 + int.from_bytes(content[8:10], "little") :]


def _decode(root: Any, data: memoryview, types: Types, format: int) -> Any:
    objects: list[Any] = []
    position = 0

    def make(name: str, /, **values: Any) -> Any:
        return checked(types[name](**values))

    def decode(node: Any) -> Any:
        nonlocal position
        if not isinstance(node, dict):
            return [decode(item) for item in node] if isinstance(node, list) else node
        match node.pop("$"):
            case "same":
                return objects[node["number"]]
            case "dict":
                return {decode(key): decode(item) for key, item in node["items"]}
            case "tuple":
                return tuple(map(decode, node["items"]))
            case "array":
                array = np.frombuffer(data, node["dtype"], prod(node["shape"]), position)
                if array.dtype.kind == "V":
                    raise TypeError("an array of records")
                position += array.nbytes
                objects.append(array.reshape(node["shape"]).copy())
            case name:
                values = {field: decode(item) for field, item in node.items()}
                objects.append(from_format_1(name, values, make) if format == 1 else make(name, **values))
        return objects[-1]

    return decode(root)
