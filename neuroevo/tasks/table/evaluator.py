"""Learning from labelled rows: an offspring is trained fold by fold, for as long as it keeps up."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from zlib import crc32

import numpy as np
from numpy.random import Generator

from neuroevo.config.sections import Search
from neuroevo.evolution.constants import CONSTANTS
from neuroevo.evolution.individual import Individual, Validation
from neuroevo.evolution.priors import UNRESTRAINED
from neuroevo.evolution.rows.ensemble import validation_of
from neuroevo.evolution.rows.fitters import FITTERS
from neuroevo.evolution.rows.jobs import EXACT, Distillation, Job, Progress, Result, Trial
from neuroevo.evolution.rows.racing import keeps_up
from neuroevo.evolution.rows.screening import screen
from neuroevo.evolution.rows.symmetry import symmetries
from neuroevo.evolution.rows.terms import draw
from neuroevo.evolution.space import Space
from neuroevo.network.compiled import Floats, Ints, f32
from neuroevo.network.cost import SETUP_WORK, deriving_work, predict_work, step_work
from neuroevo.network.derived import Column
from neuroevo.network.genome import Genome
from neuroevo.network.grid import Grid
from neuroevo.network.loss import Targets, Truth
from neuroevo.network.reshaping import with_derived, with_width
from neuroevo.network.surgery import frozen, tidy
from neuroevo.network.training import Examples, Snapshot, Stop, Trainer, predict
from neuroevo.parallel.tickets import Paused
from neuroevo.tasks.table.distillation import practice_count, practice_rows, practice_visits
from neuroevo.tasks.table.folds import Fold, Folding

log = logging.getLogger(__name__)

_HEATS = (1, 2, 3, 5)
"""The numbers of folds after which a network may be dropped."""
_LARGEST_OUTPUT = 1e15
_TRAINING_SAMPLE, _TEACHER_SAMPLE = 1000, 2000
_SCREENED_ROWS = 2500, 8000
"""For each of several folds, and for a single one."""
_FINDING_WORK = 4 * SETUP_WORK
"""What it takes to look for derived inputs on however few rows, and to have bred for that."""


@dataclass(frozen=True, eq=False)
class _Split:
    """One restart's folds. Validation rows are kept in the order of their folds."""

    folds: list[Fold]
    ends: list[int]
    truth: Truth

    def training_rows(self, fold: int) -> Ints:
        """The fold after the last is that of the final networks, which learn from every row."""
        return self.folds[fold][0] if fold < len(self.folds) else np.concatenate(self.folds[0])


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
        operands: Sequence[Column] = (),
    ) -> None:
        self.grid, self.targets, self._fold, self.seed = grid, targets, split, seed
        self.rows = self.grid.locate(matrix)
        self._splits: dict[int, _Split] = {}
        self._practices: dict[tuple[int, int], Examples] = {}
        first = self.split(0)
        rows = len(trained := first.folds[0][0])
        weights = np.bincount(targets.entry[trained], targets.weights[trained], len(targets.values))
        outputs = Truth(targets.values, weights.astype(f32), targets.kind).constant()
        constant_loss = first.truth.loss(np.tile(outputs, (first.ends[-1], 1)))
        settings = settings.model_copy(update={"toolbox": None, "initial": None})  # Workers have no use for them.
        derives = split.purpose == "table" and settings.backprop is True and "derived_inputs" not in settings.without
        self.space = Space(settings, self.grid, outputs, constant_loss, rows, split.purpose, tuple(operands) * derives)
        self.folds = len(first.folds)
        self.practice_rows = practice_count(rows, grid.features, len(outputs))

    def truth(self, restart: int) -> Truth:
        return self.split(restart).truth

    def validation_rows(self, restart: int) -> Ints:
        return np.concatenate([held_out for _, held_out in self.split(restart).folds])

    def fingerprint(self) -> str:
        """Return a digest of the rows, their targets and their folds."""
        arrays = (*self.rows[:2], *self.targets[:3], *(held_out for _, held_out in self.split(0).folds))
        return "".join(f"{crc32(np.ascontiguousarray(array).data):08x}" for array in arrays)

    def __call__(self, job: Job, stop: Stop) -> Result | Paused | None:
        """Return the job's result. If `stop` becomes true first, return how far it came, or None if that is lost."""
        with np.errstate(all="ignore"):  # A network that overflows fails its trial.
            if isinstance(job, Distillation):
                return self._distillation(job, stop)
            progress: Progress | Result | None = job.progress
            while isinstance(progress, Progress):
                progress = self._advance(job, progress, stop)
                if isinstance(progress, Progress) and (progress.snapshot or stop()):
                    return Paused(progress, _work_left(job, progress)) if job.pauses else None
            return progress

    def _advance(self, job: Trial, progress: Progress, stop: Stop) -> Progress | Result | None:
        """Train the next fold's network, or the final one, to its end or until `stop`."""
        fold, work = len(progress.genomes), progress.work
        examples, rng = self._examples(job, fold), np.random.default_rng([self.seed, job.number, fold])
        if progress.snapshot:
            trained = Trainer.resumed(progress.snapshot, examples).run(stop)
        else:
            start, cost = self._final_start(progress.individual) if progress.individual else self._start(job, fold, rng)
            if start is None:
                return Result(work + cost)
            start, work = start.trained_with(**UNRESTRAINED) if job.soft_targets else start, work + cost
            if job.pauses:
                trained = Trainer(start, examples, rng).run(stop)
            elif (trained := FITTERS[job.fitter].fit(start, examples, rng, stop)) is None and stop():
                return None
        if isinstance(trained, Snapshot):
            return replace(progress, work=work, snapshot=trained)
        if individual := progress.individual:
            final = trained and replace(self._tidy(trained), training=individual.genome.training)
            return Result(work, replace(individual, final=final))
        return self._after_fold(job, replace(progress, work=work, snapshot=None), trained)

    def _start(self, job: Trial, fold: int, rng: Generator) -> tuple[Genome | None, float]:
        """Return a fold's untrained network and all the work of that fold, or None if nothing could be derived."""
        start, work = job.offspring.genomes[fold % len(job.offspring.genomes)], 0.0
        if start.training.derive or start.training.combine:
            known, (start, work) = start.derived, self._with_derived(job, start, fold)
            if start.derived == known and not (fold or job.blind):
                return None, work
        start = start if job.offspring.inherits else start.reinitialised(rng, self.space.outputs)
        work += start.training.steps * FITTERS[job.fitter].price(start) + SETUP_WORK
        held_out = self.split(job.restart).folds[fold][1]
        return start, work + predict_work(start, len(held_out)) + deriving_work(start, len(self.rows.values))

    def _final_start(self, individual: Individual) -> tuple[Genome, float]:
        """Return one fold's network, set to train on over all the rows, and the work of that. It gets no larger."""
        training, share = individual.genome.training, CONSTANTS.final_steps[self.folds == 1]
        start = frozen(individual.genome).trained_with(
            steps=1 + int(share * training.steps), rate=CONSTANTS.final_rate * training.rate, size=0
        )
        return start, start.training.steps * step_work(start) + deriving_work(start, len(self.rows.values)) + SETUP_WORK

    def _after_fold(self, job: Trial, progress: Progress, trained: Genome | None) -> Progress | Result:
        """Validate a fold's network, and decide whether the trial goes on."""
        split, fold, work = self.split(job.restart), len(progress.genomes), progress.work
        if trained is not None:
            # A student has no noise to be held back from, but keeps its settings for offspring that learn the labels.
            asked = job.offspring.genomes[fold % len(job.offspring.genomes)].trained_with(derive=0, combine=0).training
            genomes = (*progress.genomes, self._tidy(replace(trained, training=asked)))
            outputs = predict(genomes[-1], self.grid, self.rows, split.folds[fold][1])
            outputs = outputs if progress.outputs is None else np.vstack([progress.outputs, outputs])
        if trained is None or not np.abs(outputs).max() < _LARGEST_OUTPUT:
            log.debug("Trial %d (%s) diverged", job.number, job.offspring.operator)
            return Result(work, failure="Training diverged.")
        if len(genomes) < self.folds:
            if job.race and len(genomes) in _HEATS:
                truth = split.truth[: len(outputs)]
                if not keeps_up(job.race, genomes, f32(truth.calibration(outputs)) * outputs, truth):
                    return Result(work)
            return Progress(work, genomes, outputs)
        individual = self._individual(job, genomes, outputs)
        is_wanted = not job.race or keeps_up(job.race, genomes, validation_of(individual).outputs, split.truth)
        return (
            Progress(work, genomes, None, individual)
            if is_wanted and self.space.has_finals
            else Result(work, individual)
        )

    def _with_derived(self, job: Trial, genome: Genome, fold: int) -> tuple[Genome, float]:
        """Return the genome with the derived inputs that it asks for, and the work of finding them.

        They are screened on the fold's training rows alone. All folds draw the same random numbers, so that they
        differ only where their rows do.
        """
        shuffled = np.random.default_rng([self.seed, job.number, fold, 7]).permutation(
            self.split(job.restart).folds[fold][0]
        )
        examples = Examples(self.grid, self.rows, self.targets, np.sort(shuffled[: _SCREENED_ROWS[self.folds == 1]]))
        rng = np.random.default_rng([self.seed, job.number, 0, 6])
        find = draw if job.blind else screen if genome.training.derive else symmetries
        found, work = find(genome, self.space.operands, examples, rng)
        return with_derived(genome, self.grid, found, rng).trained_with(derive=0, combine=0), work + _FINDING_WORK

    def _tidy(self, genome: Genome) -> Genome:
        """A layer that tidying leaves narrower than the settings allow gets units that do nothing."""
        genome = tidy(genome, self.grid, self.space.settings.hidden_layers[0])
        for layer, width in enumerate(genome.hidden, 1):
            genome = with_width(genome, layer, max(width, self.space.settings.width[0]), None)
        return genome

    def _individual(self, job: Trial, genomes: tuple[Genome, ...], outputs: Floats) -> Individual:
        split, offspring = self.split(job.restart), job.offspring
        # Where the rows are all that there is, networks that get each of them right differ only in their units.
        certainty = split.truth.certainty(outputs) if self.space.purpose == "truth table" else None
        calibration = certainty or split.truth.calibration(outputs)
        outputs = f32(calibration) * outputs
        spans = [slice(start, end) for start, end in pairwise([0, *split.ends])]
        losses = np.array([split.truth[span].loss(outputs[span]) for span in spans])
        shown = self._best_fold(job, genomes, losses)
        trained = split.folds[shown][0]
        sample = np.random.default_rng(self.seed).choice(trained, min(len(trained), _TRAINING_SAMPLE), replace=False)
        fitted = f32(calibration) * predict(genomes[shown], self.grid, self.rows, sample)
        units = sum(genomes[shown].hidden)
        training_loss = Truth.of(self.targets, sample).loss(fitted)
        individual = Individual(
            id=job.number,
            operator=offspring.operator,
            parents=offspring.parents,
            genomes=genomes,
            loss=EXACT * units / (1 + units) if certainty else split.truth.loss(outputs),
            standard_error=EXACT if certainty else split.truth.standard_error(outputs),
            shown=shown,
            validation=Validation(job.restart, job.variation, calibration, outputs, losses, training_loss),
        )
        log.debug("Trial %d (%s): size %d, loss %.5g", job.number, offspring.operator, individual.size, individual.loss)
        return individual

    def _best_fold(self, job: Trial, genomes: Sequence[Genome], losses: np.ndarray) -> int:
        """Students are pruned each their own way, and their teacher tells them apart better than a fold's labels do."""
        if job.soft_targets and self.space.has_finals and self.folds > 1:
            _, rows, targets, _ = self._examples(job, self.folds)
            truth = Truth.of(targets, sample := np.arange(min(self.practice_rows, _TEACHER_SAMPLE)))
            return int(np.argmin([truth.loss(predict(genome, self.grid, rows, sample)) for genome in genomes]))
        # Folds differ in how hard they are, so each network is judged beside the best one's on its own fold.
        return int(np.argmin(losses / (job.race.fold_losses[-1] + 1e-12))) if job.race else 0

    def _distillation(self, job: Distillation, stop: Stop) -> Result | None:
        """A fold's soft targets come from that fold's networks alone, which never trained on its validation rows."""
        soft_targets = []
        for fold in range(len(job.teachers[0])):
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
            return Examples(self.grid, self.rows, self.targets, self.split(job.restart).training_rows(fold))
        practice = self._practice(job.restart, fold)
        return practice._replace(targets=practice.targets._replace(values=job.soft_targets[fold]))

    def _practice(self, restart: int, fold: int) -> Examples:
        split = self.split(restart)
        if (examples := self._practices.get((restart, fold))) is None:
            rng = np.random.default_rng([self.seed, restart, fold, 1])
            matrix, own = practice_rows(
                partial(self.grid.restore, self.rows),
                self.grid.is_category,
                split.training_rows(fold),
                self.practice_rows,
                rng,
            )
            numbers = np.arange(len(own))
            targets = self.targets._replace(entry=numbers, weights=self.targets.weights[own])
            visits = practice_visits(len(split.training_rows(fold)), len(own))
            examples = Examples(self.grid, self.grid.locate(matrix), targets, visits)
            # Replaced in one step, since a cluster's worker may run jobs in several threads.
            recent = {key: kept for key, kept in self._practices.items() if key[0] >= restart - 1}
            self._practices = recent | {(restart, fold): examples}
        return examples

    def split(self, restart: int) -> _Split:
        """Cross-validation gets new folds with each restart. A single split stays, so that losses can be compared."""
        restart = restart if restart and self.folds > 1 else 0
        if (split := self._splits.get(restart)) is None:
            folds = self._fold(np.random.default_rng([self.seed, restart, 0, 2]))
            held_out = [rows for _, rows in folds]
            ends = np.cumsum([len(rows) for rows in held_out]).tolist()
            split = self._splits[restart] = _Split(folds, ends, Truth.of(self.targets, np.concatenate(held_out)))
        return split


def _work_left(job: Trial, progress: Progress) -> float:
    snapshot = progress.snapshot
    in_fold = (snapshot.genome.training.steps - snapshot.steps) * step_work(snapshot.genome) if snapshot else 0
    return max(job.work - progress.work, 0) + in_fold
