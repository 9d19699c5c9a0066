"""Measure [Mg/Fe] from the residual between a spectrum and the model spectrum at its Teff, log g and [Fe/H].

Only a few hundred stars of one library have a known [Mg/Fe], which is too few to train the networks. So [Mg/Fe] is
measured after the other labels, by Gaussian-process regression:

1. The instrument's mean residual is subtracted, so that what is learned from the library applies to LAMOST too.
2. The residual is fitted with a few dozen patterns of narrow lines, which include a synthetic model's response to
   magnesium. The fit is weighted by inverse variance, and a prior draws a noisy residual towards zero.
3. The kernel is the sum of three terms: on the labels, on the pattern of the lines, and on matched filters for
   single elements.
"""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from heliaster.kernel_ridge import Kernel
from heliaster.spectra.diagnostics.residuals import Residuals
from heliaster.spectra.diagnostics.uncertainty import ONE_SIGMA
from heliaster.spectra.preprocessing.batch import Batch
from heliaster.spectra.preprocessing.continuum import NormalisedFlux, blurred
from heliaster.spectra.preprocessing.pca import Pca
from heliaster.spectra.preprocessing.window import Window
from heliaster.spectra.stored_arrays import arrays_of, with_prefixes

_BLUE_END, _PIXELS = 3810, 1792  # to 5,760 A, where LAMOST's blue arm ends
_PATTERNS_FROM, _MG_B = 4000, (5162, 5192)
_BROAD_PIXELS, _PATTERNS, _NUISANCES = 20, 30, 15
_LABEL_CENTRE, _LABEL_SCALE = np.array([np.log(5400), 3.5, -0.4]), np.array([0.13, 1.1, 0.7])
# The variances of the kernel's three terms and of a published value, in dex squared, and the terms' widths.
_LABEL_VARIANCE, _LINE_VARIANCE, _FILTER_VARIANCE, _PUBLISHED_VARIANCE = 0.008, 0.5, 0.0002, 0.0015
_LABEL_WIDTH, _LINE_DECAY, _STRENGTH_WEIGHT = 0.6, 0.3, 0.3
_LONGEST_FILTER, _OUTLIER = 1.5, 0.12
_SCATTER_ABOUT_TREND = 0.1  # dex: the scatter of [Mg/Fe] about its trend with the three labels
_NOISE_SCALE, _LEAST_INFORMATION = 2.0, 0.15
_COOLEST_GIANT, _COOLEST_DWARF, _HOTTEST = 3900, 4200, 6800


class FittedSpectra(NamedTuple):
    """A batch of spectra, their Teff, log g and [Fe/H] with shape (spectra, 3), and their model spectra."""

    batch: Batch
    labels: np.ndarray
    fit: Residuals


