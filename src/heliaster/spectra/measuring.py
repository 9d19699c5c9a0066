"""Measure spectra into one table in memory, a chunk of spectra at a time and on several cores."""

import math
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain, islice
from typing import TypeAlias

import pandas as pd

from heliaster.cluster import workers
from heliaster.core.blas import one_blas_thread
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

_FEWEST_CHUNKS_FOR_PROCESSES = 8  # Fewer chunks than this are measured faster than a process starts.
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
    """Measure the stellar parameters and radial velocity of each spectrum, with one-sigma errors and flags.

    Parameters
    ----------
    sources : path, Spectrum, specutils spectrum, or a list of these
        The spectra. A path may name a file or a folder.
    model : StellarModel or path, optional
        The model to measure with. By default, the model that ships with Heliaster.
    catalogue : path or DataFrame, optional
        Your own table, whose columns are copied into the result. Its column `obsid` or `filename` matches each
        row to a spectrum.
    medium : {"air", "vacuum"}, optional
        The medium of the wavelengths. By default, the medium that each file declares.
    fwhm : float, optional
        The resolution, as the full width at half maximum of an unresolved line, in angstroms. By default, the
        resolution that each file declares, or else an estimate from the flux.
    resolving_power : float, optional
        The resolution as R = wavelength / FWHM, in place of `fwhm`.
    wavelength_unit : str, optional
        The unit of the wavelengths, such as "nm". By default, the unit that each file declares, or else the only
        unit in which the numbers are plausible.
    columns : dict, optional
        Your own names for the columns of `catalogue` (`obsid`, `filename`) or of tables of spectra
        (`wavelength`, `flux`, `flux_err` and so on), such as `{"flux": "f_corrected"}`.
    mask : str or list of str, optional
        Wavelength ranges to ignore, such as "6550-6580", in angstroms, in vacuum and in the observer's frame.
    jobs : int, optional
        The number of local processes, or of threads for a small job. By default, one for each core, up to four.
    scheduler : str, optional
        The address of a Dask scheduler, to measure on its cluster instead of this computer.

    Returns
    -------
    DataFrame
        One row for each spectrum. The shipped model gives `teff` in K, `logg`, `feh` and `mg_fe` in dex, and `rv`
        in km/s, each with a one-sigma error such as `teff_err`. `good` is true for a trustworthy row, and `flags`
        gives the reasons to doubt any other row.

    Examples
    --------
    >>> stars = measure("demo/spectra/miles.parquet", fwhm=2.5)
    >>> stars[["teff", "logg", "feh"]].shape
    (6, 3)
    """
    model = as_model(model)
    instrument = Instrument(medium, fwhm, resolving_power, columns or {}, wavelength_unit, parse_mask(mask))
    user_catalogue = as_catalogue(catalogue, instrument)
    count = count_spectra(sources)
    if count > MAX_SPECTRA_IN_MEMORY:
        raise InputError(
            f"{count:,} spectra are more than the limit of {MAX_SPECTRA_IN_MEMORY:,} for one table. "
            "Write the results to a folder instead, with --parts, or with `measure_survey` in Python."
        )
    work = measure_chunks(model, chunks(sources, instrument), jobs, scheduler)
    frames = list(track(work, "Measuring", math.ceil(count / CHUNK_SIZE) or None))
    if not frames:
        raise InputError(NO_SPECTRA)
    if all(all_unreadable(frame) for frame in frames):
        raise InputError(frames[0]["problem"].iloc[0])
    return model.describe(join_chunks(frames, user_catalogue))


def as_model(model: ModelSource) -> StellarModel:
    """Return the given model, the model in the given file, or the shipped model if `model` is None."""
    if model is None:
        return _shipped_model()
    return model if isinstance(model, StellarModel) else StellarModel.load(model)


@cache
def _shipped_model() -> StellarModel:
    return StellarModel.load()


def as_catalogue(source: TableSource | Catalogue | None, instrument: Instrument) -> Catalogue | None:
    """Open the user's catalogue, whose columns are copied into the results. Return None if there is none."""
    columns = instrument.catalogue_columns
    if source is None and columns:
        raise InputError(
            f"`columns=` names {min(columns)}, which is no column of a spectrum, and no catalogue was given. "
            "Check the spelling, or add `catalogue=`."
        )
    return source if source is None or isinstance(source, Catalogue) else Catalogue(source, columns=columns)


def all_unreadable(rows: pd.DataFrame) -> bool:
    """Tell whether every row of a measured table stands for a spectrum that could not be read."""
    return bool((rows["problem"] != "").all())


def join_chunks(frames: list[pd.DataFrame], catalogue: Catalogue | None) -> pd.DataFrame:
    """Join the chunks' tables, add the user's catalogue, and warn of unreadable spectra and of assumptions made."""
    noted = [note for frame in frames for note in frame.attrs.pop("notes")]
    rows = pd.concat(frames, ignore_index=True)
    problems = rows["problem"][rows["problem"] != ""]
    notes.report(noted, len(rows) - len(problems))
    if len(problems):
        warn(
            f"{len(problems):,} of {len(rows):,} spectra could not be read. The first problem is: {problems.iloc[0]}"
        )
    return rows if catalogue is None else catalogue.beside(rows)


def measure_chunk(model: StellarModel, chunk: Chunk) -> pd.DataFrame:
    """Measure one chunk of spectra in a worker. BLAS gets one thread, so that every worker rounds alike."""
    keep_freed_memory()
    with one_blas_thread():
        return _measure_rows(model, chunk)


def _measure_rows(model: StellarModel, chunk: Chunk) -> pd.DataFrame:
    """Read and measure one chunk of spectra. What the readers had to assume is kept in `attrs["notes"]`."""
    spectra = list(on_grid(chunk.read(), model.window.grid))
    rows = model.predict(spectra)
    rows.attrs["notes"] = tuple(notes.notes_of(spectra))
    return rows


def measure_chunks(
    model: StellarModel, chunks: Iterable[Chunk], jobs: int | None, scheduler: str | None
) -> Iterator[pd.DataFrame]:
    """Yield the measured table of each chunk in order, using threads, processes or a Dask cluster.

    Each worker is given only a few chunks ahead, so memory does not grow with the number of spectra.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"`jobs={jobs}` is not a number of processes. Give 1 or more.")

    # Look at the first few chunks, to learn whether the job is large enough to repay starting processes.
    chunks = iter(chunks)
    first = list(islice(chunks, 1))
    # If a table continues beyond its first chunk, its next rows are better decoded while that chunk is measured.
    continued = any(chunk.continued for chunk in first)
    if not continued:
        first += islice(chunks, 1)
    use_threads = jobs is None and any(chunk.in_memory for chunk in first)
    if not use_threads:
        first += islice(chunks, _FEWEST_CHUNKS_FOR_PROCESSES - len(first))
        use_threads = len(first) < _FEWEST_CHUNKS_FOR_PROCESSES
    chunks = chain(first, chunks)

    has_several_chunks = continued or len(first) > 1
    jobs = (jobs or usual_jobs()) if has_several_chunks else 1
    is_local = scheduler is None and cluster_client.get() is None
    if use_threads and jobs > 1 and is_local:
        with one_blas_thread():
            yield from in_threads(partial(_measure_rows, model), chunks, jobs)
    else:
        with workers(scheduler):
            yield from spread(partial(measure_chunk, model), chunks, jobs)
