"""The numbers that shape a search. `priors.py` has the ranges from which networks are drawn."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    """Work is in the units of `network/cost.py`. `docs/benchmarks.md` has the ablations."""

    breeding_tries: int = 8
    """How often an offspring that its plan cannot use is bred again."""
    custom_share: float = 0.5
    """What a user's own mutations get, beside a total of 1 for the stock ones: whoever adds one wants to see it act."""

    least_trial: float = 0.15
    trial_share: float = 0.25
    most_trial: float = 4.0
    """A trial may take a share of the work done so far, within these bounds."""
    work_in_flight: float = 1.0
    """Or else it may take so much that one for each of the `widths` adds up to this share of the work done."""
    lengthened_share: float = 0.5
    lengthened_after: float = 30.0
    """After so much work, offspring may train for longer than their parents, up to a share of what a trial may take."""
    small_effort: float = 0.2
    """The part of what a trial may take that a network for the front gets."""
    front_share: tuple[float, float] = (0.25, 25.0)
    limited_front_share: tuple[float, float] = (0.7, 3.0)
    """The share of the work that goes to small networks, without and with `max_parameters`, and the work by which it
    has risen to that: at first there is little for them to learn from."""
    patient_budget: float = 0.05
    """Where one fold's training may take more work than this, small networks train for longer, by the square root."""
    earnings: float = 0.5
    """The share that a variation earns, beyond its own, if its offspring carry the whole ensemble."""
    slices: tuple[float, float] = (0.35, 1.0)
    """An offspring that inherits weights trains for between these shares of the time that it would from scratch."""
    perturbed: float = 0.75
    """The share of those whose weights are perturbed first. Unperturbed, they add little to their parents."""
    additive_odds: float = 0.5
    """How often residuals are screened in the best network without hidden layers, and not in the ensemble."""
    final_steps: tuple[float, float] = (1.0, 0.15)
    final_rate: float = 0.7
    """A final network's steps, after cross-validation and after one split, and its rate, as shares of the trial's."""
    own_loss_share: float = 0.08
    """How much a member's own loss counts in stacking, beside the ensemble's. It keeps out poor but lucky networks."""
    as_good: float = 0.004
    """The default model is the smallest whose validation loss is within this share of the whole ensemble's."""
    breadths: tuple[tuple[float, float], ...] = ((30, 1), (3000, 3))
    """By the work done: the factor by which the ensemble may grow, and whose square divides `as_good`."""
    widths: tuple[tuple[float, float], ...] = ((4, 4), (20, 11), (60, 20), (200, 36), (1000, 56), (100_000, 128))
    """The jobs at work, by the work done. Those that have ended early, and wait for their turn, come on top."""
    clear_gain: float = 0.01
    """More time counts as likely to help while the later half of the work has gained this share."""
    lucky_gain: float = 0.5
    """What selection gains by luck alone as the work doubles, at most, in standard errors of the validation loss."""
    shortest_restart: float = 40.0
    restarts_kept: int = 4
    elites: int = 8
    """A search restarts on fresh folds, from its elites, once its ensemble has long gained no more than that."""
    distillation_growth: float = 1.4
    distillation_share: float = 0.05
    """Soft targets are renewed when the work has grown by this factor, unless that costs more than this share of it."""

    reevaluation_share: float = 0.15
    """The episodes that go to scoring an agent again, as a share of those that tune it."""
    population_per_lineage: int = 24
    episode_work: float = 0.01
    """What an episode counts for in `widths`. Its true cost is not known."""


CONSTANTS = Constants()
