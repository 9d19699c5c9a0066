"""The FITS files of LAMOST's low-resolution survey, in both layouts, and those of SDSS."""

import contextlib
import math
import zlib
from collections.abc import Iterator
from typing import Any

import deflate
import numpy as np

from heliaster.errors import InputError
from heliaster.spectra.io.formats.hdus import Hdu, hdus
from heliaster.spectra.io.grid import LAMOST, LIGHT_KM_S, Medium, lamost_fwhm
from heliaster.spectra.io.instrument import Instrument
from heliaster.spectra.io.notes import with_fixed_layout
from heliaster.spectra.io.spectrum import Observed, Spectrum

MAX_FITS_BYTES, MAX_MAPPED_BYTES = 2**26, 2**32
_DAMAGE: tuple[Any, ...] = (zlib.error, EOFError, LookupError, OverflowError, ValueError)
_GZIP, _FITS = b"\x1f\x8b", b"SIMPLE  ="
_LAMOST_COLUMNS, _SDSS_COLUMNS = ("FLUX", "IVAR", "ANDMASK", "ORMASK"), ("LOGLAM", "FLUX", "IVAR", "AND_MASK")


class MediumResolutionError(InputError):
    """A spectrum of LAMOST's medium-resolution survey, which covers two narrow bands."""


def read_survey_file(file: str, instrument: Instrument) -> Spectrum | None:
    """Read a FITS file, gzipped or not, or return None if it is whole but neither LAMOST's nor SDSS's.

    Its structure decides the layout, not its name or data release.
    """
    try:
        content = _content(file)
        if content is None:
            return None
        parts = hdus(content)
        primary = next(parts, None)
        if primary is None:
            raise InputError(f"{file}: not a FITS file. Check what it is, or fetch it again.")
        if primary.shape:
            spectrum = _from_image(file, primary, instrument)
        else:
            spectrum = _from_table(file, primary, parts, instrument)
        if spectrum:
            return with_fixed_layout(spectrum, instrument)
        if any(len(hdu.rest) < hdu.size for hdu in hdus(content)):
            raise EOFError
        return None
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


def _from_image(file: str, primary: Hdu, instrument: Instrument) -> Spectrum | None:
    # SDSS's early files have as many rows, with other contents.
    if primary.shape[:-1] != [5] or not primary.text("COEFF0") or primary.text("TELESCOP").startswith("SDSS"):
        return None
    flux, ivar, _, and_mask, or_mask = primary.image()
    return _lamost(file, primary, instrument, flux, ivar, and_mask, or_mask)


def _from_table(
    file: str, primary: Hdu, extensions: Iterator[Hdu], instrument: Instrument
) -> Spectrum | None:
    first = next(extensions, None)
    if first is None or first.text("XTENSION") != "BINTABLE":
        return None
    if first.text("EXTNAME").startswith(("COADD_B", "COADD_R", "B-", "R-")):
        raise MediumResolutionError(
            f"{file}: a LAMOST medium-resolution spectrum. Give low-resolution ones (spec-*.fits)."
        )
    names = first.column_names()
    if names.issuperset(_LAMOST_COLUMNS) and first.shape[0] == 1 and primary.text("COEFF0"):
        return _lamost(file, primary, instrument, *first.columns(*_LAMOST_COLUMNS))
    if names.issuperset(_SDSS_COLUMNS):
        return _sdss(file, primary, first, next(extensions, None), instrument)
    return None


def _lamost(
    file: str,
    header: Hdu,
    instrument: Instrument,
    flux: np.ndarray,
    ivar: np.ndarray,
    and_mask: np.ndarray,
    or_mask: np.ndarray,
) -> Spectrum:
    obsid = header.number("OBSID")
    details: dict[str, Any] = {
        "file": file,
        "obsid": int(obsid) if 0 < obsid < 2**53 else None,
        "ra": header.number("RA"),
        "dec": header.number("DEC"),
        "rv": velocity_of(header.number("Z")),
    }
    ivar = np.where((and_mask != 0) | (or_mask != 0), 0, ivar)
    # The wavelength row is no help: DR1 keeps something else there.
    start, step = float(header.text("COEFF0")), float(header.text("COEFF1"))
    medium: Medium = "air" if header.text("VACUUM") == "F" else "vacuum"
    if step == LAMOST.log_step and 3 < start < 4 and medium == "vacuum" and not instrument.states_optics:
        return Spectrum.from_lamost(flux, ivar, start, **details)
    wavelength = _from_logarithm(start + step * np.arange(len(flux)))
    observed = Observed(file, wavelength, flux[None], ivar[None], medium=medium, fwhm=lamost_fwhm(wavelength))
    if instrument.line_widths(wavelength) is None:
        details["foreign"] = False
    else:
        observed.notes = ("the file is LAMOST's, but the resolution that you gave was followed",)
    return observed.spectra(instrument, [details])[0]


def _sdss(file: str, header: Hdu, pixels: Hdu, summary: Hdu | None, instrument: Instrument) -> Spectrum:
    # The or-mask is left out: it marks what was bad in any one exposure, which the coadd has dropped.
    loglam, flux, ivar, and_mask = pixels.columns(*_SDSS_COLUMNS)
    has_redshift = summary and "Z" in summary.column_names()
    details = {
        "file": file,
        "ra": header.number("PLUG_RA"),
        "dec": header.number("PLUG_DEC"),
        "rv": velocity_of(float(summary.columns("Z")[0][0])) if summary and has_redshift else math.nan,
        "foreign": True,
    }
    observed = Observed(file, _from_logarithm(loglam), flux[None], ivar[None], and_mask[None], "vacuum")
    return observed.spectra(instrument, [details])[0]


def velocity_of(redshift: float) -> float:
    """Return km/s, or NaN for LAMOST's -9999."""
    return redshift * LIGHT_KM_S if redshift > -1 else math.nan


def _from_logarithm(log_wavelength: np.ndarray) -> np.ndarray:
    """Return angstroms, without overflow where the values are damaged."""
    return 10 ** log_wavelength.astype(float).clip(0, 10)
