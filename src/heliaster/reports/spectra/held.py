"""Choose the spectra to embed in a report, and compress their pixels."""

import base64
import warnings
import zlib
from collections import defaultdict
from collections.abc import Collection, Hashable
from typing import Any, Protocol

import numpy as np
import pandas as pd

from heliaster.errors import DataWarning
from heliaster.spectra import Spectrum, StellarModel

MOST_SPECTRA = 300
_MOST_PIXELS = 1_200_000
"""The limit on the pixels of all embedded spectra together. A pixel adds about 3 bytes to the page, at most 8."""
_STEPS_PER_CONTINUUM = 1000
_MASKED = np.iinfo(np.int16).min


class Reader(Protocol):
    """A function that reads the measured spectra again: `read_spectra` with its sources and options filled in."""

    def __call__(self, *, files: Collection[str]) -> list[Spectrum]:
        """Return the spectra whose `file` is among `files`."""


def by_interest(rows: pd.DataFrame, chosen: pd.Index, misfit: pd.Series) -> pd.Index:
    """Return the row labels in the order in which their spectra are embedded: chosen, flagged, and then all
    others.

    Within each group, the largest `misfit` comes first. The flagged rows alternate between the different
    flags, so that a common flag does not crowd out a rare flag.
    """
    worst_first = rows.loc[misfit.sort_values(ascending=False, kind="stable").index, ["flags", "good"]]
    flags = worst_first["flags"][~worst_first["good"]]
    turns = flags.groupby(flags).cumcount().sort_values(kind="stable")
    return chosen.append([turns.index, worst_first.index]).unique()


def held_spectra(files: pd.Series, wanted: pd.Index, model: StellarModel, read: Reader) -> dict[str, Any]:
    """Return the flux, errors and model spectra to embed in a page, for as many `wanted` rows as fit.

    Parameters
    ----------
    files : Series
        The column `file` of all measured rows, in the order in which they were measured.
    wanted : Index
        The labels of the rows to embed, most important first.
    model : StellarModel
        The model that computes the model spectra.
    read : Reader
        A function that reads the spectra again.

    Returns
    -------
    dict
        The data for `browser.js`. Its `pixels` maps each embedded row's label to the output of `_packed`.
    """
    held = wanted[: min(MOST_SPECTRA, max(_MOST_PIXELS // len(model.window), 1))]
    spectra = _spectra_of(held, files, read)
    fits = model.model_spectra(list(spectra.values()))
    pixels = np.stack([fits.flux, fits.flux_err, fits.model], axis=1)
    return {
        "wavelength": fits.wavelength.round(3).tolist(),
        "stepsPerContinuum": _STEPS_PER_CONTINUUM,
        "pixels": {str(key): _packed(values) for key, values in zip(spectra, pixels, strict=True)},
    }


def _spectra_of(keys: pd.Index, files: pd.Series, read: Reader) -> dict[Hashable, Spectrum]:
    """Read the spectra of the rows `keys` again. Spectra with the same `file` are told apart by their order."""
    by_file = defaultdict(list)
    # The first reading has given these warnings already.
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        for spectrum in read(files=set(files.loc[keys])):
            by_file[spectrum.file].append(spectrum)
    place_among_namesakes = files.groupby(files).cumcount()
    return {
        key: by_file[files[key]][place]
        for key, place in place_among_namesakes.loc[keys].items()
        if place < len(by_file[files[key]])
    }


def _packed(values: np.ndarray) -> str:
    """Compress normalised fluxes to base64 text, in steps of 0.001 of the continuum.

    The values become 16-bit integers, and the differences between neighbours are deflated, because small
    differences compress well. A difference may overflow, but the browser's running sum overflows in the
    same way and restores the value.
    """
    steps = np.round(values.ravel() * _STEPS_PER_CONTINUUM).clip(_MASKED + 1, -_MASKED - 1)
    whole_steps = np.nan_to_num(steps, nan=_MASKED).astype("<i2")
    differences = np.diff(whole_steps, prepend=np.int16(0))
    return base64.b64encode(zlib.compress(differences.tobytes(), level=1)).decode()
