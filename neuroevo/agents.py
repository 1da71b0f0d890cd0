"""`evolve`: a network for any fitness function."""

import signal
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from neuroevo.config.sections import Budget, Execution, Search
from neuroevo.config.validation import validated
from neuroevo.errors import InputError
from neuroevo.evolution.history import History
from neuroevo.evolution.individual import Individual
from neuroevo.network.agent import Agent
from neuroevo.parallel.signals import deferred
from neuroevo.parallel.workers import workers_for
from neuroevo.runs.loop import Callback, Clock, Loop
from neuroevo.tasks.agent.assessment import TEST_EPISODES, Returns
from neuroevo.tasks.agent.evaluator import Fitness, Solved
from neuroevo.tasks.agent.model import Policy
from neuroevo.tasks.agent.problem import AgentProblem
from neuroevo.tasks.agent.settings import Interface
from neuroevo.tasks.findings import Findings
from neuroevo.tasks.intervals import Interval


@dataclass(frozen=True, eq=False)
class Evolved:
    """What `evolve` found. `network` is the best, and `model` has the whole front, to save or export."""

    network: Agent
    fitness: float
    """Under noise, the mean of episodes that the search never saw. The search's own score is in `front`."""
    interval: tuple[float, float]
    """The 95% interval of that mean."""
    solved: bool
    evaluations: int
    """The calls of `fitness`, those last episodes included."""
    success_tests: int
    """The calls of `solved`."""
    failures: int
    stopped_by: str
    model: Policy
    history: pd.DataFrame
    population: list[Individual]
    ancestry: pd.DataFrame
    summary: dict[str, Any]
    """What a run's `summary.json` says of its search."""
    returns: tuple[float, ...] = ()
    """The fitness in each of the episodes that the search never saw."""

    @property
    def model_(self) -> Policy:
        """`model`, under the name that an estimator gives it."""
        return self.model

    def findings(self, X: Any = None, y: Any = None) -> tuple[dict[str, Any], pd.DataFrame, Findings]:
        """Return what `neuroevo.plots` draws: the search's summary and history, and the scores on fresh episodes."""
        if X is not None or y is not None:
            raise InputError("An agent is scored on episodes, not on rows. Leave out `X` and `y`.")
        return self.summary, self.history, Findings(self.front, {}, {"returns": list(self.returns)})

    @property
    def front(self) -> pd.DataFrame:
        return self.model.front

    def __repr__(self) -> str:
        shown = ("network", "fitness", "interval", "solved", "evaluations")
        return f"Evolved({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"


class Interrupted(KeyboardInterrupt):
    """Ctrl-C has ended `evolve`. `result` is what it had found."""

    def __init__(self, result: Evolved) -> None:
        super().__init__("The best network so far is in this exception's `result`.")
        self.result = result


class _Arguments(Interface, Budget, Search, Execution):
    pass


_SECTIONS: Any = Budget, Search


def evolve(
    fitness: Fitness,
    inputs: int,
    outputs: int,
    *,
    recurrent: bool = False,
    noisy: bool = True,
    target: float | None = None,
    solved: Solved | None = None,
    evaluations: int | None = None,
    seed: int = 0,
    workers: Any = 1,
    callback: Callback | None = None,
    **settings: Any,
) -> Evolved:
    """Evolve a network for which `fitness(network, rng)` is high.

    Args:
        fitness: Plays one episode with `network(x)`, draws any chance from `rng`, and returns a number.
        inputs: How many numbers the network takes.
        outputs: How many it gives.
        recurrent: Whether it may have memory.
        noisy: Whether one network's fitness varies from call to call.
        target: The fitness at which to stop.
        solved: A test `solved(network)` that must pass as well.
        evaluations: The most calls of `fitness`.
        seed: The seed of every random choice.
        workers: The number of processes, or a Dask client.
        callback: Called after each generation with an object that has `generation`, `population`, `front` and `work`.
            It stops the search by returning true.
        **settings: `timeout`, and any key of an experiment's `budget` or `search`, such as `time`, `hidden_layers`,
            `toolbox` or `initial`.
    """
    if not callable(fitness) or not (solved is None or callable(solved)):
        raise InputError("evolve() takes functions: `fitness(network, rng)` and, if you like, `solved(network)`.")
    given = {"inputs": inputs, "outputs": outputs, "recurrent": recurrent, "noisy": noisy, "target": target}
    given |= {"evaluations": evaluations, "seed": seed, "workers": None if hasattr(workers, "submit") else workers}
    arguments = validated(_Arguments, given | settings, "evolve()")
    limit, tests = arguments.evaluations, TEST_EPISODES * arguments.noisy
    if limit:  # The last episodes come out of the budget.
        tests = min(tests, limit // 5 or limit - 1)
        arguments = arguments.model_copy(update={"evaluations": limit - tests})
    budget, search = (kind(**{name: getattr(arguments, name) for name in kind.model_fields}) for kind in _SECTIONS)
    problem = AgentProblem(
        fitness, (arguments.inputs, arguments.outputs), arguments, search, arguments.seed, solved=solved
    )
    where, history = arguments.workers or workers, History()
    problem.compile()
    with deferred(signal.SIGINT) as interruption, workers_for(problem, where) as pool:
        loop = Loop(problem, None, budget, Clock(), interruption, callback)
        stopped_by = loop.run(pool, lambda: history.follow(loop.search.state, loop.record))
    policy, state, facts = loop.model(), loop.search.state, problem.facts(loop.search)
    best = policy.networks[-1]
    result = Evolved(
        network=policy.network,
        fitness=best.fitness,
        interval=Interval.around(best.fitness, best.standard_error, best.episodes)[1:]
        if noisy
        else (best.fitness,) * 2,
        solved=bool(facts["solved"]),
        evaluations=state.evaluations,
        success_tests=facts["success_tests"],
        failures=state.failures,
        stopped_by=stopped_by,
        model=policy,
        history=pd.DataFrame(list(history.logbook)),
        population=loop.population(),
        ancestry=loop.ancestry(),
        summary={"kind": "custom", "metric": problem.metric, "threshold": arguments.target} | loop.summary(),
    )
    try:
        interruption.pass_on()
        return _tested(result, problem, where, tests) if tests else result
    except KeyboardInterrupt:
        raise Interrupted(result) from None


def _tested(result: Evolved, problem: AgentProblem, where: Any, episodes: int) -> Evolved:
    with workers_for(problem, where) as pool:
        returns = Returns.of(result.model.networks[-1], pool, episodes)
    counts = {"evaluations": result.evaluations + episodes, "failures": result.failures + returns.failures}
    scores = {"fitness": returns.mean, "interval": returns.interval, "returns": tuple(returns.scores.tolist())}
    return replace(result, **scores, **counts)  # type: ignore[arg-type]
