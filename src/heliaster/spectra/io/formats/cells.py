"""From a file's arrays, each with its role, to the spectra that they make."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from heliaster.errors import InputError
from heliaster.spectra.io.cleaning import padding
from heliaster.spectra.io.formats.header import Header
from heliaster.spectra.io.formats.names import is_in_magnitudes, is_per_hertz, wavelength_label
from heliaster.spectra.io.grid import LIGHT_KM_S, Medium
from heliaster.spectra.io.instrument import FLUXES, PER_PIXEL, Instrument
from heliaster.spectra.io.orders import are_parts, blaze
from heliaster.spectra.io.spectrum import Observed, Spectrum
from heliaster.spectra.io.wavelengths import in_angstroms
from heliaster.tables import choice, unit_of

NUMERIC_ROLES = (*PER_PIXEL, "rv", "z")
_NO_VELOCITY = -9999  # as LAMOST writes it
_NO_MAGNITUDE = 90  # a missing magnitude is written as 99


@dataclass(frozen=True)
class Cells:
    """A file's arrays by role.

    Attributes
    ----------
    arrays : each (pixels,) or (rows, pixels). The rows are the parts of one spectrum, or separate spectra.
    labels : each role's label as typed, with any declared unit in brackets.
    notes : as on a `Spectrum`.
    """

    file: str
    arrays: dict[str, Any]
    labels: Mapping[str, str]
    header: Header = field(default_factory=Header)
    notes: tuple[str, ...] = ()

    def read(self, instrument: Instrument) -> list[Spectrum]:
        """Return the file's one spectrum, or a spectrum for each row unless the rows are its arms or orders."""
        brightness = next((role for role in FLUXES if role in self.arrays), None)
        if brightness is None:
            raise InputError(f"{self.file}: no column flux. Name it with {choice('flux')}.")
        flux, wavelength = np.atleast_2d(self.arrays[brightness], self.wavelength(instrument))
        if flux.ndim != 2 or wavelength.shape not in (flux.shape, (1, flux.shape[1])):
            raise InputError(f"{self.file}: its wavelengths and fluxes differ in shape. Check the file.")
        rows = {
            role: np.broadcast_to(values, flux.shape)
            for role, values in self.arrays.items()
            if role in PER_PIXEL and np.shape(values)[-1:] == flux.shape[1:]
        }
        velocities = np.append(velocity(self.arrays, self.labels), np.nan)
        details = self.header.details | {"file": self.file, "rv": float(velocities[0])}
        if len(flux) == 1:
            return self.observed(rows, wavelength[0]).spectra(instrument, [details])
        if are_parts(list(wavelength)):
            return self._joined(rows, wavelength, flux).spectra(instrument, [details])
        spectra = []
        for row, pixels in enumerate(np.broadcast_to(wavelength, flux.shape)):
            rv = velocities[row * (len(velocities) - 1) // len(flux)]
            observed = self.observed({role: values[[row]] for role, values in rows.items()}, pixels)
            spectra += observed.spectra(
                instrument, [details | {"file": f"{self.file}#{row + 1}", "rv": float(rv)}]
            )
        return spectra

    def wavelength(self, instrument: Instrument) -> np.ndarray:
        """Return the wavelengths in angstroms, in the shape that the file has them."""
        role = "wavelength" if "wavelength" in self.arrays else "loglam"
        if role not in self.arrays:
            raise InputError(f"{self.file}: no column wavelength. Name it with {choice('wavelength')}.")
        declared = wavelength_label(self.labels.get(role, ""))
        unit = instrument.wavelength_unit or declared.unit
        return in_angstroms(
            self.file, self.arrays[role], unit, logarithmic=declared.logarithmic or role == "loglam"
        )

    def observed(self, rows: dict[str, Any], wavelength: np.ndarray) -> Observed:
        """Make sense of arrays (spectra, pixels) that share `wavelength`."""
        with np.errstate(all="ignore"):
            flux, ivar = self._flux_per_angstrom(rows, wavelength)
        medium = wavelength_label(self.labels.get("wavelength", "")).medium or self.header.medium
        mask = rows.get("mask")
        if "dataqual" in rows:  # CALSPEC's tables are in vacuum, and mark their good pixels
            medium = medium or "vacuum"
            mask = rows["dataqual"] == 0 if mask is None else mask
        usual_medium: Medium = "vacuum" if "loglam" in rows else "air"  # the column is SDSS's invention
        fwhm = self._line_widths(rows, wavelength)
        return Observed(
            self.file,
            wavelength,
            flux,
            ivar,
            mask,
            medium,
            fwhm,
            usual_medium,
            self.header.rv_floor,
            self.notes,
        )

    def _joined(self, rows: dict[str, Any], wavelength: np.ndarray, flux: np.ndarray) -> Observed:
        """Lay arms or orders end to end, without their padding and their blaze."""
        padded = np.array([padding(*part) for part in zip(wavelength, flux, strict=True)])
        end_to_end = {role: values.reshape(1, -1) for role, values in rows.items()}
        observed = self.observed(end_to_end, np.where(padded, np.nan, wavelength).ravel())
        if (arches := blaze(observed.flux.reshape(flux.shape))) is not None:
            with np.errstate(all="ignore"):
                observed.flux = observed.flux / arches.ravel()
            observed.ivar = None if observed.ivar is None else observed.ivar * arches.ravel() ** 2
            observed.notes += ("the orders were divided by a fit to their blaze, which weakens broad lines",)
        return observed

    def _flux_per_angstrom(self, rows: dict[str, Any], wavelength: np.ndarray) -> tuple[Any, Any]:
        """Return flux and inverse variance from magnitudes, from flux per hertz or from any other flux."""
        label, ivar = self.labels.get("flux", ""), self._inverse_variance(rows)
        in_magnitudes = "flux" not in rows or is_in_magnitudes(label)
        flux = rows["flux" if "flux" in rows else "magnitude"]
        if in_magnitudes:
            flux = np.where(np.abs(flux) < _NO_MAGNITUDE, 10 ** (-0.4 * flux.astype(float)), np.nan)
            ivar = None if ivar is None else ivar / (0.4 * np.log(10) * flux) ** 2
        # AB magnitudes are per hertz. Others differ by a smooth slope, which the continuum takes out.
        if in_magnitudes or is_per_hertz(label):
            per_angstrom = (5000 / wavelength) ** 2
            flux = flux * per_angstrom
            ivar = None if ivar is None else ivar / per_angstrom**2
        return flux, ivar

    def _inverse_variance(self, rows: dict[str, Any]) -> np.ndarray | None:
        """Return the stated noise. Programs that know no noise write a column of zeros or blanks all the same."""
        if "ivar" in rows and np.isfinite(rows["ivar"]).any():
            return rows["ivar"] / self._variance_factor("ivar", -2)
        for role, power in (("flux_err", 1), ("variance", 2)):
            if role in rows and (rows[role] > 0).any():
                values = rows[role].astype(float)
                return np.where(values > 0, values ** (-2 / power), 0) / self._variance_factor(role, power)
        return None

    def _variance_factor(self, role: str, power: int) -> float:
        """Return the factor on the variance, where the noise has another unit than flux ** `power`."""
        noise_unit, flux_unit = (unit_of(self.labels.get(column, "")) for column in (role, "flux"))
        if not noise_unit or not flux_unit or noise_unit == flux_unit:
            return 1.0
        from astropy import units

        try:
            return units.Unit(noise_unit).to(units.Unit(flux_unit) ** power) ** (2 / power)
        except ValueError:
            return 1.0

    def _line_widths(self, rows: dict[str, Any], wavelength: np.ndarray) -> np.ndarray | None:
        """Return the declared FWHM in angstroms. A column of widths is in the unit of the wavelengths."""
        if "fwhm" in rows and (known := rows["fwhm"][0] > 0).any():
            widths = np.where(known, rows["fwhm"][0], np.median(rows["fwhm"][0][known]))
            angstroms_per_unit = (
                np.nanmedian(wavelength / rows["wavelength"][0]) if "wavelength" in rows else 1
            )
            return np.broadcast_to(widths * angstroms_per_unit, wavelength.shape)
        return wavelength / self.header.resolving_power if self.header.resolving_power else None


def velocity(values: Mapping[str, Any], labels: Mapping[str, str]) -> Any:
    """Return km/s from the role `rv` or `z`, and NaN where there is none."""
    if "rv" in values:
        in_metres = unit_of(labels.get("rv", "")).replace(" ", "") in ("m/s", "ms-1", "m.s**-1", "m.s-1")
        return np.where(values["rv"] == _NO_VELOCITY, np.nan, values["rv"] / (1000 if in_metres else 1))
    redshift = values.get("z", np.nan)
    return np.where(redshift > -1, redshift * LIGHT_KM_S, np.nan)
