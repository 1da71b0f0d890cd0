"""The tables and columns of polars, Arrow and their like, as those of pandas. Neither library is needed."""

from typing import Any

import narwhals.stable.v2 as nw
import pandas as pd
from narwhals.dependencies import get_pyarrow

from neuroevo.errors import InputError

_AS_OBJECTS = (nw.Decimal, nw.Int128, nw.UInt128, nw.List, nw.Array, nw.Struct)  # NumPy has no type for these.


def is_frame(table: Any) -> bool:
    return isinstance(table, pd.DataFrame) or isinstance(_wrapped(table), nw.DataFrame | nw.LazyFrame)


def is_series(values: Any) -> bool:
    return isinstance(values, pd.Series) or isinstance(_wrapped(values), nw.Series)


def as_frame(table: Any) -> pd.DataFrame:
    """Return a pandas, polars or Arrow table as a DataFrame with the same names and types, and no `ArrowDtype`."""
    if not is_frame(table):
        raise InputError(
            f"A model finds its columns by name, so it needs a pandas, polars or Arrow table, "
            f"not {type(table).__name__}. Pass pandas.DataFrame(values, columns=names)."
        )
    if not isinstance(table, pd.DataFrame):
        return pd.DataFrame(
            {c.name: _converted(c) for c in _wrapped(table).lazy().collect().iter_columns()}, copy=False
        )
    if backed := [position for position, dtype in enumerate(table.dtypes) if isinstance(dtype, pd.ArrowDtype)]:
        table = table.copy(deep=False)
        for position in backed:
            table.isetitem(position, as_series(table.iloc[:, position]).array)
    return table


def as_series(values: Any) -> pd.Series:
    """Return a pandas, polars or Arrow column as `as_frame` would."""
    if not isinstance(values, pd.Series):
        return _converted(column := _wrapped(values)).rename(column.name or None)
    if isinstance(values.dtype, pd.ArrowDtype):
        return _converted(_wrapped(get_pyarrow().array(values.array))).set_axis(values.index).rename(values.name)
    return values


def with_columns(frame: pd.DataFrame, columns: dict[str, pd.Series]) -> pd.DataFrame:
    """Return `frame` with some columns replaced. `assign` would copy the others in pandas 2."""
    frame = frame.copy(deep=False) if columns else frame
    for name, values in columns.items():
        frame[name] = values
    return frame


def _wrapped(data: Any) -> Any:
    """Return `data` in narwhals' wrapper if it has one. Of Arrow's classes, it knows only those with chunks."""
    if (arrow := get_pyarrow()) and isinstance(data, arrow.Array | arrow.RecordBatch):
        data = arrow.chunked_array([data]) if isinstance(data, arrow.Array) else arrow.Table.from_batches([data])
    try:
        return nw.from_native(data, allow_series=True, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"Columns share a name. Rename or remove the others. {error}") from None


def _converted(column: Any) -> pd.Series:
    """polars' own `to_pandas` needs pyarrow, so this goes by way of NumPy."""
    dtype = column.dtype
    if isinstance(dtype, nw.Decimal) and dtype.scale:
        return _converted(column.cast(nw.String).cast(nw.Float64))  # 0.1 stays 0.1.
    if isinstance(dtype, _AS_OBJECTS):
        return pd.Series(column.to_list(), dtype=object)
    if (dtype.is_integer() or dtype == nw.Boolean) and column.null_count():  # As floats, long codes would change.
        filled = column.fill_null(0 if dtype.is_integer() else False)
        return pd.Series(pd.array(filled.to_numpy())).mask(column.is_null().to_numpy())
    values = pd.Series(array := column.to_numpy(), dtype=object if array.dtype == object else None, copy=False)
    if isinstance(dtype, nw.Categorical | nw.Enum):  # Arrow's `to_numpy` fills a dictionary's gaps with a level.
        return values.astype("category").mask(column.is_null().to_numpy())
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        return values.dt.tz_localize("UTC").dt.tz_convert(dtype.time_zone)
    return values
