"""Download SHARP images. JSOC stores them without keywords, so those are put into each header here."""

import io
import logging
import re
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from heliaster.errors import InputError
from heliaster.files import replacing
from heliaster.flares.keywords import KEYWORDS
from heliaster.progress import track
from heliaster.services import NotFoundError, Session, jsoc

log = logging.getLogger(__name__)

SEGMENTS = ("magnetogram", "Br", "Bp", "Bt", "conf_disambig", "bitmap", "continuum")

_TEXT_CARDS = ("T_REC", "T_OBS", "NOAA_ARS", "QUALITY", "CTYPE1", "CTYPE2", "CUNIT1", "CUNIT2")
_NUMBER_CARDS = (
    *("HARPNUM", "CRPIX1", "CRPIX2", "CRVAL1", "CRVAL2", "CDELT1", "CDELT2", "CROTA2"),
    *("RSUN_REF", "RSUN_OBS", "DSUN_OBS", "CRLN_OBS", "CRLT_OBS", "LAT_FWT", "LON_FWT", *KEYWORDS),
)


def check_segments(segments: Sequence[str]) -> list[str]:
    """Return the segments as JSOC spells them."""
    known = {segment.lower(): segment for segment in SEGMENTS}
    if unknown := [segment for segment in segments if segment.lower() not in known]:
        raise InputError(f"There is no segment {unknown[0]!r}. Choose from: {', '.join(SEGMENTS)}.")
    return list(dict.fromkeys(known[segment.lower()] for segment in segments))


def fetch_images(
    session: Session, days: pd.DatetimeIndex, segments: Sequence[str], folder: Path, nrt: bool
) -> None:
    """Write the `segments` of each record of `days`, under JSOC's file names, into a folder for the month."""
    listing = jsoc.records(session, days[0], len(days), _TEXT_CARDS + _NUMBER_CARDS, segments, nrt=nrt)
    series, month = jsoc.sharp_series(nrt=nrt, remapped=True), f"{days[0]:%Y-%m}"
    missing = 0
    for record in track(listing.to_dict("records"), f"Images of {month}"):
        # Only digits and letters of the reply reach the name.
        harpnum, time = (re.sub(r"\W", "", record[key], flags=re.ASCII) for key in ("HARPNUM", "T_REC"))
        for segment in segments:
            path = folder / month / f"{series}.{harpnum}.{time}.{segment}.fits"
            missing += not (path.exists() or _fetch_image(session, record, segment, path))
    if missing:
        log.warning(
            f"{month}: JSOC lacks {missing:,} of {len(listing) * len(segments):,} images, or has damaged ones."
        )


def _fetch_image(session: Session, record: Mapping[str, str], segment: str, path: Path) -> bool:
    """Tell whether the image could be had."""
    from astropy.io import fits

    # In place of a path JSOC may give a word, such as NoDataDirectory.
    if not record[segment].startswith("/"):
        return False
    try:
        content = io.BytesIO(jsoc.segment(session, record[segment]))
        # JSOC's headers break the FITS standard in harmless ways.
        with (
            warnings.catch_warnings(action="ignore"),
            fits.open(content, disable_image_compression=True) as hdus,
        ):
            hdus[-1].header.update(_cards(record))
            with replacing(path) as draft:
                hdus.writeto(draft, output_verify="silentfix")
    except (NotFoundError, OSError, ValueError, TypeError, fits.VerifyError):
        return False
    return True


def _cards(record: Mapping[str, str]) -> dict[str, str | float]:
    numbers = {name: record.get(name, "") for name in _NUMBER_CARDS}
    return {name: record[name] for name in _TEXT_CARDS if name in record} | {
        name: int(cell) if cell.isdecimal() else float(cell)
        for name, cell in numbers.items()
        if re.fullmatch(r"-?\d+(\.\d*)?([eE][-+]?\d+)?", cell)
    }
