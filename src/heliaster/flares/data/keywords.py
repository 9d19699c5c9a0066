"""The SHARP keywords, under JSOC's names (Bobra et al. 2014, Solar Physics 289, 3549)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd


class Keyword(NamedTuple):
    """The description of one SHARP keyword: its `meaning` in words, and the `unit` in which JSOC gives it."""

    meaning: str
    unit: str
    floor: float | None = None
    """A negligible value, in the keyword's unit, that is added before taking log10. None means no logarithm."""


KEYWORDS = {
    "TOTUSJH": Keyword("total current helicity", "G2/m", 10),
    "TOTPOT": Keyword("free magnetic energy", "erg/cm", 1e20),
    "TOTUSJZ": Keyword("total vertical current", "A", 1e11),
    "ABSNJZH": Keyword("net current helicity", "G2/m", 1),
    "SAVNCPP": Keyword("net current per polarity", "A", 1e11),
    "USFLUX": Keyword("unsigned flux", "Mx", 1e20),
    "AREA_ACR": Keyword("strong-field area", "millionths of a hemisphere", 1),
    "MEANPOT": Keyword("mean free energy density", "erg/cm3", 100),
    "R_VALUE": Keyword("flux near the inversion line", "log10 G"),
    "SHRGT45": Keyword("area sheared over 45 degrees", "%"),
    "MEANGAM": Keyword("mean inclination", "degrees"),
    "MEANGBT": Keyword("mean gradient of the total field", "G/pixel"),
    "MEANGBZ": Keyword("mean gradient of the vertical field", "G/pixel"),
    "MEANGBH": Keyword("mean gradient of the horizontal field", "G/pixel"),
    "MEANSHR": Keyword("mean shear angle", "degrees"),
    "MEANJZD": Keyword("mean vertical current density", "mA/m2"),
    "MEANJZH": Keyword("mean current helicity", "G2/m"),
    "MEANALP": Keyword("mean twist", "1/Mm"),
}
CORE_KEYWORDS = ("TOTUSJH", "TOTPOT", "TOTUSJZ", "ABSNJZH", "SAVNCPP", "USFLUX")
"""The six SHARP keywords that the shipped model uses, and that methods use by default."""
PAPER_KEYWORDS = (*CORE_KEYWORDS, "AREA_ACR", "MEANPOT", "R_VALUE", "SHRGT45")
"""The ten SHARP keywords that the two published flare methods use."""
STRESS_RATIOS = (
    ("TOTPOT", "USFLUX"),
    ("TOTUSJH", "USFLUX"),
    ("ABSNJZH", "TOTUSJH"),
    ("TOTUSJH", "TOTUSJZ"),
    ("SAVNCPP", "TOTUSJZ"),
)
"""Pairs of (numerator, denominator) keywords whose ratio measures how non-potential a region is for its size."""
SIGNED_KEYWORDS = ("MEANJZD", "MEANJZH", "MEANALP")
"""The SHARP keywords that can be negative. A negative value of any other keyword marks missing data."""


def about(column: str) -> Keyword:
    """Return the meaning and unit of a SHARP keyword. Any other column gets its own name as meaning, and no unit."""
    return KEYWORDS.get(column, Keyword(column, ""))


def log_values(records: pd.DataFrame, keywords: Sequence[str]) -> np.ndarray:
    """Return the values of `keywords` as a float32 array of shape (records, keywords).

    A SHARP keyword that spans several orders of magnitude becomes log10(value + floor), with the floor from
    `KEYWORDS`. All other columns are returned unchanged.
    """
    values = np.empty((len(records), len(keywords)), np.float32)
    for column, keyword in enumerate(keywords):
        raw = records[keyword].to_numpy(np.float64)
        floor = about(keyword).floor
        values[:, column] = raw if floor is None else np.log10(raw + floor)
    return values
