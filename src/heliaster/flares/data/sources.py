"""One input or several: paths, folders or DataFrames."""

import io
import lzma
import os
import tarfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from heliaster.core.files import MAX_FILE_BYTES, TABLE_SUFFIXES, decode, read_bytes, walk
from heliaster.errors import InputError, warn
from heliaster.tables import TableSource, read_content

Sources: TypeAlias = TableSource | Sequence[TableSource]


def each_source(sources: Sources) -> list[Path | pd.DataFrame]:
    """List the inputs, with each folder replaced by the data files in it. A file given twice counts once."""
    found: list[Path | pd.DataFrame] = []
    for source in [sources] if isinstance(sources, str | os.PathLike | pd.DataFrame) else sources:
        if isinstance(source, pd.DataFrame):
            found.append(source)
        elif Path(source).is_dir():
            found.extend(_files_in(Path(source)))
        else:
            found.append(Path(source))
    if not found:
        raise InputError("No input was given. Name at least one file.")
    distinct: dict[object, Path | pd.DataFrame] = {}
    for each in found:
        distinct.setdefault(id(each) if isinstance(each, pd.DataFrame) else each.resolve(), each)
    return list(distinct.values())


def _files_in(folder: Path) -> list[Path]:
    files = sorted(map(Path, walk(folder, TABLE_SUFFIXES)))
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
