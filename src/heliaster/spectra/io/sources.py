"""Find the spectra in a user's files and folders, and divide them into chunks that any process can read."""

# This module uses plain strings and os.path, because Path objects are too slow for millions of files.
# ruff: noqa: PTH112, PTH113, PTH118, PTH123

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import islice
from typing import Any, TypeAlias

import pyarrow as pa

from heliaster.core.files import walk
from heliaster.errors import InputError, warn
from heliaster.spectra.io.formats.fits_files import read_fits
from heliaster.spectra.io.formats.flux_arrays import count_flux_arrays, flux_array_rows, read_flux_arrays
from heliaster.spectra.io.formats.survey_files import read_survey_file
from heliaster.spectra.io.formats.tables import CatalogueError, read_pixel_table
from heliaster.spectra.io.grid import Medium
from heliaster.spectra.io.instrument import Instrument, Ranges, parse_mask
from heliaster.spectra.io.notes import ALREADY_READ, OUTSIDE_MASK, notes_of, refuse_idle_options
from heliaster.spectra.io.spectrum import Spectrum
from heliaster.tables import ColumnNames

Sources: TypeAlias = Any
"""A file, a folder, a `Spectrum` or a specutils spectrum, or any iterable of these."""

CHUNK_SIZE = 500
FITS_SUFFIXES = (".fits", ".fit", ".fts", ".fits.gz", ".fit.gz", ".fts.gz", ".fits.fz")
_TABLE_SUFFIXES = tuple(
    f".{kind}{packed}"
    for kind in ("txt", "dat", "ascii", "asc", "csv", "tsv", "ecsv", "vot", "xml", "parquet")
    for packed in ("", ".gz")
)
SUFFIXES = FITS_SUFFIXES + _TABLE_SUFFIXES
_NO_OPTIONS = Instrument()


@dataclass(frozen=True)
class _TableRows:
    """Consecutive rows of a Parquet table with one spectrum per row, starting at row `first` of `total`."""

    rows: pa.RecordBatch
    file: str
    first: int
    total: int


@dataclass(frozen=True)
class Chunk:
    """About `CHUNK_SIZE` spectra, yet to be read. Paths keep their meaning on a worker that started elsewhere."""

    items: list[str | Spectrum | _TableRows]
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
        return isinstance(last, _TableRows) and last.first + len(last.rows) < last.total

    def __len__(self) -> int:
        return sum(len(item.rows) if isinstance(item, _TableRows) else 1 for item in self.items)

    def read(self) -> Iterator[Spectrum]:
        """Yield the spectra. One that cannot be read comes as a stand-in that carries the message."""
        for item in self.items:
            for spectrum in [item] if isinstance(item, Spectrum) else self._read_item(item):
                yield _masked(spectrum, self.instrument.mask) if self.instrument.mask else spectrum

    def _read_item(self, item: str | _TableRows) -> list[Spectrum]:
        file = item if isinstance(item, str) else item.file
        path = os.path.join(self.working_folder, file)
        try:
            if isinstance(item, _TableRows):
                return read_flux_arrays(item.rows, file, item.first, self.instrument)
            spectra = _read_file(path, self.instrument)
        except InputError as error:
            return [Spectrum.unreadable(file, str(error).replace(path, file))]
        except Exception as error:  # the libraries raise every kind of error, and the batch must go on
            cause = f"{type(error).__name__}: {error}".strip().partition("\n")[0]
            problem = (
                f"{file}: the file could not be read ({cause}). Check that the file is an undamaged spectrum."
            )
            return [Spectrum.unreadable(file, problem)]
        for spectrum in spectra:
            spectrum.file = file + spectrum.file.removeprefix(path)
        return spectra


