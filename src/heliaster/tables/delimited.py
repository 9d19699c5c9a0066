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
from heliaster.tables.header import Layout, is_filler, opening_lines, split_line
from heliaster.tables.spelling import decimal_mark

_BYTES_WORTH_THREADS = 2**21
_ROWS_SAMPLED, _OPENING_BYTES = 20, 2**18
_NULLS = ["", "NA", "N/A", "null", "MISSING"]
_DATE_AND_CLOCK = rb"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})\t(\d\d?:\d\d)"


def split_cells(text: str, layout: Layout, name: str, numbers: Collection[str] = ()) -> pd.DataFrame:
    """Return the rows below the header as a table of text, without blank rows, rules, comments and repeated headers.

    With no header, the columns are labelled "1", "2" and so on. A column whose name is in `numbers` is returned as
    float64 if all its cells are plain numbers. The decimal mark of the first rows is in `attrs["decimal_mark"]`.
    """
    content, separator = _evenly_separated(text, layout)
    rows = _first_rows(content, separator)
    if not layout.header:
        labels = [str(number) for number in range(1, len(rows[0]) + 1)]
    else:
        if layout.separator == " " and rows and len(rows[0]) > len(layout.header):
            # A date and its time of day share one header, but the space between them was taken for a separator.
            content = memoryview(re.sub(_DATE_AND_CLOCK, rb"\1 \2", bytes(content)))
            rows = _first_rows(content, separator)
        labels = _as_wide_as_rows(layout.header, rows)

    mark = decimal_mark(chain(*rows))
    number_keys = set(map(key, numbers)) if mark else set()
    types = [pa.float64() if loose_key(label) in number_keys else pa.large_string() for label in labels]
    options = csv.ParseOptions(delimiter=separator, newlines_in_values='"' in text)
    try:
        cells = _parse(content, options, types, mark or ".")
    except pa.ArrowInvalid:
        cells = _parse_as_text(bytes(content), separator, len(labels), name)
    fillers = _filler_rows(cells, labels)
    if len(fillers):
        cells = cells.drop(fillers)
    cells.attrs["decimal_mark"] = mark
    return cells.set_axis(labels, axis=1)


def _evenly_separated(text: str, layout: Layout) -> tuple[memoryview, str]:
    """Return the rows as UTF-8 with exactly one character between cells, and that character."""
    separator = layout.separator
    if separator != " " and f"{separator} " in text[:_OPENING_BYTES]:
        # Arrow sees a quotation mark only at the very start of a cell.
        text = text.replace(f'{separator} "', f'{separator}"')
    lines_above = opening_lines(text)[: layout.first_row]
    bytes_above = sum(len(line.encode()) + 1 for line in lines_above)
    rows = memoryview(text.encode())[bytes_above:]
    if separator != " ":
        return rows, separator
    characters = np.frombuffer(bytearray(b"\n") + rows + b"\n", np.uint8)
    blank = (characters == ord(" ")) | (characters == ord("\t"))
    if '"' in text:
        inside_quotes = np.logical_xor.accumulate(characters == ord('"'))
        blank &= ~inside_quotes
    characters[blank] = ord("\t")
    # Keep the first blank of each run, unless it begins or ends a line.
    follows_blank_or_newline = np.roll(blank | (characters == ord("\n")), 1)
    characters = characters[~(blank & follows_blank_or_newline)]
    return memoryview(characters.tobytes().replace(b"\t\n", b"\n")), "\t"


def _first_rows(content: memoryview, separator: str) -> list[list[str]]:
    """Return the cells of the first few data rows."""
    lines = opening_lines(str(content[:_OPENING_BYTES], "utf-8", "ignore"))
    rows = [line for line in lines if not is_filler(line)]
    return [split_line(row, separator) for row in rows[:_ROWS_SAMPLED]]


