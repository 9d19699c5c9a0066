"""From what a user points at to chunks of spectra, which are small and can be read in any process."""

# Plain strings and os.path, because Path objects are slow by the million.
# ruff: noqa: PTH112, PTH113, PTH118, PTH123

import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from typing import Any, TypeAlias

import pyarrow as pa

from heliaster.core.files import walk
from heliaster.errors import InputError
from heliaster.spectra.io.formats.fits_files import read_fits
from heliaster.spectra.io.formats.flux_arrays import count_flux_arrays, flux_array_rows, read_flux_arrays
from heliaster.spectra.io.formats.survey_files import MediumResolutionError, read_survey_file
from heliaster.spectra.io.formats.tables import read_pixel_table
from heliaster.spectra.io.grid import Medium
from heliaster.spectra.io.spectrum import Instrument, Spectrum
from heliaster.tables import ColumnNames

Sources: TypeAlias = Any
"""A file, a folder, a `Spectrum` or a specutils spectrum, or any iterable of these."""

CHUNK_SIZE = 500
FITS_SUFFIXES = (".fits", ".fit", ".fts", ".fits.gz", ".fit.gz", ".fts.gz", ".fits.fz")
_TABLE_SUFFIXES = tuple(
    f".{kind}{packed}"
    for kind in ("txt", "dat", "ascii", "asc", "csv", "tsv", "ecsv", "vot", "parquet")
    for packed in ("", ".gz")
)
_UNSTATED = Instrument()


@dataclass(frozen=True)
class _Rows:
    rows: pa.RecordBatch
    file: str
    first: int
    total: int


@dataclass(frozen=True)
class Chunk:
    """About `CHUNK_SIZE` spectra, yet to be read. Paths keep their meaning on a worker that started elsewhere."""

    items: list[str | Spectrum | _Rows]
    instrument: Instrument
    working_folder: str = field(default_factory=os.getcwd)

    def names(self) -> list[str]:
        """Say what the chunk holds, without reading it."""
        return [item if isinstance(item, str) else item.file for item in self.items]

    @property
    def in_memory(self) -> bool:
        """Whether it holds pixels, which would take as long to send to another process as to measure."""
        return not isinstance(self.items[-1], str)

    @property
    def continued(self) -> bool:
        """Whether it ends inside a table."""
        last = self.items[-1]
        return isinstance(last, _Rows) and last.first + len(last.rows) < last.total

    def __len__(self) -> int:
        return sum(len(item.rows) if isinstance(item, _Rows) else 1 for item in self.items)

    def read(self) -> Iterator[Spectrum]:
        """Yield the spectra. One that cannot be read comes as a stand-in that carries the message."""
        for item in self.items:
            if isinstance(item, _Rows):
                yield from read_flux_arrays(item.rows, item.file, item.first, self.instrument)
            else:
                yield from self._read_file(item) if isinstance(item, str) else [item]

    def _read_file(self, file: str) -> list[Spectrum]:
        path = os.path.join(self.working_folder, file)
        try:
            if file.lower().endswith(FITS_SUFFIXES) or _starts_as_fits(path):
                found = read_survey_file(path)
                spectra = [found] if found else read_fits(path, self.instrument)
            else:
                spectra = read_pixel_table(path, self.instrument)
            if not spectra:
                raise InputError(f"{path}: holds no spectrum. Check the file.")
        except InputError as error:
            flag = "medium_resolution" if isinstance(error, MediumResolutionError) else "unreadable"
            return [Spectrum.unreadable(file, str(error).replace(path, file), flag)]
        for spectrum in spectra:
            spectrum.file = file + spectrum.file.removeprefix(path)
        return spectra


def chunks(sources: Sources, instrument: Instrument = _UNSTATED) -> Iterator[Chunk]:
    """Yield the chunks of `sources`, always in the same order, listing no more than one folder ahead."""
    waiting: list[str | Spectrum | _Rows] = []
    for item in _items(sources, instrument):
        waiting.append(item)
        if len(waiting) == CHUNK_SIZE or isinstance(item, _Rows):
            yield Chunk(waiting, instrument)
            waiting = []
    if waiting:
        yield Chunk(waiting, instrument)


