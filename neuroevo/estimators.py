"""The scikit-learn estimators."""

import signal
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from neuroevo.config.sections import Budget, Search
from neuroevo.config.validation import Key, validated
from neuroevo.data.columns import holds_text
from neuroevo.data.frame_text import read_frame
from neuroevo.data.frames import as_frame, as_series, is_frame, is_series
from neuroevo.data.target import Target
from neuroevo.errors import InputError
from neuroevo.evolution.history import History
from neuroevo.evolution.state import State
from neuroevo.network.warm_up import warm_up
from neuroevo.parallel.signals import deferred
from neuroevo.parallel.workers import start_workers, worker_count
from neuroevo.runs.loop import Callback, Clock, Loop
from neuroevo.tasks.findings import Findings
from neuroevo.tasks.selection import Selection
from neuroevo.tasks.table.model import Model
from neuroevo.tasks.table.plain_problem import PlainTableProblem
from neuroevo.tasks.table.problem import Labelled
from neuroevo.tasks.table.weights import ClassWeight, Costs, checked_weights

_DEFAULTS = Search()
_ARGUMENT_OF = {"time": "time_budget", "work": "work_budget"}


@dataclass(frozen=True, eq=False)
class _Progress:
    """What a warm start goes on from."""

    seed: int
    settings: Search
    fingerprint: str
    seconds: float = 0.0
    state: State = field(default_factory=State)
    history: History = field(default_factory=History)

    def continuing(self, earlier: _Progress) -> _Progress:
        changed = [name for name, value in self.settings if value != getattr(earlier.settings, name)]
        if changed or self.fingerprint != earlier.fingerprint:
            what = ", ".join(changed) or "the rows or their weights"
            raise InputError(f"A warm start goes on with the same search, but {what} changed. Set warm_start=False.")
        return earlier


