"""A few dozen principal components that add up to any training spectrum, and their noise-weighted fit to new ones."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from heliaster.spectra.preprocessing.continuum import NormalisedFlux, means_of_runs

BLOCK = 16
_MOST_COMPONENTS, _MAIN_COMPONENTS = 64, 12
_SPIKE_SIGMAS = 4.0
_ROUGH_FIT_ERROR = 0.03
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
        count = min(_MOST_COMPONENTS, len(flux.values) // 4)
        cleaned = flux.values * flux.ivar / (flux.ivar + 0.2**-2)
        for _ in range(2):
            pca = cls._principal_components(cleaned, count * 5 // 8)
            fit = pca.inverse_transform(pca.transform(flux))
            weight = _without_spikes(flux, fit)
            cleaned = fit + (flux.values - fit) * weight / (weight + _FINE_DETAIL**-2)
        return cls._principal_components(cleaned, count)

    @classmethod
    def _principal_components(cls, values: np.ndarray, count: int) -> Self:
        from sklearn.utils.extmath import randomized_svd

        mean = values.mean(axis=0)
        _, sizes, components = randomized_svd(values - mean, count, n_iter=4, random_state=0)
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
        rough = self.inverse_transform(
            ((flux.values - self.mean) * (flux.ivar > 0)) @ self.components[:_MAIN_COMPONENTS].T
        )
        weight = _without_spikes(flux, rough)
        block_weight = means_of_runs(weight, BLOCK)
        upper, places = self._block_products
        precision = (block_weight @ upper).take(places, axis=1)
        np.einsum("sii->si", precision)[:] += self.spreads**-2
        pull = weight * (flux.values - rough)
        rough -= self.mean
        pull += (rough.reshape(len(rough), -1, BLOCK) * block_weight[:, :, None]).reshape(rough.shape)
        return np.linalg.solve(precision, (pull @ self.components.T)[:, :, None])[:, :, 0]

    def line_strength(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the length of each fitted spectrum as a vector, (spectra,)."""
        inside = self.components @ self.mean
        outside = max(0, self.mean @ self.mean - inside @ inside)
        return np.sqrt(((coefficients + inside) ** 2).sum(axis=1) + outside + 1e-6)

    @cached_property
    def _block_products(self) -> tuple[np.ndarray, np.ndarray]:
        """Each block's products of two components (blocks, pairs), and each pair's place in a square matrix."""
        count = len(self.components)
        blocks = self.components.reshape(count, -1, BLOCK).transpose(1, 0, 2)
        pairs, places = np.triu_indices(count), np.zeros((count, count), int)
        places[pairs] = places[pairs[::-1]] = np.arange(len(pairs[0]))
        return np.ascontiguousarray((blocks @ blocks.mT)[:, *pairs]), places


def _without_spikes(flux: NormalisedFlux, fit: np.ndarray) -> np.ndarray:
    """Return weights that fall off for pixels far from `fit`, such as cosmic rays and sky flux."""
    chi_squared = (flux.values - fit) ** 2 * flux.ivar
    allowed = _SPIKE_SIGMAS**2 * (1 + flux.ivar * _ROUGH_FIT_ERROR**2)
    return flux.ivar * allowed / np.maximum(chi_squared, allowed)
