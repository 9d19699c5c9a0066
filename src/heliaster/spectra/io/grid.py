"""LAMOST's wavelength grid, on which every spectrum is held."""

from typing import Literal, TypeAlias

import numpy as np

Medium: TypeAlias = Literal["air", "vacuum"]

LOG_START, LOG_STEP, PIXELS = 3.5682, 1e-4, 3909
WAVELENGTH = 10 ** (LOG_START + LOG_STEP * np.arange(PIXELS))
"""Vacuum wavelengths in angstroms, from 3,700 to 9,099."""

LIGHT_KM_S = 299_792.458
ARM_JOIN = 5800.0
# The widths at which broadened MILES stars best match bright LAMOST stars, blue arm and red.
LAMOST_FWHM = (3.0, 4.05)
FWHM_PER_SIGMA = 2.3548
_SAME_PIXEL = 0.02


def pixels_between(blue: float, red: float) -> slice:
    """Return the grid's pixels between two wavelengths in angstroms."""
    return slice(*np.searchsorted(WAVELENGTH, [blue, red]).tolist())


def position(wavelength: np.ndarray) -> np.ndarray:
    """Return where vacuum wavelengths in angstroms fall on the grid, in pixels."""
    return (np.log10(wavelength) - LOG_START) / LOG_STEP


def lamost_fwhm(wavelength: np.ndarray) -> np.ndarray:
    return np.where(wavelength < ARM_JOIN, *LAMOST_FWHM)


def air_to_vacuum(wavelength: np.ndarray) -> np.ndarray:
    """Convert angstroms with the IAU's refractive index (Morton 2000), to better than 0.001 A."""
    wavenumber_squared = (1e4 / wavelength.clip(min=2000)) ** 2
    refraction = 2.406147e-2 / (130 - wavenumber_squared) + 1.5998e-4 / (38.9 - wavenumber_squared)
    return wavelength * (1 + 8.34254e-5 + refraction)


def first_pixel(log_start: float, log_end: float, count: int) -> int | None:
    """Return where `count` log-spaced pixels start on the grid, or None if they fall between its pixels."""
    start, end = (log_start - LOG_START) / LOG_STEP, (log_end - LOG_START) / LOG_STEP
    aligned = abs((start + 0.5) % 1 - 0.5) < _SAME_PIXEL and abs(end - start - count + 1) < _SAME_PIXEL
    return round(start) if aligned else None


def place(values: np.ndarray, first: int) -> np.ndarray:
    """Copy values (..., pixels) that start at pixel `first` onto the grid, as float32. Other pixels are zero."""
    placed = np.zeros((*values.shape[:-1], PIXELS), np.float32)
    start, stop = max(first, 0), min(first + values.shape[-1], PIXELS)
    if start < stop:
        placed[..., start:stop] = values[..., start - first : stop - first]
    return placed
