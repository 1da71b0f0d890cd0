import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neuroevo import InputError, load, run
from neuroevo.runs.predictions import predict_file

JUNK = st.sampled_from(
    [None, True, -1, 0, 1, 10**12, 0.5, float("nan"), "", "x", "|O", "<f8", [], [1], {}, {"$": "Grid"}]
)


def places(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield node, key
        yield from places(child)


@pytest.fixture(scope="module", params=["credit", "co2", "charity", "cartpole"])
def saved(request, project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    changes = [
        "budget={evaluations: 1}",
        "workers=1",
        *["task.mailings=null", "task.attributes=null"] * (request.param == "charity"),
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("neuroevo.runs.reporting.write_report", lambda *arguments: None)
        run(project / f"experiments/{request.param}.yaml", folder, changes)
    data = {"credit": "german_credit.csv", "co2": "co2_monthly.csv", "charity": "charity_gifts.csv.gz"}.get(
        request.param
    )
    return folder, data and project / "experiments/data" / data


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(max_examples=250)
@given(st.randoms(use_true_random=False), JUNK)
def test_a_model_with_any_value_changed_is_refused_or_works(saved, random, junk):
    folder, data = saved
    with np.load(folder / "model.npz") as archive:
        tree, arrays = json.loads(archive["tree"].tobytes()), archive["arrays"]
    by_key = {}
    for node, key in places(tree):
        by_key.setdefault(key, []).append(node)
    key = random.choice(sorted(by_key, key=str))
    random.choice(by_key[key])[key] = junk
    np.savez(folder / "changed.npz", tree=np.frombuffer(json.dumps(tree).encode(), np.uint8), arrays=arrays)
    try:
        model = load(folder / "changed.npz")
        assert len(predict_file(model, data)) if data else model.act(np.zeros(4)) is not None
    except InputError as error:
        assert str(error)
