"""Read a table from delimited text, Parquet, JSON, ECSV, IPAC, FITS, VOTable or a DataFrame, and find its columns."""

import io
import json
import re
from collections.abc import Collection
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from heliaster.core.files import MAX_FILE_BYTES, PathLike, decode, read_bytes
from heliaster.errors import InputError
from heliaster.tables.choices import Choices
from heliaster.tables.columns import Columns, key
from heliaster.tables.delimited import split_cells
from heliaster.tables.header import find_layout, is_filler, opening_lines
from heliaster.tables.table import Table
from heliaster.tables.writing import OWN_PARQUET
from heliaster.tables.zones import UTC

if TYPE_CHECKING:
    from astropy.table import Table as AstropyTable

TableSource: TypeAlias = PathLike | pd.DataFrame

MAX_CELLS = MAX_FILE_BYTES // 8  # as float64
_JSON_START = re.compile(r'(?:\s*+(?:#|//).*+)*+\s*+(?=\[\s*[{\]\[]|\{\s*["}])')  # after any comments
_HASH_COMMENT = re.compile("\n(#.*)")
_ASTROPY_TEXTS = {
    "ascii.ecsv": re.compile("# %ECSV"),
    # Keywords, then a header between bars over rows that have none.
    "ascii.ipac": re.compile(r"(?:\\.*+\n| *+\n)*+(?:\|.*\| *+\n){1,4}+ [^|\n]++(?:\n|$)"),
}
_UNSUPPORTED_FORMATS = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a spreadsheet workbook or zip file. Save the table as CSV.",
    rb"\x1f\x8b": "gzip data. Add .gz to the end of the file's name, and it will be decompressed.",
    rb"\xfd7zXZ|BZh\d1AY": "compressed with xz or bzip2. Unpack the file first.",
    rb"\x89HDF|CDF[\x01\x02]": "an HDF5 or netCDF file. Save the table as CSV or Parquet.",
    rb"\x80[\x02-\x05]": "a pickle, which is not opened because it could run code. Save the table as CSV or Parquet.",
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Download the data with `git lfs pull`.",
    rb"(?i)\s*<(!doctype html|html)": "a web page, not a table. Download the raw file.",
    rb"\s*<\?xml": "XML, but not a VOTable. Save the table as CSV.",
}


def read_table(
    source: TableSource,
    columns: Columns,
    choices: Choices | None = None,
    *,
    headerless: bool = False,
    numbers: Collection[str] = (),
) -> Table:
    """Read a table from a file or a DataFrame, and rename the known columns to their standard names.

    Names match whatever their case, spacing, punctuation, unit in brackets and time zone. Other columns are kept. In
    a text file, the header is the line with the most known names, so titles and comments above it are skipped.

    Parameters
    ----------
    source
        A DataFrame, or the path of a delimited text, Parquet, JSON, ECSV, IPAC, FITS or VOTable file.
    columns
        The standard name of each column to look for, with its synonyms.
    choices
        The user's own column names, time zone and time format.
    headerless
        Whether a text file may lack a header line. It may always do so if the user chose columns by number.
    numbers
        The columns that are needed only as numbers. Converting them while parsing is faster.
    """
    if isinstance(source, pd.DataFrame):
        named_index = any(name is not None and name not in source for name in source.index.names)
        name = source.attrs.get("name", "the DataFrame")
        return Table.of(name, source.reset_index(drop=not named_index), columns, choices)
    content = read_content(source)
    if isinstance(content, pd.DataFrame):
        return Table.of(str(source), content, columns, choices)
    return parse_table(content, str(source), columns, choices, headerless=headerless, numbers=numbers)


def read_content(path: PathLike, limit: int = MAX_FILE_BYTES) -> pd.DataFrame | str:
    """Return the cells of a Parquet, FITS, VOTable, ECSV or IPAC file, and the text of any other file."""
    name, content = str(path), read_bytes(path, limit)
    if content.startswith(b"PAR1"):
        return _read_parquet(content, name)
    stored = astropy_table_or_text(content, name)
    return stored if isinstance(stored, str) else _cells_of_astropy(stored)


def astropy_table_or_text(content: bytes, name: str) -> "AstropyTable | str":
    """Return the table of a FITS, VOTable, ECSV or IPAC file, with its units, or else the file's text."""
    if content.startswith(b"SIMPLE  ="):
        return _read_with_astropy(
            io.BytesIO(content), name, format="fits", character_as_bytes=False, astropy_native=True
        )
    if b"<VOTABLE" in content[:2000]:
        return _read_with_astropy(
            io.BytesIO(content), name, format="votable", table_id=0, use_names_over_ids=True
        )
    for start, problem in _UNSUPPORTED_FORMATS.items():
        if re.match(start, content):
            raise InputError(f"{name}: this is {problem}")
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if suffix in (".parquet", ".fits", ".fit"):
        raise InputError(
            f"{name}: the content does not begin as a {suffix} file does. Check the file's format, and correct its "
            "extension."
        )
    text = decode(content, name)
    layout = next((layout for layout, start in _ASTROPY_TEXTS.items() if start.match(text)), None)
    return _read_with_astropy(text.split("\n"), name, format=layout, guess=False) if layout else text


