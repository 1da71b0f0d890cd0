from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from PIL import Image

from neuroevo import InputError, load, run
from neuroevo.parallel.isolated import Isolated
from neuroevo.runs.folder import Folder
from neuroevo.runs.identity import experiment_in
from neuroevo.tasks.agent.environment import Environment
from neuroevo.tasks.agent.replay import replay
from neuroevo.tasks.agent.settings import ControlSettings

BOX = spaces.Box(np.array([[-2, 0.1]], np.float32), np.array([[3, 0.7]], np.float32))
GRID = spaces.MultiDiscrete([2, 4], start=[0, -1])


class Anything(gymnasium.Env):
    def __init__(self, sees, does):
        self.observation_space, self.action_space = sees, does

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), float(action in self.action_space), False, False, {}


def environment(sees=BOX, does=BOX):
    gymnasium.registry.pop("Anything-v0", None)
    gymnasium.register("Anything-v0", lambda: Anything(sees, does), max_episode_steps=20)
    return Environment(ControlSettings(kind="control", env="Anything-v0"))


@pytest.mark.parametrize(
    "space", [BOX, GRID, spaces.Discrete(3, start=2), spaces.Dict(a=BOX, b=spaces.Tuple([GRID, spaces.MultiBinary(2)]))]
)
def test_observations_are_flattened_as_gymnasium_does(space):
    space.seed(0)
    for observation in (space.sample() for _ in range(10)):
        assert np.array_equal(environment(sees=space).spaces.flatten(observation), spaces.flatten(space, observation))


@pytest.mark.parametrize("space", [BOX, GRID, spaces.Discrete(2), spaces.Discrete(3, start=2), spaces.MultiBinary(3)])
def test_actions_stay_within_the_space_and_reach_its_ends(space):
    mapping = environment(does=space).spaces
    outputs = np.clip(np.random.default_rng(0).normal(size=(300, mapping.outputs)), -1, 1)
    actions = [mapping.action(row) for row in outputs]
    assert all(action in space for action in actions)
    assert np.allclose(np.min(actions, axis=0), mapping.low) and np.allclose(np.max(actions, axis=0), mapping.high)


def test_what_cannot_be_played_is_named(monkeypatch):
    with pytest.raises(InputError, match=r"observes a Text.*Wrap it"):
        environment(sees=spaces.Text(5))
    with pytest.raises(InputError, match="finite bounds"):
        environment(does=spaces.Box(-np.inf, np.inf))
    with pytest.raises(InputError, match="Did you mean: `CartPole`"):
        Environment(ControlSettings(kind="control", env="CartPol-v1"))
    monkeypatch.setattr("neuroevo.errors.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install '.\[control\]'"):
        environment()


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1"], ids=["terminated", "truncated"])
def test_returns_equal_those_of_a_plain_loop(name, tmp_path):
    run({"task": {"kind": "control", "env": name}, "budget": {"evaluations": 20}, "workers": 1}, tmp_path)
    model, env = load(tmp_path), gymnasium.make(name)
    (observation, _), total, over = env.reset(seed=int(np.random.default_rng(5).integers(1 << 31))), 0.0, False
    while not over:
        observation, reward, terminated, truncated, _ = env.step(model.act(observation))
        total, over = total + reward, terminated or truncated
    assert Environment(ControlSettings(kind="control", env=name))(
        model.network, np.random.default_rng(5)
    ) == pytest.approx(total, rel=1e-12)


@pytest.mark.parametrize(
    ("metadata", "picture", "milliseconds"),
    [
        *(({"render_fps": fps}, np.uint8([[[255] * 3]]), 60) for fps in (None, 0, -1, np.nan, np.inf, "fast")),
        ({"render_fps": np.int64(10)}, np.ones((4, 4, 3)), 100),
        ({"render_fps": 1 / 3600}, np.full((4, 4, 1), 255), 10_000),
        ({"render_modes": None}, np.ones((4, 4, 3)), None),
        ({}, None, None),
    ],
)
def test_odd_metadata_and_pictures_are_replayed(metadata, picture, milliseconds, tmp_path, caplog):
    class Drawn(Anything):
        def __init__(self, render_mode=None):
            super().__init__(BOX, BOX)
            self.metadata = {"render_modes": ["rgb_array"]} | metadata

        def render(self):
            return picture

    gymnasium.registry.pop("Drawn-v0", None)
    gymnasium.register("Drawn-v0", Drawn, max_episode_steps=1, reward_threshold=np.float32(5))
    task = {"kind": "control", "env": "Drawn-v0", "noisy": False}
    run({"task": task, "budget": {"evaluations": 2}, "workers": 1}, tmp_path)
    gif = tmp_path / "replay.gif"
    assert replay(load(tmp_path), experiment_in(Folder(tmp_path)), 2, 0, gif).mean == 1
    assert gif.exists() == bool(milliseconds) and "failed" not in caplog.text
    if milliseconds:
        with Image.open(gif) as film:
            assert (film.info["duration"], film.convert("L").getpixel((0, 0))) == (milliseconds, 255)


@pytest.mark.slow
def test_a_worker_plays_an_environment_that_the_program_registered():
    gymnasium.registry.pop("Short-v0", None)
    gymnasium.register("Short-v0", "gymnasium.envs.classic_control:CartPoleEnv", max_episode_steps=3)
    env = Environment(ControlSettings(kind="control", env="Short-v0"))
    with closing(Isolated(lambda seed, stop: env(lambda x: x[:1], np.random.default_rng(seed)), 60)) as worker:
        assert worker(0, lambda: False) == 3


@pytest.mark.slow
def test_an_episode_does_not_depend_on_those_before_it():
    env = Environment(ControlSettings(kind="control", env="BipedalWalker-v3", options={"max_episode_steps": 150}))
    scores = [env(lambda x: np.tanh(3 * x[4:8]), np.random.default_rng(seed)) for seed in (0, 1, 2, 0, 1, 2)]
    assert scores[:3] == scores[3:]
