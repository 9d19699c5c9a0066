"""Read the FITS files of LAMOST and SDSS. Users bring millions of these files, and astropy would be too slow."""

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

MAX_FITS_BYTES = 2**26  # the largest file that is read or decompressed into memory
MAX_MAPPED_BYTES = 2**32  # the largest file that astropy is left to memory-map
_DAMAGE: tuple[Any, ...] = (zlib.error, EOFError, LookupError, OverflowError, ValueError)
_GZIP, _FITS = b"\x1f\x8b", b"SIMPLE  ="
_SDSS_COLUMNS = ("LOGLAM", "FLUX", "IVAR", "AND_MASK")


def read_survey_file(file: str, instrument: Instrument) -> list[Spectrum]:
    """Read a LAMOST or SDSS FITS file, which may be gzipped. Return an empty list for any other undamaged FITS file.

    The format is recognised from the file's structure, not from its name or data release.
    """
    try:
        content = _content(file)
        if content is None:
            return []
        parts = hdus(content)
        primary = next(parts, None)
        if primary is None:
            raise InputError(
                f"{file}: this is not a FITS file, despite its name. It may be a failed download, so download it again."
            )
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
        raise InputError(
            f"{file}: the file is damaged or cut off. Download or copy the file again."
        ) from error


def _content(file: str) -> bytes | None:
    """Return the file's bytes, decompressed if it is gzipped. Return None for a large file that astropy should map."""
    try:
        with open(file, "rb", buffering=0) as stream:  # noqa: PTH123 (a Path costs more than the read)
            size = stream.seek(0, 2)
            stream.seek(0)
            content = stream.read(size if size <= MAX_FITS_BYTES else len(_FITS))
    except OSError as error:
        raise InputError(
            f"{file}: the file cannot be opened ({error.strerror}). Check the path and the file's permissions."
        ) from error
    if size > MAX_MAPPED_BYTES:
        raise InputError(
            f"{file}: the file is larger than the limit of {MAX_MAPPED_BYTES // 2**30} GiB. "
            "Split it into smaller files."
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
            f"{file}: this gzipped file expands beyond the limit of {MAX_FITS_BYTES // 2**20} MiB. Decompress it "
            "with gunzip first, because the limit for uncompressed FITS files is higher."
        )
    if not inflater.eof:
        raise EOFError
    return content


def _from_image(file: str, primary: Hdu, instrument: Instrument) -> list[Spectrum]:
    # SDSS's early files also have five rows, but with other contents.
    """Read LAMOST's older layout, an image of five rows. Return an empty list for any other image."""
    if primary.shape[:-1] != [5] or not primary.text("COEFF0") or primary.text("TELESCOP").startswith("SDSS"):
        return []
    flux, ivar, _, and_mask, or_mask = primary.image()
    return [lamost.low_resolution(file, primary, (flux, ivar, and_mask, or_mask), instrument)]


def _from_table(file: str, primary: Hdu, extensions: Iterator[Hdu], instrument: Instrument) -> list[Spectrum]:
    """Read a LAMOST or SDSS file whose spectrum is in binary tables. Return an empty list for any other file."""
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
        return [_read_sdss(file, primary, first, next(extensions, None), instrument)]
    return []


def _read_sdss(file: str, header: Hdu, pixels: Hdu, summary: Hdu | None, instrument: Instrument) -> Spectrum:
    # The OR mask is ignored. It marks pixels that were bad in a single exposure, which the coadd has left out.
    """Read an SDSS spec file from its table of `pixels`, and its redshift from the `summary` table."""
    loglam, flux, ivar, and_mask = pixels.columns(*_SDSS_COLUMNS)
    redshift = math.nan
    if summary is not None and "Z" in summary.column_names():
        redshift = float(summary.columns("Z")[0][0])
    details = {
        "file": file,
        "ra": header.number("PLUG_RA"),
        "dec": header.number("PLUG_DEC"),
        "rv": lamost.velocity_of(redshift),
        "mjd": header.number("MJD"),
        "other_instrument": True,
    }
    observed = Observed(file, lamost.from_logarithm(loglam), flux[None], ivar[None], and_mask[None], "vacuum")
    return observed.spectra(instrument, [details])[0]
