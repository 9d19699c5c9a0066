"""Find the separator and the header of delimited text, from its opening lines."""

import csv
import re
from itertools import zip_longest
from statistics import multimode
from typing import NamedTuple

from heliaster.tables.columns import key, loose_key

SEPARATORS = "\t;|, "
"""In order of preference. Commas and spaces come last, because they may also stand inside a cell."""

_COMMENT = re.compile(r"[ \t]*(?:#+|%+|//|!)")
_ROWS_SAMPLED = 9
_OPENING = re.compile(rf"(?:(?:{_COMMENT.pattern}.*+)?\n){{0,2000}}+(?:.*+\n?){{0,100}}+")
_START_OF_VALUE = re.compile(r"[-+\N{MINUS SIGN}]?[.,]?\d")
_NUMBER_OR_TIME = re.compile(r"(?i)[-+.]?\d[-+\d.,:/_ ETZAI]*|nan")
_BRACKETED_UNIT = re.compile(r"[(\[]\D.*[)\]]")
_UNIT_AFTER_SPACE = re.compile(r"(?<=\w) [(\[](?:[^\W\d]|\+)[^()\[\]]{0,40}[)\]]")
_DECIMAL_COMMAS_BETWEEN_SPACES = re.compile(r",\d+ +[-+]?\d+(,|$)")  # as in "3700,5 1,2"


class Layout(NamedTuple):
    """The layout of a text table.

    Attributes
    ----------
    separator
        The character between cells. A space stands for any run of spaces and tabs.
    header
        The column names. The list is empty if the table has no header.
    header_line, first_row
        The line numbers of the header and of the first data row, counted from 0. With no header, they are equal.
    """

    separator: str
    header: list[str]
    header_line: int
    first_row: int


def opening_lines(text: str) -> list[str]:
    """Return up to 2,000 comments at the top of `text`, and the hundred lines after them."""
    opening = _OPENING.match(text)
    return opening[0].split("\n") if opening else []


def is_filler(line: str) -> bool:
    """Tell whether a line is a comment, a rule such as |---|---|, or nothing but separators."""
    return not line.strip(SEPARATORS + "-=+:`") or _COMMENT.match(line) is not None


