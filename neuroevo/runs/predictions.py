"""What `predict` makes of a file, with a model of any kind."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from neuroevo.errors import InputError
from neuroevo.tasks.kinds import kind_of_model
from neuroevo.tasks.model_file import Saved


def predict_file(
    model: Saved,
    path: Path,
    keep: Sequence[str] = (),
    *,
    explain: bool = False,
    overrides: Sequence[str] = (),
    check: Callable[[pd.DataFrame], None] = lambda _: None,
) -> pd.DataFrame:
    """Return what a model makes of a file. `overrides` are `task.KEY=VALUE` strings.

    `check` sees the kept columns of a table's rows before they are predicted.
    """
    options = _options(model, overrides)
    if kind_of_model(model).description.predicts_rows:
        options |= {"keep": keep, "explain": explain, "check": check}
    elif keep or explain:
        raise InputError("--keep and --explain apply to the rows of a table, not to this kind of model.")
    return model.predict_file(path, **options)


def files_named(model: Saved, overrides: Sequence[str]) -> list[Path]:
    """Return the files that `overrides` add to what is read."""
    return [value for value in _options(model, overrides).values() if isinstance(value, Path)]


def _options(model: Saved, overrides: Sequence[str]) -> dict[str, Any]:
    if not overrides:  # The settings take a while to import.
        return {}
    from neuroevo.config.experiment_file import prediction_options

    return prediction_options(kind_of_model(model).settings, overrides)
