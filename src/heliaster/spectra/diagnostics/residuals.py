"""Compare each observed spectrum with the model spectrum at its measured labels."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from heliaster.spectra.preprocessing.batch import Batch
from heliaster.spectra.preprocessing.continuum import block_means, blurred
from heliaster.spectra.preprocessing.window import CALCIUM, HYDROGEN, Window
from heliaster.spectra.regression.emulator import Emulator

_MOST_PER_PIXEL = 25  # the most that a pixel adds to chi-squared, so that one bad pixel cannot spoil a fit
_BLOCK, _CORRELATED_PIXELS, _BLOCK_ERROR = 16, 2, 0.01
_NOISE_ALLOWED, _LEAST_SIGNAL = 1.5, 100  # in chi-squared, for each pixel and in all
_METAL_LINES = (4227.9, 4305.0, 4384.8, 5174.1, 5185.0, 5894.6, 8544.4, 8664.5)
# This factor on the formal velocity error was fitted so that 68% of the training stars
# lie within one sigma of LAMOST's own velocities.
_VELOCITY_SCALE = 1.7


@dataclass(frozen=True)
class Residuals:
    """Statistics of the difference between observed spectra and their model spectra.

    Attributes
    ----------
    model : ndarray of shape (spectra, pixels)
        The model spectra, as normalised flux minus one, blurred to each spectrum's resolution.
    expected : ndarray of shape (spectra, components)
        The PCA coefficients of the model spectra, before blurring.
    misfits : ndarray of shape (spectra, 3)
        The reduced chi-squared over pixels, over blocks of pixels, and over PCA coefficients.
    shift, shift_err : ndarray of shape (spectra,)
        The correction to the velocity that would make the model fit best, and its error from noise, in km/s.
    broadening, broadening_err : ndarray of shape (spectra,)
        The variance of the observed line profiles minus that of the model's, and its error, in pixels squared.
    explained : ndarray of shape (spectra,)
        The fraction of the spectrum's variance, beyond its noise, that the model's lines explain.
    patterns : ndarray of shape (spectra, patterns)
        Features of about unit size that tell one cause of a bad fit from another: the misfit of line strength,
        position and width in each band, of the cores of strong lines, and of each PCA coefficient.
    """

    model: np.ndarray
    expected: np.ndarray
    misfits: np.ndarray
    shift: np.ndarray
    shift_err: np.ndarray
    broadening: np.ndarray
    broadening_err: np.ndarray
    explained: np.ndarray
    patterns: np.ndarray

    @classmethod
    def of(cls, batch: Batch, labels: np.ndarray, emulator: Emulator) -> Self:
        """Compare a batch with the `emulator`'s spectra at the standardised `labels`, of shape (spectra, labels)."""
        expected = emulator.predict(labels).astype(np.float32)
        model = batch.pca.inverse_transform(expected)
        for blur in np.unique(batch.blur[batch.blur > 0]):
            model[batch.blur == blur] = blurred(model[batch.blur == blur], blur)
        residual, ivar = batch.flux.values - model, batch.flux.ivar
        weight = ivar * _MOST_PER_PIXEL / np.maximum(residual * residual * ivar, _MOST_PER_PIXEL)
        weighted = weight * residual
        chi2 = np.vecdot(weighted, residual) / (batch.pixel_counts.sum(axis=1) + 1)

        # To first order, stronger lines add a multiple of the model, a shift adds a multiple of its slope, and
        # wider lines add a multiple of its curvature. Each band gets the normal equations for these three changes.
        window = batch.window
        slope, curvature = _slope_and_curvature(model)
        banded = (len(model), window.bands, -1)
        gradients, precisions = np.empty((2, 3, len(model), window.bands), np.float32)
        for index, change in enumerate(part.reshape(banded) for part in (model, slope, curvature)):
            weighted_change = weight.reshape(banded) * change
            gradients[index] = np.vecdot(weighted.reshape(banded), change)
            precisions[index] = np.vecdot(weighted_change, change)
        strength_gradient, shift_gradient, width_gradient = gradients.sum(axis=2)
        strength_precision, shift_precision, width_precision = precisions.sum(axis=2) + 0.1

        # Sharper lines are deeper too, so the width is fitted together with the strength.
        weighted_curvature = weighted_change.reshape(model.shape)  # The loop above ended on the curvature.
        overlap = np.vecdot(weighted_curvature, model)
        width_precision = (width_precision - overlap**2 / strength_precision).clip(min=0.1)
        width = (width_gradient - overlap * strength_gradient / strength_precision) / width_precision

        cores = _line_cores(window)
        core_misfits = 30 * ((ivar * residual) @ cores) / (ivar @ cores + 400)
        band_misfits = 10 * gradients / (precisions + 100)
        whitened = (batch.coefficients - expected) @ emulator.whitening.astype(np.float32)
        noise_scale = np.sqrt(chi2.clip(min=0.3))
        step_km_s = 2 * window.grid.pixel_km_s  # The slope is a difference across two pixels.
        return cls(
            model=model,
            expected=expected,
            misfits=np.column_stack([chi2, block_misfit(weighted, weight), (whitened**2).mean(axis=1)]),
            shift=-step_km_s * shift_gradient / shift_precision,
            shift_err=_VELOCITY_SCALE * step_km_s * noise_scale / np.sqrt(shift_precision),
            broadening=2 * width,
            broadening_err=2 * noise_scale / np.sqrt(width_precision),
            explained=_explained_fraction(batch, model),
            patterns=np.arcsinh(np.hstack([*band_misfits, core_misfits, whitened])),
        )


