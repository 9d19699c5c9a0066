"""GOES classes and their two scales.

SWPC multiplied the fluxes of GOES 8 to 15 by 0.7 and stopped with GOES 16, so a flare listed as C7.0
before 2020 would be an M1.0 today.
"""

import numpy as np
import pandas as pd

CLASS_FLUX = {"A": 1e-8, "B": 1e-7, "C": 1e-6, "M": 1e-5, "X": 1e-4}
"""Peak 1-8 angstrom flux in W/m2 at which each class begins."""

CLASSES = ("C", "M", "X")
"""The classes that are forecast."""

MODERN, PRE_2020, LISTED = "modern", "pre-2020", "listed"
_OLD_FACTOR = 0.7


def class_flux(classes: pd.Series) -> pd.Series:
    """Convert classes such as "M1.3" to W/m2. A bare letter is the bottom of its class."""
    size = pd.to_numeric(classes.str[1:], errors="coerce").astype("float64").fillna(1)
    return size * classes.str[0].map(CLASS_FLUX).astype("float64")


def modern_flux(listed: pd.Series, scale: pd.Series) -> pd.Series:
    """Bring fluxes as listed to today's scale."""
    return listed.mask(scale == PRE_2020, listed / _OLD_FACTOR)


def reaches(flux: np.ndarray, flare_class: str) -> np.ndarray:
    """Mark fluxes of `flare_class` or stronger, allowing for rounding in C7.0 / 0.7."""
    return flux >= CLASS_FLUX[flare_class] * (1 - 1e-9)
