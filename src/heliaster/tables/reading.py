"""Read a table from delimited text, Parquet, JSON, ECSV, FITS or a DataFrame, and find its columns."""

import csv
import io
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv
from pyarrow import parquet

from heliaster.core.files import MAX_FILE_BYTES, PathLike, decode, read_bytes
from heliaster.errors import InputError
from heliaster.tables.table import Table

TableSource: TypeAlias = PathLike | pd.DataFrame
Columns: TypeAlias = Mapping[str, Sequence[str]]
"""The standard name of each column that a reader knows, with its other names in order of preference."""

MAX_CELLS = MAX_FILE_BYTES // 8  # as float64
_SEPARATORS = ",;\t| "
_HEADER_SEARCH_LINES = 100
_JSON_START = re.compile(r'(?:\s*+(?:#|//).*+)*+\s*+(?=\[\s*[{\]]|\{\s*["}])')  # after any comments


def read_table(source: TableSource, columns: Columns) -> Table:
    """Read a table and give the `columns` that it has their standard names. Other columns are kept.

    Names match whatever their case, spacing, punctuation and bracketed units. In text, the header is the
    line that names the most known columns, so titles and comments above it do no harm.
    """
    if isinstance(source, pd.DataFrame):
        named_index = any(name is not None and name not in source for name in source.index.names)
        name = source.attrs.get("name", "the DataFrame")
        return _standardise(name, source.reset_index(drop=not named_index), columns)
    name, content = str(source), read_bytes(source)
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if content.startswith(b"PAR1") or suffix == ".parquet":
        return _standardise(name, _parquet(content, name), columns)
    if suffix in (".fits", ".fit", ".ecsv"):
        return _standardise(name, _astropy(content, name, suffix), columns)
    if content.startswith(b"PK\x03\x04"):
        raise InputError(f"{name}: a workbook or zip file. Save the table as CSV.")
    text = decode(content, name)
    del content  # a large file should not be held twice
    return parse_table(text, name, columns)


def parse_table(text: str, name: str, columns: Columns) -> Table:
    """Do what `read_table` does, for delimited text or JSON that is already in memory."""
    if start := _JSON_START.match(text):
        return _standardise(name, _json(text[start.end() :], name), columns)
    return _standardise(name, _delimited(text, name, columns), columns)


def _key(name: object) -> str:
    return re.sub(r"\s+[(\[].*[)\]]\s*$|[\W_]", "", str(name)).casefold()


def _standardise(name: str, frame: pd.DataFrame, columns: Columns) -> Table:
    labels = [str(label).strip() for label in frame.columns]
    keys = [_key(label) for label in labels]
    for standard, others in columns.items():
        key = next((key for key in map(_key, (standard, *others)) if key in keys), None)
        places = [place for place, candidate in enumerate(keys) if candidate == key]
        if any(not frame.iloc[:, place].equals(frame.iloc[:, places[0]]) for place in places[1:]):
            raise InputError(f"{name}: two different columns are called {standard}. Remove one.")
        for place in places:
            labels[place] = standard
    frame = frame.set_axis(labels, axis=1)
    return Table(name, frame.loc[:, ~frame.columns.duplicated()].reset_index(drop=True))


