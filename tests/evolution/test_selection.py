from types import SimpleNamespace

import numpy as np

from neuroevo.evolution.ancestry import MOST_RECORDS, thinned
from neuroevo.evolution.selection import survive_annealing, survive_greedily
from neuroevo.evolution.space import Context


def network(loss, size=100, id=0):
    return SimpleNamespace(loss=loss, size=size, standard_error=0.05, id=id)


def test_annealing_takes_worse_networks_ever_more_rarely():
    def moves(loss, steps):
        with Context(rng=np.random.default_rng(0)).active():
            return np.mean(
                [survive_annealing([network(1.0), network(loss, id=steps)], 1)[0].loss == loss for _ in range(500)]
            )

    assert moves(0.99, 1000) == 1 > moves(1.02, 0) > moves(1.02, 100) > moves(1.02, 1000) == 0


def test_greedy_search_keeps_a_smaller_network_within_a_standard_error_of_the_best():
    best = network(1.0, size=200)
    assert survive_greedily([best, network(1.01, 300)], 1) == [best]
    assert survive_greedily([best, network(1.04, 150), network(1.08, 100), network(1.045, 180)], 1)[0].size == 150


def test_thinning_keeps_the_nearest_ancestors_of_the_living():
    line = {number: (0, (number - 10,), "mutate", 1.0, 1) for number in range(3 * MOST_RECORDS)}
    kept = thinned(line, [500])
    assert len(kept) == MOST_RECORDS // 2 and set(range(0, 501, 10)) <= set(kept) and max(line) in kept
