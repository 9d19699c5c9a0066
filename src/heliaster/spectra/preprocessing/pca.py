"""Principal component analysis (PCA) of normalised spectra, with a noise-weighted fit of the components."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from heliaster.spectra.preprocessing.continuum import NormalisedFlux, block_means
from heliaster.spectra.preprocessing.window import Window

# Weights are averaged over blocks of this many pixels, or of more in a window that is longer than the third number.
_BLOCK, _LONG_BLOCK, _LONG_WINDOW = 16, 96, 8192
_CORE_SHARE = 0.75  # A pixel that fewer of the spectra cover is first filled in for the others.
_MOST_COMPONENTS, _MAIN_COMPONENTS = 64, 12
_RED_PARTS = ((6860, 8400, 5), (8400, 9100, 11))  # angstroms, and the number of further components
_SPIKE_SIGMAS = 4.0
_ROUGH_FIT_ERROR = 0.03
_LONGEST = 1.5  # No spectrum counts with a norm above this multiple of the median norm.
_FINE_DETAIL = 0.02
_MOST_SPECTRA = 5000


@dataclass(frozen=True)
class Pca:
    """The probabilistic principal components of normalised flux.

    Attributes
    ----------
    mean : ndarray of shape (pixels,)
        The mean training spectrum.
    components : ndarray of shape (components, pixels)
        The orthonormal principal components.
    spreads : ndarray of shape (components,)
        The standard deviation of each coefficient among the training spectra. It serves as a Gaussian prior, which
        keeps noise out of the fitted coefficients.
    """

    mean: np.ndarray
    components: np.ndarray
    spreads: np.ndarray

    @classmethod
    def learn(cls, flux: NormalisedFlux) -> Self:
        """Learn the components from noisy training spectra.

        The PCA is repeated, and each time the noisy pixels are drawn towards the previous PCA's fit.
        """
        flux = flux[:: len(flux.values) // _MOST_SPECTRA + 1]
        # With more components than this, each training spectrum's noise would get one of its own.
        count = min(_MOST_COMPONENTS, len(flux.values) // 4, flux.window.usable.sum() // 4)
        cleaned = _with_missing_parts(flux.values * flux.ivar / (flux.ivar + 0.2**-2), flux, count // 2)
        for _ in range(2):
            pca = cls._principal_components(cleaned, count * 5 // 8)
            fit = pca.inverse_transform(pca.transform(flux))
            weight = _robust_weights(flux, fit)
            cleaned = fit + (flux.values - fit) * weight / (weight + _FINE_DETAIL**-2)
        if count == _MOST_COMPONENTS and (parts := _red_parts(flux.window)):
            blue = ~np.any([pixels for pixels, _ in parts], axis=0)
            _project_parts(cleaned, [(blue, count), *parts])
            count += sum(own_count for _, own_count in parts)
        pca = cls._principal_components(cleaned, count)
        # Half precision loses nothing that matters, and halves the file.
        return cls(pca.mean, pca.components.astype(np.float16).astype(np.float32), pca.spreads)

    @classmethod
    def _principal_components(cls, values: np.ndarray, count: int) -> Self:
        """Return the first `count` ordinary principal components of `values`, which has shape (spectra, pixels)."""
        from sklearn.utils.extmath import randomized_svd

        mean = values.mean(axis=0)
        centred = values - mean
        # The deep bands of a few very cool stars must not take most of the components.
        lengths = np.linalg.norm(centred, axis=1, keepdims=True)
        shrinking = np.maximum(lengths / (_LONGEST * np.median(lengths) + 1e-9), 1)
        components = randomized_svd(centred / shrinking, count, n_iter=4, random_state=0)[2]
        _, sizes, rotation = np.linalg.svd(centred @ components.T, full_matrices=False)
        components = rotation @ components
        spreads = (sizes / len(values) ** 0.5).clip(min=1e-4).astype(np.float32)
        # A copy sent to a worker is contiguous, and another layout would round differently.
        return cls(mean, np.ascontiguousarray(components), spreads)

    def inverse_transform(self, coefficients: np.ndarray) -> np.ndarray:
        """Return normalised flux, of shape (spectra, pixels), from all the coefficients or from the first few."""
        return coefficients @ self.components[: coefficients.shape[1]] + self.mean

    def transform(self, flux: NormalisedFlux) -> np.ndarray:
        """Return the most probable coefficients, of shape (spectra, components), given the noise and the prior.

        The weights are averaged over blocks of pixels, which makes the normal equations 16 times cheaper to build.
        Within a block, a masked pixel or a spike is replaced by a rough first fit.
        """
        return np.vstack([self._coefficients(part) for part in flux.chunks()])

    def _coefficients(self, flux: NormalisedFlux) -> np.ndarray:
        """Solve the weighted normal equations of `transform` for a few spectra."""
        centred = (flux.values - self.mean) * (flux.ivar > 0)
        rough = self.inverse_transform(centred @ self.components[:_MAIN_COMPONENTS].T)
        weight = _robust_weights(flux, rough)
        block_weight = block_means(weight, self._block)

        products, pair_index = self._block_products
        precision = (block_weight @ products).take(pair_index, axis=1)
        diagonal = np.einsum("sii->si", precision)
        diagonal += self.spreads**-2

        # The residual from the rough fit has each pixel's own weight, and the rough fit has its block's weight.
        weighted_flux = weight * (flux.values - rough)
        rough -= self.mean
        rough_blocks = rough.reshape(len(rough), -1, self._block)
        weighted_flux += (rough_blocks * block_weight[:, :, None]).reshape(rough.shape)
        right_side = weighted_flux @ self.components.T
        return np.linalg.solve(precision, right_side[:, :, None])[:, :, 0]

    def line_strength(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the Euclidean norm of each fitted spectrum, which measures the overall strength of its lines."""
        inside = self.components @ self.mean
        outside = max(0, self.mean @ self.mean - inside @ inside)
        return np.sqrt(((coefficients + inside) ** 2).sum(axis=1) + outside + 1e-6)

    @property
    def _block(self) -> int:
        return _BLOCK if len(self.mean) <= _LONG_WINDOW else _LONG_BLOCK

    @cached_property
    def _block_products(self) -> tuple[np.ndarray, np.ndarray]:
        """The inner product of each pair of components within each block of pixels, with shape (blocks, pairs).

        The second array, of shape (components, components), holds the index of each pair.
        """
        count = len(self.components)
        blocks = self.components.reshape(count, -1, self._block).transpose(1, 0, 2)
        pairs, pair_index = np.triu_indices(count), np.zeros((count, count), int)
        pair_index[pairs] = pair_index[pairs[::-1]] = np.arange(len(pairs[0]))
        return np.ascontiguousarray((blocks @ blocks.mT)[:, *pairs]), pair_index


