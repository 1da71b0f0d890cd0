"""What a run needs of a task, and what the loop needs of its problem, whatever their kind."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from neuroevo.config.sections import Budget, Search
from neuroevo.evolution.history import Record
from neuroevo.evolution.search import Search as Searcher
from neuroevo.network.training import Stop
from neuroevo.tasks.findings import Findings


class Limit(NamedTuple):
    """How long a job that runs a user's code may take, and its result if it takes longer or crashes."""

    seconds: float
    failure: Callable[[str], Any]


class Problem(Protocol):
    settings: Search
    metric: str

    @property
    def limit(self) -> Limit | None: ...

    @property
    def evaluator(self) -> Callable[[Any, Stop], Any]:
        """Evaluates a job. It goes to each worker once."""

    def compile(self) -> None: ...

    def search(self, state: Any, budget: Budget) -> Searcher:
        """Return a search that goes on from `state`, or begins if that is None."""

    def has_reached(self, search: Any, target: float | None) -> bool: ...

    def record(self, search: Any) -> Record:
        """Return the task's own columns of the history."""

    def facts(self, search: Any) -> dict[str, Any]:
        """Return what the summary says of the search beside that."""

    def model(self, search: Any, stop: Stop | None) -> Any:
        """Return the best model so far. With `stop` it is the final one, which may take longer."""


class Task(Protocol):
    fingerprint: str
    """A digest of the data or code, which must not change while a run lasts."""
    introduction: list[str]
    """What the task was taken for, in sentences."""
    facts: dict[str, Any]
    """What the summary says of the task. It includes the `metric`."""

    @property
    def problem(self) -> Problem: ...

    def assess(self, model: Any, where: Any) -> Findings:
        """Score a model on what the search never saw. `where` is as for `start_workers`."""

    def deliver(self, model: Any, findings: Findings, folder: Path) -> Any:
        """Write what the user came for, once it has been scored, and return the model to keep."""
