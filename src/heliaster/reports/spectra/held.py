"""Which spectra a page holds, and their pixels in a form that is small enough to embed."""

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
"""Of all the spectra together. A pixel takes at most 8 bytes of the page, and usually 3."""
_STEPS_PER_CONTINUUM = 1000
_MASKED = np.iinfo(np.int16).min


class Reader(Protocol):
    """Reads again the spectra that were measured: `read_spectra`, with its sources and options filled in."""

    def __call__(self, *, files: Collection[str]) -> list[Spectrum]:
        """Return the spectra whose `file` is among `files`."""


def by_interest(rows: pd.DataFrame, chosen: pd.Index, misfit: pd.Series) -> pd.Index:
    """Order the rows: the chosen ones, the flagged ones, and then the others, by falling `misfit`.

    The flagged rows take turns by their flags, so that a common flag does not crowd out a rare one.
    """
    worst_first = rows.loc[misfit.sort_values(ascending=False, kind="stable").index, ["flags", "good"]]
    flags = worst_first["flags"][~worst_first["good"]]
    turns = flags.groupby(flags).cumcount().sort_values(kind="stable")
    return chosen.append([turns.index, worst_first.index]).unique()


def held_spectra(files: pd.Series, wanted: pd.Index, model: StellarModel, read: Reader) -> dict[str, Any]:
    """Return the data, errors and model spectra of as many of the first `wanted` rows as a page may hold.

    Parameters
    ----------
    files : the `file` of every row, in the order in which they were measured.

    Returns
    -------
    A mapping for `browser.js`. Its `pixels` maps the index label of each held row to the output of `_packed`.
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
    """Read some rows again. Rows of one table may share a name, and are then told apart by their order."""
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
    """Return values as 16-bit steps, each less the one before, deflated and in base64.

    The differences are small, so they compress well. They wrap around on overflow, and so does their sum.
    """
    steps = np.round(values.ravel() * _STEPS_PER_CONTINUUM).clip(_MASKED + 1, -_MASKED - 1)
    whole_steps = np.nan_to_num(steps, nan=_MASKED).astype("<i2")
    differences = np.diff(whole_steps, prepend=np.int16(0))
    return base64.b64encode(zlib.compress(differences.tobytes(), level=1)).decode()
