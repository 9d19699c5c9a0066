"""[Mg/Fe], from what a spectrum has beyond the model spectrum at its Teff, log g and [Fe/H].

Only a few hundred stars of one library have a known [Mg/Fe], which is too few for the networks. So it is measured
afterwards, by Gaussian-process regression:

1. The residual from the model spectrum is freed of its instrument's mean residual. This bridges the two instruments.
2. The residual is fitted with a few dozen narrow patterns, which include the responses to magnesium of a synthetic
   model. The fit is weighted by inverse variance, and a prior draws a noisy spectrum towards the model spectrum.
3. The kernel is a sum of three terms: on the labels, on the pattern of the lines, and on the matched filters.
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
_BY_LABELS, _BY_LINES, _BY_FILTERS, _PUBLISHED = 0.008, 0.5, 0.0002, 0.0015
_LABEL_WIDTH, _LINE_DECAY, _STRENGTH_WEIGHT = 0.6, 0.3, 0.3
_LONGEST_FILTER, _OUTLIER = 1.5, 0.12
_DEPARTURE = 0.1  # dex: the scatter of [Mg/Fe] about its trend with the three labels
_NOISE_SCALE, _LEAST_INFORMATION = 2.0, 0.15
_COOLEST_GIANT, _COOLEST_DWARF, _HOTTEST = 3900, 4200, 6800


class FittedSpectra(NamedTuple):
    """Spectra with their Teff, log g and [Fe/H], (spectra, 3), and with their model spectra at those labels."""

    batch: Batch
    labels: np.ndarray
    fit: Residuals


@dataclass(frozen=True)
class MagnesiumFeatures:
    """The way from a spectrum to the numbers that the kernel compares.

    Attributes
    ----------
    patterns, spreads : (patterns, pixels) orthonormal, and the scatter of their coefficients among like stars.
    bridges : (2, terms, patterns) the mean residual of LAMOST and of other instruments, linear in the labels.
    filters : (patterns, elements) matched filters for the responses of magnesium and other elements.
    response : (pixels,) the change of the flux for one dex of magnesium, over the strength of the lines.
    """

    patterns: np.ndarray
    spreads: np.ndarray
    bridges: np.ndarray
    filters: np.ndarray
    response: np.ndarray

    @classmethod
    def learn(cls, stars: FittedSpectra, responses: np.ndarray) -> Self:
        """Learn from bright stars of both instruments, which need no known [Mg/Fe].

        `responses` (elements, pixels) is the change of the flux for one dex of each element, magnesium first.
        """
        from sklearn.utils.extmath import randomized_svd

        window, pixels = stars.batch.window, _pixels(stars.batch.window)
        responses = _narrow(responses[:, pixels])
        lines = _narrow(stars.batch.flux.values[:, pixels]) * (window.wavelength[pixels] > _PATTERNS_FROM)
        usual = randomized_svd(
            lines / np.linalg.norm(lines, axis=1, keepdims=True), _PATTERNS, random_state=0
        )[2]
        basis = np.linalg.qr(np.vstack([usual, responses]).T)[0].T
        strength = _line_strength(stars)
        coefficients = _residuals(stars, strength).values @ basis.T
        terms, other_instrument = _bridge_terms(stars.labels), stars.batch.other_instrument > 0
        bridges = np.array(
            [
                np.linalg.lstsq(terms[own], coefficients[own])[0]
                for own in (~other_instrument, other_instrument)
            ]
        )
        departures = _limited(coefficients[other_instrument] - terms[other_instrument] @ bridges[1])
        _, sizes, rotation = np.linalg.svd(departures / len(departures) ** 0.5, full_matrices=False)
        patterns = rotation @ basis
        # A matched filter discounts the ways in which like stars differ most.
        filters = patterns @ responses.T / np.maximum(sizes / sizes[_NUISANCES], 1)[:, None] ** 2
        filters /= np.linalg.norm(responses, axis=1)
        filters /= np.median(np.linalg.norm(departures @ rotation.T @ filters, axis=1))
        parts = patterns, sizes, bridges @ rotation.T, filters, responses[0] / np.median(strength)
        return cls(*(np.ascontiguousarray(part, np.float32) for part in parts))

    def __call__(self, stars: FittedSpectra) -> tuple[np.ndarray, np.ndarray]:
        """Return each star's point for the kernel, and the share of a departure that its noise lets through.

        A point holds the three scaled labels, the matched filters, and the pattern of the lines.
        """
        pca, pixels, strength = stars.batch.pca, _pixels(stars.batch.window), _line_strength(stars)
        residuals = _residuals(stars, strength)
        terms = _bridge_terms(stars.labels)
        usual = np.where(
            stars.batch.other_instrument[:, None] > 0, terms @ self.bridges[1], terms @ self.bridges[0]
        )
        residuals.values[:] -= usual @ self.patterns
        departures = self._fit.transform(residuals)
        model = (
            stars.fit.expected @ (pca.components[:, pixels] @ self.patterns.T)
            + self.patterns @ pca.mean[pixels]
        )
        lines = model + strength * departures
        length = np.linalg.norm(lines, axis=1, keepdims=True)
        filtered = departures @ self.filters
        filtered /= np.maximum(np.linalg.norm(filtered, axis=1, keepdims=True) / _LONGEST_FILTER, 1)
        points = np.hstack(
            [_scaled(stars.labels), filtered, lines / length, _STRENGTH_WEIGHT * np.log(length)]
        )
        signal = (_DEPARTURE / _NOISE_SCALE) ** 2 * (residuals.ivar @ self.response**2)
        return points, signal / (1 + signal)

    @cached_property
    def _fit(self) -> Pca:
        return Pca(np.zeros(_PIXELS, np.float32), self.patterns, self.spreads)


@dataclass(frozen=True)
class Magnesium:
    """Measures [Mg/Fe].

    Attributes
    ----------
    points, known, variances : for each star with a known [Mg/Fe], its point, its value and that value's variance.
    error_scale : the factor that puts 68% of the held-out stars within their errors.
    """

    description: MagnesiumFeatures
    points: np.ndarray
    known: np.ndarray
    variances: np.ndarray
    error_scale: np.ndarray

    @classmethod
    def learn(cls, description: MagnesiumFeatures, points: np.ndarray, known: np.ndarray) -> Self:
        """Learn from the `points` of stars with a `known` [Mg/Fe]. Values that look wrong count for less."""
        published = np.full(len(known), _PUBLISHED)
        first = cls(description, points, known, published, np.array(1.0))
        excess = ((first._leave_one_out()[0] - known) ** 2 - _OUTLIER**2).clip(min=0)
        second = cls(description, points, known, published + excess, np.array(1.0))
        values, errors = second._leave_one_out()
        scale = np.quantile(np.abs(values - known) / errors, ONE_SIGMA)
        return cls(description, points, known, second.variances, np.array(scale))

    def measure(self, stars: FittedSpectra) -> tuple[np.ndarray, np.ndarray]:
        """Return [Mg/Fe] and its error, each (spectra,). Both are NaN where the spectrum cannot tell."""
        points, information = self.description(stars)
        values, errors = self.at(points, information)
        told = in_range(stars.labels) & _has_mg_b(stars.batch) & (information > _LEAST_INFORMATION)
        return np.where(told, values, np.nan).round(3), np.where(told, errors, np.nan).round(3)

    def at(self, points: np.ndarray, information: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the regression's values and errors for what the `description` gives."""
        covariance = self._kernel(points, self.points)
        weights = covariance @ self._precision
        values = self.known.mean() + weights @ (self.known - self.known.mean())
        own_variance = _BY_LABELS + _BY_LINES + _BY_FILTERS * (points[:, self._filters] ** 2).sum(axis=1)
        variance = (own_variance - np.vecdot(weights, covariance) + _PUBLISHED) * self.error_scale**2
        return values, np.sqrt(variance + (1 - information) * _DEPARTURE**2 / 2)

    def _leave_one_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the value and the error of each known star, as the others would give them.

        This is no test of skill, because the others' weights have seen the star's value.
        """
        diagonal = np.diag(self._precision)
        values = self.known - self._precision @ (self.known - self.known.mean()) / diagonal
        return values, np.sqrt(1 / diagonal - self.variances + _PUBLISHED) * self.error_scale

    def dump(self) -> dict[str, np.ndarray]:
        """Return the arrays that a model file stores."""
        own = {
            "points": self.points,
            "known": self.known,
            "variances": self.variances,
            "error_scale": self.error_scale,
        }
        return own | with_prefixes(description=asdict(self.description))

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray]) -> Self:
        """Take back what `dump` gave."""
        description = MagnesiumFeatures(**arrays_of(arrays, "description"))
        return cls(description, arrays["points"], arrays["known"], arrays["variances"], arrays["error_scale"])

    @property
    def _filters(self) -> slice:
        return slice(3, 3 + self.description.filters.shape[1])

    @cached_property
    def _precision(self) -> np.ndarray:
        return np.linalg.inv(self._kernel(self.points, self.points) + np.diag(self.variances))

    def _kernel(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        filters, lines = self._filters, slice(self._filters.stop, None)
        by_labels = Kernel("rbf", 0.5 / _LABEL_WIDTH**2)(points[:, :3], others[:, :3])
        by_lines = Kernel("matern", _LINE_DECAY)(points[:, lines], others[:, lines])
        by_filters = points[:, filters] @ others[:, filters].T
        return _BY_LABELS * by_labels + _BY_LINES * by_lines + _BY_FILTERS * by_filters


def in_range(labels: np.ndarray) -> np.ndarray:
    """Mark the stars of the temperatures for which some have a known [Mg/Fe]."""
    teff, logg = labels[:, 0], labels[:, 1]
    return (teff > np.where(logg > 3.5, _COOLEST_DWARF, _COOLEST_GIANT)) & (teff < _HOTTEST)


def _has_mg_b(batch: Batch) -> np.ndarray:
    return (batch.flux.ivar[:, batch.window.pixels_between(*_MG_B)] > 0).mean(axis=1) > 0.6


def _pixels(window: Window) -> slice:
    first = window.pixels_between(_BLUE_END, np.inf).start
    return slice(first, first + _PIXELS)


def _narrow(values: np.ndarray) -> np.ndarray:
    """Take the broad shapes out of (spectra, pixels). They owe more to the calibration than to the star."""
    return values - blurred(values, _BROAD_PIXELS)


def _line_strength(stars: FittedSpectra) -> np.ndarray:
    """Return the typical depth of the model spectrum's lines, (spectra, 1). Residuals grow with it."""
    model = stars.fit.model[:, stars.batch.window.green]
    return np.sqrt(np.vecdot(model, model) / model.shape[1])[:, None] + np.float32(0.02)


def _residuals(stars: FittedSpectra, strength: np.ndarray) -> NormalisedFlux:
    """Return the flux less the model spectrum, over the strength of the lines. It is zero where masked."""
    flux, pixels = stars.batch.flux, _pixels(stars.batch.window)
    ivar = flux.ivar[:, pixels]
    values = (flux.values[:, pixels] - stars.fit.model[:, pixels]) * (ivar > 0)
    return NormalisedFlux(values / strength, ivar * strength**2, flux.window)


def _scaled(labels: np.ndarray) -> np.ndarray:
    return (np.column_stack([np.log(labels[:, 0]), labels[:, 1:]]) - _LABEL_CENTRE) / _LABEL_SCALE


def _bridge_terms(labels: np.ndarray) -> np.ndarray:
    """Return one, Teff and log g, (spectra, 3). With [Fe/H] as well, the bridge would erase real differences."""
    return np.column_stack([np.ones(len(labels)), _scaled(labels)[:, :2].clip(-2.5, 2.5)]).astype(np.float32)


def _limited(rows: np.ndarray) -> np.ndarray:
    """Shorten the rows that are over twice as long as the median one, so that odd stars do not dominate."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.maximum(lengths / (2 * np.median(lengths)), 1)
