"""Read SDSS-V's mwmStar and mwmVisit files.

These files have a table for each instrument and observatory, with a row for each spectrum.
"""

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
    """Tell whether a file holds observed spectra from SDSS-V's Milky Way Mapper.

    Files of results from Astra, the survey's analysis pipeline, have a column `model_flux`, and do not count.
    """
    return "V_ASTRA" in hdus[0].header and not any("model_flux" in _column_names(hdu) for hdu in hdus[1:])


def read_sdss_v(file: str, hdus: Any, instrument: Instrument) -> list[Spectrum]:
    """Return a spectrum for each row of each table in an SDSS-V file."""
    details = Header.of(hdus[0].header).details | {"file": file}
    spectra = []
    for hdu in hdus[1:]:
        names = _column_names(hdu)
        for row in hdu.data if "flux" in names and hdu.data is not None else ():
            cells = {name: row[name] for name in names}
            spectra += _observed(file, hdu, cells).spectra(instrument, [details | _row_details(cells)])
    if not spectra:
        raise InputError(
            f"{file}: all the tables of this SDSS-V file are empty, so it holds no spectrum. Leave the file out."
        )
    if len(spectra) == 1:
        return spectra
    return [replace(spectrum, file=f"{file}#{number}") for number, spectrum in enumerate(spectra, 1)]


def _column_names(hdu: Any) -> list[str]:
    return [name.lower() for name in hdu.columns.names] if hasattr(hdu, "columns") else []


def _observed(file: str, hdu: Any, cells: dict[str, Any]) -> Observed:
    """Return the raw arrays of one table row, whose values are in `cells`."""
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
    """Return a row's date and velocity as `Spectrum` attributes.

    SDSS-V shifts its spectra to the rest frame, except for the visits that it left out of the star's coadd.
    """

    def first_present(*names: str) -> float:
        return next((float(cells[name]) for name in names if name in cells), np.nan)

    mjd = (
        first_present("mjd") if "mjd" in cells else (first_present("min_mjd") + first_present("max_mjd")) / 2
    )
    if not cells.get("in_stack", True):
        return {"mjd": mjd}
    velocity = first_present("v_rad", "xcsao_v_rad"), first_present("e_v_rad", "xcsao_e_v_rad", "e_v_rel")
    return {"mjd": mjd, "rv": 0.0, "removed_velocity": velocity}
