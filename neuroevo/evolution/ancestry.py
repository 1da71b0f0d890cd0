"""Who descends from whom, within a bound on memory."""

from collections import deque
from collections.abc import Iterable

import pandas as pd

Ancestry = dict[int, tuple[int, tuple[int, ...], str, float, int]]
"""By id: the generation, the parents, the operator, the loss or fitness, and the size."""

MOST_RECORDS = 2000


def thinned(ancestry: Ancestry, living: Iterable[int]) -> Ancestry:
    """Return half of the most records: those of the living, of their nearest ancestors, and then the latest."""
    kept, queue = dict[int, None](), deque(living)
    most = max(MOST_RECORDS // 2, len(queue))
    while queue and len(kept) < most:
        if (number := queue.popleft()) in ancestry and number not in kept:
            kept[number] = None
            queue.extend(ancestry[number][1])
    latest = [number for number in reversed(ancestry) if number not in kept][: most - len(kept)]
    return {number: ancestry[number] for number in sorted([*kept, *latest])}


def as_table(ancestry: Ancestry, score: str) -> pd.DataFrame:
    """`score` is `loss` or `fitness`."""
    rows = [(number, *record) for number, record in sorted(ancestry.items())]
    return pd.DataFrame(rows, columns=["id", "generation", "parents", "operator", score, "size"])
