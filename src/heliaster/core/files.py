"""Read files within a size limit, and write files atomically, so that a failure never leaves half a file."""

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
"""When a folder is given as an input, the files with these endings are read as tables or as archives of tables."""
_CHUNK_BYTES = 2**24


def read_bytes(path: PathLike, limit: int = MAX_FILE_BYTES) -> bytes:
    """Return a file's content, decompressed if its name ends in .gz.

    A file that is missing, empty or larger than `limit` bytes, before or after decompression, raises an `InputError`.
    """
    path = Path(path)
    too_large = InputError(
        f"{path}: the file is larger than the limit of {limit // 2**20:,} MiB. Split it into parts."
    )
    chunks: list[bytes] = []
    size = 0
    try:
        size_on_disk = path.stat().st_size
        if size_on_disk > limit:
            raise too_large
        is_compressed = path.suffix.lower() == ".gz"
        with gzip.open(path) if is_compressed else path.open("rb") as stream:
            while chunk := stream.read(max(size_on_disk - size, _CHUNK_BYTES)):
                size += len(chunk)
                if size > limit:
                    raise too_large
                chunks.append(chunk)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        if not size and "Not a gzipped" in str(error):  # some browsers decompress what they download
            raise InputError(
                f"{path}: the content is not gzip data. If the file is already unpacked, take .gz off its name."
            ) from error
        raise InputError(f"{path}: the gzip data is damaged or cut off. Fetch the file again.") from error
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}. Check the path, and that you may read the file."
        ) from error
    if not size:
        raise InputError(f"{path}: the file is empty. Export or fetch it again.")
    return b"".join(chunks)


def decode(content: bytes, name: str) -> str:
    """Decode a file's bytes to text with Unix line ends. `name` is what an error message calls the file."""
    from charset_normalizer import from_bytes

    # The statistics of letters mean little in a table, and can take valid UTF-8 for something else. With an
    # empty sample, an encoding is judged only by whether all the bytes are valid in it.
    encodings = ["utf_8", "utf_16", "cp1252", "gb18030"]
    match = from_bytes(content, steps=1, chunk_size=0, threshold=10, cp_isolation=encodings).best()
    if match is None:
        raise InputError(f"{name}: this is not a text file. Save the table as CSV in UTF-8.")
    text = str(match)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_text(path: PathLike, limit: int = MAX_FILE_BYTES) -> str:
    """Return a file's text with Unix line ends."""
    return decode(read_bytes(path, limit), str(path))


def walk(folder: PathLike, suffixes: tuple[str, ...]) -> Iterator[str]:
    """Yield the path of each file in or below `folder` whose name ends in one of the lower-case `suffixes`.

    The files come in order of name, and a folder's own files come before those of its subfolders. Symbolic links
    are followed, but no folder is visited twice. Names that begin with a dot are skipped, because macOS writes a
    hidden companion file beside each file on a shared disk.
    """

    def refuse(error: OSError) -> None:
        raise InputError(
            f"{error.filename}: {error.strerror}. Check that you may read the folder."
        ) from error

    seen: set[str] = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        real_path = os.path.realpath(parent)
        if real_path in seen:
            folders.clear()
            continue
        seen.add(real_path)
        folders[:] = sorted(name for name in folders if name[0] != ".")
        for name in sorted(names):
            if name.lower().endswith(suffixes) and name[0] != ".":
                yield os.path.join(parent, name)  # noqa: PTH118 (Path objects are slow by the million)


def checksum(path: PathLike) -> str:
    """Return a file's SHA-256 in hexadecimal."""
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def writable(path: PathLike) -> Path:
    """Return `path` with its symbolic links resolved, or raise an `OutputError` if no file can be written there.

    No file or folder is created.
    """
    target = Path(os.path.realpath(path))
    if os.path.exists(target) and not target.is_file():  # noqa: PTH110 (pathlib raises where it may not look)
        raise OutputError(
            f"{path}: this is a folder or a device, not an ordinary file. Give the name of a file to write."
        )
    folder = next(filter(os.path.lexists, target.parents))
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise OutputError(
            f"{path}: the file cannot be written, because {folder} is not a folder that you may write to. "
            "Choose another place."
        )
    return target


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path to write to. If the `with` block succeeds, that file is renamed to `path`.

    If the block fails, the temporary file is removed, and any earlier file at `path` stays as it was.
    """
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
        raise OutputError(
            f"{path}: the file cannot be written ({error.strerror}). Choose another place."
        ) from error


def write_bytes(path: PathLike, content: bytes) -> None:
    """Write bytes to a file atomically: a failure leaves any earlier file as it was."""
    with replacing(path) as draft:
        draft.write_bytes(content)


def write_text(path: PathLike, text: str) -> None:
    """Write text to a file in UTF-8, atomically: a failure leaves any earlier file as it was."""
    write_bytes(path, text.encode(errors="replace"))
