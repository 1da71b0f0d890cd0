"""From the bytes of a user's file to text."""

import math

from charset_normalizer import from_bytes

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decode(raw: bytes) -> str | None:
    """Return the text in the first of `ENCODINGS` that fits, or None if none does."""
    # Tables and short files look like noise to the library's ranking, which garbles valid UTF-8. Only validity counts.
    matches = from_bytes(raw, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    return None if match is None else str(match).removeprefix("\ufeff")
