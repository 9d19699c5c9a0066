"""SDSS-V's mwmStar and mwmVisit files, which have a table for each instrument and site, and a row for each spectrum."""

from dataclasses import replace
from typing import Any

import numpy as np

from heliaster.errors import InputError
from heliaster.spectra.io.formats.header import Header
from heliaster.spectra.io.instrument import Instrument
from heliaster.spectra.io.spectrum import Observed, Spectrum

APOGEE_RESOLVING_POWER = 22_500
_APOGEE_BAD_BITS = 0xFF  # the higher bits are warnings, such as of persistence, which cover whole detectors


def is_sdss_v(hdus: Any) -> bool:
    """Tell whether a file holds observed spectra of the Milky Way Mapper. Astra's own results have `model_flux`."""
    return "V_ASTRA" in hdus[0].header and not any("model_flux" in _column_names(hdu) for hdu in hdus[1:])


def read_sdss_v(file: str, hdus: Any, instrument: Instrument) -> list[Spectrum]:
    """Read the rows of every table that is not empty."""
    details = Header.of(hdus[0].header).details | {"file": file}
    spectra = []
    for hdu in hdus[1:]:
        names = _column_names(hdu)
        for row in hdu.data if "flux" in names and hdu.data is not None else ():
            cells = {name: row[name] for name in names}
            spectra += _observed(file, hdu, cells).spectra(instrument, [details | _row_details(cells)])
    if not spectra:
        raise InputError(f"{file}: all the tables of this SDSS-V file are empty.")
    if len(spectra) == 1:
        return spectra
    return [replace(spectrum, file=f"{file}#{number}") for number, spectrum in enumerate(spectra, 1)]


def _column_names(hdu: Any) -> list[str]:
    return [name.lower() for name in hdu.columns.names] if hasattr(hdu, "columns") else []


def _observed(file: str, hdu: Any, cells: dict[str, Any]) -> Observed:
    flux, ivar = (np.reshape(cells[name], (1, -1)) for name in ("flux", "ivar"))
    if "wavelength" in cells:
        wavelength = np.ravel(cells["wavelength"]).astype(float)
    else:
        wavelength = 10 ** (hdu.header["CRVAL"] + hdu.header["CDELT"] * np.arange(flux.size))
    mask = np.reshape(cells.get("pixel_flags", np.zeros(flux.size)), (1, -1)).astype(np.int64)
    if hdu.name.startswith("APOGEE"):
        fwhm = wavelength / APOGEE_RESOLVING_POWER
        return Observed(file, wavelength, flux, ivar, mask & _APOGEE_BAD_BITS, "vacuum", fwhm)
    return Observed(file, wavelength, flux, ivar, mask, "vacuum")


def _row_details(cells: dict[str, Any]) -> dict[str, Any]:
    """Return a row's date and velocity. A visit that was left out of the stack has not been moved to rest."""

    def first(*names: str) -> float:
        return next((float(cells[name]) for name in names if name in cells), np.nan)

    mjd = first("mjd") if "mjd" in cells else (first("min_mjd") + first("max_mjd")) / 2
    if not cells.get("in_stack", True):
        return {"mjd": mjd}
    velocity = first("v_rad", "xcsao_v_rad"), first("e_v_rad", "xcsao_e_v_rad", "e_v_rel")
    return {"mjd": mjd, "rv": 0.0, "removed_velocity": velocity}
