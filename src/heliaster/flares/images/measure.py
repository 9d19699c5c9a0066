"""Measure SHARP keywords in FITS files: gather the segments of each record, and make a table of the results."""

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
from heliaster.flares.images.locations import FITS_SUFFIXES, file_name, find_images
from heliaster.flares.images.physics import SEGMENTS_NEEDED, PixelScale, sharp_keywords
from heliaster.flares.images.potential import POTENTIALS

_CARDS_NEEDED = ("HARPNUM", "T_REC", "CDELT1", "RSUN_REF", "RSUN_OBS", "DSUN_OBS")
_SEGMENTS = {name.lower(): name for names in SEGMENTS_NEEDED.values() for name in names}
_SEGMENT_FILE = re.compile(rf"(?i)(|.*[._-])({'|'.join(_SEGMENTS)})\.f[\w.]+")


class _Segment(NamedTuple):
    """One FITS image of a SHARP record, such as its radial field Br, with the values from its header."""

    pixels: np.ndarray
    header: Any
    harpnum: int
    t_rec: str
    scale: PixelScale

    @property
    def identity(self) -> tuple[int, str, tuple[int, ...]]:
        """The HARP, time and shape, which are the same for all the segments of one record."""
        return self.harpnum, self.t_rec, self.pixels.shape


def measure_keywords(sources: PathLike | Sequence[PathLike], potential: str = "jsoc") -> pd.DataFrame:
    """Compute ten SHARP keywords from the pixels of `hmi.sharp_cea_720s` magnetograms.

    Parameters
    ----------
    sources : FITS files, or folders or zip files of them. Each name must end in its segment, as in `.Br.fits`.
    potential : the potential field behind TOTPOT, MEANPOT and SHRGT45. "jsoc" gives JSOC's values, on which
        forecasting models are trained. "physical" solves Laplace's equation instead.

    Returns
    -------
    A table with one row for each record. It has `HARPNUM`, `T_REC` in JSOC's format, the keywords in JSOC's units,
    `missing_segments`, `series`, and the header's NOAA_ARS, QUALITY, LAT_FWT and LON_FWT. A keyword is NaN if a
    segment that it needs is missing.

    Examples
    --------
    >>> table = measure_keywords("demo/magnetograms/simulated_fits")
    >>> bool((table["USFLUX"] > 1e20).all())
    True
    """
    if potential not in POTENTIALS:
        raise InputError(
            f"There is no potential field called {potential!r}. Choose one of {', '.join(POTENTIALS)}."
        )
    sources = [sources] if isinstance(sources, str | os.PathLike) else sources
    records = _group_by_record(
        [location for source in sources for location in find_images(source, FITS_SUFFIXES)]
    )
    measured = read_each(partial(_measure, potential=potential), records, "Measuring", sum(map(len, records)))
    rows = [row for row in measured if row]
    if not rows:
        raise InputError(
            f"{', '.join(map(str, sources[:3]))}: no readable SHARP segment was found. Export hmi.sharp_cea_720s "
            "as FITS, with names that end in .Br.fits, .magnetogram.fits and so on."
        )
    table = pd.DataFrame(rows).sort_values(["HARPNUM", "T_REC"], ignore_index=True)
    _warn_of_missing_segments(table)
    # An empty column would keep `read_sharp` from taking the series from the file's name.
    return table.drop(columns="series") if table["series"].isna().all() else table


def _group_by_record(locations: list[str]) -> list[list[tuple[str, str]]]:
    """Group files into records, as lists of (segment, location). A record's file names differ only in the segment."""
    records = defaultdict(list)
    for location in locations:
        if parts := _SEGMENT_FILE.fullmatch(file_name(location)):
            # A name without a time, such as Br.fits, may recur in the folders of other records.
            record = parts[1] if "_TAI" in parts[1] else str(PurePath(location).parent / parts[1])
            records[record].append((_SEGMENTS[parts[2].lower()], location))
    return list(records.values())


def _measure(files: list[tuple[str, str]], potential: str) -> Outcome[dict[str, Any] | None]:
    """Measure a record's keywords in its readable segments. Return its row, and a message for each bad file."""
    segments: dict[str, _Segment] = {}
    problems = []
    for name, location in files:
        try:
            segment = _read_segment(location)
            if any(segment.identity != other.identity for other in segments.values()):
                raise InputError(
                    f"{location}: the HARP, time or shape of this image differs from that of the other segments "
                    "with the same file name. Rename the file."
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
    """Read a segment, and check that it is a cylindrical equal-area map with a usable header."""
    pixels, header = read_fits(location)
    pixels[np.isinf(pixels)] = np.nan
    if missing := [card for card in _CARDS_NEEDED if header.get(card) is None]:
        raise InputError(
            f"{location}: the FITS header lacks {', '.join(missing)}. Export the file again from JSOC's series "
            'hmi.sharp_cea_720s with the protocol "FITS", because the protocol "as-is" leaves out such keywords.'
        )
    try:
        scale = PixelScale.from_header(header)
        segment = _Segment(pixels, header, int(header["HARPNUM"]), str(header["T_REC"]), scale)
    except (TypeError, ValueError, ArithmeticError) as error:
        raise InputError(
            f"{location}: one of the FITS header's keywords {', '.join(_CARDS_NEEDED)} has an impossible value. "
            "Export the file again from JSOC's series hmi.sharp_cea_720s."
        ) from error
    if header.get("CTYPE1") != "CRLN-CEA" or min(pixels.shape) < 3 or not 1e3 < scale.metres < 1e8:
        raise InputError(
            f"{location}: the image is not a cylindrical equal-area map. Export it from hmi.sharp_cea_720s."
        )
    return segment


def _copied_cards(header: Any) -> dict[str, Any]:
    """Return the header cards that the table repeats, with the same type whichever way the file was exported."""
    cards: dict[str, Any] = {}
    for name in ("NOAA_ARS", "QUALITY"):
        if header.get(name) is not None:
            cards[name] = str(header[name])
    for name in ("LAT_FWT", "LON_FWT"):
        # JSOC writes an unknown number as the text "nan".
        if isinstance(header.get(name), int | float):
            cards[name] = header[name]
    if header.get("SIMULATE"):
        cards["simulated"] = True
    return cards


def _warn_of_missing_segments(table: pd.DataFrame) -> None:
    for missing, count in table["missing_segments"].value_counts().drop("", errors="ignore").items():
        lost = [keyword for keyword, needed in SEGMENTS_NEEDED.items() if set(needed) & set(missing.split())]
        warn(
            f"{count:,} of {len(table):,} records lack {missing.replace(' ', ', ')}, so they have no "
            f"{', '.join(lost)}."
        )
