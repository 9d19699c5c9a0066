"""Decode and resize each image once, into a file that is then mapped into memory.

For each size there are two files that only grow: the pixels, and one key per image. A key is written after
its pixels, so a killed run loses nothing and leaves nothing wrong.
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
from heliaster.flares.images.locations import FITS_SUFFIXES, version
from heliaster.services.settings import cache_folder

_KEY_BYTES = 16
_reported_damaged: set[bytes] = set()


@dataclass(frozen=True)
class Pixels:
    """Images of one size. Indexing reads uint8 of shape (images, size, size) from the disk.

    Attributes
    ----------
    readable : for each location asked for, whether it is among these images.
    keys : for each of these images, bytes that change when its file does.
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
    """Return the images at `locations`, decoding those that are new or changed.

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
            f"{stem.parent}: cannot hold the image cache ({error.strerror}). Set HELIASTER_CACHE to a "
            f"folder with {len(key_of) * size**2 / 1e9:.1f} GB free."
        ) from error
    shape = (len(rows), size, size)
    store = np.memmap(stem.with_suffix(".pixels"), np.uint8, "r", shape=shape) if rows else np.empty(shape)
    found = np.array([rows.get(key, -1) for key in keys], np.int64)
    return Pixels(store, found[found >= 0], found >= 0, [key for key in keys if key in rows])


def _key(location: str) -> bytes:
    try:
        text = version(location)
    except InputError:  # Decoding reports it.
        text = location
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=_KEY_BYTES).digest()


def _extend(stem: Path, size: int, wanted: dict[bytes, str]) -> dict[bytes, int]:
    """Append the `wanted` images that the cache lacks, and return the row of every key in it."""
    with (
        stem.with_suffix(".pixels").open("ab") as pixel_file,
        stem.with_suffix(".keys").open("a+b") as key_file,
    ):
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
