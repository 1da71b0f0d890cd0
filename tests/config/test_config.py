"""The settings schema: what it accepts, and what it says about the rest."""

from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError

from neuroevo.config.experiment import Experiment
from neuroevo.config.sections import Budget, Search
from neuroevo.config.validation import validated
from neuroevo.errors import InputError
from neuroevo.tasks.table.settings import TableSettings

TASK = {"data": "a.csv", "target": "y"}


def build(model_class, **values):
    return validated(model_class, (TASK if model_class is TableSettings else {}) | values, "here")


@pytest.mark.parametrize("model_class", [Experiment, TableSettings, Budget, Search])
def test_every_setting_is_described(model_class):
    assert all(field.description for field in model_class.model_fields.values())


def test_only_the_task_is_required():
    experiment = build(Experiment, task=TASK, budget=None)
    assert experiment == Experiment(
        task=TableSettings(data=Path("a.csv"), target="y"), budget=Budget(), search=Search()
    )
    with pytest.raises(ValidationError, match="frozen"):
        experiment.seed = 1


def test_naming_a_limit_removes_the_default_one():
    assert Budget().limits() == {"work": 10}
    assert Budget().work is None
    assert build(Budget, time="2m", target=0).limits() == {"time": 120, "target": 0}


@pytest.mark.parametrize(
    ("given", "seconds"),
    [
        (90, 90),
        ("90", 90),
        ("90s", 90),
        ("15m", 900),
        ("1h30m", 5400),
        ("2 hours", 7200),
        ("1d", 86400),
        ("1.5 H", 5400),
    ],
)
def test_durations(given, seconds):
    assert build(Budget, time=given).time == seconds


@pytest.mark.parametrize(
    ("model_class", "name", "given", "expected"),
    [
        (TableSettings, "target", 2024, "2024"),
        (TableSettings, "ignore", "id", ("id",)),
        (TableSettings, "categorical", np.array([1, 2]), ("1", "2")),
        (TableSettings, "test", 0, 0.0),
        (TableSettings, "test", "b.csv", Path("b.csv")),
        (TableSettings, "positive", np.True_, True),
        (TableSettings, "positive", np.int64(1), 1),
        (TableSettings, "class_weight", {np.str_("a"): np.float32(2)}, {"a": 2.0}),
        (Budget, "generations", np.int32(3), 3),
        (Search, "hidden_layers", 2, (2, 2)),
        (Search, "hidden_layers", [np.int64(1), 3], (1, 3)),
        (Search, "backprop", "final", "final"),
        (Search, "without", "curves", ("curves",)),
    ],
)
def test_accepted_values(model_class, name, given, expected):
    settings = build(model_class, **{name: given})
    assert repr(getattr(settings, name)) == repr(expected)
    assert model_class.model_validate_json(settings.model_dump_json()) == settings


@pytest.mark.parametrize(
    ("model_class", "name", "values"),
    [
        (TableSettings, "data", ["", None, "a\0"]),
        (TableSettings, "target", ["", None, ["a", "b"]]),
        (TableSettings, "test", [1, -0.1, "20%", "0.2", True, None]),
        (TableSettings, "class_weight", ["even", {}, {"a": -1}]),
        (TableSettings, "refit", [1, "yes"]),
        (Budget, "time", [0, -1, True, "soon", "8:00", "5ms", "1h30", "3 months", "inf", float("nan")]),
        (Budget, "generations", [0, 1.5, "3"]),
        (Budget, "work", [0, True, 10**400]),
        (Search, "population", [1, True, None]),
        (Search, "hidden_layers", [9, -1, True, [3, 1], [1], [1, 2, 3]]),
        (Search, "backprop", [1, "always"]),
        (Search, "without", [["mutation"]]),
    ],
)
def test_refused_values(model_class, name, values):
    for value in values:
        with pytest.raises(InputError, match=rf"^here: '{name}' must be .+, not .+\.$"):
            build(model_class, **{name: value})


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"task": {"data": "a.csv"}}, "'task.target' is missing. The column to predict."),
        ({"task": {"data": "a.csv", "taget": "y"}}, "unknown key 'task.taget'. Did you mean 'target'?"),
        ({"task": TASK, "population": 5}, "unknown key 'population'. Did you mean 'population' under 'search'?"),
        ({"task": TASK | {"seed": 1}}, "unknown key 'task.seed'. Did you mean 'seed' at the top level?"),
        ({"task": TASK, "budget": "8h"}, "'budget' must hold keys with values ('time', "),
    ],
)
def test_mistakes_in_the_keys(values, message):
    with pytest.raises(InputError) as caught:
        build(Experiment, **values)
    assert message in str(caught.value)
