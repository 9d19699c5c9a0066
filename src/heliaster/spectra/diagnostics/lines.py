"""Direct tests of a spectrum's lines, which need no training: H-alpha emission, and lines that are too sharp."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from heliaster.spectra.diagnostics.residuals import Residuals
from heliaster.spectra.preprocessing.continuum import NormalisedFlux
from heliaster.spectra.preprocessing.window import HYDROGEN

_CORE_ANGSTROMS, _SIDE_ANGSTROMS = 4.0, 30.0
_LEAST_HEIGHT, _LEAST_SIGMAS = 0.2, 4.0
_LEAST_MISSING_VARIANCE = 0.6  # pixels squared, by which lines must be narrower than the model's
_LEAST_BLUR = 0.3  # the Gaussian sigma in pixels, below which a stated blur is not tested


def h_alpha_emission(flux: NormalisedFlux) -> np.ndarray:
    """Mark the spectra in which H-alpha rises by 20% of the continuum, and by four sigma, above its surroundings."""
    window, centre = flux.window, HYDROGEN[0]
    core = window.pixels_between(centre - _CORE_ANGSTROMS, centre + _CORE_ANGSTROMS)
    around = window.pixels_between(centre - _SIDE_ANGSTROMS, centre + _SIDE_ANGSTROMS)
    width = max(2, round(2 * window.oversampling))
    if core.stop - core.start < width:
        return np.zeros(len(flux.values), bool)
    # The surroundings of an M dwarf's H alpha lie above its mean flux.
    level = np.median(flux.values[:, around], axis=1, keepdims=True).clip(min=0)
    ivar = flux.ivar[:, core]
    weight = sliding_window_view(ivar, width, axis=1).sum(axis=2) + 1e-9
    height = sliding_window_view(ivar * (flux.values[:, core] - level), width, axis=1).sum(axis=2) / weight
    return (height > np.maximum(_LEAST_HEIGHT, _LEAST_SIGMAS / np.sqrt(weight))).any(axis=1)


def too_sharp(fit: Residuals, blur: np.ndarray) -> np.ndarray:
    """Mark the spectra whose lines are clearly narrower than their stated resolution allows.

    `blur` is the extra broadening that the stated resolution implies, as a Gaussian sigma in pixels.
    """
    missing = -fit.broadening - 2 * fit.broadening_err
    return (blur > _LEAST_BLUR) & (missing > np.maximum(_LEAST_MISSING_VARIANCE, 0.7 * blur**2))