@dataclass(frozen=True)
class MagnesiumFeatures:
    """Computes the features of a spectrum from which the Gaussian process predicts [Mg/Fe].

    Attributes
    ----------
    patterns : ndarray of shape (patterns, pixels)
        The orthonormal patterns of lines with which a residual is fitted.
    spreads : ndarray of shape (patterns,)
        The scatter of each pattern's coefficient among stars of the same labels.
    bridges : ndarray of shape (2, 3, patterns)
        The mean residual of LAMOST and of other instruments, as a linear function of 1, log Teff and log g.
    filters : ndarray of shape (patterns, elements)
        The matched filters for the spectrum's response to magnesium and to other elements.
    response : ndarray of shape (pixels,)
        The change of the flux for one dex of magnesium, divided by the typical depth of the lines.
    """

    patterns: np.ndarray
    spreads: np.ndarray
    bridges: np.ndarray
    filters: np.ndarray
    response: np.ndarray

    @classmethod
    def learn(cls, stars: FittedSpectra, responses: np.ndarray) -> Self:
        """Learn the features from high-S/N spectra of LAMOST and of other instruments. No known [Mg/Fe] is needed.

        `responses`, of shape (elements, pixels), is the change of the flux for one dex of each element. Magnesium
        comes first.
        """
        from sklearn.utils.extmath import randomized_svd

        # The basis spans the main patterns of the observed lines, and the synthetic responses.
        window = stars.batch.window
        pixels = _blue_pixels(window)
        responses = _without_broad_shapes(responses[:, pixels])
        lines = _without_broad_shapes(stars.batch.flux.values[:, pixels]) * (
            window.wavelength[pixels] > _PATTERNS_FROM
        )
        unit_lines = lines / np.linalg.norm(lines, axis=1, keepdims=True)
        main_patterns = randomized_svd(unit_lines, _PATTERNS, random_state=0)[2]
        basis = np.linalg.qr(np.vstack([main_patterns, responses]).T)[0].T

        # Fit each instrument's mean residual.
        strength = _line_strength(stars)
        coefficients = _residuals(stars, strength).values @ basis.T
        terms = _offset_terms(stars.labels)
        other = stars.batch.other_instrument > 0
        offsets = np.array(
            [np.linalg.lstsq(terms[group], coefficients[group])[0] for group in (~other, other)]
        )

        # Rotate the basis to the principal axes of what remains of the library's residuals.
        departures = _with_outliers_shortened(coefficients[other] - terms[other] @ offsets[1])
        _, spreads, rotation = np.linalg.svd(departures / len(departures) ** 0.5, full_matrices=False)
        patterns = rotation @ basis

        # A matched filter discounts the directions in which stars of the same labels differ most.
        filters = patterns @ responses.T / np.maximum(spreads / spreads[_NUISANCES], 1)[:, None] ** 2
        filters /= np.linalg.norm(responses, axis=1)
        filters /= np.median(np.linalg.norm(departures @ rotation.T @ filters, axis=1))
        parts = patterns, spreads, offsets @ rotation.T, filters, responses[0] / np.median(strength)
        return cls(*(np.ascontiguousarray(part, np.float32) for part in parts))

    def __call__(self, stars: FittedSpectra) -> tuple[np.ndarray, np.ndarray]:
        """Return each spectrum's features, of shape (spectra, features), and its information on [Mg/Fe].

        The features are the three scaled labels, the outputs of the matched filters, and the pattern of the lines.
        The information runs from 0 to 1. It is the fraction of a true departure from the trend of [Mg/Fe] that would
        show through the spectrum's noise.
        """
        pca = stars.batch.pca
        pixels = _blue_pixels(stars.batch.window)
        strength = _line_strength(stars)
        residuals = _residuals(stars, strength)
        terms = _offset_terms(stars.labels)
        instrument_offset = np.where(
            stars.batch.other_instrument[:, None] > 0, terms @ self.bridges[1], terms @ self.bridges[0]
        )
        residuals.values[:] -= instrument_offset @ self.patterns
        departures = self._pattern_fit.transform(residuals)
        model = (
            stars.fit.expected @ (pca.components[:, pixels] @ self.patterns.T)
            + self.patterns @ pca.mean[pixels]
        )
        lines = model + strength * departures
        length = np.linalg.norm(lines, axis=1, keepdims=True)
        filtered = departures @ self.filters
        filtered /= np.maximum(np.linalg.norm(filtered, axis=1, keepdims=True) / _LONGEST_FILTER, 1)
        points = np.hstack(
            [_scaled_labels(stars.labels), filtered, lines / length, _STRENGTH_WEIGHT * np.log(length)]
        )
        signal = (_SCATTER_ABOUT_TREND / _NOISE_SCALE) ** 2 * (residuals.ivar @ self.response**2)
        return points, signal / (1 + signal)

    @cached_property
    def _pattern_fit(self) -> Pca:
        return Pca(np.zeros(_PIXELS, np.float32), self.patterns, self.spreads)


