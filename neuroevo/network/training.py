"""Running and training a genome: the Python side of the kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from neuroevo.network.compiled import Floats, Ints, aligned, f32
from neuroevo.network.cost import step_work
from neuroevo.network.derived import with_derived_values
from neuroevo.network.descent import NOISE, Descent, descend, descend_plainly
from neuroevo.network.forward import forward
from neuroevo.network.genome import ABSENT, Genome
from neuroevo.network.grid import Grid, Rows
from neuroevo.network.layers import embedding, linear
from neuroevo.network.layout import Layout
from neuroevo.network.loss import Targets
from neuroevo.network.memory import Gradient, padded

Stop = Callable[[], bool]

_WARM_UP, _PENALTY_WARM_UP = 0.1, 0.3
_PRUNING = 0.1, 0.7
"""The part of training over which a network shrinks to its size."""
_PRUNING_ROUNDS, _ROUND_STEPS = (24, 128), 64
_PRUNING_EASE = 1.5
"""Above 1, the last rounds cut least: by then each weight counts."""
_WORK_BETWEEN_STOPS = 0.02


class Examples(NamedTuple):
    """The rows in `numbers`, with their targets."""

    grid: Grid
    rows: Rows
    targets: Targets
    numbers: Ints


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A network part of the way through its training, which goes on from here as if it had never stopped."""

    genome: Genome
    moments: list[Floats]
    squares: list[Floats]
    order: Ints
    random: Ints
    steps: int
    first_size: int


def never() -> bool:
    return False


def predict(genome: Genome, grid: Grid, rows: Rows, numbers: Ints | None = None) -> Floats:
    """Return the outputs, of shape (rows, outputs), for the rows in `numbers` or for all."""
    return run(Layout(genome, grid, batch=64), rows, np.arange(len(rows.values)) if numbers is None else numbers)


def run(layout: Layout, rows: Rows, numbers: Ints) -> Floats:
    """Return the outputs of a network that is already laid out."""
    out = np.empty((len(numbers), layout.genome.widths[-1]), f32)
    if derived := layout.genome.derived:
        rows = with_derived_values(
            rows if np.array_equal(numbers, np.arange(len(rows.values))) else rows.part(numbers), derived
        )
        numbers = np.arange(len(numbers))
    forward(layout.net, layout.curves, rows, numbers, out)
    return out


def train(genome: Genome, examples: Examples, rng: Generator, stop: Stop = never) -> Genome | None:
    """Return the genome trained and pruned as its settings say, or None if it diverged or `stop` became true."""
    trained = Trainer(genome, examples, rng).run(stop)
    return None if isinstance(trained, Snapshot) else trained


