"""Measure any number of spectra into a folder of Parquet parts, and carry on after a kill.

A part is written whole or not at all, in order, and its name holds a digest of its inputs. So a second run
can tell which parts are done, and that they belong to the same job. One that is missing or damaged, or of which
no spectrum could be read, is made again.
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
_NUMBERED = len("part-000000")

Part: TypeAlias = tuple[str, list[Chunk]]
"""A part's file name, and what goes into it."""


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
    """Do what `measure` does in constant memory, and return the number of rows now in `folder`.

    `pandas.read_parquet(folder)` reads the parts as one table. The same call again resumes.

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
    passed_through = as_catalogue(catalogue, instrument)
    job: list[object] = [
        __version__,
        identity,
        vars(instrument),
        passed_through and passed_through.checksum(),
    ]
    total = count_spectra(sources)
    with claimed(folder, "."):
        to_do, rows = _resume(folder, _parts(chunks(sources, instrument), job))
        # The workers run ahead of the writing, so what they were given is noted on the way in.
        under_way: deque[tuple[str, int]] = deque()
        frames = measure_chunks(model, _noting(to_do, under_way), jobs, scheduler)
        frames = iter(track(frames, "Measuring", max(0, math.ceil((total - rows) / CHUNK_SIZE)) or None))
        unread: dict[Path, str] = {}
        any_read = rows > 0
        for first in frames:
            name, count = under_way.popleft()
            table = model.describe(join_chunks([first, *islice(frames, count - 1)], passed_through))
            write_table(table, folder / name)
            rows, any_read = rows + len(table), any_read or not all_unreadable(table)
            if not any_read:
                unread[folder / name] = table["problem"][0]
        if not any_read:
            for path in unread:
                path.unlink()
            raise InputError(next(iter(unread.values()), NO_SPECTRA))
    return rows


def _parts(work: Iterator[Chunk], job: list[object]) -> Iterator[Part]:
    for number, part in enumerate(iter(lambda: list(islice(work, CHUNKS_PER_PART)), [])):
        contents = [[len(chunk), chunk.names()] for chunk in part]
        digest = hashlib.sha256(json.dumps([job, contents], sort_keys=True).encode()).hexdigest()
        yield f"part-{number:06}-{digest[:12]}.parquet", part


def _resume(folder: Path, parts: Iterator[Part]) -> tuple[Iterator[Part], int]:
    """Return the parts that are still to make, and the count of rows in the others."""
    present = {path.name for path in folder.iterdir() if not path.name.startswith((".", "_"))}
    again, rows = [], 0
    while present:
        name, part = next(parts, ("", []))
        # Names sort by number, so one that is passed over belongs to no part of this job.
        if not name or (min(present)[:_NUMBERED] <= name[:_NUMBERED] and min(present) != name):
            raise InputError(
                f"{folder}: {min(present)} is not what these spectra, model and options give. Repeat the "
                "first command exactly, or choose an empty folder."
            )
        kept = _sound_rows(folder / name) if name in present else 0
        again += [] if kept else [(name, part)]
        rows += kept
        present.discard(name)
    if rows:
        log.info("Resuming after %d spectra.", rows)
    return chain(again, parts), rows


def _sound_rows(path: Path) -> int:
    """Count a part's rows, or give zero if it should be made again."""
    try:
        table = parquet.read_table(path, page_checksum_verification=True)
        table.validate(full=True)
        return 0 if all_unreadable(table.select(["problem"]).to_pandas(ignore_metadata=True)) else len(table)
    except (pa.ArrowException, OSError, LookupError, UnicodeError):
        return 0


def _noting(parts: Iterable[Part], under_way: deque[tuple[str, int]]) -> Iterator[Chunk]:
    for name, part in parts:
        under_way.append((name, len(part)))
        yield from part
