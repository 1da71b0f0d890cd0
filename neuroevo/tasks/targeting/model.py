"""The model of a targeting task: from a log of gifts to a mailing list."""

import logging
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from neuroevo.errors import InputError
from neuroevo.tasks.table.wrapper import Wrapper
from neuroevo.tasks.targeting.gifts import GiftLog
from neuroevo.tasks.targeting.periods import Window
from neuroevo.tasks.targeting.repeats import Repeats
from neuroevo.tasks.targeting.rfm import features, logged, reach
from neuroevo.tasks.targeting.windfalls import Ceiling

log = logging.getLogger(__name__)

_LEAST_HISTORY, _SLACK = 0.5, 0.9
"""A newer log needs this share of the history that was learnt from, and nearly all that the features look back."""


@dataclass(frozen=True)
class Campaign:
    """What a letter costs and a gift is worth, and how many may be sent."""

    cost: float
    margin: float
    control: float
    max_letters: int | None
    seed: int

    def profit(self, spend: np.ndarray) -> np.ndarray:
        return self.margin * spend - self.cost

    def choose(self, profits: np.ndarray, held: np.ndarray | None = None) -> np.ndarray:
        """Mark whom to mail: all who are expected to pay, best first, up to the cap. Of equals, the first is taken.

        Those who are `held` back for the control group are marked too, but use up no letter.
        """
        order = np.argsort(-profits, kind="stable")
        letters = np.arange(1, len(order) + 1) if held is None else np.cumsum(~held[order])
        chosen = np.zeros(len(order), bool)
        chosen[order[letters <= (self.max_letters or len(order))]] = True
        return chosen & (profits > 0)


@dataclass(frozen=True, eq=False)
class Targeter(Wrapper):
    """Makes mailing lists. The first class of its `core` is no response, and each other a band of amounts."""

    amounts: np.ndarray
    """The mean amount of each class."""
    columns: tuple[str, str, str]
    """The log's id, date and amount."""
    window: Window
    campaign: Campaign
    needs: tuple[str, ...] = ()
    """Which of `mailings` and `attributes` it was trained with."""
    repeats: Repeats = "auto"
    ceiling: tuple[float, float] = Ceiling()
    histories: dict[str, int] = field(default_factory=dict)
    """The days that each log went back from the cut-off for training."""

    def _is_consistent(self) -> bool:
        campaign, has_columns = self.campaign, [type(name) for name in self.columns] == [str] * 3
        is_usable = (
            0 < self.window.typical_days < 1e5 and campaign.seed >= 0 and isinstance(campaign.max_letters, int | None)
        )
        numbers = (*self.ceiling, *self.histories.values())
        is_usable &= len(self.ceiling) == 2 and self.repeats in get_args(Repeats) and all(n >= 0 for n in numbers)
        return is_usable and has_columns and self.amounts.shape == self.core.target.classes.shape

    def expect(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Return each supporter's probability of a response, and that chance times the ordinary amount to expect."""
        probabilities = self.core.predict_proba(logged(rows))
        return 1 - probabilities[:, 0], probabilities @ self.amounts

    def mailing_list(self, gifts: GiftLog, as_of: date) -> pd.DataFrame:
        """Return every supporter, most profitable first, for the window after `as_of`."""
        rows, campaign = features(gifts, as_of, self.window), self.campaign
        scores, profits = np.full((2, len(gifts.ids)), np.nan)
        probabilities, spend = self.expect(rows)
        excess = Ceiling(*self.ceiling).major_donors(gifts, as_of, self.window).excess[rows.index]
        scores[rows.index], profits[rows.index] = probabilities, campaign.profit(spend + probabilities * excess)
        if unknown := len(scores) - len(rows):
            log.info(
                "%s supporters have no gift or mailing to judge by. They get no score and no letter.", f"{unknown:,}"
            )
        held = np.random.default_rng([campaign.seed, 4]).random(len(scores)) < campaign.control
        chosen = campaign.choose(profits, held)
        table = pd.DataFrame({"score": scores.round(6), "expected_profit": profits.round(6), "mail": chosen & ~held})
        table.insert(0, self.columns[0], gifts.ids)
        if campaign.control:
            table["control"] = chosen & held
        return table.iloc[np.argsort(-profits, kind="stable")].reset_index(drop=True)

    def predict_file(
        self,
        path: Path,
        mailings: Path | None = None,
        attributes: Path | None = None,
        end: date | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """Return the mailing list for the window after a log's end.

        Args:
            path: The whole log of gifts.
            mailings: The log of letters, if the model was trained with one.
            attributes: The table of supporters, if the model was trained with one.
            end: The log's last whole day; by default, that of its last gift.
            **options: `cost`, `margin`, `control` and `max_letters` change the campaign. `repeats`, `decimal`,
                `date_order` and `merge_levels` change how the files are read.
        """
        files = {"mailings": mailings, "attributes": attributes}
        for name in self.needs:
            if files[name] is None:
                raise InputError(f"This model also reads {name}. Name their file with --set task.{name}=FILE.")
        changes = {name: options.pop(name) for name in vars(self.campaign) if name in options}
        reading = self.core.reading | {"repeats": self.repeats} | options
        gifts = GiftLog.read(Path(path), self.columns, mailings, attributes, self.core.encoder, **reading)
        for note in gifts.notes:
            log.warning("%s", note)
        as_of = gifts.end(end, self.window)
        for name, days in gifts.histories(as_of).items():
            self._require_history(name, files.get(name) or path, days, as_of)
        return replace(self, campaign=replace(self.campaign, **changes)).mailing_list(gifts, as_of)

    def _require_history(self, name: str, path: Path, days: int, as_of: date) -> None:
        """In a short log, loyal supporters look new and those who have lapsed are not there at all."""
        learnt = self.histories.get(name, 0)
        needed = int(max(_SLACK * min(learnt, reach(self.window)), _LEAST_HISTORY * learnt))
        shortfall = f"{path} holds about {days:,} days of {name} up to {as_of}, and the model learnt from {learnt:,}"
        if days < needed:
            raise InputError(
                f"{shortfall}. That is too short for its features, which count each supporter's history and need at "
                f"least {needed:,} days. Give the whole log, with the new rows added to the old."
            )
        if days < _SLACK * learnt:
            log.warning("%s. Supporters of long standing will be underrated, unless you give the whole log.", shortfall)


STORED_TYPES = {"targeting.model": Targeter, "targeting.window": Window, "targeting.campaign": Campaign}
