"""How a series is put to a network: transformed, perhaps differenced, less its season, and as lags."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from neuroevo.errors import InputError
from neuroevo.tasks.forecast.series import Series

Predictor = Callable[[pd.DataFrame], np.ndarray]
"""From rows of inputs to the next value of the working series."""

_TRANSFORMS: dict[str, tuple[Callable, Callable]] = {
    "none": (np.positive, np.positive),
    "square root": (np.sqrt, lambda roots: np.square(np.maximum(roots, 0))),
    "logarithm": (np.log, lambda logs: np.exp(np.minimum(logs, 700))),
}
_MEMORY = 4
"""The longest mean that a network reads spans this many times its lags."""
_EXTRA_LAGS = 3


def transforms_for(values: np.ndarray) -> list[str]:
    return [
        name
        for name, applies in zip(_TRANSFORMS, (True, np.nanmin(values) >= 0, np.nanmin(values) > 0), strict=True)
        if applies
    ]


@dataclass(frozen=True, eq=False)
class Framing:
    transform: str
    differenced: bool
    season: int
    """1 if it has none."""
    lags: int
    extras: dict[str, int] = field(default_factory=dict)
    """The first lag of each other column: 0 if it is known ahead, else the horizon."""
    profile: np.ndarray = field(default_factory=lambda: np.zeros(1))
    """What is taken off at each step of the season."""

    def fitted(self, series: Series) -> Framing:
        """Return the framing with the profile of this series."""
        if self.season == 1:
            return self
        values = pd.Series(replace(self, profile=np.zeros(1)).working(series))
        means = values.groupby((series.start + values.index) % self.season).mean().reindex(range(self.season))
        return replace(self, profile=(means - means.mean()).fillna(0).to_numpy())

    def forward(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return _TRANSFORMS[self.transform][0](values)

    def back(self, values: np.ndarray) -> np.ndarray:
        return _TRANSFORMS[self.transform][1](values)

    def working(self, series: Series) -> np.ndarray:
        """Return the series that a network predicts, with NaN where it is not known."""
        if self.transform not in transforms_for(series.values):
            raise InputError(
                f"The model takes the {self.transform} of the series, which now falls to {np.nanmin(series.values):g}. "
                "Search again on the newer data."
            )
        values = self.forward(series.values)
        values = np.diff(values, prepend=np.nan) if self.differenced else values
        return values - self._seasonal(series.start + np.arange(len(values)))

    def examples(self, series: Series) -> tuple[pd.DataFrame, np.ndarray]:
        """Return the inputs and the working value of each step that has one, and its lags. The index is the step."""
        values = self.working(series)
        steps = np.flatnonzero(~np.isnan(values) & (np.arange(len(values)) >= self.lags + self.differenced))
        return self._inputs(self._pasts(values)[:-1], np.arange(len(values)), series).iloc[steps], values[steps]

    def forecast(self, predict: Predictor, series: Series, origins: np.ndarray, horizon: int) -> np.ndarray:
        """Return (origins, horizon) transformed values, each row made from the values up to its origin alone."""
        pasts = self._pasts(self.working(series))[origins + 1]
        # A forecast feeds on itself, and must not run away: it stays near what its own past has seen.
        low, high = (extreme.accumulate(self.working(series))[origins] for extreme in (np.fmin, np.fmax))
        pasts, steps = np.pad(pasts, ((0, 0), (0, horizon))), origins[:, None] + 1 + np.arange(horizon)
        for ahead in range(horizon):
            predicted = predict(self._inputs(pasts[:, ahead : ahead - horizon], steps[:, ahead], series))
            pasts[:, ahead - horizon] = np.clip(predicted, 2 * low - high, 2 * high - low)
        values = pasts[:, -horizon:] + self._seasonal(series.start + steps)
        return self.forward(series.values[origins, None]) + values.cumsum(axis=1) if self.differenced else values

    def describe(self) -> str:
        parts = [f"the {self.transform}" if self.transform != "none" else "the values"]
        parts += ["as changes from step to step"] * self.differenced
        return ", ".join(parts + [f"less a season of {self.season} steps"] * (self.season > 1))

    def _seasonal(self, steps: np.ndarray) -> np.ndarray:
        return self.profile[steps % len(self.profile)]

    def _pasts(self, values: np.ndarray) -> np.ndarray:
        """Return, for each step and the one after the last, the values before it. A gap is filled from its past."""
        known = pd.Series(values)
        before = known.expanding().mean() if self.differenced else known.ffill()
        filled = known.fillna(before).fillna(0).to_numpy()
        span = _MEMORY * self.lags
        return sliding_window_view(np.append(np.full(span, filled[: self.lags].mean()), filled), span)

    def _inputs(self, pasts: np.ndarray, steps: np.ndarray, series: Series) -> pd.DataFrame:
        columns = {f"lag {lag}": pasts[:, -lag] for lag in range(1, self.lags + 1)}
        if self.lags > 1:
            columns |= {f"mean of last {span}": pasts[:, -span:].mean(axis=1) for span in (self.lags, pasts.shape[1])}
        if self.season > 1:
            angle = 2 * np.pi * ((series.start + steps) % self.season) / self.season
            columns |= {"season (cosine)": np.cos(angle), "season (sine)": np.sin(angle)}
        for name, first in self.extras.items():
            values = np.append(series.extras[name], np.nan)
            for lag in range(first, first + _EXTRA_LAGS):
                columns[f"{name}, lag {lag}"] = values[np.clip(steps - lag, -1, len(values) - 1)]
        return pd.DataFrame(columns)
