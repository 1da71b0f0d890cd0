import json
import logging

import numpy as np
import pandas as pd
import pytest

from neuroevo.data.encoding import Encoder
from neuroevo.errors import InputError

ROWS = 120


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "entry": np.arange(1, ROWS + 1),
            "customer_id": rng.permutation(10**6)[:ROWS],
            "token": [f"c-{i}" for i in range(ROWS)],
            "salary": np.sort(rng.permutation(10**5)[:ROWS]),
            "city": ["Oslo"] * 60 + ["Bern"] * 30 + ["Rome"] * 28 + ["Lima", None],
            "sex": ["f", "m"] * 60,
            "member": [True, False, False] * 40,
            "joined": pd.date_range("2024-01-01", periods=ROWS, freq="5D"),
            "review": [f"a {'fine' if i % 2 else 'poor'} stay in room{i}" for i in range(ROWS)],
            "planet": "Earth",
            "notes": None,
        }
    )


def encode(train, test=None, **options):
    encoder = Encoder.fit(pd.DataFrame({"x": train}), **options)
    return encoder.clip(encoder.transform(pd.DataFrame({"x": train if test is None else test})))[:, 0]


def test_kinds_names_and_levels(frame, caplog):
    with caplog.at_level(logging.INFO):
        encoder = Encoder.fit(frame)
    assert list(encoder.kinds.values()) == [
        *["identifier"] * 3,
        *["number", "category", "category", "boolean", "date", "text", "constant", "empty"],
    ]
    assert encoder.names == [
        *["salary", "city", "sex=m", "member", "joined (time)", "joined (month)", "joined (weekday)"],
        *["review has 'fine'", "review has 'poor'"],
    ]
    assert encoder.levels == [0, 4, 0, 0, 0, 0, 0, 0, 0]
    assert encoder.columns == ["salary", "city", "sex", "member", "joined", "review"]
    assert "'customer_id' (identifier)" in caplog.text


def test_transform_finds_columns_by_name(frame):
    encoder = Encoder.fit(frame)
    matrix = encoder.transform(frame)
    assert matrix.dtype == np.float32
    assert matrix.flags.f_contiguous
    np.testing.assert_array_equal(encoder.transform(frame[frame.columns[::-1]].assign(extra=1)), matrix)
    with pytest.raises(InputError, match=r"no column 'city'\. Did you mean 'City'"):
        encoder.transform(frame.rename(columns={"city": "City"}))


def test_empty_columns_are_missing_in_every_kind(frame):
    assert np.isnan(Encoder.fit(frame).transform(pd.DataFrame(np.nan, index=[0, 1], columns=frame.columns))).all()


def test_json_round_trip(frame):
    encoder = Encoder.fit(frame)
    restored = Encoder.from_json(json.loads(json.dumps(encoder.to_json(), allow_nan=False, sort_keys=True)))
    assert restored == encoder
    np.testing.assert_array_equal(restored.transform(frame), encoder.transform(frame))


def test_numbers_are_standardised_then_clipped():
    features = encode([1.0, 3.0], [2.0, 5.0, 1e308, np.nan, -np.inf])
    np.testing.assert_allclose(features, [0, 2.4, 4, np.nan, np.nan], rtol=1e-6)


@pytest.mark.parametrize("scale", [1e-30, 1e30, 1e200])
def test_scale_does_not_matter(scale):
    numbers = np.random.default_rng(0).normal(size=200)
    np.testing.assert_allclose(encode(numbers * scale), encode(numbers), atol=1e-6)


@pytest.mark.parametrize("rows", [30, 20_000])
def test_one_wild_value_does_not_flatten_the_rest(rows):
    numbers = np.random.default_rng(0).normal(size=rows)
    assert encode(np.append(numbers, 1e30))[:-1].std() == pytest.approx(0.93, abs=0.1)


def test_a_rare_exception_to_a_constant_stands_out():
    features = encode(np.append(np.zeros(50_000), 1e-9))
    assert (features[0], round(features[-1])) == (0, 4)


def test_levels_go_by_frequency_whatever_the_row_order(frame):
    for cities in (frame["city"], frame["city"][::-1], frame["city"].astype("category")):
        np.testing.assert_array_equal(encode(cities, ["Oslo", "Rome", "Lima", "Kyiv", None]), [1, 3, 0, 0, np.nan])


def test_levels_are_capped():
    assert Encoder.fit(pd.DataFrame({"x": [f"k{i}" for i in range(1500)] * 3})).levels == [1001]


@pytest.mark.parametrize("train", [[1, 2, 7], [1.0, 2.0, 7.0], ["1", "2", "7"], ["001", "002", "007"]])
@pytest.mark.parametrize("test", [[7, 1], [7.0, 1.0], ["7", "1.0"]])
def test_numeric_levels_match_in_any_type(train, test):
    assert encode(train, test, categorical=["x"]).tolist() == [3, 1]


def test_an_unseen_level_of_two_is_missing():
    np.testing.assert_allclose(encode(["a", "b"], ["b", "a", "B"]), [0.9701, -0.9701, np.nan], atol=1e-4)


def test_no_features_left():
    frame = pd.DataFrame({"x": [1, 1, 1]})
    assert Encoder.fit(frame).transform(frame).shape == (3, 0)