def _masked(spectrum: Spectrum, ranges: Iterable[tuple[float, float]]) -> Spectrum:
    """Return a copy of `spectrum` whose pixels in `ranges` are masked."""
    if spectrum.problem:
        return spectrum
    flux, ivar = spectrum.flux.copy(), spectrum.ivar.copy()
    notes: tuple[str, ...] = ()
    for first, last in ranges:
        inside = (spectrum.wavelength >= first) & (spectrum.wavelength <= last)
        flux[inside] = ivar[inside] = 0
        if not inside.any():
            notes = (OUTSIDE_MASK,)
    return replace(spectrum, flux=flux, ivar=ivar, notes=(*spectrum.notes, *notes))


def _read_file(path: str, instrument: Instrument) -> list[Spectrum]:
    if path.lower().endswith(FITS_SUFFIXES) or _starts_as_fits(path):
        spectra = read_survey_file(path, instrument) or read_fits(path, instrument)
    else:
        spectra = read_pixel_table(path, instrument)
    if not spectra:
        raise InputError(f"{path}: the file holds no spectrum. Check that this is the file you meant.")
    return spectra


def chunks(sources: Sources, instrument: Instrument = _NO_OPTIONS) -> Iterator[Chunk]:
    """Yield the chunks of `sources`, always in the same order, listing no more than one folder ahead."""
    waiting: list[str | Spectrum | _TableRows] = []
    for item in _items(sources, instrument):
        waiting.append(item)
        if len(waiting) == CHUNK_SIZE or isinstance(item, _TableRows):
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
    wavelength_unit: str | None = None,
    columns: ColumnNames = None,
    mask: Ranges = None,
    files: Collection[str] | None = None,
    limit: int | None = None,
) -> list[Spectrum]:
    """Read spectra into memory: all, the first `limit`, or those whose `file` in a catalogue is among `files`.

    The other arguments are those of `measure`.

    >>> read_spectra("demo/spectra/mu_leonis.csv", fwhm=2.5)
    [<Spectrum demo/spectra/mu_leonis.csv: 3,5... to 7,4... A>]
    """
    instrument = Instrument(medium, fwhm, resolving_power, columns or {}, wavelength_unit, parse_mask(mask))
    all_chunks = chunks(sources, instrument)
    spectra: Iterator[Spectrum]
    if files is None:
        spectra = (spectrum for chunk in all_chunks for spectrum in chunk.read())
    else:
        spectra = _spectra_named(all_chunks, set(files))
    read = list(islice(spectra, limit))
    if files is None and limit is None:
        refuse_idle_options(notes_of(read), sum(not spectrum.problem for spectrum in read))
    return read


def count_spectra(sources: Sources) -> int:
    """Count the files, and the rows of Parquet tables, without reading them.

    Spectra in memory count as none, and so does an iterator, which counting would use up.
    """
    paths = _each_once(_flatten(sources, list | tuple), _files_in)
    return sum(count_flux_arrays(path) or 1 for path in paths if isinstance(path, str))


def _spectra_named(work: Iterable[Chunk], files: set[str]) -> Iterator[Spectrum]:
    paths = files | {name.rpartition("#")[0] for name in files}
    for chunk in work:
        items = [item for item in chunk.items if not isinstance(item, str) or item in paths]
        yield from (one for one in replace(chunk, items=items).read() if one.file in files)


def _items(sources: Sources, instrument: Instrument) -> Iterator[str | Spectrum | _TableRows]:
    has_options = instrument.states_optics or instrument.states_layout
    for source in _each_once(_flatten(sources, Iterable), partial(_spectra_in, instrument=instrument)):
        if isinstance(source, str):
            total = count_flux_arrays(source)
            yield from _table_rows(source, total) if total else [source]
        elif isinstance(source, Spectrum):
            yield replace(source, notes=(*source.notes, ALREADY_READ)) if has_options else source
        elif hasattr(source, "spectral_axis"):
            yield from _from_specutils(source, instrument)
        else:
            raise InputError(
                f"An object of type {type(source).__name__} cannot be read as a spectrum. Give a file, a folder or a "
                "Spectrum. To make a Spectrum from arrays, use Spectrum.from_arrays."
            )