def _red_parts(window: Window) -> list[tuple[np.ndarray, int]]:
    """Return the pixel mask and the number of extra components for each part of the far red.

    The list is empty unless the window lies on LAMOST's grid and also covers the blue.
    """
    blue, red = window.ends
    if not (window.grid.is_lamost and blue < _RED_PARTS[0][0] - 1000):
        return []
    return [(window.between(first, last), count) for first, last, count in _RED_PARTS if red > first + 200]


def _project_parts(values: np.ndarray, parts: list[tuple[np.ndarray, int]]) -> None:
    """Replace, in place, each wavelength region of the spectra by its projection on its own components.

    The far red is full of sky lines and molecular bands. With shared components, these features would crowd out
    the metal lines of the blue, and a fault in the red would change the fit in the blue.
    """
    for pixels, count_in_part in parts:
        pca = Pca._principal_components(values[:, pixels], count_in_part)
        values[:, pixels] = pca.inverse_transform((values[:, pixels] - pca.mean) @ pca.components.T)


def _with_missing_parts(values: np.ndarray, flux: NormalisedFlux, count: int) -> np.ndarray:
    """Fill in the wavelength ranges that some spectra lack, by regression on `count` components of the common range.

    If those ranges were left at zero, one component would describe the instrument's coverage instead of the star.
    """
    known = flux.ivar > 0
    rare = flux.window.usable & (known.mean(axis=0) < _CORE_SHARE)
    if not 0 < rare.sum() < 0.8 * flux.window.usable.sum():
        return values
    common = Pca._principal_components(values[:, ~rare], count)
    design = np.column_stack([(values[:, ~rare] - common.mean) @ common.components.T, np.ones(len(values))])
    complete = known[:, rare].mean(axis=1) > 0.8
    if complete.sum() < 2 * count:
        return values
    normal = design[complete].T @ design[complete] + np.eye(count + 1)
    slopes = np.linalg.solve(normal, design[complete].T @ values[complete][:, rare])
    values[:, rare] = np.where(known[:, rare], values[:, rare], design @ slopes)
    return values


def _robust_weights(flux: NormalisedFlux, fit: np.ndarray) -> np.ndarray:
    """Return the inverse variance, reduced at the pixels that lie far from `fit`, such as cosmic rays and sky lines."""
    chi_squared = (flux.values - fit) ** 2 * flux.ivar
    allowed = _SPIKE_SIGMAS**2 * (1 + flux.ivar * _ROUGH_FIT_ERROR**2)
    return flux.ivar * allowed / np.maximum(chi_squared, allowed)
