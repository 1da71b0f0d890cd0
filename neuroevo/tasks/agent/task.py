"""The run of a control or custom task."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from neuroevo.config.experiment import Experiment
from neuroevo.config.script import Script
from neuroevo.parallel.workers import workers_for
from neuroevo.tasks.agent.assessment import assess_policy
from neuroevo.tasks.agent.environment import DEFAULT_FPS, Environment
from neuroevo.tasks.agent.model import Policy
from neuroevo.tasks.agent.problem import AgentProblem
from neuroevo.tasks.agent.settings import ControlSettings, CustomSettings
from neuroevo.tasks.findings import Findings


class AgentTask:
    def __init__(
        self,
        name: str,
        problem: AgentProblem,
        fingerprint: str,
        frames: Callable[..., Iterable[np.ndarray]] | None,
        fps: float = DEFAULT_FPS,
    ) -> None:
        self.problem, self.fingerprint, self.frames, self.fps = problem, fingerprint, frames, fps
        shape = problem.shape
        kind = "a network with memory" if shape.recurrent else "a network"
        self.introduction = [f"Evolving {kind} for {name}. Inputs: {shape.inputs}. Outputs: {shape.outputs}."]
        self.facts = {"target": name, "metric": problem.metric, "threshold": problem.threshold}

    def assess(self, model: Policy, where: Any) -> Findings:
        with workers_for(self.problem, where) if self.problem.noisy else nullcontext() as workers:
            return assess_policy(model, workers, self.problem.threshold)

    def deliver(self, model: Policy, findings: Findings, folder: Path) -> Policy:
        return model


def prepare(experiment: Experiment, earlier: None = None) -> AgentTask:
    task: Any = experiment.task
    return (_control if isinstance(task, ControlSettings) else _custom)(task, experiment)


def _control(task: ControlSettings, experiment: Experiment) -> AgentTask:
    env = Environment(task)
    sizes = env.spaces.inputs, env.spaces.outputs
    problem = AgentProblem(
        env, sizes, task, experiment.search, experiment.seed, spaces=env.spaces, threshold=env.threshold
    )
    return AgentTask(task.env, problem, "{}-{}".format(*sizes), env.frames, env.fps)


def _custom(task: CustomSettings, experiment: Experiment) -> AgentTask:
    fitness = Script.at(task.fitness)
    solved, frames = (Script.at(location) if location else None for location in (task.solved, task.frames))
    problem = AgentProblem(
        fitness, (task.inputs, task.outputs), task, experiment.search, experiment.seed, solved=solved
    )
    fingerprint = " ".join(f"{script.name}:{script.digest}" for script in (fitness, solved) if script)
    return AgentTask(task.fitness.name, problem, fingerprint, frames)
