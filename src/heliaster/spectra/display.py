"""Catalogue rows as people read them, on a terminal, a page or a plot."""

from collections.abc import Sequence

import pandas as pd

SYMBOLS = {"teff": "Teff (K)", "logg": "log g", "feh": "[Fe/H]"}
FORMATS = {
    **dict.fromkeys(("teff", "teff_err", "rv", "snr"), ".0f"),
    **dict.fromkeys(("logg", "logg_err", "feh", "feh_err"), ".2f"),
    **dict.fromkeys(("within_1sigma", "flagged"), ".0%"),
}


def brief(rows: pd.DataFrame, labels: Sequence[str]) -> pd.DataFrame:
    """Return the columns that fit across a screen, with file names but not their folders."""
    values = [name + suffix for name in labels for suffix in ("", "_err")]
    names = rows["file"].str.replace(r"^.*[/\\]", "", regex=True)
    return rows[["file", *values, "rv", "snr", "flags"]].assign(file=names)


def with_error(row: pd.Series, label: str) -> str:
    """Spell one label with its error."""
    style = FORMATS.get(label, ".3g")
    return (
        f"{SYMBOLS.get(label, label)} {row[label]:{style}} \N{PLUS-MINUS SIGN} {row[label + '_err']:{style}}"
    )
