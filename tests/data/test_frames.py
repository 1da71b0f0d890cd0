"""polars, Arrow and pandas' own other types give what a plain DataFrame gives."""

import subprocess
import sys
from datetime import time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from neuroevo import InputError, NeuroEvoClassifier, NeuroEvoRegressor
from neuroevo.data.encoding import Encoder
from neuroevo.data.frame_text import read_frame
from neuroevo.data.frames import as_frame, as_series
from neuroevo.data.target import Target
from neuroevo.plots import Results

MOMENTS = pd.date_range("2024-03-30", periods=4, freq="31h", tz="Europe/Oslo")
CELLS = {
    "count": [3, 1, 4, 1],
    "code": [2**60 + 1, 2**60 + 2, 2**60 + 3, 2**60 + 1],
    "share": [0.1, 0.5, 0.25, 0.9],
    "price": [Decimal(text) for text in ("1.10", "2.35", "0.07", "9.00")],
    "member": [True, False, True, True],
    "city": ["Oslo", "Bern", "Rome", "Oslo"],
    "seen": list(MOMENTS.to_pydatetime()),
    "day": list(MOMENTS.date),
    "opens": [time(9), time(9, 30), time(17), time(23, 59, 59)],
    "took": [timedelta(minutes=minutes) for minutes in (5, 90, 2000, 1)],
    "tags": [[1], [1, 2], [], [1]],
}
ARROW = pa.table({name: [*cells, None] for name, cells in CELLS.items()})
ARROW = ARROW.append_column("grade", pa.array(["1", "2", "3", "1", None]).dictionary_encode())
TABLES = {
    "polars": lambda table: pl.from_arrow(table),
    "lazy": lambda table: pl.from_arrow(table).lazy(),
    "arrow": lambda table: table,
    "batch": lambda table: table.to_batches()[0],
    "arrow-backed": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype).set_axis([7] * len(table)),
}
QUICK = {"work_budget": 0.05, "n_jobs": 1, "random_state": 0}


@pytest.mark.parametrize("kind", TABLES)
def test_every_type_gives_the_features_of_a_plain_frame(kind):
    plain = pd.DataFrame({name: pd.Series([*cells, None], dtype=object) for name, cells in CELLS.items()})
    plain = plain.assign(took=pd.to_timedelta(plain.took), grade=pd.Categorical(["1", "2", "3", "1", None]))
    frames = [read_frame(frame, ["code"])[0] for frame in (plain, as_frame(TABLES[kind](ARROW)))]
    expected, found = (Encoder.fit(frame, categorical=["code"]) for frame in frames)
    assert found == expected and found.columns == ARROW.column_names
    np.testing.assert_array_equal(found.transform(TABLES[kind](ARROW)), expected.transform(frames[0]))


def test_a_time_keeps_its_zone():
    assert as_series(pl.Series(CELLS["seen"])).dt.hour.tolist() == MOMENTS.hour.tolist()


@pytest.mark.parametrize(
    ("labels", "dtype"),
    [
        *(([3, 1, 2], dtype) for dtype in ("int64[pyarrow]", "uint8[pyarrow]", "Int32")),
        *(([0.5, 1.5, 4.0], dtype) for dtype in ("float[pyarrow]", "Float64")),
        *(([True, False, True], dtype) for dtype in ("bool[pyarrow]", "boolean")),
        *((["b", "a", "c"], dtype) for dtype in (pd.ArrowDtype(pa.string()), "string")),
    ],
    ids=str,
)
def test_a_target_of_any_dtype(labels, dtype):
    plain, values = pd.Series(labels * 4), pd.Series(labels * 4, dtype=dtype)
    expected, found = Target.fit(plain), Target.fit(values)
    assert (found.problem, found.classes.tolist()) == (expected.problem, expected.classes.tolist())
    np.testing.assert_array_equal(found.encode(values), expected.encode(plain))
    with pytest.raises(InputError, match="row 12: the value is missing"):
        Target.fit(values.reindex(range(13)))


@pytest.mark.parametrize("kind", ["polars", "arrow", "arrow-backed"])
@pytest.mark.parametrize(("estimator", "target"), [(NeuroEvoRegressor, "spend"), (NeuroEvoClassifier, "left")])
def test_an_estimator_fits_any_table_as_it_fits_a_frame(customers, kind, estimator, target):
    rows = customers[:120].assign(weight=np.arange(120) % 3, family=[f"f{i // 2}" for i in range(120)])
    table, inputs = TABLES[kind](pa.table(rows)), ["age", "plan", "member", "joined"]
    X = table[inputs] if kind == "arrow-backed" else table.select(inputs)
    expected = estimator(**QUICK).fit(rows[inputs], rows[target], rows.weight, rows.family)
    found = estimator(**QUICK).fit(X, table[target], table["weight"], table["family"])
    assert found.feature_names_in_.tolist() == inputs
    for predictions in (found.predict(X), found.model_.predict(table)):
        np.testing.assert_array_equal(predictions, expected.predict(rows[inputs]))
    assert (
        Results.of(found, X, table[target]).summary["scores"]
        == (Results.of(expected, rows[inputs], rows[target]).summary["scores"])
    )


def test_an_estimator_reads_text_as_a_file_would(customers):
    X, y = customers[["age", "plan", "joined"]][:120], customers.spend[:120]
    written = X.assign(age=X.age.map("{} years".format, na_action="ignore"), joined=X.joined.dt.strftime("%d/%m/%Y"))
    expected, found = NeuroEvoRegressor(**QUICK).fit(X, y), NeuroEvoRegressor(**QUICK).fit(written, y.map("${}".format))
    np.testing.assert_array_equal(found.predict(written.assign(plan=X.plan.str.upper())), expected.predict(X))
    assert Results.of(found, written).evidence == Results.of(expected, X).evidence


@pytest.mark.parametrize(
    ("table", "message"), [(np.zeros((2, 2)), "by name"), (pa.table([[1], [2]], ["a", "a"]), "share a name")]
)
def test_what_has_no_distinct_names_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        as_frame(table)


@pytest.mark.slow
def test_polars_needs_no_pyarrow():
    script = """
import sys; sys.modules["pyarrow"] = None
import polars as pl
from neuroevo.data.frames import as_frame
table = pl.DataFrame({"n": [1, None], "s": ["a", "b"]})
table = table.with_columns(c=pl.col("s").cast(pl.Categorical), d=pl.date(2024, 1, 2))
assert [dtype.kind for dtype in as_frame(table).dtypes] == list("iOOM")
"""
    subprocess.run([sys.executable, "-c", script], check=True)
