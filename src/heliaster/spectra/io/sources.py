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
    """A group of up to about `CHUNK_SIZE` spectra that have not been read yet, with the options for reading them.

    Attributes
    ----------
    items
        File paths, spectra in memory, or rows of a Parquet table.
    instrument
        The user's options for reading the items.
    working_folder
        The folder that relative paths start from. A worker process may have started in another folder.
    """

    items: list[str | Spectrum | _TableRows]
    instrument: Instrument
    working_folder: str = field(default_factory=os.getcwd)

    def names(self) -> list[str]:
        """Return the names of the files that the chunk's spectra come from, without reading any spectrum.

        A spectrum in memory gives the name that it carries, and a run of Parquet rows gives its table's name once.
        """
        return [item if isinstance(item, str) else item.file for item in self.items]

    @property
    def in_memory(self) -> bool:
        """Whether the chunk holds flux arrays, not file names. Arrays are not worth sending to another process."""
        return not isinstance(self.items[-1], str)

    @property
    def continued(self) -> bool:
        """Whether the chunk ends inside a Parquet table, so that more chunks will follow."""
        last = self.items[-1]
        return isinstance(last, _TableRows) and last.first + len(last.rows) < last.total

    def __len__(self) -> int:
        return sum(len(item.rows) if isinstance(item, _TableRows) else 1 for item in self.items)

    def read(self) -> Iterator[Spectrum]:
        """Yield the chunk's spectra. An unreadable file gives a placeholder, with the cause in its `problem`."""
        for item in self.items:
            spectra = [item] if isinstance(item, Spectrum) else self._read_item(item)
            for spectrum in spectra:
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
    """Read all the spectra in one FITS file or table."""
    if path.lower().endswith(FITS_SUFFIXES) or _starts_as_fits(path):
        spectra = read_survey_file(path, instrument) or read_fits(path, instrument)
    else:
        spectra = read_pixel_table(path, instrument)
    if not spectra:
        raise InputError(f"{path}: the file holds no spectrum. Check that this is the file you meant.")
    return spectra


def chunks(sources: Sources, instrument: Instrument = _NO_OPTIONS) -> Iterator[Chunk]:
    """Yield the spectra of `sources` in chunks, always in the same order. Folders are listed as they are reached."""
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
    """Read spectra from files or folders into memory. Each spectrum keeps the pixels of its file.

    Parameters
    ----------
    sources
        A file, a folder, a `Spectrum` or a specutils spectrum, or a list of these.
    medium
        Whether the wavelengths are in "air" or in "vacuum". By default, what the file declares.
    fwhm
        The full width at half maximum of an unresolved line, in angstroms. By default, what the file declares.
    resolving_power
        R = wavelength / FWHM, as an alternative to `fwhm`.
    wavelength_unit
        The unit of the wavelengths, such as "nm". By default, what the file declares, or else the only unit that
        gives plausible wavelengths.
    columns
        The name or number of the column that holds each quantity, such as `{"flux": "f_corrected"}`.
    mask
        A wavelength range to leave out, such as "6550-6580", or a list of ranges. The ranges are in angstroms, in
        vacuum and in the observed frame.
    files
        Read only the spectra with these names, as they appear in the column `file` of the result of `measure`.
    limit
        Stop after this many spectra.

    Returns
    -------
    list of Spectrum
        The spectra in the order of `sources`. A file that cannot be read gives a `Spectrum` with no pixels, whose
        `problem` gives the cause.

    Examples
    --------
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
    """Estimate the number of spectra without reading them: one for each file, or for each row of a Parquet table.

    Spectra in memory are not counted. Nor are files that an iterator yields, because counting would exhaust it.
    """
    paths = _each_once(_flatten(sources, list | tuple), _files_in)
    return sum(count_flux_arrays(path) or 1 for path in paths if isinstance(path, str))


def _spectra_named(all_chunks: Iterable[Chunk], files: set[str]) -> Iterator[Spectrum]:
    """Yield the spectra whose names are in `files`, skipping the files that cannot hold one of those names."""
    paths = files | {name.rpartition("#")[0] for name in files}  # a.fits#2 is the second spectrum of a.fits
    for chunk in all_chunks:
        items = [item for item in chunk.items if not isinstance(item, str) or item in paths]
        spectra = replace(chunk, items=items).read()
        yield from (spectrum for spectrum in spectra if spectrum.file in files)


def _items(sources: Sources, instrument: Instrument) -> Iterator[str | Spectrum | _TableRows]:
    """Yield the sources one by one, as file paths, spectra in memory, or runs of rows of a Parquet table."""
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
    """Yield a Parquet table's rows a few hundred at a time. If the table is damaged, end with a placeholder."""
    first = 0
    try:
        for rows in flux_array_rows(file, CHUNK_SIZE // 2):
            yield _TableRows(rows, file, first, total)
            first += len(rows)
    except InputError as error:
        yield Spectrum.unreadable(file, str(error))


def _from_specutils(source: Any, instrument: Instrument) -> Iterator[Spectrum]:
    """Yield a `Spectrum` for each row of flux in a specutils object."""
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
    """Flatten nested lists, or other `containers`, of sources. Paths become strings, and arrays stay whole."""
    if isinstance(source, str | os.PathLike):
        yield os.fspath(source)
    elif isinstance(source, containers) and not hasattr(source, "shape"):
        for part in source:
            yield from _flatten(part, containers)
    else:
        yield source


def _each_once(sources: Iterable[Any], files_in: Callable[[str], Iterator[str]]) -> Iterator[Any]:
    """Yield `sources` with each folder replaced by its files. A file is yielded once, however its path is spelt."""
    real_path = lru_cache(maxsize=64)(os.path.realpath)
    named_files: set[tuple[str, str]] = set()
    # A survey has too many files to remember, so its folders are remembered.
    listed_folders: set[str] = set()
    for source in sources:
        if not isinstance(source, str):
            yield source
            continue
        is_folder = os.path.isdir(source)
        if not (is_folder or os.path.lexists(source)):
            raise InputError(f"{source}: there is no such file or folder. Check the path.")
        new_folders = set()
        for file in files_in(source) if is_folder else [source]:
            folder, name = os.path.split(file)
            folder = real_path(folder)
            was_named = (folder, name) in named_files
            was_listed = folder in listed_folders and name.lower().endswith(SUFFIXES)
            if not (was_named or was_listed):
                yield file
            if is_folder:
                new_folders.add(folder)
            else:
                named_files.add((folder, name))
        listed_folders |= new_folders


def _files_in(folder: str) -> Iterator[str]:
    return walk(folder, SUFFIXES)


def _spectra_in(folder: str, instrument: Instrument) -> Iterator[str]:
    """Yield the paths of a folder's FITS files, and then those of its tables.

    Tables that lie beside FITS files are often catalogues or notes, so they are yielded only if they hold a spectrum.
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
    """Tell whether a table is a catalogue, with a row for each star or file, such as the output of `measure`."""
    return isinstance(_table_error(file, _NO_OPTIONS), CatalogueError)


def _table_error(file: str, instrument: Instrument) -> InputError | None:
    """Try to read a table as a spectrum. Return the error that this raises, or None if the table can be read."""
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
