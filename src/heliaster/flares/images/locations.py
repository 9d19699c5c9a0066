"""Find and open image files, in folders and inside zip files.

A location is a path, or a zip file's path followed by a member's name: `patches.zip/r001.png`.
"""

import lzma
import re
import zipfile
import zlib
from functools import lru_cache
from pathlib import Path

from heliaster.core.files import PathLike, read_bytes, walk
from heliaster.errors import InputError

FITS_SUFFIXES = (".fits", ".fit", ".fts", ".fits.gz", ".fits.fz")
IMAGE_SUFFIXES = (*FITS_SUFFIXES, ".jpg", ".jpeg", ".png")
MAX_IMAGE_BYTES = 2**28

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


def find_images(source: PathLike, suffixes: tuple[str, ...] = IMAGE_SUFFIXES) -> list[str]:
    """List the locations of the image files in a folder and its subfolders, in a zip file, or in a single file."""
    path = Path(source)
    if not path.exists():
        raise InputError(f"{source}: there is no such file or folder. Check the path.")
    if path.is_dir():
        return sorted(walk(path, suffixes))
    if path.suffix.lower() != ".zip":
        return [str(path)]
    names = [f"{path}/{member}" for member in _archive(str(path)).namelist()]
    # Zip files from macOS hold a hidden metadata file, named "._NAME", beside each real file.
    return sorted(name for name in names if name.lower().endswith(suffixes) and file_name(name)[0] != ".")


def file_name(location: str) -> str:
    """Return the name of the file at a location, without its folders."""
    return location.replace("\\", "/").rpartition("/")[2]


def read_image_bytes(location: str) -> bytes:
    """Return the uncompressed bytes of the file at a location. Refuse a file of more than `MAX_IMAGE_BYTES`."""
    if (inside := _member(location)) is None:
        return read_bytes(location, MAX_IMAGE_BYTES)
    archive, member = inside
    if member.file_size > MAX_IMAGE_BYTES:
        raise InputError(
            f"{location}: the file unpacks to more than the limit of {MAX_IMAGE_BYTES // 2**20} MiB. Crop the image."
        )
    try:
        with archive.open(member) as stream:
            return stream.read(member.file_size)
    except _ZIP_ERRORS as error:
        raise InputError(f"{location}: the file cannot be unpacked. Download the zip file again.") from error


def file_version(location: str) -> str:
    """Return text that changes whenever the file at a location changes. The file is not read."""
    try:
        if inside := _member(location):
            _, member = inside
            return f"{member.filename} {member.file_size} {member.CRC}"
        status = Path(location).stat()
    except (OSError, ValueError):
        return f"{location} absent"
    return f"{Path(location).absolute()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _member(location: str) -> tuple[zipfile.ZipFile, zipfile.ZipInfo] | None:
    """Return the open zip file and the member that a location names, or None if the location is a plain path."""
    parts = re.fullmatch(r"(?is)(.*\.zip)/(.+)", location)
    if parts is None or not Path(parts[1]).is_file():
        return None
    archive = _archive(parts[1])
    try:
        return archive, archive.getinfo(parts[2])
    except KeyError as error:
        raise InputError(f"{location}: the zip file holds no file of this name. Check the name.") from error


def _archive(path: str) -> zipfile.ZipFile:
    try:
        status = Path(path).stat()
        return _open_archive(Path(path).absolute(), status.st_size, status.st_mtime_ns)
    except _ZIP_ERRORS as error:
        raise InputError(f"{path}: the zip file is damaged or cut off. Download it again.") from error


@lru_cache(maxsize=4)
def _open_archive(path: Path, *_version: int) -> zipfile.ZipFile:
    """Open a zip file and keep it open, because reading a large directory takes longer than reading an image.

    `_version` is the file's size and time, so that a changed file is opened anew.
    """
    return zipfile.ZipFile(path)
