"""Classes that look like numbers, truths or dates, and must come back as they were written."""

import pandas as pd

from neuroevo.data.columns import spell


def as_written(values: pd.Series, written: pd.Series) -> tuple[pd.Series, dict[str, str]]:
    """Return the labels, and how those were written that Python would spell in another way.

    They stay numbers or booleans if that loses only a final ".0" or the case of TRUE. 01 and 1.10 become text.
    """
    written = written[values.index].cat.remove_unused_categories()
    pairs = pd.DataFrame({"value": values, "text": written.cat.codes}).value_counts().index
    texts = [(value, written.cat.categories[code]) for value, code in pairs]
    if not all(text.casefold().removesuffix(".0") == spell(_plain(value)).casefold() for value, text in texts):
        return written, {}
    if values.dtype.kind == "f" and all(text.removeprefix("-").isdecimal() and len(text) < 16 for _, text in texts):
        return values.astype("int64"), {}
    commonest = {_plain(value): text for value, text in reversed(texts)}
    return values, {spell(value): text for value, text in commonest.items() if text != str(value)}


def _plain(value: object) -> object:
    return value.item() if hasattr(value, "item") else value
