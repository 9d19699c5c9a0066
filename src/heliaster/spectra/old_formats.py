"""Open stellar models of file formats 1 and 2, so that they give the same labels as when they were saved.

Both formats use LAMOST's pixels from 3,750 to 6,860 A and the standard velocity templates, and neither stores that.
Format 1 also had simpler preprocessing, prediction and error estimates, which this module keeps.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from heliaster.core.model_file import ModelFile
from heliaster.spectra.diagnostics.checks import Checks
from heliaster.spectra.diagnostics.flags import Assessment
from heliaster.spectra.diagnostics.residuals import Residuals, block_misfit
from heliaster.spectra.diagnostics.uncertainty import label_pairs
from heliaster.spectra.io.grid import LAMOST, LAMOST_ARM_JOIN
from heliaster.spectra.io.spectrum import Spectrum
from heliaster.spectra.methods import METHODS, Method
from heliaster.spectra.methods.ensemble import RidgeAndNetworks
from heliaster.spectra.preprocessing.batch import Batch, Preparation
from heliaster.spectra.preprocessing.continuum import NormalisedFlux, normalise
from heliaster.spectra.preprocessing.pca import Pca
from heliaster.spectra.preprocessing.velocity import Templates, standard_templates, stated_velocities
from heliaster.spectra.preprocessing.wavelets import PAPER_RANGE
from heliaster.spectra.regression.emulator import Emulator
from heliaster.spectra.regression.neighbours import distance_to_nearest
from heliaster.spectra.stored_arrays import arrays_of

_LINE_WIDTHS = (3.0, 4.05)  # angstroms, in the blue arm and in the red
_VELOCITY_FLOOR = 2.7  # km/s
_FORMAT_1_SEARCH_PIXELS = 14  # the largest shift that the velocity search of format 1 tries
_RED_PIXELS = slice(1660, None)
_REGION_WIDTH, _NEIGHBOURS, _LEAST_COVERAGE = 0.4, 5, 0.7


def converted(stored: ModelFile) -> "tuple[Preparation, Method, Checks | Format1Checks]":
    """Return the preprocessing, the regression method and the checks of a model file of format 1 or 2."""
    arrays, standard = stored.arrays, standard_templates()
    grid = replace(LAMOST, fwhm=np.where(LAMOST.wavelength < LAMOST_ARM_JOIN, *_LINE_WIDTHS))
    templates = Templates(standard.values, replace(standard.window, grid=grid))
    learned = arrays_of(arrays, "method") | _missing_arrays(stored, templates.window.bands)
    method = METHODS.restore(ModelFile(stored.card, learned, stored.weights))
    if "basis.mean" in arrays:
        pca = Pca(arrays["basis.mean"], arrays["basis.shapes"], arrays["basis.spreads"])
        simple_checks = arrays_of(arrays, "domain") | arrays_of(arrays, "errors")
    else:
        # A model of format 1 may have been opened, and saved again in format 2.
        pca, simple_checks = Pca(**arrays_of(arrays, "pca")), arrays_of(arrays, "format1")
    if not simple_checks:
        return (
            Preparation(templates, pca, _VELOCITY_FLOOR),
            method,
            Checks.restore(arrays_of(arrays, "checks")),
        )
    if isinstance(method, RidgeAndNetworks):
        method = Format1Ensemble(**method.get_params())
        method.restore(learned, stored.weights)
    templates = replace(templates, rank=len(templates.values))
    return Format1Preparation(templates, pca, _VELOCITY_FLOOR), method, Format1Checks(**simple_checks)


def _missing_arrays(stored: ModelFile, bands: int) -> dict[str, np.ndarray]:
    """Return the arrays that a current model file stores and an old one lacks, with the values the old code assumed."""
    learned = arrays_of(stored.arrays, "method")
    if stored.card["method"] in ("paper", "svr"):
        pixels = LAMOST.pixels_between(*PAPER_RANGE)
        return {"pixels": np.array([pixels.start, pixels.stop])}
    if stored.card["method"] != "ensemble":
        return {}
    components = len(learned["mean"])
    missing = {
        "gap_weights": np.ones(bands, np.float32),
        "kernel_shares": np.array([0.35, 0.5]),
        "kernel_reach": np.array(np.inf),
        "triplet_probes": np.zeros((components + 1, 0), np.float32),
        "line_probes": np.zeros((components + 1, 0), np.float32),
    }
    if "metric" not in learned:
        missing["metric"] = np.eye(components, dtype=np.float32) / learned["scale"]
    return missing


class Format1Preparation(Preparation):
    """The preprocessing of format 1, which trusts the velocity in a spectrum's file and does not mask cosmic rays."""

    def at_rest(
        self, spectra: Sequence[Spectrum], velocities: np.ndarray | None
    ) -> tuple[np.ndarray, NormalisedFlux]:
        velocities_found = stated_velocities(spectra)
        if (unknown := np.isnan(velocities_found)).any():
            flux = normalise(
                list(compress(spectra, unknown)), np.zeros(unknown.sum()), self.window, despike=False
            )
            beyond_reach = self.templates.reach - _FORMAT_1_SEARCH_PIXELS
            curves = self.templates.correlations(flux)[:, beyond_reach:-beyond_reach]
            velocities_found[unknown] = self.templates.peak_velocities(curves)
        return velocities_found, normalise(spectra, velocities_found, self.window, despike=False)


