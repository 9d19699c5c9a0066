"""Each spectrum against the model spectrum at its labels."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from heliaster.spectra.preprocessing.batch import Batch
from heliaster.spectra.preprocessing.continuum import (
    BANDS,
    CALCIUM,
    HYDROGEN,
    blurred,
    line_profiles,
    means_of_runs,
)
from heliaster.spectra.preprocessing.pca import BLOCK
from heliaster.spectra.preprocessing.velocity import PIXEL_KM_S
from heliaster.spectra.regression.emulator import Emulator

_MOST_PER_PIXEL = 25  # so that one bad pixel cannot condemn a fit
_CORRELATED_PIXELS, _BLOCK_ERROR = 2, 0.01
_NOISE_ALLOWED, _LEAST_SIGNAL = 1.5, 100  # in chi-squared, for each pixel and in all
_METAL_LINES = (4227.9, 4305.0, 4384.8, 5174.1, 5185.0, 5894.6)
# Fitted so that 68% of the training stars lie within one sigma of LAMOST's own velocities.
_VELOCITY_FLOOR, _VELOCITY_SCALE = 2.7, 1.7


@dataclass(frozen=True)
class Residuals:
    """How spectra differ from their model spectra.

    Attributes
    ----------
    model : (spectra, pixels) normalised flux less one.
    misfits : (spectra, 3) reduced chi-squared over pixels, over blocks of pixels, and over PCA coefficients.
    shift, shift_err : (spectra,) the km/s that would make the model fit best.
    explained : (spectra,) the share of the spectrum's features, beyond its noise, that the model takes away.
    patterns : (spectra, patterns) of about unit size: line strength, shift and width in each band, the cores of
        strong lines, and the PCA coefficients. They tell one cause of a misfit from another.
    """

    model: np.ndarray
    misfits: np.ndarray
    shift: np.ndarray
    shift_err: np.ndarray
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
        chi2 = np.vecdot(weighted, residual) / (batch.coverage.mean(axis=1) * ivar.shape[1] + 1)

        steps = np.diff(model.ravel(), prepend=model[0, 0], append=model[-1, -1])
        slope, curvature = steps[1:] + steps[:-1], steps[1:] - steps[:-1]
        slope.reshape(model.shape)[:, [0, -1]] = curvature.reshape(model.shape)[:, [0, -1]] = 0
        banded = (len(model), BANDS, -1)
        pulls, stiffness = np.empty((2, 3, len(model), BANDS), np.float32)
        for place, change in enumerate(part.reshape(banded) for part in (model, slope, curvature)):
            pulls[place] = np.vecdot(weighted.reshape(banded), change)
            stiffness[place] = np.vecdot(weight.reshape(banded) * change, change)
        shift = pulls[1].sum(axis=1) / (stiffness[1].sum(axis=1) + 0.1)
        shift_noise = 2 * PIXEL_KM_S * np.sqrt(chi2.clip(min=0.3) / (stiffness[1].sum(axis=1) + 0.1))

        cores = _cores()
        whitened = (batch.coefficients - expected) @ emulator.whitening.astype(np.float32)
        patterns = [
            *(10 * pulls / (stiffness + 100)),
            30 * ((ivar * residual) @ cores) / (ivar @ cores + 400),
            whitened,
        ]
        return cls(
            model,
            np.column_stack([chi2, block_misfit(weighted, weight), (whitened**2).mean(axis=1)]),
            -2 * PIXEL_KM_S * shift,
            np.hypot(_VELOCITY_FLOOR, _VELOCITY_SCALE * shift_noise),
            _explained(batch, model),
            np.arcsinh(np.hstack(patterns)),
        )


def _explained(batch: Batch, model: np.ndarray) -> np.ndarray:
    """The model's lines may have any strength, and emission counts for little."""
    lines, ivar = np.minimum(batch.flux.values, 0.3), batch.flux.ivar
    weighted = ivar * lines
    gain = np.vecdot(weighted, model).clip(min=0) ** 2 / (np.vecdot(ivar * model, model) + 1e-9)
    beyond_noise = np.vecdot(weighted, lines) - _NOISE_ALLOWED * batch.coverage.mean(axis=1) * lines.shape[1]
    return gain / beyond_noise.clip(min=_LEAST_SIGNAL)


def block_misfit(weighted: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Blocks keep wrong features and average the noise down, even where a file misstates it."""
    weight = means_of_runs(weight, BLOCK)
    squares = (
        means_of_runs(weighted, BLOCK) ** 2
        / (weight + 1e-9)
        / (_CORRELATED_PIXELS / BLOCK + weight * _BLOCK_ERROR**2)
    )
    return squares.sum(axis=1) / np.maximum(np.count_nonzero(weight, axis=1), 1)


@cache
def _cores() -> np.ndarray:
    """Return (pixels, cores), a narrow and a wide window on each strong line."""
    lines = [*HYDROGEN, *CALCIUM, *_METAL_LINES]
    return np.vstack([line_profiles(lines, width) for width in (1.3, 5)]).T
