"""Cutting a text into pieces of a size. A piece that starts inside a table is given its column names."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

SAMPLE_ROWS = 30
HEADER_CHARS = 2000
_MARKDOWN_TABLE = re.compile(r"^(?:\|.*\n?)+", re.M)


class _Table(NamedTuple):
    header: str
    start: int
    """Where the rows below the header begin."""
    end: int


def pieces(text: str, size: int) -> Iterator[str]:
    """They end at a paragraph, a sentence or a row, where one is near. Column names come on top of `size`."""
    tables, start = _tables(text), 0
    table = next(tables, None)
    while start < len(text):
        while table and table.end <= start:
            table = next(tables, None)
        header = f"{table.header[:HEADER_CHARS]}\n" if table and table.start <= start else ""
        window = text[start : start + size]
        if start + size < len(text):
            has_rows = table and table.start < start + size
            marks = ("\n\n", "\n", " ") if has_rows else ("\n\n", ". ", "。", "\n", " ")
            ends = (window.rfind(mark, size // 3) + 1 for mark in marks)
            window = window[: next(filter(None, ends), size)]
        if window.strip():
            yield header + window.strip(" \n")
        start += len(window)


def _tables(text: str) -> Iterator[_Table]:
    if not text.startswith("|") and (delimiter := _delimiter_of(_first_lines(text))):
        yield _table(text, 0, delimiter)
    else:
        yield from (_table(found[0], found.start(), "|") for found in _MARKDOWN_TABLE.finditer(text))


def _table(text: str, offset: int, delimiter: str) -> _Table:
    """Its header is the first row that is nearly as full as the others. A title may stand above it."""
    lines = _first_lines(text)
    filled = [sum(bool(cell.strip(' -:"')) for cell in line.split(delimiter)) for line in lines]
    least = max(2, 2 * median(filled) / 3)
    row = next((index for index, count in enumerate(filled) if count >= least), 0)
    return _Table(lines[row], offset + len("\n".join(lines[: row + 1])), offset + len(text))


def _delimiter_of(lines: list[str]) -> str | None:
    """Of a CSV file, which is known by most of its rows having the same number of cells."""
    for delimiter in "\t;,":
        try:
            widths = Counter(map(len, csv.reader(lines, delimiter=delimiter)))
        except csv.Error:
            continue
        width, rows = widths.most_common(1)[0]
        if width > 1 and rows >= max(3, 0.75 * (widths.total() - 1)):
            return delimiter
    return None


def _first_lines(text: str) -> list[str]:
    return text[: SAMPLE_ROWS * HEADER_CHARS].split("\n")[:SAMPLE_ROWS]
