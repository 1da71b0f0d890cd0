"""Predicting the rows of a file, as CSV."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from neuroevo.data.columns import find_levels
from neuroevo.data.reader import read_table
from neuroevo.errors import InputError
from neuroevo.model.fitted import Model
from neuroevo.model.policy import Policy

log = logging.getLogger(__name__)

# What a spreadsheet would run as a formula. A number, or a sign by itself, is harmless.
_FORMULA = re.compile(r"(?![+-][\d.,]*(?:[eE][+-]?\d+)?\Z)(?=\s*[=+\-@]|[\t\r])")


def predict_file(model: Model | Policy, path: Path, keep: Sequence[str] = (), **reading: Any) -> pd.DataFrame:
    """Return the `keep` columns, `prediction`, and `p_<class>` for each class, in the file's order."""
    if isinstance(model, Policy):
        raise InputError("This model is an agent, which acts and does not predict. Watch it with `neuroevo replay`.")
    options = model.reading | reading
    inputs = model.encoder.columns
    table = read_table(path, expect=inputs, levels=model.encoder.spellings, extras=False, **options)
    _warn_of_unknown_levels(model, table, path)
    estimates = model.estimate(model.encoder.transform(table))
    columns = {"prediction": model.decide(estimates)}
    columns |= {f"p_{label}": estimates[:, index] for index, label in enumerate(model.target.spellings)}
    if clash := columns.keys() & keep:
        raise InputError(f"The column {clash.pop()!r} cannot be kept, as the output has one of that name. Rename it.")
    # Kept columns are read apart, as text, because an input among them must come back as it was written.
    kept = read_table(path, expect=[*inputs, *keep], text=[*inputs, *keep], extras=False, **options) if keep else table
    return kept[list(dict.fromkeys(keep))].assign(**columns)


def _warn_of_unknown_levels(model: Model, table: pd.DataFrame, path: Path) -> None:
    for name, known in model.encoder.spellings.items():
        unknown = table[name][find_levels(table[name], known) == 0]
        if len(unknown):
            first = f"{path}, line {unknown.index[0]}: {name!r} is {unknown.iloc[0]!r}"
            rows = f"{len(unknown):,} of {len(table):,} rows"
            log.warning("%s, which was rare or absent in training. Such levels, in %s, all count as one.", first, rows)


def write_csv(table: pd.DataFrame, file: BinaryIO) -> None:
    """Write UTF-8 CSV. Text that a spreadsheet would take for a formula gets an apostrophe in front."""

    def defuse(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value

    text = {name: column.astype("category").map(defuse) for name, column in table.items() if column.dtype.kind == "O"}
    table.assign(**text).rename(columns=defuse).to_csv(file, index=False, encoding="utf-8", lineterminator="\n")
