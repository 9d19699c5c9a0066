"""The quality flags of a stellar measurement, and what each flag means."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress

import numpy as np

from heliaster.spectra.diagnostics.residuals import Residuals

MEANINGS = {
    "low_snr": "The signal-to-noise ratio is below 10 per pixel.",
    "masked": "The spectrum covers too little of the model's wavelength range.",
    "low_resolution": "The spectrum's resolution is lower than the model was trained for.",
    "clipped": "The highest flux is cut off flat, as by saturation.",
    "composite": "The spectrum looks like the light of two stars.",
    "emission": "The hydrogen or calcium lines are in emission, or are filled in.",
    "broad_lines": "The lines are too broad: fast rotation, a close binary, or a lower resolution than stated.",
    "shallow_lines": "The lines are too shallow: veiling, scattered light, or a featureless companion.",
    "deep_lines": "The lines are too deep or sharp: oversubtracted sky, or a higher resolution than stated.",
    "poor_fit": "The model spectrum fits all or part of the spectrum much worse than it fits similar stars.",
    "outside_training": "The spectrum is unlike every training spectrum, or a label is outside the training range.",
    "thinly_covered": "Few training stars have such labels, so the values are biased towards common stars.",
    "hot_star": "Teff is above 11,500 K, where few stars were trained on. The star may be much hotter.",
    "cool_star": "The star is a dwarf below 3,200 K (M5 or later), for which the model cannot measure [Fe/H].",
    "horizontal_branch": "This may be a horizontal-branch or RR Lyrae star, whose log g would be measured too high.",
    "imprecise": "An error is above 8% in Teff, 0.5 dex in log g or 0.4 dex in [Fe/H].",
    "no_velocity": "No radial velocity within 1,500 km/s fits the spectrum.",
    "wrong_redshift": "The redshift in the file does not fit the spectrum, so the measured velocity was used.",
    "empty": "The spectrum has no usable flux in the model's wavelength range.",
    "unreadable": "The file could not be read. The full table of results gives the reason in its column problem.",
}
"""The meaning of each flag, in the order in which a row lists its flags."""

LOW_SNR = 10


@dataclass(frozen=True)
class Assessment:
    """The errors and quality flags of the labels that were predicted for a batch of spectra.

    Attributes
    ----------
    residuals : Residuals
        The comparison of each spectrum with the model spectrum at its labels.
    sigma : ndarray of shape (spectra, labels)
        The one-sigma errors of the standardised labels.
    correlations : ndarray of shape (spectra, pairs)
        The correlation of the errors for each pair of labels in `label_pairs`.
    flags : dict
        A boolean mask of shape (spectra,) for each flag that was checked.
    """

    residuals: Residuals
    sigma: np.ndarray
    correlations: np.ndarray
    flags: dict[str, np.ndarray]


def flags_as_text(flags: Mapping[str, np.ndarray]) -> np.ndarray:
    """Turn a boolean mask for each flag into one string for each spectrum, such as "low_snr emission"."""
    words = [word for word in MEANINGS if word in flags]
    rows = np.transpose(np.broadcast_arrays(*(flags[word] for word in words))).tolist()
    return np.array([" ".join(compress(words, row)) for row in rows], object)
