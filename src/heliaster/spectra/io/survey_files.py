"""The FITS files of LAMOST's low-resolution survey, in both layouts, and those of SDSS."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from isal import isal_zlib

from heliaster.errors import InputError
from heliaster.spectra.io import grid
from heliaster.spectra.io.fits import Hdu, hdus
from heliaster.spectra.io.spectrum import Spectrum

MAX_FITS_BYTES = 2**26
_DAMAGE: tuple[Any, ...] = (isal_zlib.error, EOFError, LookupError, OverflowError, StopIteration, ValueError)
_GZIP = b"\x1f\x8b"


class MediumResolutionError(InputError):
    """A spectrum of LAMOST's medium-resolution survey, which covers two narrow bands."""


def read_survey_file(file: str) -> Spectrum:
    """Read a FITS file, gzipped or not. Its structure decides the layout, not its name or data release."""
    try:
        parts = hdus(_content(file))
        primary = next(parts, None)
        if primary is None:
            raise InputError(f"{file}: not a FITS file. Fetch it again.")
        if shape := primary.shape:
            if len(shape) == 2 and shape[0] == 5:
                flux, ivar, _, and_mask, or_mask = primary.image()
                return _lamost(file, primary, flux, ivar, and_mask, or_mask)
        elif spectrum := _from_table(file, primary, parts):
            return spectrum
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{file}: the file is damaged or cut off. Fetch it again.") from error
    raise InputError(f"{file}: not a LAMOST or SDSS spectrum. Save it as a table of wavelength and flux.")


def _content(file: str) -> bytes:
    try:
        with open(file, "rb", buffering=0) as stream:  # noqa: PTH123 (a Path costs more than the read)
            size = stream.seek(0, 2)
            stream.seek(0)
            content = stream.read(size) if size <= MAX_FITS_BYTES else b""
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. Check the path.") from error
    if content.startswith(_GZIP):
        inflater = isal_zlib.decompressobj(wbits=31)
        content = inflater.decompress(content, MAX_FITS_BYTES + 1)
        size = len(content)
        if not inflater.eof and size <= MAX_FITS_BYTES:
            raise EOFError
    if size > MAX_FITS_BYTES:
        raise InputError(
            f"{file}: larger than the limit of {MAX_FITS_BYTES // 2**20} MiB. Check that it is one spectrum."
        )
    return content


def _from_table(file: str, primary: Hdu, extensions: Iterator[Hdu]) -> Spectrum | None:
    first = next(extensions)
    if first.text("EXTNAME").startswith(("COADD_", "B-", "R-")):
        raise MediumResolutionError(
            f"{file}: a LAMOST medium-resolution spectrum. Give low-resolution ones (spec-*.fits)."
        )
    if first.text("XTENSION") != "BINTABLE":
        return None
    rows = first.table()
    columns = set(rows.dtype.names or ())
    if {"FLUX", "IVAR", "ANDMASK", "ORMASK"} <= columns and len(rows) == 1:
        return _lamost(file, primary, *(rows[name][0] for name in ("FLUX", "IVAR", "ANDMASK", "ORMASK")))
    if {"FLUX", "IVAR", "LOGLAM", "AND_MASK"} <= columns:
        return _sdss(file, primary, rows, next(extensions, None))
    return None


def _lamost(
    file: str, header: Hdu, flux: np.ndarray, ivar: np.ndarray, and_mask: np.ndarray, or_mask: np.ndarray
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
    in_air = header.text("VACUUM") == "F"
    first = grid.first_pixel(start, start + step * (len(flux) - 1), len(flux))
    if first is not None and not in_air:
        return Spectrum.from_pixels(flux, ivar, first, **details)
    wavelength = from_logarithm(start + step * np.arange(len(flux)))
    return Spectrum.from_arrays(wavelength, flux, ivar, medium="air" if in_air else "vacuum", **details)


def _sdss(file: str, header: Hdu, pixels: np.ndarray, summary: Hdu | None) -> Spectrum:
    # The or-mask is left out: it marks what was bad in any one exposure, which the coadd has dropped.
    return Spectrum.from_arrays(
        from_logarithm(pixels["LOGLAM"].ravel()),
        pixels["FLUX"].ravel(),
        pixels["IVAR"].ravel(),
        mask=pixels["AND_MASK"].ravel(),
        medium="vacuum",
        file=file,
        ra=header.number("PLUG_RA"),
        dec=header.number("PLUG_DEC"),
        rv=velocity_of(float(summary.table()["Z"][0, 0])) if summary else math.nan,
    )


def velocity_of(redshift: float) -> float:
    """Return km/s, or NaN for LAMOST's -9999."""
    return redshift * grid.LIGHT_KM_S if redshift > -1 else math.nan


def from_logarithm(log_wavelength: np.ndarray) -> np.ndarray:
    """Return angstroms, without overflow where the values are damaged."""
    return 10 ** log_wavelength.astype(float).clip(0, 10)
