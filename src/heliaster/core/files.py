"""Reading files within a size limit, and writing them whole or not at all."""

import gzip
import hashlib
import os
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from heliaster.errors import InputError, OutputError

PathLike: TypeAlias = str | os.PathLike[str]

MAX_FILE_BYTES = 2**30
TABLE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".txt",
    ".json",
    ".jsonl",
    ".parquet",
    ".ecsv",
    ".vot",
    ".gz",
    ".xz",
    ".tar",
    ".tgz",
)
"""The files of a folder that are read as tables, or as archives of them."""
_CHUNK_BYTES = 2**24


def read_bytes(path: PathLike, limit: int = MAX_FILE_BYTES) -> bytes:
    """Return a file's content, inflated if its name ends in .gz. `limit` holds before and after inflating."""
    path = Path(path)
    too_large = InputError(f"{path}: larger than the limit of {limit // 2**20:,} MiB. Split it into parts.")
    chunks: list[bytes] = []
    size = 0
    try:
        if (stored := path.stat().st_size) > limit:
            raise too_large
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            while chunk := stream.read(max(stored - size, _CHUNK_BYTES)):
                size += len(chunk)
                if size > limit:
                    raise too_large
                chunks.append(chunk)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        if not size and "Not a gzipped" in str(error):  # some browsers inflate what they download
            raise InputError(f"{path}: not gzip data. If it is unpacked, take .gz off its name.") from error
        raise InputError(f"{path}: the gzip data is damaged or cut off. Fetch the file again.") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    if not size:
        raise InputError(f"{path}: the file is empty. Export or fetch it again.")
    return b"".join(chunks)


def decode(content: bytes, name: str) -> str:
    """Return a file's text with Unix line ends. `name` is the file's name in messages."""
    from charset_normalizer import from_bytes

    # The statistics of letters mean little in a table, and can take valid UTF-8 for something else. With an
    # empty sample, an encoding is judged only by whether all the bytes are valid in it.
    encodings = ["utf_8", "utf_16", "cp1252", "gb18030"]
    match = from_bytes(content, steps=1, chunk_size=0, threshold=10, cp_isolation=encodings).best()
    if match is None:
        raise InputError(f"{name}: not a text file. Save it as CSV in UTF-8.")
    text = str(match)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_text(path: PathLike, limit: int = MAX_FILE_BYTES) -> str:
    """Return a file's text with Unix line ends."""
    return decode(read_bytes(path, limit), str(path))


def walk(folder: PathLike, suffixes: tuple[str, ...]) -> Iterator[str]:
    """Yield the files in and below `folder` that end in one of the lower-case `suffixes`, in order of name.

    A folder's own files come before its subfolders'. Links are followed, to each folder once. Hidden names are
    left out: macOS leaves a hidden twin of each file on shared disks.
    """

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}. Check the folder.") from error

    seen: set[str] = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name[0] != ".")
        for name in sorted(names):
            if name.lower().endswith(suffixes) and name[0] != ".":
                yield os.path.join(parent, name)  # noqa: PTH118 (Path objects are slow by the million)


def checksum(path: PathLike) -> str:
    """Return a file's SHA-256 in hexadecimal."""
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def writable(path: PathLike) -> Path:
    """Return `path` with its links followed, or refuse a place that cannot take a file. Creates nothing."""
    target = Path(os.path.realpath(path))
    if os.path.exists(target) and not target.is_file():  # noqa: PTH110 (pathlib raises where it may not look)
        raise OutputError(f"{path}: not an ordinary file. Give the name of a file to write.")
    folder = next(filter(os.path.lexists, target.parents))
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise OutputError(f"{path}: cannot be written in {folder}. Choose another place.")
    return target


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` only if the block succeeds."""
    target = writable(path)
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise OutputError(f"{path}: cannot be written ({error.strerror}). Choose another place.") from error


def write_bytes(path: PathLike, content: bytes) -> None:
    """Write a file whole or not at all."""
    with replacing(path) as draft:
        draft.write_bytes(content)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text, whole or not at all."""
    write_bytes(path, text.encode(errors="replace"))
