"""The model of an agent: the fittest network of each size."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import pandas as pd

from neuroevo.errors import InputError
from neuroevo.network.agent import Agent
from neuroevo.network.genome import Genome
from neuroevo.network.invariants import check_agent
from neuroevo.network.scaling import Scaling
from neuroevo.tasks.agent.spaces import Sense, Spaces
from neuroevo.tasks.selection import Selection, selected_row


@dataclass(frozen=True, eq=False)
class ScoredAgent:
    """A row of the front, with the mean fitness that the search measured."""

    genome: Genome
    scaling: Scaling
    fitness: float
    standard_error: float
    episodes: int


@dataclass(frozen=True, eq=False)
class Policy:
    """The fittest agent of each size. The selected one is `network`."""

    networks: tuple[ScoredAgent, ...]
    """The front, from small to large."""
    spaces: Spaces | None = None
    """Those of the environment, if it was evolved for one."""
    selected: Selection = "best"

    def select(self, selection: Selection) -> Policy:
        """Return the model that acts with another network.

        Args:
            selection: `"best"`, `"compact"` or a row of `front`.
        """
        policy = replace(self, selected=selection)
        policy.row  # noqa: B018 - refuses a selection that does not exist
        return policy

    @cached_property
    def front(self) -> pd.DataFrame:
        """One row for each network, from small to large."""
        return pd.DataFrame(
            {
                "size": scored.genome.size,
                "layers": scored.genome.depth,
                "units": "-".join(map(str, scored.genome.hidden)),
                "recurrent": scored.genome.channels > 1,
                "fitness": scored.fitness,
                "standard_error": scored.standard_error,
                "episodes": scored.episodes,
            }
            for scored in self.networks
        ).rename_axis("row")

    @property
    def row(self) -> int:
        """The selected row of the front."""
        best = self.networks[-1]
        near = [scored.fitness >= best.fitness - best.standard_error for scored in self.networks]
        return selected_row(self.selected, near) or 0

    @property
    def size(self) -> int:
        """The number of fitted weights in the selected network."""
        return self.network.size

    @cached_property
    def network(self) -> Agent:
        """The selected network, as a fitness function gets it."""
        return Agent(self.networks[self.row].genome, self.networks[self.row].scaling)

    def predict_file(self, path: Any) -> NoReturn:
        """Refuse: an agent has `act` and `network` instead."""
        raise InputError("This model is an agent, which acts and does not predict. Watch it with `neuroevo replay`.")

    def stored(self) -> Policy:
        """Return what a file holds of the model."""
        return self

    def restored(self) -> Policy:
        """Undo `stored`, or raise `ValueError`."""
        for scored in self.networks:
            check_agent(scored.genome, scored.scaling)
        sizes = {(len(scored.genome.inputs), scored.genome.widths[-1]) for scored in self.networks}
        if self.spaces is not None:
            sizes.add((self.spaces.inputs, self.spaces.outputs))
        if len(sizes) != 1 or not (self.spaces is None or self.spaces.is_consistent()) or self.row < 0:
            raise ValueError("inconsistent model")
        return self

    def act(self, observation: Any) -> Any:
        """Return the action to take in the environment that the model was evolved for.

        Args:
            observation: What the environment's `reset` or `step` returned.
        """
        if self.spaces is None:
            raise InputError("This model knows no environment. Call `model.network(x)`, as its fitness function does.")
        return self.spaces.action(self.network(self.spaces.flatten(observation)))

    def reset(self) -> None:
        """Clear the network's memory, as at the start of an episode."""
        self.network.reset()


STORED_TYPES = {"agent.model": Policy, "agent.network": ScoredAgent, "agent.spaces": Spaces, "agent.sense": Sense}
