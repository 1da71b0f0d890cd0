"""A real kernel, whose real cache files are damaged."""

import importlib.util
import resource
import sys

import numba
import pytest

KERNEL = "from neuroevo.network.compiled import compiled\n\n@compiled\ndef double(x):\n    return 2 * x\n"


@pytest.fixture
def is_loaded_from_cache(tmp_path, monkeypatch):
    """Imports the kernel afresh, as a new process would, and calls it."""
    (tmp_path / "kernel.py").write_text(KERNEL)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))

    def start():
        spec = importlib.util.spec_from_file_location("kernel", tmp_path / "kernel.py")
        monkeypatch.setitem(sys.modules, "kernel", module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        assert module.double(21) == 42
        return bool(module.double.stats.cache_hits)

    return start


DAMAGE = {
    "empty": lambda content: b"",
    "half": lambda content: content[: len(content) // 2],
    "a byte short": lambda content: content[:-1],
    "zeros": lambda content: bytes(len(content)),
}


@pytest.mark.parametrize("suffix", ["nbi", "nbc"], ids=["index", "data"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_compiled_again_once(is_loaded_from_cache, tmp_path, suffix, damage):
    is_loaded_from_cache()
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert [is_loaded_from_cache(), is_loaded_from_cache()] == [False, True]


@pytest.mark.slow  # The limit holds for the whole process, which must not be writing anything else.
def test_a_full_disk_costs_only_the_cache(is_loaded_from_cache):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        assert [is_loaded_from_cache(), is_loaded_from_cache()] == [False, False]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
