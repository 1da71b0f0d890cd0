"""What small networks practise on, and which of their folds goes on."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from searches import problem_of

from neuroevo.evolution.individual import Offspring
from neuroevo.evolution.rows.jobs import Distillation, Trial
from neuroevo.network.genome import new_genome
from neuroevo.network.training import never
from neuroevo.tasks.table.distillation import practice_visits


@pytest.mark.parametrize(("rows", "count"), [(100, 1200), (4000, 12_000), (45_000, 50_000), (90_000, 50_000)])
def test_an_epoch_has_every_practice_row_and_is_mostly_real(rows, count):
    visits = practice_visits(rows, count)
    assert np.array_equal(np.unique(visits), np.arange(count))
    assert np.mean(visits < rows) > 0.66


@pytest.mark.parametrize("alike", range(4))
def test_the_fold_that_is_most_like_the_teacher_stands_for_a_student(alike):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 3)), columns=list("abc"))
    rows = problem_of(table, table.a + rng.normal(size=400)).evaluator
    genomes = tuple(
        new_genome(rows.grid, rows.space.outputs, rng).trained_with(steps=1, rate=1e-6) for _ in range(rows.folds)
    )
    lesson = rows(Distillation(0, 0, 0.0, ((genomes[alike],) * (rows.folds + 1),), np.ones(1)), never)
    trial = Trial(1, 0, "resize", 0.0, Offspring("resize", genomes, inherits=True), "backprop")
    assert rows(replace(trial, soft_targets=lesson.soft_targets), never).individual.shown == alike
