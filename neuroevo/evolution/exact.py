"""Ways to propose a narrow network that fits all but exactly: a truth table, or a series that follows a simple law.

Narrow networks seldom train well, but are so cheap that many can be tried, each for long.
"""

from dataclasses import replace

import numpy as np

from neuroevo.evolution import operators
from neuroevo.evolution.breeding import Breeder
from neuroevo.evolution.jobs import Proposal
from neuroevo.evolution.space import SHAPE, SMALL, Choice, Prior, Scale

EXACT = 1e-30
"""The loss of a network that gets every row right is below this, and lower the fewer units it has."""
_NARROW: Prior = {
    **SMALL,
    "depth": Choice((1, 1, 1, 2)),
    "width": Scale(1.5, 12),
    "activation": Choice(("tanh", "tanh", "tanh", "smooth_relu")),
    "skip": Choice((True, True, True, False)),
    "epochs": Scale(200, 800),
    "batch": Choice((32,)),
    "rate": Scale(0.02, 0.15),
    **dict.fromkeys(("bins", "decay", "l1", "curve_l1"), Choice((0.0,))),
}


def draw_narrow(breeder: Breeder) -> Proposal:
    """A narrow network that trains for long, and is no larger than the best so far if that gets every row right."""
    best = breeder.era.front[-1] if breeder.era.front else None
    for _ in range(8):
        genome = breeder.space.build(genes := breeder.space.draw(_NARROW, breeder.rng), breeder.rng)
        if best is None or best.loss > EXACT or sum(genome.hidden) <= max(sum(best.network.hidden), 2):
            break
    return Proposal("draw_narrow", genes, (genome,)).trained_with(size=breeder.space.settings.max_parameters or 0)


def shed(breeder: Breeder) -> Proposal:
    """One of the best networks, which loses a few units or connections and trains on."""
    parent = breeder.pick(breeder.era.front[-2:] or breeder.era.population)
    change = breeder.pick([operators.remove_units, operators.remove_units, operators.perturb_weights])
    genes = parent.genes | {name: gene.draw(breeder.rng) for name, gene in _NARROW.items() if name not in SHAPE}
    proposal = breeder.vary(parent, [change])
    training = replace(breeder.space.training(genes), size=max(parent.size - int(breeder.rng.integers(4)), 1))
    return replace(proposal, genomes=tuple(replace(genome, training=training) for genome in proposal.genomes))


def few_inputs(breeder: Breeder) -> Proposal:
    """A narrow network on the few inputs that one of the front leans on most."""
    parent, space, rng = breeder.pick(breeder.era.front or breeder.era.population).network, breeder.space, breeder.rng
    count = int(Scale(1, 9).draw(rng))
    inputs = np.sort(parent.inputs[np.argsort(-operators.input_outflows(parent), kind="stable")[:count]])
    genes = space.draw(_NARROW, rng) | {"depth": 1, "width": Scale(1.5, 4 + 2 * count).draw(rng)}
    genes |= {"activation": breeder.pick(("tanh", "smooth_relu")), "rate": Scale(0.01, 0.05).draw(rng)}
    # The less noise there is, the longer it pays to train.
    noise = min(candidate.loss for candidate in breeder.era.population) / (space.constant_loss or 1)
    genes["epochs"] = float(np.clip(8 / (noise + 1e-12), 20, genes["epochs"]))
    proposal = Proposal("few_inputs", genes, (space.build(genes | {"inputs": tuple(inputs.tolist())}, rng),))
    return proposal.trained_with(size=space.settings.max_parameters or 0)
