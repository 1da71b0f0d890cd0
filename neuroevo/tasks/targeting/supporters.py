"""Which supporter each id stands for, however a file spells it, and which ids stand for nobody."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os.path import commonprefix
from pathlib import Path

import numpy as np
import pandas as pd

from neuroevo.data.values import is_placeholder, plain
from neuroevo.errors import InputError

NOBODY = -1

_NO_NAME = re.compile(
    r"(?i)[(\[<]?(anon(ymous|yme?)?\.?( donor)?|guest|cash|walk[- ]?in|blank|undefined|not set|no id|n/?a|none|unknown"
    r"|-1)[)\]>]?"
)
_SENTINEL = re.compile(r"0+|-?9{3,}")
# A spreadsheet's apostrophe, a float's ending, invisible marks, and spaces that do not part two words.
_NOISE = re.compile(r"^'|(?<=\d)\.0+$|[\u00ad\u200b-\u200f\u2060\ufeff]|(?<![^\W\d]) | (?![^\W\d])")
_SCRAMBLED = re.compile(r"(?<![a-z])[a-z]\d*[A-Z]")
"""As in `x7Qa`. People type `JohnSmith` and `CustID`, and seldom this."""
_KEY_SHARE = 0.1
"""Among base-62 keys of two characters, a sixth are scrambled. Among names, only the likes of McDonald are."""
_SAMPLE = 5_000


@dataclass(frozen=True, eq=False)
class Supporters:
    ids: pd.Index
    """Everyone, in order, spelled as most rows of the first file that names them do."""
    who: list[np.ndarray]
    """For each row of each file, its position in `ids`, or NOBODY."""
    notes: list[str]


def identify(files: Sequence[tuple[Path, pd.Series]], *, merge: bool) -> Supporters:
    """Match the id columns, of dtype category, of the log of gifts and then of any other files."""
    data, given = files[0]
    has_keys = _are_keys(given.cat.categories)
    key = str if not merge else _tidy if has_keys else _tidy_in_any_case
    spellings = [_spellings(column, key, has_keys) for _, column in files]
    first = spellings[0]
    nobody = set(first["key"][_is_catch_all(first)])
    for table in spellings:
        table.loc[table["key"].isin(nobody), "key"] = None
    for (path, column), table in zip(files, spellings, strict=True):
        if table["key"].isna().all():
            raise InputError(f"{path}: no row has an id in the column {column.name!r}. Name the right column as `id`.")
        if table is not first:
            table["key"] = _with_zeros_of(first["key"].dropna(), table["key"]) if merge else table["key"]
            _require_overlap(path, table.dropna(), data, first.dropna())
    usual = pd.concat([table.dropna().sort_values("rows", ascending=False, kind="stable") for table in spellings])
    usual = usual.drop_duplicates("key").sort_values("text")
    positions = [np.append(pd.Index(usual["key"]).get_indexer(table["key"]), NOBODY) for table in spellings]
    ids, notes = pd.Index(usual["text"].to_numpy()), []
    for (path, _), table, position in zip(files, spellings, positions, strict=True):
        notes += _respelled(path, table["text"].to_numpy(), position[:-1], ids)
    who = [position.astype(np.int32)[column.cat.codes] for position, (_, column) in zip(positions, files, strict=True)]
    return Supporters(ids, who, notes)


def _are_keys(texts: pd.Index) -> bool:
    """Tell whether a machine made the ids from both cases, so that `aB3` and `Ab3` are two people."""
    sample = texts[np.random.default_rng(0).permutation(len(texts))[:_SAMPLE]].tolist()
    words = [text for text in sample if "@" not in text and " " not in text]
    is_scrambled = sum(bool(_SCRAMBLED.search(word)) for word in words) > _KEY_SHARE * len(sample)
    # A short counter, such as `Az`, `B0`, `B1`, shows by ending in every digit and letter in turn.
    prefix = len(commonprefix(words))  # noqa: RUF071 (these are no paths)
    return is_scrambled or len({word[-1] for word in words if len(word[prefix:].lstrip("0")) <= 2}) > 2 * 26


def _tidy(text: str) -> str:
    return text if text.isascii() and text.isalnum() else _NOISE.sub("", plain(text))


def _tidy_in_any_case(text: str) -> str:
    return _tidy(text).casefold()


def _spellings(column: pd.Series, key: Callable[[str], str], has_keys: bool) -> pd.DataFrame:
    """Return each distinct text with its number of rows, and what it shares with the same id's other spellings.

    That key is missing for a placeholder. One that could also be an id, such as 0 among numbers, is `doubtful`.
    """
    texts, codes = column.cat.categories.tolist(), column.cat.codes.to_numpy()
    keys: list[str | None] = [key(text) or None for text in texts]
    doubtful = np.zeros(len(texts), bool)
    if suspects := {i for i, text in enumerate(texts) if _is_placeholder(text)}:
        others = [text for i, text in enumerate(texts) if i not in suspects]
        has_numbers, lengths = any(_tidy(text).isdecimal() for text in others), set(map(len, others))
        for i in suspects:
            is_like_a_key = has_keys and texts[i].isalnum() and len(texts[i]) in lengths
            doubtful[i] = is_like_a_key or (has_numbers and _tidy(texts[i]).isdecimal())
            keys[i] = keys[i] if doubtful[i] else None
    rows = np.bincount(codes[codes >= 0], minlength=len(texts))
    words = pd.DataFrame({"text": texts, "key": keys}, dtype=object)
    return words.assign(rows=rows, doubtful=doubtful)


def _is_placeholder(text: str) -> bool:
    return is_placeholder(text) or bool(_NO_NAME.fullmatch(text) or _SENTINEL.fullmatch(text.removesuffix(".0")))


def _is_catch_all(spellings: pd.DataFrame) -> pd.Series:
    """Mark the doubtful ids that have over twice the rows of the busiest supporter."""
    sure = spellings["key"].notna() & ~spellings["doubtful"]
    return spellings["doubtful"] & (spellings["rows"] > 2 * spellings["rows"][sure].max())


def _with_zeros_of(known: pd.Series, keys: pd.Series) -> pd.Series:
    """Give an unknown number the leading zeros of the one known id that it can be, since spreadsheets drop them."""
    strangers = keys.dropna()[lambda keys: ~keys.isin(known)]
    if not len(strangers := strangers[strangers.str.isdecimal()]):
        return keys
    known = known.drop_duplicates()
    by_number = known.set_axis(known.str.lstrip("0"))[lambda ids: ~ids.index.duplicated(keep=False)]
    # A file that has both 007 and 7 tells them apart.
    found = strangers.str.lstrip("0").map(by_number[~by_number.isin(keys)])
    return keys.mask(keys.index.isin(found.dropna().index), found)


def _require_overlap(path: Path, spellings: pd.DataFrame, data: Path, known: pd.DataFrame) -> None:
    if not spellings["key"].isin(known["key"]).any():
        raise InputError(
            f"{path}: no id, such as {spellings['text'].iloc[0]!r}, is in {data}, which has "
            f"{known['text'].iloc[0]!r}. Spell them alike."
        )


def _respelled(path: Path, texts: np.ndarray, positions: np.ndarray, ids: pd.Index) -> list[str]:
    usual = ids.to_numpy()[positions]
    if not len(changed := np.flatnonzero((positions != NOBODY) & (texts != usual))):
        return []
    return [
        f"{path.name}: the id {texts[changed[0]]!r} is read as {usual[changed[0]]!r} (spellings merged: "
        f"{len(changed):,}). If such ids are different people, set task.merge_levels to false."
    ]
