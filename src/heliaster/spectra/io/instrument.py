"""What a user states about their spectra. Each statement outranks what a file declares."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from heliaster.errors import InputError
from heliaster.spectra.io.grid import Medium
from heliaster.spectra.io.wavelengths import is_wavelength_unit

# The roles of a spectrum's columns. The roles of one kind stand in for each other.
WAVELENGTHS = ("wavelength", "loglam")
FLUXES = ("flux", "magnitude")
NOISE = ("ivar", "flux_err", "variance")
PER_PIXEL = (*WAVELENGTHS, *FLUXES, *NOISE, "mask", "dataqual", "fwhm")

Range: TypeAlias = str | Sequence[float]
"""Wavelengths from one to another, in angstroms: "6550-6580" or (6550, 6580)."""

Ranges: TypeAlias = Range | Sequence[Range] | None


def parse_range(given: Range, option: str) -> tuple[float, float]:
    """Return the two ends of a range. `option` names it in the message."""
    try:
        first, last = map(float, re.split("[-:,\N{EN DASH}]", given) if isinstance(given, str) else given)
    except (TypeError, ValueError):
        first = last = np.nan
    if not 0 < first < last < np.inf:
        raise InputError(f"`{option}={given}` is no range of wavelengths. Give angstroms, as in 6550-6580.")
    return first, last


def parse_mask(mask: Ranges) -> tuple[tuple[float, float], ...]:
    """Return the ranges of the argument `mask=`, which may be one range or several."""
    if mask is None or not len(mask):
        return ()
    is_one_range = isinstance(mask, str) or isinstance(mask[0], int | float | np.number)
    ranges: Sequence[Any] = [mask] if is_one_range else mask
    return tuple(parse_range(given, "mask") for given in ranges)


@dataclass(frozen=True)
class Instrument:
    """The reading options of `measure`, `train` and `read_spectra`.

    Attributes
    ----------
    medium : whether the wavelengths are in "air" or in "vacuum".
    fwhm : the full width at half maximum of an unresolved line, in angstroms.
    resolving_power : wavelength over that width, in place of `fwhm`.
    columns : the name or number of the column for roles such as `flux`. Other roles belong to a catalogue.
    wavelength_unit : such as "angstrom", "nm" or "um".
    mask : the ranges to leave out, each (first, last) in angstroms, in vacuum and as observed.
    """

    medium: Medium | None = None
    fwhm: float | None = None
    resolving_power: float | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    wavelength_unit: str | None = None
    mask: tuple[tuple[float, float], ...] = ()

    def __post_init__(self) -> None:
        if self.medium not in (None, "air", "vacuum"):
            raise InputError(f"`medium=` is air or vacuum, not {self.medium!r}.")
        if self.fwhm is not None and self.resolving_power is not None:
            raise InputError("Give `fwhm=` or `resolving_power=`, not both.")
        if self.fwhm is not None and not 0 < self.fwhm <= 100:
            raise InputError(
                f"`fwhm={self.fwhm:g}` is no line width in angstroms, from 0 to 100. For R, use `resolving_power=`."
            )
        if self.resolving_power is not None and not self.resolving_power >= 50:
            raise InputError(
                f"`resolving_power={self.resolving_power:g}` is below 50. For a width in angstroms, use `fwhm=`."
            )
        if self.wavelength_unit is not None and not is_wavelength_unit(self.wavelength_unit):
            raise InputError(
                f"`wavelength_unit={self.wavelength_unit}` is no unit of wavelength. Give angstrom, nm or um."
            )

    @property
    def states_optics(self) -> bool:
        """Whether the user stated the medium or the resolution."""
        return bool(self.medium or self.fwhm or self.resolving_power)

    @property
    def states_layout(self) -> bool:
        """Whether the user chose a spectrum's column, or the unit of its wavelengths."""
        return bool(self.pixel_columns or self.wavelength_unit)

    @property
    def pixel_columns(self) -> dict[str, str]:
        """The choices of column that concern spectra."""
        return {role: str(name) for role, name in self.columns.items() if role in PER_PIXEL}

    @property
    def catalogue_columns(self) -> dict[str, str]:
        """The choices of column that concern a catalogue."""
        return {role: str(name) for role, name in self.columns.items() if role not in PER_PIXEL}

    def line_widths(self, wavelength: np.ndarray) -> np.ndarray | None:
        """Return the stated FWHM in angstroms at each wavelength, or None if the user stated no resolution."""
        if self.resolving_power:
            return wavelength / self.resolving_power
        if self.fwhm:
            return np.full_like(wavelength, self.fwhm)
        return None
