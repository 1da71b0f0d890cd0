import numpy as np
import pandas as pd
import pytest

from neuroevo.data.encoding import Encoder
from neuroevo.data.target import Target
from neuroevo.tasks.table.leaks import giveaways


def find(frame, values):
    encoder, target = Encoder.fit(frame), Target.fit(pd.Series(values))
    return giveaways(encoder.transform(frame), encoder, target.encode(pd.Series(values)), target)


@pytest.mark.parametrize("share", [0.5, 0.01])
def test_classes(share):
    rng = np.random.default_rng(0)
    left = rng.random(5000) < share
    frame = pd.DataFrame(
        {
            "strong": left * 3 + rng.normal(size=5000),
            "shop": [f"s{i}" for i in rng.integers(900, size=5000)],
            "refund": np.where(left, rng.random(5000), np.nan),
            "status": np.where(left, "closed", rng.choice(["new", "old"], 5000)),
        }
    )
    assert find(frame, left) == ["refund", "status"]


def test_amounts():
    rng = np.random.default_rng(0)
    price = np.sort(rng.lognormal(size=500))
    frame = pd.DataFrame({"area": price * rng.lognormal(0, 0.3, 500), "tax": price / 5, "late": np.arange(500) > 9})
    assert find(frame, price) == ["tax"]


def test_too_few_rows_prove_nothing():
    assert find(pd.DataFrame({"x": range(8)}), [0] * 4 + [1] * 4) == []
