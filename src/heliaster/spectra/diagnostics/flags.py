"""Reasons not to trust a row, judged from the flux alone against what the training spectra were like."""

from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np

from heliaster.spectra.preprocessing.batch import Batch, signal_to_noise
from heliaster.spectra.regression.neighbours import distance_to_nearest

MEANINGS = {
    "low_snr": "S/N below 10 in the g band",
    "masked": "over 30% of the pixels are masked or missing",
    "poor_fit": "has features that no training star has, as quasars and galaxies do",
    "outside_training": "unlike every training spectrum, or with a label beyond their range",
    "thinly_covered": "few training stars have such labels, so the values are drawn towards common ones",
    "empty": "no usable flux between 3,750 and 6,860 A",
    "unreadable": "the file could not be read",
    "medium_resolution": "a medium-resolution file, which is not measured",
}
LOW_SNR = 10
_MOST_MASKED = 0.3
_LEAST_MISFIT = 3.0
_NEIGHBOURS = 5


@dataclass(frozen=True)
class Diagnosis:
    """Measures of each spectrum that need no labels, each (spectra,).

    Attributes
    ----------
    noise : the error of a blue pixel, as a share of the continuum.
    masked : the share of pixels.
    misfit : reduced chi-squared of the PCA fit.
    distance : to the nearest training spectrum, as a share of the spectrum's own line strength.
    """

    snr: np.ndarray
    noise: np.ndarray
    masked: np.ndarray
    misfit: np.ndarray
    distance: np.ndarray

    @classmethod
    def of(cls, batch: Batch, references: np.ndarray, stars: np.ndarray | None = None) -> Self:
        """Compare with training coefficients. `stars` is for the training batch itself."""
        pca, coefficients = batch.pca, batch.coefficients
        mean_part = pca.components @ pca.mean
        outside_pca = max(0, pca.mean @ pca.mean - mean_part @ mean_part)
        strength = np.sqrt(((coefficients + mean_part) ** 2).sum(axis=1) + outside_pca + 1e-6)
        return cls(
            np.array([signal_to_noise(spectrum) for spectrum in batch.spectra]),
            batch.flux.noise()[:, 0],
            (batch.flux.ivar == 0).mean(axis=1),
            pca.misfit(batch.flux, coefficients),
            distance_to_nearest(coefficients, references, stars=stars) / strength,
        )


@dataclass(frozen=True)
class Domain:
    """Where the training spectra lie.

    Attributes
    ----------
    coefficients, labels : of the training spectra; the labels standardised.
    limits : the largest usual misfit, distance in coefficients and distance in labels.
    """

    coefficients: np.ndarray
    labels: np.ndarray
    limits: np.ndarray

    @classmethod
    def of(cls, batch: Batch, targets: np.ndarray, stars: np.ndarray, diagnosis: Diagnosis) -> Self:
        labels = targets.astype(np.float32)
        isolation = distance_to_nearest(labels, labels, rank=_NEIGHBOURS, stars=stars)
        limits = [
            max(_LEAST_MISFIT, np.quantile(diagnosis.misfit, 0.99)),
            np.quantile(diagnosis.distance, 0.99),
            np.quantile(isolation, 0.95),
        ]
        return cls(batch.coefficients, labels, np.array(limits))

    def flags(self, diagnosis: Diagnosis, predicted: np.ndarray) -> list[str]:
        """Return each spectrum's flags, separated by spaces. `predicted` holds standardised labels."""
        misfit, distance, isolation = self.limits
        beyond = ((predicted < self.labels.min(axis=0)) | (predicted > self.labels.max(axis=0))).any(axis=1)
        gap = distance_to_nearest(predicted.astype(np.float32), self.labels, rank=_NEIGHBOURS)
        raised = {
            "low_snr": diagnosis.snr < LOW_SNR,
            "masked": diagnosis.masked > _MOST_MASKED,
            "poor_fit": diagnosis.misfit > misfit,
            "outside_training": (diagnosis.distance > distance) | beyond,
            "thinly_covered": gap > isolation,
        }
        return [" ".join(compress(raised, row)) for row in np.transpose(list(raised.values())).tolist()]
