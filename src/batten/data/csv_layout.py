"""Where the table is in a text file's first lines.

DuckDB's sniffer silently misreads decimal commas, padded titles and ragged rows.
"""

import csv
import re
from collections import Counter
from contextlib import suppress
from itertools import zip_longest

from batten.data.text import NO_VALUE

_SEPARATORS = "\t;|,"  # the rarer a mark is inside cells, the more it says
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?")


def split_rows(lines: list[str], separator: str) -> dict[int, list[str]]:
    """The rows that are not blank, by the line on which each ends."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    rows = {}
    with suppress(csv.Error):  # an enormous cell, which is DuckDB's to read or to report
        for row in reader:
            rows[reader.line_num] = [cell.strip("\ufeff").strip() for cell in row]
    return {line: row for line, row in rows.items() if any(row)} or {1: [""]}


def find_separator(lines: list[str]) -> str:
    def rows_in_table(separator: str) -> int:
        widths = list(map(len, split_rows(lines, separator).values()))
        width = _usual([width for width in widths if width > 1])
        top, count = widths.index(width) if width > 1 else 0, widths.count(width)
        is_table = width > 1 and count >= min(2, len(widths)) and 2 * count >= len(widths) - top
        # Titles and labels hold spaces too, so a space must part the very first line.
        return count if is_table and (separator != " " or top == 0) else 0

    text = "".join(lines)
    counts = {mark: rows_in_table(mark) for mark in _SEPARATORS if mark in text}
    if any(counts.values()):
        return max(counts, key=counts.__getitem__)
    return " " if rows_in_table(" ") else next((s for s in _SEPARATORS if s in lines[0]), ",")


def find_header(rows: dict[int, list[str]]) -> int:
    """The first row that is as wide as the table and mostly filled: those above it are titles."""
    width = _usual([_extent(row) for row in rows.values() if len(row) > 1])
    fitting = (
        n for n, row in rows.items() if _extent(row) >= width and 2 * sum(map(bool, row)) >= width
    )
    return next(fitting, min(rows))


def table_width(header: list[str], rows: dict[int, list[str]]) -> int:
    """Without the empty cells that only the line of names ends in."""
    return max(_extent(header), min(len(header), _usual(list(map(len, rows.values())))))


def looks_like_data(header: list[str], below_title: bool) -> bool:
    numbers = [name for name in header if _NUMBER.fullmatch(name)]
    if numbers == list(map(str, range(len(numbers)))):  # none, or as pandas names an array's
        return False
    return below_title or len(numbers) == sum(map(bool, header))


def starts_with_units(rows: list[list[str]]) -> bool:
    """Whether the first row has text above numbers, and no number or label like those below."""
    has_unit = False
    for cell, *below in zip_longest(*rows, fillvalue=""):
        values = [value for value in below if not re.fullmatch(NO_VALUE, value)]
        if not re.fullmatch(NO_VALUE, cell):
            if cell in values or re.search(r"(?<![\w^/-])-?\d", cell):  # m2 and s^-1 are units
                return False
            has_unit |= bool(values) and all(map(_NUMBER.fullmatch, values))
    return has_unit


def _extent(row: list[str]) -> int:
    return next((end for end in range(len(row), 0, -1) if row[end - 1]), 0)


def _usual(widths: list[int]) -> int:
    return Counter(widths).most_common(1)[0][0] if widths else 1
