"""The command line. Each command imports what it needs, so that `--help` and `status` start at once."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from neuroevo.entry import run_program
from neuroevo.errors import InputError

_EXPORT_SUFFIXES = {".onnx": "onnx", ".py": "python", ".c": "c"}

app = typer.Typer(
    help="Evolve neural networks.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse an option that takes one value and is given several. The parser would keep the last."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            if given.count(option) > 1 and not option.multiple and not getattr(option, "is_flag", False):
                raise InputError(f"{option.opts[0]} is given more than once, and takes one value. Keep one.")
        return super().parse_args(ctx, args)


command = app.command(cls=_Command)

RunFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")]
ModelPath = Annotated[Path, typer.Argument(metavar="DIR|MODEL", help="A run folder or a model file.")]
Select = Annotated[str | None, typer.Option(metavar="S", help="ensemble, best, compact or a row of the front.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The run folder. By default, a new one in results/.")]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, as in budget.time=2h.")
]


@command
def run(
    experiment: Annotated[Path, typer.Argument(help="A YAML file.")], out: Out = None, overrides: Overrides = None
) -> None:
    """Run an experiment."""
    from neuroevo.runs import launch

    _search(launch.run, experiment, out, overrides or ())


@command
def fit(
    data: Annotated[Path, typer.Argument(help="A table, such as a CSV file.")],
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")],
    out: Out = None,
    overrides: Overrides = None,
) -> None:
    """Write an experiment for a table, and run it."""
    from neuroevo.runs import launch

    for key in (override.partition("=")[0].strip() for override in overrides or ()):
        if key in ("task.data", "task.target"):
            raise InputError(f"{key} is given twice: as an argument of `fit`, and with --set. Keep the argument.")
    _search(launch.run, {"task": {"data": data, "target": target}}, out, overrides or ())


@command
def resume(folder: RunFolder, overrides: Overrides = None) -> None:
    """Go on with a run, from where it stopped or with a larger budget."""
    from neuroevo.runs import launch

    _search(launch.resume, folder, overrides or ())


@command
def status(folder: RunFolder) -> None:
    """Show how far a run has come, also while it runs."""
    from neuroevo.report.console import show_status
    from neuroevo.runs.folder import Folder

    show_status(Folder.of_run(folder))


@command
def predict(
    model: ModelPath,
    data: Annotated[Path, typer.Argument(help="The rows to predict.")],
    select: Select = None,
    keep: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Copy a column to the output.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .csv, .tsv, .xlsx or .parquet file. By default, CSV is printed."),
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Add the inputs that moved each prediction most.")] = False,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change how the file is read, or a campaign."),
    ] = None,
) -> None:
    """Write predictions, in the order of the rows; or a mailing list or forecast, from newer data."""
    from neuroevo.data.writing import require_room, write_csv, writer_for
    from neuroevo.files import replacing
    from neuroevo.report.console import messages
    from neuroevo.runs.destination import require_free
    from neuroevo.runs.predictions import files_named, predict_file

    if out:
        require_free(out, model, [data])
    write, fitted = writer_for(out) if out else write_csv, _selected(model, select)
    if out and (others := files_named(fitted, overrides or ())):
        require_free(out, model, others)
    with messages():
        table = predict_file(
            fitted, data, keep or (), explain=explain, overrides=overrides or (), check=partial(require_room, out)
        )
    if out is None:
        write(table, sys.stdout.buffer)
    else:
        is_device = out.exists() and not out.is_file()
        with out.open("wb") if is_device else replacing(out.resolve()) as file:
            write(table, file)


@command
def report(folder: RunFolder) -> None:
    """Write report.html and plots/, also for a run that is under way or was stopped."""
    from neuroevo.report.console import messages
    from neuroevo.runs.folder import Folder
    from neuroevo.runs.reporting import report

    with messages():
        print(report(Folder.of_run(folder)).report)


@command
def export(
    model: ModelPath,
    format: Annotated[str, typer.Option(metavar="onnx|python|c", help="What to write.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")],
    select: Select = None,
) -> None:
    """Write a model, with its preprocessing, as a file that runs without neuroevo."""
    from neuroevo.exporters import export
    from neuroevo.report.console import messages
    from neuroevo.runs.destination import require_free

    require_free(out, model)
    if (named := _EXPORT_SUFFIXES.get(out.suffix.lower(), format.lower())) != format.lower():
        raise InputError(f"--out {out} names the format {named}, and --format {format}. Change one of them.")
    with messages():
        export(_selected(model, select), format, out)


@command
def replay(
    folder: RunFolder,
    select: Annotated[str, typer.Option(metavar="S", help="best, compact or a row of the front.")] = "best",
    episodes: Annotated[int, typer.Option(min=1, help="How many episodes to play.")] = 100,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other episodes.")] = 0,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="By default, replay.gif in the run folder.")] = None,
) -> None:
    """Score an agent on fresh episodes, and film the first."""
    from neuroevo.report.console import messages
    from neuroevo.runs.destination import require_free
    from neuroevo.runs.folder import Folder
    from neuroevo.runs.identity import experiment_in
    from neuroevo.tasks.agent.replay import replay

    require_free(film := out or folder / "replay.gif", Folder.of_run(folder).path)
    if film.suffix.lower() not in (".gif", ""):
        raise InputError(f"--out {film}: the film is a GIF. End the name in .gif.")
    with messages():
        returns = replay(_selected(folder, select), experiment_in(Folder(folder)), episodes, seed, film)
    print(f"Mean fitness {returns}. The lowest was {returns.scores.min():.4g}.")


def _selection(text: str) -> str | int:
    return int(text) if text.isdecimal() else text


def _selected(path: Path, select: str | None) -> Any:
    from neuroevo.tasks.model_file import load

    return load(path) if select is None else load(path).select(_selection(select))


def _search(start: Callable[..., Any], *arguments: Any) -> None:
    from neuroevo.report.console import messages, show_front, show_status
    from neuroevo.runs.folder import Folder
    from neuroevo.runs.single import Run

    with messages() as watch:
        result = start(*arguments, watch=watch)
    if isinstance(result, Run):
        show_front(result.front, result.summary)
    show_status(Folder(result.folder))
    print(f"The report is {Folder(result.folder).report}")


def main() -> None:
    run_program(app)