def _table_rows(file: str, total: int) -> Iterator[_TableRows | Spectrum]:
    """Yield a Parquet table of spectra a few hundred rows at a time, and a stand-in where damage ends it."""
    first = 0
    try:
        for rows in flux_array_rows(file, CHUNK_SIZE // 2):
            yield _TableRows(rows, file, first, total)
            first += len(rows)
    except InputError as error:
        yield Spectrum.unreadable(file, str(error))


def _from_specutils(source: Any, instrument: Instrument) -> Iterator[Spectrum]:
    parts = [source] if source.flux.ndim == 1 else (source[row] for row in range(len(source.flux)))
    for part in parts:
        yield Spectrum.from_specutils(
            part,
            medium=instrument.medium,
            fwhm=instrument.fwhm,
            resolving_power=instrument.resolving_power,
            wavelength_unit=instrument.wavelength_unit,
        )


def _flatten(source: Sources, containers: Any) -> Iterator[Any]:
    if isinstance(source, str | os.PathLike):
        yield os.fspath(source)
    elif isinstance(source, containers) and not hasattr(source, "shape"):
        for part in source:
            yield from _flatten(part, containers)
    else:
        yield source


def _each_once(sources: Iterable[Any], files_in: Callable[[str], Iterator[str]]) -> Iterator[Any]:
    """Put each folder's files in its place, and skip those that came before, however their path is spelt."""
    real = lru_cache(maxsize=64)(os.path.realpath)
    named: set[tuple[str, str]] = set()
    listed: set[str] = set()  # a survey has too many files to remember, so its folders are remembered
    for source in sources:
        if not isinstance(source, str):
            yield source
            continue
        is_folder, parents = os.path.isdir(source), set()
        if not (is_folder or os.path.lexists(source)):
            raise InputError(f"{source}: no such file or folder. Check the path.")
        for file in files_in(source) if is_folder else [source]:
            parent, name = os.path.split(file)
            parent = real(parent)
            was_listed = parent in listed and name.lower().endswith(SUFFIXES)
            if (parent, name) not in named and not was_listed:
                yield file
            if is_folder:
                parents.add(parent)
            else:
                named.add((parent, name))
        listed |= parents


def _files_in(folder: str) -> Iterator[str]:
    return walk(folder, SUFFIXES)


def _spectra_in(folder: str, instrument: Instrument) -> Iterator[str]:
    """Yield a folder's FITS files, and then its tables.

    Tables beside FITS files are often catalogues or notes, so there they count only if they hold a spectrum.
    """
    tables, has_fits = [], False
    for file in _files_in(folder):
        if file.lower().endswith(FITS_SUFFIXES):
            has_fits = True
            yield file
        else:
            tables.append(file)
    if not has_fits and not tables:
        raise InputError(
            f"{folder}: the folder holds no FITS files and no tables. Check the path. If your spectra have an unusual "
            "extension, name the files instead of their folder."
        )
    problems = []
    for file in tables:
        error = _table_error(file, instrument) if has_fits else None
        if error is None:
            yield file
        elif not isinstance(error, CatalogueError):
            problems.append(error)
    if problems:
        warn(
            f"{folder}: {len(problems):,} of the tables beside the FITS files could not be read as spectra, and "
            f"were skipped. The first problem was in {problems[0]}"
        )


def is_catalogue(file: str) -> bool:
    """Tell whether a table lists stars or files, as the output of `measure` does."""
    return isinstance(_table_error(file, _NO_OPTIONS), CatalogueError)


def _table_error(file: str, instrument: Instrument) -> InputError | None:
    """Return the reason why a table gives no spectrum, or None if it gives one."""
    try:
        if not count_flux_arrays(file):
            read_pixel_table(file, instrument)
    except InputError as error:
        return error
    return None


def _starts_as_fits(path: str) -> bool:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False  # the table reader will report the missing or unreadable file
    with open(path, "rb") as stream:
        return stream.read(9) == b"SIMPLE  ="
