"""Where a command or a call may write: never over what it reads, nor over what a run has made or was made from."""

from __future__ import annotations  # Or `inspect.signature(save)` would need `Saved`, which is slow to import.

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neuroevo.errors import InputError
from neuroevo.runs.folder import Folder
from neuroevo.tasks.kinds import TASKS

if TYPE_CHECKING:
    from neuroevo.tasks.model_file import Saved

_NEARBY = ("*/experiment.yaml", "results/*/experiment.yaml")
"""A model in memory does not know its run, so runs are looked for here, from the working folder and from the file's."""


def save(model: Saved, path: str | os.PathLike[str]) -> None:
    """Write a model to a file, whole or not at all.

    Args:
        model: What `load` returns, the `model` of a result, or an estimator's `model_`. Its selection is kept.
        path: The file, such as `model.npz`. Of a run's own files, it may replace only the model.
    """
    from neuroevo.tasks import model_file as file

    out = Path(path)
    if out.resolve() != Folder(out.parent.resolve()).model:
        _require_apart(out, str(out))
    file.save(model, out)


def export(model: Any, format: str, path: str | os.PathLike[str]) -> None:
    """Write a model as a file that runs without neuroevo, once that file has been checked against the model.

    Args:
        model: A model or a fitted estimator. What is selected of it is written.
        format: `"onnx"`, `"python"` or `"c"`.
        path: The file to write.
    """
    from neuroevo.exporters import export

    _require_apart(Path(path), str(path))
    export(model, format, Path(path))


def require_free(out: Path, model: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse an `out` that is the `model` (a file or run folder), one of `inputs`, or a file that a run needs."""
    if out.is_dir() or not out.resolve().parent.is_dir():
        raise InputError(f"--out {out} must name a file in a folder that exists.")
    if out.exists() and not out.is_file():  # A pipe or a terminal holds nothing that could be lost.
        return
    if any(_reaches(out, path) for path in (Folder(model).model if model.is_dir() else model, *inputs)):
        raise InputError(f"--out {out} would overwrite what is being read. Name another file.")
    _require_apart(out, f"--out {out}", model)


def _require_apart(out: Path, name: str, *models: Path) -> None:
    """Refuse a run's own files, and what is read by the runs of the `models` or by those near `out`."""
    places = (out.parent.resolve() / out.name, out.resolve())  # Either end of a link may lie in a run.
    for place in places:
        if (run := _run_around(place)) and _is_own(place, run):
            raise InputError(f"{name} would overwrite a file of the run in {run.path}. Name another file.")
    nearby = (path for pattern in _NEARBY for folder in {out.parent, Path()} for path in folder.glob(pattern))
    for run in filter(None, map(_run_around, chain(map(Path.resolve, models), places, nearby)) if out.exists() else ()):
        if any(_reaches(out, path) for path in _sources(run)):
            raise InputError(f"{name} would overwrite what the run in {run.path} reads. Name another file.")


def _reaches(out: Path, path: Path) -> bool:
    """Tell whether writing `out` changes `path`, by whatever link or spelling. A folder of parts is read whole."""
    if path.is_dir():
        return path.resolve() in out.resolve().parents
    return out.samefile(path) if out.exists() and path.exists() else out.resolve() == path.resolve()


def _run_around(path: Path) -> Folder | None:
    return next(filter(Folder.holds_run, map(Folder, (path, *path.parents))), None)


def _is_own(path: Path, run: Folder) -> bool:
    """A name counts before the run has written it, in any case, and with the number of an older log."""
    own = {file.name for file in vars(run).values() if file.parent == run.path}
    own |= {name for kind in TASKS.values() for name in kind.description.files}
    return path.relative_to(run.path).parts[0].casefold().removesuffix(".1") in own


def _sources(run: Folder) -> list[Path]:
    from neuroevo.runs.identity import data_files, experiment_in, file_of

    with suppress(InputError):  # A model serves even if the settings beside it are damaged.
        return [Path(file_of(location)) for location in data_files(experiment_in(run)).values()]
    return []
