"""From a spectrum's own pixels onto a grid and its resolution, for many spectra at once."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np

from heliaster.spectra.io import estimation
from heliaster.spectra.io.cleaning import bridged
from heliaster.spectra.io.grid import FWHM_PER_SIGMA, Grid, lamost_fwhm
from heliaster.spectra.io.spectrum import PIXELS_AT_ONCE, Spectrum
from heliaster.spectra.io.wavelengths import MIN_PIXELS

_BINS_PER_PIXEL = 4
# The standard deviation of the averaging window is at least this many given pixels, and at most this many grid pixels.
_NARROWEST, _WIDEST = 0.55, 12.0
_REACH = 4  # standard deviations
_SAME_WIDTH = 1e-3
_LEAST_COVER = 0.9
_MARGIN = 1.04  # given pixels up to this factor beyond the grid's ends can still matter
_LIKE_THE_GRID = 2.65 / 3, 1.3  # the estimates of the line width that spectra at the grid's resolution give
_ESTIMATED = "the resolution is estimated from the flux. Give `fwhm=` or `resolving_power=`"


def on_grid(spectra: Iterable[Spectrum], grid: Grid) -> Iterator[Spectrum]:
    """Yield each spectrum on the pixels of `grid`, and blurred to the grid's resolution if it is sharper.

    A spectrum that is on the grid already passes unchanged.
    """
    for sharing in _runs_of_like_pixels(spectra):
        if sharing[0].wavelength is grid.wavelength or sharing[0].problem:
            yield from sharing
        else:
            yield from _placed(sharing, grid)


def _runs_of_like_pixels(spectra: Iterable[Spectrum]) -> Iterator[list[Spectrum]]:
    """Yield short runs of consecutive spectra that can be resampled together.

    The spectra of a run share one array of wavelengths and one of line widths, as the rows of a table do.
    """
    run: list[Spectrum] = []
    for spectrum in spectra:
        if run:
            last = run[-1]
            same_pixels = last.wavelength is spectrum.wavelength and last.fwhm is spectrum.fwhm
            same_instrument = last.other_instrument == spectrum.other_instrument
            run_is_full = len(run) * len(last.flux) > PIXELS_AT_ONCE
            if run_is_full or not (same_pixels and same_instrument):
                yield run
                run = []
        run.append(spectrum)
    if run:
        yield run


def _placed(spectra: list[Spectrum], grid: Grid) -> list[Spectrum]:
    """Bring spectra that share their wavelengths and resolution onto the grid."""
    given = spectra[0]
    first = grid.first_pixel(given.wavelength)
    if first is not None and _has_resolution_of(grid, given, first):
        return [_with(one, grid, grid.place(one.flux, first), grid.place(one.ivar, first)) for one in spectra]
    near = slice(*np.searchsorted(given.wavelength, grid.wavelength[[0, -1]] * [1 / _MARGIN, _MARGIN]))
    wavelength = given.wavelength[near]
    if np.diff(np.searchsorted(wavelength, grid.wavelength[[0, -1]])) < MIN_PIXELS:
        return [_out_of_range(one, grid) for one in spectra]
    ivar = np.array([one.ivar[near] for one in spectra])
    flux = bridged(wavelength, np.array([one.flux[near] for one in spectra]), ivar > 0)
    with np.errstate(all="ignore"):
        if given.fwhm is not None:
            fwhm = given.fwhm[near]
        elif _has_pixels_of(grid, wavelength):
            fwhm = np.interp(wavelength, grid.wavelength, grid.fwhm)
        else:
            return _with_estimated_widths(spectra, wavelength, flux, ivar, grid)
        values, weights, blur = resample(wavelength, flux, ivar, fwhm, grid)
    return [_with(one, grid, values[row], weights[row], blur) for row, one in enumerate(spectra)]


def _has_pixels_of(grid: Grid, wavelength: np.ndarray) -> bool:
    """Tell whether pixels are as wide as those of the instrument that the grid was made for."""
    inside = wavelength[(wavelength > grid.wavelength[0]) & (wavelength < grid.wavelength[-1])]
    return math.isclose(np.median(np.diff(np.log10(inside))), grid.own_log_step, rel_tol=0.15)


def _has_resolution_of(grid: Grid, spectrum: Spectrum, first: int) -> bool:
    """Tell whether a spectrum that starts at the grid's pixel `first` has the grid's line widths at both ends."""
    start, last = max(first, 0), min(first + len(spectrum.flux), len(grid)) - 1
    if spectrum.fwhm is None or last < start:
        return False
    expected = _lamost_widths(grid) if grid.is_lamost else grid.fwhm
    return all(
        math.isclose(spectrum.fwhm[pixel - first], expected[pixel], rel_tol=_SAME_WIDTH)
        for pixel in (start, last)
    )


@lru_cache(maxsize=8)
def _lamost_widths(grid: Grid) -> np.ndarray:
    """Return LAMOST's line widths. An old model's grid has narrower ones in the far red, but is LAMOST's too."""
    return lamost_fwhm(grid.wavelength)


