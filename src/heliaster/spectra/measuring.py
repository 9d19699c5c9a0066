"""From spectra to a catalogue in memory."""

import math
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain, islice
from typing import TypeAlias

import pandas as pd
from threadpoolctl import ThreadpoolController

from heliaster.cluster import workers
from heliaster.core.files import PathLike
from heliaster.core.parallel import cluster_client, in_threads, keep_freed_memory, spread, usual_jobs
from heliaster.core.progress import track
from heliaster.errors import InputError, warn
from heliaster.spectra.io import notes
from heliaster.spectra.io.catalogue import Catalogue
from heliaster.spectra.io.grid import Medium
from heliaster.spectra.io.instrument import Instrument, Ranges, parse_mask
from heliaster.spectra.io.resampling import on_grid
from heliaster.spectra.io.sources import CHUNK_SIZE, Chunk, Sources, chunks, count_spectra
from heliaster.spectra.model import StellarModel
from heliaster.tables import ColumnNames, TableSource

ModelSource: TypeAlias = StellarModel | PathLike | None

_WORTH_PROCESSES = 8  # fewer chunks are done before a process has started
MAX_SPECTRA_IN_MEMORY = 500_000
NO_SPECTRA = "There are no spectra to measure. Give a file or a folder."


def measure(
    sources: Sources,
    model: ModelSource = None,
    *,
    catalogue: TableSource | Catalogue | None = None,
    medium: Medium | None = None,
    fwhm: float | None = None,
    resolving_power: float | None = None,
    wavelength_unit: str | None = None,
    columns: ColumnNames = None,
    mask: Ranges = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Return one row for each spectrum, with its labels, their one-sigma errors and its flags.

    Parameters
    ----------
    sources : files, folders, `Spectrum` or specutils objects, or a list of these.
    model : a model or its file. By default, the shipped one.
    catalogue : a table with `obsid` or `filename`, whose columns are passed through.
    medium : "air" or "vacuum". By default, what the file declares.
    fwhm, resolving_power : the width of a line in angstroms, or wavelength over that. By default, what the file
        declares, or else an estimate from the flux.
    wavelength_unit : such as "nm". By default, what the file declares, or else the one unit that fits.
    columns : the column to take for a role, in the catalogue (`obsid`, `filename`) or in tables of spectra
        (`wavelength`, `flux`, `flux_err`, ...), such as `{"flux": "f_corrected"}`.
    mask : wavelengths to leave out, such as "6550-6580", or a list of such ranges. They are in angstroms, in
        vacuum and as observed.
    jobs : local processes, or threads for a small job. By default, one for each core, up to four.
    scheduler : the address of a Dask cluster to use instead.

    Examples
    --------
    >>> stars = measure("demo/spectra/miles.parquet", fwhm=2.5)
    >>> stars[["teff", "logg", "feh"]].shape
    (6, 3)
    """
    model = as_model(model)
    instrument = Instrument(medium, fwhm, resolving_power, columns or {}, wavelength_unit, parse_mask(mask))
    passed_through = as_catalogue(catalogue, instrument)
    count = count_spectra(sources)
    if count > MAX_SPECTRA_IN_MEMORY:
        raise InputError(
            f"{count:,} spectra are more than the limit of {MAX_SPECTRA_IN_MEMORY:,} for one table. "
            "Write them in parts, with `measure_survey`."
        )
    work = measure_chunks(model, chunks(sources, instrument), jobs, scheduler)
    frames = list(track(work, "Measuring", math.ceil(count / CHUNK_SIZE) or None))
    if not frames:
        raise InputError(NO_SPECTRA)
    if all(all_unreadable(frame) for frame in frames):
        raise InputError(frames[0]["problem"].iloc[0])
    return model.describe(join_chunks(frames, passed_through))


def as_model(model: ModelSource) -> StellarModel:
    if model is None:
        return _shipped()
    return model if isinstance(model, StellarModel) else StellarModel.load(model)


@cache
def _shipped() -> StellarModel:
    return StellarModel.load()


def as_catalogue(source: TableSource | Catalogue | None, instrument: Instrument) -> Catalogue | None:
    """Open the catalogue whose columns are to be passed through, if there is one."""
    columns = instrument.catalogue_columns
    if source is None and columns:
        raise InputError(
            f"{min(columns)} is no column of a spectrum, and there is no catalogue. Check `columns=`."
        )
    return source if source is None or isinstance(source, Catalogue) else Catalogue(source, columns=columns)


def all_unreadable(rows: pd.DataFrame) -> bool:
    return bool((rows["problem"] != "").all())


def join_chunks(frames: list[pd.DataFrame], catalogue: Catalogue | None) -> pd.DataFrame:
    """Join the chunks' rows, report what could not be read or was assumed, and add the catalogue's columns."""
    noted = [note for frame in frames for note in frame.attrs.pop("notes")]
    rows = pd.concat(frames, ignore_index=True)
    problems = rows["problem"][rows["problem"] != ""]
    notes.report(noted, len(rows) - len(problems))
    if len(problems):
        warn(f"{len(problems):,} of {len(rows):,} spectra could not be read. The first: {problems.iloc[0]}")
    return rows if catalogue is None else catalogue.beside(rows)


def measure_chunk(model: StellarModel, chunk: Chunk) -> pd.DataFrame:
    """The one piece of work, wherever it runs. One thread makes its rows the same everywhere."""
    keep_freed_memory()
    with _thread_pools().limit(limits=1):
        return _rows(model, chunk)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _rows(model: StellarModel, chunk: Chunk) -> pd.DataFrame:
    spectra = list(on_grid(chunk.read(), model.window.grid))
    rows = model.predict(spectra)
    rows.attrs["notes"] = tuple(notes.notes_of(spectra))
    return rows


def measure_chunks(
    model: StellarModel, chunks: Iterable[Chunk], jobs: int | None, scheduler: str | None
) -> Iterator[pd.DataFrame]:
    """Yield each chunk's rows. Only a few chunks for each worker are under way at once."""
    if jobs is not None and jobs < 1:
        raise InputError(f"`jobs={jobs}`: give one or more processes.")
    chunks = iter(chunks)
    first = list(islice(chunks, 1))
    # A table's next rows are better decoded while its first are measured.
    continued = any(chunk.continued for chunk in first)
    first += islice(chunks, 0 if continued else 1)
    by_threads = jobs is None and any(chunk.in_memory for chunk in first)
    if not by_threads:
        first += islice(chunks, _WORTH_PROCESSES - len(first))
        by_threads = len(first) < _WORTH_PROCESSES
    chunks, jobs = chain(first, chunks), (jobs or usual_jobs()) if continued or first[1:] else 1
    if by_threads and jobs > 1 and scheduler is None and cluster_client.get() is None:
        with _thread_pools().limit(limits=1):
            yield from in_threads(partial(_rows, model), chunks, jobs)
    else:
        with workers(scheduler):
            yield from spread(partial(measure_chunk, model), chunks, jobs)
