"""Delimited text files, plain or compressed."""

import csv
import io
import logging
import re
import warnings
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neuroevo.data.sheet import HEAD_LINES, Request, Sheet, find_header, require_size
from neuroevo.data.text_file import load_text
from neuroevo.data.values import MISSING, fold, is_note, is_value, says_total
from neuroevo.errors import InputError

logger = logging.getLogger(__name__)

SAMPLE_CELLS = 20_000
_HEAD_BYTES = 1 << 22  # Split into cells, the first lines of a very wide file would take 15 times as much.
_FIRST_ROWS = 5  # These tell whether the first column holds values, among which a word cannot begin a row.
SEPARATORS = ",;\t|"

_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_SURE_POINT = re.compile(r"[-+]?(?![1-9]\d{0,2}\.\d{3}$)\d*\.\d")
_SURE_COMMA = re.compile(r"[-+]?(?![1-9]\d{0,2},\d{3}$)[\d.]+,\d+$")


class Layout(NamedTuple):
    """The separator, the header with the lines that it spans, and the first rows below it."""

    separator: str
    header: list[str]
    first_line: int
    last_line: int
    sample: list[list[str]]

    @property
    def dialect(self) -> str:
        return self.separator if len(self.header) > 1 else ""


def read_delimited(path: Path, request: Request) -> Sheet:
    """Return the cells of a file with any of the `SEPARATORS`. A ragged row is an error."""
    data = load_text(path)
    layout = _find_layout(data, request)
    require_size(path, len(layout.header))
    lines, blank = _scan(path, data, layout)
    if not len(lines):
        raise InputError(f"{path} has no rows below its header on line {layout.first_line}.")
    if inner := [line for line in blank if line < lines[-1]]:
        logger.info("%s: empty rows are skipped (%d, from line %d).", path, len(inner), inner[0])
        skipped = set(inner)
        data = b"".join(line for number, line in enumerate(io.BytesIO(data), 1) if number not in skipped)
    cells = _parse(data, layout, request, len(lines)).set_axis(pd.Index(lines, name="line"))
    return Sheet(layout.header, layout.first_line, cells, layout.dialect, "." if layout.separator == "," else None)


def _find_layout(data: bytes, request: Request) -> Layout:
    """Return the layout whose header names the most expected columns, and then fits the most rows."""
    head = [line.decode() for line in io.BytesIO(data).readlines(_HEAD_BYTES)[:HEAD_LINES]]
    scored = []
    # Two are always tried, so that a lone column of decimal commas can stay whole.
    for separator in (mark for mark in SEPARATORS if mark in ",;" or any(mark in line for line in head)):
        rows, ends = _first_rows(head, separator)
        position, named = find_header(rows, request.expect)
        header, sample = rows[position], [row for row in rows[position + 1 :] if any(row)]
        header = _fit_trailing_separators(header, sample)
        sample = [row for row in sample if len(row) == len(header)]
        score = (named, len(header) > 1, len(sample), len(header))
        scored.append((score, Layout(separator, header, ends[position] + 1, ends[position + 1], sample)))
    return max(scored, key=lambda pair: pair[0])[1]


