"""Recipes that turn one column into features. Each is a frozen value made of plain data."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from neuroevo.data.columns import as_levels, as_numbers, as_seconds, find_levels

CLIP = 4.0
MAX_LEVELS = 1_000
MAX_WORDS = 50
SAMPLE_ROWS = 10_000
WORD = re.compile(r"\w\w+")
DAY = 86_400
_YEAR = 365 * DAY

# Each takes seconds since 1970. Months count from 1, and weekdays from Monday as 0.
DATE_PARTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "time": lambda seconds: seconds,
    "month": lambda seconds: np.where(np.isnan(seconds), np.nan, _months_since_1970(seconds) % 12 + 1),
    "weekday": lambda seconds: (np.floor(seconds / DAY) + 3) % 7,
    "hour": lambda seconds: np.floor(seconds / 3600) % 24,
}


def _months_since_1970(seconds: np.ndarray) -> np.ndarray:
    return np.floor(seconds).astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)


@lru_cache(maxsize=4)
def _sample_of(rows: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).integers(rows, size=SAMPLE_ROWS))


class Scale(NamedTuple):
    """Standardises as `z = (x - centre) / spread`. A network reads it clipped softly: `z / sqrt(1 + (z / clip)^2)`."""

    centre: float
    spread: float
    clip: float = CLIP

    @classmethod
    def fit(cls, numbers: np.ndarray) -> Self:
        """Return the mean and standard deviation of the finite `numbers`, with the outer 1% at each end pulled in."""
        sample = numbers[_sample_of(len(numbers))] if len(numbers) > SAMPLE_ROWS else numbers
        sample = np.sort(sample[np.isfinite(sample)])
        if len(sample) < 100 < len(numbers):
            sample = np.sort(numbers[np.isfinite(numbers)])
        tail = math.ceil(len(sample) / 100) if len(sample) > 4 else 0
        low, high = float(sample[tail]), float(sample[-1 - tail])
        if low == high:  # nearly constant: the exceptions set the spread
            gaps = np.abs(numbers[np.isfinite(numbers) & (numbers != low)] - low)
            return cls(low, float(np.median(gaps)) * math.sqrt(len(gaps) / len(numbers)) if len(gaps) else 1.0)
        unit = (sample.clip(low, high) - low) / (high - low)  # squares of the raw numbers could overflow
        mean = float(unit.sum()) / len(unit)
        unit -= mean
        return cls(low + mean * (high - low), math.sqrt(np.square(unit).sum() / len(unit)) * (high - low))

    def apply(self, numbers: np.ndarray) -> np.ndarray:
        """Return float32 standardised values, and NaN for what is not finite."""
        with np.errstate(over="ignore"):
            z = numbers - self.centre
            z /= self.spread
        z = z.clip(-1e6, 1e6, out=z).astype(np.float32)
        z[np.isinf(numbers)] = np.nan
        return z


@dataclass(frozen=True)
class Number:
    """One feature: the scaled value."""

    scale: Scale

    @classmethod
    def fit(cls, values: pd.Series) -> Self:
        return cls(Scale.fit(as_numbers(values)))

    def names(self, column: str) -> list[str]:
        return [column]

    def apply(self, values: pd.Series) -> Iterator[np.ndarray]:
        yield self.scale.apply(as_numbers(values))


@dataclass(frozen=True)
class Flag:
    """One feature: 0 for the first of two levels and 1 for the second, scaled. Any other value is missing."""

    levels: tuple[str, ...]
    scale: Scale

    def names(self, column: str) -> list[str]:
        return [column if self.levels[1] == "True" else f"{column}={self.levels[1]}"]

    def apply(self, values: pd.Series) -> Iterator[np.ndarray]:
        yield self.scale.apply(np.array([np.nan, 0, 1, np.nan]))[find_levels(values, self.levels)]


@dataclass(frozen=True)
class Category:
    """One feature: the value's position in `levels`, counted from 1, or 0 if it is not there."""

    levels: tuple[str, ...]

    def names(self, column: str) -> list[str]:
        return [column]

    def apply(self, values: pd.Series) -> Iterator[np.ndarray]:
        yield np.array([*range(len(self.levels) + 1), np.nan], dtype=np.float32)[find_levels(values, self.levels)]


def fit_levels(values: pd.Series) -> Flag | Category:
    """Return a flag for two levels, else a category of the most frequent levels, most frequent first."""
    codes, levels = as_levels(values)
    counts = dict(zip(levels, np.bincount(codes + 1)[1:].tolist(), strict=True))
    if len(levels) == 2:
        first, second = sorted(levels)
        return Flag((first, second), _indicator_scale(counts[second] / sum(counts.values())))
    # Levels seen once share index 0, which thereby learns what to expect of unseen ones.
    fewest = 2 if len(values) >= 100 else 1
    return Category(_most_frequent({level: n for level, n in counts.items() if n >= fewest}, MAX_LEVELS))


def _most_frequent(counts: dict[str, int], limit: int) -> tuple[str, ...]:
    return tuple(sorted(counts, key=lambda key: (-counts[key], key))[:limit])


def _indicator_scale(share: float) -> Scale:
    return Scale(share, math.sqrt(share * (1 - share)))


@dataclass(frozen=True)
class Date:
    """One scaled feature for each of the `DATE_PARTS` that varied in training."""

    scales: dict[str, Scale]

    @classmethod
    def fit(cls, values: pd.Series) -> Self:
        seconds = as_seconds(values)
        seconds = seconds[~np.isnan(seconds)]
        parts = {name: part(seconds) for name, part in DATE_PARTS.items()}
        if np.ptp(seconds) < _YEAR:  # No month has come round again, so it would only stand in for a trend.
            del parts["month"]
        return cls({name: Scale.fit(part) for name, part in parts.items() if name == "time" or np.ptp(part) > 0})

    def names(self, column: str) -> list[str]:
        return [f"{column} ({part})" for part in self.scales]

    def apply(self, values: pd.Series) -> Iterator[np.ndarray]:
        seconds = as_seconds(values)
        for part, scale in self.scales.items():
            yield scale.apply(DATE_PARTS[part](seconds))


@dataclass(frozen=True)
class Words:
    """One scaled feature for each frequent word: 1 if the text, in lower case, has it, else 0."""

    scales: dict[str, Scale]

    @classmethod
    def fit(cls, values: pd.Series) -> Self:
        texts = values.dropna()
        if len(texts) > SAMPLE_ROWS:
            texts = texts.iloc[_sample_of(len(texts))]
        counts = Counter(word for text in texts.tolist() for word in _words_in(str(text)))
        telling = {word: count for word, count in counts.items() if 2 < count < 0.9 * len(texts)}
        return cls({word: _indicator_scale(counts[word] / len(texts)) for word in _most_frequent(telling, MAX_WORDS)})

    def names(self, column: str) -> list[str]:
        return [f"{column} has {word!r}" for word in self.scales]

    def apply(self, values: pd.Series) -> Iterator[np.ndarray]:
        codes, texts = as_levels(values)
        position = {word: i for i, word in enumerate(self.scales)}
        states = np.zeros((len(position), len(texts) + 1), dtype=np.int8)
        states[:, -1] = 2  # where the code of a missing text points
        for i, text in enumerate(texts):
            states[[position[word] for word in _words_in(text) if word in position], i] = 1
        for state, scale in zip(states, self.scales.values(), strict=True):
            yield scale.apply(np.array([0, 1, np.nan]))[state[codes]]


def _words_in(text: str) -> set[str]:
    return set(WORD.findall(text.lower()))


Recipe = Number | Flag | Category | Date | Words
