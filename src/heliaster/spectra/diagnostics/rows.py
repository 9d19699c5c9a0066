"""Assemble the table of measured stars from the measurements and from each spectrum's header."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from heliaster.spectra.diagnostics.columns import Measurements, correlation_names
from heliaster.spectra.io.spectrum import Spectrum

COLUMNS = {
    "file": ("", "The spectrum's file, as given"),
    "obsid": ("", "The archive's id of the observation"),
    "ra": ("deg", "Right ascension"),
    "dec": ("deg", "Declination"),
    "mjd": ("d", "Modified Julian date of the observation, in UTC"),
    "rv": ("km/s", "Radial velocity, in the frame of the wavelengths"),
    "rv_err": ("km/s", "One-sigma error of rv"),
    "snr": ("", "Mean signal-to-noise ratio of a pixel"),
    "chi2": ("", "Reduced chi-squared against the model spectrum at the labels"),
    "good": ("", "True for a trustworthy row, which is one without flags"),
    "flags": ("", "Reasons for doubt; empty for a trustworthy row"),
    "rv_file": ("km/s", "The velocity that the file states"),
    "rv_source": ("", "'file' if the file's velocity agrees with rv, and otherwise 'measured'"),
    "problem": ("", "Why the file could not be read"),
}
"""The unit and the meaning of each column, apart from the model's labels."""


def catalogue_rows(
    spectra: Sequence[Spectrum], labels: Sequence[str], parts: Sequence[tuple[np.ndarray, Measurements]]
) -> pd.DataFrame:
    """Build the table of measured stars, with a row for each spectrum.

    Each item of `parts` holds the indices of some spectra and their measured columns. If a spectrum was measured
    twice, the later part wins. A spectrum that is in no part gets NaN, and the flag `unreadable` or `empty`.
    """
    label_columns = [name + ending for name in labels for ending in ("", "_err")]
    names = ["rv", "rv_err", *label_columns, "snr", "chi2", "flags", *correlation_names(labels), "rv_file"]
    measured: Measurements = {name: np.full(len(spectra), np.nan) for name in names}
    measured["flags"] = np.array([spectrum.flag or "empty" for spectrum in spectra], object)
    measured["rv_source"] = np.full(len(spectra), "", object)
    for indices, part in parts:
        for name, column in measured.items():
            column[indices] = part[name]
    _restore_velocities(spectra, measured)
    rows = pd.DataFrame(
        {
            "file": [_printable(spectrum.file) for spectrum in spectra],
            "obsid": pd.array([spectrum.obsid for spectrum in spectra], "Int64"),
            "ra": np.array([spectrum.ra for spectrum in spectra], float),
            "dec": np.array([spectrum.dec for spectrum in spectra], float),
            "mjd": np.array([spectrum.mjd for spectrum in spectra], float).round(5),
            **measured,
            "problem": [_printable(spectrum.problem) for spectrum in spectra],
        }
    )
    rows.insert(list(rows.columns).index("flags"), "good", measured["flags"] == "")
    return rows


def _restore_velocities(spectra: Sequence[Spectrum], measured: Measurements) -> None:
    """Set, in place, the velocity columns of the spectra that their archive had already shifted to the rest frame.

    Such a spectrum gets the velocity that the archive removed, or NaN if its file does not say. Our own measurement
    finds only what the archive's velocity missed, and is added only if that remainder is significant.
    """
    for row, spectrum in enumerate(spectra):
        if spectrum.removed_velocity is None:
            continue
        removed, removed_err = spectrum.removed_velocity
        is_shifted = measured["rv_source"][row] == "measured" and np.isfinite(measured["rv"][row])
        velocity = removed + (measured["rv"][row] if is_shifted else 0)
        is_known = np.isfinite(velocity)
        measured["rv"][row] = round(velocity, 2)
        measured["rv_err"][row] = (
            round(np.fmax(removed_err, measured["rv_err"][row]), 2) if is_known else np.nan
        )
        measured["rv_file"][row] = round(removed, 2)
        measured["rv_source"][row] = ("measured" if is_shifted else "file") if is_known else ""


def _printable(text: str) -> str:
    """Replace the bytes of a file name that are not valid UTF-8 with backslash escapes."""
    return text.encode(errors="backslashreplace").decode()
