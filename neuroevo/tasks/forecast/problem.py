"""The task of forecasting. It is a table of lags, validated in the order of time."""

from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from neuroevo.config.sections import Search
from neuroevo.data.target import Target
from neuroevo.errors import InputError
from neuroevo.evolution.rows.outcome import Outcome
from neuroevo.network.genome import Genome
from neuroevo.tasks.forecast.autoregression import MOST_ORIGINS, choose_framing, origins_between, outcomes
from neuroevo.tasks.forecast.framing import transforms_for
from neuroevo.tasks.forecast.linear_baseline import fit_linear_baseline, recency, trust
from neuroevo.tasks.forecast.model import Forecaster
from neuroevo.tasks.forecast.series import Series
from neuroevo.tasks.forecast.settings import ForecastSettings
from neuroevo.tasks.table.model import Model
from neuroevo.tasks.table.problem import Labelled, TableProblem

_FEWEST_STEPS = 20
_ASTRAY = 2.0
"""As a multiple of the steadiest member's error over the horizon."""


class ForecastProblem(TableProblem):
    def __init__(
        self, whole: Series, options: ForecastSettings, settings: Search, seed: int, earlier: Model | None = None
    ) -> None:
        held = (
            int(options.test)
            if options.test >= 1
            else max(round(options.test * len(whole)), options.horizon * bool(options.test))
        )
        self.past, self.options = whole.first(max(len(whole) - held, 0)), options
        needed = max(_FEWEST_STEPS, 2 * options.horizon + 2, 4 * (options.lags or 0))
        if (known := int(np.isfinite(self.past.values).sum())) < needed:
            raise InputError(
                f"{options.data}: after holding out {held:,} steps to test on, {known:,} values are left, and "
                f"these settings need {needed:,}. Give a longer series, or lower `horizon`, `lags` or `test`."
            )
        extras = {
            name: 0 if whole.is_known_ahead(name, options.horizon) else options.horizon for name in options.inputs
        }
        season, transforms = options.season or whole.calendar.season, transforms_for(whole.values)
        self.framing = choose_framing(self.past, options.horizon, season, options.lags, extras, transforms)
        self._recency: float | None = None
        self.rows = self.labelled(self.past)
        target = Target.fit(self.rows.labels, "regression")
        super().__init__(self.rows, target, settings, seed, rolling=True, reading=options.reading(), earlier=earlier)

    def labelled(self, series: Series) -> Labelled:
        inputs, values = self.framing.examples(series)
        return Labelled(inputs, pd.Series(values, inputs.index))

    def model_of(self, outcome: Outcome, *, final: bool) -> Forecaster:
        """No fold has trained on the latest rows, so the final model learns them too."""
        core, options = self._steady(self.core_of(outcome)), self.options
        if self._recency is None:
            self._recency = recency(*(_size(self._validate(core, 0, end)) for end in (0, 1)))
        share = trust(*(_size(self._validate(core, end, self._recency)) for end in (1, 0)))
        errors, linear_baseline = (
            self._validate(core, share, self._recency),
            self._linear_baseline(self.rows, self._recency),
        )
        core = _blended(self.refit(core, self.rows) if final else core, linear_baseline, share)
        return Forecaster(
            core, self.framing, self.past.calendar, (options.time, options.target, *options.inputs), errors
        )

    def updated(self, model: Forecaster, series: Series) -> Forecaster:
        """Return the model once it has learnt the held-out steps, whose errors join those behind its intervals."""
        if not len(origins := origins_between(series, len(self.past), len(series))):
            return model
        rows, core = self.labelled(series), model.core
        share = 1 - core.weights[-1]
        networks = self.refit(replace(core, members=core.members[:-1], weights=core.weights[:-1] / share), rows)
        errors = np.vstack([model.errors, self._errors(core, series, origins)])
        return replace(
            model, core=_blended(networks, self._linear_baseline(rows, self._recency or 0), share), errors=errors
        )

    def _linear_baseline(self, rows: Labelled, recency: float) -> Genome:
        matrix, targets = self.encoder.clip(self.encoder.transform(rows.inputs)), self.target.encode(rows.labels)
        return fit_linear_baseline(
            self.evaluator.grid, self.encoder.names, self.framing.season, matrix, targets, recency
        )

    def _errors(self, core: Model, series: Series, origins: np.ndarray) -> np.ndarray:
        """Return the transformed errors of forecasts from some origins."""
        forecasts = self.framing.forecast(core.predict, series, origins, self.options.horizon)
        return self.framing.forward(outcomes(series, origins, self.options.horizon)) - forecasts

    def _steady(self, core: Model) -> Model:
        """Drop the members that go astray when they feed on themselves. The search has judged them by one step."""
        folds, origins = self.evaluator.folds, self._origins(0)
        alone = (replace(core, members=(g,), weights=np.ones(1), selected="ensemble") for g in core.members[::folds])
        errors = np.array([_size(self._errors(member, self.past, origins)) for member in alone])
        kept = np.repeat(~(errors > _ASTRAY * errors.min()), folds)
        weights = core.weights[kept] * core.weights.sum() / (core.weights[kept].sum() or 1)
        return replace(core, members=tuple(compress(core.members, kept)), weights=weights)

    def _validate(self, core: Model, share: float, recency: float) -> np.ndarray:
        """Backtest each fold's networks and linear baseline on the block of time that they did not train on."""
        folds, errors = self.evaluator.folds, []
        for fold, (train, _) in enumerate(self.evaluator.split(0).folds):
            own = slice(fold, None if share else 0, folds)
            networks = replace(core, members=core.members[own], weights=folds * core.weights[own], selected="ensemble")
            blend = _blended(networks, self._linear_baseline(self.rows[train], recency), share)
            errors.append(self._errors(blend, self.past, self._origins(fold)))
        return np.vstack(errors)

    def _origins(self, fold: int) -> np.ndarray:
        steps = self.rows.inputs.index[self.evaluator.split(0).folds[fold][1]]
        return origins_between(self.past, steps[0], steps[-1] + 1, MOST_ORIGINS // self.evaluator.folds)


def _blended(core: Model, linear_baseline: Genome, share: float) -> Model:
    return replace(core, members=(*core.members, linear_baseline), weights=np.append(share * core.weights, 1 - share))


def _size(errors: np.ndarray) -> float:
    return float(np.nanmean(np.square(errors)) ** 0.5)
