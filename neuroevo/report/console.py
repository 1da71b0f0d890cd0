"""What the command line shows: messages, progress and results."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table

from neuroevo.report.tabulation import effort, tables
from neuroevo.runs.folder import Folder
from neuroevo.tasks.findings import number
from neuroevo.tasks.kinds import kind_of_run

if TYPE_CHECKING:
    import pandas as pd

_LINE_SECONDS = 10.0, 600.0
"""Without a terminal, progress lines come ever more rarely, between these intervals."""
_FRONT_ROWS = 16


def console(*, stderr: bool = False) -> Console:
    """Return a console on which users' text is never taken for markup."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


@contextmanager
def messages() -> Iterator[Callable[[dict[str, Any]], None]]:
    """Show the package's messages on standard error, and yield the function that shows progress there."""
    errors, logger = console(stderr=True), logging.getLogger("neuroevo")
    handler = _Handler(errors)
    with ExitStack() as undo:
        undo.callback(logger.setLevel, logger.level)
        undo.callback(logger.removeHandler, handler)
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        yield _bar(errors, undo) if errors.is_terminal else _lines(errors)


class _Handler(logging.Handler):
    def __init__(self, errors: Console) -> None:
        super().__init__(logging.INFO)
        self.errors = errors

    def emit(self, record: logging.LogRecord) -> None:
        warns = record.levelno >= logging.WARNING
        self.errors.print("Warning: " * warns + record.getMessage(), style="yellow" if warns else None, soft_wrap=True)


def _bar(errors: Console, undo: ExitStack) -> Callable[[dict[str, Any]], None]:
    from rich.progress import BarColumn, Progress, TextColumn

    bar = Progress(
        BarColumn(12), TextColumn("{task.description}"), console=errors, transient=True, refresh_per_second=4
    )
    task = bar.add_task("", total=None)

    def show(progress: dict[str, Any]) -> None:
        bar.update(task, total=progress["done"] and 1, completed=progress["done"], description=describe(progress))
        if not bar.live.is_started:
            undo.enter_context(bar)

    return show


def _lines(errors: Console) -> Callable[[dict[str, Any]], None]:
    began = due = time.monotonic()

    def show(progress: dict[str, Any]) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = now + min(max((now - began) / 4, _LINE_SECONDS[0]), _LINE_SECONDS[1])
            errors.print(f"Generation {progress['generation']}: {describe(progress)}", soft_wrap=True)

    return show


def describe(progress: dict[str, Any]) -> str:
    """Return progress in one line."""
    left = progress["seconds_left"]
    clock = f"{_duration(left)} left" if left and progress["generation"] else f"{_duration(progress['seconds'])} so far"
    if "best_fitness" in progress:
        return f"{clock}, best fitness {number(progress['best_fitness'])} at size {progress['best_size']:,}"
    best = f"best {progress['metric']} {number(progress['best_loss'])} at size {progress['best_size']:,}"
    return f"{clock}, {best}, ensemble {number(progress['ensemble_loss'])}"


def show_status(folder: Folder) -> None:
    """Print how far a run or a comparison has come, and its results if it has ended."""
    running, summary = folder.is_running(), folder.read_summary()
    state = f"was stopped before its end. `neuroevo resume {folder.path}` goes on with it"
    if running:
        state = "is running"
    elif summary.get("status") == "finished":
        show_results(summary)
        ending = {None: "", "target": ": it reached its target"}
        state = "is finished" + ending.get(limit := summary.get("stopped_by"), f": it reached its limit of {limit}")
    lines = [f"The run in {folder.path} {state}."]
    if "part" in summary:
        lines += [f"It is at run {summary['run']} of {summary['runs']}, {summary['part']}."]
        summary = Folder(folder.runs / summary["part"]).read_summary()
    if search := summary.get("search"):
        counts = f"{search['evaluations']:,} evaluations, {search['failures']:,} failed, work {search['work']}"
        lines += [
            f"Generation {search['generation']:,}: {counts}.",
            describe(search | ({} if running else {"seconds_left": None})) + ".",
            *effort(summary),
        ]
    console().print("\n".join(lines), soft_wrap=True)


def show_front(front: pd.DataFrame, summary: dict[str, Any]) -> None:
    """Print the front, thinned if it is long."""
    scores = summary["scores"]
    marks = {row: ", ".join(name for name, of in scores.items() if of.get("row") == row) for row in front.index}
    description = kind_of_run(summary).description
    count, shown = description.beside_size, description.scores_in(front)
    table = _table(f"The front ({summary['metric']})", "row", "size", "hidden units", count, *shown.values(), "")
    for row, of in front.iterrows():
        if marks[row] or row % -(-len(front) // _FRONT_ROWS) == 0:
            cells = (row, f"{of['size']:,}", of["units"] or "none", of[count], *(number(of[c]) for c in shown))
            table.add_row(*map(str, cells), marks[row])
    console().print(table)


def show_results(summary: dict[str, Any]) -> None:
    """Print the scores beside those of the baselines or variants, and what they come to."""
    for title, headings, rows in tables(summary):
        table = _table(title, *headings)
        for row in rows:
            table.add_row(*row)
        console().print(table)
    for sentence in summary.get("answer") or summary.get("verdicts", ()):
        console().print(sentence, soft_wrap=True)
    if derived := summary.get("derived_inputs"):
        console().print(f"Derived inputs, the most relied-on first: {'; '.join(derived)}.", soft_wrap=True)


def _table(title: str, *headers: str) -> Table:
    table = Table(
        title=title,
        title_justify="left",
        title_style="bold",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
    )
    for header in headers:
        table.add_column(header, justify="left" if header in ("", "model") else "right", overflow="fold")
    return table


def _duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
