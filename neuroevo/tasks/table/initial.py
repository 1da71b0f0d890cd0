"""An earlier model's networks, as the first of a new search."""

import numpy as np

from neuroevo.data.encoding import Encoder
from neuroevo.errors import InputError
from neuroevo.evolution.priors import INITIAL_POPULATION
from neuroevo.evolution.space import Space
from neuroevo.network.genome import Genome
from neuroevo.network.reshaping import bins_of, with_embedding
from neuroevo.network.surgery import keep_inputs
from neuroevo.tasks.table.model import Model

_MOST = 4
"""Of the front, and of the ensemble."""


def initial_networks(model: Model, encoder: Encoder, space: Space) -> list[Genome]:
    """Return the topologies and training settings of a model's best networks, on the features that have their names.

    Their weights and derived inputs are left behind: they may have learnt rows that this search validates or tests on.
    """
    assert space.grid is not None
    position = {name: index for index, name in enumerate(encoder.names)}
    moved, rng = np.array([position.get(name, -1) for name in model.encoder.names]), np.random.default_rng(0)
    front = [network.genome.trained_with(size=network.genome.size) for network in reversed(model.networks)]
    members = {genome.training: genome.trained_with(size=0) for genome in model.members}  # One fold of each.
    networks = []
    for genome in (*front[:: -(-len(front) // _MOST)], *list(members.values())[:_MOST]):
        known = np.append(moved[genome.plain_inputs] >= 0, np.zeros(len(genome.derived), bool))
        if known.any() and genome.widths[-1] == len(space.outputs) and space.has_room_for(genome):
            channels, bins = space.embedding(int(known.sum()), genome.channels, bins_of(genome, model.grid))
            size = min(filter(None, (genome.training.size, space.settings.max_parameters)), default=0)
            genome = keep_inputs(genome, known)
            genome = genome.trained_with(epochs=genome.training.epochs or INITIAL_POPULATION[1]["epochs"], size=size)
            networks.append(with_embedding(genome, space.grid, moved[genome.inputs], bins, channels, rng))
    if not networks:
        raise InputError(
            "No network of `search.initial` suits this search. It takes some of the same columns, as many classes, "
            "and a depth within `search.hidden_layers`."
        )
    return networks
