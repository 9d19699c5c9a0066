"""GOES classes and their two scales.

SWPC multiplied the fluxes of GOES 8 to 15 by 0.7 and stopped with GOES 16, so a flare listed as C7.0
before 2020 would be an M1.0 today.
"""

import re

import numpy as np
import pandas as pd

from heliaster.errors import InputError

CLASS_FLUX = {"A": 1e-8, "B": 1e-7, "C": 1e-6, "M": 1e-5, "X": 1e-4}
"""Peak 1-8 angstrom flux in W/m2 at which each class begins."""

CLASSES = ("C", "M", "X")
"""The classes that are forecast by default."""

MODERN, PRE_2020, LISTED = "modern", "pre-2020", "listed"
_OLD_FACTOR = 0.7


def class_flux(classes: pd.Series) -> pd.Series:
    """Convert classes such as "M1.3" to W/m2. A bare letter is the bottom of its class."""
    size = pd.to_numeric(classes.str[1:], errors="coerce").astype("float64").fillna(1)
    return size * classes.str[0].map(CLASS_FLUX).astype("float64")


def modern_flux(listed: pd.Series, scale: pd.Series) -> pd.Series:
    """Bring fluxes as listed to today's scale."""
    return listed.mask(scale == PRE_2020, listed / _OLD_FACTOR)


def parse_class(text: str) -> str:
    """Return a class from C1 to X10 as forecasts spell it.

    >>> [parse_class(text) for text in ("m", "M1.0+", ">=M5.0", "C3.5", "M10", "X10")]
    ['M', 'M', 'M5', 'C3.5', 'X', 'X10']
    """
    parts = re.fullmatch(
        r"(?:>=|≥)?([CMX])([0-9]{1,2}(?:\.[0-9]{1,3})?)?\+?", str(text).upper().replace(" ", "")
    )
    if not parts or not 1 <= (size := float(parts[2] or 1)) <= 10:
        raise InputError(
            f"There is no class {text!r} to forecast. Choose one from C1 to X10, such as M or M5."
        )
    if size == 10 and parts[1] != "X":
        return CLASSES[CLASSES.index(parts[1]) + 1]
    return parts[1] + f"{size:g}" * (size != 1)


def least_flux(flare_class: str) -> float:
    """Return the peak flux in W/m2 at which a class such as "M" or "M5" begins."""
    return CLASS_FLUX[flare_class[0]] * float(flare_class[1:] or 1)


def class_name(flux: float) -> str:
    """Return the class of a peak flux in W/m2, cut to one decimal as SWPC does.

    >>> class_name(2.39e-5), class_name(1.7e-3)
    ('M2.3', 'X17.0')
    """
    letters = [letter for letter, least in CLASS_FLUX.items() if flux >= least * (1 - 1e-6)]
    letter = letters[-1] if letters else "A"
    return f"{letter}{np.floor(flux / CLASS_FLUX[letter] * 10 + 1e-4) / 10:.1f}"


def reaches(flux: np.ndarray, flare_class: str) -> np.ndarray:
    """Mark fluxes of `flare_class` or stronger, allowing for rounding in C7.0 / 0.7."""
    return flux >= least_flux(flare_class) * (1 - 1e-9)
