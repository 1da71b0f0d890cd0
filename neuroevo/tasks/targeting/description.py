"""How a targeting task is shown."""

from typing import Any

from neuroevo.tasks.description import Description, Tabulation


def _deciles(summary: dict[str, Any]) -> list[Tabulation]:
    if not (deciles := summary.get("deciles")):
        return []
    formats = {"expected response": ".1%", "response": ".1%", "lift": ".2f"}
    rows = [[format(value, formats.get(key, ",.0f")) for key, value in decile.items()] for decile in deciles]
    return [Tabulation("The test window, by tenths of the list", list(deciles[0]), rows)]


MAILING_LIST = "mailing_list.csv"
DESCRIPTION = Description(
    files=(MAILING_LIST,),
    units="supporters",
    measure="profit",
    note="Output 0 is no gift, and the others are bands of amounts, from small to large. The log of x is log(1 + x).",
    tables=_deciles,
)
