"""A cache on disk in which each image is decoded and resized only once.

Each image size has two files, which only grow. One holds the pixels, and is mapped into memory. The other holds a
key for each image. A key is written after its pixels, so a killed run never leaves a key without its image.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from filelock import FileLock

from heliaster.errors import InputError, OutputError
from heliaster.flares.images.bulk import Outcome, read_each
from heliaster.flares.images.decoding import read_grey
from heliaster.flares.images.locations import FITS_SUFFIXES, file_version
from heliaster.services.settings import cache_folder

_KEY_BYTES = 16
_reported_damaged: set[bytes] = set()


@dataclass(frozen=True)
class Pixels:
    """A sequence of cached images of one size. Indexing reads them from disk as uint8 (images, size, size).

    Attributes
    ----------
    readable : for each requested location, whether its image could be read and is in this sequence.
    keys : for each image in this sequence, a hash that changes when the image's file changes.
    """

    _store: np.ndarray
    _rows: np.ndarray
    readable: np.ndarray
    keys: list[bytes]

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, positions: np.ndarray | slice) -> np.ndarray:
        return np.asarray(self._store[self._rows[positions]])


def cached_pixels(locations: Iterable[str], size: int) -> Pixels:
    """Return the images at `locations`, stretched to (size, size). New or changed files are first added to the cache.

    Damaged images, and locations that are NaN, are left out.
    """
    locations = list(locations)
    key_of = {location: _key(location) for location in dict.fromkeys(locations) if isinstance(location, str)}
    keys = [key_of.get(location, b"") for location in locations]
    stem = cache_folder() / "magnetograms" / str(size)
    try:
        stem.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(stem.with_suffix(".lock")):
            rows = _extend(stem, size, {key: location for location, key in key_of.items()})
    except OSError as error:
        raise OutputError(
            f"{stem.parent}: the image cache cannot be written in this folder ({error.strerror}). Set "
            f"HELIASTER_CACHE to a folder with {len(key_of) * size**2 / 1e9:.1f} GB free."
        ) from error
    shape = (len(rows), size, size)
    store = np.memmap(stem.with_suffix(".pixels"), np.uint8, "r", shape=shape) if rows else np.empty(shape)
    found = np.array([rows.get(key, -1) for key in keys], np.int64)
    return Pixels(store, found[found >= 0], found >= 0, [key for key in keys if key in rows])


def _key(location: str) -> bytes:
    """Return the image's key in the cache, which is a hash of its file's name and version."""
    try:
        text = file_version(location)
    except InputError:  # The fault is reported when the image is decoded.
        text = location
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=_KEY_BYTES).digest()


def _extend(stem: Path, size: int, wanted: dict[bytes, str]) -> dict[bytes, int]:
    """Append the images that the cache lacks, and return the row number of every key in the cache.

    `wanted` maps keys to locations, and `stem` is the path of the cache's files without their suffix.
    """
    with (
        stem.with_suffix(".pixels").open("ab") as pixel_file,
        stem.with_suffix(".keys").open("a+b") as key_file,
    ):
        # A killed run may have left part of an image or a key at the end of a file.
        count = min(pixel_file.tell() // size**2, key_file.tell() // _KEY_BYTES)
        for file, length in ((pixel_file, count * size**2), (key_file, count * _KEY_BYTES)):
            if file.tell() > length:
                file.truncate(length)
        key_file.seek(0)
        rows = {key_file.read(_KEY_BYTES): row for row in range(count)}
        new = [key for key in wanted if key not in rows and key not in _reported_damaged]
        locations = [wanted[key] for key in new]
        fits_files = sum(location.lower().endswith(FITS_SUFFIXES) for location in locations)
        decoded = read_each(partial(_decode, size), locations, "Decoding images", fits_files)
        for key, pixels in zip(new, decoded, strict=True):
            if pixels is None:
                _reported_damaged.add(key)
            else:
                pixel_file.write(pixels.tobytes())
                pixel_file.flush()
                key_file.write(key)
                rows[key] = len(rows)
    return rows


def _decode(size: int, location: str) -> Outcome[np.ndarray | None]:
    try:
        return read_grey(location, size), []
    except InputError as error:
        return None, [str(error)]
