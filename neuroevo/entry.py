"""What holds for the whole process of a command: its settings, and how an error ends it."""

import atexit
import gc
import os
import sys
from collections.abc import Callable

from neuroevo.errors import InputError, RunError
from neuroevo.parallel.streams import outlast_readers


def run_program(app: Callable[[], object]) -> None:
    outlast_readers()
    # OpenBLAS starts a thread for every core as it loads, and every process here is held to one.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator reserves 1 GB for pandas' first text, which counts against a cap such as `ulimit -v`.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Most objects here are modules, and looking through them for garbage, also at exit, takes half a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app()
    except (InputError, RunError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except MemoryError:
        sys.exit("Error: memory ran out. What was saved is whole. Use fewer workers, rows or columns.")
