"""The features of Li et al.: wavelet denoising, flux normalisation and principal components."""

import numpy as np

from heliaster.spectra.preprocessing.batch import Batch
from heliaster.spectra.preprocessing.continuum import at_rest
from heliaster.spectra.preprocessing.window import Window

PAPER_RANGE = (3850, 8800)
_MEDIAN_TO_SIGMA = 0.6745


def paper_pixels(window: Window) -> slice:
    """Return the grid's pixels from 3,850 to 8,800 A, or those of the window if it lacks any of that range."""
    blue, red = window.ends
    has_range = blue <= PAPER_RANGE[0] and red >= PAPER_RANGE[1]
    return window.grid.pixels_between(*(PAPER_RANGE if has_range else (blue, red)))


def denoised_flux(batch: Batch, grid_pixels: slice) -> np.ndarray:
    """Return the batch's `denoised` flux at rest, on some pixels of its grid."""
    return denoised(*at_rest(batch.spectra, batch.velocities, batch.window, grid_pixels))


def denoised(flux: np.ndarray, ivar: np.ndarray) -> np.ndarray:
    """Return (spectra, pixels) of unit length. The paper names no wavelet: this is db4, softly thresholded."""
    import pywt

    pixels = np.arange(flux.shape[1])
    for row, good in zip(flux, ivar > 0, strict=True):
        if good.any():
            row[~good] = np.interp(pixels[~good], pixels[good], row[good])
    smooth, *details = pywt.wavedec(flux, "db4", level=3)
    noise = np.median(np.abs(details[-1]), axis=1, keepdims=True) / _MEDIAN_TO_SIGMA
    threshold = noise * np.float32(np.sqrt(2 * np.log(len(pixels))))
    details = [detail - detail.clip(-threshold, threshold) for detail in details]
    flux = pywt.waverec([smooth, *details], "db4")[:, : len(pixels)]
    return flux / (np.linalg.norm(flux, axis=1, keepdims=True) + 1e-30)


def principal_axes(flux: np.ndarray, components: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean (pixels,) and axes (pixels, components), scaled so that spectra lie about one apart."""
    from sklearn.decomposition import PCA

    pca = PCA(min(components, len(flux) - 1), svd_solver="randomized", random_state=0).fit(flux)
    return pca.mean_, pca.components_.T / np.sqrt(2 * pca.explained_variance_.sum() + 1e-12)