def read_spectra(
    sources: Sources,
    *,
    medium: Medium | None = None,
    fwhm: float | None = None,
    resolving_power: float | None = None,
    columns: ColumnNames = None,
    files: Collection[str] | None = None,
    limit: int | None = None,
) -> list[Spectrum]:
    """Read spectra into memory: all, the first `limit`, or those whose `file` in a catalogue is among `files`.

    The other arguments are those of `measure`.

    >>> read_spectra("demo/spectra/mu_leonis.csv", fwhm=2.5)
    [<Spectrum demo/spectra/mu_leonis.csv: 3,700 to 7,4... A>]
    """
    work = chunks(sources, Instrument(medium, fwhm, resolving_power, columns or {}))
    spectra = (one for chunk in work for one in chunk.read()) if files is None else _chosen(work, set(files))
    return list(islice(spectra, limit))


def count_spectra(sources: Sources) -> int:
    """Count the files, and the rows of Parquet tables, without reading them. An iterator, which counting would
    use up, and spectra in memory count as none."""
    paths = _each_once(_leaves(sources, list | tuple))
    return sum(count_flux_arrays(path) or 1 for path in paths if isinstance(path, str))


def _chosen(work: Iterable[Chunk], files: set[str]) -> Iterator[Spectrum]:
    paths = files | {name.rpartition("#")[0] for name in files}
    for chunk in work:
        items = [item for item in chunk.items if not isinstance(item, str) or item in paths]
        yield from (one for one in replace(chunk, items=items).read() if one.file in files)


def _items(sources: Sources, instrument: Instrument) -> Iterator[str | Spectrum | _Rows]:
    for source in _each_once(_leaves(sources, Iterable)):
        if isinstance(source, str) and (total := count_flux_arrays(source)):
            first = 0
            for rows in flux_array_rows(source, CHUNK_SIZE // 2):
                yield _Rows(rows, source, first, total)
                first += len(rows)
        elif isinstance(source, str | Spectrum):
            yield source
        elif hasattr(source, "spectral_axis"):
            for one in (
                [source] if source.flux.ndim == 1 else (source[row] for row in range(len(source.flux)))
            ):
                yield Spectrum.from_specutils(
                    one,
                    medium=instrument.medium,
                    fwhm=instrument.fwhm,
                    resolving_power=instrument.resolving_power,
                )
        else:
            raise InputError(
                f"A {type(source).__name__} is no spectrum. For arrays, use Spectrum.from_arrays."
            )


def _leaves(source: Sources, containers: Any) -> Iterator[Any]:
    if isinstance(source, str | os.PathLike):
        yield os.fspath(source)
    elif isinstance(source, containers) and not hasattr(source, "shape"):
        for part in source:
            yield from _leaves(part, containers)
    else:
        yield source


def _each_once(sources: Iterable[Any]) -> Iterator[Any]:
    """Put each folder's files in its place, and skip those that came before, however their path is spelt."""
    real = lru_cache(maxsize=64)(os.path.realpath)
    named: set[tuple[str, str]] = set()
    # A survey has too many files to remember, so its folders are, with the suffixes taken from them.
    listed: dict[str, tuple[str, ...]] = {}
    for source in sources:
        if not isinstance(source, str):
            yield source
            continue
        is_folder, now = os.path.isdir(source), {}
        if not (is_folder or os.path.lexists(source)):
            raise InputError(f"{source}: no such file or folder. Check the path.")
        for file, suffixes in _folder_files(source) if is_folder else [(source, ())]:
            parent, name = os.path.split(file)
            parent = real(parent)
            if (parent, name) not in named and not name.lower().endswith(listed.get(parent, ())):
                yield file
            if is_folder:
                now[parent] = suffixes
            else:
                named.add((parent, name))
        listed |= {parent: listed.get(parent, ()) + suffixes for parent, suffixes in now.items()}


def _folder_files(folder: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Tables beside FITS files are their catalogues, so they count as spectra only where there are none."""
    for suffixes in (FITS_SUFFIXES, _TABLE_SUFFIXES):
        found = False
        for file in walk(folder, suffixes):
            found = True
            yield file, suffixes
        if found:
            return
    raise InputError(f"{folder}: holds no FITS files and no tables. Check the folder, or name the files.")


def _starts_as_fits(path: str) -> bool:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False  # the other reader will say what is wrong
    with open(path, "rb") as stream:
        return stream.read(9) == b"SIMPLE  ="
