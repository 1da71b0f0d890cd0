import numpy as np
import pandas as pd
import pytest

from neuroevo.data.encoding import Encoder
from neuroevo.data.target import Target

SEEDS = range(20)


def kind(name, values, y=None, held_out=None):
    frame = pd.DataFrame({name: values, "other": 1.0, "y": y})
    frame = frame if held_out is None else frame[held_out.random(len(frame)) > 0.2]
    y = frame.pop("y")
    return Encoder.fit(frame, labels=None if y.isna().all() else Target.fit(y).encode(y)).kinds[name]


@pytest.mark.parametrize(
    "name", ["id", "CustomerID", "user_id", "Unnamed: 0", "#", "Row Number", "index", "invoice_no", "S.No.", "entry"]
)
def test_an_id_is_left_out_of_a_file_that_is_sorted_by_its_target(name):
    y = np.sort(np.random.default_rng(0).lognormal(size=100))
    assert kind(name, 5000 + 3 * np.arange(100), y) == "identifier"


def test_an_id_may_have_a_few_gaps_and_repeats():
    assert kind("order_id", [*range(100), 7, 8, np.nan]) == "identifier"
    assert kind("store_id", np.arange(100) // 10) == "number"


@pytest.mark.parametrize(
    "name", ["heat_index", "no_of_rooms", "borrow_number", "paid", "humid", "week_no", "BodyIndex"]
)
def test_distinct_whole_numbers_are_measurements_even_if_they_decide_the_class(name):
    values = np.random.default_rng(0).permutation(100)
    assert kind(name, values, values > 60) == "number"


@pytest.mark.parametrize("name", ["day", "x0", "no_of_rooms", "Temperature (C)"])
def test_a_first_column_that_is_named_as_a_quantity_stays(name):
    assert kind(name, np.arange(100), np.arange(100) > 60) == "number"


EFFECTS = {
    "line": lambda x, rng: 3 * x + rng.normal(size=len(x)),
    "exact": lambda x, rng: 0.5 * x**2,
    "noisy": lambda x, rng: x + rng.normal(0, len(x) / 3, len(x)),
    "wave": lambda x, rng: np.sin(x / 2),
    "class": lambda x, rng: np.where(x + rng.normal(0, len(x) / 5, len(x)) > len(x) / 2, "fails", "holds"),
}


@pytest.mark.parametrize("name", ["voltage", "floor_no"])
@pytest.mark.parametrize("rows", [100, 2000])
@pytest.mark.parametrize("effect", EFFECTS)
def test_a_counter_that_the_target_follows_is_a_measurement(name, rows, effect):
    x = np.arange(rows)
    for rng in map(np.random.default_rng, SEEDS[:5]):
        assert kind(name, x, EFFECTS[effect](x, rng), rng) == "number"


ORDERS = {
    "rising": lambda rng: np.sort(rng.lognormal(size=400)),
    "falling": lambda rng: np.sort(rng.normal(size=400))[::-1].round(1),
    "blocks": lambda rng: np.repeat(["virginica", "alba", "setosa"], [100, 250, 50]),
    "two parts": lambda rng: np.concatenate([np.sort(rng.random(200)) for _ in "ab"]),
}


@pytest.mark.parametrize("order", ORDERS)
def test_a_counter_of_rows_that_were_sorted_by_the_target_is_left_out(order):
    for rng in map(np.random.default_rng, SEEDS[:5]):
        assert kind("specimen", np.arange(1, 401), ORDERS[order](rng), rng) == "identifier"


def test_a_counter_that_says_nothing_is_nearly_always_left_out():
    kinds = [kind("specimen", np.arange(200), np.random.default_rng(seed).normal(size=200)) for seed in SEEDS]
    assert kinds.count("identifier") >= 18
