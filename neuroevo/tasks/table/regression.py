"""What a regression needs beside its networks: bounds, totals that add up, and trends past the range of training."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.optimize import brentq

from neuroevo.data.encoding import Encoder
from neuroevo.tasks.table.drift import measurements
from neuroevo.tasks.table.model import Located, Model
from neuroevo.tasks.table.sample import Sample
from neuroevo.tasks.table.trend_fitting import fit_trends
from neuroevo.tasks.table.trends import Trends

_ROWS_FOR_TOTALS, _ROWS_FOR_TRENDS = 20_000, 4_000
_ROWS_FOR_GAINS, _LEAST_VARIATION, _MOST_VARIATION = 64, 0.1, 3.0
"""A slope follows the prediction if that makes it vary by between these shares of its mean."""
_WELL_KNOWN = 2.0
"""Within so many standard deviations, the networks have seen enough rows to know a slope."""
_FEW_FEATURES = 6
"""A network that reads no more lets some stand in for others, and has its trends fitted to those alone."""
_LONG_TAIL, _TAIL_SHARES = 3.5, (0.02, 0.1)
"""Where a range ends more standard deviations out than this, a trend may take over for such a share of the rows."""

Outputs = Callable[[Located], np.ndarray]


class Regression:
    def __init__(
        self, sample: Sample, mean: float, bounds: tuple[float, float], encoder: Encoder, ranges: np.ndarray
    ) -> None:
        """`mean` is that of all the training rows' standardised targets."""
        self.mean, self.bounds, self.ranges = mean, bounds, ranges
        self.kinds = np.array(encoder.levels) > 0, measurements(encoder)
        self.sample = sample.first(_ROWS_FOR_TOTALS)
        self._trends: dict[tuple[int, ...], Trends] = {}

    def finished(self, model: Model) -> Model:
        """Return the model with the bounds, and an offset and trends for each row of its front and its ensemble."""
        bare = replace(model, bounds=(-np.inf, np.inf), offsets=None, trends=())
        rows, offsets, trends = bare.locate(self.sample.matrix), [], []
        for choice in map(bare.select, (*range(len(model.networks)), "ensemble")):
            estimator = choice.estimator()

            def outputs_for(located: Located, estimator: Outputs = estimator) -> np.ndarray:
                return (estimator(located) - model.target.mean) / model.target.scale

            plain = self._trends_of(choice.features)
            trend, outputs = self._with_tails(plain, choice, outputs_for, outputs_for(rows))
            trend = self._with_gains(trend, trend.edges == plain.edges, choice, outputs_for)
            offsets.append([self._offset(outputs, *(np.array(self.bounds) - model.target.mean) / model.target.scale)])
            trends.append(trend)
        return replace(model, bounds=self.bounds, offsets=np.array(offsets), trends=tuple(trends))

    def _offset(self, outputs: np.ndarray, low: float, high: float) -> float:
        """Return the shift under which the outputs, once they are bounded, add up to the true total."""
        shares = self.sample.weights / self.sample.weights.sum()
        deviations = self.sample.labels - (own_mean := shares @ self.sample.labels)
        # A sample's mean is off by chance, and that of its predictions follows (a control variate).
        follows = shares @ (deviations * outputs) / (shares @ deviations**2 or 1)
        wanted = np.clip(self.mean + follows * (own_mean - self.mean), low, high)
        span = np.abs(outputs - wanted).max() + 1
        return brentq(lambda shift: shares @ (np.clip(outputs + shift, low, high) - wanted), -span, span, xtol=1e-9)

    def _trends_of(self, features: np.ndarray) -> Trends:
        fitted = features if len(features) <= _FEW_FEATURES else np.arange(len(self.ranges))
        if (key := tuple(fitted.tolist())) not in self._trends:
            self._trends[key] = fit_trends(self.sample.first(_ROWS_FOR_TRENDS), fitted, self.ranges, *self.kinds)
        return self._trends[key][np.isin(self._trends[key].features, features)]

    def _with_gains(self, trends: Trends, free: np.ndarray, model: Model, outputs_for: Outputs) -> Trends:
        """Let each `free` slope grow with the prediction as the networks' own does, as a bill's does with the price."""
        if not free.any():
            return trends
        rows, count = self.sample.matrix[:_ROWS_FOR_GAINS], len(trends.features)
        probes = np.tile(rows, (3, count, 1, 1))
        for probe, values in zip(
            probes, (trends.edges, trends.edges.clip(-_WELL_KNOWN, _WELL_KNOWN), 0 * trends.edges), strict=True
        ):
            probe[range(count), :, trends.features] = values[:, None]
        at_edge, inside, at_centre = outputs_for(model.locate(probes.reshape(-1, rows.shape[1]))).reshape(3, count, -1)
        rises, level = inside - at_centre, at_edge.mean(axis=1)
        with np.errstate(all="ignore"):
            ratios, levels = rises / rises.mean(axis=1, keepdims=True) - 1, at_edge - level[:, None]
            growth = (ratios * levels).mean(axis=1) / levels.var(axis=1)
            explained = np.abs(growth) * levels.std(axis=1)
            is_clear = (explained > np.maximum(_LEAST_VARIATION, ratios.std(axis=1) / 2)) & (
                explained < _MOST_VARIATION
            )
        gains = trends.slopes * np.where(free & is_clear, growth, 0)
        return replace(trends, slopes=trends.slopes - gains * level, gains=gains)

    def _with_tails(
        self, trends: Trends, model: Model, outputs_for: Outputs, outputs: np.ndarray
    ) -> tuple[Trends, np.ndarray]:
        """Start trends sooner where they fit a long tail better than the networks, which see it clipped and thin.

        Return them, and the sample's outputs under them.
        """
        matrix, labels, weights = self.sample
        for index, share in product(np.flatnonzero(np.abs(trends.edges) > _LONG_TAIL), _TAIL_SHARES):
            side, edges = np.sign(trends.limits[index]), trends.edges.copy()
            values = side * matrix[:, trends.features[index]]
            edges[index] = side * (start := np.nanquantile(values, 1 - share, method="lower"))
            tail, sooner = np.flatnonzero(values > start), replace(trends, edges=edges)
            others = outputs_for(model.locate(matrix[tail], trends=sooner))
            if weights[tail] @ ((others - labels[tail]) ** 2 - (outputs[tail] - labels[tail]) ** 2) < 0:
                trends, outputs[tail] = sooner, others
        return trends, outputs
