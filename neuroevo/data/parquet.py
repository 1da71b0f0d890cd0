"""Parquet files, and folders of them."""

import json
import logging
import math
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from neuroevo.data.columns import spelled
from neuroevo.data.sheet import Request, Sheet, require_size
from neuroevo.data.values import fold
from neuroevo.errors import InputError, require_extra

logger = logging.getLogger(__name__)

SUFFIXES = (".parquet", ".pq")
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(path: Path, request: Request) -> Sheet:
    parts = _parts(path) if path.is_dir() else [path]
    require_extra("pyarrow", "parquet", f"Reading {path}")
    import pyarrow

    try:
        table = _joined(path, parts)
    except (OSError, pyarrow.ArrowException) as error:
        raise InputError(f"{path} cannot be read as Parquet: {getattr(error, 'strerror', None) or error}") from None
    # Whatever a column holds, it can be ignored, copied or taken as categories.
    as_text = [name for name, most in request.text.items() if most == math.inf]
    named = {fold(name) for name in (*as_text, *(() if request.extras else request.expect))}
    kept = [
        i
        for i, name in enumerate(table.column_names)
        if not name.startswith("__index_level_") and (fold(name) in named or _is_usable(path, table.field(i), request))
    ]
    numeric = set(map(fold, request.numeric))
    cells = pd.DataFrame(
        {i: _column(_with_periods(table.column(i), table.field(i), numeric)) for i in kept}, copy=False
    )
    cells = cells.set_axis(pd.RangeIndex(1, len(cells) + 1, name="row"))
    if (empty := (cells.isna() | (cells == "")).all(axis=1)).any():
        logger.info("%s: empty rows are skipped (%d, from row %d).", path, empty.sum(), empty.idxmax())
        cells = cells[~empty]
    return Sheet([table.column_names[i].strip() for i in kept], 0, cells, "parquet", ".")


def _parts(folder: Path) -> list[Path]:
    """Return the files of a table as Spark, Dask and pyarrow write it, with part 2 before part 10."""
    if (folder / "_delta_log").exists() or any(folder.glob("metadata/*.metadata.json")):
        raise InputError(f"{folder} is a Delta or Iceberg table, whose parts include old rows. Save it as Parquet.")
    files = [
        file
        for file in folder.rglob("*")
        if file.is_file() and not any(name.startswith(("_", ".")) for name in file.relative_to(folder).parts)
    ]
    if not files or any(file.suffix.lower() not in (*SUFFIXES, "") for file in files):
        raise InputError(f"{folder} is a folder, and not one of Parquet parts alone. Name the file with the table.")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.as_posix()))


def _joined(path: Path, parts: list[Path]) -> Any:
    """Return the parts end to end. A folder named like `year=2024` gives those in it a column."""
    import pyarrow.parquet

    tables: list[Any] = []
    rows = 0
    for part in parts:
        with part.open("rb") as handle:
            file = pyarrow.parquet.ParquetFile(handle)
            require_size(path, file.metadata.num_columns, rows := rows + file.metadata.num_rows)
            table = file.read(use_threads=False)
        for name, is_key, value in (folder.partition("=") for folder in part.relative_to(path).parts[:-1]):
            if is_key and name not in table.column_names:
                text = "" if value == _NO_PARTITION else unquote(value)
                table = table.append_column(name, pyarrow.repeat(text, len(table)))
        if tables and (odd := set(table.column_names) ^ set(tables[0].column_names)):
            raise InputError(f"{path}: only one of {parts[0]} and {part} has the column {min(odd)!r}. Name one table.")
        tables.append(table)
    return pyarrow.concat_tables(tables, promote_options="permissive") if tables[1:] else tables[0]


def _is_usable(path: Path, field: Any, request: Request) -> bool:
    """Refuse a column with more than one value in a cell, unless it will not be used."""
    from pyarrow import types

    kind = getattr(field.type, "storage_type", field.type)
    if not (types.is_nested(kind) or types.is_binary(kind) or types.is_large_binary(kind)):
        return True
    if request.extras:
        raise InputError(
            f"{path}: the column {field.name!r} is of type {str(kind)[:60]}, and a cell must hold one number, date or "
            "text. Give each of its values a column, or list it under task.ignore."
        )
    return False


def _with_periods(array: Any, field: Any, numeric: set[str]) -> Any:
    """Return pandas' periods, which are stored as counts, as the times at which they start, unless `numeric`."""
    import pyarrow

    metadata = field.metadata or {}
    if metadata.get(b"ARROW:extension:name") == b"pandas.period":
        counts = array.fill_null(pd.NaT.value).to_numpy()
        periods = pd.PeriodIndex.from_ordinals(counts, freq=json.loads(metadata[b"ARROW:extension:metadata"])["freq"])
    elif getattr(array.type, "extension_name", None) == "pandas.period":  # pandas has registered the type by now.
        periods = pd.PeriodIndex(array.to_pandas())
    else:
        return array
    values = periods.astype(np.int64) if fold(field.name) in numeric else periods.to_timestamp()
    return pyarrow.chunked_array([pyarrow.array(values, mask=periods.isna())])


def _column(array: Any) -> pd.Series:
    """Numbers and times keep their type. All else becomes text, and is read as in a CSV file."""
    from pyarrow import types

    if types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)
    if types.is_decimal(array.type) or types.is_float32(array.type):
        array = array.cast("string").cast("float64")  # 0.1 stays 0.1.
    if types.is_time64(array.type):
        array = array.cast("time64[us]", safe=False)  # Python's times have no nanoseconds.
    # Whole numbers with gaps would become floats, which spell long codes wrongly.
    values = array.to_pandas(
        date_as_object=False,
        types_mapper=lambda kind: pd.ArrowDtype(kind) if array.null_count and types.is_integer(kind) else None,
    )
    return (
        values
        if values.dtype.kind == "M" or (isinstance(values.dtype, np.dtype) and values.dtype != object)
        else spelled(values)
    )
