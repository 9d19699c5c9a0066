"""Read LAMOST's FITS files, from both its low-resolution and its medium-resolution survey."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial

from heliaster.errors import InputError
from heliaster.spectra.io.formats.hdus import Hdu
from heliaster.spectra.io.formats.header import mjd_of
from heliaster.spectra.io.grid import LAMOST, LIGHT_KM_S, Medium, lamost_fwhm
from heliaster.spectra.io.instrument import Instrument
from heliaster.spectra.io.spectrum import Observed, Spectrum

LOW_RESOLUTION_COLUMNS = ("FLUX", "IVAR", "ANDMASK", "ORMASK")
MEDIUM_RESOLUTION_TABLES = ("COADD_B", "COADD_R", "B-", "R-")
"""The prefixes of the table names in a medium-resolution file.

The name of a single exposure's table ends in its time, as the local modified Julian date in minutes.
"""

MEDIUM_RESOLVING_POWER = 7500
_RESPONSE_DEGREE = 3
_MIN_PIXELS_FOR_RESPONSE = 1000
_H_ALPHA, _H_ALPHA_WINGS = 6564.6, 30  # angstroms
_BEIJING_LEAD_DAYS = 8 / 24  # Beijing time minus UTC


def low_resolution(file: str, header: Hdu, arrays: Iterable[np.ndarray], instrument: Instrument) -> Spectrum:
    """Return the spectrum of a low-resolution file. `arrays` are its flux, inverse variance, AND mask and OR mask."""
    flux, ivar, and_mask, or_mask = arrays
    details = _details(file, header)
    ivar = np.where((and_mask != 0) | (or_mask != 0), 0, ivar)
    # The wavelengths come from the header, because DR1 files keep other data in the row meant for them.
    start, step = float(header.text("COEFF0")), float(header.text("COEFF1"))
    medium = _medium(header)
    if step == LAMOST.log_step and 3 < start < 4 and medium == "vacuum" and not instrument.states_optics:
        return Spectrum.from_lamost(flux, ivar, start, **details)
    wavelength = from_logarithm(start + step * np.arange(len(flux)))
    observed = Observed(file, wavelength, flux[None], ivar[None], medium=medium, fwhm=lamost_fwhm(wavelength))
    if instrument.line_widths(wavelength) is None:
        details["other_instrument"] = False
    else:
        observed.notes = (
            "this is a LAMOST file, but the resolution that you gave was used in place of LAMOST's own",
        )
    return observed.spectra(instrument, [details])[0]


def medium_resolution(
    file: str, header: Hdu, tables: Iterable[Hdu], instrument: Instrument
) -> list[Spectrum]:
    """Return the spectrum of a medium-resolution file, with its coadded blue and red arms joined.

    If the file has no coadded arms, return one spectrum for each exposure.
    """
    arms_of_exposure: dict[str, list[np.ndarray]] = defaultdict(list)
    for table in tables:
        name = table.text("EXTNAME")
        if not (name.startswith(MEDIUM_RESOLUTION_TABLES) and table.size):
            continue
        arm = _arm(table)
        _, _, ivar = arm
        if ivar.any():
            minute = name.partition("-")[2]  # empty for a coadded arm
            arms_of_exposure[minute].append(arm)
    if not arms_of_exposure:
        raise InputError(
            f"{file}: this LAMOST medium-resolution file has no valid pixel in either its blue or its red arm. "
            "Use another observation of the star."
        )
    spectra: list[Spectrum] = []
    for minute in [""] if "" in arms_of_exposure else arms_of_exposure:
        wavelength, flux, ivar = np.hstack(arms_of_exposure[minute])
        details = _details(file, header)
        if minute:
            details |= {"file": f"{file}#{len(spectra) + 1}", "mjd": int(minute) / 1440 - _BEIJING_LEAD_DAYS}
        fwhm = wavelength / MEDIUM_RESOLVING_POWER
        observed = Observed(file, wavelength, flux[None], ivar[None], medium=_medium(header), fwhm=fwhm)
        spectra += observed.spectra(instrument, [details])
    return spectra


def velocity_of(redshift: float) -> float:
    """Convert a redshift to a radial velocity in km/s. LAMOST's mark for a missing redshift, -9999, gives NaN."""
    return redshift * LIGHT_KM_S if redshift > -1 else math.nan


