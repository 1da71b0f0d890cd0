"""The run of a control or custom task."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Any

import numpy as np

from neuroevo.config.experiment import Experiment
from neuroevo.config.script import Script
from neuroevo.parallel.workers import workers_for
from neuroevo.runs.folder import Folder
from neuroevo.tasks.agent.assessment import assess_policy
from neuroevo.tasks.agent.environment import DEFAULT_FPS, Environment
from neuroevo.tasks.agent.model import Policy
from neuroevo.tasks.agent.problem import Arena
from neuroevo.tasks.agent.settings import ControlTask, CustomTask
from neuroevo.tasks.findings import Findings


class AgentStudy:
    def __init__(
        self,
        name: str,
        task: Arena,
        fingerprint: str,
        frames: Callable[..., Iterable[np.ndarray]] | None,
        fps: float = DEFAULT_FPS,
    ) -> None:
        self.task, self.fingerprint, self.frames, self.fps = task, fingerprint, frames, fps
        shape = task.shape
        kind = "a network with memory" if shape.recurrent else "a network"
        self.introduction = [f"Evolving {kind} for {name}. Inputs: {shape.inputs}. Outputs: {shape.outputs}."]
        self.facts = {"target": name, "metric": task.metric, "threshold": task.threshold}

    def assess(self, model: Policy, where: Any) -> Findings:
        with workers_for(self.task, where) if self.task.noisy else nullcontext() as workers:
            return assess_policy(model, workers, self.task.threshold)

    def deliver(self, model: Policy, findings: Findings, folder: Folder) -> Policy:
        return model


def prepare(experiment: Experiment, earlier: None = None) -> AgentStudy:
    task: Any = experiment.task
    return (_control if isinstance(task, ControlTask) else _custom)(task, experiment)


def _control(task: ControlTask, experiment: Experiment) -> AgentStudy:
    env = Environment(task)
    sizes = env.spaces.inputs, env.spaces.outputs
    arena = Arena(env, sizes, task, experiment.search, experiment.seed, spaces=env.spaces, threshold=env.threshold)
    return AgentStudy(task.env, arena, "{}-{}".format(*sizes), env.frames, env.fps)


def _custom(task: CustomTask, experiment: Experiment) -> AgentStudy:
    fitness = Script.at(task.fitness)
    solved, frames = (Script.at(location) if location else None for location in (task.solved, task.frames))
    arena = Arena(fitness, (task.inputs, task.outputs), task, experiment.search, experiment.seed, solved=solved)
    fingerprint = " ".join(f"{script.name}:{script.digest}" for script in (fitness, solved) if script)
    return AgentStudy(task.fitness.name, arena, fingerprint, frames)
