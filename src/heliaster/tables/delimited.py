"""Split delimited text into cells, with Arrow's parser."""

import re
from collections.abc import Collection
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from heliaster.errors import InputError
from heliaster.tables.columns import key, loose_key
from heliaster.tables.header import COMMENT, SEPARATORS, Layout, data_lines, opening_lines, split_line
from heliaster.tables.spelling import decimal_mark
from heliaster.tables.zones import header_zone

_BYTES_WORTH_THREADS = 2**21
_ROWS_SAMPLED, _OPENING_BYTES = 20, 2**18
_NULLS = ["", "NA", "N/A", "null", "MISSING"]
_DATE_AND_CLOCK = rb"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})\t(\d\d?:\d\d)"
_NUMBER_OR_TIME = r"[-+.]?\d[-+\d.,:/ eET]*"
_TIME_LABEL = re.compile(r"(?i)(?<![a-z])(time|date|start|begin|peak|stop|end|t_rec)(?![a-z])")
_TIME_CELL = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d|\d\d?:\d\d|(19|20)\d{6}")


def split_cells(text: str, layout: Layout, name: str, numbers: Collection[str] = ()) -> pd.DataFrame:
    """Return the cells below the header as text, without blank rows, rules, comments and repeated headers.

    A row of units joins the header. With no header, the columns are labelled "1", "2" and so on.
    The columns that are called one of `numbers` come as float64, if all their cells are plain numbers.
    """
    content, separator = _evenly_separated(text, layout)
    first_rows = _first_rows(content, separator)
    if layout.header is None:
        labels = [str(number) for number in range(1, len(first_rows[0]) + 1)]
    else:
        if layout.separator == " " and first_rows and len(first_rows[0]) > len(layout.header):
            content = memoryview(re.sub(_DATE_AND_CLOCK, rb"\1 \2", bytes(content)))
            first_rows = _first_rows(content, separator)
        labels = _aligned(layout.header, first_rows)
    number_keys = set(map(key, numbers))
    # The first column stays text, because it shows which rows are fillers.
    number_places = [place for place, label in enumerate(labels) if place and loose_key(label) in number_keys]
    mark = decimal_mark(pd.Series(list(chain(*first_rows)), dtype="str")) if number_places else None
    options = csv.ParseOptions(delimiter=separator, newlines_in_values='"' in text)
    cells = _parse_regular(content, options, len(labels), number_places if mark else [], mark or ".")
    if cells is None:
        cells = _parse_irregular(bytes(content), separator, len(labels), name)
    if len(fillers := _filler_rows(cells, labels)):
        cells = cells.drop(fillers)
    if units := _units(cells):
        cells = cells.iloc[1:]
        labels = [f"{label} {unit}".strip() for label, unit in zip(labels, units, strict=True)]
    cells.attrs["decimal_mark"] = mark
    return cells.set_axis(labels, axis=1)


def _evenly_separated(text: str, layout: Layout) -> tuple[memoryview, str]:
    """Return the rows as UTF-8 with exactly one character between cells, and that character."""
    separator = layout.separator
    if separator != " " and f"{separator} " in text[:_OPENING_BYTES]:
        text = text.replace(
            f'{separator} "', f'{separator}"'
        )  # Arrow sees a quote only at a cell's very start
    above = opening_lines(text)[: layout.first_row]
    # A view, because a copy of a large table takes a tenth of the time that parsing does.
    rows = memoryview(text.encode())[sum(len(line.encode()) + 1 for line in above) :]
    if separator != " ":
        return rows, separator
    characters = np.frombuffer(bytearray(b"\n") + rows + b"\n", np.uint8)
    blank = (characters == ord(" ")) | (characters == ord("\t"))
    if '"' in text:
        blank &= ~np.logical_xor.accumulate(characters == ord('"'))
    characters[blank] = ord("\t")
    # Keep the first blank of each run, unless it begins or ends a line.
    characters = characters[~(blank & np.roll(blank | (characters == ord("\n")), 1))]
    return memoryview(characters.tobytes().replace(b"\t\n", b"\n")), "\t"


def _first_rows(content: memoryview, separator: str) -> list[list[str]]:
    lines = data_lines(opening_lines(str(content[:_OPENING_BYTES], "utf-8", "ignore")))
    return [split_line(line, separator) for line in lines[:_ROWS_SAMPLED]]


def _aligned(header: list[str], rows: list[list[str]]) -> list[str]:
    """Make the header as wide as the rows, if they begin with an index or end in separators that it lacks."""
    width = len(rows[0]) if rows else len(header)
    if width <= len(header):
        return header if any(map(str.strip, header[width:])) else header[:width]
    rows = [row for row in rows if len(row) == width]
    padded = header + [""] * (width - len(header))
    indexed = ["", *padded[:-1]]
    first_cells = [row[0].strip() for row in rows]
    ends_empty = not any(any(row[len(header) :]) for row in rows)
    # Times settle it, by standing under their own labels in only one of the two alignments.
    if gain := _times_in_place(indexed, rows[0]) - _times_in_place(padded, rows[0]):
        has_index = gain > 0
    elif ends_empty:
        has_index = len(rows) > 2 and first_cells == [str(number) for number in range(len(rows))]
    else:
        has_index = all(map(str.isdecimal, first_cells))
    if has_index and (ends_empty or width == len(header) + 1):
        return indexed
    return padded if ends_empty else header


