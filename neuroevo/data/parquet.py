"""Parquet files."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neuroevo.data.columns import spelled
from neuroevo.data.sheet import Request, Sheet, require_size
from neuroevo.errors import InputError, require_extra

logger = logging.getLogger(__name__)


def read_parquet(path: Path, request: Request) -> Sheet:
    require_extra("pyarrow", "parquet", f"Reading {path}")
    import pyarrow.parquet

    try:
        with path.open("rb") as handle:
            file = pyarrow.parquet.ParquetFile(handle)
            require_size(path, file.metadata.num_columns, file.metadata.num_rows)
            table = file.read(use_threads=False)
    except (OSError, pyarrow.ArrowException) as error:
        raise InputError(f"{path} cannot be read as Parquet: {getattr(error, 'strerror', None) or error}") from None
    kept = [i for i, name in enumerate(table.column_names) if not name.startswith("__index_level_")]
    cells = pd.DataFrame({i: _column(table.column(i)) for i in kept}, copy=False)
    cells = cells.set_axis(pd.RangeIndex(1, len(cells) + 1, name="row"))
    if (empty := (cells.isna() | (cells == "")).all(axis=1)).any():
        logger.info("%s: empty rows are skipped (%d, from row %d).", path, empty.sum(), empty.idxmax())
        cells = cells[~empty]
    return Sheet([table.column_names[i].strip() for i in kept], 0, cells, ".")


def _column(array: Any) -> pd.Series:
    """Numbers and times keep their type. All else becomes text, and is read as in a CSV file."""
    from pyarrow import types

    if types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)
    if types.is_decimal(array.type) or types.is_float32(array.type):
        array = array.cast("string").cast("float64")  # 0.1 stays 0.1.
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
