"""The task of evolving an agent: a network whose fitness a function measures."""

from typing import Any

from neuroevo.config.sections import Budget, Search
from neuroevo.errors import InputError
from neuroevo.evolution.agents.breeding import Shape
from neuroevo.evolution.agents.search import AgentSearch, AgentState, Goal
from neuroevo.evolution.history import Record, shapes
from neuroevo.network.training import Stop
from neuroevo.network.warm_up import warm_up_agents
from neuroevo.tasks.agent.evaluator import EpisodeEvaluator, Fitness, Solved, failed
from neuroevo.tasks.agent.model import Policy, ScoredAgent
from neuroevo.tasks.agent.settings import AgentSettings
from neuroevo.tasks.agent.spaces import Spaces
from neuroevo.tasks.interface import Limit

MAX_CONNECTIONS = 1_000_000
"""From the inputs to the outputs."""


class AgentProblem:
    metric = "fitness"

    def __init__(
        self,
        fitness: Fitness,
        sizes: tuple[int, int],
        options: AgentSettings,
        settings: Search,
        seed: int,
        *,
        solved: Solved | None = None,
        spaces: Spaces | None = None,
        threshold: float | None = None,
    ) -> None:
        """`sizes` are the numbers of inputs and outputs. `threshold` is the target of a budget that names no limit."""
        for name in ("method", "without"):
            if getattr(settings, name) != getattr(Search(), name):
                raise InputError(f"`search.{name}` applies to tables, not to agents. Remove it.")
        if sizes[0] * sizes[1] > MAX_CONNECTIONS:
            raise InputError(
                f"{sizes[0]:,} inputs times {sizes[1]:,} outputs is over the limit of {MAX_CONNECTIONS:,} connections. "
                "Give the network fewer, more telling inputs."
            )
        self.shape = Shape(*sizes, options.recurrent, raw=spaces is not None)
        self.settings = settings.model_copy(update={"backprop": False})
        self.noisy, self.spaces, self.threshold = options.noisy, spaces, threshold
        self.evaluator, self.limit = (
            EpisodeEvaluator(fitness, solved, seed, options.timeout),
            Limit(options.timeout, failed),
        )

    def compile(self) -> None:
        warm_up_agents()

    def search(self, state: AgentState | None, budget: Budget) -> AgentSearch:
        goal = Goal(self.threshold if budget == Budget() else budget.target, self.evaluator.solved is not None)
        return AgentSearch(self.shape, self.settings, self.noisy, goal, self.evaluator.seed, state or AgentState())

    def has_reached(self, search: AgentSearch, target: float | None) -> bool:
        return search.state.winner is not None

    def record(self, search: AgentSearch) -> Record:
        state, best = search.state, search.front()[-1]
        networks = [individual.genome for individual in state.population]
        own = {"lineages": state.born + 1, "best_fitness": best.fitness, "mean_fitness": state.mean_fitness}
        return own | shapes(best.genome, networks)

    def facts(self, search: Any) -> dict[str, Any]:
        state = search.state
        solved = None if search.goal == Goal() else state.winner is not None
        return {"solved": solved, "success_tests": state.tests, "first_failure": state.first_failure}

    def model(self, search: AgentSearch, stop: Stop | None) -> Policy:
        agents = (ScoredAgent(c.genome, c.scaling, c.fitness, c.standard_error, len(c.scores)) for c in search.front())
        return Policy(tuple(agents), self.spaces)
