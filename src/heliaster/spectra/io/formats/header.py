"""Read the medium, resolution, position and date of a spectrum from a FITS header or from ECSV metadata."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Self

import numpy as np

from heliaster.spectra.io.grid import Medium
from heliaster.spectra.io.wavelengths import medium_named

_MEDIUM_CARDS = ("AIRORVAC", "AIR_VAC", "MEDIUM")
# The spectral axes of the FITS standard. An algorithm may follow, as in WAVE-LOG.
AXIS_MEDIA: dict[str, Medium] = {"AWAV": "air", **dict.fromkeys(("WAVE", "FREQ", "WAVN", "ENER"), "vacuum")}
_TELESCOPES_IN_VACUUM = ("HST", "JWST", "SDSS", "SDSS 2.5-M")
# ESO's and the IVOA's cards, then those of amateur software and the BeSS archive.
_RESOLVING_POWER_CARDS = (
    *("SPEC_RES", "SPECRES", "SPEC_RP", "RESOLVING_POWER", "RESOLUTI"),
    *("SPE_RPOW", "BSS_ESRP", "BSS_ITRP"),
)
_MIN_RESOLVING_POWER = 100  # a smaller number in such a card is a line width, in an unknown unit
_TIME_CARDS = ("MJD-AVG", "MJD-OBS", "MJD", "EXPTIME")
_MJD_ZERO = datetime(1858, 11, 17)
_ORBIT_KM_S = 21.0  # the Earth's speed towards a star on the ecliptic, as the root mean square over a year


@dataclass(frozen=True)
class Header:
    """What a file's header declares about its spectrum.

    Attributes
    ----------
    medium
        Whether the wavelengths are in "air" or in "vacuum", or None if the header does not say.
    resolving_power
        R = wavelength / FWHM, or None if the header does not say.
    rv_floor
        The velocity error, in km/s, from wavelengths that have not been corrected for the Earth's motion.
    details
        The `Spectrum` attributes `ra`, `dec` and `mjd`.
    """

    medium: Medium | None = None
    resolving_power: float | None = None
    rv_floor: float = 0.0
    details: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, cards: Mapping[str, Any]) -> Self:
        """Read the header from FITS cards or ECSV metadata. The keys of `cards` must be in capitals."""
        return cls(
            _medium(cards),
            _resolving_power(cards),
            _ORBIT_KM_S if cards.get("SPECSYS") in ("TOPOCENT", "GEOCENTR") else 0.0,
            {"ra": _degrees(cards.get("RA"), 15), "dec": _degrees(cards.get("DEC"), 1), "mjd": _mjd(cards)},
        )


def mjd_of(time: str) -> float:
    """Return the modified Julian date of an ISO 8601 time, or NaN if the text is not such a time."""
    try:
        return (datetime.fromisoformat(time.removesuffix("Z")) - _MJD_ZERO) / timedelta(days=1)
    except (ValueError, TypeError):
        return np.nan


def _mjd(cards: Mapping[str, Any]) -> float:
    """Return the modified Julian date of mid-exposure if the cards allow, or else the date that they give, or NaN."""
    numbers = {key: float(cards[key]) for key in _TIME_CARDS if isinstance(cards.get(key), int | float)}
    if "MJD-AVG" in numbers:
        return numbers["MJD-AVG"]
    start = numbers.get("MJD-OBS", mjd_of(str(cards.get("DATE-OBS"))))
    middle = start + numbers.get("EXPTIME", 0) / 2 / 86400
    return numbers.get("MJD", np.nan) if np.isnan(middle) else middle


def _medium(cards: Mapping[str, Any]) -> Medium | None:
    if isinstance(cards.get("VACUUM"), bool):
        return "vacuum" if cards["VACUUM"] else "air"
    for key in _MEDIUM_CARDS:
        if medium := medium_named(cards.get(key)):
            return medium
    if medium := AXIS_MEDIA.get(str(cards.get("CTYPE1")).partition("-")[0]):
        return medium
    return "vacuum" if cards.get("TELESCOP") in _TELESCOPES_IN_VACUUM else None


def _resolving_power(cards: Mapping[str, Any]) -> float | None:
    for key in _RESOLVING_POWER_CARDS:
        value = cards.get(key)
        if isinstance(value, int | float) and value >= _MIN_RESOLVING_POWER:
            return float(value)
    return None


def _degrees(value: Any, degrees_per_unit: int) -> float:
    """Return an angle in degrees, from a number of degrees or from sexagesimal text such as "12:30:45".

    `degrees_per_unit` is 15 if the text counts hours, and 1 if it counts degrees.
    """
    if parts := re.fullmatch(r"\s*([-+]?)(\d+)[: ](\d+)[: ](\d+\.?\d*)\s*", str(value)):
        size = degrees_per_unit * (int(parts[2]) + int(parts[3]) / 60 + float(parts[4]) / 3600)
        return -size if parts[1] == "-" else size
    return float(value) if isinstance(value, int | float) else np.nan
