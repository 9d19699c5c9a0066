"""What the cards of a FITS header, or the metadata of an ECSV file, declare about a spectrum."""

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
_LEAST_RESOLVING_POWER = 100  # a smaller number in such a card is a line width, in an unknown unit
_TIME_CARDS = ("MJD-AVG", "MJD-OBS", "MJD", "EXPTIME")
_MJD_ZERO = datetime(1858, 11, 17)
_ORBIT_KM_S = 21.0  # the Earth's speed towards a star on the ecliptic, as the root mean square over a year


@dataclass(frozen=True)
class Header:
    """What a file declares beside its columns.

    Attributes
    ----------
    rv_floor : the km/s by which the frame of the wavelengths leaves a heliocentric velocity in doubt.
    details : fields of a `Spectrum`, such as `ra` and `dec`.
    """

    medium: Medium | None = None
    resolving_power: float | None = None
    rv_floor: float = 0.0
    details: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, cards: Mapping[str, Any]) -> Self:
        """Read FITS cards or ECSV metadata, with their keys in capitals."""
        return cls(
            _medium(cards),
            _resolving_power(cards),
            _ORBIT_KM_S if cards.get("SPECSYS") in ("TOPOCENT", "GEOCENTR") else 0.0,
            {"ra": _degrees(cards.get("RA"), 15), "dec": _degrees(cards.get("DEC"), 1), "mjd": _mjd(cards)},
        )


def mjd_of(time: str) -> float:
    """Return the modified Julian date of an ISO 8601 time, or NaN if the text is none."""
    try:
        return (datetime.fromisoformat(time.removesuffix("Z")) - _MJD_ZERO) / timedelta(days=1)
    except (ValueError, TypeError):
        return np.nan


def _mjd(cards: Mapping[str, Any]) -> float:
    """Return the middle of the exposure if the cards give it, and else the time that they give."""
    numbers = {key: float(cards[key]) for key in _TIME_CARDS if isinstance(cards.get(key), int | float)}
    start = numbers.get("MJD-OBS", mjd_of(str(cards.get("DATE-OBS"))))
    middle = start + numbers.get("EXPTIME", 0) / 2 / 86400
    return numbers.get("MJD-AVG", numbers.get("MJD", np.nan) if np.isnan(middle) else middle)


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
        if isinstance(value, int | float) and value >= _LEAST_RESOLVING_POWER:
            return float(value)
    return None


def _degrees(value: Any, per_first_part: int) -> float:
    """Read degrees, or sexagesimal text whose first part counts `per_first_part` degrees."""
    if parts := re.fullmatch(r"\s*([-+]?)(\d+)[: ](\d+)[: ](\d+\.?\d*)\s*", str(value)):
        size = per_first_part * (int(parts[2]) + int(parts[3]) / 60 + float(parts[4]) / 3600)
        return -size if parts[1] == "-" else size
    return float(value) if isinstance(value, int | float) else np.nan
