"""GOES flare classes, such as M2.3, and their peak X-ray fluxes.

There are two flux scales. SWPC multiplied the fluxes of GOES 8 to 15 by 0.7, and stopped doing so with GOES 16.
So a flare that was listed as C7.0 before 2020 would be an M1.0 today. "modern" is today's scale, "pre-2020" the
older one, and "listed" means each class as its list gives it, on either scale.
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


def check_scale(scale: str) -> None:
    """Refuse a value of `scale=` that is neither "modern" nor "listed"."""
    if scale not in (MODERN, LISTED):
        raise InputError(
            f"There is no scale {scale!r}. Choose {MODERN} for today's GOES flux scale, or {LISTED} for the "
            "flare classes as the list gives them."
        )


def class_flux(classes: pd.Series) -> pd.Series:
    """Convert GOES classes such as "M1.3" to peak fluxes in W/m2. A letter alone counts as size 1.0."""
    size = pd.to_numeric(classes.str[1:], errors="coerce").astype("float64").fillna(1)
    return size * classes.str[0].map(CLASS_FLUX).astype("float64")


def modern_flux(listed: pd.Series, scale: pd.Series) -> pd.Series:
    """Convert listed peak fluxes to today's GOES scale, by dividing those whose `scale` is "pre-2020" by 0.7."""
    return listed.mask(scale == PRE_2020, listed / _OLD_FACTOR)


def parse_class(text: str) -> str:
    """Return the standard spelling of a flare class to forecast, and refuse a class outside C1 to X10.

    >>> [parse_class(text) for text in ("m", "M1.0+", ">=M5.0", "C3.5", "M10", "X10")]
    ['M', 'M', 'M5', 'C3.5', 'X', 'X10']
    """
    compact = str(text).upper().replace(" ", "")
    parts = re.fullmatch(r"(?:>=|≥)?([CMX])([0-9]{1,2}(?:\.[0-9]{1,3})?)?\+?", compact)
    if not parts or not 1 <= (size := float(parts[2] or 1)) <= 10:
        raise InputError(
            f"There is no class {text!r} to forecast. Choose a GOES flare class from C1 to X10, such as M or "
            "M5."
        )
    letter = parts[1]
    if size == 10 and letter != "X":
        return CLASSES[CLASSES.index(letter) + 1]
    return letter if size == 1 else f"{letter}{size:g}"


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
    """Return True for each peak flux, in W/m2, that is of `flare_class` or stronger."""
    # The tolerance lets C7.0 / 0.7 count as M1.0 in spite of rounding.
    return flux >= least_flux(flare_class) * (1 - 1e-9)
