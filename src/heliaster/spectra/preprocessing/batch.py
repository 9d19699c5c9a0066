"""What every method starts from: spectra with their velocities, normalised flux and PCA coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from heliaster.spectra.io.grid import LAMOST
from heliaster.spectra.io.resampling import on_grid
from heliaster.spectra.io.spectrum import Spectrum
from heliaster.spectra.preprocessing.continuum import (
    BANDS,
    WAVELENGTH,
    WINDOW,
    NormalisedFlux,
    means_of_runs,
    normalise,
)
from heliaster.spectra.preprocessing.pca import Pca
from heliaster.spectra.preprocessing.velocity import brought_to_rest

_G_BAND = LAMOST.pixels_between(4000, 5500)
_FEWEST_PIXELS, _GAP_PIXELS = 30, 8
_SAMPLED, _MOST_AT_TOP = slice(WINDOW.start, WINDOW.stop, 8), 0.03


@dataclass(frozen=True)
class Batch:
    """Spectra made ready for a method.

    Attributes
    ----------
    spectra : as observed. Simulated re-observations have none.
    velocities : (spectra,) the km/s that were taken out of `flux`.
    coefficients : (spectra, components) of `pca`.
    blur, foreign : (spectra,), as on a `Spectrum`.
    """

    spectra: Sequence[Spectrum]
    velocities: np.ndarray
    flux: NormalisedFlux
    pca: Pca
    coefficients: np.ndarray
    blur: np.ndarray
    foreign: np.ndarray

    @classmethod
    def of(
        cls,
        spectra: Sequence[Spectrum],
        pca: Pca | None = None,
        velocities: np.ndarray | None = None,
        despike: bool = True,
    ) -> Self:
        """Prepare `spectra`. Without a PCA, one is learned from them; without velocities, they are found."""
        spectra = list(on_grid(spectra, LAMOST))
        if velocities is None:
            velocities, flux = brought_to_rest(spectra)
        else:
            flux = normalise(spectra, velocities, despike)
        pca = pca or Pca.learn(flux)
        coefficients = np.vstack([pca.transform(chunk) for chunk in flux.chunks()])
        blur, foreign = np.array([(one.excess_blur, one.foreign) for one in spectra], np.float32).T
        return cls(spectra, velocities, flux, pca, coefficients, blur, foreign)

    def __len__(self) -> int:
        return len(self.coefficients)

    def __getitem__(self, rows: np.ndarray) -> "Batch":
        """Return the spectra that a mask selects."""
        return Batch(
            list(compress(self.spectra, rows)),
            self.velocities[rows],
            self.flux[rows],
            self.pca,
            *(column[rows] for column in (self.coefficients, self.blur, self.foreign)),
        )

    @cached_property
    def coverage(self) -> np.ndarray:
        """The share of each band's pixels that are not masked, (spectra, bands)."""
        return means_of_runs((self.flux.ivar > 0).astype(np.float32), len(WAVELENGTH) // BANDS)

    @cached_property
    def gaps(self) -> np.ndarray:
        """The share of each band that lies in gaps, (spectra, bands). Scattered masked pixels cost far less."""
        return (self._block_ivar == 0).mean(axis=2, dtype=np.float32)

    @cached_property
    def _block_ivar(self) -> np.ndarray:
        return means_of_runs(self.flux.ivar, _GAP_PIXELS).reshape(len(self), BANDS, -1)

    @cached_property
    def conditions(self) -> np.ndarray:
        """How each was observed, in numbers of about unit size: each band's noise and gaps, all masks, and the blur."""
        noise, masked = 1.5 - np.log(self._block_ivar.mean(axis=2) + 1) / 4, 1 - self.coverage.mean(axis=1)
        return np.column_stack([noise, self.gaps, 2 * masked, self.blur])


def is_empty(spectrum: Spectrum) -> bool:
    """Tell whether there is next to no flux in the range that models use."""
    return bool(np.count_nonzero(spectrum.flux[WINDOW] != 0) < _FEWEST_PIXELS)


def clipped(spectra: Sequence[Spectrum]) -> np.ndarray:
    """Mark the spectra of which many pixels share the highest flux, as saturation or a cut at the continuum leaves."""
    flux = np.array([spectrum.flux[_SAMPLED] for spectrum in spectra])
    top = flux.max(axis=1, keepdims=True)
    return ((flux >= 0.9999 * top) & (top > 0)).mean(axis=1) > _MOST_AT_TOP


def signal_to_noise(spectra: Sequence[Spectrum], pixels: slice = _G_BAND) -> np.ndarray:
    """Return the mean S/N of the unmasked pixels from 4,000 to 5,500 A, like LAMOST's SNRG.

    A spectrum that has under a third of them is judged on all the pixels that models use.
    """
    root = np.sqrt([spectrum.ivar[pixels] for spectrum in spectra])
    counts = (root > 0).sum(axis=1, dtype=np.int16)
    sums = np.vecdot(np.array([spectrum.flux[pixels] for spectrum in spectra]), root)
    ratios = (sums / counts.clip(min=1)).clip(min=0).astype(float)
    if pixels == _G_BAND and (few := counts < root.shape[1] / 3).any():
        ratios[few] = signal_to_noise(list(compress(spectra, few)), WINDOW)
    return ratios
