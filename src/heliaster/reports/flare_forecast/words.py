"""Numbers and codes as a forecaster says them."""

import re
from bisect import bisect
from datetime import datetime

import pandas as pd

from heliaster.flares.forecasting.flags import MEANINGS

RISK_STEPS = (0.05, 0.2, 0.5)
"""The chances at which a region changes colour."""

_LIKELIHOODS = {0.1: "very unlikely", 0.33: "unlikely", 0.66: "about as likely as not", 0.9: "likely"}
_GREEK = str.maketrans("ABGD", "αβγδ")
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def risk(probability: float) -> str:
    """Return the style of a region's colour."""
    return f"risk-{0 if pd.isna(probability) else bisect(RISK_STEPS, round(probability, 2))}"


def likelihood(probability: float) -> str:
    """Put a probability into words, such as "unlikely"."""
    return next((words for bound, words in _LIKELIHOODS.items() if probability < bound), "very likely")


def moment(time: datetime, year: bool = False) -> str:
    """Spell a time as "8 May 10:00" or, with its `year`, as "8 May 2024 10:00"."""
    return f"{time.day} {time:%b %Y %H:%M}" if year else f"{time.day} {time:%b %H:%M}"


def day(time: pd.Timestamp) -> str:
    """Spell a day as "8 May"."""
    return f"{time.day} {time:%b}"


def age(time: pd.Timedelta) -> str:
    """Spell a length of time in minutes, hours or days."""
    minutes = time / pd.Timedelta(minutes=1)
    if minutes < 120:
        return f"{minutes:.0f} min"
    return f"{minutes / 60:.0f} hours" if minutes < 48 * 60 else f"{time.days:,} days"


def mcintosh(spot_class: str) -> str:
    """Spell a McIntosh class as "Fkc", or give "" if it is not known."""
    return "" if pd.isna(spot_class) else spot_class.capitalize()


def magnetic(mag_class: str) -> str:
    """Spell a Mount Wilson class in Greek letters, or give "" if it is not known."""
    return "" if pd.isna(mag_class) else mag_class.translate(_GREEK)


def quantity(value: float) -> str:
    """Spell a value to three digits, with a power of ten if it is large."""
    if abs(value) < 1e5:
        return f"{float(f'{value:.3g}'):,g}"
    digits, power = f"{value:.2e}".split("e")
    return f"{digits}\N{MULTIPLICATION SIGN}10{str(int(power)).translate(_SUPERSCRIPTS)}"


def with_quantities(text: str) -> str:
    """Spell the numbers such as 1.19e+04 in a sentence as `quantity` does."""
    return re.sub(r"\d(\.\d+)?e\+\d+", lambda number: quantity(float(number[0])), text)


def caveats(flags: str) -> list[str]:
    """Return the meaning of each flag."""
    return [MEANINGS.get(flag, flag.replace("_", " ")) for flag in flags.split()]