@dataclass(frozen=True)
class Magnesium:
    """The Gaussian-process regression that measures [Mg/Fe].

    Attributes
    ----------
    features : MagnesiumFeatures
        Computes the features of a spectrum.
    points, known, variances : ndarray
        For each training star: its features, its published [Mg/Fe], and the variance of that value.
    error_scale : float
        The factor that puts 68% of the training stars within their errors in leave-one-out cross-validation.
    """

    features: MagnesiumFeatures
    points: np.ndarray
    known: np.ndarray
    variances: np.ndarray
    error_scale: np.ndarray

    @classmethod
    def learn(cls, features: MagnesiumFeatures, points: np.ndarray, known: np.ndarray) -> Self:
        """Fit to the features `points` of stars with a `known` [Mg/Fe]. Outlying values get a larger variance."""
        published = np.full(len(known), _PUBLISHED_VARIANCE)
        first = cls(features, points, known, published, np.array(1.0))
        excess = ((first._leave_one_out()[0] - known) ** 2 - _OUTLIER**2).clip(min=0)
        second = cls(features, points, known, published + excess, np.array(1.0))
        values, errors = second._leave_one_out()
        scale = np.quantile(np.abs(values - known) / errors, ONE_SIGMA)
        return cls(features, points, known, second.variances, np.array(scale))

    def measure(self, stars: FittedSpectra) -> tuple[np.ndarray, np.ndarray]:
        """Return [Mg/Fe] and its error in dex, each of shape (spectra,).

        Both are NaN if the star is too hot or too cool, if the Mg b lines are missing, or if the spectrum is too noisy.
        """
        points, information = self.features(stars)
        values, errors = self.at(points, information)
        measurable = in_range(stars.labels) & _has_mg_b(stars.batch) & (information > _LEAST_INFORMATION)
        return np.where(measurable, values, np.nan).round(3), np.where(measurable, errors, np.nan).round(3)

    def at(self, points: np.ndarray, information: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return [Mg/Fe] and its error in dex, given the features and the information from `MagnesiumFeatures`."""
        covariance = self._kernel(points, self.points)
        weights = covariance @ self._precision
        values = self.known.mean() + weights @ (self.known - self.known.mean())
        prior_variance = (
            _LABEL_VARIANCE + _LINE_VARIANCE + _FILTER_VARIANCE * (points[:, self._filters] ** 2).sum(axis=1)
        )
        variance = (
            prior_variance - np.vecdot(weights, covariance) + _PUBLISHED_VARIANCE
        ) * self.error_scale**2
        return values, np.sqrt(variance + (1 - information) * _SCATTER_ABOUT_TREND**2 / 2)

    def _leave_one_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Predict each training star's [Mg/Fe], with its error, from the other training stars.

        This is no fair test of accuracy, because the other stars' variances were set with the star's value in view.
        """
        diagonal = np.diag(self._precision)
        values = self.known - self._precision @ (self.known - self.known.mean()) / diagonal
        return values, np.sqrt(1 / diagonal - self.variances + _PUBLISHED_VARIANCE) * self.error_scale

    def dump(self) -> dict[str, np.ndarray]:
        """Return the arrays that a model file stores."""
        own = {
            "points": self.points,
            "known": self.known,
            "variances": self.variances,
            "error_scale": self.error_scale,
        }
        return own | with_prefixes(description=asdict(self.features))

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray]) -> Self:
        """Rebuild the regression from the arrays of `dump`."""
        features = MagnesiumFeatures(**arrays_of(arrays, "description"))
        return cls(features, arrays["points"], arrays["known"], arrays["variances"], arrays["error_scale"])

    @property
    def _filters(self) -> slice:
        return slice(3, 3 + self.features.filters.shape[1])

    @cached_property
    def _precision(self) -> np.ndarray:
        return np.linalg.inv(self._kernel(self.points, self.points) + np.diag(self.variances))

    def _kernel(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        filters, lines = self._filters, slice(self._filters.stop, None)
        by_labels = Kernel("rbf", 0.5 / _LABEL_WIDTH**2)(points[:, :3], others[:, :3])
        by_lines = Kernel("matern", _LINE_DECAY)(points[:, lines], others[:, lines])
        by_filters = points[:, filters] @ others[:, filters].T
        return _LABEL_VARIANCE * by_labels + _LINE_VARIANCE * by_lines + _FILTER_VARIANCE * by_filters


def in_range(labels: np.ndarray) -> np.ndarray:
    """Mark the stars whose Teff lies in the range in which [Mg/Fe] is measured. `labels` holds Teff and log g first."""
    teff, logg = labels[:, 0], labels[:, 1]
    return (teff > np.where(logg > 3.5, _COOLEST_DWARF, _COOLEST_GIANT)) & (teff < _HOTTEST)


def _has_mg_b(batch: Batch) -> np.ndarray:
    """Mark the spectra in which over 60% of the pixels of the Mg b lines are unmasked."""
    return (batch.flux.ivar[:, batch.window.pixels_between(*_MG_B)] > 0).mean(axis=1) > 0.6


def _blue_pixels(window: Window) -> slice:
    first = window.pixels_between(_BLUE_END, np.inf).start
    return slice(first, first + _PIXELS)


def _without_broad_shapes(values: np.ndarray) -> np.ndarray:
    """Subtract a smoothed copy from each spectrum, because broad shapes come mostly from the calibration."""
    return values - blurred(values, _BROAD_PIXELS)


def _line_strength(stars: FittedSpectra) -> np.ndarray:
    """Return the RMS depth of each model spectrum's lines, with shape (spectra, 1). Residuals grow with this depth."""
    model = stars.fit.model[:, stars.batch.window.green]
    return np.sqrt(np.vecdot(model, model) / model.shape[1])[:, None] + np.float32(0.02)


def _residuals(stars: FittedSpectra, strength: np.ndarray) -> NormalisedFlux:
    """Return the flux minus the model spectrum, divided by the lines' `strength`. Masked pixels are zero."""
    flux, pixels = stars.batch.flux, _blue_pixels(stars.batch.window)
    ivar = flux.ivar[:, pixels]
    values = (flux.values[:, pixels] - stars.fit.model[:, pixels]) * (ivar > 0)
    return NormalisedFlux(values / strength, ivar * strength**2, flux.window)


def _scaled_labels(labels: np.ndarray) -> np.ndarray:
    return (np.column_stack([np.log(labels[:, 0]), labels[:, 1:]]) - _LABEL_CENTRE) / _LABEL_SCALE


def _offset_terms(labels: np.ndarray) -> np.ndarray:
    """Return the terms 1, log Teff and log g in which an instrument's mean residual is linear, with shape (spectra, 3).

    [Fe/H] is left out, because with it the subtraction would erase real differences in abundance.
    """
    return np.column_stack([np.ones(len(labels)), _scaled_labels(labels)[:, :2].clip(-2.5, 2.5)]).astype(
        np.float32
    )


def _with_outliers_shortened(rows: np.ndarray) -> np.ndarray:
    """Scale down the rows whose norm is over twice the median norm, so that peculiar stars do not dominate."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.maximum(lengths / (2 * np.median(lengths)), 1)