def _parquet(content: bytes, name: str) -> pd.DataFrame:
    try:
        file = parquet.ParquetFile(pa.BufferReader(content))
        if file.metadata.num_rows * file.metadata.num_columns > MAX_CELLS:
            raise InputError(f"{name}: more than the limit of {MAX_CELLS:,} cells. Split it into parts.")
        # Nullable integers, because float64 would round long identifiers.
        return file.read().to_pandas(ignore_metadata=True, types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{name}: the Parquet file is damaged or cut off. Fetch it again.") from error


def _astropy(content: bytes, name: str, suffix: str) -> pd.DataFrame:
    from astropy.io.fits import VerifyError
    from astropy.table import Table as AstropyTable

    try:
        if suffix == ".ecsv":
            return AstropyTable.read(decode(content, name).split("\n"), format="ascii.ecsv").to_pandas()
        table = AstropyTable.read(io.BytesIO(content), format="fits", character_as_bytes=False)
        return table.to_pandas()
    except (OSError, ValueError, TypeError, KeyError, VerifyError) as error:
        raise InputError(f"{name}: holds no readable table. Export it again.") from error


def _json(text: str, name: str) -> pd.DataFrame:
    """Read a list of records, alone or as HEK's `result`, or the `keywords` of a JSOC reply."""
    try:
        content = json.loads(text)
        if isinstance(content, dict):
            if content.get("status"):
                raise InputError(f"{name}: an error reply (status {content['status']}). Fetch it again.")
            if "keywords" in content or "count" in content:
                return pd.DataFrame({key["name"]: key["values"] for key in content.get("keywords", [])})
            content = content["result"]
        return pd.DataFrame([dict(record) for record in content], dtype=object)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(f"{name}: the JSON breaks off at line {error.lineno}. Fetch it again.") from error
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{name}: the JSON is not a list of records. Check the file.") from error


def _split(line: str, separator: str) -> list[str]:
    line = line.lstrip("#").replace("\0", "")[: csv.field_size_limit()]
    if separator == " ":
        return line.split()
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _find_header(lines: list[str], name: str, columns: Columns) -> tuple[int, str]:
    """Return the header's line index and the separator."""
    known = {_key(label) for standard, others in columns.items() for label in (standard, *others)}
    matches = {
        (index, separator): len(known.intersection(map(_key, _split(line, separator))))
        for separator in _SEPARATORS
        for index, line in enumerate(lines)
    }
    index, separator = max(matches, key=lambda place: (matches[place], place[1] in lines[place[0]]))
    if not matches[index, separator]:
        expected = ", ".join(list(columns)[:8])
        raise InputError(f"{name}: no header line with columns such as {expected}. Check the file.")
    # The words of a long label may match more names than whole labels do.
    marks = [mark for mark in _SEPARATORS if matches[index, mark] and mark in lines[index]]
    return index, marks[0] if separator == " " and marks else separator


def _header_and_body(text: str, name: str, columns: Columns) -> tuple[list[str], bytes, str]:
    """Return the labels, the rows below them in UTF-8, and the one character between cells."""
    lines = text.split("\n", _HEADER_SEARCH_LINES)[:_HEADER_SEARCH_LINES]
    index, separator = _find_header(lines, name, columns)
    header, body = _split(lines[index], separator), text[sum(len(line) + 1 for line in lines[: index + 1]) :]
    body += "\n"
    if separator == " ":
        body, separator = re.sub(r"(?m)^[ \t]+|[ \t]+$", "", body), "\t"
        body = re.sub(r"[ \t]+", "\t", body)
    elif f'{separator} "' in body:
        body = body.replace(f'{separator} "', f'{separator}"')
    # Some programs end every row with a separator, but not the header.
    first_row = _split(body[: csv.field_size_limit()].lstrip("\n").partition("\n")[0], separator)
    if not any(first_row[len(header) :]):
        header += first_row[len(header) :]
    return header, body.encode(), separator


def _delimited(text: str, name: str, columns: Columns) -> pd.DataFrame:
    header, body, separator = _header_and_body(text, name, columns)
    places = [str(place) for place in range(len(header))]
    misfits: list[arrow_csv.InvalidRow] = []

    def judge(row: arrow_csv.InvalidRow) -> str:
        if not row.text.strip(_SEPARATORS) or row.text.startswith("#"):
            return "skip"
        misfits.append(row)
        return "error"

    try:
        cells = arrow_csv.read_csv(
            pa.BufferReader(body),
            arrow_csv.ReadOptions(column_names=places, use_threads=False),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=judge),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(places, pa.large_string())),
        ).to_pandas()
    except pa.ArrowInvalid as error:
        place = "a row"
        if misfits:
            row = misfits[0]
            place = f"the row {row.text[:50]!r} has {row.actual_columns} cells, not {len(header)}, so it"
        raise InputError(f"{name}: {place} is cut off or malformed. Mend it or export again.") from error
    first = cells["0"].str.strip()
    # Only rows whose first cell gives them away are looked at whole.
    suspects = cells[(first == "") | (first == header[0].strip())].apply(lambda column: column.str.strip())
    filler = (suspects == "").all(axis=1) | (suspects == [label.strip() for label in header]).all(axis=1)
    comments = cells.index[first.str.startswith("# ")]
    unwanted = suspects.index[filler].union(comments)
    return (cells.drop(unwanted) if len(unwanted) else cells).set_axis(header, axis=1)
