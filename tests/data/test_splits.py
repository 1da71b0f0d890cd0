import numpy as np
import pandas as pd
import pytest

from neuroevo.data.splits import assign_folds, hold_out
from neuroevo.errors import InputError


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def test_folds_share_every_class(rng):
    classes = rng.permutation(np.repeat([0, 1, 2], [89, 10, 1]))
    counts = pd.crosstab(classes, assign_folds(5, rng, classes)).to_numpy()
    assert counts.sum(axis=0).tolist() == [20] * 5
    assert counts[1].tolist() == [2] * 5


def test_folds_share_the_extremes_of_an_amount(rng):
    amounts = rng.lognormal(size=200)
    assert np.bincount(assign_folds(5, rng, amounts)[np.argsort(amounts)[-10:]]).tolist() == [2] * 5


@pytest.mark.parametrize("count", [50, 2000])
def test_groups_stay_whole_and_balanced(rng, count):
    groups = rng.integers(count, size=5000)
    classes = (groups % 5 == 0).astype(int)
    folds, held = assign_folds(5, rng, classes, groups), hold_out(0.2, rng, classes, groups)
    assert pd.DataFrame({"fold": folds, "held": held}).groupby(groups).nunique().max(axis=None) == 1
    np.testing.assert_allclose(np.bincount(folds), 1000, rtol=0.1)
    np.testing.assert_allclose(np.bincount(folds, classes), classes.sum() / 5, rtol=0.2)
    assert held.mean() == pytest.approx(0.2, abs=0.03)


def test_a_giant_group_leaves_no_fold_empty(rng):
    groups = np.repeat(list("abc"), [100, 1, 1])
    assert sorted(np.bincount(assign_folds(3, rng, rng.random(102), groups))) == [1, 1, 100]


def test_hold_out_is_stratified_and_spares_a_lone_row(rng):
    classes = np.repeat([0, 1, 2], [80, 20, 1])
    assert np.bincount(classes, hold_out(0.2, rng, classes)).tolist() == [16, 4, 0]


def test_hold_out_by_time_keeps_ties_together(rng):
    times = np.array([5, 1, 4, 4, 2, 2, 1, 3, 3, 4]).astype("datetime64[D]")
    assert np.flatnonzero(hold_out(0.3, rng, np.zeros(10), times=times)).tolist() == [0, 2, 3, 9]


@pytest.mark.parametrize(
    ("share", "options"), [(0.01, {}), (0.99, {}), (0.5, {"times": np.ones(10)}), (0.5, {"groups": np.ones(10)})]
)
def test_an_empty_side_is_refused(rng, share, options):
    with pytest.raises(InputError):
        hold_out(share, rng, np.arange(10) % 2, **options)