def split_line(line: str, separator: str) -> list[str]:
    """Split one line, which may be a comment, into cells."""
    # Astropy writes "# name" for a header, but some lists call their first column "#".
    comment_mark = _COMMENT.match(line)
    if comment_mark and not line.startswith(tuple(",;|"), comment_mark.end()):
        line = line[comment_mark.end() :].lstrip(" ")
    line = line.replace("\0", "")[: csv.field_size_limit()]
    if separator == " ":
        line = line.replace("\t", " ").strip()
        # A unit in brackets belongs to the name before it.
        line = _UNIT_AFTER_SPACE.sub(lambda unit: unit[0].replace(" ", "\N{NO-BREAK SPACE}"), line)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def find_layout(lines: list[str], known_keys: set[str], *, may_lack_names: bool) -> Layout | None:
    """Find the separator and the header of a text table from its opening `lines`, or return None if it is no table.

    Each separator is tried in turn. The first to split both the data rows and a line with known column names wins.
    `known_keys` are those names, normalised by `key`. If no separator wins and the table `may_lack_names`, the layout
    is inferred from the data rows alone. Otherwise the table is read as a single column.
    """
    rows = [line for line in lines if not is_filler(line)]
    rows = rows[len(rows) // 2 :][:_ROWS_SAMPLED]  # rows from the middle lie below any title
    for separator in SEPARATORS:
        widths = {len(split_line(row, separator)) for row in rows} - {1}
        layout = _layout_by_names(lines, rows, separator, known_keys) if widths else None
        if layout is None or len(layout.header) == 1:
            continue
        # Spaces also split a title into words, so a header must be as wide as the rows, or lack only an index column.
        fits = len(layout.header) in widths or len(layout.header) + 1 in widths
        if fits or separator != " " or not may_lack_names:
            return _with_units(layout, lines)
    layout = (
        _layout_by_rows(lines, rows) if may_lack_names else _layout_by_names(lines, rows, ",", known_keys)
    )
    return None if layout is None else _with_units(layout, lines)


def _layout_by_names(
    lines: list[str], rows: list[str], separator: str, known_keys: set[str]
) -> Layout | None:
    """Take the line with the most known column names as the header. A comment is taken only if no other line fits."""
    values_in_a_row = max((_count_values(split_line(row, separator)) for row in rows), default=0)
    headers: list[Layout] = []
    comments: list[Layout] = []

    def count_known(labels: list[str]) -> int:
        return sum(key(label) in known_keys or loose_key(label) in known_keys for label in labels)

    for index, line in enumerate(lines):
        labels = split_line(line, separator)
        if _count_values(labels) >= max(values_in_a_row, 1):
            continue
        if not is_filler(line) and count_known(labels):
            headers.append(Layout(separator, labels, index, index + 1))
        elif count_known(labels) >= min(2, len(labels)) > 0:
            # Of equally good comments, the one nearest to the rows wins.
            comments.insert(0, Layout(separator, labels, index, index + 1))
    # A spreadsheet pads a title with empty cells, so the fuller of two lines wins.
    return max(
        headers or comments,
        key=lambda layout: (count_known(layout.header), sum(map(bool, layout.header))),
        default=None,
    )


def _layout_by_rows(lines: list[str], rows: list[str]) -> Layout | None:
    """Find the first row of values, and take as the header the last line above it that is as wide as the rows."""
    separator = next((separator for separator in SEPARATORS if _separates(separator, rows)), ",")
    split_rows = [split_line(row, separator) for row in rows]
    width = max(multimode(map(len, split_rows)), default=0)
    values_in_a_row = min(map(_count_values, split_rows), default=0)
    header: list[str] = []
    header_line = 0
    for index, line in enumerate(lines):
        if is_filler(line):
            continue
        cells = split_line(line, separator)
        values = _count_values(cells)
        is_like_the_rows = len(cells) == width and values >= max(1, values_in_a_row)
        # A row with one damaged cell is still a row, and must not be skipped as a title.
        if is_like_the_rows or (len(cells) > 1 and values >= len(cells) / 2):
            return Layout(separator, header, header_line if header else index, index)
        if len(cells) == width and sum(map(bool, cells)) >= min(2, width):
            header, header_line = cells, index
    return None


def _separates(separator: str, rows: list[str]) -> bool:
    """Tell whether `separator` splits at least half of the rows into cells."""
    if separator == "," and all(map(_DECIMAL_COMMAS_BETWEEN_SPACES.search, rows)):
        return False
    return sum(len(split_line(row, separator)) > 1 for row in rows) >= len(rows) / 2


def _count_values(cells: list[str]) -> int:
    """Count the cells that begin as numbers and dates do."""
    return sum(_START_OF_VALUE.match(cell) is not None for cell in cells)


def _with_units(layout: Layout, lines: list[str]) -> Layout:
    """If the line below the header holds only units, append each unit to its column's name.

    A cell counts as a unit if it stands in brackets, or if it is a word and the cell below it is a number.
    """
    below = [index for index in range(layout.first_row, len(lines)) if not is_filler(lines[index])][:2]
    if not layout.header or not below:
        return layout
    units, *rows = (split_line(lines[index], layout.separator) for index in below)
    labels = []
    for label, unit, value in zip_longest(layout.header, units, rows[0] if rows else [], fillvalue=""):
        unit = unit.strip().strip("-")
        if not unit or _BRACKETED_UNIT.fullmatch(unit):
            labels.append(f"{label} {unit}".strip())
        elif _NUMBER_OR_TIME.fullmatch(value.strip()) and not _NUMBER_OR_TIME.fullmatch(unit):
            labels.append(f"{label} ({unit})")
        else:
            return layout
    return layout._replace(header=labels[: len(layout.header)], first_row=below[0] + 1)