def _pruning_plan(start: int, size: int, steps: int) -> dict[int, int]:
    """Return the size to prune to after each of some steps: by equal ratios, which shrink towards the end."""
    if not 0 < size < start:
        return {}
    rounds = np.linspace(0, 1, np.clip(steps // _ROUND_STEPS, *_PRUNING_ROUNDS) + 1)[1:]
    sizes = size * (start / size) ** ((1 - rounds) ** _PRUNING_EASE)
    pauses = np.ceil(steps * np.interp(rounds, (0, 1), _PRUNING))
    return dict(zip(pauses.astype(int).tolist(), sizes.astype(int).tolist(), strict=True))


class Trainer:
    """One network in training."""

    def __init__(self, genome: Genome, examples: Examples, rng: Generator) -> None:
        settings = genome.training
        self.examples, self.steps = examples._replace(rows=with_derived_values(examples.rows, genome.derived)), 0
        self.layout = Layout(genome, examples.grid, padded(settings.batch, 4))
        count, scratch = len(self.layout.net.weights), embedding.scratch(genome) | linear.scratch(genome)
        self.gradient = Gradient(aligned(count), aligned(len(self.layout.net.units)), **scratch)
        paces = [~np.isnan(array) for array in genome.arrays]
        paces[0] = paces[0] * embedding.paces(genome, examples.grid)[:, None]
        self.descent = Descent(
            paces=self.layout.pack(paces),
            moments=aligned(count),
            squares=aligned(count),
            order=examples.numbers.copy(),
            batch=np.empty(settings.batch, np.intp),
            random=rng.integers(1 << 63, size=1, dtype=np.uint64),
            uniform=NOISE,
            learns_curves=bool(paces[0].any()),
            penalty_steps=_PENALTY_WARM_UP * settings.steps,
            decay=float(settings.decay),
            l1=float(settings.l1),
            curve_l1=float(settings.curve_l1),
            dropout=float(settings.dropout),
            noise=float(settings.noise),
            input_dropout=float(settings.input_dropout),
        )
        self.first_size = self.size

    @classmethod
    def resumed(cls, snapshot: Snapshot, examples: Examples) -> Trainer:
        trainer = cls(snapshot.genome, examples._replace(numbers=snapshot.order), np.random.default_rng(0))
        moments, squares = map(trainer.layout.pack, (snapshot.moments, snapshot.squares))
        trainer.descent = trainer.descent._replace(moments=moments, squares=squares, random=snapshot.random.copy())
        trainer.steps, trainer.first_size = snapshot.steps, snapshot.first_size
        return trainer

    def run(self, stop: Stop) -> Genome | Snapshot | None:
        """Train and prune as the settings say, until the end or until `stop`. None means that it diverged."""
        settings = self.layout.genome.training
        sizes = _pruning_plan(self.first_size, settings.size, settings.steps)
        stride = max(1, int(_WORK_BETWEEN_STOPS / step_work(self.layout.genome)))
        while self.steps < settings.steps:
            end = min(self.steps + stride, settings.steps, *(step for step in sizes if step > self.steps))
            progress = (np.arange(self.steps, end).astype(f32) + f32(0.5)) / f32(settings.steps)
            ramps = np.minimum(progress / f32(_WARM_UP), (1 - progress) / f32(1 - _WARM_UP))
            self.descend(f32(settings.rate) * ramps.clip(0))
            if end in sizes:
                self.prune(sizes[end])
            if end < settings.steps and stop():
                return self._snapshot()
        return self.genome()

    def _snapshot(self) -> Snapshot | None:
        if (genome := self.genome()) is None:
            return None
        descent = self.descent
        moments, squares = ([view.copy() for view in self.layout.views(v)] for v in (descent.moments, descent.squares))
        return Snapshot(genome, moments, squares, descent.order, descent.random, self.steps, self.first_size)

    @property
    def size(self) -> int:
        """The number of weights that are free to learn, and of operations in the derived inputs that they read."""
        return int(np.count_nonzero(self.descent.paces)) + self._operations()

    def _operations(self) -> int:
        if not (genome := self.layout.genome).derived:
            return 0
        links = zip(sorted(genome.links), self.layout.views(self.descent.paces)[1:], strict=False)
        read = np.any([paces.reshape(len(genome.inputs), -1).any(axis=1) for link, paces in links if not link[0]], 0)
        return sum(one.size for one in compress(genome.derived, read[len(genome.plain_inputs) :]))

    def descend(self, rates: Floats) -> None:
        """Take one step for each learning rate."""
        net, curves, (_, rows, targets, _) = self.layout.net, self.layout.curves, self.examples
        descend(net, curves, self.gradient, self.descent, rows, targets, self.steps, rates)
        self.steps += len(rates)

    def descend_plainly(self, steps: int, rate: float, momentum: float) -> None:
        """Take steps of gradient descent with momentum, in place of Adam's. The network may have no curves."""
        net, curves, (_, rows, targets, _) = self.layout.net, self.layout.curves, self.examples
        span = self.steps, self.steps + steps
        descend_plainly(net, curves, self.gradient, self.descent, rows, targets, span, (float(rate), float(momentum)))
        self.steps += steps

    def prune(self, size: int) -> None:
        """Keep the `size` weights whose loss would cost most, as judged by Adam's estimate of the curvature.

        This is the saliency of LeCun, Denker and Solla (1990), "Optimal brain damage".
        """
        weights, paces = self.layout.net.weights, self.descent.paces
        while self.size > size:
            free = np.flatnonzero(paces)
            with np.errstate(all="ignore"):
                saliency = np.square(weights[free]) * np.sqrt(self.descent.squares[free])
            # Cutting a derived input off saves its operations too, so those are made up for one weight at a time.
            count = max(len(free) - size, 1)
            pruned = free[np.argpartition(saliency, count - 1)[:count]]
            weights[pruned] = paces[pruned] = 0

    def genome(self) -> Genome | None:
        """Return the network as it stands, or None if it has diverged."""
        weights = self.layout.net.weights
        if not np.isfinite(weights).all():
            return None
        views = self.layout.views(np.where(self.descent.paces > 0, weights, ABSENT))
        return self.layout.genome.with_arrays([view.copy() for view in views])
