"""What every method starts from: spectra with their velocities, lines and basis coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from heliaster.spectra import grid
from heliaster.spectra.basis import Basis
from heliaster.spectra.continuum import WINDOW, Lines, normalise
from heliaster.spectra.spectrum import Spectrum
from heliaster.spectra.velocity import velocities

_G_BAND = grid.pixels_between(4000, 5500)
_FEWEST_PIXELS = 30


@dataclass(frozen=True)
class Batch:
    """Spectra made ready for a model.

    Attributes
    ----------
    velocities : (spectra,) km/s, and `measured` marks those that no file stated.
    coefficients : (spectra, components) of `basis`.
    """

    spectra: Sequence[Spectrum]
    velocities: np.ndarray
    measured: np.ndarray
    lines: Lines
    basis: Basis
    coefficients: np.ndarray

    @classmethod
    def of(cls, spectra: Sequence[Spectrum], basis: Basis | None = None) -> Self:
        """Prepare `spectra`. Without a basis, one is learned from them."""
        speeds, measured = velocities(spectra)
        lines = normalise(spectra, speeds)
        basis = basis or Basis.learn(lines)
        coefficients = np.vstack([basis.encode(chunk) for chunk in lines.chunks()])
        return cls(spectra, speeds, measured, lines, basis, coefficients)


def is_empty(spectrum: Spectrum) -> bool:
    """Tell whether there is next to no flux in the range that models use."""
    return bool(np.count_nonzero(spectrum.flux[WINDOW] != 0) < _FEWEST_PIXELS)


def signal_to_noise(spectrum: Spectrum) -> float:
    """Return the mean S/N of the unmasked pixels from 4,000 to 5,500 A, like LAMOST's SNRG."""
    root = np.sqrt(spectrum.ivar[_G_BAND])
    return max(0.0, float(spectrum.flux[_G_BAND] @ root) / max(1, int(np.count_nonzero(root > 0))))
