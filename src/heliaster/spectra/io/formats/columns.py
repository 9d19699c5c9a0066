"""The names that columns and FITS extensions go by, and the spectra that a set of them makes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, Self

import numpy as np

from heliaster.errors import InputError
from heliaster.spectra.io import grid
from heliaster.spectra.io.grid import Medium
from heliaster.spectra.io.spectrum import Instrument, Observed, Spectrum
from heliaster.spectra.io.wavelengths import are_arms, in_angstroms, medium_in
from heliaster.tables import choice

_WAVES = ("wavelength", "wave", "wavelengths", "wl", "wvl", "wav", "lambda", "lam", "\u03bb", "waveobs")
_MEDIA = ("vacuum", "vac", "air", "", "obs", "rest")
_UNITS = ("", "a", "aa", "ang", "angstrom", "nm", "um", "micron")
_NORMALISED = ("norm_flux", "flux_norm", "normalized_flux", "normalised_flux")
_FLUXES = ("flux", "flam", "f_lambda", "fnu", "intensity", "spectrum", "spec", "counts", "sci", "data")
_ERRORS = ("err", "error", "errors", "sigma", "sig", "unc", "uncertainty", "uncert", "noise", "std")

COLUMNS = {
    "wavelength": (
        *(f"{wave}_{medium}_{unit}" for medium, wave, unit in product(_MEDIA, _WAVES, _UNITS)),
        *(f"{medium}_wavelength" for medium in _MEDIA),
        *("awav", "spectral_axis", "dispersion", "angstrom", "angstroms", "nm"),
    ),
    "loglam": ("log_wavelength", "log_wave", "log_lambda", "loglambda"),
    "flux": (*_FLUXES, "flux_density", "flux_reduced", *_NORMALISED),
    "ivar": ("inverse_variance", "invvar", "flux_ivar"),
    "flux_err": (
        *(f"flux_{word}" for word in _ERRORS),
        *("e_flux", "err_flux", "sigma_flux", "stat_error", "stat_err", "prop_err", "errs"),
        *_ERRORS,
        "err_reduced",
    ),
    "variance": ("var", "flux_var", "flux_variance", "stat"),
    "mask": ("ormask", "andmask", "qual", "quality", "dq", "bad", "bad_pixel"),
    "dataqual": (),
    "fwhm": (),
    "file": ("filename",),
    "rv": ("radial_velocity", "vrad", "v_helio"),
    "z": ("redshift",),
    **dict.fromkeys(("coeff0", "coeff1", "obsid", "ra", "dec"), ()),
}
"""Each standard name with its other names, the likeliest first. Case, punctuation and bracketed units do not matter."""

PER_PIXEL = ("wavelength", "loglam", "flux", "ivar", "flux_err", "variance", "mask", "dataqual", "fwhm")
NOISE = ("ivar", "flux_err", "variance")
# The FITS standard's axes in vacuum, and the telescopes that always use it.
_IN_VACUUM = r"(WAVE[|-]|FREQ|WAVN|ENER)|.*\|(HST|JWST|SDSS)"
_ORBIT_KM_S = 21.0  # the Earth's speed towards a star on the ecliptic, as the root mean square over a year


def _key(label: str) -> str:
    return re.sub(r"[(\[].*[)\]]|[\W_]", "", str(label)).casefold()


_SPELLINGS = [(_key(label), name) for name, others in COLUMNS.items() for label in (*others, name)]
_RANKS = {
    key: (-1 if key == _key(name) != "wavelength" else rank, name)
    for rank, (key, name) in reversed(list(enumerate(_SPELLINGS)))
}


@dataclass(frozen=True)
class Header:
    """What a file declares beside its columns."""

    medium: Medium | None = None
    resolving_power: float | None = None
    rv_floor: float = 0.0
    details: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, cards: Mapping[str, Any]) -> Self:
        """Read FITS cards or ECSV metadata, with their keys in capitals."""
        said = " ".join(
            str(cards.get(key, "")) for key in ("AIRORVAC", "AIR_VAC", "MEDIUM", "CTYPE1", "WAT1_001")
        )
        medium = medium_in(said)
        if isinstance(cards.get("VACUUM"), bool):
            medium = "vacuum" if cards["VACUUM"] else "air"
        elif not medium and re.match(_IN_VACUUM, f"{cards.get('CTYPE1')}|{cards.get('TELESCOP')}"):
            medium = "vacuum"
        powers = (cards.get(key) for key in ("SPEC_RES", "SPECRES", "SPEC_RP", "RESOLVING_POWER", "RESOLUTI"))
        return cls(
            medium,
            next((float(power) for power in powers if isinstance(power, int | float) and power >= 100), None),
            _ORBIT_KM_S if cards.get("SPECSYS") in ("TOPOCENT", "GEOCENTR") else 0.0,
            {"ra": _degrees(cards.get("RA"), 15), "dec": _degrees(cards.get("DEC"), 1)},
        )


@dataclass(frozen=True)
class Cells:
    """A file's arrays by standard name, each with its label as typed and any declared unit in brackets."""

    file: str
    arrays: dict[str, Any]
    labels: Mapping[str, str]
    header: Header = field(default_factory=Header)

    def read(self, instrument: Instrument) -> list[Spectrum]:
        """Return the one spectrum of arrays (pixels,), or those of (rows, pixels) unless the rows are its arms."""
        if "flux" not in self.arrays:
            raise InputError(f"{self.file}: no column flux. Name it with {choice('flux')}.")
        flux, wavelength = np.atleast_2d(self.arrays["flux"], self.wavelength())
        if flux.ndim != 2 or wavelength.shape not in (flux.shape, (1, flux.shape[1])):
            raise InputError(f"{self.file}: its wavelengths and fluxes differ in shape. Check the file.")
        arrays = {
            name: np.broadcast_to(values, flux.shape)
            for name, values in self.arrays.items()
            if name in PER_PIXEL and np.shape(values)[-1:] == flux.shape[1:]
        }
        stated = np.atleast_1d(velocity(self.arrays, self.labels))
        details = self.header.details | {"file": self.file, "rv": float(np.append(stated, np.nan)[0])}
        if len(flux) == 1 or (len(wavelength) > 1 and are_arms(list(wavelength))):
            joined = {name: values.reshape(1, -1) for name, values in arrays.items()}
            return self.observed(joined, wavelength.ravel()).spectra(instrument, [details])
        spectra = []
        for row, pixels in enumerate(np.broadcast_to(wavelength, flux.shape)):
            own = {"file": f"{self.file}#{row + 1}", "rv": float(stated.flat[row * stated.size // len(flux)])}
            observed = self.observed({name: values[[row]] for name, values in arrays.items()}, pixels)
            spectra += observed.spectra(instrument, [details | own])
        return spectra

    def wavelength(self) -> np.ndarray:
        if "wavelength" in self.arrays:
            label = self.labels.get("wavelength", "")
            suffix = re.search(r"(?i)[_ /](a|aa|ang|angstrom|nm|um|micron)(_|$)|$", label)
            return in_angstroms(self.arrays["wavelength"], unit_in(label) or (suffix and suffix[1]) or "")
        if "loglam" in self.arrays:
            return in_angstroms(self.arrays["loglam"])
        raise InputError(f"{self.file}: no column wavelength. Name it with {choice('wavelength')}.")

    def observed(self, rows: dict[str, Any], wavelength: np.ndarray) -> Observed:
        """Make sense of arrays (spectra, pixels) that share `wavelength`."""
        header, flux, mask = self.header, rows["flux"], rows.get("mask")
        with np.errstate(all="ignore"):
            ivar = self._inverse_variance(rows)
            if re.search(r"(?i)jy|hz|f_?nu", self.labels.get("flux", "")):
                per_angstrom = (5000 / wavelength) ** 2
                flux, ivar = flux * per_angstrom, None if ivar is None else ivar / per_angstrom**2
        if "dataqual" in rows and mask is None:
            mask = rows["dataqual"] == 0  # CALSPEC marks the good pixels
        fwhm = None if header.resolving_power is None else wavelength / header.resolving_power
        if "fwhm" in rows and (known := rows["fwhm"][0] > 0).any():
            widths = np.where(known, rows["fwhm"][0], np.median(rows["fwhm"][0][known]))
            fwhm = np.broadcast_to(widths * self._angstroms_per_unit(rows, wavelength), wavelength.shape)
        from_space = "loglam" in rows or "FLAM" in self.labels.get("flux", "")
        medium = medium_in(self.labels.get("wavelength", "")) or header.medium
        usual: Medium = "vacuum" if from_space else "air"
        return Observed(self.file, wavelength, flux, ivar, mask, medium, fwhm, usual, header.rv_floor)

    def _inverse_variance(self, rows: dict[str, Any]) -> np.ndarray | None:
        """Programs that know no noise write a column of zeros or blanks all the same."""
        if "ivar" in rows and np.isfinite(rows["ivar"]).any():
            return rows["ivar"] / self._in_flux_units("ivar", -2)
        for name, power in (("flux_err", 1), ("variance", 2)):
            if name in rows and (rows[name] > 0).any():
                values = rows[name].astype(float)
                return np.where(values > 0, values ** (-2 / power), 0) / self._in_flux_units(name, power)
        return None

    def _in_flux_units(self, name: str, power: int) -> float:
        """Return the factor on the variance, where the noise has another unit than the flux."""
        own, flux = (unit_in(self.labels.get(column, "")) for column in (name, "flux"))
        if not own or not flux or own == flux:
            return 1.0
        from astropy import units

        try:
            return units.Unit(own).to(units.Unit(flux) ** power) ** (2 / power)
        except ValueError:
            return 1.0

    def _angstroms_per_unit(self, rows: dict[str, Any], wavelength: np.ndarray) -> float:
        """Line widths are in the unit of the wavelengths."""
        return float(np.nanmedian(wavelength / rows["wavelength"][0])) if "wavelength" in rows else 1.0


def standard_names(labels: Iterable[str]) -> dict[str, str]:
    """Return the label that best fits each standard name."""
    matches = [(_RANKS[key], label) for label in labels if (key := _key(label)) in _RANKS]
    return {name: label for (_, name), label in sorted(matches, reverse=True)}


def chosen_names(file: str, labels: Sequence[str], instrument: Instrument) -> dict[str, str]:
    """Return the same, but for the roles that the user gave a column, by name or number, or none by ""."""
    known = {_key(label): label for label in labels} | {
        str(place): label for place, label in enumerate(labels, 1)
    }
    choices = {role: name for role, name in instrument.columns.items() if role in PER_PIXEL}
    for role, name in choices.items():
        if name and name not in labels and _key(name) not in known:
            raise InputError(f"{file}: no column {name} to take for {role}, only {', '.join(labels[:12])}.")
    chosen = {role: name if name in labels else known[_key(name)] for role, name in choices.items() if name}
    # The user's noise stands in for every kind of noise.
    replaced = choices.keys() | (NOISE if choices.keys() & NOISE else ())
    found = standard_names(label for label in labels if label not in chosen.values())
    return {name: label for name, label in found.items() if name not in replaced} | chosen


def unit_in(label: str) -> str:
    found = re.search(r"[(\[](.*)[)\]]\s*$", label)
    return found[1] if found else ""


def velocity(values: Mapping[str, Any], labels: Mapping[str, str]) -> Any:
    """Return km/s from `rv` or `z`, NaN for LAMOST's -9999."""
    if "rv" in values:
        per_km_s = 1000 if re.match(r"m\b", unit_in(labels.get("rv", ""))) else 1
        return np.where(values["rv"] == -9999, np.nan, values["rv"] / per_km_s)
    redshift = values.get("z", np.nan)
    return np.where(redshift > -1, redshift * grid.LIGHT_KM_S, np.nan)


def _degrees(value: Any, per_first_part: int) -> float:
    if parts := re.fullmatch(r"\s*([-+]?)(\d+)[: ](\d+)[: ](\d+\.?\d*)\s*", str(value)):
        size = per_first_part * (int(parts[2]) + int(parts[3]) / 60 + float(parts[4]) / 3600)
        return -size if parts[1] == "-" else size
    return float(value) if isinstance(value, int | float) else np.nan