class Format1Ensemble(RidgeAndNetworks):
    """The method "ensemble" of format 1.

    Of the observing conditions, its networks are told only the noise in LAMOST's two arms. Kernel ridge has the same
    weight for every spectrum.
    """

    def _inputs(self, batch: Batch) -> np.ndarray:
        noise = np.column_stack([batch.flux.noise(), batch.flux.noise(_RED_PIXELS)])
        return np.hstack([3 * self._points(batch), (np.log(noise) + 3.5) / 1.5])

    def _mixing_weights(self, batch: Batch, by_networks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.full((len(batch), 1), 0.5), np.full((len(batch), 1), 0.4)

    def _kernel_points(self, batch: Batch) -> np.ndarray:
        return self._points(batch)


@dataclass(frozen=True)
class Format1Checks:
    """The errors and flags of format 1.

    A label's variance is the sum of a floor, a term in the noise, and a term in the distance to the nearest training
    spectrum. The size of each term varies smoothly between regions of label space.

    Attributes
    ----------
    coefficients, labels : ndarray
        The PCA coefficients and the standardised labels of the training spectra.
    limits : ndarray of shape (3,)
        The flags' thresholds for the misfit, the distance in PCA coefficients and the distance in labels.
    regions : ndarray of shape (regions, labels)
        The centres of the regions.
    log_sizes : ndarray of shape (labels, regions, 3)
        The logarithm of the size of each term in each region.
    """

    coefficients: np.ndarray
    labels: np.ndarray
    limits: np.ndarray
    regions: np.ndarray
    log_sizes: np.ndarray

    @cached_property
    def emulator(self) -> Emulator:
        """The emulator of model spectra. Format 1 stores none, so it is fitted to the stored training spectra."""
        return Emulator.fit(self.labels.astype(float), self.coefficients, np.ones(len(self.labels)))

    def assess(self, batch: Batch, predicted: np.ndarray) -> Assessment:
        """Return the errors and flags of the `predicted` standardised labels, which have shape (spectra, labels)."""
        flux, pca = batch.flux, batch.pca
        distance = distance_to_nearest(batch.coefficients, self.coefficients)
        distance = distance / pca.line_strength(batch.coefficients)
        squared = ((predicted[:, None] - self.regions) ** 2).sum(axis=2)
        closeness = np.exp((squared.min(axis=1, keepdims=True) - squared) / (2 * _REGION_WIDTH**2))
        sizes = np.exp((closeness / closeness.sum(axis=1, keepdims=True)) @ self.log_sizes)
        terms = np.column_stack([np.ones(len(batch)), flux.noise() / 0.03, distance / 0.15]) ** 2

        most_misfit, most_distance, most_label_distance = self.limits
        misfit = block_misfit(
            flux.ivar * (flux.values - pca.inverse_transform(batch.coefficients)), flux.ivar
        )
        beyond = ((predicted < self.labels.min(axis=0)) | (predicted > self.labels.max(axis=0))).any(axis=1)
        label_distance = distance_to_nearest(predicted.astype(np.float32), self.labels, rank=_NEIGHBOURS)
        flags = {
            "masked": batch.coverage < _LEAST_COVERAGE,
            "low_resolution": batch.blur > 0.5,
            "poor_fit": misfit > most_misfit,
            "outside_training": (distance > most_distance) | beyond,
            "thinly_covered": label_distance > most_label_distance,
        }
        unknown = np.full((len(batch), len(label_pairs(predicted.shape[1]))), np.nan)
        residuals = Residuals.of(batch, predicted, self.emulator)
        # Format 1 neither corrects a velocity nor flags one.
        residuals = replace(residuals, shift=np.zeros(len(batch)), explained=np.ones(len(batch)))
        return Assessment(residuals, np.sqrt((sizes * terms).sum(axis=2)).T, unknown, flags)
