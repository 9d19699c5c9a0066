"""Wavelength grids with even steps in the logarithm, and LAMOST's own."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

Medium: TypeAlias = Literal["air", "vacuum"]

LIGHT_KM_S = 299_792.458
FWHM_PER_SIGMA = 2.3548
LAMOST_ARM_JOIN = 5800.0
# The widths at which broadened MILES stars best match bright LAMOST stars, in the blue arm and in the red.
_LAMOST_FWHM = (3.0, 4.05)
_LAMOST_POWER_IN_FAR_RED = 1835  # from the calcium triplet of its giants, against synthetic spectra
_SAME_PIXEL = 0.02


@dataclass(frozen=True, eq=False)
class Grid:
    """Pixels at the vacuum wavelengths 10 ** (log_start + log_step * i) angstroms, with a resolution.

    A velocity shifts every pixel of such a grid by the same amount.

    Attributes
    ----------
    fwhm : (pixels,) the width of an unresolved line in angstroms. Sharper spectra are blurred to this width.
    own_log_step : the pixel size of the instrument that the grid was made for, or 0 for LAMOST. A spectrum with
        such pixels is taken to have the grid's resolution, unless it states another.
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
        """The velocity that shifts a spectrum by one pixel."""
        return float(LIGHT_KM_S * self.log_step * np.log(10))

    def pixels_between(self, blue: float, red: float) -> slice:
        """Return the pixels between two wavelengths in angstroms."""
        return slice(*np.searchsorted(self.wavelength, [blue, red]).tolist())

    def position(self, wavelength: np.ndarray) -> np.ndarray:
        """Return where vacuum wavelengths in angstroms fall on the grid, in pixels."""
        return (np.log10(wavelength) - self.log_start) / self.log_step

    def first_pixel(self, wavelength: np.ndarray) -> int | None:
        """Return the pixel at which `wavelength` starts, or None unless it follows the grid pixel for pixel."""
        samples = np.array([0, len(wavelength) // 2, len(wavelength) - 1])
        starts = (self.position(wavelength[samples]) - samples).tolist()
        first = round(starts[0])
        return first if all(abs(start - first) < _SAME_PIXEL for start in starts) else None

    def place(self, values: np.ndarray, first: int) -> np.ndarray:
        """Put values that start at pixel `first` on the grid, as float32. Other pixels are zero."""
        if first == 0 and len(values) == len(self):
            return values.astype(np.float32, copy=False)
        placed = np.zeros(len(self), np.float32)
        start, stop = max(first, 0), min(first + len(values), len(self))
        if start < stop:
            placed[start:stop] = values[start - first : stop - first]
        return placed


def lamost_fwhm(wavelength: np.ndarray) -> np.ndarray:
    """Return the width in angstroms of an unresolved line in LAMOST's low-resolution survey."""
    blue_arm, red_arm = _LAMOST_FWHM
    return np.where(
        wavelength < LAMOST_ARM_JOIN, blue_arm, np.maximum(red_arm, wavelength / _LAMOST_POWER_IN_FAR_RED)
    )


LAMOST = Grid(3.5682, 1e-4, lamost_fwhm(10 ** (3.5682 + 1e-4 * np.arange(3909))))
"""The pixels of LAMOST's low-resolution survey, from 3,700 to 9,099 A."""
