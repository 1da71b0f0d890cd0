"""Learning from labelled rows: an offspring is trained fold by fold, for as long as it keeps up."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from zlib import crc32

import numpy as np

from neuroevo.config.sections import Search
from neuroevo.evolution.individual import Individual, Validation
from neuroevo.evolution.rows.fitters import FITTERS
from neuroevo.evolution.rows.jobs import EXACT, Distillation, Job, Result, Trial
from neuroevo.evolution.rows.racing import keeps_up
from neuroevo.evolution.space import Space
from neuroevo.network.compiled import Floats, f32
from neuroevo.network.cost import SETUP_WORK, predict_work
from neuroevo.network.genome import Genome
from neuroevo.network.grid import Grid
from neuroevo.network.loss import Targets, Truth
from neuroevo.network.reshaping import with_width
from neuroevo.network.surgery import tidy
from neuroevo.network.training import Examples, Stop, predict
from neuroevo.tasks.table.distillation import practice_count, practice_rows
from neuroevo.tasks.table.folds import Fold, Folding

log = logging.getLogger(__name__)

_HEATS = (1, 2, 3, 5)
"""The numbers of folds after which a network may be dropped."""
_LARGEST_OUTPUT = 1e15
_TRAINING_SAMPLE = 1000


@dataclass(frozen=True, eq=False)
class _Split:
    """One restart's folds. Validation rows are kept in the order of their folds."""

    folds: list[Fold]
    ends: list[int]
    truth: Truth
    practice: dict[int, Examples]


