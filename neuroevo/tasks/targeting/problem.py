"""The task of choosing whom to mail. It is a table of supporters, whose classes are bands of what they then gave."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from neuroevo.config.sections import Search
from neuroevo.data.target import Target
from neuroevo.errors import InputError
from neuroevo.evolution.rows.outcome import Outcome
from neuroevo.tasks.table.model import Model
from neuroevo.tasks.table.problem import Labelled, TableProblem
from neuroevo.tasks.targeting.gifts import GiftLog
from neuroevo.tasks.targeting.model import Campaign, Targeter
from neuroevo.tasks.targeting.periods import Window
from neuroevo.tasks.targeting.rfm import features, logged
from neuroevo.tasks.targeting.settings import TargetingSettings
from neuroevo.tasks.targeting.windfalls import Ceiling

_BAND_SHARES = (0.25, 0.5, 0.72, 0.88, 0.96, 0.99, 0.998)
"""The quantiles of responders' amounts at which bands meet. They narrow towards the top, where the money is."""
_FEWEST_IN_BAND = 20


@dataclass(frozen=True, eq=False)
class Period:
    """The supporters on a cut-off date, and what each gave in the window after it."""

    cut_off: date
    end: date
    inputs: pd.DataFrame
    spend: np.ndarray
    """With each windfall cut down to a usual amount."""
    ceiling: Ceiling
    excess: np.ndarray
    """What a major donor's response is worth beyond its ordinary part."""
    windfalls: pd.Series
    """The whole amounts that were cut down, by id."""
    histories: dict[str, int]

    @classmethod
    def after(cls, cut_off: date, gifts: GiftLog, window: Window, ceiling: Ceiling) -> Period:
        inputs, end = features(gifts, cut_off, window), window.end_after(cut_off)
        usual, excess = (values[inputs.index] for values in ceiling.major_donors(gifts, cut_off, window))
        whole = gifts.spend(cut_off, end)[inputs.index]
        spend = ceiling.counted(whole, usual)
        windfalls = pd.Series(whole[whole > spend], gifts.ids[inputs.index[whole > spend]])
        return cls(cut_off, end, inputs, spend, ceiling, excess, windfalls, gifts.histories(cut_off))

    @property
    def ordinary(self) -> np.ndarray:
        """The spend that a model learns from, in which no supporter's gift can sway what is expected of the others."""
        return self.ceiling.ordinary(self.spend)


def periods(gifts: GiftLog, train: date, test: date, window: Window) -> tuple[Period, Period]:
    """Return the periods after two cut-offs. What is a windfall is settled before the second."""
    ceiling = Ceiling.fit(gifts, window.end_after(train), window)
    return Period.after(train, gifts, window, ceiling), Period.after(test, gifts, window, ceiling)


def cut_offs(options: TargetingSettings, gifts: GiftLog) -> tuple[date, date, date]:
    """Return the dates as of which to train, to test and to mail. No window overlaps the next, or the log's end."""
    window = Window.parse(options.window)
    first, end = gifts.span[0], gifts.end(options.end, window)
    if 2 * window.typical_days > (end - first).days + 3:
        raise InputError(
            f"{options.data} runs from {first} to {end}. That is too short for some history, {options.window} to "
            f"learn from and {options.window} to test on. Shorten `window`, or give a longer log."
        )
    test = options.test_as_of or window.cut_off_before(end)
    train = options.train_as_of or window.cut_off_before(test)
    if window.end_after(test) > end:
        raise InputError(
            f"{options.window} after {test} end on {window.end_after(test)}, past the end of the log on {end}. "
            "Make `test_as_of` earlier or, if the log is complete up to a later day, name that day as `end`."
        )
    if window.end_after(train) > test:
        raise InputError(
            f"The training window ends on {window.end_after(train)}, after the test's cut-off on {test}. "
            f"Set `train_as_of` to {window.cut_off_before(test)} or earlier."
        )
    return train, test, end


class TargetingProblem(TableProblem):
    def __init__(
        self, period: Period, options: TargetingSettings, settings: Search, seed: int, earlier: Model | None = None
    ) -> None:
        given = period.ordinary[period.spend > 0]
        if not 0 < len(given) < len(period.spend):
            raise InputError(
                f"{options.data}: {len(given):,} of the {len(period.spend):,} supporters known on {period.cut_off} "
                f"gave in the {options.window} after it, which leaves nothing to learn. Change `window` or "
                "`train_as_of`."
            )
        shares = [share for share in _BAND_SHARES if min(share, 1 - share) * len(given) >= _FEWEST_IN_BAND]
        edges = np.unique([0, *np.quantile(given, shares, method="lower")])
        self.edges, self.options = edges[edges < given.max()], options
        rows = self.labelled(period)
        self.amounts = np.bincount(rows.labels, period.ordinary) / np.bincount(rows.labels)
        self.ceiling, self.histories = period.ceiling, period.histories
        # Time stretches the features. A line in their logarithms carries on sensibly, where a learned curve does not.
        settings = settings.model_copy(update={"without": (*settings.without, "curves")})
        super().__init__(
            rows, Target.fit(rows.labels, "classification"), settings, seed, reading=options.reading(), earlier=earlier
        )

    def labelled(self, period: Period) -> Labelled:
        return Labelled(logged(period.inputs), pd.Series(np.searchsorted(self.edges, period.ordinary)))

    def model_of(self, outcome: Outcome, *, final: bool) -> Targeter:
        options = self.options
        campaign = Campaign(options.cost, options.margin, options.control, options.max_letters, self.seed)
        needs = tuple(name for name in ("mailings", "attributes") if getattr(options, name))
        columns = options.id, options.date, options.amount
        window = Window.parse(options.window)
        core = self.core_of(outcome)
        return Targeter(
            core, self.amounts, columns, window, campaign, needs, options.repeats, self.ceiling, self.histories
        )
