"""Times of day and durations as seconds. It needs only the standard library, so that an export can carry it."""

import re

_TIME = re.compile(
    r"(?i)(?:(?P<days>-?\d+) days?,? )?(?P<sign>[-+]?)(?P<hours>\d+)"
    r"(?::(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))?|(?:\.(?P<dotted>[0-5]\d))?(?= ?[ap]\.?m))"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?:Z|UTC|GMT|(?<=:\d\d:\d\d)[-+]\d\d(?::?\d\d)?)?"
)
_PART = r"(?:(\d+(?:\.\d+)?) ?(?:{}),? ?)?"
_WORDS = re.compile(
    "(?i)(?:PT|P(?=\\d+D))?"
    + _PART.format("dt?|days?")
    + "".join(map(_PART.format, ("h|hrs?|hours?", "m|mins?|minutes?", "s|secs?|seconds?")))
)


def seconds_in(text: str) -> float | None:
    """Return the seconds in "17:30", "5:30 pm", "2 days 01:30:00", "1h 30m" or "PT90M", or None.

    A time of day counts from midnight on its own clock, whatever its zone.
    """
    text = " ".join(text.split())
    if time := _TIME.fullmatch(text):
        days, sign, hours, minutes, seconds, dotted, half = time.groups("")
        hour = float(hours) % 12 + 12 * (half.lower() == "p") if half else float(hours)
        clock = 3600 * hour + 60 * float(minutes or dotted or 0) + float(seconds.replace(",", ".") or 0)
        return 86400 * float(days or 0) + (-clock if sign == "-" else clock)
    if (words := _WORDS.fullmatch(text)) and any(words.groups()):
        return sum(unit * float(count) for unit, count in zip((86400, 3600, 60, 1), words.groups("0"), strict=True))
    return None