def _first_rows(head: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """Return the rows in `head`, and 0 followed by the line on which each ends."""
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    rows, ends = [], [0]
    try:
        for row in reader:
            rows.append([cell.strip() for cell in row])
            ends.append(reader.line_num)
    except csv.Error:  # the wrong separator, or a fault that the full scan reports
        pass
    return (rows, ends) if rows else ([[""]], [0, 0])


def _fit_trailing_separators(header: list[str], rows: list[list[str]]) -> list[str]:
    """Pad or trim the header if it differs from all rows only by empty cells at the end."""
    widths = {len(row) for row in rows}
    if len(widths) == 1 and not any(header[min(widths) :]) and not any(any(row[len(header) :]) for row in rows):
        return (header + [""] * min(widths))[: min(widths)]
    return header


def _below_header(data: bytes, layout: Layout) -> io.BytesIO:
    stream = io.BytesIO(data)
    for _ in range(layout.last_line):
        stream.readline()
    return stream


def _scan(path: Path, data: bytes, layout: Layout) -> tuple[np.ndarray, list[int]]:
    """Return the line on which each row begins, and the empty lines. pandas tells neither, and pads short rows."""
    if rows := _count_plain_rows(data, layout):
        return np.arange(rows) + layout.last_line + 1, []
    lines, blank = [], []
    for line, width in (widths := _widths(path, data, layout)):
        if width == len(layout.header):
            lines.append(line)
        elif width == 0:
            blank.append(line)
        elif lines and _are_notes(data, layout, line, widths, after_gap=blank[-1:] == [line - 1]):
            logger.warning("%s, line %d: left out with all below it, as it is a note.", path, line)
        else:
            raise InputError(
                f"{path}, line {line}: the header on line {layout.first_line} has {len(layout.header)} columns, and "
                f"this row {width}. Correct or remove the line; a value with {layout.separator!r} needs quotes."
            )
    return np.array(lines, dtype=np.int64), blank


def _count_plain_rows(data: bytes, layout: Layout) -> int:
    """Return the number of rows if none is quoted, ragged or empty, else 0. That needs no loop in Python."""
    separator = layout.separator.encode()
    marks = data.translate(None, bytes(set(range(256)) - set(b'"\n' + separator)))
    below, row = marks.split(b"\n", layout.last_line)[-1], separator * (len(layout.header) - 1) + b"\n"
    is_even = data.endswith(b"\n") and (below.count(row) * len(row) == len(below))
    return len(below) // len(row) if is_even and not re.search(rb"\n[%b \t]*\n" % separator, data) else 0


def _are_notes(data: bytes, layout: Layout, line: int, below: Iterator[tuple[int, int]], *, after_gap: bool) -> bool:
    """Tell whether a ragged row begins the few lines of text that close a file, and is no row that was cut short."""
    above, text = map(bytes.decode, islice(io.BytesIO(data), line - 2, line))
    cells = [cell.strip(' "\n') for cell in text.split(layout.separator)]
    firsts = [is_value(row[0]) for row in layout.sample[:_FIRST_ROWS]]
    is_apart = after_gap or says_total(above) or (any(firsts) and all(firsts))
    is_text = is_note(cells[0]) or (is_apart and not any(map(is_value, cells)))
    if not is_text or (len(cells) > 1 and any(is_note(row[0]) for row in layout.sample)):
        return False
    widths = [width for _, width in islice(below, HEAD_LINES)]
    return len(widths) < HEAD_LINES and len(layout.header) not in widths


def _widths(path: Path, data: bytes, layout: Layout) -> Iterator[tuple[int, int]]:
    """Yield each row's first line and its number of cells, 0 if all are empty."""
    stream, line = _below_header(data, layout), layout.last_line + 1
    if data.find(b'"', stream.tell()) < 0:
        separator = layout.separator.encode()
        filler = separator + b" \t\n"
        for number, row in enumerate(stream, line):
            yield number, row.count(separator) + 1 if row.lstrip(filler) else 0
        return
    reader = csv.reader(map(bytes.decode, stream), delimiter=layout.separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            end = layout.last_line + reader.line_num
            yield line, len(cells) if end > line or any(map(str.strip, cells)) else 0
            line = end + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quoted value does not end where it should ({error}). "
            'Close the quote, and write a quote inside a value as "".'
        ) from None


def _parse(data: bytes, layout: Layout, request: Request, rows: int) -> pd.DataFrame:
    """Return the cells: as numbers where the C parser's reading is beyond doubt, which is fast, else as text."""
    positions = range(len(layout.header))
    sample = layout.sample[: max(10, SAMPLE_CELLS // len(positions))]
    samples = [{row[i] for row in sample} - MISSING - {""} for i in positions]
    most = {fold(name): count for name, count in request.text.items()}
    numeric = {
        i
        for i in positions
        if len(samples[i]) > most.get(fold(layout.header[i]), 0) and all(map(_PLAIN_NUMBER.fullmatch, samples[i]))
    }

    def parse(columns: Collection[int], **options: Any) -> pd.DataFrame:
        if not columns:
            return pd.DataFrame()
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                _below_header(data, layout),
                sep=layout.separator,
                names=positions,
                usecols=list(columns) if len(columns) < len(positions) else None,
                nrows=rows,
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                **options,
            )

    commas = any(_SURE_COMMA.match(cell) for i in positions if i not in numeric for cell in samples[i])
    commas |= request.commas_in is not None and layout.dialect in ("", request.commas_in)
    points = request.decimal == "." or (layout.separator == "," and not commas)

    def is_sure(i: int, kind: str) -> bool:
        if kind == "f":  # 1.234 could be a thousand and more
            return request.decimal != "," and (points or any(map(_SURE_POINT.match, samples[i])))
        return kind in "iu"

    # Numbers and text are parsed apart, as `na_values` for each column by itself take 12 kB a column.
    numbers = parse(numeric, na_values=[*MISSING, ""])
    sure = [i for i, dtype in zip(sorted(numeric), numbers.dtypes, strict=True) if is_sure(i, dtype.kind)]
    texts = parse(set(positions).difference(sure), dtype=object)
    return pd.concat([numbers[sure], texts], axis=1).sort_index(axis=1) if len(texts) else numbers
