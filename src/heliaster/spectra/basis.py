"""A few dozen shapes that add up to any training spectrum, and their noise-weighted fit to new ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from heliaster.spectra.continuum import Lines

BLOCK = 16
_MOST_SHAPES, _MAIN_SHAPES = 64, 12
_SPIKE_SIGMAS = 4.0
_ROUGH_FIT_ERROR = 0.03
_FINE_DETAIL = 0.02
_CORRELATED_PIXELS, _BLOCK_ERROR = 2, 0.01
_MOST_SPECTRA = 5000


@dataclass(frozen=True)
class Basis:
    """Probabilistic principal components of line depths.

    Attributes
    ----------
    mean : (pixels,)
    shapes : (components, pixels), orthonormal.
    spreads : (components,) the standard deviation of each coefficient. As a prior, it keeps noise out.
    """

    mean: np.ndarray
    shapes: np.ndarray
    spreads: np.ndarray

    @classmethod
    def learn(cls, lines: Lines) -> Self:
        """Find the shapes, each time from spectra whose noisy pixels were drawn towards the last fit."""
        lines = lines[:: len(lines.depth) // _MOST_SPECTRA + 1]
        # With more shapes than this, each training spectrum's noise would get one of its own.
        components = min(_MOST_SHAPES, len(lines.depth) // 4)
        cleaned = lines.depth * lines.weight / (lines.weight + 0.2**-2)
        for _ in range(2):
            basis = cls._principal_components(cleaned, components * 5 // 8)
            fit = basis.rebuild(basis.encode(lines))
            weight = _without_spikes(lines, fit)
            cleaned = fit + (lines.depth - fit) * weight / (weight + _FINE_DETAIL**-2)
        return cls._principal_components(cleaned, components)

    @classmethod
    def _principal_components(cls, depth: np.ndarray, components: int) -> Self:
        from sklearn.utils.extmath import randomized_svd

        mean = depth.mean(axis=0)
        _, sizes, shapes = randomized_svd(depth - mean, components, n_iter=4, random_state=0)
        spreads = (sizes / len(depth) ** 0.5).clip(min=1e-4).astype(np.float32)
        # A copy sent to a worker is contiguous, and another layout would round differently.
        return cls(mean, np.ascontiguousarray(shapes), spreads)

    def rebuild(self, coefficients: np.ndarray) -> np.ndarray:
        """Return line depths (spectra, pixels) from the first few coefficients, or all."""
        return coefficients @ self.shapes[: coefficients.shape[1]] + self.mean

    def encode(self, lines: Lines) -> np.ndarray:
        """Return the most probable coefficients, (spectra, components), given each pixel's noise.

        Weights are averaged over blocks of pixels, which makes the normal equations 16 times cheaper.
        Within a block, a masked pixel or a spike takes its value from a rough fit.
        """
        rough = self.rebuild(((lines.depth - self.mean) * (lines.weight > 0)) @ self.shapes[:_MAIN_SHAPES].T)
        weight = _without_spikes(lines, rough)
        block_weight = _block_means(weight)
        count = len(self.shapes)
        blocks = self.shapes.T.reshape(-1, BLOCK, count)
        products = (blocks.transpose(0, 2, 1) @ blocks).reshape(len(blocks), -1)
        precision = (block_weight @ products).reshape(-1, count, count) + np.diag(self.spreads**-2)
        pull = weight * (lines.depth - rough) + np.repeat(block_weight, BLOCK, axis=1) * (rough - self.mean)
        return np.linalg.solve(precision, (pull @ self.shapes.T)[:, :, None])[:, :, 0]

    def misfit(self, lines: Lines, coefficients: np.ndarray) -> np.ndarray:
        """Return the reduced chi-squared of the fit over blocks of pixels, (spectra,).

        Blocks keep wrong features and average the noise down. Stars give about 1.
        """
        weight = _block_means(lines.weight)
        residual = _block_means(lines.weight * (lines.depth - self.rebuild(coefficients))) / (weight + 1e-9)
        chi_squared = residual**2 * weight / (_CORRELATED_PIXELS / BLOCK + weight * _BLOCK_ERROR**2)
        return chi_squared.sum(axis=1) / np.maximum(np.count_nonzero(weight, axis=1), 1)


def _block_means(values: np.ndarray) -> np.ndarray:
    """Average (spectra, pixels) over blocks of `BLOCK` pixels."""
    return (values.reshape(-1, BLOCK) @ np.full(BLOCK, 1 / BLOCK, np.float32)).reshape(len(values), -1)


def _without_spikes(lines: Lines, fit: np.ndarray) -> np.ndarray:
    """Return weights that fall off for pixels far from `fit`, such as cosmic rays and sky lines."""
    chi_squared = (lines.depth - fit) ** 2 * lines.weight
    allowed = _SPIKE_SIGMAS**2 * (1 + lines.weight * _ROUGH_FIT_ERROR**2)
    return lines.weight * allowed / np.maximum(chi_squared, allowed)
