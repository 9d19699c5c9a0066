"""LAMOST's FITS files: those of the low-resolution survey in both layouts, and the medium-resolution ones."""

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
"""How the names of a medium-resolution file's tables begin. A single exposure's name ends in its local minute."""

MEDIUM_RESOLVING_POWER = 7500
_RESPONSE_DEGREE, _FEWEST_FOR_RESPONSE = 3, 1000
_H_ALPHA, _H_ALPHA_WINGS = 6564.6, 30
_BEIJING_LEAD_DAYS = 8 / 24


def low_resolution(file: str, header: Hdu, arrays: Iterable[np.ndarray], instrument: Instrument) -> Spectrum:
    """Make the spectrum of a low-resolution file from its `arrays`, which are `LOW_RESOLUTION_COLUMNS`."""
    flux, ivar, and_mask, or_mask = arrays
    details = _details(file, header)
    ivar = np.where((and_mask != 0) | (or_mask != 0), 0, ivar)
    # The wavelength row is no help: DR1 keeps something else there.
    start, step = float(header.text("COEFF0")), float(header.text("COEFF1"))
    medium = _medium(header)
    if step == LAMOST.log_step and 3 < start < 4 and medium == "vacuum" and not instrument.states_optics:
        return Spectrum.from_lamost(flux, ivar, start, **details)
    wavelength = from_logarithm(start + step * np.arange(len(flux)))
    observed = Observed(file, wavelength, flux[None], ivar[None], medium=medium, fwhm=lamost_fwhm(wavelength))
    if instrument.line_widths(wavelength) is None:
        details["other_instrument"] = False
    else:
        observed.notes = ("the file is LAMOST's, but the resolution that you gave was followed",)
    return observed.spectra(instrument, [details])[0]


def medium_resolution(
    file: str, header: Hdu, tables: Iterable[Hdu], instrument: Instrument
) -> list[Spectrum]:
    """Join the coadded blue and red arms of a medium-resolution file. With no coadd, each exposure is a spectrum."""
    arms_of_exposure: dict[str, list[np.ndarray]] = defaultdict(list)
    for table in tables:
        name = table.text("EXTNAME")
        if name.startswith(MEDIUM_RESOLUTION_TABLES) and table.size and (arm := _arm(table))[2].any():
            arms_of_exposure[name.partition("-")[2]].append(arm)
    if not arms_of_exposure:
        raise InputError(f"{file}: none of the arms of this medium-resolution spectrum has any valid pixel.")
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
    """Return km/s, or NaN for LAMOST's -9999."""
    return redshift * LIGHT_KM_S if redshift > -1 else math.nan


def from_logarithm(log_wavelength: np.ndarray) -> np.ndarray:
    """Return angstroms, without overflow where the values are damaged."""
    return 10 ** log_wavelength.astype(float).clip(0, 10)


def _arm(table: Hdu) -> np.ndarray:
    """Return the wavelength, flux and inverse variance of one arm, shape (3, pixels). Later releases have no LOGLAM."""
    names = table.column_names()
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
    """Return an arm's smooth throughput, (pixels,). These files are not flux calibrated, and it halves at the ends.

    It is a polynomial in the logarithm of the flux, which is fitted again without the lines and the cosmic rays.
    """
    good = good & (flux > 0)
    if good.sum() < _FEWEST_FOR_RESPONSE:
        return np.ones(len(flux))
    good &= np.abs(wavelength - _H_ALPHA) > _H_ALPHA_WINGS
    place, log_flux = wavelength[good].astype(float), np.log(flux[good], dtype=float)
    misses = np.abs(log_flux - Polynomial.fit(place, log_flux, _RESPONSE_DEGREE)(place))
    kept = misses <= 3 * np.median(misses)
    curve = Polynomial.fit(place[kept], log_flux[kept], _RESPONSE_DEGREE)
    return np.exp(curve(wavelength.clip(place.min(), place.max())))


def _medium(header: Hdu) -> Medium:
    return "air" if header.text("VACUUM") == "F" else "vacuum"


def _details(file: str, header: Hdu) -> dict[str, Any]:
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
    """Return the MJD in UTC halfway through the exposures, or else that of the night's local midnight.

    DATE-BEG and DATE-END are in Beijing time. DATE-OBS is of no use: it is UTC in some files and local in others.
    """
    local_middle = (mjd_of(header.text("DATE-BEG")) + mjd_of(header.text("DATE-END"))) / 2
    local_midnight = header.number("LMJD")
    if math.isnan(local_middle) or abs(local_middle - local_midnight) > 0.5:
        local_middle = local_midnight
    return header.number("MJD") if math.isnan(local_middle) else local_middle - _BEIJING_LEAD_DAYS
