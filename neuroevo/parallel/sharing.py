"""Pickling that leaves large arrays where they are, and memory that all local workers share."""

import mmap
import pickle
import sys
from collections.abc import Sequence
from itertools import accumulate
from multiprocessing import heap
from typing import Any

import cloudpickle

from neuroevo.parallel._loky import register_reducer

LARGE_BYTES, _ALIGNMENT = 65_536, 64

if sys.platform != "win32":  # There, an arena pickles itself.
    register_reducer(heap.Arena, heap.reduce_arena)


def pickled(value: Any) -> list[memoryview]:
    """Return a pickle, and then the large arrays that it refers to. They are not copied."""
    arrays: list[memoryview] = []

    def is_small(array: pickle.PickleBuffer) -> bool:
        if is_large := array.raw().nbytes >= LARGE_BYTES:
            arrays.append(array.raw())
        return not is_large

    return [memoryview(cloudpickle.dumps(value, protocol=5, buffer_callback=is_small)), *arrays]


def unpickled(parts: Sequence[Any]) -> Any:
    """Undo `pickled`."""
    return pickle.loads(parts[0], buffers=parts[1:])


class Shared:
    """Given to a process as it starts, this loads a value whose arrays every such process shares.

    An arena is what `multiprocessing.RawArray` is made of. Unlike `SharedMemory`, it has no name that a killed run
    could leave behind, and it moves to the temporary folder where `/dev/shm` is too small, as in many containers.
    """

    def __init__(self, value: Any) -> None:
        parts = pickled(value)
        starts = list(accumulate((len(part) + -len(part) % _ALIGNMENT for part in parts), initial=0))
        self._spans = [slice(start, start + len(part)) for start, part in zip(starts, parts, strict=False)]
        self._arena = heap.Arena(starts[-1])
        for span, part in zip(self._spans, parts, strict=True):
            self._arena.buffer[span] = part

    def load(self) -> Any:
        """Pages are copied on writing, since a user's function may keep an array to scribble on."""
        if sys.platform == "win32":
            memory = mmap.mmap(-1, self._arena.size, self._arena.name, mmap.ACCESS_COPY)
        else:
            memory = mmap.mmap(self._arena.fd, self._arena.size, access=mmap.ACCESS_COPY)
        return unpickled([memoryview(memory)[span] for span in self._spans])
