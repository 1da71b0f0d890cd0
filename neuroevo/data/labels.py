"""Classes that look like numbers, truths or dates, and must come back as they were written."""

import numpy as np
import pandas as pd

from neuroevo.data.columns import spell


def as_written(values: pd.Series, written: pd.Series) -> tuple[pd.Series, dict[str, str]]:
    """Return the labels, and how those were written that Python would spell in another way.

    They stay numbers or booleans if that loses only a final ".0" or the case of TRUE. 01 and 1.10 become text.
    """
    written = written if len(written) == len(values) else written[values.index].cat.remove_unused_categories()
    codes = written.cat.codes.to_numpy()
    firsts = pd.Series(codes).drop_duplicates()
    commonest_first = firsts.index[np.argsort(-np.bincount(codes)[firsts], kind="stable")]
    texts = list(zip(values.iloc[commonest_first].tolist(), written.iloc[commonest_first], strict=True))
    if not all(text.casefold().removesuffix(".0") == spell(value).casefold() for value, text in texts):
        return written, {}
    if values.dtype.kind == "f" and all(text.removeprefix("-").isdecimal() and len(text) < 16 for _, text in texts):
        return values.astype("int64"), {}
    commonest = dict(reversed(texts))
    return values, {spell(value): text for value, text in commonest.items() if text != str(value)}
