"""Between labels in their own units and the standardised ones that methods work with."""

from dataclasses import dataclass
from typing import Self

import numpy as np

UNITS = {"teff": "K", "logg": "dex", "feh": "dex", "mg_fe": "dex"}


@dataclass(frozen=True)
class LabelScale:
    """For each label: whether its logarithm is taken, and then its mean and standard deviation."""

    logarithmic: np.ndarray
    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, logarithmic: np.ndarray) -> Self:
        values = cls(logarithmic, np.zeros(1), np.ones(1)).standardise(labels)
        return cls(logarithmic, np.nanmean(values, axis=0), np.nanstd(values, axis=0))

    def standardise(self, labels: np.ndarray) -> np.ndarray:
        return (np.log(labels, where=self.logarithmic, out=labels.astype(float)) - self.centre) / self.spread

    def restore(self, standard: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return labels and errors in their own units, rounded far below what any spectrum can tell."""
        values = standard * self.spread + self.centre
        np.exp(values, where=self.logarithmic, out=values)
        errors = errors * self.spread * np.where(self.logarithmic, values, 1)
        # Four or five digits of a label's spread.
        typical = self.spread * np.exp(self.centre * self.logarithmic)
        steps = 10 ** (4 - np.round(np.log10(typical)))
        return np.round(values * steps) / steps, np.ceil(errors * steps) / steps
