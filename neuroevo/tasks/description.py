"""What the terminal and the page need to know of a kind of task. Light enough for `status` to import."""

from collections.abc import Callable, Container
from typing import Any, NamedTuple


class Tabulation(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]


class Description(NamedTuple):
    """The defaults suit a network that predicts rows."""

    files: tuple[str, ...] = ()
    """What `deliver` writes into the run folder."""
    units: str = "rows"
    """What is held out for the test."""
    measure: str = "loss"
    """The score that a comparison goes by. Any but a loss is better when it is higher."""
    course: tuple[str, ...] = ("best_loss", "ensemble_loss")
    """The columns of the history that show how the search went, with the model's last."""
    beside_size: str = "inputs"
    """The column of the front that is shown after a network's size and units."""
    scores: tuple[dict[str, str], ...] = ({"validation_loss": "validation", "test_loss": "test"},)
    """The front's columns of scores with their headings, in sets of one unit each, the most telling set first."""
    output: str | None = None
    """What a network puts out, if that is not the target."""
    note: str = ""
    """How to read a drawing of a network. It may name keys of the summary, in braces."""
    tables: Callable[[dict[str, Any]], list[Tabulation]] = lambda summary: []
    """Returns the tables that follow the scores."""
    predicts_rows: bool = False
    """Whether `predict_file` answers row by row, and so takes `keep`, `explain` and `check`."""

    def scores_in(self, front: Container[str]) -> dict[str, str]:
        """Return the most telling scores that a front has. One that has not been tested has fewer."""
        found = ({column: heading for column, heading in some.items() if column in front} for some in self.scores)
        return next(filter(None, found))