class _NeuroEvo(BaseEstimator):
    _problem: Literal["classification", "regression"]

    def __init__(
        self,
        *,
        time_budget: float | str | None = None,
        work_budget: float | None = None,
        generations: int | None = None,
        max_parameters: int | None = _DEFAULTS.max_parameters,
        hidden_layers: int | tuple[int, int] = _DEFAULTS.hidden_layers,
        backprop: bool | Literal["final"] = _DEFAULTS.backprop,
        search: dict[str, Any] | None = None,
        select: Selection | None = None,
        categorical: Sequence[str | int] | None = None,
        class_weight: ClassWeight = None,
        costs: Costs = None,
        warm_start: bool = False,
        n_jobs: int | None = -1,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.time_budget = time_budget
        self.work_budget = work_budget
        self.generations = generations
        self.max_parameters = max_parameters
        self.hidden_layers = hidden_layers
        self.backprop = backprop
        self.search = search
        self.select = select
        self.categorical = categorical
        self.class_weight = class_weight
        self.costs = costs
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        client: Any = None,
        callback: Callback | None = None,
    ) -> Self:
        """Search for networks.

        Args:
            X: A table or an array. It may hold text, dates and missing values.
            y: What to predict, for each row.
            sample_weight: How much each row counts.
            groups: Rows that share a value are never split between training and validation.
            client: A Dask client, whose workers take the place of `n_jobs`.
            callback: Called after each generation with an object that has `generation`, `population`, `front` and
                `work`. It stops the search by returning true.
        """
        budget, settings = self._settings()
        warm_up()
        clock, earlier = Clock(), getattr(self, "_progress", None) if self.warm_start else None
        seed = earlier.seed if earlier else self._seed()
        problem = self._problem_of(self._labelled(X, y, sample_weight, groups), settings, seed)
        progress = _Progress(seed, settings, problem.evaluator.fingerprint())
        if earlier:
            progress = progress.continuing(earlier)
        clock.before = progress.seconds
        with (
            deferred(signal.SIGINT) as interruption,
            start_workers(problem.evaluator, client or self._workers()) as workers,
        ):
            loop = Loop(problem, progress.state, budget, clock, interruption, callback)
            self.stopped_by_ = loop.run(workers, lambda: progress.history.follow(progress.state, loop.record))
            self._model = loop.model()
        self.history_, self.work_ = pd.DataFrame(list(progress.history.logbook)), progress.state.work
        self.population_, self.ancestry_ = loop.population(), loop.ancestry()
        self._summary = {
            "metric": problem.metric,
            "target": str(getattr(y, "name", None) or "prediction"),
        } | loop.summary()
        self._progress = replace(progress, seconds=clock())
        interruption.pass_on()
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return a prediction for each row."""
        return self.model_.predict(self._table(X, reset=False))

    def findings(self, X: Any = None, y: Any = None) -> tuple[dict[str, Any], pd.DataFrame, Findings]:
        """Return what `neuroevo.plots` draws: the search's summary and history, and the scores on any rows given."""
        from neuroevo.tasks.table.assessment import assess_networks

        if X is None:
            return self._summary, self.history_, Findings(self.front_, {})
        encoder = self.model_.encoder
        inputs = encoder.read(self._table(X, reset=False), encoder.columns, self._model.reading)
        rows = None if y is None else Labelled(inputs, self._labels(y))
        return self._summary, self.history_, assess_networks(self.model_, rows, inputs)

    @property
    def model_(self) -> Model:
        """The fitted model, with `select` applied."""
        check_is_fitted(self)
        return self._model if self.select is None else self._model.select(self.select)

    @property
    def front_(self) -> pd.DataFrame:
        """The best network of each size."""
        return self.model_.front

    @property
    def n_parameters_(self) -> int:
        """The size of what is selected."""
        return self.model_.size

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """A notebook shows a fitted estimator's front."""
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**options)
        from neuroevo.report.search_plots import plot_front
        from neuroevo.report.style import inline_svg

        return {"text/plain": repr(self), "text/html": inline_svg(plot_front(self)) + self.front_.to_html()}

    def _repr_html_(self) -> str:
        return self._repr_mimebundle_().get("text/html", "")

    def __getstate__(self) -> dict[str, Any]:
        """The search's state is many times the model's size, and is saved only if it will be wanted."""
        return {name: value for name, value in super().__getstate__().items() if self.warm_start or name != "_progress"}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _settings(self) -> tuple[Budget, Search]:
        def where(key: Key) -> str:
            return f"{type(self).__name__}({_ARGUMENT_OF.get(key[0], key[0]) if key else ''}=...)"

        budget = {"time": self.time_budget, "work": self.work_budget, "generations": self.generations}
        search = {"max_parameters": self.max_parameters, "hidden_layers": self.hidden_layers, "backprop": self.backprop}
        search |= self.search or {}
        return validated(Budget, budget, where), validated(Search, search, where)

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        if self.random_state is None:
            return int(np.random.default_rng().integers(1 << 31))
        return int(check_random_state(self.random_state).randint(1 << 31))

    def _workers(self) -> int:
        """Read `n_jobs` as joblib does."""
        if self.n_jobs == 0 or not isinstance(self.n_jobs, Integral | None):
            raise InputError(f"`n_jobs` must be a number of processes, or -1 for every core, not {self.n_jobs!r}.")
        count = int(self.n_jobs or 1)
        return count if count > 0 else max(1, worker_count(None) + 1 + count)

    def _problem_of(self, rows: Labelled, settings: Search, seed: int) -> PlainTableProblem:
        named = [] if self.categorical is None else np.atleast_1d(np.array(self.categorical, object)).tolist()
        by_position = dict(enumerate(rows.inputs.columns))
        categorical = [str(by_position.get(name, name)) for name in named]
        target = Target.fit(rows.labels, self._problem)
        inputs, reading = read_frame(rows.inputs, categorical)
        return PlainTableProblem(
            replace(rows, inputs=inputs).weighty().with_copies_grouped(target),
            target,
            settings,
            seed,
            categorical=categorical,
            class_weight=self.class_weight,
            costs=self.costs,
            reading=reading,
        )

    def _labelled(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Labelled:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        inputs, labels = self._table(X, reset=True), self._labels(y)
        if self._problem == "classification" and labels.dtype.kind == "f":
            check_classification_targets(labels)
        weights = None if sample_weight is None else checked_weights(_column(sample_weight), "sample_weight")
        groups = None if groups is None else _column(groups).to_numpy()
        check_consistent_length(inputs, labels, weights, groups)
        return Labelled(inputs, labels, weights, groups)

    def _labels(self, y: Any) -> pd.Series:
        """Amounts may be spelled as in a file. Classes stay as they are, since `predict` has to return them."""
        labels = _column(y, warn=True)
        if self._problem == "regression" and holds_text(labels.dtype):
            return read_frame(labels.to_frame("y" if labels.name is None else labels.name))[0].iloc[:, 0]
        return labels

    def _table(self, X: Any, *, reset: bool) -> pd.DataFrame:
        """Return `X` as a table. As scikit-learn requires, its columns must be those of `fit`, in their order."""
        X = as_frame(X) if is_frame(X) else check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", [f"x{position}" for position in range(X.shape[1])])
        return pd.DataFrame(X, copy=False).infer_objects().set_axis(list(names), axis=1)


def _column(values: Any, *, warn: bool = False) -> pd.Series:
    return as_series(values) if is_series(values) else pd.Series(column_or_1d(values, warn=warn))


_ARGUMENTS = """

    The search stops at the first limit that it reaches. With none, it does 10 units of work.

    Args:
        time_budget: Seconds, or a duration such as `"15m"`.
        work_budget: Effort, counted so that a fit repeats exactly. One unit is about a second of one core.
        generations: The most generations.
        max_parameters: Makes the model the best single network of at most this size.
        hidden_layers: The fewest and the most, or one number for exactly that many.
        backprop: Whether to backpropagate in every evaluation, or `"final"` to fine-tune the front alone.
        search: Any keys of an experiment's `search`, such as `width`, `activations`, `toolbox` or `initial`.
        select: What predicts: `"ensemble"`, `"best"`, `"compact"` or a row of `front_`. It may be set after `fit`.
        categorical: The columns, by name or position, that are categories even though they hold numbers.
        class_weight: For a classifier, `"balanced"` or a weight for each class.
        costs: For a classifier, the cost of each kind of mistake, which `predict` then minimises.
        warm_start: Whether `fit` goes on with the last search. Budgets are then totals.
        n_jobs: The number of processes, or -1 for every core. It has no effect on the result.
        random_state: The seed.

    Attributes:
        model_: The model, for `neuroevo.save` and `neuroevo.export`.
        front_: The best network of each size, as a table.
        n_parameters_: The size of what is selected.
        population_: The last individuals, each with `genome`, `fitness`, `id`, `parents` and `operator`.
        ancestry_: Who descends from whom, and by which operator, as a table.
        history_: A row for each generation.
        work_: The work that was done.
        stopped_by_: The limit that ended the search.
    """


class NeuroEvoClassifier(ClassifierMixin, _NeuroEvo):
    __doc__ = "Evolves networks that predict a class." + _ARGUMENTS

    _problem = "classification"

    @property
    def classes_(self) -> np.ndarray:
        return self.model_.target.classes

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each of `classes_` for each row."""
        return self.model_.predict_proba(self._table(X, reset=False))


class NeuroEvoRegressor(RegressorMixin, _NeuroEvo):
    __doc__ = "Evolves networks that predict an amount." + _ARGUMENTS

    _problem = "regression"
