"""The decorator that compiles a kernel, and the array types that kernels take."""

import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.integer]
f32 = np.float32

# numba's cache does not notice a changed callee in another file, so every cache entry is named after all of them.
_SOURCES = sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.rglob("*.py"))))).hexdigest()[:8]
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
    "_nrt": False,  # No reference counts, which make a slice as cheap as a pointer.
}


class _Cache(FunctionCache):
    """numba's cache, except that trouble with its files costs a compilation and no more.

    numba does not sync them, so a power cut can leave one short, and it then raises on every later start.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except EOFError, pickle.UnpicklingError, OSError:
            try:
                self.flush()  # An empty index: saving reads it too.
            except OSError:
                self.disable()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # The disk is full.
            super().save_overload(sig, data)


def compiled(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile a function that allocates nothing. NaN and infinity keep their meaning; the GIL is released."""
    function.__qualname__ += f"_{_SOURCES}"
    kernel: Any = numba.njit(**_OPTIONS | options)(function)
    with suppress(RuntimeError):  # No folder is writable: every process compiles for itself.
        kernel._cache = _Cache(function)  # What `enable_caching` does, with numba's own class.
    return kernel


def compiled_exactly(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile without reordering any arithmetic, for code in which a last digit can break a tie."""
    return compiled(function, fastmath=False)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function part of each kernel that calls it. It has no cache of its own, so it may be a closure."""
    return numba.njit(**_OPTIONS, inline="always")(function)


def switch(cases: Sequence[Callable[..., Any]], first: int = 0) -> Callable[..., Any]:
    """Return `f(number, a, b)` for kernels to call, which is `cases[number](a, b)` compiled as a chain of branches."""
    case = inlined(cases[first])
    if first == len(cases) - 1:
        return inlined(lambda number, a, b: case(a, b))
    others = switch(cases, first + 1)
    return inlined(lambda number, a, b: case(a, b) if number == first else others(number, a, b))


def aligned(size: int) -> Floats:
    """Return zeros that start on a cache line, so that no vector load spans two."""
    memory = np.zeros(size + 16, f32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + size]
