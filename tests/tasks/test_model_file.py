import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuroevo import InputError, NeuroEvoClassifier, load
from neuroevo.tasks.model_file import save


@pytest.fixture(scope="module")
def saved(customers, tmp_path_factory):
    estimator = NeuroEvoClassifier(work_budget=0.2, n_jobs=1, random_state=0)
    model = estimator.fit(customers.drop(columns=["left", "spend"]), customers.left).model_
    save(model, path := tmp_path_factory.mktemp("model") / "model.npz")
    return model, path


def rewritten(path, change):
    with np.load(path, allow_pickle=False) as archive:
        tree, arrays = json.loads(archive["tree"].tobytes()), archive["arrays"]
    np.savez(
        copy := path.with_name("changed.npz"),
        tree=np.frombuffer(json.dumps(change(tree)).encode(), "u1"),
        arrays=arrays,
    )
    return copy


def test_a_newer_format_asks_for_an_upgrade(saved):
    with pytest.raises(InputError, match="newer neuroevo"):
        load(rewritten(saved[1], lambda tree: tree | {"format": 99}))


def test_loading_runs_no_code(saved, tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.savez(tmp_path / "objects.npz", tree=np.array([Touch()]), arrays=np.array([Touch()]))
    (tmp_path / "pickle.npz").write_bytes(pickle.dumps(Touch()))
    call = rewritten(saved[1], lambda tree: tree | {"content": {"$": "Path"}})
    for path in (tmp_path / "objects.npz", tmp_path / "pickle.npz", call):
        with pytest.raises(InputError, match="not a neuroevo model"):
            load(path)
    assert not (tmp_path / "ran").exists()


def test_a_network_that_does_not_fit_its_grid_never_reaches_the_kernels(saved, tmp_path):
    genome = saved[0].members[0]
    save(
        replace(saved[0], members=(replace(genome, cells=genome.cells + 10_000), *saved[0].members[1:])), tmp_path / "m"
    )
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "m")


@given(st.floats(0, 0.999), st.booleans())
def test_a_cut_or_changed_file_is_refused_or_unharmed(saved, customers, where, cut):
    content = bytearray(saved[1].read_bytes())
    at = int(where * len(content))
    content[at] ^= 0x55
    (path := saved[1].with_name("broken.npz")).write_bytes(content[:at] if cut else content)
    try:
        loaded = load(path)
    except InputError as error:
        assert "broken.npz" in str(error)
    else:
        assert np.array_equal(loaded.predict_proba(customers), saved[0].predict_proba(customers))
