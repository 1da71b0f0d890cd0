"""From the files of earlier formats to today's."""

from typing import Any

Fields = dict[str, Any]

# Format 1 stored the names of classes. For each: its stored name, and its fields that were renamed or dropped (None).
_FORMAT_1: dict[str, tuple[str, dict[str, str | None]]] = {
    "Genome": ("genome", {"rises": "increments"}),
    "Training": ("training", {"clip": None}),
    "Grid": ("grid", {}),
    "Scaling": ("scaling", {}),
    "Network": ("table.network", {}),
    "Targeter": ("targeting.model", {}),
    "Window": ("targeting.window", {}),
    "Campaign": ("targeting.campaign", {}),
    "Forecaster": ("forecast.model", {}),
    "Framing": ("forecast.framing", {}),
    "Calendar": ("forecast.calendar", {}),
    "Policy": ("agent.model", {}),
    "Player": ("agent.network", {}),
    "Spaces": ("agent.spaces", {}),
    "Sense": ("agent.sense", {}),
    "Checkpoint": ("checkpoint", {}),
    "Tally": ("tally", {}),
    "State": ("table.state", {"era": "restart"}),
    "Era": (
        "table.restart",
        {"founders": "initial", "lesson": "soft_targets", "focuses": "feature_subsets", "lectured_at": "distilled_at"},
    ),
    "Walk": ("table.walk", {}),
    "Ensemble": ("table.ensemble", {}),
    "Candidate": ("table.individual", {"era": "restart", "way": "variation"}),
    "Trial": ("table.trial", {"era": "restart", "way": "variation", "proposal": "offspring", "lesson": "soft_targets"}),
    "Lecture": ("table.distillation", {"era": "restart"}),
    "Proposal": ("table.offspring", {"taught": "distilled"}),
    "Race": ("table.race", {}),
    "AgentState": ("agent.state", {"audits": "reevaluations"}),
    "Goal": ("agent.goal", {}),
    "Lineage": ("agent.lineage", {}),
    "Normal": ("normal", {}),
    "Audit": ("agent.reevaluation", {"contender": "individual"}),
    "Contender": ("agent.individual", {}),
    "Episode": ("agent.episode", {}),
}


def from_format_1(name: str, fields: Fields) -> tuple[str, Fields]:
    """Return the stored name and the fields that an object of format 1 has today."""
    stored, renamed = _FORMAT_1[name]
    return stored, {new: value for old, value in fields.items() if (new := renamed.get(old, old))}
