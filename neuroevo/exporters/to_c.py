"""Export to one C99 file that allocates nothing."""

import ctypes
import re
import subprocess
import tempfile
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neuroevo.data.columns import as_numbers, as_seconds, spell
from neuroevo.errors import RunError
from neuroevo.exporters.formula import sums
from neuroevo.exporters.program import Layers, Program
from neuroevo.exporters.source import digits, render
from neuroevo.network.expression import translate
from neuroevo.tasks.agent.model import Policy

RUNNER = "a working C compiler"
_COMPILERS = "cc", "gcc", "clang"
_TRIVIAL = b"#include <math.h>\n#include <string.h>\ndouble f(const char *s) { return exp(strlen(s)); }\n"
_OWN_FUNCTIONS = {"max": "maximum", "tanh": "fast_tanh"}
"""These are in `layers.c.jinja`, as the library's are slower."""
_MOST_WRITTEN_OUT = 2000
"""A model of up to this many weights is written as arithmetic, which skips what is pruned. A larger one has loops."""


def write(subject: Program | Policy) -> bytes:
    size = (subject.model if isinstance(subject, Program) else subject).size

    def written_out(layers: Layers, layer: int, unit: str) -> list[str]:
        names = [[f"{unit}{source}[{i}]" for i in range(width)] for source, width in enumerate(layers.widths)]
        return list(sums(layers, layer, names, digits=9)) if size <= _MOST_WRITTEN_OUT else []

    helpers: dict[str, Any] = {"literal": _literal, "array": _array, "fields": _fields, "by_bytes": _by_bytes}
    return render("c", subject, written_out=written_out, expression=_expression, **helpers)


def run(content: bytes, subject: Program | Policy, inputs: Any, optimise: str = "-O0") -> np.ndarray | None:
    if not (compiler := next(filter(_works, _COMPILERS), None)):
        return None
    try:
        library = _build(compiler, content, optimise)
    except subprocess.CalledProcessError as error:
        raise RunError(f"The export does not compile, so it was not written:\n{error.stderr[:2000]}") from None
    return _play(library, subject, inputs) if isinstance(subject, Policy) else _estimate(library, subject, inputs)


def _works(compiler: str) -> bool:
    """A compiler may be a stub, as on macOS without its tools, or lack headers, or build for another processor."""
    try:
        _build(compiler, _TRIVIAL, "-O0")
    except OSError, subprocess.CalledProcessError:
        return False
    return True


def _build(compiler: str, content: bytes, optimise: str) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        Path(folder, "model.c").write_bytes(content)
        command = [compiler, "-std=c99", optimise, "-shared", "-fPIC", "model.c", "-o", "model.so", "-lm"]
        subprocess.run(command, cwd=folder, capture_output=True, errors="replace", check=True)
        return ctypes.CDLL(str(Path(folder, "model.so")))


def _estimate(library: Any, program: Program, table: pd.DataFrame) -> np.ndarray:
    types = [ctypes.c_char_p if kind == "text" else ctypes.c_double for kind in program.columns.values()]
    row_type = type("Row", (ctypes.Structure,), {"_fields_": [(f"f{i}", kind) for i, kind in enumerate(types)]})
    readers: dict[str, Any] = {"number": as_numbers, "date": as_seconds}
    readers["text"] = lambda values: [None if pd.isna(value) else spell(value).encode() for value in values]
    columns = [readers[kind](table[name]) for name, kind in program.columns.items()]
    results = np.zeros((len(table), max(len(program.model.target.classes), 1)))
    library.neuroevo_predict.restype = ctypes.c_double if program.model.target.problem == "regression" else ctypes.c_int
    for index, result in enumerate(results):
        row = ctypes.byref(row_type(*(column[index] for column in columns)))
        if program.model.target.problem == "regression":
            result[0] = library.neuroevo_predict(row)
        else:
            library.neuroevo_predict(row, result.ctypes)
    return results


def _play(library: Any, policy: Policy, episodes: np.ndarray) -> np.ndarray:
    widths = policy.network.genome.widths
    memory, outputs = np.zeros(2 * sum(widths)), np.zeros((*episodes.shape[:2], widths[-1]))
    for episode, results in zip(episodes, outputs, strict=True):
        library.neuroevo_reset(memory.ctypes)
        for x, result in zip(episode, results, strict=True):
            library.neuroevo_step(memory.ctypes, x.ctypes, result.ctypes)
    return outputs


def _expression(expression: str) -> str:
    return translate(expression, lambda name: _OWN_FUNCTIONS.get(name, name))


def _literal(text: str) -> str:
    """Return a string of UTF-8 that cannot end itself or a comment, or form a trigraph."""
    safe = (chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?*' else f"\\{byte:03o}" for byte in text.encode())
    return f'"{"".join(safe)}"'


def _array(values: np.ndarray) -> str:
    words = digits(values) or ["0"]
    return "{" + ",\n        ".join(", ".join(words[start : start + 8]) for start in range(0, len(words), 8)) + "}"


def _by_bytes(levels: Iterable[str]) -> list[tuple[int, str]]:
    """Return each level with its position, counted from 1, in the order of `strcmp`."""
    return sorted(enumerate(levels, 1), key=lambda entry: entry[1].encode())


def _fields(columns: Iterable[str]) -> dict[str, str]:
    """Return a name for each column. The prefix keeps it from being a keyword or a macro."""
    names: dict[str, str] = {}
    for column in columns:
        letters = unicodedata.normalize("NFKD", column).encode("ascii", "ignore").decode()
        name = "in_" + re.sub(r"\W+", "_", letters).strip("_")[:40]
        while name in names.values():
            name += f"_{len(names) + 1}"
        names[column] = name
    return names
