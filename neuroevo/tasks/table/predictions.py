"""Predicting the rows of a file."""

import logging
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neuroevo.data.columns import find_levels
from neuroevo.data.conventions import Learnt
from neuroevo.data.reader import read_file
from neuroevo.data.values import fold
from neuroevo.errors import InputError, listed
from neuroevo.tasks.table import influence
from neuroevo.tasks.table.model import Model

log = logging.getLogger(__name__)

Check = Callable[[pd.DataFrame], None]

_MOST_WARNINGS = 5


def predict_rows(
    model: Model, path: Path, keep: Sequence[str], explain: bool = False, check: Check = lambda _: None, **reading: Any
) -> pd.DataFrame:
    """Return the `keep` columns, `prediction`, `p_<class>` for each class and any reasons, in the file's order."""
    inputs = dict.fromkeys(model.columns or model.encoder.columns)
    by_fold = {fold(name): name for name in inputs}
    kept = {name: name if name in model.encoder.kinds else by_fold.get(fold(name), name) for name in keep}
    file = read_file(
        path,
        expect=[*inputs, *kept.values()],
        text=[*(name for name in kept.values() if name not in inputs), *model.encoder.times],
        written=dict.fromkeys(kept.values(), math.inf),
        levels={name: of for name, of in model.encoder.spellings.items() if name in inputs},
        numeric=model.encoder.numeric,
        extras=False,
        **model.reading | reading,
    )
    table = file.table
    check(copied := pd.DataFrame({name: file.written[column] for name, column in kept.items()}, table.index))
    _warn_of_unknown_levels(model, table, path)
    estimates = model.estimate(model.encode(table))
    columns = _estimated(model, estimates)
    columns |= dict(influence.explain(model, table).items()) if explain else {}
    if clash := columns.keys() & keep:
        raise InputError(f"The column {clash.pop()!r} cannot be kept, as the output has one of that name. Rename it.")
    return pd.DataFrame(dict(copied.items()) | columns, table.index)


def _estimated(model: Model, estimates: np.ndarray) -> dict[str, Any]:
    """Return `prediction` and `p_<class>`, with the classes spelled as in the training file."""
    respelled = Learnt.from_plain(model.reading.get("learnt")).labels
    labels = [respelled.get(label, label) for label in model.target.spellings]
    is_respelled = bool(respelled and labels)
    predictions = np.array(labels, object)[model.choose(estimates)] if is_respelled else model.decide(estimates)
    return {"prediction": predictions} | {f"p_{label}": estimates[:, index] for index, label in enumerate(labels)}


def _warn_of_unknown_levels(model: Model, table: pd.DataFrame, path: Path) -> None:
    known = {name: levels for name, levels in model.encoder.spellings.items() if name in table}
    found = (table[name][find_levels(table[name], levels) == 0] for name, levels in known.items())
    columns = [unknown for unknown in found if len(unknown)]
    for unknown in columns[:_MOST_WARNINGS]:
        first = f"{path}, line {unknown.index[0]}: {unknown.name!r} is {unknown.iloc[0]!r}"
        rows = f"{len(unknown):,} of {len(table):,} rows"
        log.warning("%s, which was rare or absent in training. Such levels, in %s, all count as one.", first, rows)
    if others := [repr(unknown.name) for unknown in columns[_MOST_WARNINGS:]]:
        log.warning("There are such levels in %s too.", listed(others, _MOST_WARNINGS))
