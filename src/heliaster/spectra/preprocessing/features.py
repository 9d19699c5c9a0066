"""Linear functions of the PCA coefficients that the default method uses: a distance metric, and depths of lines."""

import numpy as np

from heliaster.spectra.preprocessing.batch import Batch
from heliaster.spectra.preprocessing.continuum import blurred
from heliaster.spectra.preprocessing.window import Window

_BROAD_PIXELS, _BROAD_LEFT_OUT = 8, 0.5  # broad shapes owe more to the calibration than lines do
_TRIPLET, _TRIPLET_SHAPES = (8460, 8700), 10
# The metal lines that remain in very metal-poor stars:
# Mg I, Ca II K, Fe I, Ca I, CH, Fe I, Mg b, Fe I and the calcium triplet.
_STRONG_METAL_LINES = (
    (3830.4, 3839.4),
    (3934.8,),
    (3821.5, 3861.0, 4046.9, 4064.7),
    (4227.9,),
    (4305.0, 4312.0),
    (4272.9, 4384.8, 4406.0),
    (5168.8, 5174.1, 5185.0),
    (5271.0, 5329.5),
    (8544.4, 8664.5),
)


def distance_metric(batch: Batch) -> np.ndarray:
    """Return the matrix, of shape (components, components), that maps PCA coefficients to points for kernel ridge.

    Distances between the points give less weight to broad shapes and to badly calibrated wavelengths. The typical
    distance between two training spectra is 1.
    """
    components, window = batch.pca.components, batch.window
    broad_shapes = blurred(components, _BROAD_PIXELS * max(window.oversampling, 1))
    emphasised = ((components - _BROAD_LEFT_OUT * broad_shapes) * _emphasis(window)).astype(float)
    metric = np.linalg.cholesky(emphasised @ emphasised.T + 1e-8 * np.eye(len(components)))
    spread = np.sqrt(2 * (batch.coefficients @ metric).var(axis=0).sum() + 1e-9)
    return (metric / spread).astype(np.float32)


def line_probes(batch: Batch) -> np.ndarray:
    """Return the linear map from PCA coefficients to the depth of each group of strong metal lines in the window.

    The map has shape (components + 1, groups), and its last row is the intercept.
    """
    window, (blue, red) = batch.window, batch.window.ends
    probes = np.zeros((0, len(window)), np.float32)
    for lines in _STRONG_METAL_LINES:
        if blue < min(lines) and max(lines) < red:
            core, around = (window.line_profiles(lines, width).sum(axis=0) for width in (1.5, 6))
            probes = np.vstack([probes, around / around.sum() - core / core.sum()])
    return np.vstack([batch.pca.components, batch.pca.mean]) @ probes.T


def triplet_probes(batch: Batch) -> np.ndarray:
    """Return the linear map from PCA coefficients to the principal components of the calcium triplet's region.

    The map has shape (components + 1, shapes), and its last row is the intercept. Each output has unit scatter. The
    far red counts for little in the distance metric, but a spectrum from Gaia RVS has nothing else.
    """
    window, pca = batch.window, batch.pca
    pixels = window.between(*_TRIPLET) & window.usable
    covering = (batch.flux.ivar[:, pixels] > 0).sum(axis=1) > 0.8 * pixels.sum()
    if window.ends[0] > _TRIPLET[0] - 2000 or covering.sum() <= _TRIPLET_SHAPES or pixels.sum() < 100:
        return np.zeros((len(pca.components) + 1, 0), np.float32)
    centre = batch.coefficients[covering].mean(axis=0)
    flux = (batch.coefficients[covering] - centre) @ pca.components[:, pixels]
    _, sizes, shapes = np.linalg.svd(flux / len(flux) ** 0.5, full_matrices=False)
    probes = pca.components[:, pixels] @ shapes[:_TRIPLET_SHAPES].T / (sizes[:_TRIPLET_SHAPES] + 1e-3)
    return np.vstack([probes, -centre @ probes])


def _emphasis(window: Window) -> np.ndarray:
    """Return each pixel's weight in the distance metric. On LAMOST's grid, badly calibrated regions count less."""
    if not window.grid.is_lamost:
        return np.ones(len(window))
    emphasis = np.clip((window.wavelength - 3750) / 800, 0.1, 1)
    emphasis[window.between(3905, 3995)] = 0.8  # Ca II K is the thermometer of A stars
    emphasis[window.between(5700, 6450)] = 0.5  # the two arms join here
    emphasis[window.between(6860, 8400)] = 0.1  # the sky is bright here, and stars have few lines
    emphasis[window.between(8400, np.inf)] = 0.35
    return emphasis
