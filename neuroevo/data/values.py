"""How people spell numbers, dates, names and missing values. Each parser gives None for what it cannot read."""

import re
import unicodedata
from datetime import datetime

# Missing in any column. The rest are missing only among numbers, dates and booleans: "None" can be a level.
MISSING = frozenset({"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N", "?"})
_PLACEHOLDER = re.compile(r"(?i)[-.?]*|n[./]?a\.?|nan|null|none|nil|missing|unknown|#[a-z/0]+[!?]|#n/a|<na>|nat|\\n")

_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u2212", "''\"\"---")

_AMOUNT = re.compile(
    r"(?P<sign>[-+(]?)(?P<before>[A-Z]{0,2}[$€£¥₹]|(?:USD|EUR|GBP|CHF) )? ?(?P<inner_sign>[-(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<exponent>[eE][-+]?\d+)?(?P<minus>-?)\)?"
    r"(?P<after> ?[%$€£¥₹]| ?°[CF]?| [^\W\d][\w/]{0,9}|[a-z]{2,3})?\)?"
)
_GROUPED = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,' ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d+)?"),
}
_TO_PLAIN = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_INFINITY = re.compile(r"(?i)[-+]?inf(inity)?")

TOTAL_WORD = r"(sub-?|grand ?)?total(s|e|es)?|sum|totaal|gesamt\w*|(zwischen)?summe|somme|suma|合計|合计|总计|итого"
_SAYS_TOTAL = re.compile(rf"\b({TOTAL_WORD}|overall)\b")
_NOTE = re.compile(r"[#*(©]|[^\W\d][\w .]*:(\s|$)|(\S+\s+){3}\S")

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: i for i, name in enumerate(_MONTH_NAMES.split(), 1) for end in (3, 4, None)}
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d(?:$|[T ]\d\d:\d\d[\d:.+Z-]*$)")
_CLOCK = re.compile(r"(?i)(?:T|,? )(\d\d?):(\d\d(?::\d\d(?:\.\d+)?)?) ?([ap]m)? ?(?:UTC|GMT)?(Z|[-+]\d\d:?\d\d)?$")
_WEEKDAY = re.compile(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
# `first` and `second` are the day and month in an order that the text does not tell.
_DAY_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<year>(19|20)\d\d)[-/](?P<month>\d\d)",
        r"(?P<first>\d\d?)[-/.] ?(?P<second>\d\d?)[-/.] ?(?P<year>\d{4})",
        r"(?P<first>\d\d?)/(?P<second>\d\d?)/(?P<year>\d\d)",
        r"(?P<first>\d\d)\.(?P<second>\d\d)\.(?P<year>\d\d)",
        r"(?P<day>\d\d?)(st|nd|rd|th|\.)?[-/ ]?(?P<month>[a-z]{3,9})[.,]?[-/ ]?(?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,9})\.?[- ]((?P<day>\d\d?)(st|nd|rd|th)?,?[- ])?(?P<year>\d{4})",
    )
]


def plain(text: str) -> str:
    """Return `text` with ordinary digits, letters, quotes and dashes, and single spaces between its words."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return " ".join(text.split())


def fold(text: str) -> str:
    """Return what is common to spellings that differ only in case, spaces or typography."""
    return plain(text).casefold()


def is_placeholder(text: str) -> bool:
    """Tell whether `text` stands for a missing number, date or boolean."""
    return _PLACEHOLDER.fullmatch(text) is not None


def says_total(text: str) -> bool:
    return _SAYS_TOTAL.search(fold(text)) is not None


def is_note(text: str) -> bool:
    """Tell whether `text` reads like a remark under a table: "Source: finance", "* estimated" or a sentence."""
    return _NOTE.match(text.strip()) is not None and not is_value(text) and not is_placeholder(text.strip())


def is_value(text: str) -> bool:
    """Tell whether `text` is a number or a date, in any convention."""
    text = plain(text)
    return any(parse_number(text, mark) for mark in ".,") or any(parse_date(text, order) for order in ("dmy", "mdy"))


def parse_number(text: str, decimal: str) -> tuple[str, str] | None:
    """Return the number as Python spells it, and its unit or currency: ("-1234.5", "€") for "(1.234,5 €)"."""
    match = _AMOUNT.fullmatch(text)
    if match is None:
        return (text.lower(), "") if _INFINITY.fullmatch(text) else None
    sign, before, inner_sign, digits, exponent, minus, after = match.groups("")
    if not _GROUPED[decimal].fullmatch(digits) or ("(" in text) != (")" in text):
        return None
    negative = sign in ("-", "(") or inner_sign or minus
    return ("-" if negative else "") + digits.translate(_TO_PLAIN[decimal]) + exponent, (before + after).strip()


def parse_date(text: str, order: str) -> datetime | None:
    """Return the moment, with any zone. `order`, "dmy" or "mdy", decides the likes of 01/02/2024."""
    try:
        return datetime.fromisoformat(text if _ISO_DAY.match(text) else _as_iso(text, order))
    except ValueError, OverflowError:
        return None


def _as_iso(text: str, order: str) -> str:
    """Rewrite a date in ISO 8601 without checking its range. Return "" if it has no known form."""
    time = ""
    if clock := _CLOCK.search(text):
        hour, rest, half, zone = clock.groups("")
        hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
        text, time = text[: clock.start()], f"T{hours:02}:{rest}{zone}"
    text = _WEEKDAY.sub("", text)
    match = next((match for form in _DAY_FORMS if (match := form.fullmatch(text))), None)
    if match is None:
        return ""
    parts = match.groupdict()
    if "first" in parts:
        parts["day"], parts["month"] = (
            match.group("first", "second") if order == "dmy" else match.group("second", "first")
        )
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 1900 if year >= 69 else 2000
    month = _MONTHS.get(parts["month"].lower(), parts["month"])
    return f"{year:04}-{month:0>2}-{parts.get('day') or 1:0>2}{time}"