def parse_table(
    text: str,
    name: str,
    columns: Columns,
    choices: Choices | None = None,
    *,
    headerless: bool = False,
    numbers: Collection[str] = (),
) -> Table:
    """Parse delimited text or JSON that is already in memory, as `read_table` does. Messages call the table `name`."""
    choices = choices or Choices()
    if start := _JSON_START.match(text):
        cells = _read_json(text[start.end() :].rstrip(), name)
        return replace(Table.of(name, cells, columns, choices), remarks=start[0])

    chosen_names = [chosen for chosen in choices.columns.values() if not chosen.isdecimal()]
    known_names = [*columns, *chain.from_iterable(columns.values()), *chosen_names]
    may_lack_names = headerless or len(chosen_names) < len(choices.columns)
    lines = opening_lines(text)
    layout = find_layout(lines, set(map(key, known_names)) - {""}, may_lack_names=may_lack_names)
    if layout is None:
        opening = next((line for line in lines if not is_filler(line)), "")
        raise InputError(
            f"{name}: the file has no header line with columns such as {', '.join(list(columns)[:5])}. It begins "
            f"{opening[:80]!r}. Add a header, or give each column's name or number with `columns={{ROLE: NAME}}`."
        )
    remarks = lines[: layout.header_line]
    if "#" in text:
        remarks += _HASH_COMMENT.findall(text, len("\n".join(lines[: layout.first_row])))
    table = Table.of(name, split_cells(text, layout, name, numbers), columns, choices)
    return replace(table, remarks="\n".join(remarks), has_header=bool(layout.header))


def _read_parquet(content: bytes, name: str) -> pd.DataFrame:
    try:
        file = parquet.ParquetFile(pa.BufferReader(content))
        if file.metadata.num_rows * file.metadata.num_columns > MAX_CELLS:
            raise InputError(
                f"{name}: the table has more than the limit of {MAX_CELLS:,} cells. Split it into parts."
            )
        # Nullable integers, because float64 would round long identifiers.
        cells = file.read().to_pandas(ignore_metadata=True, types_mapper={pa.int64(): pd.Int64Dtype()}.get)
        cells.attrs = {"timezone": UTC} if OWN_PARQUET in (file.schema_arrow.metadata or {}) else {}
        return cells
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        cause = f"cannot be read ({error})" if content.endswith(b"PAR1") else "is cut off"
        raise InputError(f"{name}: the Parquet file {cause}. Fetch or export it again.") from error


def _read_with_astropy(source: io.BytesIO | list[str], name: str, **options: Any) -> "AstropyTable":
    from astropy.io.fits import VerifyError
    from astropy.table import Table as AstropyTable

    try:
        return AstropyTable.read(source, **options)
    except (OSError, ValueError, TypeError, LookupError, VerifyError) as error:
        cause = str(error).partition("\n")[0][:80]
        raise InputError(f"{name}: the file holds no readable table ({cause}). Export it again.") from error


def _cells_of_astropy(table: "AstropyTable") -> pd.DataFrame:
    """Convert an astropy table to a DataFrame. Columns that hold an array in each row are left out."""
    from astropy.time import Time

    labels = [label for label, column in table.columns.items() if column.ndim == 1]
    cells = table[labels].to_pandas() if labels else pd.DataFrame()
    for label in labels:
        if isinstance(times := table[label], Time):
            cells[label] = cells[label].dt.round("ms")
            # "utc" is astropy's default scale, even for a TAI column such as T_REC, so only other scales are trusted.
            if times.scale != "utc":
                cells[label] = pd.to_datetime(times.utc.datetime64, utc=True).round("ms")
    cells.attrs["remarks"] = "\n".join(map(str, table.meta.get("comments", [])))
    return cells


def _read_json(text: str, name: str) -> pd.DataFrame:
    try:
        is_json_lines = re.match(r"\{.*\}\n\s*\{", text)
        document = "[" + re.sub(r"\}\n\s*(?=\{)", "},\n", text) + "]" if is_json_lines else text
        return _json_cells(json.loads(document), name)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        is_cut_off = not text.endswith(("]", "}")) or error.pos >= len(text)
        if is_cut_off:
            raise InputError(
                f"{name}: the JSON breaks off at line {error.lineno}. Fetch the file again."
            ) from error
        raise InputError(
            f"{name}: line {error.lineno} is not valid JSON ({error.msg}). Correct that line."
        ) from error
    except (KeyError, TypeError, ValueError, IndexError, RecursionError) as error:
        raise InputError(
            f"{name}: the JSON is not a list of records, so it cannot be read as a table. Check the file."
        ) from error


def _json_cells(content: Any, name: str) -> pd.DataFrame:
    """Convert parsed JSON to a table.

    The JSON may be a list of records or of rows, either alone or under the key `result` or `data`. It may also be
    JSOC's list of `keywords`, or any of the layouts that pandas writes.
    """
    if isinstance(content, dict):
        if content.get("status") and not {"result", "data"} & content.keys():
            raise InputError(
                f"{name}: this is an error reply (status {content['status']}), not data. Fetch the data again."
            )
        if "keywords" in content or isinstance(content.get("count"), int):
            return pd.DataFrame({key["name"]: key["values"] for key in content.get("keywords", [])})
        if "columns" in content:
            return pd.DataFrame(content["data"], columns=content["columns"], dtype=object)
        if not {"result", "data"} & content.keys():
            cells = pd.DataFrame(content, dtype=object)
            return cells.T if all(map(str.isdecimal, content)) else cells
        content = content.get("result", content.get("data"))
    if content and isinstance(content[0], list):
        return pd.DataFrame(content[1:], columns=content[0], dtype=object)
    return pd.DataFrame([dict(record) for record in content], dtype=object)
