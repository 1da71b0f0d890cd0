"""CMA-ES (Hansen and Ostermeier, 2001), as a distribution that a checkpoint can hold. DEAP does the adapting."""

from dataclasses import dataclass

import numpy as np
from deap import base, cma
from numpy.random import Generator


class _Loss(base.Fitness):
    weights = (-1.0,)


class _Sample(np.ndarray):
    fitness: _Loss


@dataclass(frozen=True, eq=False)
class Normal:
    centre: np.ndarray
    step: float
    axes: np.ndarray
    """The covariance is `step ** 2 * axes @ axes.T`."""
    paths: np.ndarray
    """The two evolution paths."""
    updates: int = 0

    @classmethod
    def around(cls, centre: np.ndarray, deviations: np.ndarray) -> Normal:
        return cls(centre.astype(float), 1.0, np.diag(deviations).astype(float), np.zeros((2, len(centre))))

    @property
    def deviations(self) -> np.ndarray:
        """The standard deviation along each principal axis."""
        return self.step * np.linalg.norm(self.axes, axis=0)

    def sample(self, pairs: int, rng: Generator) -> np.ndarray:
        """Return pairs of opposite points, in directions at right angles: they tell more than independent ones."""
        steps = rng.standard_normal((pairs, len(self.centre)))
        lengths = np.linalg.norm(steps, axis=1, keepdims=True)
        basis, triangle = np.linalg.qr(steps.T)
        steps[: basis.shape[1]] = (basis * np.sign(triangle.diagonal())).T * lengths[: basis.shape[1]]
        return self.centre + self.step * np.stack([steps, -steps], axis=1).reshape(2 * pairs, -1) @ self.axes.T

    def adapted(self, samples: np.ndarray, losses: np.ndarray) -> Normal:
        """Return the next generation's distribution, given the losses of what `sample` returned."""
        # Opposite steps cancel, so choosing both would pass for convergence. Each pair's loser goes to the back.
        pairs = np.argsort(np.argsort(losses, kind="stable")).reshape(-1, 2)
        ranks = np.ravel(pairs + len(losses) * (pairs > pairs[:, ::-1]))
        population = [sample.view(_Sample) for sample in samples]
        for sample, rank in zip(population, ranks, strict=True):
            sample.fitness = _Loss((rank,))
        with np.errstate(all="ignore"):  # One that has collapsed shows it in its deviations.
            strategy = cma.Strategy(self.centre, self.step, lambda_=len(samples), cmatrix=self.axes @ self.axes.T)
            strategy.pc, strategy.ps, strategy.update_count = *self.paths, self.updates
            strategy.update(population)
        axes, paths = np.ascontiguousarray(strategy.BD), np.array([strategy.pc, strategy.ps])
        return Normal(strategy.centroid, float(strategy.sigma), axes, paths, self.updates + 1)
