"""Measure SHARP keywords from FITS files: gather each record's segments and tabulate the results."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from heliaster.core.files import PathLike
from heliaster.errors import InputError, warn
from heliaster.flares.data.series import named_series
from heliaster.flares.images.bulk import Outcome, read_each
from heliaster.flares.images.decoding import read_fits
from heliaster.flares.images.locations import FITS_SUFFIXES, file_name, find
from heliaster.flares.images.physics import SEGMENTS_NEEDED, PixelScale, sharp_keywords
from heliaster.flares.images.potential import POTENTIALS

_SEGMENTS = {name.lower(): name for names in SEGMENTS_NEEDED.values() for name in names}
_SEGMENT_FILE = re.compile(rf"(?i)(|.*[._-])({'|'.join(_SEGMENTS)})\.f[\w.]+")


class _Segment(NamedTuple):
    pixels: np.ndarray
    header: Any
    harpnum: int
    t_rec: str
    scale: PixelScale

    @property
    def identity(self) -> tuple[int, str, tuple[int, ...]]:
        """What the segments of one record share."""
        return self.harpnum, self.t_rec, self.pixels.shape


def measure_keywords(sources: PathLike | Sequence[PathLike], potential: str = "jsoc") -> pd.DataFrame:
    """Compute the papers' ten SHARP keywords from `hmi.sharp_cea_720s` FITS files, folders or zip files.

    Parameters
    ----------
    potential : "jsoc" gives TOTPOT, MEANPOT and SHRGT45 as JSOC does, which is what forecasters are trained
        on. "physical" solves Laplace's equation instead.

    Returns
    -------
    One row a record: `HARPNUM`, `T_REC` as JSOC spells it, the keywords in JSOC's units (NaN where a segment
    is absent), `missing_segments`, `series`, and the header's NOAA_ARS, QUALITY, LAT_FWT and LON_FWT.

    Examples
    --------
    >>> table = measure_keywords("demo/magnetograms/simulated_fits")
    >>> bool((table["USFLUX"] > 1e20).all())
    True
    """
    if potential not in POTENTIALS:
        raise InputError(f"There is no potential field {potential!r}. Choose from: {', '.join(POTENTIALS)}.")
    sources = [sources] if isinstance(sources, str | os.PathLike) else sources
    records = _group([location for source in sources for location in find(source, FITS_SUFFIXES)])
    measured = read_each(partial(_measure, potential=potential), records, "Measuring", sum(map(len, records)))
    rows = [row for row in measured if row]
    if not rows:
        raise InputError(
            f"{', '.join(map(str, sources[:3]))}: no readable SHARP segment. Export hmi.sharp_cea_720s as FITS, "
            "with names that end in .Br.fits, .magnetogram.fits and so on."
        )
    table = pd.DataFrame(rows).sort_values(["HARPNUM", "T_REC"], ignore_index=True)
    _report_gaps(table)
    # An empty column would keep `read_sharp` from taking the series from the file's name.
    return table.drop(columns="series") if table["series"].isna().all() else table


def _group(locations: list[str]) -> list[list[tuple[str, str]]]:
    """Return each record's (segment, location) pairs. Its files' names differ only in the segment."""
    records = defaultdict(list)
    for location in locations:
        if parts := _SEGMENT_FILE.fullmatch(file_name(location)):
            # A name without a time, such as Br.fits, may recur in the folders of other records.
            record = parts[1] if "_TAI" in parts[1] else str(PurePath(location).parent / parts[1])
            records[record].append((_SEGMENTS[parts[2].lower()], location))
    return list(records.values())


def _measure(files: list[tuple[str, str]], potential: str) -> Outcome[dict[str, Any] | None]:
    """Return a record's row, from those of its segments that can be read."""
    segments: dict[str, _Segment] = {}
    problems = []
    for name, location in files:
        try:
            segment = _read_segment(location)
            if any(segment.identity != other.identity for other in segments.values()):
                raise InputError(
                    f"{location}: its HARP, time or shape is not that of its fellows. Rename it."
                )
            segments[name] = segment
        except InputError as error:
            problems.append(str(error))
    if not segments:
        return None, problems
    first = next(iter(segments.values()))
    fields = {name: segment.pixels for name, segment in segments.items()}
    row = {
        "HARPNUM": first.harpnum,
        "T_REC": first.t_rec,
        **dict.fromkeys(SEGMENTS_NEEDED, np.nan),
        **sharp_keywords(fields, first.scale, POTENTIALS[potential]),
        "missing_segments": " ".join(name for name in _SEGMENTS.values() if name not in segments),
        "series": named_series(file_name(files[0][1])),
        **_copied_cards(first.header),
    }
    return row, problems


def _read_segment(location: str) -> _Segment:
    pixels, header = read_fits(location)
    pixels[np.isinf(pixels)] = np.nan
    try:
        scale = PixelScale.from_header(header)
        segment = _Segment(pixels, header, int(header["HARPNUM"]), str(header["T_REC"]), scale)
    except (KeyError, TypeError, ValueError, ArithmeticError) as error:
        raise InputError(
            f"{location}: the header lacks a usable HARPNUM, T_REC, CDELT1, RSUN_REF, RSUN_OBS or DSUN_OBS. "
            "Export it from hmi.sharp_cea_720s with protocol FITS, not as-is."
        ) from error
    if header.get("CTYPE1") != "CRLN-CEA" or min(pixels.shape) < 3 or not 1e3 < scale.metres < 1e8:
        raise InputError(f"{location}: not a cylindrical equal-area map. Export it from hmi.sharp_cea_720s.")
    return segment


def _copied_cards(header: Any) -> dict[str, Any]:
    """Give each card one type: exports differ, and spell an unknown number as the text nan."""
    return {
        **{name: str(header[name]) for name in ("NOAA_ARS", "QUALITY") if header.get(name) is not None},
        **{
            name: header[name] for name in ("LAT_FWT", "LON_FWT") if isinstance(header.get(name), int | float)
        },
        **({"simulated": True} if header.get("SIMULATE") else {}),
    }


def _report_gaps(table: pd.DataFrame) -> None:
    for missing, count in table["missing_segments"].value_counts().drop("", errors="ignore").items():
        lost = [keyword for keyword, needed in SEGMENTS_NEEDED.items() if set(needed) & set(missing.split())]
        warn(
            f"{count:,} of {len(table):,} records lack {missing.replace(' ', ', ')}, so they have no "
            f"{', '.join(lost)}."
        )
