"""Download SHARP images. JSOC stores them without keywords, so those are put into each header here."""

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
    wanted = [
        (path, record, record[segment])
        for record in listing.to_dict("records")
        for segment in segments
        if not checks.passes(
            checks.fits, path := folder / month / f"{series}.{_record_name(record)}.{segment}.fits"
        )
    ]
    with side_by_side(partial(_download, session), [source for _, _, source in wanted]) as contents:
        written = sum(
            content is not None and _write(path, content, record)
            for (path, record, _), content in zip(track(wanted, f"Images of {month}"), contents, strict=True)
        )
    if missing := len(wanted) - written:
        warn(
            f"{month}: JSOC lacks {missing:,} of {len(listing) * len(segments):,} images, or has damaged ones."
        )


def _record_name(record: Mapping[str, str]) -> str:
    """Return "377.20110215_020000_TAI". No dot or slash of the reply gets into it."""
    return ".".join(re.sub(r"\W", "", record[key], flags=re.ASCII) for key in ("HARPNUM", "T_REC"))


def _download(session: Session, source: str) -> bytes | None:
    try:
        # In place of a path JSOC may give a word, such as NoDataDirectory.
        return jsoc.segment(session, source) if source.startswith("/") else None
    except NotFoundError:
        return None


def _write(path: Path, content: bytes, record: Mapping[str, str]) -> bool:
    """Tell whether the file was sound enough to be written."""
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
    numbers = {name: record.get(name, "") for name in _NUMBER_CARDS}
    return {name: record[name] for name in _TEXT_CARDS if name in record} | {
        name: int(cell) if cell.isdecimal() else float(cell)
        for name, cell in numbers.items()
        if re.fullmatch(r"-?\d+(\.\d*)?([eE][-+]?\d+)?", cell)
    }
