"""Choosing what a model predicts with."""

from numbers import Integral

from neuroevo.errors import InputError, did_you_mean

Selection = str | int
"""`"ensemble"`, `"best"`, `"compact"`, or a row of the front."""


def selected_row(selection: Selection, near_best: list[bool], **others: None) -> int | None:
    """Return the row that `selection` names, given which rows are nearly as good as the last, or None for `others`."""
    named = {**others, "best": len(near_best) - 1, "compact": near_best.index(True)}
    if isinstance(selection, Integral) and 0 <= selection < len(near_best):
        return int(selection)
    if isinstance(selection, str) and selection in named:
        return named[selection]
    raise InputError(
        f"Cannot select {selection!r}. {did_you_mean(str(selection), named)} "
        f"A row of the front, from 0 to {len(near_best) - 1}, will also do."
    )
