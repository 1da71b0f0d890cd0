"""The settings of the tasks that evolve an agent."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field

from neuroevo.config.values import (
    Duration,
    File,
    Settings,
    Switch,
    TaskSettings,
    as_path,
    must_be,
)

MAX_UNITS = 100_000


def _function(value: Any) -> Any:
    if not re.fullmatch(r".+\.py:[^\W\d]\w*", as_path(value)):
        raise ValueError("it names no function")
    return value


# With its name, a function is a path like any other, and is found from the experiment's folder.
Function = Annotated[File, must_be("a Python file and a function in it, such as game.py:play", _function)]
_Units = Annotated[int, Field(ge=1, le=MAX_UNITS), must_be(f"a whole number from 1 to {MAX_UNITS:,}")]


class AgentSettings(Settings):
    """What every search for an agent takes."""

    recurrent: Switch = Field(default=False, description="Give networks a memory of earlier steps.")
    noisy: Switch = Field(default=True, description="`false` says that one episode gives a network's exact fitness.")
    timeout: Duration = Field(default=120, description="An episode that takes longer is ended, and counts as failed.")


class Interface(AgentSettings):
    """What a fitness function of the user's own needs besides."""

    inputs: _Units = Field(description="The number of inputs of a network.")
    outputs: _Units = Field(description="The number of its outputs.")


class ControlSettings(TaskSettings, AgentSettings):
    """Evolve an agent for a Gymnasium environment."""

    may_change = ("timeout",)
    decide_the_test = ("env", "options")

    kind: Literal["control"] = Field(description="The kind of task.")
    env: Annotated[str, Field(min_length=1), must_be("an environment's name, such as CartPole-v1")] = Field(
        description="The environment's name, as `gymnasium.make` takes it."
    )
    options: Annotated[
        dict[str, bool | int | float | str | None], must_be("names with plain values, such as {continuous: true}")
    ] = Field(default={}, description="Further arguments of `gymnasium.make`.")


class CustomSettings(TaskSettings, Interface):
    """Evolve an agent for a fitness function in a Python file."""

    may_change = ("timeout", "frames")
    decide_the_test = ("fitness",)
    source = "code"

    kind: Literal["custom"] = Field(description="The kind of task.")
    fitness: Function = Field(description="`FILE.py:NAME` of `fitness(network, rng)`. Higher is better.")
    solved: Function | None = Field(default=None, description="`solved(network)`, which ends the search if it is true.")
    frames: Function | None = Field(
        default=None, description="`frames(network, rng)`, which yields the pictures of an episode for `replay`."
    )