class RowEvaluator:
    """Encoded rows and their targets. It is sent to each worker once, and called with every job."""

    def __init__(
        self,
        matrix: Floats,
        grid: Grid,
        targets: Targets,
        split: Folding,
        settings: Search,
        seed: int,
    ) -> None:
        self.grid, self.targets, self._fold, self.seed = grid, targets, split, seed
        self.rows = self.grid.locate(matrix)
        self._splits: dict[int, _Split] = {}
        first = self.split(0)
        rows = len(trained := first.folds[0][0])
        weights = np.bincount(targets.entry[trained], targets.weights[trained], len(targets.values))
        outputs = Truth(targets.values, weights.astype(f32), targets.kind).constant()
        constant_loss = first.truth.loss(np.tile(outputs, (first.ends[-1], 1)))
        settings = settings.model_copy(update={"toolbox": None, "initial": None})  # Workers have no use for them.
        self.space = Space(settings, self.grid, outputs, constant_loss, rows, split.purpose)
        self.folds = len(first.folds)
        self.resplits = self.folds > 1 and settings.backprop is True and not split.rolling
        self.practice_rows = practice_count(rows, grid.features, len(outputs))

    def truth(self, restart: int) -> Truth:
        return self.split(restart).truth

    def fingerprint(self) -> str:
        """Return a digest of the rows, their targets and their folds."""
        arrays = (*self.rows, *self.targets[:3], *(held_out for _, held_out in self.split(0).folds))
        return "".join(f"{crc32(np.ascontiguousarray(array).data):08x}" for array in arrays)

    def __call__(self, job: Job, stop: Stop) -> Result | None:
        """Return the job's result, or None if `stop` became true first."""
        with np.errstate(all="ignore"):  # A network that overflows fails its trial.
            return self._distillation(job, stop) if isinstance(job, Distillation) else self._trial(job, stop)

    def _trial(self, job: Trial, stop: Stop) -> Result | None:
        split, offspring, work = self.split(job.restart), job.offspring, 0.0
        fit, price = FITTERS[job.fitter]
        genomes, outputs = [], split.truth.values[:0]
        for fold, (_, held_out) in enumerate(split.folds):
            rng = np.random.default_rng([self.seed, job.number, fold])
            start = offspring.genomes[fold % len(offspring.genomes)]
            start = start if offspring.inherits else start.reinitialised(rng, self.space.outputs)
            work += start.training.steps * price(start) + predict_work(start, len(held_out)) + SETUP_WORK
            trained = fit(start, self._examples(job, fold), rng, stop)
            if stop():
                return None
            if trained is not None:
                genomes.append(self._tidy(trained))
                outputs = np.vstack([outputs, predict(genomes[-1], self.grid, self.rows, held_out)])
            if trained is None or not np.abs(outputs).max() < _LARGEST_OUTPUT:
                log.debug("Trial %d (%s) diverged", job.number, offspring.operator)
                return Result(work, failure="Training diverged.")
            if job.race and len(genomes) in _HEATS and len(genomes) < self.folds:
                truth = split.truth[: len(outputs)]
                if not keeps_up(job.race, genomes, f32(truth.calibration(outputs)) * outputs, truth):
                    return Result(work)
        return Result(work, self._individual(job, genomes, outputs))

    def _tidy(self, genome: Genome) -> Genome:
        """A layer that tidying leaves narrower than the settings allow gets units that do nothing."""
        genome = tidy(genome, self.grid, self.space.settings.hidden_layers[0])
        for layer, width in enumerate(genome.hidden, 1):
            genome = with_width(genome, layer, max(width, self.space.settings.width[0]), None)
        return genome

    def _individual(self, job: Trial, genomes: list[Genome], outputs: Floats) -> Individual:
        split, offspring = self.split(job.restart), job.offspring
        # Where the rows are all that there is, networks that get each of them right differ only in their units.
        certainty = split.truth.certainty(outputs) if self.space.purpose == "truth table" else None
        calibration = certainty or split.truth.calibration(outputs)
        outputs = f32(calibration) * outputs
        spans = [slice(start, end) for start, end in pairwise([0, *split.ends])]
        losses = np.array([split.truth[span].loss(outputs[span]) for span in spans])
        # Folds differ in how hard they are, so each network is judged beside the best one's on its own fold.
        shown = int(np.argmin(losses / (job.race.fold_losses[-1] + 1e-12))) if job.race else 0
        trained = split.folds[shown][0]
        sample = np.random.default_rng(self.seed).choice(trained, min(len(trained), _TRAINING_SAMPLE), replace=False)
        fitted = f32(calibration) * predict(genomes[shown], self.grid, self.rows, sample)
        units = sum(genomes[shown].hidden)
        training_loss = Truth.of(self.targets, sample).loss(fitted)
        individual = Individual(
            id=job.number,
            operator=offspring.operator,
            parents=offspring.parents,
            genomes=tuple(genomes),
            loss=EXACT * units / (1 + units) if certainty else split.truth.loss(outputs),
            standard_error=EXACT if certainty else split.truth.standard_error(outputs),
            shown=shown,
            validation=Validation(
                job.restart, job.variation, offspring.inherits, calibration, outputs, losses, training_loss
            ),
        )
        log.debug("Trial %d (%s): size %d, loss %.5g", job.number, offspring.operator, individual.size, individual.loss)
        return individual

    def _distillation(self, job: Distillation, stop: Stop) -> Result | None:
        """A fold's soft targets come from that fold's networks alone, which never trained on its validation rows."""
        soft_targets = []
        for fold in range(self.folds):
            rows = self._practice(job.restart, fold).rows
            outputs = np.zeros((self.practice_rows, len(self.space.outputs)), f32)
            for genomes, weight in zip(job.teachers, job.weights, strict=True):
                if stop():
                    return None
                outputs += f32(weight) * predict(genomes[fold], self.grid, rows)
            soft_targets.append(self.targets.kind.predictions(outputs))
        return Result(job.work, soft_targets=tuple(soft_targets))

    def _examples(self, job: Trial, fold: int) -> Examples:
        if job.soft_targets is None:
            return Examples(self.grid, self.rows, self.targets, self.split(job.restart).folds[fold][0])
        practice = self._practice(job.restart, fold)
        return practice._replace(targets=practice.targets._replace(values=job.soft_targets[fold]))

    def _practice(self, restart: int, fold: int) -> Examples:
        split = self.split(restart)
        if fold not in split.practice:
            rng = np.random.default_rng([self.seed, restart, fold, 1])
            matrix, own = practice_rows(
                partial(self.grid.restore, self.rows),
                self.grid.is_category,
                split.folds[fold][0],
                self.practice_rows,
                rng,
            )
            numbers = np.arange(len(own))
            targets = self.targets._replace(entry=numbers, weights=self.targets.weights[own])
            split.practice[fold] = Examples(self.grid, self.grid.locate(matrix), targets, numbers)
        return split.practice[fold]

    def split(self, restart: int) -> _Split:
        if (split := self._splits.get(restart)) is None:
            folds = self._fold(np.random.default_rng([self.seed, restart, 0, 2]))
            held_out = [rows for _, rows in folds]
            ends = np.cumsum([len(rows) for rows in held_out]).tolist()
            split = _Split(folds, ends, Truth.of(self.targets, np.concatenate(held_out)), {})
            # Replaced in one step, since a cluster's worker may run jobs in several threads.
            self._splits = {number: kept for number, kept in self._splits.items() if abs(number - restart) == 1} | {
                restart: split
            }
        return split
