"""The options with which a user describes their spectra. An option overrides what a file declares."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from heliaster.errors import InputError
from heliaster.spectra.io.grid import Medium
from heliaster.spectra.io.wavelengths import is_wavelength_unit

# A column's role is the quantity that it holds. The roles in each of the first three groups are alternatives.
WAVELENGTHS = ("wavelength", "loglam")
FLUXES = ("flux", "magnitude")
NOISE = ("ivar", "flux_err", "variance")
PER_PIXEL = (*WAVELENGTHS, *FLUXES, *NOISE, "mask", "dataqual", "fwhm")

Range: TypeAlias = str | Sequence[float]
"""A range of wavelengths in angstroms, written as "6550-6580" or as (6550, 6580)."""

Ranges: TypeAlias = Range | Sequence[Range] | None


def parse_range(given: Range, option: str) -> tuple[float, float]:
    """Return the two ends of a wavelength range in angstroms. `option` is the argument's name, for messages."""
    try:
        first, last = map(float, re.split("[-:,\N{EN DASH}]", given) if isinstance(given, str) else given)
    except (TypeError, ValueError):
        first = last = np.nan
    if not 0 < first < last < np.inf:
        raise InputError(
            f"`{option}={given}` is not a range of wavelengths. Give its two ends in angstroms, the shorter "
            "wavelength first, as in 6550-6580."
        )
    return first, last


def parse_mask(mask: Ranges) -> tuple[tuple[float, float], ...]:
    """Return the two ends of each wavelength range in the argument `mask`, which may hold one range or several."""
    if mask is None or not len(mask):
        return ()
    is_one_range = isinstance(mask, str) or isinstance(mask[0], int | float | np.number)
    ranges: Sequence[Any] = [mask] if is_one_range else mask
    return tuple(parse_range(given, "mask") for given in ranges)


@dataclass(frozen=True)
class Instrument:
    """The options of `measure`, `train` and `read_spectra` that say how to read a spectrum's file.

    Attributes
    ----------
    medium
        Whether the wavelengths are in "air" or in "vacuum".
    fwhm
        The full width at half maximum of an unresolved line, in angstroms.
    resolving_power
        R = wavelength / FWHM, as an alternative to `fwhm`.
    columns
        The name or number of the column that holds each quantity, such as `{"flux": "f_corrected"}`. A quantity that
        is not part of a spectrum, such as `teff`, refers to a column of the catalogue.
    wavelength_unit
        The unit of the wavelengths, such as "angstrom", "nm" or "um".
    mask
        The wavelength ranges to leave out. Each is (first, last) in angstroms, in vacuum and in the observed frame.
    """

    medium: Medium | None = None
    fwhm: float | None = None
    resolving_power: float | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    wavelength_unit: str | None = None
    mask: tuple[tuple[float, float], ...] = ()

    def __post_init__(self) -> None:
        if self.medium not in (None, "air", "vacuum"):
            raise InputError(f"`medium={self.medium!r}` is not a medium for wavelengths. Give air or vacuum.")
        if self.fwhm is not None and self.resolving_power is not None:
            raise InputError(
                "`fwhm=` and `resolving_power=` both set the spectral resolution. Give only one of them."
            )
        if self.fwhm is not None and not 0 < self.fwhm <= 100:
            raise InputError(
                f"`fwhm={self.fwhm:g}` is out of range: the line width must be above 0 and at most 100 angstroms. "
                "If you meant the resolving power R, give `resolving_power=`."
            )
        if self.resolving_power is not None and not self.resolving_power >= 50:
            raise InputError(
                f"`resolving_power={self.resolving_power:g}` is too low: the resolving power must be at least 50. "
                "If you meant a line width in angstroms, give `fwhm=`."
            )
        if self.wavelength_unit is not None and not is_wavelength_unit(self.wavelength_unit):
            raise InputError(
                f"`wavelength_unit={self.wavelength_unit}` is not a unit of wavelength. Give a unit such as "
                "angstrom, nm or um."
            )

    @property
    def states_optics(self) -> bool:
        """Whether the user gave the medium (air or vacuum) or the spectral resolution."""
        return bool(self.medium or self.fwhm or self.resolving_power)

    @property
    def states_layout(self) -> bool:
        """Whether the user named a column of the spectra or gave the unit of their wavelengths."""
        return bool(self.pixel_columns or self.wavelength_unit)

    @property
    def pixel_columns(self) -> dict[str, str]:
        """The entries of `columns` that refer to a spectrum's table, such as `flux`."""
        return {role: str(name) for role, name in self.columns.items() if role in PER_PIXEL}

    @property
    def catalogue_columns(self) -> dict[str, str]:
        """The entries of `columns` that refer to a catalogue, such as `filename` or `teff`."""
        return {role: str(name) for role, name in self.columns.items() if role not in PER_PIXEL}

    def line_widths(self, wavelength: np.ndarray) -> np.ndarray | None:
        """Return the stated FWHM in angstroms at each wavelength, or None if the user stated no resolution."""
        if self.resolving_power:
            return wavelength / self.resolving_power
        if self.fwhm:
            return np.full_like(wavelength, self.fwhm)
        return None
