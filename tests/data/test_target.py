import json

import numpy as np
import pandas as pd
import pytest

from neuroevo.data.target import Target
from neuroevo.errors import InputError


@pytest.mark.parametrize(
    ("values", "problem"),
    [
        (["a", "b"], "binary"),
        ([0.5, 7.5], "binary"),
        ([3, 10, 99] * 5, "multiclass"),
        (["1", "2", "3+"] * 5, "multiclass"),
        ([3, 10, 99], "regression"),
        ([0.5, 1, 2] * 5, "regression"),
        (list(range(30)) * 5, "regression"),
    ],
)
def test_inference(values, problem):
    assert Target.fit(pd.Series(values)).problem == problem


@pytest.mark.parametrize("labels", [["b", "a", "c"], [True, False], [40, -3, 7], [2.0, 1.0]])
def test_labels_keep_their_type_through_json(labels):
    values = pd.Series(labels)
    target = Target.from_json(json.loads(json.dumps(Target.fit(values, "classification").to_json())))
    decoded = target.classes[target.encode(values)].tolist()
    assert target.classes.tolist() == sorted(labels)
    assert [(label, type(label)) for label in decoded] == [(label, type(label)) for label in labels]


@pytest.mark.parametrize(("positive", "index"), [(None, 0), ("yes", 1), ("YES", 1)])
def test_positive_class(positive, index):
    assert Target.fit(pd.Series(["yes", "yes", "no"]), positive=positive).positive == index


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_amounts_are_standardised(scale):
    values = pd.Series([1.0, 3.0]) * scale
    target = Target.fit(values, "regression")
    assert (target.mean, target.scale) == pytest.approx((2 * scale, scale))
    np.testing.assert_allclose(target.encode(values), [-1, 1])


def test_constant_amount():
    values = pd.Series([0.1] * 7)
    assert Target.fit(values).encode(values).tolist() == [0] * 7


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["a", "a"], {}, "one class"),
        ([f"c{i}" for i in range(1001)], {}, "1,001 classes"),
        ([*range(500), "tbd"], {}, "row 500: 'tbd'"),
        ([1.5, np.inf, 2.5], {}, "row 1: 'inf'"),
        (["a", None, "b"], {}, "row 1: the value is missing"),
        (["yes", "no"], {"positive": "yess"}, "Did you mean 'yes'"),
    ],
)
def test_refusals(values, options, message):
    with pytest.raises(InputError, match=message):
        Target.fit(pd.Series(values), **options)


def test_unseen_class():
    with pytest.raises(InputError, match="'c' was not seen"):
        Target.fit(pd.Series(["a", "b"])).encode(pd.Series(["a", "c"]))


def test_a_count_that_is_taken_for_classes_says_how_to_overrule_that():
    assert "from 0 to 4" in (doubt := Target.fit(pd.Series([0, 1, 2, 4] * 5)).doubt) and "task.problem" in doubt
    assert not any(Target.fit(pd.Series(values * 5)).doubt for values in ([0, 1], ["a", "b", "c"], [0.5, 1, 2]))
