"""Helpers that all flare readers share, for inputs given as files, folders, tar archives or DataFrames."""

import io
import lzma
import os
import tarfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from heliaster.core.files import MAX_FILE_BYTES, TABLE_SUFFIXES, decode, read_bytes, walk
from heliaster.core.progress import input_notes
from heliaster.core.wording import counted
from heliaster.errors import InputError, warn
from heliaster.tables import Table, TableSource, cell_text, choice, read_content

Sources: TypeAlias = TableSource | Sequence[TableSource]
"""One input table or a list of them. Each is a path to a file or a folder, or a DataFrame."""

_CELLS_INSPECTED = 300


def each_source(sources: Sources, suffixes: tuple[str, ...] = TABLE_SUFFIXES) -> list[Path | pd.DataFrame]:
    """List the inputs, with each folder replaced by the data files in it. A file given twice counts once."""
    found: list[Path | pd.DataFrame] = []
    for source in [sources] if isinstance(sources, str | os.PathLike | pd.DataFrame) else sources:
        if isinstance(source, pd.DataFrame):
            found.append(source)
        elif Path(source).is_dir():
            found.extend(_files_in(Path(source), suffixes))
        else:
            found.append(Path(source))
    if not found:
        raise InputError("No input was given. Name at least one file.")
    distinct: dict[object, Path | pd.DataFrame] = {}
    for each in found:
        distinct.setdefault(id(each) if isinstance(each, pd.DataFrame) else each.resolve(), each)
    return list(distinct.values())


def _files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """Return the non-empty files below `folder` that have one of the `suffixes`, sorted by name."""
    files = sorted(map(Path, walk(folder, suffixes)))
    filled = [path for path in files if path.is_file() and path.stat().st_size]
    if not filled:
        raise InputError(f"{folder}: there are no data files in this folder. Check the path.")
    if len(filled) < len(files):
        warn(f"{folder}: skipped {counted(len(files) - len(filled), 'empty file')}.")
    return filled


def source_content(source: Path | pd.DataFrame) -> pd.DataFrame | str:
    """Return the content of one input: a DataFrame for a binary table such as Parquet, and otherwise text.

    The text of a tar archive is that of all its .txt files, joined together.
    """
    if isinstance(source, pd.DataFrame):
        return source
    content = _tar_text(source) if {".tar", ".tgz"} & set(source.suffixes) else read_content(source)
    if isinstance(content, pd.DataFrame):
        content.attrs["name"] = str(source)
    return content


def first_cells(table: Table, column: str) -> pd.Series:
    """Return the first 300 non-empty cells of a column as text, which is enough to tell what the column holds."""
    return cell_text(table.frame[column].dropna().head(_CELLS_INSPECTED)).dropna()


def with_column_holding(table: Table, role: str, fits: Callable[[pd.Series], pd.Series]) -> Table:
    """Find the column for `role` by its values, such as "M2.3" for a flare class, and return the table with it.

    `fits` marks the text cells that look right for the role, and a column qualifies if over 90% of its cells do.
    A column that the user chose, or whose header and cells both fit, is kept. If no column qualifies, the table
    is returned unchanged, and if several different columns do, the user is asked to choose.
    """

    def holds_role(column: str) -> bool:
        return bool(fits(first_cells(table, column)).mean() > 0.9)

    if role in table.chosen or (role in table and holds_role(role)):
        return table
    found = list(filter(holds_role, table.unused))
    if not found:
        return table
    if any(not table.text(other).equals(table.text(found[0])) for other in found[1:]):
        raise InputError(
            f"{table.name}: the column {' or '.join(map(repr, found))} could be {role}. Choose one with "
            f"{choice(role)}."
        )
    input_notes.info(
        f"{table.name}: Heliaster took {found[0]!r} for {role}, because that column's values look right. If it is "
        f"the wrong column, choose another with {choice(role)}."
    )
    headers = table.headers | dict.fromkeys([role, found[0]], found[0])
    return replace(table.assign(**{role: table.frame[found[0]]}), headers=headers)


def report_unreadable_lines(name: str, lines: list[str], text: str) -> None:
    """Warn of the unreadable `lines` of a NOAA text file, or refuse the file if its `text` ends within one of them."""
    if not lines:
        return
    if text.endswith(lines[-1]):
        last_line = lines[-1].strip()[:60]
        raise InputError(f"{name}: the file is cut off in its last line, {last_line!r}. Download it again.")
    warn(
        f"{name}: skipped {counted(len(lines), 'line')} that cannot be read, such as {lines[0].strip()[:60]!r}."
    )


def _tar_text(path: Path) -> str:
    """Return the joined text of all .txt files in a tar archive, such as NOAA's bundle of a year's daily reports."""
    contents, size = [], 0
    try:
        with tarfile.open(fileobj=io.BytesIO(read_bytes(path))) as archive:
            for member in archive:
                size += member.size + tarfile.BLOCKSIZE
                if size > MAX_FILE_BYTES:
                    raise InputError(
                        f"{path}: the archive unpacks to over {MAX_FILE_BYTES // 2**20:,} MiB, which is the "
                        "limit for one file. Split it into smaller archives."
                    )
                if member.isfile() and member.name.endswith(".txt") and (file := archive.extractfile(member)):
                    contents.append(file.read())
    except (tarfile.TarError, lzma.LZMAError, zlib.error, EOFError, OSError) as error:
        raise InputError(
            f"{path}: the file is damaged, or is not a whole tar archive. Check the file, or download it again."
        ) from error
    return decode(b"\n".join(contents), str(path))
