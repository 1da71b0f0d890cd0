from types import SimpleNamespace

import numpy as np

from neuroevo.evolution.local import anneal, be_greedy
from neuroevo.evolution.state import Walk


def network(loss, size=100):
    return SimpleNamespace(loss=loss, size=size, standard_error=0.05)


def test_annealing_takes_worse_networks_ever_more_rarely():
    def moves(loss, steps):
        rng, walk = np.random.default_rng(0), Walk(network(1.0), steps)
        return np.mean([anneal(walk, network(loss), rng).current is not walk.current for _ in range(500)])

    assert moves(0.99, 1000) == 1 > moves(1.02, 0) > moves(1.02, 100) > moves(1.02, 1000) == 0


def test_greedy_search_grows_until_it_stalls_and_then_prunes_within_a_standard_error():
    walk = be_greedy(be_greedy(Walk(), network(2.0), None), best := network(1.0, size=200), None)
    while not walk.pruning:
        walk = be_greedy(walk, network(1.01), None)
    assert walk.current is best
    for loss, size in [(1.04, 150), (1.08, 100), (1.045, 180)]:
        walk = be_greedy(walk, network(loss, size), None)
    assert walk.current.size == 150
