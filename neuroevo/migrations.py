"""From the files of earlier formats to today's."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

Fields = dict[str, Any]
Make = Callable[..., Any]
"""Builds an object from its stored name and its fields."""

# Format 1 stored the names of classes.
_NAMES = {
    "Grid": "grid",
    "Scaling": "scaling",
    "Network": "table.network",
    "Targeter": "targeting.model",
    "Window": "targeting.window",
    "Campaign": "targeting.campaign",
    "Forecaster": "forecast.model",
    "Framing": "forecast.framing",
    "Calendar": "forecast.calendar",
    "Policy": "agent.model",
    "Player": "agent.network",
    "Spaces": "agent.spaces",
    "Sense": "agent.sense",
    "Checkpoint": "checkpoint",
    "Tally": "tally",
    "Ensemble": "table.ensemble",
    "Goal": "agent.goal",
}
_PARTS = ("Era", "Walk", "Trial", "Lecture", "Proposal", "Race", "Lineage", "Normal", "Audit", "Episode")
"""What a state is built from, or drops: the jobs that were under way are not taken up again."""
_PROGRESS = ("asked", "evaluations", "failures", "first_failure", "generation", "work", "front", "tallies")
_PROGRESS += ("lowest_loss", "improved_in")  # type: ignore[assignment]


def from_format_1(name: str, old: Fields, make: Make) -> Any:
    """Return today's object for one of format 1, whose fields have been migrated already."""
    match name:
        case "Genome":
            return make("genome", increments=old.pop("rises"), **old)
        case "Training":
            return make("training", **{key: value for key, value in old.items() if key != "clip"})
        case "Candidate":
            return _table_individual(old, make)
        case "Contender":
            return _agent_individual(old, make)
        case "State":
            return _table_state(old, make)
        case "AgentState":
            own = _some(
                old, "numbered", "born", "tests", "seen", "worst", "mean_fitness", "first_fitness", "winner", "won"
            )
            return make("state", **_some(old, *_PROGRESS, "population"), tuning=make("agent.state", **own))
    return old if name in _PARTS else make(_NAMES[name], **old)


def _table_individual(old: Fields, make: Make) -> Any:
    parents = (old["parent"],) * (old["parent"] >= 0)
    scores = _some(old, "calibration", "outputs", "fold_losses", "training_loss")
    validation = make("table.validation", restart=old["era"], variation=old["way"], **scores)
    genomes = tuple(genome.trained_with(epochs=float(old["genes"]["epochs"])) for genome in old["genomes"])
    kept = _some(old, "operator", "loss", "standard_error", "shown")
    return make("individual", id=old["number"], parents=parents, genomes=genomes, validation=validation, **kept)


def _agent_individual(old: Fields, make: Make) -> Any:
    scores = old["scores"]
    genome = replace(old["genome"], scaling=old["scaling"]).trained_with(
        samples=old["offspring"], episodes=old["episodes"]
    )
    error = float(np.std(scores, ddof=1) / len(scores) ** 0.5) if len(scores) > 1 else 0.0
    score = {"loss": error - float(np.sum(scores)) / max(len(scores), 1), "standard_error": error, "scores": scores}
    return make("individual", id=old["number"], operator=old["operator"], parents=(), genomes=(genome,), **score)


def _table_state(old: Fields, make: Make) -> Any:
    era = old["era"]
    kept = _some(era, "number", "began", "arrivals", "front", "ensemble", "selected_at", "gained_at", "gained_loss")
    restart = make("table.restart", feature_subsets=era.get("focuses", []), **kept)
    own = make("table.state", restart=restart, **_some(old, "spent", "retired", "trail"))
    population = [walker] if (walker := era["walk"]["current"]) else era["population"]
    return make("state", **_some(old, *_PROGRESS), population=population, tuning=own)


def _some(old: Fields, *names: str) -> Fields:
    return {name: old[name] for name in names if name in old}
