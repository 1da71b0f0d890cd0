"""Simulate a charity's logs. No real person is in them.

    python experiments/charity.py FOLDER SUPPORTERS [GIFTS_A_YEAR]

Each supporter joins on some day, gives at a rate and a level of their own, gives more often just after a letter, and
one day lapses. `experiments/data/charity_*.csv.gz` were made with 5000 supporters.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

START, DAYS, MAILING_EVERY = np.datetime64("2020-01-01"), 1827, 91


def simulate(supporters: int, gifts_a_year: float = 2.0, seed: int = 0) -> dict[str, pd.DataFrame]:
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"S{number:06}" for number in range(supporters)])
    age, channel = rng.integers(20, 90, supporters), rng.choice(["event", "street", "web"], supporters)
    joins = rng.integers(0, DAYS, supporters)
    stays = np.minimum(rng.exponential(np.where(channel == "street", 500, 1500)), DAYS - joins)
    rate, level = rng.gamma(1.2, gifts_a_year / 1.2, supporters) * age / 55, rng.lognormal(2.8, 0.7, supporters)

    again = np.repeat(np.arange(supporters), rng.poisson(rate * stays / 365))
    days = joins[again] + (rng.random(len(again)) * stays[again]).astype(int)
    prompted = days // MAILING_EVERY * MAILING_EVERY + rng.integers(2, 30, len(days))
    days = np.where((rng.random(len(days)) < 0.3) & (prompted > joins[again]) & (prompted < DAYS), prompted, days)
    who, days = np.append(np.arange(supporters), again), np.append(joins, days)
    amounts = np.ceil(level[who] * rng.lognormal(0, 0.35, len(who))) * np.where(rng.random(len(who)) < 0.003, -1, 1)

    rounds = np.arange(0, DAYS, MAILING_EVERY)
    mailed, round_ = np.nonzero((rounds > joins[:, None]) & (rng.random((supporters, len(rounds))) < 0.5))
    donors = pd.Categorical.from_codes(who, ids)
    return {
        "gifts": pd.DataFrame({"donor": donors, "date": START + days, "amount": amounts}).sort_values(
            "date", kind="stable"
        ),
        "mailings": pd.DataFrame({"donor": ids[mailed], "date": START + rounds[round_]}),
        "supporters": pd.DataFrame({"donor": ids, "age": age, "channel": channel}),
    }


if __name__ == "__main__":
    for name, table in simulate(int(sys.argv[2]), *map(float, sys.argv[3:])).items():
        table.to_csv(
            Path(sys.argv[1], f"charity_{name}.csv.gz"), index=False, compression={"method": "gzip", "mtime": 0}
        )
