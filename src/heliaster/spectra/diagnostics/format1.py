"""The errors and flags of models in format 1, which carry no networks for them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heliaster.spectra.diagnostics.flags import Verdict
from heliaster.spectra.diagnostics.residuals import Residuals, block_misfit
from heliaster.spectra.diagnostics.uncertainty import label_pairs
from heliaster.spectra.preprocessing.batch import Batch
from heliaster.spectra.regression.emulator import Emulator
from heliaster.spectra.regression.neighbours import distance_to_nearest

_REGION_WIDTH, _NEIGHBOURS, _LEAST_COVERAGE = 0.4, 5, 0.7


@dataclass(frozen=True)
class Format1Checks:
    """Variance = a floor + a term in the noise + a term in the distance from training, each by kind of star.

    Attributes
    ----------
    coefficients, labels : of the training spectra; the labels standardised.
    limits : the largest usual misfit, distance in coefficients and distance in labels.
    regions, log_sizes : (regions, labels) centres, and (labels, regions, 3) sizes of the three terms there.
    """

    coefficients: np.ndarray
    labels: np.ndarray
    limits: np.ndarray
    regions: np.ndarray
    log_sizes: np.ndarray

    def dump(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def emulator(self) -> Emulator:
        """The file holds all that is needed to make model spectra."""
        return Emulator.fit(self.labels.astype(float), self.coefficients, np.ones(len(self.labels)))

    def judge(self, batch: Batch, predicted: np.ndarray) -> Verdict:
        flux, pca = batch.flux, batch.pca
        distance = distance_to_nearest(batch.coefficients, self.coefficients) / pca.line_strength(
            batch.coefficients
        )
        squared = ((predicted[:, None] - self.regions) ** 2).sum(axis=2)
        closeness = np.exp((squared.min(axis=1, keepdims=True) - squared) / (2 * _REGION_WIDTH**2))
        sizes = np.exp((closeness / closeness.sum(axis=1, keepdims=True)) @ self.log_sizes)
        terms = np.column_stack([np.ones(len(batch)), flux.noise()[:, 0] / 0.03, distance / 0.15]) ** 2

        most_misfit, most_distance, most_gap = self.limits
        misfit = block_misfit(
            flux.ivar * (flux.values - pca.inverse_transform(batch.coefficients)), flux.ivar
        )
        beyond = ((predicted < self.labels.min(axis=0)) | (predicted > self.labels.max(axis=0))).any(axis=1)
        gap = distance_to_nearest(predicted.astype(np.float32), self.labels, rank=_NEIGHBOURS)
        flags = {
            "masked": batch.coverage.mean(axis=1) < _LEAST_COVERAGE,
            "low_resolution": batch.blur > 0.5,
            "poor_fit": misfit > most_misfit,
            "outside_training": (distance > most_distance) | beyond,
            "thinly_covered": gap > most_gap,
        }
        unknown = np.full((len(batch), len(label_pairs(predicted.shape[1]))), np.nan)
        residuals = Residuals.of(batch, predicted, self.emulator)
        return Verdict(residuals, np.sqrt((sizes * terms).sum(axis=2)).T, unknown, flags)
