"""The stock operators, for a toolbox of your own. `docs/extending.md` shows how to use them.

A mutation takes `genome`, the network to change, and `rng`, a `numpy.random.Generator`. It returns a new genome, or the
same one if it does not apply. `crossover` also takes `other`, the second parent. `select_parents` and the `survive_`
functions take `individuals` and `k`, the number to choose, and return a list.
"""

from neuroevo.evolution.operators import (
    add_biases,
    add_connections,
    add_inputs,
    add_layer,
    add_recurrence,
    add_units,
    change_activation,
    change_curves,
    change_training,
    combine_inputs,
    crossover,
    derive_inputs,
    enlarge,
    perturb_weights,
    remove_connections,
    remove_inputs,
    remove_layer,
    remove_units,
    size,
)
from neuroevo.evolution.selection import select_parents, survive_annealing, survive_greedily, survive_nsga2

__all__ = [
    "add_biases",
    "add_connections",
    "add_inputs",
    "add_layer",
    "add_recurrence",
    "add_units",
    "change_activation",
    "change_curves",
    "change_training",
    "combine_inputs",
    "crossover",
    "derive_inputs",
    "enlarge",
    "perturb_weights",
    "remove_connections",
    "remove_inputs",
    "remove_layer",
    "remove_units",
    "select_parents",
    "size",
    "survive_annealing",
    "survive_greedily",
    "survive_nsga2",
]
