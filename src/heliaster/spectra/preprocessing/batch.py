"""What every method starts from: spectra with their velocities, normalised flux and PCA coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np

from heliaster.spectra.io import grid
from heliaster.spectra.io.spectrum import Spectrum
from heliaster.spectra.preprocessing.continuum import WINDOW, NormalisedFlux, normalise
from heliaster.spectra.preprocessing.pca import Pca
from heliaster.spectra.preprocessing.velocity import velocities

_G_BAND = grid.pixels_between(4000, 5500)
_FEWEST_PIXELS = 30


@dataclass(frozen=True)
class Batch:
    """Spectra made ready for a model.

    Attributes
    ----------
    velocities : (spectra,) km/s, and `measured` marks those that no file stated.
    coefficients : (spectra, components) of `pca`.
    """

    spectra: Sequence[Spectrum]
    velocities: np.ndarray
    measured: np.ndarray
    flux: NormalisedFlux
    pca: Pca
    coefficients: np.ndarray

    @classmethod
    def of(cls, spectra: Sequence[Spectrum], pca: Pca | None = None) -> Self:
        """Prepare `spectra`. Without a PCA, one is learned from them."""
        speeds, measured = velocities(spectra)
        flux = normalise(spectra, speeds)
        pca = pca or Pca.learn(flux)
        coefficients = np.vstack([pca.transform(chunk) for chunk in flux.chunks()])
        return cls(spectra, speeds, measured, flux, pca, coefficients)

    def __getitem__(self, rows: np.ndarray) -> "Batch":
        """Return the spectra that a mask selects."""
        spectra = list(compress(self.spectra, rows))
        return Batch(
            spectra,
            self.velocities[rows],
            self.measured[rows],
            self.flux[rows],
            self.pca,
            self.coefficients[rows],
        )


def is_empty(spectrum: Spectrum) -> bool:
    """Tell whether there is next to no flux in the range that models use."""
    return bool(np.count_nonzero(spectrum.flux[WINDOW] != 0) < _FEWEST_PIXELS)


def signal_to_noise(spectrum: Spectrum) -> float:
    """Return the mean S/N of the unmasked pixels from 4,000 to 5,500 A, like LAMOST's SNRG."""
    root = np.sqrt(spectrum.ivar[_G_BAND])
    return max(0.0, float(spectrum.flux[_G_BAND] @ root) / max(1, int(np.count_nonzero(root > 0))))
