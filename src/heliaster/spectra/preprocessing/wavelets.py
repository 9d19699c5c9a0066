"""The features of Li et al.: wavelet denoising, flux normalisation and principal components."""

import numpy as np

from heliaster.spectra.preprocessing.batch import Batch
from heliaster.spectra.preprocessing.continuum import at_rest
from heliaster.spectra.preprocessing.window import Window

PAPER_RANGE = (3850, 8800)
_MEDIAN_TO_SIGMA = 0.6745


def paper_pixels(window: Window) -> slice:
    """Return the grid's pixels in the paper's range, 3,850 to 8,800 A, or the whole window if it lacks part of that."""
    blue, red = window.ends
    has_range = blue <= PAPER_RANGE[0] and red >= PAPER_RANGE[1]
    return window.grid.pixels_between(*(PAPER_RANGE if has_range else (blue, red)))


def denoised_flux(batch: Batch, grid_pixels: slice) -> np.ndarray:
    """Shift the batch's spectra to the rest frame, and return their wavelet-denoised flux on the given pixels."""
    return denoised(*at_rest(batch.spectra, batch.velocities, batch.window, grid_pixels))


def denoised(flux: np.ndarray, ivar: np.ndarray) -> np.ndarray:
    """Denoise spectra of shape (spectra, pixels) with wavelets, and scale each to a Euclidean norm of 1.

    Masked pixels of `flux` are first interpolated, in place. The paper names no wavelet, so this uses db4 to level
    3, with the soft universal threshold.
    """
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
    """Return the mean spectrum, of shape (pixels,), and the principal axes, of shape (pixels, components).

    The axes are scaled so that the typical distance between two projected spectra is 1.
    """
    from sklearn.decomposition import PCA

    pca = PCA(min(components, len(flux) - 1), svd_solver="randomized", random_state=0).fit(flux)
    return pca.mean_, pca.components_.T / np.sqrt(2 * pca.explained_variance_.sum() + 1e-12)
