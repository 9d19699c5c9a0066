"""Measure any number of spectra into a folder of Parquet parts, and carry on after a kill.

A part is written whole or not at all, in order, and its name holds a digest of its inputs. So a second run
can tell which parts are done, and that they belong to the same job.
"""

import hashlib
import json
import logging
import math
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pandas as pd

from heliaster.core.files import PathLike
from heliaster.core.progress import track
from heliaster.errors import InputError
from heliaster.spectra.io.catalogue import Catalogue
from heliaster.spectra.io.grid import Medium
from heliaster.spectra.io.sources import CHUNK_SIZE, Chunk, Sources, chunks, count_spectra
from heliaster.spectra.measuring import ModelSource, as_model, finished, measured
from heliaster.tables import TableSource, write_table

log = logging.getLogger(__name__)

CHUNKS_PER_PART = 10


def measure_survey(
    sources: Sources,
    folder: PathLike,
    model: ModelSource = None,
    *,
    catalogue: TableSource | None = None,
    medium: Medium | None = None,
    fwhm: float | None = None,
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
    from heliaster.services.folder import claimed

    folder, model = Path(folder), as_model(model)
    passed_through = None if catalogue is None else Catalogue(catalogue)
    identity = [model.card[key] for key in ("method", "settings", "labels", "training")]
    job: list[object] = [identity, medium, fwhm, passed_through and passed_through.checksum()]
    total = count_spectra(sources)
    with claimed(folder, "."):
        work = chunks(sources, medium, fwhm)
        first, rows = _skip_finished(folder, work, job)
        # The workers run ahead of the writing, so what they were given is noted on the way in.
        contents: deque[list[object]] = deque()
        frames = measured(model, _noting(work, contents), jobs, scheduler)
        frames = iter(track(frames, "Measuring", math.ceil((total - rows) / CHUNK_SIZE) or None))
        for number, part in enumerate(iter(lambda: list(islice(frames, CHUNKS_PER_PART)), []), first):
            table = finished(pd.concat(part, ignore_index=True), passed_through)
            write_table(table, folder / _part_name(number, job, [contents.popleft() for _ in part]))
            rows += len(table)
    return rows


def _skip_finished(folder: Path, work: Iterator[Chunk], job: list[object]) -> tuple[int, int]:
    """Take the chunks of the parts in `folder` out of `work`, and return the count of parts and of rows."""
    parts, rows = sorted(path.name for path in folder.iterdir() if not path.name.startswith((".", "_"))), 0
    for number, name in enumerate(parts):
        done = list(islice(work, CHUNKS_PER_PART))
        if name != _part_name(number, job, [_contents(chunk) for chunk in done]):
            raise InputError(
                f"{folder}: {name} is not what these spectra, model and options give. Repeat the first "
                "command exactly, or choose an empty folder."
            )
        rows += sum(map(len, done))
    if parts:
        log.info("Resuming after %d spectra.", rows)
    return len(parts), rows


def _noting(work: Iterator[Chunk], contents: deque[list[object]]) -> Iterator[Chunk]:
    for chunk in work:
        contents.append(_contents(chunk))
        yield chunk


def _contents(chunk: Chunk) -> list[object]:
    return [len(chunk), chunk.names()]


def _part_name(number: int, job: list[object], contents: list[list[object]]) -> str:
    digest = hashlib.sha256(json.dumps([job, contents], sort_keys=True).encode()).hexdigest()
    return f"part-{number:06}-{digest[:12]}.parquet"
