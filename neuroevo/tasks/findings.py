"""What scoring a model on unseen data has shown."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # `status` uses `number`, and has no time for pandas.
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Findings:
    front: pd.DataFrame
    """The model's front, with any test scores."""
    facts: dict[str, Any]
    """For the summary: `scores`, and the `answer` in sentences."""
    evidence: dict[str, Any] = field(default_factory=dict)
    """For the plots: lists of numbers, by name."""


def number(value: float) -> str:
    """Return about four significant digits."""
    if value != value:
        return ""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:#.4g}"


def weights(size: int) -> str:
    return f"{size:,} weight{'s' * (size != 1)}"
