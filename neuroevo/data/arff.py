"""Weka's ARFF files, with dense or sparse rows."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from neuroevo.data.sheet import Request, Sheet, require_size
from neuroevo.data.text_file import load_text
from neuroevo.data.values import MISSING
from neuroevo.errors import InputError

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|[a-z]+)\s*({_QUOTED}|\S*)", re.IGNORECASE)
_CELL = re.compile(rf""" *+({_QUOTED}|[^,\t'"][^,\t]*+|) *+(?:(\t*,\t*|\t+)|$)""")
_COMMENT = re.compile(rf"((?<![^\s,{{])(?:{_QUOTED}))|%.*")
_ENTRY = re.compile(rf"\s*(\d+)\s+({_QUOTED}|[^,]*?)\s*(?:,|$)")
_WORD = re.compile(rf"{_QUOTED}|[^\s,]+")
_NUMERIC = ("numeric", "real", "integer")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_JAVA_DATES = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "dd": "%d",
    "HH": "%H",
    "mm": "%M",
    "ss": "%S",
    **{letter: f"%{code}" for letter, code in zip("MdH", "mdH", strict=True)},
}

Lines = Iterator[tuple[int, str]]


class _Attribute(NamedTuple):
    name: str
    kind: str
    levels: list[str]
    date_format: str

    @property
    def omitted(self) -> str:
        """What a sparse row means by leaving it out."""
        return self.levels[0] if self.levels else "0" if self.kind in _NUMERIC else ""


def read_arff(path: Path, request: Request) -> Sheet:
    numbered = enumerate(map(str.strip, load_text(path).decode().split("\n")), 1)
    lines = (
        (number, bare)
        for number, line in numbered
        if (bare := _COMMENT.sub(r"\1", line).strip() if "%" in line else line)
    )
    attributes = list(_attributes(path, lines))
    lines_of_data = list(lines)
    require_size(path, len(attributes), len(lines_of_data))
    rows = {number: _row(line, attributes, f"{path}, line {number}") for number, line in lines_of_data}
    cells = pd.DataFrame(rows.values(), pd.Index(rows, name="line"), range(len(attributes)), object)
    typed = pd.DataFrame({i: _typed(path, cells[i], attribute) for i, attribute in enumerate(attributes)})
    nominal = {i: attribute.levels for i, attribute in enumerate(attributes) if attribute.kind == "nominal"}
    return Sheet([attribute.name.strip() for attribute in attributes], 0, typed, "arff", ".", nominal)


def _attributes(path: Path, lines: Lines) -> Iterator[_Attribute]:
    for number, line in lines:
        if line.lower().startswith("@data"):
            return
        if line.lower().startswith("@relation"):
            continue
        while line.count("{") > line.count("}") and (more := next(lines, None)):  # Levels may span lines.
            line += f" {more[1]}"
        found = _ATTRIBUTE.match(line)
        kind = "" if not found else "nominal" if found[2].startswith("{") else found[2].lower()
        if not found or kind not in ("nominal", *_NUMERIC, "string", "date"):
            raise InputError(
                f"{path}, line {number}: expected `@attribute NAME TYPE`, where the type is numeric, string, date or "
                f"{{levels}}, and found {line[:60]!r}."
            )
        levels = _levels(found[2][1:-1].strip()) if kind == "nominal" else []
        yield _Attribute(_unquoted(found[1]), kind, levels, _unquoted(found[3]))
    raise InputError(f"{path} has no `@data` line. If it is delimited text, rename it to .csv.")


def _levels(declared: str) -> list[str]:
    cells = (_cells(declared) or []) if "," in declared else _words(declared)
    return [level.strip() for level in cells if level]


def _row(line: str, attributes: list[_Attribute], where: str) -> list[str]:
    if line.endswith("}") and re.search(r",\s*\{[\d.\s]+\}$", line):
        raise InputError(
            f"{where}: row weights in braces are not read. Make them a column, and name it as task.weight."
        )
    if line.startswith("{") and line.endswith("}"):
        row, inside, at = [attribute.omitted for attribute in attributes], line[1:-1].strip(), 0
        while at < len(inside):
            if not (entry := _ENTRY.match(inside, at)) or int(entry[1][:12]) >= len(row):
                raise InputError(
                    f"{where}: {inside[at:][:30]!r} is not the index of an attribute and a value. Correct it."
                )
            row[int(entry[1])], at = _unquoted(entry[2]), entry.end()
        return row
    if (cells := _cells(line)) and len(cells) > len(attributes) and not any(cells[len(attributes) :]):
        del cells[len(attributes) :]
    if len(cells or ()) != len(attributes) and len(words := _words(line)) == len(attributes):
        is_closed = all(word[0] not in "'\"" or re.fullmatch(_QUOTED, word) for word in _WORD.findall(line))
        cells = words if is_closed else None
    if cells is None:
        raise InputError(f"{where}: a quoted value does not end where it should. Close the quote.")
    if len(cells) != len(attributes):
        raise InputError(
            f"{where}: there are {len(attributes)} attributes, and {len(cells)} values. Correct or remove the line."
        )
    return cells


def _words(line: str) -> list[str]:
    """Split as Weka does, at any run of spaces and commas outside quotes."""
    return list(map(_unquoted, _WORD.findall(line)))


def _cells(line: str) -> list[str] | None:
    if not re.search(r"""['"\t]""", line):
        return [cell.strip() for cell in line.split(",")]
    cells, at = [], 0
    while found := _CELL.match(line, at):
        cells.append(_unquoted(found[1].strip()))
        if not found[2]:
            return cells
        at = found.end()
    return None


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), text[1:-1]) if text[:1] in "'\"" else text


def _typed(path: Path, texts: pd.Series, attribute: _Attribute) -> pd.Series:
    """Give a column the type that it declares. Dates that do not fit their format stay text, for the reader to try."""
    given = texts.mask(texts.isin([*MISSING, ""]))
    if attribute.kind in _NUMERIC:
        if (stray := (numbers := pd.to_numeric(given, errors="coerce")).isna() & given.notna()).any():
            where = f"{path}, line {stray.idxmax()}, column {attribute.name!r}"
            raise InputError(f"{where}: {given[stray].iloc[0][:60]!r} is not a number. Correct it, or write ? for it.")
        return numbers
    if attribute.kind == "date" and attribute.date_format:
        pattern = re.sub("|".join(_JAVA_DATES), lambda found: _JAVA_DATES[found[0]], attribute.date_format)
        with suppress(ValueError, re.error):
            return pd.to_datetime(given, format=pattern.replace("'", ""))
    return texts
