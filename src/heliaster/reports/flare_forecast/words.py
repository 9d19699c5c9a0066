"""Format probabilities, times, sunspot classes and keyword values for the flare pages."""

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
    """Return the CSS class of a region's colour, from "risk-0" to "risk-3", for its flare probability."""
    return f"risk-{0 if pd.isna(probability) else bisect(RISK_STEPS, round(probability, 2))}"


def likelihood(probability: float) -> str:
    """Put a probability into words, such as "unlikely"."""
    return next((words for bound, words in _LIKELIHOODS.items() if probability < bound), "very likely")


def moment(time: datetime, year: bool = False) -> str:
    """Format a time, such as "8 May 10:00", or "8 May 2024 10:00" if `year` is true."""
    return f"{time.day} {time:%b %Y %H:%M}" if year else f"{time.day} {time:%b %H:%M}"


def day(time: pd.Timestamp) -> str:
    """Format a date, such as "8 May"."""
    return f"{time.day} {time:%b}"


def age(time: pd.Timedelta) -> str:
    """Format a duration in minutes, hours or days, such as "5 hours"."""
    minutes = time / pd.Timedelta(minutes=1)
    if minutes < 120:
        return f"{minutes:.0f} min"
    return f"{minutes / 60:.0f} hours" if minutes < 48 * 60 else f"{time.days:,} days"


def mcintosh(spot_class: str) -> str:
    """Format a McIntosh sunspot class, such as "Fkc". A missing class gives ""."""
    return "" if pd.isna(spot_class) else spot_class.capitalize()


def magnetic(mag_class: str) -> str:
    """Format a Mount Wilson magnetic class in Greek letters. A missing class gives ""."""
    return "" if pd.isna(mag_class) else mag_class.translate(_GREEK)


def quantity(value: float) -> str:
    """Format a number to three significant digits, with a power of ten from 100,000 up."""
    if abs(value) < 1e5:
        return f"{float(f'{value:.3g}'):,g}"
    digits, power = f"{value:.2e}".split("e")
    return f"{digits}\N{MULTIPLICATION SIGN}10{str(int(power)).translate(_SUPERSCRIPTS)}"


def with_quantities(text: str) -> str:
    """Reformat each number such as 1.19e+04 in `text` with `quantity`."""
    return re.sub(r"\d(\.\d+)?e\+\d+", lambda number: quantity(float(number[0])), text)


def caveats(flags: str) -> list[str]:
    """Return a sentence that explains each flag in a string of flags separated by spaces."""
    return [MEANINGS.get(flag, flag.replace("_", " ")) for flag in flags.split()]
