"""Time the training kernel beside scikit-learn's MLP and a large matrix product, in one run on one core.

python experiments/benchmarks/kernel.py [OUT.csv]
"""

import sys
import time
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.neural_network import MLPRegressor
from threadpoolctl import threadpool_info, threadpool_limits

from neuroevo.network.cost import step_work
from neuroevo.network.genome import ABSENT, Genome, Training, new_genome
from neuroevo.network.grid import Grid
from neuroevo.network.loss import SQUARED, Targets
from neuroevo.network.training import Examples, train

SHAPES = [(10, 8), (20, 32, 32), (64, 64, 64), (100, 128, 128), (128, 256, 256), (256, 512, 512)]
ROWS, BATCH, ROUNDS, SQUARE = 4096, 128, 7, 2048


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def measure(inputs: int, *hidden: int) -> dict[str, object]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(ROWS, inputs)).astype(np.float32)
    y = np.sin(x[:, :1]) + x[:, 1:2] * x[:, 2:3]
    grid, numbers = Grid.fit(x, [0] * inputs), np.arange(ROWS)
    examples = Examples(grid, grid.locate(x), Targets(y, numbers, np.ones(ROWS, np.float32), SQUARED.number), numbers)
    genome = plain_network(grid, hidden, rng)
    steps = int(0.1 / step_work(genome))
    epochs = max(2, steps * BATCH // ROWS // 10)
    peer = MLPRegressor(
        hidden_layer_sizes=hidden, batch_size=BATCH, max_iter=epochs, n_iter_no_change=epochs, random_state=0
    )
    square = rng.normal(size=(SQUARE, SQUARE)).astype(np.float32)

    # The three take turns, and each keeps its best round, so that a noisy moment favours none.
    actions = (
        lambda: train(genome.trained_with(steps=steps), examples, rng),
        lambda: peer.fit(x, y[:, 0]),
        lambda: square @ square,
    )
    ours, theirs, product = np.min([[seconds(action) for action in actions] for _ in range(ROUNDS)], axis=0)
    ours, theirs = ours / steps, theirs / (epochs * ROWS / BATCH)
    sizes = [weights.size for _, weights in sorted(genome.links.items())]
    flops = 2 * BATCH * (3 * sum(sizes) - sizes[0])  # Nothing flows back into the inputs.
    return {
        "network": "-".join(map(str, genome.widths)),
        "step_us": 1e6 * ours,
        "sklearn_step_us": 1e6 * theirs,
        "times_faster": theirs / ours,
        "gflops": flops / ours / 1e9,
        "product_gflops": 2 * SQUARE**3 / product / 1e9,
        "share_of_product": flops / ours / (2 * SQUARE**3 / product),
        "seconds_per_work": ours / step_work(genome),
    }


def plain_network(grid: Grid, hidden: tuple[int, ...], rng: np.random.Generator) -> Genome:
    """Return the network that scikit-learn trains: ReLU units and no curves."""
    shape = {"hidden": hidden, "activations": ["relu"] * len(hidden), "training": Training(batch=BATCH, rate=1e-3)}
    genome = new_genome(grid, np.zeros(1), rng, **shape)
    return genome.with_arrays([genome.increments * ABSENT, *genome.arrays[1:]])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        table = pd.DataFrame([measure(*shape) for shape in SHAPES]).round(2)
    table["blas"] = next(pool.get("architecture") for pool in threadpool_info() if pool["user_api"] == "blas")
    print(table.to_string(index=False))
    if sys.argv[1:]:
        table.to_csv(sys.argv[1], index=False)
