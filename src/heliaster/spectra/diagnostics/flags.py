"""What is said of each answer, and the words for the reasons not to trust it."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress

import numpy as np

from heliaster.spectra.diagnostics.residuals import Residuals

MEANINGS = {
    "low_snr": "S/N below 10",
    "masked": "too little of the model's range is there",
    "low_resolution": "the stated resolution is lower than the model was trained for",
    "clipped": "the flux is cut off flat at its top",
    "composite": "the light of two stars, by the look of it",
    "emission": "emission in the hydrogen or calcium lines",
    "broad_lines": "lines too broad: fast rotation, a close pair, or a lower resolution than stated",
    "shallow_lines": "lines too shallow: veiling, scattered light, or a featureless companion",
    "deep_lines": "lines too deep or sharp: too much sky taken off, or a higher resolution than stated",
    "poor_fit": "the model spectrum fits much worse than it does for like stars, in all of the spectrum or in a part",
    "outside_training": "unlike every training spectrum, or with a label beyond their range",
    "thinly_covered": "few training stars have such labels, so the values are drawn towards common ones",
    "hot_star": "above 11,500 K, where the lines say little and few stars are labelled",
    "cool_star": "a dwarf below 3,200 K (M5 or later), for which the model knows no [Fe/H]",
    "horizontal_branch": "perhaps a horizontal-branch or RR Lyrae star, whose log g reads too high",
    "imprecise": "an error is above 8% in Teff, 0.5 in log g or 0.4 in [Fe/H]",
    "no_velocity": "no velocity within 1,500 km/s fits",
    "wrong_redshift": "the file's redshift does not fit, so the measured velocity was used",
    "empty": "no usable flux in the model's range",
    "unreadable": "the file could not be read",
}
LOW_SNR = 10


@dataclass(frozen=True)
class Assessment:
    """On a batch's labels.

    Attributes
    ----------
    sigma : (spectra, labels) standardised errors.
    correlations : (spectra, pairs) of the errors, for `label_pairs`.
    flags : a mask (spectra,) for each word of `MEANINGS` that was checked.
    """

    residuals: Residuals
    sigma: np.ndarray
    correlations: np.ndarray
    flags: dict[str, np.ndarray]


def flags_as_text(flags: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return each spectrum's flags as words separated by spaces."""
    words = [word for word in MEANINGS if word in flags]
    rows = np.transpose(np.broadcast_arrays(*(flags[word] for word in words))).tolist()
    return np.array([" ".join(compress(words, row)) for row in rows], object)
