"""Working out a regression's formula as a reader would, from its text alone."""

import re

import numpy as np
import pandas as pd
from networks import FUNCTIONS

from neuroevo.exporters.formula import formula

COLUMN = re.compile(r"\[([^]]+)\]")


def worked_out(model, rows):
    """Return what the formula gives for some rows. Dates are columns of seconds, under the formula's name for them."""
    lines = formula(model, "y")
    spans = re.findall(r"\[([^]]+)\] from (\S+) to ([^,\s]+)", "\n".join(lines))
    spans = {name: (float(low), float(high)) for name, low, high in spans}
    known = {**FUNCTIONS, "rows": rows, "soft": _soft, "curve": _curve, "held": lambda x, name: x.clip(*spans[name])}
    for name, text in re.findall(r"^(\w+) = (.*)$", "\n".join(lines), re.MULTILINE):
        text, missing = re.fullmatch(r"(.*?)(?:, or (\S+) if missing)?", text).groups(0)
        if name.startswith("d"):
            code = re.sub(r"(\[([^]]+)\](?: [-+] (?:above|below)\d+)*)", r"held(\1, '\2')", text)
            known[name] = _evaluated(code, known).replace([np.inf, -np.inf], np.nan)
        else:
            values = _looked_up(text, rows) if text.startswith("by ") else _evaluated(_with_points(text), known)
            known[name] = pd.Series(values, rows.index).fillna(float(missing))
    return known["y"].to_numpy()


def _evaluated(code, known):
    return eval(COLUMN.sub(r"rows['\1']", code), known)


def _soft(z):
    return z / np.hypot(1, z / 4)


def _with_points(text):
    """A curve is straight in the scaled input, which the first curve of an input is written beside."""
    scale = re.match(r"soft\(\(.*? ([-+] [\d.e+-]+)\) / ([\d.e+-]+)\)", text)
    return re.sub(r"; ([^)]*)\)", lambda points: f", {{{points[1]}}}, lambda x: (x {scale[1]}) / {scale[2]})", text)


def _curve(x, points, standardised):
    return np.interp(_soft(standardised(x)), _soft(standardised(np.array(list(points)))), list(points.values()))


def _looked_up(text, rows):
    heading, entries = text.split(": ", 1)
    table = {at.strip("()"): float(value) for at, value in re.findall(r"(?:^|, )(.+?): ([^,]+)", entries)}
    named = {level for at in table for level in at.split(", ")}
    columns = rows[COLUMN.findall(heading)]
    keys = columns.where(columns.isin(named), "any other").agg(", ".join, axis=1)
    return keys.map(table).fillna(table.get("the rest", 0)).mask(columns.isna().any(axis=1))
