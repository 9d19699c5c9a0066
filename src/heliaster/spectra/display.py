"""The symbols, units and number formats of stellar labels, shared by the terminal, the plots and the pages."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from heliaster.spectra.preprocessing.label_scale import UNITS

SYMBOLS = {"teff": "Teff", "logg": "log g", "feh": "[Fe/H]", "mg_fe": "[Mg/Fe]", "rv": "RV", "snr": "S/N"}
FORMATS = {
    **dict.fromkeys(("teff", "teff_err", "rv", "snr"), ".0f"),
    **dict.fromkeys(("logg", "logg_err", "feh", "feh_err", "mg_fe", "mg_fe_err"), ".2f"),
    "chi2": ".1f",
    **dict.fromkeys(("within_1sigma", "flagged"), ".0%"),
}
WAVELENGTH_TITLE = "Rest wavelength in vacuum (\N{LATIN CAPITAL LETTER A WITH RING ABOVE})"
MARKED_LINES = {
    "Ca H and K": (3934.8, 3969.6),
    "H-beta": (4862.7,),
    "Mg b": (5168.8, 5174.1, 5185.0),
    "Na D": (5891.6, 5897.6),
    "H-alpha": (6564.6,),
    "Ca triplet": (8500.4, 8544.4, 8664.5),
}
"""The lines that are marked on a spectrum, in angstroms and in vacuum."""


class Comparison(NamedTuple):
    """The known and the measured values of one label, for the spectra that have both.

    Attributes
    ----------
    known, measured, error : Series
        A value for each spectrum. The error is the measured value minus the known value.
    counts, edges : ndarray
        The histogram of the errors, with shapes (bins,) and (bins + 1,).
    """

    known: pd.Series
    measured: pd.Series
    error: pd.Series
    counts: np.ndarray
    edges: np.ndarray


def comparison(rows: pd.DataFrame, label: str) -> Comparison:
    """Compare the measured values in the column `label` with the known values in the column `<label>_true`."""
    both = rows[[f"{label}_true", label]].dropna()
    known, measured = both[f"{label}_true"], both[label]
    error = measured - known
    counts, edges = np.histogram(error, bins=min(60, 5 + len(error) // 5))
    return Comparison(known, measured, error, counts, edges)


def symbol(label: str) -> str:
    """Return the usual symbol of a label, such as "[Fe/H]". A user's own label keeps its name."""
    return SYMBOLS.get(label, label)


def unit(label: str) -> str:
    """Return the unit of a label or of `rv`, or "" if it is not known."""
    return "km/s" if label == "rv" else UNITS.get(label, "")


def with_unit(text: str, label: str) -> str:
    """Append the unit of `label` to a heading, as in "Bias (K)". A label with no known unit adds nothing."""
    return f"{text} ({unit(label)})" if unit(label) else text


def title(label: str) -> str:
    """Return a label's symbol with its unit.

    >>> title("teff"), title("age")
    ('Teff (K)', 'age')
    """
    return with_unit(symbol(label), label)


def label_format(label: str) -> str:
    """Return the format specification, such as ".2f", for printing a label and its error."""
    return FORMATS.get(label, ".4g")


def with_error(row: pd.Series, label: str) -> str:
    """Format one label of a catalogue row with its error and unit, such as "Teff 5772 ± 60 K"."""
    style = label_format(label)
    value, error = row[label], row[f"{label}_err"]
    if pd.isna(value):
        return f"{symbol(label)} not known"
    return f"{symbol(label)} {value:{style}} \N{PLUS-MINUS SIGN} {error:{style}} {unit(label)}".strip()


def brief(rows: pd.DataFrame, labels: Sequence[str]) -> pd.DataFrame:
    """Select the few catalogue columns that the terminal prints, and drop the folders from the file names."""
    values = [name + suffix for name in labels for suffix in ("", "_err")]
    names = rows["file"].str.replace(r"^.*[/\\]", "", regex=True)
    return rows[["file", *values, "rv", "snr", "chi2", "flags"]].assign(file=names)
