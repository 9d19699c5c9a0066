"""Wavelength grids with equal steps in log wavelength, and the grid of LAMOST's low-resolution survey."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

Medium: TypeAlias = Literal["air", "vacuum"]

LIGHT_KM_S = 299_792.458
FWHM_PER_SIGMA = 2.3548
LAMOST_ARM_JOIN = 5800.0  # angstroms; LAMOST's blue and red spectrograph arms meet here
# The FWHM in angstroms at which broadened MILES stars best match bright LAMOST stars, in the blue and the red arm.
_LAMOST_FWHM = (3.0, 4.05)
# The resolving power at which synthetic spectra best match the calcium triplet of LAMOST's giants.
_LAMOST_POWER_IN_FAR_RED = 1835
_SAME_PIXEL = 0.02  # two pixels coincide if their centres are within this fraction of a pixel


@dataclass(frozen=True, eq=False)
class Grid:
    """The pixels and the spectral resolution that a model works with.

    Pixel i lies at the vacuum wavelength `10 ** (log_start + log_step * i)` angstroms. On such a grid, a radial
    velocity shifts every line by the same number of pixels.

    Attributes
    ----------
    log_start, log_step
        The log10 of the first wavelength in angstroms, and the step in log10 from one pixel to the next.
    fwhm
        The full width at half maximum of an unresolved line in angstroms, shape (pixels,). A spectrum with sharper
        lines is blurred to this width.
    own_log_step
        The pixel size, in log10 of wavelength, of the instrument that the grid was made for, or 0 for LAMOST. A
        spectrum with pixels of this size is assumed to have the grid's resolution, unless it states its own.
    """

    log_start: float
    log_step: float
    fwhm: np.ndarray
    own_log_step: float = 0.0

    def __len__(self) -> int:
        return len(self.fwhm)

    @cached_property
    def wavelength(self) -> np.ndarray:
        """The centre of each pixel in angstroms, (pixels,)."""
        return 10 ** (self.log_start + self.log_step * np.arange(len(self)))

    @property
    def is_lamost(self) -> bool:
        """Whether the grid has the pixels and the resolution of LAMOST's low-resolution survey."""
        return not self.own_log_step

    @property
    def pixel_km_s(self) -> float:
        """The radial velocity, in km/s, that shifts a spectrum by one pixel."""
        return float(LIGHT_KM_S * self.log_step * np.log(10))

    def pixels_between(self, blue: float, red: float) -> slice:
        """Return the pixels between two wavelengths in angstroms."""
        return slice(*np.searchsorted(self.wavelength, [blue, red]).tolist())

    def position(self, wavelength: np.ndarray) -> np.ndarray:
        """Return the fractional pixel numbers of vacuum wavelengths in angstroms."""
        return (np.log10(wavelength) - self.log_start) / self.log_step

    def first_pixel(self, wavelength: np.ndarray) -> int | None:
        """Return the grid pixel at which a spectrum starts, or None if its pixels do not coincide with the grid's."""
        samples = np.array([0, len(wavelength) // 2, len(wavelength) - 1])
        starts = (self.position(wavelength[samples]) - samples).tolist()
        first = round(starts[0])
        return first if all(abs(start - first) < _SAME_PIXEL for start in starts) else None

    def place(self, values: np.ndarray, first: int) -> np.ndarray:
        """Return a float32 array of the grid's length, with `values` from pixel `first` on and zeros elsewhere."""
        if first == 0 and len(values) == len(self):
            return values.astype(np.float32, copy=False)
        placed = np.zeros(len(self), np.float32)
        start, stop = max(first, 0), min(first + len(values), len(self))
        if start < stop:
            placed[start:stop] = values[start - first : stop - first]
        return placed


def lamost_fwhm(wavelength: np.ndarray) -> np.ndarray:
    """Return the FWHM of an unresolved line in LAMOST's low-resolution survey. Input and result are in angstroms."""
    blue_fwhm, narrowest_red_fwhm = _LAMOST_FWHM
    red_fwhm = np.maximum(narrowest_red_fwhm, wavelength / _LAMOST_POWER_IN_FAR_RED)
    return np.where(wavelength < LAMOST_ARM_JOIN, blue_fwhm, red_fwhm)


LAMOST = Grid(3.5682, 1e-4, lamost_fwhm(10 ** (3.5682 + 1e-4 * np.arange(3909))))
"""The pixels of LAMOST's low-resolution survey, from 3,700 to 9,099 angstroms."""
