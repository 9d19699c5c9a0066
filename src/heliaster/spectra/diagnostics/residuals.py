"""Each spectrum against the model spectrum at its labels."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from heliaster.spectra.preprocessing.batch import Batch
from heliaster.spectra.preprocessing.continuum import block_means, blurred
from heliaster.spectra.preprocessing.window import CALCIUM, HYDROGEN, Window
from heliaster.spectra.regression.emulator import Emulator

_MOST_PER_PIXEL = 25  # so that one bad pixel cannot condemn a fit
_BLOCK, _CORRELATED_PIXELS, _BLOCK_ERROR = 16, 2, 0.01
_NOISE_ALLOWED, _LEAST_SIGNAL = 1.5, 100  # in chi-squared, for each pixel and in all
_METAL_LINES = (4227.9, 4305.0, 4384.8, 5174.1, 5185.0, 5894.6, 8544.4, 8664.5)
# Fitted so that 68% of the training stars lie within one sigma of LAMOST's own velocities.
_VELOCITY_SCALE = 1.7


@dataclass(frozen=True)
class Residuals:
    """How spectra differ from their model spectra.

    Attributes
    ----------
    model : (spectra, pixels) normalised flux less one.
    expected : (spectra, components) its PCA coefficients, before any blur.
    misfits : (spectra, 3) reduced chi-squared over pixels, over blocks of pixels, and over PCA coefficients.
    shift, shift_err : (spectra,) the km/s that would make the model fit best, and what noise adds to that.
    broadening, broadening_err : (spectra,) the variance of the lines less that of the model's, in pixels squared.
    explained : (spectra,) the share of the spectrum's features, beyond its noise, that the model takes away.
    patterns : (spectra, patterns) of about unit size: line strength, shift and width in each band, the cores of
        strong lines, and the PCA coefficients. They tell one cause of a misfit from another.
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
        """Compare with the `emulator`'s spectra at standardised `labels`."""
        expected = emulator.predict(labels).astype(np.float32)
        model = batch.pca.inverse_transform(expected)
        for blur in np.unique(batch.blur[batch.blur > 0]):
            model[batch.blur == blur] = blurred(model[batch.blur == blur], blur)
        residual, ivar = batch.flux.values - model, batch.flux.ivar
        weight = ivar * _MOST_PER_PIXEL / np.maximum(residual * residual * ivar, _MOST_PER_PIXEL)
        weighted = weight * residual
        chi2 = np.vecdot(weighted, residual) / (batch.pixel_counts.sum(axis=1) + 1)

        steps = np.diff(model.ravel(), prepend=model[0, 0], append=model[-1, -1])
        slope, curvature = steps[1:] + steps[:-1], steps[1:] - steps[:-1]
        slope.reshape(model.shape)[:, [0, -1]] = curvature.reshape(model.shape)[:, [0, -1]] = 0
        window = batch.window
        banded = (len(model), window.bands, -1)
        # In each band, the normal equations for a change in the lines' strength, place and width.
        gradients, precisions = np.empty((2, 3, len(model), window.bands), np.float32)
        for place, change in enumerate(part.reshape(banded) for part in (model, slope, curvature)):
            weighted_change = weight.reshape(banded) * change
            gradients[place] = np.vecdot(weighted.reshape(banded), change)
            precisions[place] = np.vecdot(weighted_change, change)
        (by_strength, by_place, by_width), totals = gradients.sum(axis=2), precisions.sum(axis=2) + 0.1
        noise, step_km_s = np.sqrt(chi2.clip(min=0.3)), 2 * window.grid.pixel_km_s
        # Sharper lines are deeper too, so the width is fitted together with the strength.
        overlap = np.vecdot(weighted_change.reshape(model.shape), model)
        width_precision = (totals[2] - overlap**2 / totals[0]).clip(min=0.1)
        width = (by_width - overlap * by_strength / totals[0]) / width_precision

        cores = _cores(window)
        whitened = (batch.coefficients - expected) @ emulator.whitening.astype(np.float32)
        patterns = [
            *(10 * gradients / (precisions + 100)),
            30 * ((ivar * residual) @ cores) / (ivar @ cores + 400),
            whitened,
        ]
        return cls(
            model,
            expected,
            np.column_stack([chi2, block_misfit(weighted, weight), (whitened**2).mean(axis=1)]),
            -step_km_s * by_place / totals[1],
            _VELOCITY_SCALE * step_km_s * noise / np.sqrt(totals[1]),
            2 * width,
            2 * noise / np.sqrt(width_precision),
            _explained(batch, model),
            np.arcsinh(np.hstack(patterns)),
        )


def _explained(batch: Batch, model: np.ndarray) -> np.ndarray:
    """The model's lines may have any strength, and emission counts for little."""
    lines, ivar = np.minimum(batch.flux.values, 0.3), batch.flux.ivar
    weighted = ivar * lines
    gain = np.vecdot(weighted, model).clip(min=0) ** 2 / (np.vecdot(ivar * model, model) + 1e-9)
    beyond_noise = np.vecdot(weighted, lines) - _NOISE_ALLOWED * batch.pixel_counts.sum(axis=1)
    return gain / beyond_noise.clip(min=_LEAST_SIGNAL)


def block_misfit(weighted: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Blocks keep wrong features and average the noise down, even where a file misstates it."""
    weight = block_means(weight, _BLOCK)
    squares = (
        block_means(weighted, _BLOCK) ** 2
        / (weight + 1e-9)
        / (_CORRELATED_PIXELS / _BLOCK + weight * _BLOCK_ERROR**2)
    )
    return squares.sum(axis=1) / np.maximum(np.count_nonzero(weight, axis=1), 1)


@lru_cache(maxsize=8)
def _cores(window: Window) -> np.ndarray:
    """Return (pixels, cores), a narrow and a wide profile on each strong line of the window."""
    blue, red = window.ends
    lines = [line for line in (*HYDROGEN, *CALCIUM, *_METAL_LINES) if blue < line < red]
    return np.vstack([window.line_profiles(lines, width) for width in (1.3, 5)]).T
