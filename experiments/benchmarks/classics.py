"""The classic networks beside theory, artlib, MiniSom and scikit-learn, on one core.

    python experiments/benchmarks/classics.py OUT.csv

It needs `pip install artlib minisom`. Times are CPU seconds, once everything has been compiled.
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import artlib
import numpy as np
import pandas as pd
from minisom import MiniSom
from sklearn.datasets import load_digits
from sklearn.neural_network import MLPRegressor
from threadpoolctl import threadpool_limits

from neuroevo.classic import BackpropRegressor, FuzzyARTMAP, Hopfield, KohonenMap

Rows = Iterator[tuple[str, str, float]]
"""Who, which figure, and its value."""


def timed(action: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    began = time.process_time()
    action(*arguments, **options)
    return time.process_time() - began


def hopfield(rng: np.random.Generator) -> Rows:
    """500 units. Recall starts from each stored pattern with a tenth of its units flipped."""
    for load in (0.05, 0.10, 0.14, 0.20):
        patterns = rng.choice([-1, 1], (round(500 * load), 500))
        memory, cues = Hopfield().fit(patterns), patterns * rng.choice([-1, 1], patterns.shape, p=[0.1, 0.9])
        yield "neuroevo", f"overlap at {load}", np.mean(memory.predict(cues) * patterns)
        yield (
            "neuroevo",
            "largest change of energy",
            max(np.diff(memory.energy(memory.recall(cue))).max() for cue in cues[:5]),
        )


def artmap(rng: np.random.Generator) -> Rows:
    """Circle in the square: 100,000 points, once, and 10,000 to test on. The peer in Python gets 5,000."""
    X = rng.random((110_000, 2))
    y, coded = (np.square(X - 0.5).sum(axis=1) < 1 / (2 * np.pi)).astype(int), np.hstack([X, 1 - X])
    peers = {
        "artlib in C++": (100_000, artlib.FuzzyARTMAP(0.0, 0.001, 1.0, backend="c++")),
        "artlib in Python": (5_000, artlib.SimpleARTMAP(artlib.FuzzyART(0.0, 0.001, 1.0))),
    }
    FuzzyARTMAP().fit(X[:10], y[:10])
    for name, (count, peer) in peers.items():
        ours, test = FuzzyARTMAP(), slice(-count // 10, None)
        yield "neuroevo", f"seconds for {count}", timed(ours.fit, X[:count], y[:count])
        yield name, f"seconds for {count}", timed(peer.fit, coded[:count], y[:count])
        yield "neuroevo", f"accuracy after {count}", ours.score(X[test], y[test])
        yield name, "share of equal predictions", np.mean(peer.predict(coded[test]) == ours.predict(X[test]))


def kohonen(rng: np.random.Generator) -> Rows:
    """Digits on 10 by 10 units, 20 epochs. MiniSom's radius shrinks to a third, so that of 3 ends where ours does."""
    X, seed = load_digits().data / 16, int(rng.integers(1000))
    KohonenMap(epochs=1).fit(X)
    for radius, last in ((3, 1.0), (1, 1 / 3), (1, 0.1)):
        ours, peer = KohonenMap(last_radius=last, random_state=seed), MiniSom(10, 10, 64, radius, random_seed=seed)
        yield "neuroevo", f"seconds, last radius {last:.2g}", timed(ours.fit, X)
        yield (
            "MiniSom",
            f"seconds, last radius {last:.2g}",
            timed(peer.pca_weights_init, X) + timed(peer.train, X, 20 * len(X), True),
        )
        for who, som, error in (
            ("neuroevo", ours, ours.quantisation_error),
            ("MiniSom", peer, peer.quantization_error),
        ):
            yield who, f"quantisation error, last radius {last:.2g}", error(X)
            yield who, f"topographic error, last radius {last:.2g}", som.topographic_error(X)


def backprop(rng: np.random.Generator) -> Rows:
    """20-32-32-1 with tanh, Adam at 0.001, batches of 128 and 100 epochs of 8,192 rows, in float32."""
    X = rng.normal(size=(12_288, 20)).astype(np.float32)
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(0, 0.3, len(X)).astype(np.float32)
    same = {"activation": "tanh", "random_state": int(rng.integers(1000))}
    BackpropRegressor(epochs=1).fit(X, y)
    for who, model in {
        "neuroevo": BackpropRegressor((32, 32), rate=0.001, batch=128, epochs=100, **same),
        "scikit-learn": MLPRegressor(
            hidden_layer_sizes=(32, 32), batch_size=128, max_iter=100, n_iter_no_change=100, **same
        ),
    }.items():
        yield who, "seconds", timed(model.fit, X[:8192], y[:8192])
        yield who, "test MSE", np.mean((model.predict(X[8192:]) - y[8192:]) ** 2)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        rows = [
            (benchmark.__name__, seed, *row)
            for benchmark in (hopfield, artmap, kohonen, backprop)
            for seed in range(3)
            for row in benchmark(np.random.default_rng(seed))
        ]
    table = pd.DataFrame(rows, columns=["benchmark", "seed", "who", "figure", "value"])
    table.to_csv(sys.argv[1], index=False, float_format="%.5g")
    print(
        table.groupby(["benchmark", "figure", "who"], sort=False)["value"]
        .agg(["mean", "min", "max"])
        .round(4)
        .to_string()
    )
