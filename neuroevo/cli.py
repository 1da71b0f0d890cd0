"""The command line. Each command imports what it needs, so that `--help` and `status` start at once."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from neuroevo.errors import InputError, RunError

app = typer.Typer(
    help="Evolve neural networks.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

RunFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The run folder. By default, a new one in results/.")]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, as in budget.time=2h.")
]


@app.command()
def run(
    experiment: Annotated[Path, typer.Argument(help="A YAML file.")], out: Out = None, overrides: Overrides = None
) -> None:
    """Run an experiment."""
    from neuroevo.runs import launch

    _search(launch.run, experiment, out, overrides or ())


@app.command()
def fit(
    data: Annotated[Path, typer.Argument(help="A table, such as a CSV file.")],
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")],
    out: Out = None,
    overrides: Overrides = None,
) -> None:
    """Write an experiment for a table, and run it."""
    from neuroevo.runs import launch

    _search(launch.run, {"task": {"data": data, "target": target}}, out, overrides or ())


@app.command()
def resume(folder: RunFolder, overrides: Overrides = None) -> None:
    """Go on with a run, from where it stopped or with a larger budget."""
    from neuroevo.runs import launch

    _search(launch.resume, folder, overrides or ())


@app.command()
def status(folder: RunFolder) -> None:
    """Show how far a run has come, also while it runs."""
    from neuroevo.console import show_status
    from neuroevo.runtime.folder import Folder

    show_status(Folder.of_run(folder))


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(metavar="DIR|MODEL", help="A run folder or a model file.")],
    data: Annotated[Path, typer.Argument(help="The rows to predict.")],
    select: Annotated[
        str | None, typer.Option(metavar="S", help="ensemble, best, compact or a row of the front.")
    ] = None,
    keep: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Copy a column to the output.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="By default, standard output.")] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Set task.decimal, task.date_order or task.merge_levels."),
    ] = None,
) -> None:
    """Write predictions as CSV, in the order of the rows."""
    from neuroevo.console import messages
    from neuroevo.files import replacing
    from neuroevo.model.file import MODEL_FILE, load
    from neuroevo.model.predictions import predict_file, write_csv

    if out and out.resolve() in (data.resolve(), model.resolve(), (model / MODEL_FILE).resolve()):
        raise InputError(f"--out {out} would overwrite what is being read. Name another file.")
    _require_writable(out)
    fitted = load(model)
    if select is not None:
        fitted = fitted.select(_selection(select))
    with messages():
        table = predict_file(fitted, data, keep or (), **_reading(overrides or []))
    if out is None:
        write_csv(table, sys.stdout.buffer)
    else:
        is_device = out.exists() and not out.is_file()
        with out.open("wb") if is_device else replacing(out.resolve()) as file:
            write_csv(table, file)


@app.command()
def replay(
    folder: RunFolder,
    select: Annotated[str, typer.Option(metavar="S", help="best, compact or a row of the front.")] = "best",
    episodes: Annotated[int, typer.Option(min=1, help="How many episodes to play.")] = 100,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other episodes.")] = 0,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="By default, replay.gif in the run folder.")] = None,
) -> None:
    """Score an agent on fresh episodes, and film the first."""
    from neuroevo.console import messages
    from neuroevo.runs.replay import replay
    from neuroevo.runtime.folder import Folder

    _require_writable(out)
    with messages():
        returns = replay(Folder.of_run(folder), _selection(select), episodes, seed, out or folder / "replay.gif")
    print(f"Mean fitness {returns}. The lowest was {returns.scores.min():.4g}.")


def _selection(text: str) -> str | int:
    return int(text) if text.isdecimal() else text


def _require_writable(out: Path | None) -> None:
    if out and (out.is_dir() or not out.parent.is_dir()):
        raise InputError(f"--out {out} must name a file in a folder that exists.")


def _reading(overrides: list[str]) -> dict[str, Any]:
    """Return the options for reading a file that `--set` names."""
    if not overrides:
        return {}
    from neuroevo.experiment_file import build_experiment

    names = [override.partition("=")[0].strip().removeprefix("task.") for override in overrides]
    if not set(names) <= {"decimal", "date_order", "merge_levels"}:
        raise InputError("To predict, --set takes task.decimal, task.date_order and task.merge_levels alone.")
    task = build_experiment({"task": {"data": "rows", "target": "none"}}, overrides).task
    return task.model_dump(include=set(names))


def _search(start: Callable[..., Any], *arguments: Any) -> None:
    from neuroevo.console import messages, show_front, show_status
    from neuroevo.runs.single import Run
    from neuroevo.runtime.folder import Folder

    with messages() as watch:
        result = start(*arguments, watch=watch)
    if isinstance(result, Run):
        show_front(result.front, result.summary)
    show_status(Folder(result.folder))


def main() -> None:
    # OpenBLAS starts a thread for every core as it loads, and every process here is held to one.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app()
    except (InputError, RunError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