def _slope_and_curvature(model: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return f[i+1] - f[i-1] and f[i+1] - 2 f[i] + f[i-1] along each spectrum. Both are zero at the ends."""
    # Differencing all the spectra as one long row is faster than differencing row by row.
    steps = np.diff(model.ravel(), prepend=model[0, 0], append=model[-1, -1])
    slope = (steps[1:] + steps[:-1]).reshape(model.shape)
    curvature = (steps[1:] - steps[:-1]).reshape(model.shape)
    slope[:, [0, -1]] = curvature[:, [0, -1]] = 0
    return slope, curvature


def _explained_fraction(batch: Batch, model: np.ndarray) -> np.ndarray:
    """Return the fraction of each spectrum's chi-squared, beyond its noise, that the model's lines explain.

    The model's lines are scaled to fit. Flux above 1.3 times the continuum is clipped, so emission counts for little.
    """
    lines, ivar = np.minimum(batch.flux.values, 0.3), batch.flux.ivar
    weighted = ivar * lines
    gain = np.vecdot(weighted, model).clip(min=0) ** 2 / (np.vecdot(ivar * model, model) + 1e-9)
    beyond_noise = np.vecdot(weighted, lines) - _NOISE_ALLOWED * batch.pixel_counts.sum(axis=1)
    return gain / beyond_noise.clip(min=_LEAST_SIGNAL)


def block_misfit(weighted: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return each spectrum's reduced chi-squared over blocks of 16 pixels.

    `weighted` is the residual times `weight`, the inverse variance. Both have shape (spectra, pixels). Averaging
    over a block suppresses the noise but keeps a wrong feature, so this test works even if a file misstates its noise.
    """
    block_weight = block_means(weight, _BLOCK)
    weighted_squares = block_means(weighted, _BLOCK) ** 2 / (block_weight + 1e-9)
    expected_squares = _CORRELATED_PIXELS / _BLOCK + block_weight * _BLOCK_ERROR**2
    unmasked_blocks = np.maximum(np.count_nonzero(block_weight, axis=1), 1)
    return (weighted_squares / expected_squares).sum(axis=1) / unmasked_blocks


@lru_cache(maxsize=8)
def _line_cores(window: Window) -> np.ndarray:
    """Return a narrow and a wide Gaussian on each strong line in the window, with shape (pixels, 2 * lines)."""
    blue, red = window.ends
    lines = [line for line in (*HYDROGEN, *CALCIUM, *_METAL_LINES) if blue < line < red]
    return np.vstack([window.line_profiles(lines, width) for width in (1.3, 5)]).T
