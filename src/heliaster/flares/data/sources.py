"""One input or several: paths, folders or DataFrames."""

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
from heliaster.errors import InputError, warn
from heliaster.tables import Table, TableSource, cell_text, choice, read_content

Sources: TypeAlias = TableSource | Sequence[TableSource]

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
    files = sorted(map(Path, walk(folder, suffixes)))
    filled = [path for path in files if path.is_file() and path.stat().st_size]
    if not filled:
        raise InputError(f"{folder}: no data files in this folder. Check the path.")
    if len(filled) < len(files):
        warn(f"{folder}: skipped {len(files) - len(filled):,} empty files.")
    return filled


def source_content(source: Path | pd.DataFrame) -> pd.DataFrame | str:
    """Return a table's cells for `read_table`, or the text of a file or of all the text files in a tar."""
    if isinstance(source, pd.DataFrame):
        return source
    content = _tar_text(source) if {".tar", ".tgz"} & set(source.suffixes) else read_content(source)
    if isinstance(content, pd.DataFrame):
        content.attrs["name"] = str(source)
    return content


def first_cells(table: Table, column: str) -> pd.Series:
    """Return the text of the column's first few hundred cells that are not empty."""
    return cell_text(table.frame[column].dropna().head(_CELLS_INSPECTED)).dropna()


def with_column_holding(table: Table, role: str, fits: Callable[[pd.Series], pd.Series]) -> Table:
    """Give `role` the one column whose cells can be nothing else, such as "M2.3" for a class.

    `fits` marks such cells. A column that the user chose, or whose name and cells both fit, is kept.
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
            f"{table.name}: {' or '.join(map(repr, found))} could be {role}. Choose with {choice(role)}."
        )
    input_notes.info(f"{table.name}: took {found[0]!r} for {role}, by its values.")
    headers = table.headers | dict.fromkeys([role, found[0]], found[0])
    return replace(table.assign(**{role: table.frame[found[0]]}), headers=headers)


def pass_over(name: str, lines: list[str], text: str) -> None:
    """Count the `lines` of one of NOAA's files that cannot be read, unless its `text` breaks off in one."""
    if lines and text.endswith(lines[-1]):
        raise InputError(f"{name}: cut off in its last line, {lines[-1].strip()[:60]!r}. Fetch it again.")
    if lines:
        warn(f"{name}: skipped {len(lines):,} lines that cannot be read, such as {lines[0].strip()[:60]!r}.")


def _tar_text(path: Path) -> str:
    """Join the text files of an archive, as NOAA's yearly bundles are."""
    contents, size = [], 0
    try:
        with tarfile.open(fileobj=io.BytesIO(read_bytes(path))) as archive:
            for member in archive:
                size += member.size + tarfile.BLOCKSIZE
                if size > MAX_FILE_BYTES:
                    raise InputError(f"{path}: unpacks to over {MAX_FILE_BYTES // 2**20:,} MiB. Split it.")
                if member.isfile() and member.name.endswith(".txt") and (file := archive.extractfile(member)):
                    contents.append(file.read())
    except (tarfile.TarError, lzma.LZMAError, zlib.error, EOFError, OSError) as error:
        raise InputError(
            f"{path}: not a whole tar archive. Check what it holds, or fetch it again."
        ) from error
    return decode(b"\n".join(contents), str(path))
