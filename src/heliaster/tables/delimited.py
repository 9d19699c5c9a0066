"""Split delimited text into cells, wherever its header is and whatever stands between them."""

import csv
import re
from collections import Counter
from functools import partial
from itertools import pairwise

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from heliaster.core.parallel import in_threads
from heliaster.errors import InputError
from heliaster.tables.choices import Choices
from heliaster.tables.columns import Columns, key, known_keys, loose_key, numbered_labels
from heliaster.tables.zones import comment_zone, is_zone

_SEPARATORS = ",;\t| "
_COMMENT = re.compile(r"[ \t]*(?:#+|%+|//|!)")
_HEADER_SEARCH_LINES, _MOST_COMMENT_LINES = 100, 2000
_PIECE_CHARACTERS = 2**21
_DATE_AND_CLOCK = r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})\t(\d\d?:\d\d)"
_UNIT = re.compile(r"(?<=\w) [(\[][A-Za-z+][^()\[\]]{0,40}[)\]]")
_TIME_NAME = re.compile(r"(?i)time|date|start|begin|peak|stop|end|t_rec")
_TIME_CELL = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d|\d\d?:\d\d|(19|20)\d{6}")


def split_cells(text: str, name: str, columns: Columns, choices: Choices) -> pd.DataFrame:
    """Return the rows below the header as text, without blank rows, comments and repeated headers.

    A row of units joins the header. A zone that the lines above it state is kept in `attrs`.
    """
    lines = _opening_lines(text)
    if found := _find_header(lines, columns, choices):
        index, separator = found
        header = _split(lines[index], separator)
    else:
        index, separator, header = _numbered_header(lines, name, columns, choices)
    body, separator = _tidy(text[sum(len(line) + 1 for line in lines[: index + 1]) :], separator, len(header))
    labels = _aligned(header, _first_rows(body, separator))
    cells = _parse(body, separator, len(labels), name)
    fillers = _fillers(cells, labels)
    cells = cells.drop(fillers) if len(fillers) else cells
    if units := _units(cells):
        cells, labels = (
            cells.iloc[1:],
            [f"{label} {unit}".strip() for label, unit in zip(labels, units, strict=True)],
        )
    cells = cells.set_axis(labels, axis=1)
    if zone := comment_zone("\n".join(lines[: max(index, 0)])):
        cells.attrs["zone"] = zone
    return cells


def _units(cells: pd.DataFrame) -> list[str]:
    """Return the first row in brackets, if it holds only units and zones."""
    if cells.empty or re.match(r"\s*\d", cells.iat[0, 0]):
        return []
    units = [f"({cell})" if is_zone(cell) else cell for cell in map(str.strip, cells.iloc[0])]
    return units if all(re.fullmatch(r"([(\[][^\d].*[)\]])?", unit) for unit in units) else []


def _fillers(cells: pd.DataFrame, labels: list[str]) -> pd.Index:
    """Return the rows that are blank, rules, comments or the header again."""
    # Only rows whose first cell gives them away are looked at whole.
    first = cells["0"].str.strip()
    first = first[
        first.isin(["", labels[0].strip()]) | first.str.startswith(("--", "=", ":", "#")) | (first == "-")
    ]
    if first.empty:
        return first.index
    rows = cells.loc[first.index]
    joined = sum((rows[column] for column in rows.columns[1:]), rows["0"]).str.replace(" ", "")
    filler = joined.str.fullmatch(r"|[-=:]*(--|==)[-=:]*") | (joined == "".join(labels).replace(" ", ""))
    return first.index[filler | (first == "#") | first.str.match(r"#\s")]


def _opening_lines(text: str) -> list[str]:
    preamble = re.match(rf"(?:(?:{_COMMENT.pattern}.*+)?\n){{0,{_MOST_COMMENT_LINES}}}+", text)
    assert preamble is not None
    count = preamble[0].count("\n") + _HEADER_SEARCH_LINES
    opening = re.match(rf"(?:.*+\n?){{0,{count}}}+", text)
    assert opening is not None
    return opening[0].split("\n")


