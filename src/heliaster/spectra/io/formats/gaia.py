"""Read the mean spectra of Gaia's Radial Velocity Spectrometer (RVS), stored with a row per pixel or per star."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from heliaster.spectra.io.instrument import Instrument
from heliaster.spectra.io.notes import with_fixed_layout
from heliaster.spectra.io.spectrum import Observed, Spectrum

RVS_WAVELENGTH = np.linspace(8460, 8700, 2401)
"""The wavelengths of every RVS mean spectrum, in angstroms, in vacuum and in the star's rest frame."""

RVS_RESOLVING_POWER = 11_500


def read_rvs(file: str, columns: Mapping[str, Any], instrument: Instrument) -> list[Spectrum] | None:
    """Return the RVS spectra in a table's `columns`, or None if the table lacks Gaia's column names and wavelengths."""
    columns = {name.lower(): values for name, values in columns.items()}
    if not {"flux", "flux_error"} <= columns.keys() or not columns.keys() & {"wavelength", "source_id"}:
        return None
    pixels = len(RVS_WAVELENGTH)
    try:
        flux, error = (_numbers(columns[name]).reshape(-1, pixels) for name in ("flux", "flux_error"))
        nanometres = _numbers(columns.get("wavelength", RVS_WAVELENGTH / 10)).reshape(-1, pixels)
    except ValueError:
        return None
    if not len(flux) or not np.allclose(10 * nanometres, RVS_WAVELENGTH, rtol=0, atol=0.01):
        return None
    with np.errstate(all="ignore"):
        ivar = np.where(error > 0, error**-2, 0)
    fwhm = RVS_WAVELENGTH / RVS_RESOLVING_POWER
    observed = Observed(file, RVS_WAVELENGTH, flux, ivar, medium="vacuum", fwhm=fwhm)
    details = [_details(file, columns, star, len(flux)) for star in range(len(flux))]
    return [with_fixed_layout(spectrum, instrument) for spectrum in observed.spectra(instrument, details)]


def _numbers(column: Any) -> np.ndarray:
    """Return all the numbers of a column as one flat array. A CSV cell may hold an array, as in "(0.99, 0.98, NaN)"."""
    if np.asarray(column).dtype.kind in "fiu":
        return np.ma.filled(np.ma.asarray(column).astype(float), np.nan).ravel()
    if len(column) and not isinstance(next(iter(column)), str):  # arrays of variable length
        return np.concatenate([_numbers(cell) for cell in column])
    cells = re.sub(r"[()\[\]]", "", ",".join(column)).split(",")
    return pd.to_numeric(pd.Series(cells), errors="coerce").to_numpy(float)


def _details(file: str, columns: Mapping[str, Any], star: int, stars: int) -> dict[str, Any]:
    """Return the `Spectrum` attributes of star number `star`, in a file that holds `stars` stars.

    Gaia has shifted each spectrum to the rest frame, and the file does not give the velocity that was removed.
    """
    details: dict[str, Any] = {"file": file if stars == 1 else f"{file}#{star + 1}"}
    for name, field, convert in (("source_id", "obsid", int), ("ra", "ra", float), ("dec", "dec", float)):
        values = np.ravel(columns.get(name, []))
        if len(values) and re.fullmatch(r"\d+" if convert is int else r"-?[\d.]+", str(values[0])):
            details[field] = convert(values[star * len(values) // stars])
    return details | {"rv": 0.0, "removed_velocity": (np.nan, np.nan)}
