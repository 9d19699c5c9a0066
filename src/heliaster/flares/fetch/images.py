"""Download SHARP images. JSOC stores its FITS files without keywords, so this module adds them to each header."""

import io
import re
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from heliaster.core.files import replacing
from heliaster.core.progress import track
from heliaster.errors import InputError, warn
from heliaster.flares.data.keywords import KEYWORDS
from heliaster.services import NotFoundError, Session, checks, jsoc
from heliaster.services.session import side_by_side

SEGMENTS = ("magnetogram", "Br", "Bp", "Bt", "conf_disambig", "bitmap", "continuum")

_TEXT_CARDS = ("T_REC", "T_OBS", "NOAA_ARS", "QUALITY", "CTYPE1", "CTYPE2", "CUNIT1", "CUNIT2")
_NUMBER_CARDS = (
    *("HARPNUM", "CRPIX1", "CRPIX2", "CRVAL1", "CRVAL2", "CDELT1", "CDELT2", "CROTA2"),
    *("RSUN_REF", "RSUN_OBS", "DSUN_OBS", "CRLN_OBS", "CRLT_OBS", "LAT_FWT", "LON_FWT", *KEYWORDS),
)


def check_segments(segments: Sequence[str]) -> list[str]:
    """Check the names of SHARP segments (the images of a record), and return them in JSOC's spelling."""
    known = {segment.lower(): segment for segment in SEGMENTS}
    if unknown := [segment for segment in segments if segment.lower() not in known]:
        raise InputError(
            f"SHARP records have no segment (kind of image) called {unknown[0]!r}. Choose from: {', '.join(SEGMENTS)}."
        )
    return list(dict.fromkeys(known[segment.lower()] for segment in segments))


def fetch_images(
    session: Session, days: pd.DatetimeIndex, segments: Sequence[str], folder: Path, nrt: bool
) -> None:
    """Download the images `segments` of every SHARP record of `days`, which lie in one month.

    The files go into the month's subfolder of `folder`, under JSOC's file names. Undamaged files that are already
    there are not downloaded again.
    """
    listing = jsoc.records(session, days[0], len(days), _TEXT_CARDS + _NUMBER_CARDS, segments, nrt=nrt)
    series = jsoc.sharp_series(nrt=nrt, remapped=True)
    month = f"{days[0]:%Y-%m}"
    wanted = []
    for record in listing.to_dict("records"):
        for segment in segments:
            path = folder / month / f"{series}.{_record_name(record)}.{segment}.fits"
            if not checks.passes(checks.fits, path):
                wanted.append((path, record, record[segment]))
    missing = 0
    with side_by_side(partial(_download, session), [source for _, _, source in wanted]) as contents:
        for (path, record, _), content in zip(track(wanted, f"Images of {month}"), contents, strict=True):
            was_written = content is not None and _write(path, content, record)
            missing += not was_written
    if missing:
        warn(
            f"{missing:,} of the {len(listing) * len(segments):,} images of {month} are missing or damaged at JSOC, "
            "and were skipped."
        )


def _record_name(record: Mapping[str, str]) -> str:
    """Return a record's part of a file name, such as "377.20110215_020000_TAI".

    All punctuation in JSOC's reply is removed, so that a reply cannot lead to a file outside the folder.
    """
    return ".".join(re.sub(r"\W", "", record[key], flags=re.ASCII) for key in ("HARPNUM", "T_REC"))


def _download(session: Session, source: str) -> bytes | None:
    """Return the content of the image at JSOC's path `source`, or None if JSOC does not have the image."""
    try:
        # In place of a path JSOC may give a word, such as NoDataDirectory.
        return jsoc.segment(session, source) if source.startswith("/") else None
    except NotFoundError:
        return None


def _write(path: Path, content: bytes, record: Mapping[str, str]) -> bool:
    """Write a FITS image with the record's keywords in its header. Return False if the download is damaged."""
    from astropy.io import fits

    try:
        # JSOC's headers break the FITS standard in harmless ways.
        with warnings.catch_warnings(action="ignore"):
            hdus = fits.open(io.BytesIO(content), disable_image_compression=True)
            hdus[-1].header.update(_cards(record))
            with replacing(path) as draft:
                hdus.writeto(draft, output_verify="silentfix")
    except (OSError, ValueError, TypeError, fits.VerifyError):
        return False
    return True


def _cards(record: Mapping[str, str]) -> dict[str, str | float]:
    """Return a record's keywords as FITS header cards. A numeric keyword that has no valid number is left out."""
    cards: dict[str, str | float] = {name: record[name] for name in _TEXT_CARDS if name in record}
    for name in _NUMBER_CARDS:
        cell = record.get(name, "")
        if re.fullmatch(r"-?\d+(\.\d*)?([eE][-+]?\d+)?", cell):
            cards[name] = int(cell) if cell.isdecimal() else float(cell)
    return cards
