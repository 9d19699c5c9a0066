"""A few dozen principal components that add up to any training spectrum, and their noise-weighted fit to new ones."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from heliaster.spectra.preprocessing.continuum import NormalisedFlux, block_means
from heliaster.spectra.preprocessing.window import Window

# Weights are averaged over blocks of this many pixels, or of more in a window that is longer than the third number.
_BLOCK, _LONG_BLOCK, _LONG_WINDOW = 16, 96, 8192
_CORE_SHARE = 0.75  # of the spectra, which must reach a pixel for the first components to be learned there
_MOST_COMPONENTS, _MAIN_COMPONENTS = 64, 12
_RED_PARTS = ((6860, 8400, 5), (8400, 9100, 11))  # angstroms, and the number of further components
_SPIKE_SIGMAS = 4.0
_ROUGH_FIT_ERROR = 0.03
_LONGEST = 1.5  # times the median length of a spectrum as a vector
_FINE_DETAIL = 0.02
_MOST_SPECTRA = 5000


@dataclass(frozen=True)
class Pca:
    """Probabilistic principal components of normalised flux.

    Attributes
    ----------
    mean : (pixels,)
    components : (components, pixels), orthonormal.
    spreads : (components,) the standard deviation of each coefficient. As a prior, it keeps noise out.
    """

    mean: np.ndarray
    components: np.ndarray
    spreads: np.ndarray

    @classmethod
    def learn(cls, flux: NormalisedFlux) -> Self:
        """Find the components, each time from spectra whose noisy pixels were drawn towards the last fit."""
        flux = flux[:: len(flux.values) // _MOST_SPECTRA + 1]
        # With more components than this, each training spectrum's noise would get one of its own.
        count = min(_MOST_COMPONENTS, len(flux.values) // 4, flux.window.usable.sum() // 4)
        cleaned = _with_missing_parts(flux.values * flux.ivar / (flux.ivar + 0.2**-2), flux, count // 2)
        for _ in range(2):
            pca = cls._principal_components(cleaned, count * 5 // 8)
            fit = pca.inverse_transform(pca.transform(flux))
            weight = _without_spikes(flux, fit)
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
        """Return normalised flux (spectra, pixels) from the first few coefficients, or all."""
        return coefficients @ self.components[: coefficients.shape[1]] + self.mean

    def transform(self, flux: NormalisedFlux) -> np.ndarray:
        """Return the most probable coefficients, (spectra, components), given each pixel's noise.

        Weights are averaged over blocks of pixels, which makes the normal equations 16 times cheaper.
        Within a block, a masked pixel or a spike takes its value from a rough fit.
        """
        return np.vstack([self._coefficients(part) for part in flux.chunks()])

    def _coefficients(self, flux: NormalisedFlux) -> np.ndarray:
        rough = self.inverse_transform(
            ((flux.values - self.mean) * (flux.ivar > 0)) @ self.components[:_MAIN_COMPONENTS].T
        )
        weight = _without_spikes(flux, rough)
        block_weight = block_means(weight, self._block)
        upper, places = self._block_products
        precision = (block_weight @ upper).take(places, axis=1)
        np.einsum("sii->si", precision)[:] += self.spreads**-2
        gradient = weight * (flux.values - rough)
        rough -= self.mean
        gradient += (rough.reshape(len(rough), -1, self._block) * block_weight[:, :, None]).reshape(
            rough.shape
        )
        return np.linalg.solve(precision, (gradient @ self.components.T)[:, :, None])[:, :, 0]

    def line_strength(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the length of each fitted spectrum as a vector, (spectra,)."""
        inside = self.components @ self.mean
        outside = max(0, self.mean @ self.mean - inside @ inside)
        return np.sqrt(((coefficients + inside) ** 2).sum(axis=1) + outside + 1e-6)

    @property
    def _block(self) -> int:
        return _BLOCK if len(self.mean) <= _LONG_WINDOW else _LONG_BLOCK

    @cached_property
    def _block_products(self) -> tuple[np.ndarray, np.ndarray]:
        """Each block's products of two components (blocks, pairs), and each pair's place in a square matrix."""
        count = len(self.components)
        blocks = self.components.reshape(count, -1, self._block).transpose(1, 0, 2)
        pairs, places = np.triu_indices(count), np.zeros((count, count), int)
        places[pairs] = places[pairs[::-1]] = np.arange(len(pairs[0]))
        return np.ascontiguousarray((blocks @ blocks.mT)[:, *pairs]), places


def _red_parts(window: Window) -> list[tuple[np.ndarray, int]]:
    """Return the pixels and the number of components of each part of the far red, in a window that has the blue."""
    blue, red = window.ends
    if not (window.grid.is_lamost and blue < _RED_PARTS[0][0] - 1000):
        return []
    return [(window.between(first, last), count) for first, last, count in _RED_PARTS if red > first + 200]


def _project_parts(values: np.ndarray, parts: list[tuple[np.ndarray, int]]) -> None:
    """Project each part of the spectra on its own few components, in place.

    The far red is full of sky lines and molecular bands. With shared components, those would crowd out the
    blue's metal lines, and a fault in the red would move the fit in the blue.
    """
    for pixels, own in parts:
        pca = Pca._principal_components(values[:, pixels], own)
        values[:, pixels] = pca.inverse_transform((values[:, pixels] - pca.mean) @ pca.components.T)


def _with_missing_parts(values: np.ndarray, flux: NormalisedFlux, count: int) -> np.ndarray:
    """Fill in the stretches that some spectra lack, by regression on `count` components of the common pixels.

    Zeros there would get a component of their own, which would tell the instrument and not the star.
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


def _without_spikes(flux: NormalisedFlux, fit: np.ndarray) -> np.ndarray:
    """Return weights that fall off for pixels far from `fit`, such as cosmic rays and sky flux."""
    chi_squared = (flux.values - fit) ** 2 * flux.ivar
    allowed = _SPIKE_SIGMAS**2 * (1 + flux.ivar * _ROUGH_FIT_ERROR**2)
    return flux.ivar * allowed / np.maximum(chi_squared, allowed)
