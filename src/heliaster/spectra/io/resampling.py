"""From any rising wavelengths onto LAMOST's grid and resolution, for many spectra at once."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np

from heliaster.spectra.io import grid

_BINS_PER_PIXEL = 4
# The window's standard deviation: in given pixels at least, and in grid pixels at most.
_NARROWEST, _WIDEST = 0.55, 12.0
_REACH = 4
_LEAST_COVER = 0.9


def excess_blur(wavelength: np.ndarray, fwhm: np.ndarray) -> float:
    """Return the sigma, in grid pixels, by which lines of `fwhm` angstroms are broader than LAMOST's."""
    excess = _excess_variance(wavelength, fwhm)
    blue = excess[(wavelength > 4000) & (wavelength < grid.ARM_JOIN)]
    return float(np.sqrt(max(0, np.median(blue if len(blue) else excess))))


def resample(
    wavelength: np.ndarray, flux: np.ndarray, ivar: np.ndarray, fwhm: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, float]:
    """Average finite float32 spectra (spectra, pixels) over the grid's pixels, and give their `excess_blur`.

    Lines of `fwhm` angstroms (pixels,) are blurred to LAMOST's width, or to one excess over it in all pixels.
    None leaves them as they are. A grid pixel that is partly masked or uncovered is masked.
    """
    fwhm = grid.lamost_fwhm(wavelength) if fwhm is None else fwhm
    matrices = _matrices(wavelength.tobytes(), np.ascontiguousarray(fwhm, float).tobytes())
    good = (ivar > 0).astype(np.float32)
    if matrices.starts is not None:
        counts = np.diff(matrices.starts, append=len(wavelength)).astype(np.float32)
        flux, ivar, good = (np.add.reduceat(part, matrices.starts, axis=1) for part in (flux, ivar, good))
        flux, good = flux / counts, good / counts
    cover = matrices.cover @ (good[:1] if good.all() else good).T
    weights = (matrices.shares @ ivar.T) * (cover > _LEAST_COVER)
    return (matrices.average @ flux.T).T, weights.T, matrices.excess


@dataclass(frozen=True)
class _Matrices:
    """Sparse (grid pixels, given pixels) arrays. Fine pixels are first summed in bins that begin at `starts`."""

    starts: np.ndarray | None
    average: Any
    shares: Any
    cover: Any
    excess: float

    @classmethod
    def of(cls, wavelength: np.ndarray, fwhm: np.ndarray) -> Self:
        from scipy.sparse import csr_array

        excess, given = excess_blur(wavelength, fwhm), grid.position(wavelength)
        pixels = np.arange(grid.PIXELS)[grid.pixels_between(wavelength[0], wavelength[-1])]
        blur = np.interp(pixels, given, excess**2 - _excess_variance(wavelength, fwhm)).clip(min=0)
        starts = np.flatnonzero(np.diff(np.floor(given * _BINS_PER_PIXEL), prepend=-np.inf))
        if binned := _BINS_PER_PIXEL < len(starts) < 0.75 * len(given):
            given = np.add.reduceat(given, starts) / np.diff(starts, append=len(given))
        before, after = _half_widths(given)
        own_width = np.interp(pixels, given, before + after)
        # A pixel is a box, whose variance is a twelfth of its width squared.
        variance = blur + (1 - own_width**2) / 12
        window = np.sqrt(np.maximum(variance, (_NARROWEST * own_width) ** 2)).clip(max=_WIDEST)
        first, last = np.searchsorted(given, [pixels - _REACH * window, pixels + _REACH * window])
        band = first + np.arange((last - first).max(initial=1))[:, None]
        inside, band = band < last, band.clip(max=len(given) - 1)
        offsets = (given[band] - pixels).astype(np.float32)
        before, after = (half.astype(np.float32)[band] * inside for half in (before, after))
        average = _weights(
            offsets / window.astype(np.float32), before + after, (variance / window**2).astype(np.float32)
        )
        sound = np.abs(average).sum(axis=0) < 3
        cover = ((offsets + after).clip(-0.5, 0.5) - (offsets - before).clip(-0.5, 0.5)) * sound
        ends = len(band) * np.searchsorted(pixels, np.arange(grid.PIXELS + 1))

        def sparse(weights: np.ndarray) -> Any:
            kept = np.where(sound & inside, weights, 0).T.ravel()
            matrix = csr_array((kept, band.T.flatten(), ends.copy()), (grid.PIXELS, len(given)))
            matrix.eliminate_zeros()
            return matrix

        shares = cover / (before + after)
        return cls(starts if binned else None, sparse(average), sparse(shares), sparse(cover), excess)


@lru_cache(maxsize=8)
def _matrices(wavelength: bytes, fwhm: bytes) -> _Matrices:
    return _Matrices.of(np.frombuffer(wavelength), np.frombuffer(fwhm))


def _excess_variance(wavelength: np.ndarray, fwhm: np.ndarray) -> np.ndarray:
    """Return the variance of the lines less that of LAMOST's, in grid pixels squared."""
    pixel = wavelength * np.log(10) * grid.LOG_STEP
    return (fwhm**2 - grid.lamost_fwhm(wavelength) ** 2) / (grid.FWHM_PER_SIGMA * pixel) ** 2


def _half_widths(centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how far each pixel reaches to either side. None stretches across a gap in the table."""
    steps = np.pad(np.diff(centres), 1, "edge")
    beside = np.pad(steps, 1, "edge")
    usual = np.maximum(beside[:-2], beside[2:])
    halves = np.where((steps > 5 * usual) & (steps > 10 * np.median(steps)), usual, steps) / 2
    return halves[:-1], halves[1:]


def _weights(offsets: np.ndarray, widths: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Return a Gaussian times the parabola that gives each column of weights sum 1, mean 0 and `variance`.

    Wide weights come out as the plain Gaussian, and narrow ones as cubic interpolation, which blurs no line.
    """
    bell = widths * np.exp(-0.5 * offsets**2)
    bell /= bell.sum(axis=0)
    mean = (bell * offsets).sum(axis=0)
    linear = offsets - mean
    square = linear**2
    second, third = (bell * square).sum(axis=0), (bell * square * linear).sum(axis=0)
    square -= second + third / second * linear
    wanted = variance + mean**2 - second + third / second * mean
    return bell * (1 - mean / second * linear + wanted / (bell * square**2).sum(axis=0) * square)
