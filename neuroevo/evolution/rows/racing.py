"""Racing: a network trains fold by fold, and is dropped as soon as it is of no use to the front or the ensemble."""

from collections.abc import Sequence

from neuroevo.evolution.rows.jobs import Race
from neuroevo.network.compiled import Floats, f32
from neuroevo.network.genome import Genome
from neuroevo.network.loss import Truth

_SLACK = 0.05
"""How far behind the front a network may be after one fold. The slack shrinks as folds are added."""
_TRIAL_SHARE = f32(0.25)
"""The share of the ensemble at which a network is tried."""
_DOUBT = 0.3
"""The standard errors by which it may then seem to harm the ensemble."""


def keeps_up(race: Race, genomes: Sequence[Genome], outputs: Floats, truth: Truth) -> bool:
    """Whether, on the folds so far, a network is near the front at its size or may improve the ensemble."""
    done = len(genomes)
    rivals = race.fold_losses[race.sizes <= genomes[0].size]
    if not len(rivals) or truth.loss(outputs) <= (1 + _SLACK / done) * rivals[-1, :done].mean():
        return True
    if race.ensemble is None:
        return False
    ensemble = race.ensemble[: len(outputs)]
    harm = truth.row_losses(ensemble + _TRIAL_SHARE * (outputs - ensemble)) - truth.row_losses(ensemble)
    return truth.mean(harm) < _DOUBT * truth.error_of_mean(harm)
