"""An agent's score on episodes that the search never saw."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neuroevo.errors import RunError
from neuroevo.evolution.episodes.jobs import TEST, Episode, Seed
from neuroevo.network.training import never
from neuroevo.parallel.workers import Workers
from neuroevo.tasks.agent.model import Policy, ScoredAgent
from neuroevo.tasks.findings import Findings, number, weights
from neuroevo.tasks.intervals import mean_interval

log = logging.getLogger(__name__)

TEST_EPISODES = 100


@dataclass(frozen=True, eq=False)
class Returns:
    """The fitness of each of some episodes. One that failed counts as the worst of the others."""

    scores: np.ndarray
    failures: int = 0

    @classmethod
    def of(cls, scored: ScoredAgent, workers: Workers, episodes: int, purpose: Seed = (TEST,)) -> Returns:
        for index in range(episodes):
            workers.submit(Episode(0, replace(scored.genome, scaling=scored.scaling), (*purpose, index)))
        played: list[Any] = [workers.next(never) for _ in range(episodes)]
        scores, failures = np.array([score.fitness for score in played]), [s.failure for s in played if s.failure]
        if len(failures) == episodes:
            raise RunError(f"All {episodes} fresh episodes failed. The first failure:\n{failures[0]}")
        if failures:
            log.warning("%d of %d fresh episodes failed, and count as the worst of the rest.", len(failures), episodes)
        return cls(np.where(np.isnan(scores), np.nanmin(scores), scores), len(failures))

    @property
    def mean(self) -> float:
        return float(self.scores.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of the mean."""
        return mean_interval(self.scores)[1:]

    def __str__(self) -> str:
        interval = mean_interval(self.scores).phrase("episodes")
        failed = f"; {self.failures} failed, and count as the worst of the rest" * bool(self.failures)
        return f"{number(self.mean)} on {len(self.scores):,} fresh episodes ({interval}{failed})"


def assess_policy(policy: Policy, workers: Workers | None, threshold: float | None) -> Findings:
    """Score the best and the compact network. Without noise there are no `workers`, as the search's score is exact."""
    rows = {name: policy.select(name).row for name in ("best", "compact")}
    agents = {row: policy.networks[row] for row in rows.values()}
    tests = {row: Returns.of(scored, workers, TEST_EPISODES) for row, scored in agents.items()} if workers else {}
    scores: dict[str, dict[str, Any]] = {}
    for name, row in rows.items():
        scores[name] = {"row": row, "size": agents[row].genome.size, "fitness": agents[row].fitness}
        if test := tests.get(row):
            scores[name]["test"] = {"fitness": test.mean, "low": test.interval[0], "high": test.interval[1]}

    def described(row: int) -> str:
        return f"has {weights(agents[row].genome.size)} and scores {tests.get(row) or number(agents[row].fitness)}"

    best, compact = rows.values()
    answer = [
        f"The best network {described(best)}" + (f", where {threshold:g} counts as solved." if threshold else ".")
    ]
    answer += [f"The smallest that is nearly as good {described(compact)}." if compact != best else _NONE_SMALLER]
    front = policy.front.copy()
    if tests:
        front["test_fitness"] = front.index.map({row: test.mean for row, test in tests.items()})
    evidence = {"returns": tests[best].scores.tolist()} if tests else {}
    return Findings(front, {"scores": scores, "answer": answer}, evidence)


_NONE_SMALLER = "No smaller network that the search found is nearly as good."
