"""Starting and resuming an experiment."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from neuroevo.config.experiment import Experiment
from neuroevo.config.experiment_file import build_experiment, read_experiment
from neuroevo.runs.comparison import Comparison, compare
from neuroevo.runs.folder import Folder
from neuroevo.runs.identity import data_files, experiment_in
from neuroevo.runs.journal import Watcher
from neuroevo.runs.single import Run, search_into

Location = str | os.PathLike[str]


def run(
    experiment: Location | Mapping[str, Any],
    out: Location | None = None,
    overrides: Sequence[str] = (),
    *,
    client: Any = None,
    watch: Watcher | None = None,
) -> Run | Comparison:
    """Run an experiment into a folder. If that holds the same experiment, the run goes on from where it stopped.

    Args:
        experiment: A YAML file, or a mapping with the same keys, which `docs/settings.md` lists.
        out: The run folder; by default, a new one in `results`.
        overrides: `KEY=VALUE` strings, such as `"budget.time=2h"`.
        client: A `distributed.Client`, whose workers take the place of the experiment's.
        watch: Called with the progress, a dict, up to ten times a second.

    Returns:
        A `Run`, or a `Comparison` if the experiment has `seeds`, `compare` or `grid`.
    """
    if isinstance(experiment, Mapping):
        settings = build_experiment(dict(experiment), overrides)
        name = next((Path(file).name.partition(".")[0] for file in data_files(settings).values()), settings.task.kind)
    else:
        settings, name = read_experiment(experiment, overrides), Path(experiment).stem
    return _launch(settings, Folder.new(name) if out is None else Folder(Path(out)), client, watch)


def resume(
    folder: Location, overrides: Sequence[str] = (), *, client: Any = None, watch: Watcher | None = None
) -> Run | Comparison:
    """Go on with a run, from where it stopped or with a larger budget.

    Args:
        folder: The folder of a run or a comparison.
        overrides: `KEY=VALUE` strings, which may change the budget or the workers, or say where the data is now.
        client: A `distributed.Client`, whose workers take the place of the experiment's.
        watch: Called with the progress, a dict, up to ten times a second.

    Returns:
        A `Run`, or a `Comparison` if the experiment has `seeds`, `compare` or `grid`.
    """
    found = Folder.of_run(Path(folder))
    return _launch(experiment_in(found, overrides), found, client, watch)


def _launch(experiment: Experiment, folder: Folder, client: Any, watch: Watcher | None) -> Run | Comparison:
    folder.require_usable(comparison=experiment.is_comparison)
    start = compare if experiment.is_comparison else search_into
    return start(experiment, folder, client, watch or (lambda progress: None))
