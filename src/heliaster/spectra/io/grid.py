"""LAMOST's wavelength grid, on which every spectrum is held, and the way onto it from any other."""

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
_FWHM_PER_SIGMA = 2.3548
_SAME_PIXEL = 0.02


def pixels_between(blue: float, red: float) -> slice:
    """Return the grid's pixels between two wavelengths in angstroms."""
    return slice(*np.searchsorted(WAVELENGTH, [blue, red]).tolist())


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
    """Copy values that start at pixel `first` onto the grid, as float32. Other pixels are zero."""
    placed = np.zeros(PIXELS, np.float32)
    start, stop = max(first, 0), min(first + len(values), PIXELS)
    if start < stop:
        placed[start:stop] = values[start - first : stop - first]
    return placed


def rebin(wavelength: np.ndarray, flux: np.ndarray, ivar: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Average a finite spectrum over the grid's pixels. One that is partly masked or uncovered is masked."""
    from scipy.interpolate import CubicSpline

    old, new = _edges(wavelength), _edges(WAVELENGTH)
    widths = np.diff(old)

    def accumulated(amounts: np.ndarray) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(amounts)])

    def summed(amounts: np.ndarray) -> np.ndarray:
        return np.diff(np.interp(new, old, accumulated(amounts)))

    # A pixel beside a gap in the table would otherwise stretch across it.
    good = (ivar > 0) & (widths < 10 * np.median(widths))
    covered = summed(good * widths) > 0.9 * np.diff(new)
    # A spline through the running total keeps lines as deep as they were; straight pieces would blur them.
    total = CubicSpline(old, accumulated(flux * widths))(new.clip(old[0], old[-1]))
    return np.diff(total) / np.diff(new), summed(ivar) * covered


def broaden(wavelength: np.ndarray, flux: np.ndarray, fwhm: float) -> np.ndarray:
    """Blur a spectrum whose lines are `fwhm` angstroms wide to LAMOST's resolution. None is sharpened."""
    from scipy.ndimage import gaussian_filter1d

    blurred = flux.copy()
    for arm, target in zip((wavelength < ARM_JOIN, wavelength >= ARM_JOIN), LAMOST_FWHM, strict=True):
        if target > fwhm and arm.sum() > 1:
            sigma = np.sqrt(target**2 - fwhm**2) / _FWHM_PER_SIGMA / np.median(np.diff(wavelength[arm]))
            blurred[arm] = gaussian_filter1d(flux, min(sigma, 500))[arm]
    return blurred


def _edges(centres: np.ndarray) -> np.ndarray:
    padded = np.pad(centres, 1, "reflect", reflect_type="odd")
    return (padded[1:] + padded[:-1]) / 2
