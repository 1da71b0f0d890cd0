"""Import loky without disturbing joblib.

joblib carries its own copy of loky, and each copy registers itself as the start method "loky". If ours took the place
of joblib's, scikit-learn's `n_jobs` would lose track of its temporary files and end in tracebacks.
"""

from multiprocessing.context import _concrete_contexts as _start_methods  # type: ignore[attr-defined]

__all__ = ["LokyProcess", "cpu_count", "register_reducer"]

_registered = dict(_start_methods)
try:
    from loky import cpu_count
    from loky.backend.process import LokyProcess
    from loky.backend.reduction import register as register_reducer
finally:
    _start_methods.update(_registered)
