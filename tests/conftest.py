import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

from neuroevo.network.warm_up import warm_up

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _compiled():
    warm_up()


@pytest.fixture(scope="session")
def project():
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def customers():
    """A table with every kind of column. `spend` and `left` depend on age, plan, member and joined."""
    rng, n = np.random.default_rng(0), 600
    table = pd.DataFrame(
        {
            "customer_id": [f"C{i:05}" for i in range(n)],
            "age": rng.uniform(18, 80, n).round(1),
            "plan": rng.choice(["basic", "plus", "pro"], n),
            "member": rng.random(n) < 0.5,
            "joined": pd.Timestamp("2020-01-13") + pd.to_timedelta(rng.integers(0, 1000, n), "D"),
            "noise": rng.normal(size=n).round(3),
        }
    )
    signal = np.abs(table.age - 45) / 10 + 2 * (table.plan == "pro") + table.member + (table.joined > "2021-06")
    table["spend"] = (signal + rng.normal(0, 0.2, n)).round(3)
    table["left"] = np.where(signal + rng.normal(0, 0.3, n) > 3.5, "yes", "no")
    table.loc[rng.random(n) < 0.05, "age"] = np.nan
    table.loc[rng.random(n) < 0.05, "plan"] = None
    return table


@pytest.fixture
def experiment(tmp_path, customers):
    """The file of a short experiment on `customers`."""
    customers.to_csv(tmp_path / "customers.csv", index=False)
    path = tmp_path / "churn.yaml"
    path.write_text(
        "task: {data: customers.csv, target: left, ignore: spend}\n"
        "budget: {generations: 3}\nsearch: {population: 6}\nworkers: 1\n"
    )
    return path


@pytest.fixture
def cli(tmp_path):
    """Runs the real command in `tmp_path`, and checks its exit status."""

    def run(*arguments, status=0):
        command = [sys.executable, "-m", "neuroevo", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=300)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(autouse=True)
def _no_page(request, monkeypatch):
    """Drawing the report takes seconds, which runs in this process are spared unless they are about it."""
    if not request.node.get_closest_marker("page"):
        monkeypatch.setattr("neuroevo.runs.reporting.write_report", lambda *arguments: None)
