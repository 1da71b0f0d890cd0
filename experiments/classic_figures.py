"""Draw the figures of docs/classic.md.

python experiments/classic_figures.py FOLDER
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.datasets import make_moons

from neuroevo.classic import BackpropNetwork, Hopfield, KohonenMap, Perceptron
from neuroevo.plots import plot_u_matrix, save_plot
from neuroevo.report.style import BLUE, RED, legend, name, styled

BITS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
GATES = {"AND": [0, 0, 0, 1], "OR": [0, 1, 1, 1], "XOR": [0, 1, 1, 0]}
rng = np.random.default_rng(0)


def panels(count: int) -> list[Axes]:
    return [styled(ax) for ax in np.ravel(Figure((10.5, 2.8), 100, layout="constrained").subplots(1, count))]


def regions(ax: Axes, model: Perceptron | BackpropNetwork, X: np.ndarray, y: np.ndarray, title: str) -> None:
    """Shade where the model says 1, under the rows that it learnt."""
    xs, ys = np.meshgrid(*(np.linspace(values.min() - 0.3, values.max() + 0.3, 200) for values in X.T))
    ax.contourf(
        xs,
        ys,
        model.predict(np.c_[xs.ravel(), ys.ravel()]).reshape(xs.shape),
        [-1, 0.5, 2],
        colors=[BLUE, RED],
        alpha=0.15,
    )
    for label, (colour, marker) in enumerate(((BLUE, "o"), (RED, "^"))):
        ax.plot(*X[np.equal(y, label)].T, marker, color=colour, markersize=9 if len(X) < 9 else 3)
    name(ax, title)


def gates() -> Axes:
    *axes, last = panels(4)
    for ax, (gate, y) in zip(axes, GATES.items(), strict=True):
        model = Perceptron(random_state=1).fit(BITS, y)
        regions(ax, model, BITS, np.array(y), f"{gate}: {model.score(BITS, y):.0%} right")
    network = BackpropNetwork((4,), solver="momentum", batch="batch", epochs=2000, random_state=1).fit(BITS, y)
    regions(last, network, BITS, np.array(y), f"With a hidden layer: {network.score(BITS, y):.0%}")
    return last


def overtraining() -> Axes:
    (X, y), (curves, early, late) = make_moons(160, noise=0.35, random_state=0), panels(3)
    stopped = BackpropNetwork((32, 32), rate=0.003, epochs=1500, validation=0.4, patience=1500, random_state=0).fit(
        X, y
    )
    curves.plot(range(1, 1501), stopped.errors_, label="training")
    curves.plot(range(1, 1501), stopped.validation_errors_, label="validation")
    curves.set(xscale="log", ylim=(0, 1.2))
    name(curves, "Overtraining", "epoch", "log loss")
    legend(curves)
    regions(early, stopped, X, y, f"Stopped at epoch {np.argmin(stopped.validation_errors_) + 1}")
    regions(late, stopped.set_params(validation=0).fit(X, y), X, y, "Never stopped")
    return late


def pictures() -> Iterator[np.ndarray]:
    x, y = np.meshgrid(*[np.linspace(-1, 1, 20)] * 2)
    yield from (np.abs(np.hypot(x, y) - 0.65) < 0.23, np.abs(np.abs(x) - np.abs(y)) < 0.3, np.sin(7 * y) > 0)


def recall() -> Axes:
    patterns, (*axes, last) = np.reshape(list(pictures()), (3, -1)), panels(4)
    memory = Hopfield(random_state=0).fit(patterns)
    states = memory.recall(patterns[0] ^ (rng.random(400) < 0.3))
    for ax, flips in zip(axes, (0, len(states) // 2, len(states) - 1), strict=True):
        ax.imshow(states[flips].reshape(20, 20), cmap="Blues")
        ax.set_axis_off()
        name(ax, f"After {flips} flips")
    last.plot(memory.energy(states))
    name(last, "Energy", "flips")
    return last


def unfolding() -> Axes:
    X, (*axes, last) = (
        np.vstack([rng.normal(centre, 0.45, (500, 2)) for centre in ((0, 0), (3, 0), (1.5, 2.6))]),
        panels(4),
    )
    stages = {"At the start": (1e-9, 1, 5), "Early: a wide radius": (0.5, 1, 3), "At the end": (0.5, 20, 0.8)}
    for ax, (title, (rate, epochs, radius)) in zip(axes, stages.items(), strict=True):
        som = KohonenMap(epochs=epochs, rate=rate, last_radius=radius, start="random", random_state=0).fit(X)
        ax.plot(*X.T, ".", color="0.8", markersize=2)
        for lines in (som.weights_, som.weights_.swapaxes(0, 1)):
            ax.plot(lines[:, :, 0], lines[:, :, 1], "-", color=BLUE, linewidth=0.8)
        name(ax, title)
    return plot_u_matrix(som, last)


if __name__ == "__main__":
    for figure in (gates, overtraining, recall, unfolding):
        save_plot(figure(), Path(sys.argv[1], f"classic_{figure.__name__}.png"))
