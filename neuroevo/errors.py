"""The errors that are not bugs."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from importlib.util import find_spec


class InputError(ValueError):
    """A mistake in a file, setting or argument. The message says where, what, and how to mend it."""


class RunError(RuntimeError):
    """The machine or the search let a run down. The message says what happened."""


class WriteError(RunError):
    """A file could not be written."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that names the choice nearest to `word`, or lists the choices if none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if near := get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[near[0]]!r}?"
    shown = list(by_folded.values())
    return f"Choose from {', '.join(map(repr, shown[:12]))}{', ...' if len(shown) > 12 else '.'}"


def require_extra(module: str, extra: str, purpose: str) -> None:
    """Raise an `InputError` that names the command to install with, unless the module is there."""
    if find_spec(module) is None:
        raise InputError(f"{purpose} needs {module}. Install the extra: pip install '.[{extra}]' in the project.")


def listed(names: Sequence[str], most: int) -> str:
    """Return the first few names, and how many more there are."""
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)
