"""Measure SHARP keywords from FITS files: gather each record's segments and tabulate the results."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.files import PathLike
from heliaster.flares.images.decoding import read_fits
from heliaster.flares.images.locations import FITS_SUFFIXES, file_name, find, read_each
from heliaster.flares.images.physics import SEGMENTS_NEEDED, PixelScale, sharp_keywords
from heliaster.flares.images.potential import POTENTIALS
from heliaster.flares.series import named_series

log = logging.getLogger(__name__)

_SEGMENTS = {name.lower(): name for names in SEGMENTS_NEEDED.values() for name in names}
_SEGMENT_FILE = re.compile(rf"(?i)(|.*[._-])({'|'.join(_SEGMENTS)})\.f[\w.]+")
_COPIED_CARDS = ("NOAA_ARS", "QUALITY", "LAT_FWT", "LON_FWT")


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
    """
    if potential not in POTENTIALS:
        raise InputError(f"There is no potential field {potential!r}. Choose from: {', '.join(POTENTIALS)}.")
    sources = [sources] if isinstance(sources, str | os.PathLike) else sources
    records = _group([location for source in sources for location in find(source, FITS_SUFFIXES)])
    rows = [row for row in read_each(partial(_measure, potential=potential), records, "Measuring") if row]
    if not rows:
        raise InputError(
            f"{', '.join(map(str, sources[:3]))}: no readable SHARP segment. Export hmi.sharp_cea_720s as FITS, "
            "with names that end in .Br.fits, .magnetogram.fits and so on."
        )
    table = pd.DataFrame(rows).sort_values(["HARPNUM", "T_REC"], ignore_index=True)
    _report_gaps(table)
    return table.drop(
        columns=[name for name in table if name not in SEGMENTS_NEEDED and table[name].isna().all()]
    )


def _group(locations: list[str]) -> list[list[tuple[str, str]]]:
    """Return each record's (segment, location) pairs. Its files' names differ only in the segment."""
    records = defaultdict(list)
    for location in locations:
        if parts := _SEGMENT_FILE.fullmatch(file_name(location)):
            # A name without a time, such as Br.fits, may recur in the folders of other records.
            record = parts[1] if "_TAI" in parts[1] else str(PurePath(location).parent / parts[1])
            records[record].append((_SEGMENTS[parts[2].lower()], location))
    return list(records.values())


def _measure(files: list[tuple[str, str]], potential: str) -> dict[str, Any] | None:
    segments: dict[str, np.ndarray] = {}
    identity = None
    for segment, location in files:
        try:
            pixels, header = read_fits(location)
            own, own_scale = _describe(location, header, pixels.shape)
            if identity not in (None, own):
                raise InputError(
                    f"{location}: its HARP, time or shape is not that of its fellows. Rename it."
                )
        except InputError as error:
            log.warning("Skipped %s", error)
            continue
        segments[segment] = np.where(np.isfinite(pixels), pixels, np.nan)
        identity, scale, cards = own, own_scale, {name: header.get(name) for name in _COPIED_CARDS}
        series, simulated = named_series(file_name(location)), header.get("SIMULATE")
    if identity is None:
        return None
    return {
        "HARPNUM": identity[0],
        "T_REC": identity[1],
        **dict.fromkeys(SEGMENTS_NEEDED, np.nan),
        **sharp_keywords(segments, scale, POTENTIALS[potential]),
        "missing_segments": " ".join(name for name in _SEGMENTS.values() if name not in segments),
        "series": series,
        **{name: None if value in ("nan", "MISSING") else value for name, value in cards.items()},
        "simulated": simulated,
    }


def _describe(location: str, header: Any, shape: tuple[int, ...]) -> tuple[tuple[Any, ...], PixelScale]:
    """Return what the segments of one record share (HARP, time and shape), and the pixel's size."""
    try:
        identity, scale = (
            (int(header["HARPNUM"]), str(header["T_REC"]), shape),
            PixelScale.from_header(header),
        )
    except (KeyError, TypeError, ValueError, ArithmeticError) as error:
        raise InputError(
            f"{location}: the header lacks a usable HARPNUM, T_REC, CDELT1, RSUN_REF, RSUN_OBS or DSUN_OBS. "
            "Export it from hmi.sharp_cea_720s with protocol FITS, not as-is."
        ) from error
    if header.get("CTYPE1") != "CRLN-CEA" or min(shape) < 3 or not 1e3 < scale.metres < 1e8:
        raise InputError(f"{location}: not a cylindrical equal-area map. Export it from hmi.sharp_cea_720s.")
    return identity, scale


def _report_gaps(table: pd.DataFrame) -> None:
    for missing, count in table["missing_segments"].value_counts().drop("", errors="ignore").items():
        lost = [keyword for keyword, needed in SEGMENTS_NEEDED.items() if set(needed) & set(missing.split())]
        log.warning(
            f"{count:,} of {len(table):,} records lack {missing.replace(' ', ', ')}, so they have no "
            f"{', '.join(lost)}."
        )
