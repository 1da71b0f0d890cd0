"""Change the search: DEAP's tournament selection, a mutation of our own, and few inputs as the second objective."""

import numpy as np
from deap import base, tools
from sklearn.datasets import load_breast_cancer

import neuroevo


def zero_small_weights(genome: neuroevo.Genome, rng: np.random.Generator) -> neuroevo.Genome:
    """Set the smallest weights to zero. Training may bring them back."""
    weights = genome.weights
    least = np.quantile(np.abs(weights), rng.uniform(0.1, 0.5))
    return genome.with_weights(np.where(np.abs(weights) < least, 0, weights))


def build() -> base.Toolbox:
    """An experiment file names this as `search: {toolbox: "own_toolbox.py:build"}`."""
    toolbox = neuroevo.default_toolbox()
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.register("mutate_zero_small", zero_small_weights)
    toolbox.register("complexity", lambda genome: len(genome.inputs))
    return toolbox


if __name__ == "__main__":
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    model = neuroevo.NeuroEvoClassifier(work_budget=5, search={"toolbox": build()}, random_state=0).fit(X, y)
    print(model.front_[["inputs", "size", "validation_loss"]])
    print(model.ancestry_["operator"].str.split("+").explode().value_counts())
