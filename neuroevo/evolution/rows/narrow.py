"""The variations for truth tables and series, where a narrow network may fit all but exactly."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from neuroevo.evolution import priors
from neuroevo.evolution.individual import Individual, Offspring
from neuroevo.evolution.priors import NARROW, Design, Scale
from neuroevo.evolution.rows.jobs import EXACT
from neuroevo.evolution.rows.planner import Planner
from neuroevo.evolution.search import Plan
from neuroevo.network.strength import input_outflows


def draw_narrow(planner: Planner) -> Plan:
    """A narrow network that trains for long, and is no larger than the best so far if that gets every row right."""
    best = planner.restart.front[-1] if planner.restart.front else None
    most = max(sum(best.genome.hidden), 2) if best and best.loss < EXACT else np.inf
    plan = planner.drawn("draw_narrow", lambda: priors.draw(NARROW, planner.rng), planner.limit)
    return replace(plan, cost=lambda offspring: sum(offspring.genomes[0].hidden) / most)


def shed(planner: Planner) -> Plan:
    """One of the best networks, which loses a few units or connections and trains on."""
    best, sizes = {one.id for one in planner.restart.front[-2:]}, []

    def mutations(parent: Individual) -> list[Sequence[str]]:
        sizes.append(max(parent.size - int(planner.rng.integers(4)), 1))
        return [("remove_units", "remove_units", "perturb_weights")]

    def finish(offspring: Offspring) -> Offspring:
        training = planner.space.training(priors.draw(NARROW, planner.rng), offspring.genomes[0].training)
        return planner.aim(sizes[-1])(offspring.trained_with(**vars(training)))

    return Plan("train_on", None, lambda one: one.id in best, None, mutations, mates=False, finish=finish)


def few_inputs(planner: Planner) -> Plan:
    """A narrow network on the few inputs that one of the front leans on most."""
    models, rng = planner.restart.front or planner.population, planner.rng
    model, count = models[rng.integers(len(models))].genome, int(Scale(1, 9).draw(rng))
    inputs = np.sort(model.inputs[np.argsort(-input_outflows(model), kind="stable")[:count]])
    design: Design = priors.draw(NARROW, rng) | {
        "depth": 1,
        "width": Scale(1.5, 4 + 2 * count).draw(rng),
        "inputs": tuple(inputs),
    }
    design |= {"activation": ("tanh", "smooth_relu")[rng.integers(2)], "rate": Scale(0.01, 0.05).draw(rng)}
    # The less noise there is, the longer it pays to train.
    noise = min(one.loss for one in planner.population) / (planner.space.constant_loss or 1)
    design["epochs"] = float(np.clip(8 / (noise + 1e-12), 20, design["epochs"]))
    return replace(planner.drawn("few_inputs", lambda: design, planner.limit), cost=lambda _: 0)
