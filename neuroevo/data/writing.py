"""Writing a table of predictions in the format that its file's suffix names."""

import bz2
import gzip
import lzma
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from neuroevo.errors import InputError, require_extra

Writer = Callable[[pd.DataFrame, BinaryIO], None]

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_576, 16_384, 32_767
"""Excel's limits."""

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_LIKE_AN_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")  # Excel reads _x0041_ as A.
_OTHER_FORMATS = re.compile(
    r"\.(xl[st][bmx]?|f?ods|numbers|(nd)?jsonl?|xml|html?|ya?ml|md|pdf|docx?|arff|feather|arrow|orc|avro|pkl|pickle"
    r"|np[yz]|h5|hdf5?|mat|db|sql(ite3?)?|sav|dta|rds|sas7bdat|zst|lz4|7z|rar|tar|tgz|onnx|py|c|gif|png)"
)


@contextmanager
def _zipped(file: BinaryIO, name: str) -> Iterator[Any]:
    with (
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open(name, "w", force_zip64=True) as entry,
    ):
        yield entry


_PACKERS: dict[str, Callable[[BinaryIO, str], Any]] = {
    ".gz": lambda file, name: gzip.GzipFile(name, "wb", fileobj=file),
    ".bz2": lambda file, _: bz2.BZ2File(file, "wb"),
    ".xz": lambda file, _: lzma.LZMAFile(file, "wb"),  # noqa: SIM115 - `write_text` closes it.
    ".zip": _zipped,
}


def writer_for(path: Path) -> Writer:
    """Return what writes the format that the suffix names, or refuse it. Where none is named, that is CSV."""
    pack = _PACKERS.get(path.suffix.lower())
    inner = Path(path.stem if pack else path.name)
    suffix = inner.suffix.lower()
    binary = {".xlsx": _write_workbook, ".parquet": _write_parquet, ".pq": _write_parquet}.get(suffix)
    if (binary and pack) or (not binary and _OTHER_FORMATS.fullmatch(suffix)):
        raise InputError(
            f"--out {path}: predictions cannot be written as {suffix}{path.suffix if pack else ''}. "
            "End the name in .csv, .tsv, .xlsx or .parquet; the first two may add .gz, .bz2, .xz or .zip."
        )
    if binary is _write_parquet:
        require_extra("pyarrow", "parquet", f"Writing {path}")

    def write_text(table: pd.DataFrame, file: BinaryIO) -> None:
        with pack(file, inner.name if suffix else f"{inner}.csv") if pack else nullcontext(file) as stream:
            write_csv(table, stream, "\t" if suffix in (".tsv", ".tab") else ",")

    return binary or write_text


def _write_parquet(table: pd.DataFrame, file: BinaryIO) -> None:
    text = {name: "string" for name, column in table.items() if isinstance(column.dtype, pd.CategoricalDtype)}
    table.astype(text).to_parquet(file, engine="pyarrow", index=False)


def _write_workbook(table: pd.DataFrame, file: BinaryIO) -> None:
    import openpyxl

    _require_room(table)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("predictions")
    cell = partial(_cell, partial(openpyxl.cell.WriteOnlyCell, sheet))
    sheet.append(list(map(cell, table)))
    for row in table.itertuples(index=False, name=None):
        sheet.append(list(map(cell, row)))
    book.save(file)


def _cell(new_cell: Callable[[str], Any], value: Any) -> Any:
    if not isinstance(value, str):
        return None if pd.isna(value) else value
    cell = new_cell(_LIKE_AN_ESCAPE.sub("_x005F_", value))
    cell.data_type = "s"  # or "=1+1" would be a formula, and "#N/A" an error
    return cell


def require_room(path: Path | None, table: pd.DataFrame) -> None:
    """Refuse a table that the file's format cannot hold, such as the kept columns before anything is predicted."""
    if path and path.suffix.lower() == ".xlsx":
        _require_room(table)


def _require_room(table: pd.DataFrame) -> None:
    instead = "End the name of --out in .csv or .parquet."
    if len(table) >= SHEET_ROWS or table.shape[1] > SHEET_COLUMNS:
        raise InputError(
            f"A sheet holds {SHEET_ROWS - 1:,} rows of {SHEET_COLUMNS:,} columns, and the predictions are "
            f"{len(table):,} rows of at least {table.shape[1] or 1:,}. {instead}"
        )
    for name, column in table.items():
        for text in (name, *(column.unique() if column.dtype.kind == "O" else ())):
            if isinstance(text, str) and (len(text) > CELL_CHARACTERS or _NOT_IN_XML.search(text)):
                raise InputError(
                    f"Column {name!r} holds {text[:60]!r}, and a cell of a workbook can have no control character, "
                    f"nor more than {CELL_CHARACTERS:,} characters. {instead}"
                )


# What a spreadsheet would run as a formula. A number, or a sign by itself, is harmless.
_FORMULA = re.compile(r"(?![+-][\d.,]*(?:[eE][+-]?\d+)?\Z)(?=\s*[=+\-@]|[\t\r])")


def write_csv(table: pd.DataFrame, file: BinaryIO, separator: str = ",") -> None:
    """Write UTF-8 CSV. Text that a spreadsheet would take for a formula gets an apostrophe in front."""

    def defuse(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value

    text = {name: column.astype("category").map(defuse) for name, column in table.items() if column.dtype.kind == "O"}
    defused = table.assign(**text).rename(columns=defuse)
    defused.to_csv(file, sep=separator, index=False, encoding="utf-8", lineterminator="\n")
