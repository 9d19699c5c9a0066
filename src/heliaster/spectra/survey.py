"""Measure any number of spectra into a folder of Parquet files, in a run that can resume after an interruption.

Each file is one part of the catalogue. Parts are written in order, each whole or not at all, and a part's name holds
a hash of its inputs. A second run can therefore tell which parts are finished, and that they belong to the same job.
A part is measured again if it is missing or damaged, or if none of its spectra could be read.
"""

import hashlib
import json
import logging
import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TypeAlias

import pyarrow as pa
from pyarrow import parquet

from heliaster import __version__
from heliaster.core.files import PathLike
from heliaster.core.progress import track
from heliaster.errors import InputError
from heliaster.spectra.io.catalogue import Catalogue
from heliaster.spectra.io.grid import Medium
from heliaster.spectra.io.instrument import Instrument, Ranges, parse_mask
from heliaster.spectra.io.sources import CHUNK_SIZE, Chunk, Sources, chunks, count_spectra
from heliaster.spectra.measuring import (
    NO_SPECTRA,
    ModelSource,
    all_unreadable,
    as_catalogue,
    as_model,
    join_chunks,
    measure_chunks,
)
from heliaster.tables import ColumnNames, TableSource, write_table

log = logging.getLogger(__name__)

CHUNKS_PER_PART = 10
_PREFIX_LENGTH = len("part-000000")

Part: TypeAlias = tuple[str, list[Chunk]]
"""A part's file name, and the chunks of spectra that the part holds."""


def measure_survey(
    sources: Sources,
    folder: PathLike,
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
) -> int:
    """Measure more spectra than fit in memory, and write the results to a folder of Parquet files.

    `pandas.read_parquet(folder)` reads the files as one table, with the columns of `measure`. If the run is
    interrupted, repeat the same call, and it resumes where it stopped.

    Parameters
    ----------
    sources : path, Spectrum, specutils spectrum, or a list of these
        The spectra. A path may name a file or a folder.
    folder : str or Path
        The folder to write to. It must be new, empty, or left by an earlier run of the same call.
    model, catalogue, medium, fwhm, resolving_power, wavelength_unit, columns, mask, jobs, scheduler : optional
        As in `measure`.

    Returns
    -------
    int
        The number of rows that the folder now holds.

    Examples
    --------
    >>> measure_survey("demo/spectra/simulated", "survey")
    80
    """
    from heliaster.core.folder import claimed

    folder, model = Path(folder), as_model(model)
    identity = [model.card[key] for key in ("method", "settings", "labels", "training")]
    instrument = Instrument(
        medium, fwhm, resolving_power, dict(columns or {}), wavelength_unit, parse_mask(mask)
    )
    user_catalogue = as_catalogue(catalogue, instrument)
    job: list[object] = [
        __version__,
        identity,
        vars(instrument),
        user_catalogue and user_catalogue.checksum(),
    ]
    total = count_spectra(sources)
    with claimed(folder, "."):
        to_do, rows = _resume(folder, _parts(chunks(sources, instrument), job))
        # The workers run ahead of the writing, so a queue holds each started part's name and chunk count.
        under_way: deque[tuple[str, int]] = deque()
        frames = measure_chunks(model, _chunks_of(to_do, under_way), jobs, scheduler)
        chunks_left = max(0, math.ceil((total - rows) / CHUNK_SIZE))
        frames = iter(track(frames, "Measuring", chunks_left or None))
        unreadable_parts: dict[Path, str] = {}
        any_read = rows > 0
        for first in frames:
            name, count = under_way.popleft()
            table = model.describe(join_chunks([first, *islice(frames, count - 1)], user_catalogue))
            write_table(table, folder / name)
            rows += len(table)
            any_read = any_read or not all_unreadable(table)
            if not any_read:
                unreadable_parts[folder / name] = table["problem"][0]
        if not any_read:
            for path in unreadable_parts:
                path.unlink()
            raise InputError(next(iter(unreadable_parts.values()), NO_SPECTRA))
    return rows


def _parts(work: Iterator[Chunk], job: list[object]) -> Iterator[Part]:
    """Group chunks of spectra into parts. A part's file name holds its number, and a hash of `job` and its spectra."""
    for number, part in enumerate(iter(lambda: list(islice(work, CHUNKS_PER_PART)), [])):
        contents = [[len(chunk), chunk.names()] for chunk in part]
        digest = hashlib.sha256(json.dumps([job, contents], sort_keys=True).encode()).hexdigest()
        yield f"part-{number:06}-{digest[:12]}.parquet", part


def _resume(folder: Path, parts: Iterator[Part]) -> tuple[Iterator[Part], int]:
    """Return the parts that remain to be measured, and the number of rows in the finished parts in `folder`."""
    present = {path.name for path in folder.iterdir() if not path.name.startswith((".", "_"))}
    again: list[Part] = []
    rows = 0
    while present:
        name, part = next(parts, ("", []))
        # Names sort by part number, so a file that sorts no later than this part, with another name, is not ours.
        earliest = min(present)
        is_passed_over = earliest[:_PREFIX_LENGTH] <= name[:_PREFIX_LENGTH] and earliest != name
        if not name or is_passed_over:
            raise InputError(
                f"{folder}: the file {earliest} was not written with these spectra, this model and these options, "
                "so the run cannot resume. Repeat the first command exactly, or choose an empty folder."
            )
        kept = _count_valid_rows(folder / name) if name in present else 0
        if not kept:
            again.append((name, part))
        rows += kept
        present.discard(name)
    if rows:
        log.info("Resuming after %d spectra.", rows)
    return chain(again, parts), rows


def _count_valid_rows(path: Path) -> int:
    """Count the rows of a part's file. Return zero if the file is damaged, or holds only unreadable spectra."""
    try:
        table = parquet.read_table(path, page_checksum_verification=True)
        table.validate(full=True)
        return 0 if all_unreadable(table.select(["problem"]).to_pandas(ignore_metadata=True)) else len(table)
    except (pa.ArrowException, OSError, LookupError, UnicodeError):
        return 0


def _chunks_of(parts: Iterable[Part], under_way: deque[tuple[str, int]]) -> Iterator[Chunk]:
    """Yield the chunks of each part, and append the part's name and chunk count to `under_way` as it starts."""
    for name, part in parts:
        under_way.append((name, len(part)))
        yield from part
