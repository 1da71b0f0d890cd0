"""TargetingProblem: profit on the CDNOW log, and time and memory on a large simulated one.

    python experiments/benchmarks/mailing.py cdnow CDNOW.csv.gz OUT.csv
    python experiments/benchmarks/mailing.py scale FOLDER

CDNOW is Fader and Hardie's log, with the columns customer_id, date and amount. `scale` wants two idle cores.
"""

import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from neuroevo import run
from neuroevo.tasks.targeting.gifts import GiftLog
from neuroevo.tasks.targeting.periods import Window
from neuroevo.tasks.targeting.rfm import features

COMMON = {"kind": "targeting", "date": "date", "amount": "amount", "window": "3 months", "cost": 2.0}
QUARTER = Window.parse(COMMON["window"])


def cdnow(data: Path, out: Path) -> None:
    from sklearn.metrics import roc_auc_score

    from neuroevo.tasks.targeting.assessment import earnings, with_major_donors
    from neuroevo.tasks.targeting.baselines import baselines
    from neuroevo.tasks.targeting.problem import periods

    dates = {"train_as_of": date(1997, 9, 30), "test_as_of": date(1997, 12, 31)}
    gifts, rows = GiftLog.read(data, ("customer_id", "date", "amount")), []
    train, test = periods(gifts, *dates.values(), QUARTER)
    test = replace(test, spend=gifts.spend(test.cut_off, test.end)[test.inputs.index])  # Every purchase counts in full.

    for seed in range(5):
        task = COMMON | dates | {"data": data, "id": "customer_id", "margin": 0.3}
        with tempfile.TemporaryDirectory() as folder:
            model = run({"task": task, "seed": seed, "workers": 1}, folder).model
        rules = {"neuroevo": model.expect(test.inputs), **dict(baselines(train, test, seed, 1, len(train.spend)))}
        rules = {name: with_major_donors(expectation, test) for name, expectation in rules.items()}
        earned = {name: earnings(model.campaign, spend, test) for name, (_, spend) in rules.items()}
        draws = np.random.default_rng(seed).integers(len(test.spend), size=(1000, len(test.spend)))
        for name, profits in earned.items():
            low, high = np.quantile((earned["neuroevo"] - profits)[draws].sum(axis=1), [0.025, 0.975])
            auc, rate = roc_auc_score(test.spend > 0, rules[name][0]), rules[name][0].mean()
            rows.append((name, seed, profits.sum(), auc, rate, (test.spend > 0).mean(), low, high))
    columns = ["rule", "seed", "profit", "auc", "expected_response", "response", "behind_low", "behind_high"]
    pd.DataFrame(rows, columns=columns).round(4).to_csv(out, index=False)
    print(pd.read_csv(out).drop(columns="seed").groupby("rule", sort=False).mean().round(3).to_string())


def scale(folder: Path) -> None:
    data = folder / "gifts.csv"
    if not data.exists():
        code = f"import charity; charity.simulate(725_000, 9.3)['gifts'].to_csv({str(data.resolve())!r}, index=False)"
        subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[1], check=True)
    began = time.monotonic()
    gifts = GiftLog.read(data, ("donor", "date", "amount"))
    table = features(gifts, gifts.span[1], QUARTER)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"Features of shape {table.shape}: {time.monotonic() - began:.1f} s, {peak:.2f} GB.")
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as out:
        print(*run({"task": COMMON | {"data": data, "id": "donor"}, "workers": 2}, out).summary["answer"])
    print(f"The whole run: {time.monotonic() - began:.0f} s.")


if __name__ == "__main__":
    {"cdnow": cdnow, "scale": scale}[sys.argv[1]](*map(Path, sys.argv[2:]))
