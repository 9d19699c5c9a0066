"""Find the separator and the header of delimited text, from its opening lines."""

import csv
import re
from collections import Counter
from typing import NamedTuple

from heliaster.tables.columns import key, loose_key

SEPARATORS = "\t;|, "
"""In order of preference. A comma or a space may also stand inside a cell."""

COMMENT = re.compile(r"[ \t]*(?:#+|%+|//|!)")

_LINES_SEARCHED, _MOST_COMMENT_LINES, _ROWS_SAMPLED = 100, 2000, 9
_OPENING = re.compile(
    rf"(?:(?:{COMMENT.pattern}.*+)?\n){{0,{_MOST_COMMENT_LINES}}}+(?:.*+\n?){{0,{_LINES_SEARCHED}}}+"
)
_LETTER = re.compile(r"[^\W\d_eE]")  # any but that of an exponent
_VALUE = re.compile(r"[-+\N{MINUS SIGN}]?[.,]?\d")
_UNIT_AFTER_SPACE = re.compile(r"(?<=\w) [(\[](?:[^\W\d]|\+)[^()\[\]]{0,40}[)\]]")


class Layout(NamedTuple):
    """How a text table is laid out. `first_row` indexes its lines, and `header` is None if it has none."""

    separator: str
    header: list[str] | None
    first_row: int
    names_are_known: bool = False


def opening_lines(text: str) -> list[str]:
    """Return the comments at the top of `text`, and the hundred lines after them."""
    opening = _OPENING.match(text)
    return opening[0].split("\n") if opening else []


def data_lines(lines: list[str]) -> list[str]:
    """Leave out comments, and lines that hold nothing but separators."""
    return [line for line in lines if line.strip(SEPARATORS) and not COMMENT.match(line)]


def split_line(line: str, separator: str) -> list[str]:
    """Split one line, which may be a comment, into cells."""
    # Astropy and others write "# name" for a header, and some lists call their first column "#".
    if (mark := COMMENT.match(line)) and not line[mark.end() :].startswith(tuple(",;|")):
        line = line[mark.end() :].lstrip(" ")
    line = line.replace("\0", "")[: csv.field_size_limit()]
    if separator == " ":
        line = line.replace("\t", " ").strip()
        # A unit in brackets belongs to the name before it.
        line = _UNIT_AFTER_SPACE.sub(lambda unit: unit[0].replace(" ", "\N{NO-BREAK SPACE}"), line)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def find_layout(lines: list[str], known_keys: set[str], *, may_lack_names: bool) -> Layout:
    """Take for the header the line that is as wide as the rows and has the most of `known_keys`.

    If no line has any, the rows alone give the separator.
    """
    rows = data_lines(lines)
    rows = rows[len(rows) // 2 :][:_ROWS_SAMPLED]  # these lie below any title
    widths = {mark: Counter(len(split_line(row, mark)) for row in rows) for mark in SEPARATORS}
    layout = _with_known_header(lines, known_keys, widths)
    if layout is None or (may_lack_names and rows and _is_title(layout, widths[layout.separator])):
        return _without_known_header(lines, rows, widths)
    return layout


def _is_title(layout: Layout, widths: Counter[int]) -> bool:
    """Tell a title that happens to hold a known word from a header whose rows have lost or gained a cell."""
    labels = layout.header or []
    same_separator = layout.separator != " " and widths.most_common(1)[0][0] > 1
    return not (_fits(labels, widths) or same_separator)


def _fits(labels: list[str], widths: Counter[int]) -> bool:
    """Tell whether some rows are as wide as a header, which may lack a label for an index or for a date's clock."""
    return len(labels) > 1 and widths[len(labels)] + widths[len(labels) + 1] > 0


def _with_known_header(
    lines: list[str], known_keys: set[str], widths: dict[str, Counter[int]]
) -> Layout | None:
    best_layout, best_rank = None, (False, False, False, 0, 0)
    for index, line in enumerate(lines):
        if not _LETTER.search(line):
            continue
        is_comment = COMMENT.match(line) is not None
        for separator in [mark for mark in SEPARATORS if mark in line] + [","] * ("," not in line):
            labels = split_line(line, separator)
            known = sum(key(label) in known_keys or loose_key(label) in known_keys for label in labels)
            fits = _fits(labels, widths[separator])
            if known < (min(2, len(labels)) if is_comment else 1):
                continue
            # The words of long labels may match more names than the whole labels do, so spaces come last.
            # Of equal lines, the first that is no comment wins, or else the last comment.
            rank = (
                fits and separator != " ",
                fits,
                not is_comment and fits,
                known,
                index if is_comment else len(lines),
            )
            if rank > best_rank:
                best_layout, best_rank = Layout(separator, labels, index + 1, names_are_known=True), rank
        if best_rank[:4] >= (True, True, True, 3):
            break
    return best_layout


def _without_known_header(lines: list[str], rows: list[str], widths: dict[str, Counter[int]]) -> Layout:
    separator = next((mark for mark in SEPARATORS if _separates(mark, rows, widths[mark])), ",")
    width = max(widths[separator], key=widths[separator].__getitem__, default=0)
    usual_values = min((_count_values(split_line(row, separator)) for row in rows), default=0)
    header = None  # the last line above the rows that is as wide as they are
    for index, line in enumerate(lines):
        if not data_lines([line]):
            continue
        cells = split_line(line, separator)
        values = _count_values(cells)
        # A row with one damaged cell is still a row, and must not be skipped as a title.
        is_like_the_rows = len(cells) == width and values >= max(1, usual_values)
        if is_like_the_rows or (len(cells) > 1 and values >= len(cells) / 2):
            return Layout(separator, header, index)
        if len(cells) == width and sum(map(bool, cells)) >= min(2, width):
            header = cells
    return Layout(separator, None, len(lines))


def _separates(mark: str, rows: list[str], widths: Counter[int]) -> bool:
    """Tell whether `mark` parts most rows. The commas of "3700,5 1,2" do not, since they leave "5 1" whole."""
    if widths[1] > len(rows) / 2:
        return False
    return mark != "," or not all(re.search(r",\d+ +[-+]?\d+(,|$)", row) for row in rows)


def _count_values(cells: list[str]) -> int:
    """Count the cells that begin as numbers and dates do."""
    return sum(_VALUE.match(cell) is not None for cell in cells)
