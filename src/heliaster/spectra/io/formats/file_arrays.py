"""Turn the arrays that a reader found in a file into spectra.

Each array has a role, which is the quantity that it holds, such as "wavelength", "flux" or "flux_err".
"""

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
_BLAZE_REMOVED = (
    "the echelle orders still had their blaze function, so they were divided by a fit to that function. This also "
    "weakens broad lines, so prefer your pipeline's blaze-corrected spectrum"
)


@dataclass(frozen=True)
class FileArrays:
    """The arrays of one file, each under its role, with the units and header that say how to interpret them.

    Attributes
    ----------
    file
        The file's name.
    arrays
        The array for each role, of shape (pixels,) or (rows, pixels). The rows may be separate spectra, or the arms or
        orders of one spectrum.
    labels
        The file's own column name for each role, followed by any declared unit in brackets.
    header
        What the file declares outside its columns.
    notes
        The assumptions that were made in reading the file.
    """

    file: str
    arrays: dict[str, Any]
    labels: Mapping[str, str]
    header: Header = field(default_factory=Header)
    notes: tuple[str, ...] = ()

    def read(self, instrument: Instrument) -> list[Spectrum]:
        """Return a spectrum for each row, or one joined spectrum if the rows are arms or echelle orders."""
        flux_role = next((role for role in FLUXES if role in self.arrays), None)
        if flux_role is None:
            raise self._missing_column("flux")
        flux, wavelength = np.atleast_2d(self.arrays[flux_role], self.wavelength(instrument))
        if flux.ndim != 2 or wavelength.shape not in (flux.shape, (1, flux.shape[1])):
            raise InputError(
                f"{self.file}: the arrays of wavelength and flux differ in shape. Check that the file gives one "
                "wavelength for each flux value."
            )
        rows = {
            role: np.broadcast_to(values, flux.shape)
            for role, values in self.arrays.items()
            if role in PER_PIXEL and np.shape(values)[-1:] == flux.shape[1:]
        }
        # A file may give one velocity in all, one for each row, or one for each pixel.
        velocities = np.ravel(velocity(self.arrays, self.labels)).tolist() or [np.nan]
        details = self.header.details | {"file": self.file, "rv": velocities[0]}
        if len(flux) == 1:
            return self.observed(rows, wavelength[0]).spectra(instrument, [details])
        if are_parts(list(wavelength)):
            return self._joined(rows, wavelength, flux).spectra(instrument, [details])
        spectra = []
        for row, row_wavelength in enumerate(np.broadcast_to(wavelength, flux.shape)):
            row_arrays = {role: values[[row]] for role, values in rows.items()}
            row_velocity = velocities[row * len(velocities) // len(flux)]
            row_details = details | {"file": f"{self.file}#{row + 1}", "rv": row_velocity}
            spectra += self.observed(row_arrays, row_wavelength).spectra(instrument, [row_details])
        return spectra

    def _missing_column(self, role: str) -> InputError:
        return InputError(
            f"{self.file}: no column is named {role}. Say which column holds the {role} with {choice(role)}."
        )

    def wavelength(self, instrument: Instrument) -> np.ndarray:
        """Return the wavelengths in angstroms, with the same shape as in the file."""
        role = "wavelength" if "wavelength" in self.arrays else "loglam"
        if role not in self.arrays:
            raise self._missing_column("wavelength")
        declared = wavelength_label(self.labels.get(role, ""))
        unit = instrument.wavelength_unit or declared.unit
        return in_angstroms(
            self.file, self.arrays[role], unit, logarithmic=declared.logarithmic or role == "loglam"
        )

    def observed(self, rows: dict[str, Any], wavelength: np.ndarray) -> Observed:
        """Convert the file's arrays to flux per angstrom, inverse variance and mask, with their medium and resolution.

        `rows` holds an array (spectra, pixels) for each role, and `wavelength` is (pixels,) in angstroms.
        """
        with np.errstate(all="ignore"):
            flux, ivar = self._flux_per_angstrom(rows, wavelength)
        medium = wavelength_label(self.labels.get("wavelength", "")).medium or self.header.medium
        mask = rows.get("mask")
        if "dataqual" in rows:  # CALSPEC's tables are in vacuum, and mark their good pixels
            medium = medium or "vacuum"
            mask = rows["dataqual"] == 0 if mask is None else mask
        usual_medium: Medium = (
            "vacuum" if "loglam" in rows else "air"
        )  # SDSS, which coined loglam, uses vacuum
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
        """Join spectrograph arms or echelle orders into one row, without their padding and any blaze function."""
        padded = np.array([padding(*part) for part in zip(wavelength, flux, strict=True)])
        end_to_end = {role: values.reshape(1, -1) for role, values in rows.items()}
        observed = self.observed(end_to_end, np.where(padded, np.nan, wavelength).ravel())
        if (blaze_function := blaze(observed.flux.reshape(flux.shape))) is not None:
            with np.errstate(all="ignore"):
                observed.flux = observed.flux / blaze_function.ravel()
            observed.ivar = None if observed.ivar is None else observed.ivar * blaze_function.ravel() ** 2
            observed.notes += (_BLAZE_REMOVED,)
        return observed

    def _flux_per_angstrom(self, rows: dict[str, Any], wavelength: np.ndarray) -> tuple[Any, Any]:
        """Return the flux per unit wavelength and its inverse variance, converting magnitudes and flux per hertz."""
        label, ivar = self.labels.get("flux", ""), self._inverse_variance(rows)
        in_magnitudes = "flux" not in rows or is_in_magnitudes(label)
        flux = rows["flux" if "flux" in rows else "magnitude"]
        if in_magnitudes:
            flux = np.where(np.abs(flux) < _NO_MAGNITUDE, 10 ** (-0.4 * flux.astype(float)), np.nan)
            ivar = None if ivar is None else ivar / (0.4 * np.log(10) * flux) ** 2
        # AB magnitudes measure flux per hertz. Other magnitudes differ from them by a smooth function of
        # wavelength, which continuum normalisation removes.
        if in_magnitudes or is_per_hertz(label):
            per_angstrom = (5000 / wavelength) ** 2
            flux = flux * per_angstrom
            ivar = None if ivar is None else ivar / per_angstrom**2
        return flux, ivar

    def _inverse_variance(self, rows: dict[str, Any]) -> np.ndarray | None:
        """Return the inverse variance from the file's noise column, or None if the file gives no noise.

        Some programs write a noise column of zeros or blanks when the noise is unknown. Such a column is ignored.
        """
        if "ivar" in rows and np.isfinite(rows["ivar"]).any():
            return rows["ivar"] / self._unit_correction("ivar", -2)
        for role, power in (("flux_err", 1), ("variance", 2)):
            if role in rows and (rows[role] > 0).any():
                values = rows[role].astype(float)
                return np.where(values > 0, values ** (-2 / power), 0) / self._unit_correction(role, power)
        return None

    def _unit_correction(self, role: str, power: int) -> float:
        """Return the factor that brings the variance into the flux's unit squared, if the two columns differ in unit.

        `power` is the power of the flux unit in the noise column: 1 for an error, 2 for a variance, and -2 for an
        inverse variance.
        """
        noise_unit, flux_unit = (unit_of(self.labels.get(column, "")) for column in (role, "flux"))
        if not noise_unit or not flux_unit or noise_unit == flux_unit:
            return 1.0
        from astropy import units

        try:
            return units.Unit(noise_unit).to(units.Unit(flux_unit) ** power) ** (2 / power)
        except ValueError:
            return 1.0

    def _line_widths(self, rows: dict[str, Any], wavelength: np.ndarray) -> np.ndarray | None:
        """Return the FWHM (pixels,) in angstroms that the file declares, or None if the file declares none.

        A column `fwhm` is taken to have the same unit as the wavelengths.
        """
        if "fwhm" in rows and (known := rows["fwhm"][0] > 0).any():
            widths = np.where(known, rows["fwhm"][0], np.median(rows["fwhm"][0][known]))
            angstroms_per_unit = (
                np.nanmedian(wavelength / rows["wavelength"][0]) if "wavelength" in rows else 1
            )
            return np.broadcast_to(widths * angstroms_per_unit, wavelength.shape)
        return wavelength / self.header.resolving_power if self.header.resolving_power else None


def velocity(values: Mapping[str, Any], labels: Mapping[str, str]) -> Any:
    """Return the radial velocity in km/s from a column `rv`, or else from a redshift `z`. A missing velocity is NaN."""
    if "rv" in values:
        in_metres = unit_of(labels.get("rv", "")).replace(" ", "") in ("m/s", "ms-1", "m.s**-1", "m.s-1")
        return np.where(values["rv"] == _NO_VELOCITY, np.nan, values["rv"] / (1000 if in_metres else 1))
    redshift = values.get("z", np.nan)
    return np.where(redshift > -1, redshift * LIGHT_KM_S, np.nan)