def _times_in_place(labels: list[str], row: list[str]) -> int:
    pairs = zip(labels, row, strict=True)
    return sum(bool(_TIME_LABEL.search(label) and _TIME_CELL.match(cell.strip())) for label, cell in pairs)


def _parse_regular(
    content: memoryview, options: csv.ParseOptions, width: int, number_places: list[int], mark: str
) -> pd.DataFrame | None:
    """Parse on all cores. Return None if a row has another width, or a cell in `number_places` is no number."""
    types = {
        str(place): pa.float64() if place in number_places else pa.large_string() for place in range(width)
    }
    try:
        return csv.read_csv(
            pa.BufferReader(content),
            csv.ReadOptions(column_names=list(types), use_threads=len(content) > _BYTES_WORTH_THREADS),
            options,
            csv.ConvertOptions(column_types=types, decimal_point=mark, null_values=_NULLS, check_utf8=False),
        ).to_pandas()
    except pa.ArrowInvalid:
        return None


def _parse_irregular(content: bytes, separator: str, width: int, name: str) -> pd.DataFrame:
    """Parse all cells as text and in order, so as to skip comments and rules, and to name the first bad row."""
    types = {str(place): pa.large_string() for place in range(width)}
    misfits: list[csv.InvalidRow] = []

    def skip_or_stop(row: csv.InvalidRow) -> str:
        if not row.text.strip(SEPARATORS + "-=+`") or COMMENT.match(row.text):
            return "skip"
        misfits.append(row)
        return "error"

    try:
        return csv.read_csv(
            pa.BufferReader(content + b"\n"),
            csv.ReadOptions(column_names=list(types), use_threads=False),
            csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=skip_or_stop),
            csv.ConvertOptions(column_types=types),
        ).to_pandas()
    except pa.ArrowInvalid as error:
        raise InputError(f"{name}: {_why_unreadable(misfits, content)}") from error


def _why_unreadable(misfits: list[csv.InvalidRow], content: bytes) -> str:
    if not misfits:
        return "a quotation mark is never closed, or a row is over 1 MiB long."
    row = misfits[0]
    if row.actual_columns > row.expected_columns:
        advice = "If a cell holds the separator, put it in quotes."
    elif content.rstrip().endswith(row.text.encode()):
        advice = "It is the last, so the file seems cut off."
    else:
        advice = "Give it an empty cell or NaN for each missing value."
    return f"the row {row.text[:50]!r} has {row.actual_columns} cells, and the header {row.expected_columns}. {advice}"


def _filler_rows(cells: pd.DataFrame, labels: list[str]) -> pd.Index:
    """Return the rows that are blank, rules, comments or the header again."""
    # For speed, a row is looked at whole only if its first cell gives it away.
    first = cells["0"]
    first = first[(first < "0") | (first >= ":")].str.strip()  # leaves out those that begin with a digit
    first = first[first.isin(["", "-", labels[0].strip()]) | first.str.match(r"--|[=:#]")]
    if first.empty:
        return first.index
    rows = cells.loc[first.index].astype("str").fillna("")
    joined = sum((rows[column] for column in rows.columns[1:]), rows["0"]).str.replace(" ", "")
    is_blank_or_rule = joined.str.fullmatch(r"|[-=:]*(--|==)[-=:]*")
    is_header = (joined == "".join(labels).replace(" ", "")) & (not labels[-1].isdecimal())
    is_comment = first.str.match(r"#(\s|$)")
    return first.index[is_blank_or_rule | is_header | is_comment]


def _units(cells: pd.DataFrame) -> list[str]:
    """Return the cells of the first row in brackets, if they are units.

    They are units if each is in brackets, a time zone or empty, or if they are words above a row of only numbers.
    """
    if cells.empty or re.match(r"\s*\d", cells.iat[0, 0]):
        return []
    row, *below = cells.head(2).astype("str").fillna("").map(str.strip).replace("-", "").to_numpy().tolist()
    bracketed = [not cell or re.fullmatch(r"[(\[]\D.*[)\]]", cell) is not None for cell in row]
    are_units = all(ready or header_zone(f"({cell})") for cell, ready in zip(row, bracketed, strict=True))
    if below and not any(re.fullmatch(rf"(?i){_NUMBER_OR_TIME}|nan", cell) for cell in row):
        are_units |= all(re.fullmatch(_NUMBER_OR_TIME, cell) for cell in below[0])
    units = [cell if ready else f"({cell})" for cell, ready in zip(row, bracketed, strict=True)]
    return units if are_units else []
