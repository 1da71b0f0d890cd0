"""Variations to propose a narrow network that fits all but exactly: a truth table, or a series that follows a simple
law.

Narrow networks seldom train well, but are so cheap that many can be tried, each for long.
"""

from dataclasses import replace

import numpy as np

from neuroevo.evolution import operators
from neuroevo.evolution.breeding import MatingPool
from neuroevo.evolution.jobs import Offspring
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


def draw_narrow(pool: MatingPool) -> Offspring:
    """A narrow network that trains for long, and is no larger than the best so far if that gets every row right."""
    best = pool.restart.front[-1] if pool.restart.front else None
    for _ in range(8):
        genome = pool.space.build(genes := pool.space.draw(_NARROW, pool.rng), pool.rng)
        if best is None or best.loss > EXACT or sum(genome.hidden) <= max(sum(best.network.hidden), 2):
            break
    return Offspring("draw_narrow", genes, (genome,)).trained_with(size=pool.space.settings.max_parameters or 0)


def shed(pool: MatingPool) -> Offspring:
    """One of the best networks, which loses a few units or connections and trains on."""
    parent = pool.pick(pool.restart.front[-2:] or pool.restart.population)
    change = pool.pick([operators.remove_units, operators.remove_units, operators.perturb_weights])
    genes = parent.genes | {name: gene.draw(pool.rng) for name, gene in _NARROW.items() if name not in SHAPE}
    offspring = pool.vary(parent, [change])
    training = replace(pool.space.training(genes), size=max(parent.size - int(pool.rng.integers(4)), 1))
    return replace(offspring, genomes=tuple(replace(genome, training=training) for genome in offspring.genomes))


def few_inputs(pool: MatingPool) -> Offspring:
    """A narrow network on the few inputs that one of the front leans on most."""
    parent, space, rng = pool.pick(pool.restart.front or pool.restart.population).network, pool.space, pool.rng
    count = int(Scale(1, 9).draw(rng))
    inputs = np.sort(parent.inputs[np.argsort(-operators.input_outflows(parent), kind="stable")[:count]])
    genes = space.draw(_NARROW, rng) | {"depth": 1, "width": Scale(1.5, 4 + 2 * count).draw(rng)}
    genes |= {"activation": pool.pick(("tanh", "smooth_relu")), "rate": Scale(0.01, 0.05).draw(rng)}
    # The less noise there is, the longer it pays to train.
    noise = min(individual.loss for individual in pool.restart.population) / (space.constant_loss or 1)
    genes["epochs"] = float(np.clip(8 / (noise + 1e-12), 20, genes["epochs"]))
    offspring = Offspring("few_inputs", genes, (space.build(genes | {"inputs": tuple(inputs.tolist())}, rng),))
    return offspring.trained_with(size=space.settings.max_parameters or 0)
