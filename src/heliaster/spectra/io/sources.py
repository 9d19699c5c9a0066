"""From what a user points at to chunks of spectra, which are small and can be read in any process."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeAlias

import pyarrow as pa

from heliaster.core.files import walk
from heliaster.errors import InputError
from heliaster.spectra.io.grid import Medium
from heliaster.spectra.io.spectrum import Spectrum, UnstatedMediumError
from heliaster.spectra.io.survey_files import MediumResolutionError, read_survey_file
from heliaster.spectra.io.tables import (
    count_flux_arrays,
    flux_array_rows,
    read_flux_arrays,
    read_pixel_table,
)

Sources: TypeAlias = Any
"""A file, a folder of FITS files, a `Spectrum` or a specutils spectrum, or any iterable of these."""

CHUNK_SIZE = 500
FITS_SUFFIXES = (".fits", ".fit", ".fts", ".fits.gz", ".fit.gz", ".fts.gz")


@dataclass(frozen=True)
class _Rows:
    rows: pa.RecordBatch
    file: str
    first: int


@dataclass(frozen=True)
class Chunk:
    """About `CHUNK_SIZE` spectra, yet to be read. Paths keep their meaning on a worker that started elsewhere."""

    items: list[str | Spectrum | _Rows]
    medium: Medium | None
    fwhm: float | None
    working_folder: str = field(default_factory=os.getcwd)

    def names(self) -> list[str]:
        """Say what the chunk holds, without reading it."""
        return [item if isinstance(item, str) else item.file for item in self.items]

    def __len__(self) -> int:
        return sum(len(item.rows) if isinstance(item, _Rows) else 1 for item in self.items)

    def read(self) -> Iterator[Spectrum]:
        """Yield the spectra. One that cannot be read comes as a stand-in that carries the message."""
        for item in self.items:
            if isinstance(item, _Rows):
                yield from read_flux_arrays(item.rows, item.file, item.first, self.medium, self.fwhm)
            else:
                yield self._read_file(item) if isinstance(item, str) else item

    def _read_file(self, file: str) -> Spectrum:
        path = os.path.join(self.working_folder, file)  # noqa: PTH118
        try:
            is_fits = file.lower().endswith(FITS_SUFFIXES)
            spectrum = read_survey_file(path) if is_fits else read_pixel_table(path, self.medium, self.fwhm)
        except UnstatedMediumError:
            raise
        except InputError as error:
            flag = "medium_resolution" if isinstance(error, MediumResolutionError) else "unreadable"
            return Spectrum.unreadable(file, str(error).replace(path, file), flag)
        spectrum.file = file
        return spectrum


def chunks(sources: Sources, medium: Medium | None = None, fwhm: float | None = None) -> Iterator[Chunk]:
    """Yield the chunks of `sources`, always in the same order, listing no more than one folder ahead."""
    waiting: list[str | Spectrum | _Rows] = []
    for item in _items(sources, medium, fwhm):
        waiting.append(item)
        if len(waiting) == CHUNK_SIZE or isinstance(item, _Rows):
            yield Chunk(waiting, medium, fwhm)
            waiting = []
    if waiting:
        yield Chunk(waiting, medium, fwhm)


def read_spectra(
    sources: Sources, *, medium: Medium | None = None, fwhm: float | None = None, limit: int | None = None
) -> list[Spectrum]:
    """Read spectra into memory: all, or the first `limit`. `medium` and `fwhm` describe those in tables.

    >>> read_spectra("demo/spectra/mu_leonis.csv", fwhm=2.5)
    [<Spectrum demo/spectra/mu_leonis.csv: 3,700 to 7,4... A>]
    """
    spectra = (spectrum for chunk in chunks(sources, medium, fwhm) for spectrum in chunk.read())
    return list(islice(spectra, limit))


def count_spectra(sources: Sources) -> int:
    """Count the spectra in files and folders without reading them. An iterator, which counting would use up,
    and spectra in memory count as none."""
    if isinstance(sources, list | tuple):
        return sum(map(count_spectra, sources))
    if not isinstance(sources, str | os.PathLike):
        return 0
    path = os.fspath(sources)
    return count_flux_arrays(path) or sum(1 for _ in _path_items(path))


def _items(source: Sources, medium: Medium | None, fwhm: float | None) -> Iterator[str | Spectrum | _Rows]:
    if isinstance(source, str | os.PathLike):
        yield from _path_items(os.fspath(source))
    elif isinstance(source, Spectrum):
        yield source
    elif hasattr(source, "spectral_axis"):
        for single in [source] if source.flux.ndim == 1 else (source[row] for row in range(len(source.flux))):
            yield Spectrum.from_specutils(single, medium=medium, fwhm=fwhm)
    elif isinstance(source, Iterable) and not hasattr(source, "shape"):
        for part in source:
            yield from _items(part, medium, fwhm)
    else:
        raise InputError(f"A {type(source).__name__} is no spectrum. For arrays, use Spectrum.from_arrays.")


def _path_items(path: str) -> Iterator[str | _Rows]:
    # Plain strings and os.path, because Path objects are slow by the million.
    if os.path.isdir(path):  # noqa: PTH112
        yield from _fits_files(path)
    elif not os.path.lexists(path):
        raise InputError(f"{path}: no such file or folder. Check the path.")
    elif count_flux_arrays(path):
        first = 0
        for rows in flux_array_rows(path, CHUNK_SIZE):
            yield _Rows(rows, path, first)
            first += len(rows)
    else:
        yield path


def _fits_files(folder: str) -> Iterator[str]:
    found = False
    for file in walk(folder, FITS_SUFFIXES):
        found = True
        yield file
    if not found:
        raise InputError(f"{folder}: holds no FITS files. Tables of spectra are read only when named.")
