"""The model of a forecast task."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from neuroevo.data.frames import as_frame
from neuroevo.data.reader import read_table
from neuroevo.errors import InputError
from neuroevo.tasks.forecast.calendar import Calendar, Unit
from neuroevo.tasks.forecast.framing import Framing
from neuroevo.tasks.forecast.series import Series
from neuroevo.tasks.table.wrapper import Wrapper

COVERAGE = 0.8


@dataclass(frozen=True, eq=False)
class Forecaster(Wrapper):
    """Forecasts a series. Its `core` predicts the framing's next value, and is then fed its own predictions."""

    framing: Framing
    calendar: Calendar
    columns: tuple[str, ...]
    """The time, the target and any others."""
    errors: np.ndarray
    """(origins, horizon): the transformed errors of backtests, NaN where there was no value."""

    @property
    def horizon(self) -> int:
        """The number of steps that a forecast has."""
        return self.errors.shape[1]

    @property
    def front(self) -> pd.DataFrame:
        """One row for each network, from small to large, with the lags that it reads."""
        names = self.core.encoder.names
        read = ([names[feature] for feature in network.genome.sources] for network in self.core.networks)
        return self.core.front.assign(lags=[" ".join(n[4:] for n in of if re.fullmatch(r"lag \d+", n)) for of in read])

    def _is_consistent(self) -> bool:
        framing, names = self.framing, [name for name in self.columns if isinstance(name, str)]
        framing.forward(self.errors[:1, :1])
        is_usable = (
            framing.lags > 0
            and len(framing.profile) == framing.season
            and self.calendar.step > 0
            and self.calendar.unit in get_args(Unit)
        )
        return is_usable and len(names) == 2 + len(framing.extras) and len(self.calendar.times(np.arange(2))) == 2

    @property
    def margins(self) -> np.ndarray:
        """For each step ahead, how far 80% of the errors reach. Further ahead is never surer."""
        margins = pd.DataFrame(np.abs(self.errors)).quantile(COVERAGE, interpolation="higher").to_numpy()
        # The errors are the ensemble's, and a single network's are larger.
        core = self.core
        loss = core.validation_loss if core.row is None else core.networks[core.row].validation_loss
        return np.fmax.accumulate(margins) * max(loss / (core.validation_loss or 1), 1)

    def paths(self, series: Series, origins: np.ndarray) -> np.ndarray:
        """Return the forecasts from some origins, and their lower and upper ends: (3, origins, horizon)."""
        centres = self.framing.forecast(self.core.predict, series, origins, self.horizon)
        return self.framing.back(np.array([centres, centres - self.margins, centres + self.margins]))

    def forecast(self, series: Series) -> pd.DataFrame:
        """Return `time`, `prediction`, `lower` and `upper` for the steps after the series' last value."""
        if len(series) <= self.framing.lags + 1:
            raise InputError(
                f"The model needs the last {self.framing.lags + 2} steps, and the series has {len(series)}."
            )
        for name, lag in self.framing.extras.items():
            if lag == 0 and not series.is_known_ahead(name, self.horizon):
                raise InputError(
                    f"The model needs {name!r} for the {self.horizon} steps ahead. "
                    f"Add rows for those times, with {self.columns[1]!r} left empty."
                )
        prediction, lower, upper = self.paths(series, np.array([len(series) - 1]))[:, 0]
        times = series.times(len(series) + np.arange(self.horizon))
        return pd.DataFrame({"time": times, "prediction": prediction, "lower": lower, "upper": upper})

    def predict(self, table: Any) -> pd.DataFrame:
        """Return `time`, `prediction`, `lower` and `upper` for the steps after the end of a series.

        Args:
            table: A pandas, polars or Arrow table with the columns of training.
        """
        return self.forecast(Series.of(as_frame(table), self.columns, "The table", self.calendar))

    def predict_file(self, path: Path, **reading: Any) -> pd.DataFrame:
        """Like `predict`, for the series in a file.

        Args:
            path: A file with the columns of training.
            **reading: `decimal`, `date_order` and `merge_levels` change how it is read.
        """
        numeric = self.columns if self.calendar.unit == "number" else self.columns[1:]
        reading = self.core.reading | reading
        table = read_table(Path(path), expect=self.columns, numeric=numeric, extras=False, local_days=True, **reading)
        return self.forecast(Series.of(table, self.columns, path, self.calendar))


STORED_TYPES = {"forecast.model": Forecaster, "forecast.framing": Framing, "forecast.calendar": Calendar}