def from_logarithm(log_wavelength: np.ndarray) -> np.ndarray:
    """Convert log10 of wavelength to angstroms. Damaged values are clipped so that they cannot overflow."""
    return 10 ** log_wavelength.astype(float).clip(0, 10)


def _arm(table: Hdu) -> np.ndarray:
    """Return the wavelength, flux and inverse variance of one arm, shape (3, pixels), with its response divided out."""
    names = table.column_names()
    # Early data releases have a column LOGLAM, and later ones have WAVELENGTH.
    wavelength = (
        from_logarithm(*table.columns("LOGLAM")) if "LOGLAM" in names else table.columns("WAVELENGTH")[0]
    )
    flux, ivar = table.columns("FLUX", "IVAR")
    for mask in table.columns(*(names & {"ANDMASK", "ORMASK", "PIXMASK"})):
        ivar = np.where(mask != 0, 0, ivar)
    ivar = np.where((flux != 0) & np.isfinite(flux) & np.isfinite(ivar), ivar, 0)
    response = _response(wavelength, flux, ivar > 0)
    return np.array([wavelength, flux / response, ivar * response**2], float)


def _response(wavelength: np.ndarray, flux: np.ndarray, good: np.ndarray) -> np.ndarray:
    """Estimate the smooth instrumental response of one medium-resolution arm, shape (pixels,).

    These files are not flux calibrated, and the response halves towards an arm's ends. The estimate is a cubic in log
    flux, which is fitted twice. The second fit leaves out the outliers of the first, such as lines and cosmic rays.
    """
    good = good & (flux > 0)
    if good.sum() < _MIN_PIXELS_FOR_RESPONSE:
        return np.ones(len(flux))
    good &= np.abs(wavelength - _H_ALPHA) > _H_ALPHA_WINGS
    fitted_wavelength, log_flux = wavelength[good].astype(float), np.log(flux[good], dtype=float)
    deviations = np.abs(
        log_flux - Polynomial.fit(fitted_wavelength, log_flux, _RESPONSE_DEGREE)(fitted_wavelength)
    )
    kept = deviations <= 3 * np.median(deviations)
    curve = Polynomial.fit(fitted_wavelength[kept], log_flux[kept], _RESPONSE_DEGREE)
    return np.exp(curve(wavelength.clip(fitted_wavelength.min(), fitted_wavelength.max())))


def _medium(header: Hdu) -> Medium:
    return "air" if header.text("VACUUM") == "F" else "vacuum"


def _details(file: str, header: Hdu) -> dict[str, Any]:
    """Return the `Spectrum` attributes that a LAMOST header gives."""
    obsid = header.number("OBSID")
    return {
        "file": file,
        "obsid": int(obsid) if 0 < obsid < 2**53 else None,
        "ra": header.number("RA"),
        "dec": header.number("DEC"),
        "mjd": _mid_exposure(header),
        "rv": velocity_of(header.number("Z")),
    }


def _mid_exposure(header: Hdu) -> float:
    """Return the MJD in UTC halfway through the exposures. If the header lacks their times, use local midnight.

    DATE-BEG and DATE-END are in Beijing time. DATE-OBS is not used, because it is in UTC in some files and in
    Beijing time in others.
    """
    local_middle = (mjd_of(header.text("DATE-BEG")) + mjd_of(header.text("DATE-END"))) / 2
    local_midnight = header.number("LMJD")
    if math.isnan(local_middle) or abs(local_middle - local_midnight) > 0.5:
        local_middle = local_midnight
    return header.number("MJD") if math.isnan(local_middle) else local_middle - _BEIJING_LEAD_DAYS
