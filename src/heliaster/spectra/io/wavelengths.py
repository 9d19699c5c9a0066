"""Convert wavelengths to angstroms from other units or from logarithms, and convert them from air to vacuum."""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from heliaster.errors import InputError
from heliaster.spectra.io.grid import Medium

Conversion: TypeAlias = Callable[[np.ndarray], np.ndarray]

MIN_PIXELS = 10
# Stellar spectra lie between the Lyman limit and the end of the K band, in angstroms.
_BLUEST, _REDDEST = 900, 25_000
_UNIT_SPELLINGS = {
    1.0: r"a|aa|\u00e5|ang|angs|[a\u00e5]ngstr(o|\u00f6|oe)ms?",
    10.0: r"nm|nanomet(er|re)s?",
    1e4: r"[u\u00b5\u03bc]m|microns?|micromet(er|re)s?",
    1e10: r"m|met(er|re)s?",
}
"""The size of each common unit in angstroms, with a pattern that matches the unit's spellings."""
_MEDIA: dict[str, Medium] = {"air": "air", "vac": "vacuum", "vacuum": "vacuum"}


def medium_named(word: object) -> Medium | None:
    """Return "air" or "vacuum" if `word` is air, vac or vacuum in any letter case. Otherwise return None."""
    return _MEDIA.get(str(word).strip().lower())


def air_to_vacuum(wavelength: np.ndarray) -> np.ndarray:
    """Convert wavelengths in angstroms from air to vacuum, with the IAU's refractive index (Morton 2000).

    The error is below 0.001 angstroms.
    """
    wavenumber_squared = (1e4 / wavelength.clip(min=2000)) ** 2
    refraction = 2.406147e-2 / (130 - wavenumber_squared) + 1.5998e-4 / (38.9 - wavenumber_squared)
    return wavelength * (1 + 8.34254e-5 + refraction)


def is_wavelength_unit(unit: str) -> bool:
    """Tell whether `unit` names a unit of wavelength, frequency, wavenumber or photon energy."""
    return _conversion(unit) is not None


def in_angstroms(name: str, values: Any, unit: str = "", *, logarithmic: bool = False) -> np.ndarray:
    """Convert wavelengths to angstroms.

    If the unit is not known, the values are tried as angstroms, nanometres, microns, metres and logarithms of
    angstroms. Exactly one of these readings must put the spectrum between 900 and 25,000 angstroms.

    Parameters
    ----------
    name
        The spectrum's name, for messages.
    values
        An array or an astropy quantity.
    unit
        The unit of the values. By default, the quantity's own unit.
    logarithmic
        Whether the values are known to be logarithms, to base 10 or e.

    Returns
    -------
    numpy.ndarray
        Wavelengths in angstroms, with the shape of `values`. Masked values are NaN.
    """
    convert = _conversion(unit or str(getattr(values, "unit", None) or ""))
    values = np.ma.asarray(getattr(values, "value", values), float).filled(np.nan)
    with np.errstate(all="ignore"):
        if convert and not logarithmic:
            return convert(values)
        readings = [10**values, np.exp(values)]
        if convert:
            readings = list(map(convert, readings))
        elif not logarithmic:
            readings += [scale * values for scale in _UNIT_SPELLINGS]
    possible = list(filter(_is_stellar, readings))
    if len(possible) == 1:
        return possible[0]
    known = values[np.isfinite(values)]
    check_enough_wavelengths(name, len(known))
    raise InputError(
        f"{name}: the wavelengths run from {known.min():,.6g} to {known.max():,.6g}, and their unit is unclear. "
        "Give `wavelength_unit=` with a unit such as angstrom, nm or um."
    )


def check_enough_wavelengths(name: str, count: int) -> None:
    """Refuse the spectrum `name` if its `count` of valid wavelengths is below `MIN_PIXELS`."""
    if count < MIN_PIXELS:
        raise InputError(
            f"{name}: there are fewer than {MIN_PIXELS} valid wavelengths, which is too few for a spectrum. Check "
            "that the data is a spectrum, and that the right column is read as the wavelength."
        )


def _is_stellar(wavelength: np.ndarray) -> bool:
    """Tell whether wavelengths in angstroms lie mostly between 900 and 25,000, as those of a stellar spectrum do.

    Some may lie outside, because a synthetic spectrum can extend far into the ultraviolet and the infrared.
    """
    known = wavelength[wavelength > 0]
    if len(known) < MIN_PIXELS:
        return False
    return bool(np.mean(known < _BLUEST) < 0.1 and np.mean(known > _REDDEST) < 0.5)


def _conversion(unit: str) -> Conversion | None:
    """Return a function that converts values in `unit` to angstroms, or None if `unit` is not a spectral unit."""
    unit = unit.strip()
    for scale, spelling in _UNIT_SPELLINGS.items():
        if re.fullmatch(spelling, unit.lower()):
            return lambda values: scale * values
    if not unit:
        return None
    from astropy import units

    parsed = units.Unit(unit, parse_strict="silent")
    if not parsed.is_equivalent(units.AA, units.spectral()):
        return None
    return lambda values: parsed.to(units.AA, values, units.spectral())