def _split(line: str, separator: str) -> list[str]:
    # Astropy and others write "# name" for a header, and some lists call their first column "#".
    if (mark := _COMMENT.match(line)) and not line[mark.end() :].startswith(tuple(",;|")):
        line = line[mark.end() :].lstrip(" ")
    line = line.replace("\0", "")[: csv.field_size_limit()]
    if separator == " ":
        # A unit or zone in brackets belongs to the name before it.
        line = line.replace("\t", " ").strip()
        line = _UNIT.sub(lambda unit: unit[0].replace(" ", "\N{NO-BREAK SPACE}"), line)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _find_header(lines: list[str], columns: Columns, choices: Choices) -> tuple[int, str] | None:
    """Return the index and separator of the line that is as wide as the rows and names the most known columns."""
    known, scores = known_keys(columns, choices), {}
    rows = [line for line in lines if line.strip() and not _COMMENT.match(line)]
    rows = rows[len(rows) // 2 :][:9]
    widths = {mark: Counter(len(_split(row, mark)) for row in rows) for mark in _SEPARATORS}
    for index, line in enumerate(lines):
        for mark in _SEPARATORS:
            if mark in line or (mark == "," and line):
                labels = _split(line, mark)
                matches = len(known.intersection([*map(key, labels), *map(loose_key, labels)]))
                fits = any(widths[mark][len(labels) + extra] for extra in (0, 1))
                # The words of a long label may match more names than whole labels do.
                parted = mark != " " and mark in line
                scores[index, mark] = (matches > 0, fits and parted, fits and mark in line, matches, parted)
        best = max(scores.get((index, mark), ()) for mark in _SEPARATORS)
        if best >= (True, True, True, 3) and not _COMMENT.match(line):
            break
    # A comment that lists the columns gives way to a header below it.
    place = max(
        scores,
        key=lambda at: (scores[at], at[0] if _COMMENT.match(lines[at[0]]) else len(lines)),
        default=None,
    )
    return place if place is not None and scores[place][0] else None


def _numbered_header(
    lines: list[str], name: str, columns: Columns, choices: Choices
) -> tuple[int, str, list[str]]:
    """Make up the header of a table that has none, from the columns that the user chose by number."""
    start = next((index for index, line in enumerate(lines) if line.strip() and not _COMMENT.match(line)), 0)
    separator = next((mark for mark in "\t;|," if mark in lines[start]), " ")
    if (header := numbered_labels(len(_split(lines[start], separator)), choices)) is None:
        raise InputError(
            f"{name}: no header line with columns such as {', '.join(list(columns)[:5])}; it begins "
            f"{lines[start][:80]!r}. Add one, or give each column's name or number with `columns={{ROLE: NAME}}`."
        )
    return start - 1, separator, header


def _tidy(body: str, separator: str, width: int) -> tuple[str, str]:
    """Return the rows with one character between cells, and that character."""
    if separator != " ":
        return body.replace(f'{separator} "', f'{separator}"') if '"' in body else body, separator
    body = re.sub(r"(?m)^[ \t]+|[ \t]+$", "", body)
    if '"' in body:
        body = re.sub(r'("[^"\n]*")|[ \t]+', lambda found: found[1] or "\t", body)
    else:
        body = re.sub(r"[ \t]+", "\t", body)
    rows = _first_rows(body, "\t")
    if rows and len(rows[0]) > width:
        body = re.sub(_DATE_AND_CLOCK, r"\1 \2", body)
    return body, "\t"


def _first_rows(body: str, separator: str) -> list[list[str]]:
    lines = [line for line in _opening_lines(body) if line.strip(_SEPARATORS) and not _COMMENT.match(line)]
    return [_split(line, separator) for line in lines[:20]]


def _aligned(header: list[str], rows: list[list[str]]) -> list[str]:
    """Add a blank label for an index column that has none, or for separators that end the rows alone."""
    if not rows:
        return header
    extra = len(rows[0]) - len(header)
    while extra < 0 and len(header) > 1 and not header[-1].strip():
        header, extra = header[:-1], extra + 1
    if extra <= 0:
        return header
    rows = [row for row in rows if len(row) == len(rows[0])]
    at_end, in_front = header + [""] * extra, ["", *header] + [""] * (extra - 1)

    def times_in_place(labels: list[str]) -> int:
        return sum(
            bool(_TIME_NAME.search(label) and _TIME_CELL.match(cell.strip()))
            for label, cell in zip(labels, rows[0], strict=True)
        )

    gain = times_in_place(in_front) - times_in_place(at_end)
    firsts = [row[0].strip() for row in rows]
    if not any(any(row[len(header) :]) for row in rows):
        counted = len(rows) > 2 and firsts == list(map(str, range(len(rows))))
        return in_front if gain > 0 or (gain == 0 and counted) else at_end
    indexed = gain > 0 or (gain == 0 and all(map(str.isdecimal, firsts)))
    return in_front if indexed and extra == 1 else header


def _parse(body: str, separator: str, width: int, name: str) -> pd.DataFrame:
    """Read runs of rows side by side, unless a quoted cell might hold the line end between two.

    Arrow's own threads would meet the bad rows in no fixed order.
    """
    ends, quoted = [0], '"' in body
    while not quoted and (end := body.find("\n", ends[-1] + _PIECE_CHARACTERS)) > 0:
        ends.append(end + 1)
    pieces = (body[start:stop] for start, stop in pairwise([*ends, len(body)]))
    read = partial(_parse_rows, separator=separator, width=width, name=name, body=body)
    return pa.concat_tables(in_threads(read, pieces, min(len(ends), pa.cpu_count()))).to_pandas()


def _parse_rows(piece: str, separator: str, width: int, name: str, body: str) -> pa.Table:
    places = [str(place) for place in range(width)]
    misfits: list[arrow_csv.InvalidRow] = []

    def judge(row: arrow_csv.InvalidRow) -> str:
        if not row.text.strip(_SEPARATORS + "-=+`") or _COMMENT.match(row.text):
            return "skip"
        misfits.append(row)
        return "error"

    try:
        return arrow_csv.read_csv(
            pa.BufferReader((piece if piece.endswith("\n") else piece + "\n").encode()),
            arrow_csv.ReadOptions(column_names=places, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values='"' in piece, invalid_row_handler=judge
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(places, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        if not misfits:
            raise InputError(
                f"{name}: a quotation mark is never closed, or a row is over 1 MiB long."
            ) from error
        text, count = misfits[0].text, misfits[0].actual_columns
        if count > width:
            cause = "If a cell holds the separator, put it in quotes."
        elif body.endswith(text):
            cause = "It is the last, so the file seems cut off."
        else:
            cause = "Give it an empty cell or NaN for each missing value."
        problem = f"the row {text[:50]!r} has {count} cells, and the header {width}"
        raise InputError(f"{name}: {problem}. {cause}") from error