def _as_wide_as_rows(header: list[str], rows: list[list[str]]) -> list[str]:
    """Pad or trim the header to the width of the rows.

    Rows are wider than their header if they end in a separator, or begin with an index that R or pandas saved.
    """
    width = len(rows[0]) if rows else len(header)
    if width <= len(header):
        return header if any(map(str.strip, header[width:])) else header[:width]
    blanks = [""] * (width - len(header))
    if not any(any(row[len(header) :]) for row in rows):
        # The last cells may be empty by chance, but only an index begins with 0.
        return ["", *header, *blanks[1:]] if rows[0][0] == "0" else header + blanks
    has_index = len(blanks) == 1 and all(row[0].strip().isdecimal() for row in rows)
    return ["", *header] if has_index else header


def _parse(
    content: bytes | memoryview, options: csv.ParseOptions, types: list[pa.DataType], mark: str = "."
) -> pd.DataFrame:
    """Parse the rows into columns of the given `types`, labelled "0", "1" and so on. `mark` is the decimal mark."""
    column_types = {str(position): kind for position, kind in enumerate(types)}
    # With threads, a handler would not meet the bad rows in their order.
    use_threads = len(content) > _BYTES_WORTH_THREADS and options.invalid_row_handler is None
    return csv.read_csv(
        pa.BufferReader(content),
        csv.ReadOptions(column_names=list(column_types), use_threads=use_threads),
        options,
        csv.ConvertOptions(
            column_types=column_types, decimal_point=mark, null_values=_NULLS, check_utf8=False
        ),
    ).to_pandas(split_blocks=True)


def _parse_as_text(content: bytes, separator: str, width: int, name: str) -> pd.DataFrame:
    """Parse the rows as text. A row without `width` cells is skipped if it is a comment or rule, and else refused."""
    invalid_rows: list[csv.InvalidRow] = []

    def skip_or_stop(row: csv.InvalidRow) -> str:
        if is_filler(row.text):
            return "skip"
        invalid_rows.append(row)
        return "error"

    options = csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=skip_or_stop)
    try:
        return _parse(content + b"\n", options, [pa.large_string()] * width)
    except pa.ArrowInvalid as error:
        raise InputError(f"{name}: {_why_unreadable(invalid_rows, content)}") from error


def _why_unreadable(invalid_rows: list[csv.InvalidRow], content: bytes) -> str:
    if not invalid_rows:
        return (
            "a quotation mark is never closed, or a row is over 1 MiB long. Check the file's quotation marks."
        )
    row = invalid_rows[0]
    if row.actual_columns > row.expected_columns:
        advice = "If a cell holds the separator, put that cell in quotes."
    elif content.rstrip().endswith(row.text.encode()):
        advice = "This is the last row, so the file seems cut off. Fetch or export the file again."
    else:
        advice = "Give the row an empty cell or NaN for each missing value."
    widths = f"has {row.actual_columns} cells, but the header has {row.expected_columns}"
    return f"the row {row.text[:50]!r} {widths}. {advice}"


def _filler_rows(cells: pd.DataFrame, labels: list[str]) -> pd.Index:
    """Return the index of the rows that hold no data: blank rows, rules of dashes, comments and repeated headers."""
    # For speed, only the rows whose first cell does not begin with a digit are examined. In ASCII, ":" follows "9".
    first = cells["0"]
    is_suspect = first.isna() if first.dtype == float else (first < "0") | (first >= ":")
    first = first[is_suspect].astype("str").fillna("").str.strip()
    first = first[first.isin(["", "-", labels[0].strip()]) | first.str.match(r"--|[=:#]")]
    if first.empty:
        return first.index
    rows = cells.loc[first.index].astype("str").fillna("")
    joined = sum((rows[column] for column in rows.columns[1:]), rows["0"]).str.replace(" ", "")
    is_blank_or_rule = joined.str.fullmatch("[-=:]*")
    is_header = (joined == "".join(labels).replace(" ", "")) & (not labels[-1].isdecimal())
    is_comment = first.str.match(r"#(\s|$)")
    return first.index[is_blank_or_rule | is_header | is_comment]
