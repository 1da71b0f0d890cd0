"""The task of evolving an agent: a network whose fitness a function measures."""

from dataclasses import replace
from typing import Any

from neuroevo.config.sections import Budget, Search
from neuroevo.errors import InputError
from neuroevo.evolution.episodes.jobs import mean_score
from neuroevo.evolution.episodes.tuner import EpisodeTuner, Goal
from neuroevo.evolution.episodes.variations import Shape
from neuroevo.evolution.history import Record, shapes
from neuroevo.evolution.search import Search as AgentSearch
from neuroevo.evolution.state import State
from neuroevo.network.genome import Genome
from neuroevo.network.training import Stop
from neuroevo.network.warm_up import warm_up_agents
from neuroevo.tasks.agent.evaluator import EpisodeEvaluator, Fitness, Solved, failed
from neuroevo.tasks.agent.model import Policy, ScoredAgent
from neuroevo.tasks.agent.settings import AgentSettings
from neuroevo.tasks.agent.spaces import Spaces
from neuroevo.tasks.customisation import initial_model, toolbox_of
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
        self.toolbox = toolbox_of(settings)
        self.noisy, self.spaces, self.threshold = options.noisy, spaces, threshold
        self.evaluator, self.limit = (
            EpisodeEvaluator(fitness, solved, seed, options.timeout),
            Limit(options.timeout, failed),
        )

    def compile(self) -> None:
        warm_up_agents()

    def search(self, state: State | None, budget: Budget) -> AgentSearch:
        goal = Goal(self.threshold if budget == Budget() else budget.target, self.evaluator.solved is not None)
        given = self._initial() if self.settings.initial is not None and state is None else []
        tuner = EpisodeTuner(self.shape, self.settings, self.noisy, goal, self.evaluator.seed, given)
        return AgentSearch(tuner, self.toolbox, state)

    def has_reached(self, search: AgentSearch, target: float | None) -> bool:
        return search.state.tuning.winner is not None

    def record(self, search: AgentSearch) -> Record:
        own, best = search.state.tuning, search.tuner.front()[-1]
        record = {"lineages": own.born + 1, "best_fitness": mean_score(best), "mean_fitness": own.mean_fitness}
        return record | shapes(best.genome, [individual.genome for individual in search.state.population])

    def facts(self, search: Any) -> dict[str, Any]:
        own = search.state.tuning
        solved = None if search.tuner.goal == Goal() else own.winner is not None
        return {"solved": solved, "success_tests": own.tests, "first_failure": search.state.first_failure}

    def model(self, search: Any, stop: Stop | None) -> Policy:
        agents = (
            ScoredAgent(one.genome, one.genome.scaling, mean_score(one), one.standard_error, len(one.scores))
            for one in search.tuner.front()
        )
        return Policy(tuple(agents), self.spaces)

    def _initial(self) -> list[Genome]:
        """Return the networks of `search.initial` that suit this search, with their weights."""
        shape, (fewest, most) = self.shape, self.settings.hidden_layers
        genomes = [
            replace(genome, scaling=scored.scaling)
            for scored in initial_model(self.settings, Policy, "an agent").networks
            if (len((genome := scored.genome).inputs), genome.widths[-1]) == (shape.inputs, shape.outputs)
            and genome.channels == 1 + shape.recurrent
            and fewest <= genome.depth <= most
        ]
        if not genomes:
            raise InputError(
                "No network of `search.initial` suits this search. It takes the same inputs, outputs and `recurrent`, "
                "and a depth within `search.hidden_layers`."
            )
        return genomes
