"""Convert between stellar labels in physical units and the standardised labels that the methods learn."""

from dataclasses import dataclass
from typing import Self

import numpy as np

UNITS = {"teff": "K", "logg": "dex", "feh": "dex", "mg_fe": "dex"}


@dataclass(frozen=True)
class LabelScale:
    """The standardisation of each label: (value - centre) / spread, after taking the logarithm if `logarithmic`.

    Each of the three arrays has shape (labels,).
    """

    logarithmic: np.ndarray
    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, logarithmic: np.ndarray) -> Self:
        """Return the scale that gives each column of `labels` a mean of 0 and a standard deviation of 1."""
        values = cls(logarithmic, np.zeros(1), np.ones(1)).standardise(labels)
        return cls(logarithmic, np.nanmean(values, axis=0), np.nanstd(values, axis=0))

    def standardise(self, labels: np.ndarray) -> np.ndarray:
        """Convert labels of shape (spectra, labels) from physical units to standardised values."""
        values = np.log(labels, where=self.logarithmic, out=labels.astype(float))
        return (values - self.centre) / self.spread

    def restore(self, standard: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Convert standardised labels and their errors to physical units, rounded far below their precision."""
        values = standard * self.spread + self.centre
        np.exp(values, where=self.logarithmic, out=values)
        errors = errors * self.spread * np.where(self.logarithmic, values, 1)
        # Round to about a ten-thousandth of the label's spread. Errors are rounded up, so that none is zero.
        typical = self.spread * np.exp(self.centre * self.logarithmic)
        steps = 10 ** (4 - np.round(np.log10(typical)))
        return np.round(values * steps) / steps, np.ceil(errors * steps) / steps