def _with_estimated_widths(
    spectra: list[Spectrum], wavelength: np.ndarray, flux: np.ndarray, ivar: np.ndarray, grid: Grid
) -> list[Spectrum]:
    """Resample spectra that state no resolution, each with the line width that its own flux shows."""
    widths = estimation.line_widths(wavelength, flux)
    grid_fwhm = np.interp(wavelength, grid.wavelength, grid.fwhm)
    ratios = widths / np.median(grid_fwhm[estimation.telling_pixels(wavelength)])
    differs = (ratios <= _LIKE_THE_GRID[0]) | (ratios >= _LIKE_THE_GRID[1])
    widths = np.where(differs, widths.round(1), 0)
    placed = list(spectra)
    for width in np.unique(widths):
        rows = np.flatnonzero(widths == width)
        fwhm = np.full_like(wavelength, width) if width else grid_fwhm
        values, weights, blur = resample(wavelength, flux[rows], ivar[rows], fwhm, grid)
        for place, row in enumerate(rows):
            placed[row] = _with(spectra[row], grid, values[place], weights[place], blur)
            placed[row].notes += (_ESTIMATED,)
    return placed


def _with(spectrum: Spectrum, grid: Grid, flux: np.ndarray, ivar: np.ndarray, blur: float = 0.0) -> Spectrum:
    """Return a copy of `spectrum` that has these values on the grid's pixels."""
    blur = max(blur, spectrum.excess_blur)
    return replace(
        spectrum, wavelength=grid.wavelength, flux=flux, ivar=ivar, fwhm=grid.fwhm, excess_blur=blur
    )


def _out_of_range(spectrum: Spectrum, grid: Grid) -> Spectrum:
    blue, red = spectrum.wavelength[[0, -1]]
    problem = (
        f"{spectrum.file or 'The spectrum'}: it runs from {blue:,.0f} to {red:,.0f} A, outside the model's range. "
        "Check its wavelengths and their unit."
    )
    return replace(Spectrum.unreadable(spectrum.file, problem), obsid=spectrum.obsid)


def resample(
    wavelength: np.ndarray, flux: np.ndarray, ivar: np.ndarray, fwhm: np.ndarray, grid: Grid
) -> tuple[np.ndarray, np.ndarray, float]:
    """Average finite float32 spectra (spectra, pixels) over the grid's pixels, and give their `excess_blur`.

    Lines of `fwhm` angstroms (pixels,) are blurred to the grid's width. If they are broader than that, they are
    blurred to one excess over it in all pixels. A grid pixel that is partly masked or uncovered is masked.
    """
    matrices = _matrices(wavelength.tobytes(), np.ascontiguousarray(fwhm, float).tobytes(), grid)
    good = (ivar > 0).astype(np.float32)
    if matrices.starts is not None:
        counts = np.diff(matrices.starts, append=len(wavelength)).astype(np.float32)
        flux, ivar, good = (np.add.reduceat(part, matrices.starts, axis=1) for part in (flux, ivar, good))
        flux, good = flux / counts, good / counts
    cover = matrices.cover @ (good[:1] if good.all() else good).T
    weights = np.ascontiguousarray(((matrices.shares @ ivar.T) * (cover > _LEAST_COVER)).T, np.float32)
    values = np.ascontiguousarray((matrices.average @ flux.T).T, np.float32)
    masked = ~((weights > 0) & np.isfinite(values * values * weights))
    values[masked] = weights[masked] = 0
    return values, weights, matrices.excess


@dataclass(frozen=True)
class _Matrices:
    """Sparse (grid pixels, given pixels) arrays. Fine pixels are first summed in bins that begin at `starts`."""

    starts: np.ndarray | None
    average: Any
    shares: Any
    cover: Any
    excess: float

    @classmethod
    def of(cls, wavelength: np.ndarray, fwhm: np.ndarray, grid: Grid) -> Self:
        from scipy.sparse import csr_array

        excess_variance = _excess_variance(wavelength, fwhm, grid)
        excess = float(np.sqrt(max(0, np.median(excess_variance[estimation.telling_pixels(wavelength)]))))
        given = grid.position(wavelength)
        pixels = np.arange(len(grid))[grid.pixels_between(wavelength[0], wavelength[-1])]
        blur = np.interp(pixels, given, excess**2 - excess_variance).clip(min=0)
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
        ends = len(band) * np.searchsorted(pixels, np.arange(len(grid) + 1))

        def sparse(weights: np.ndarray) -> Any:
            kept = np.where(sound & inside, weights, 0).T.ravel()
            matrix = csr_array((kept, band.T.flatten(), ends.copy()), (len(grid), len(given)))
            matrix.eliminate_zeros()
            return matrix

        shares = cover / (before + after)
        return cls(starts if binned else None, sparse(average), sparse(shares), sparse(cover), excess)


@lru_cache(maxsize=8)
def _matrices(wavelength: bytes, fwhm: bytes, grid: Grid) -> _Matrices:
    return _Matrices.of(np.frombuffer(wavelength), np.frombuffer(fwhm), grid)


def _excess_variance(wavelength: np.ndarray, fwhm: np.ndarray, grid: Grid) -> np.ndarray:
    """Return the variance of the lines less that of the grid's lines, in grid pixels squared."""
    pixel = wavelength * np.log(10) * grid.log_step
    grid_fwhm = np.interp(wavelength, grid.wavelength, grid.fwhm)
    return (fwhm**2 - grid_fwhm**2) / (FWHM_PER_SIGMA * pixel) ** 2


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
