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

from heliaster.core.files import MAX_FILE_BYTES, decode, read_bytes, read_text, walk
from heliaster.errors import InputError, warn
from heliaster.tables import TableSource

Sources: TypeAlias = TableSource | Sequence[TableSource]

_DATA_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".parquet", ".ecsv", ".gz", ".xz")


def each_source(sources: Sources) -> list[Path | pd.DataFrame]:
    """List the inputs, with each folder replaced by the data files in it."""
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
    return found


def _files_in(folder: Path) -> list[Path]:
    files = sorted(map(Path, walk(folder, _DATA_SUFFIXES)))
    filled = [path for path in files if path.is_file() and path.stat().st_size]
    if not filled:
        raise InputError(f"{folder}: no data files in this folder. Check the path.")
    if len(filled) < len(files):
        warn(f"{folder}: skipped {len(files) - len(filled):,} empty files.")
    return filled


def is_structured(path: Path) -> bool:
    """Tell whether a file's format is one that only `read_table` can judge, and never one of NOAA's text layouts."""
    return path.suffix.lower() in (".parquet", ".fits", ".ecsv", ".xlsx")


def source_text(path: Path) -> str:
    """Return the text of a file, or of all the text files in a tar."""
    return _tar_text(path) if {".tar", ".tgz"} & set(path.suffixes) else read_text(path)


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
        raise InputError(f"{path}: the archive is damaged or cut off. Fetch it again.") from error
    return decode(b"\n".join(contents), str(path))
