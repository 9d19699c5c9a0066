"""The FITS files of LAMOST and SDSS, which come by the million, and so are read without astropy."""

import contextlib
import math
import zlib
from collections.abc import Iterator
from typing import Any

import deflate

from heliaster.errors import InputError
from heliaster.spectra.io.formats import lamost
from heliaster.spectra.io.formats.hdus import Hdu, hdus
from heliaster.spectra.io.instrument import Instrument
from heliaster.spectra.io.notes import with_fixed_layout
from heliaster.spectra.io.spectrum import Observed, Spectrum

MAX_FITS_BYTES, MAX_MAPPED_BYTES = 2**26, 2**32
_DAMAGE: tuple[Any, ...] = (zlib.error, EOFError, LookupError, OverflowError, ValueError)
_GZIP, _FITS = b"\x1f\x8b", b"SIMPLE  ="
_SDSS_COLUMNS = ("LOGLAM", "FLUX", "IVAR", "AND_MASK")


def read_survey_file(file: str, instrument: Instrument) -> list[Spectrum]:
    """Read a FITS file, gzipped or not. Return no spectra if it is whole but neither LAMOST's nor SDSS's.

    Its structure decides the layout, not its name or data release.
    """
    try:
        content = _content(file)
        if content is None:
            return []
        parts = hdus(content)
        primary = next(parts, None)
        if primary is None:
            raise InputError(f"{file}: not a FITS file. Check what it is, or fetch it again.")
        if primary.shape:
            spectra = _from_image(file, primary, instrument)
        else:
            spectra = _from_table(file, primary, parts, instrument)
        if not spectra and any(len(hdu.rest) < hdu.size for hdu in hdus(content)):
            raise EOFError
        return [with_fixed_layout(spectrum, instrument) for spectrum in spectra]
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{file}: the file is damaged or cut off. Fetch it again.") from error


def _content(file: str) -> bytes | None:
    """Return the inflated file, or None for one that is so large that it is better mapped than read."""
    try:
        with open(file, "rb", buffering=0) as stream:  # noqa: PTH123 (a Path costs more than the read)
            size = stream.seek(0, 2)
            stream.seek(0)
            content = stream.read(size if size <= MAX_FITS_BYTES else len(_FITS))
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. Check the path.") from error
    if size > MAX_MAPPED_BYTES:
        raise InputError(
            f"{file}: larger than the limit of {MAX_MAPPED_BYTES // 2**30} GiB. Split it into parts."
        )
    if not content.startswith(_GZIP):
        return None if size > MAX_FITS_BYTES and content == _FITS else content
    # libdeflate is three times as fast as zlib, but must be told the size, and cannot say why it fails.
    with contextlib.suppress(deflate.DeflateError, ValueError):
        if 0 < int.from_bytes(content[-4:], "little") <= MAX_FITS_BYTES:
            return bytes(deflate.gzip_decompress(content))
    inflater = zlib.decompressobj(wbits=31)
    content = inflater.decompress(content, MAX_FITS_BYTES + 1)
    if max(size, len(content)) > MAX_FITS_BYTES:
        raise InputError(
            f"{file}: inflates beyond the limit of {MAX_FITS_BYTES // 2**20} MiB. Unpack it first."
        )
    if not inflater.eof:
        raise EOFError
    return content


def _from_image(file: str, primary: Hdu, instrument: Instrument) -> list[Spectrum]:
    # SDSS's early files have as many rows, with other contents.
    if primary.shape[:-1] != [5] or not primary.text("COEFF0") or primary.text("TELESCOP").startswith("SDSS"):
        return []
    flux, ivar, _, and_mask, or_mask = primary.image()
    return [lamost.low_resolution(file, primary, (flux, ivar, and_mask, or_mask), instrument)]


def _from_table(file: str, primary: Hdu, extensions: Iterator[Hdu], instrument: Instrument) -> list[Spectrum]:
    first = next(extensions, None)
    if first is None:
        return []
    if first.text("EXTNAME").startswith(lamost.MEDIUM_RESOLUTION_TABLES):
        return lamost.medium_resolution(file, primary, [first, *extensions], instrument)
    names = first.column_names() if first.text("XTENSION") == "BINTABLE" else frozenset()
    if names.issuperset(lamost.LOW_RESOLUTION_COLUMNS) and first.shape[0] == 1 and primary.text("COEFF0"):
        return [
            lamost.low_resolution(file, primary, first.columns(*lamost.LOW_RESOLUTION_COLUMNS), instrument)
        ]
    if names.issuperset(_SDSS_COLUMNS):
        return [_sdss(file, primary, first, next(extensions, None), instrument)]
    return []


def _sdss(file: str, header: Hdu, pixels: Hdu, summary: Hdu | None, instrument: Instrument) -> Spectrum:
    # The or-mask is left out: it marks what was bad in any one exposure, which the coadd has dropped.
    loglam, flux, ivar, and_mask = pixels.columns(*_SDSS_COLUMNS)
    has_redshift = summary and "Z" in summary.column_names()
    details = {
        "file": file,
        "ra": header.number("PLUG_RA"),
        "dec": header.number("PLUG_DEC"),
        "rv": lamost.velocity_of(float(summary.columns("Z")[0][0])) if summary and has_redshift else math.nan,
        "mjd": header.number("MJD"),
        "other_instrument": True,
    }
    observed = Observed(file, lamost.from_logarithm(loglam), flux[None], ivar[None], and_mask[None], "vacuum")
    return observed.spectra(instrument, [details])[0]
