"""Resample spectra onto a model's wavelength grid, and blur them to the grid's resolution."""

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

_BINS_PER_PIXEL = 4  # much finer input pixels are first averaged in this many bins per grid pixel
# Each grid pixel is an average of the input pixels under a Gaussian window, whose sigma has these limits.
_MIN_WINDOW_SIGMA = 0.55  # input pixels
_MAX_WINDOW_SIGMA = 12.0  # grid pixels
_WINDOW_REACH = 4  # sigmas
_SAME_WIDTH = 1e-3  # two line widths are equal if they differ by less than this fraction
_MIN_COVERAGE = 0.9  # a grid pixel is masked unless good input pixels cover this fraction of it
_MARGIN = 1.04  # input wavelengths up to this factor beyond the grid's ends can still fall under a window
# For a spectrum that has the grid's resolution, the estimated FWHM divided by the grid's FWHM lies in this range.
_MATCHING_WIDTH_RATIOS = 2.65 / 3, 1.3
_ESTIMATED = (
    "no spectral resolution was stated, so the resolution is estimated from the flux. If you know the resolution, "
    "give `fwhm=` or `resolving_power=`"
)


def on_grid(spectra: Iterable[Spectrum], grid: Grid) -> Iterator[Spectrum]:
    """Yield each spectrum resampled onto the pixels of `grid`, and blurred to the grid's resolution if it is sharper.

    A spectrum that is already on the grid, or that could not be read, is yielded unchanged.
    """
    for run in _runs_of_like_pixels(spectra):
        if run[0].wavelength is grid.wavelength or run[0].problem:
            yield from run
        else:
            yield from _run_on_grid(run, grid)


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


def _run_on_grid(spectra: list[Spectrum], grid: Grid) -> list[Spectrum]:
    """Resample spectra that all have the same wavelengths and resolution onto the grid."""
    example = spectra[0]
    first = grid.first_pixel(example.wavelength)
    if first is not None and _has_resolution_of(grid, example, first):
        return [
            _with_grid_values(
                spectrum, grid, grid.place(spectrum.flux, first), grid.place(spectrum.ivar, first)
            )
            for spectrum in spectra
        ]
    grid_ends = grid.wavelength[[0, -1]]
    near = slice(*np.searchsorted(example.wavelength, grid_ends * [1 / _MARGIN, _MARGIN]))
    wavelength = example.wavelength[near]
    start, stop = np.searchsorted(wavelength, grid_ends)
    if stop - start < MIN_PIXELS:
        return [_out_of_range(spectrum, grid) for spectrum in spectra]
    ivar = np.array([spectrum.ivar[near] for spectrum in spectra])
    flux = np.array([spectrum.flux[near] for spectrum in spectra])
    flux = bridged(wavelength, flux, ivar > 0)
    with np.errstate(all="ignore"):
        if example.fwhm is not None:
            fwhm = example.fwhm[near]
        elif _has_pixels_of(grid, wavelength):
            fwhm = np.interp(wavelength, grid.wavelength, grid.fwhm)
        else:
            return _with_estimated_widths(spectra, wavelength, flux, ivar, grid)
        grid_flux, grid_ivar, blur = resample(wavelength, flux, ivar, fwhm, grid)
    return [
        _with_grid_values(spectrum, grid, grid_flux[row], grid_ivar[row], blur)
        for row, spectrum in enumerate(spectra)
    ]


def _has_pixels_of(grid: Grid, wavelength: np.ndarray) -> bool:
    """Tell whether a spectrum's pixels are within 15% as wide as those of the instrument that the grid was made for."""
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
    """Return LAMOST's FWHM at each pixel of the grid, in angstroms.

    `grid.fwhm` would not do: a model in an older file format has a LAMOST grid with narrower lines in the far red.
    """
    return lamost_fwhm(grid.wavelength)


def _with_estimated_widths(
    spectra: list[Spectrum], wavelength: np.ndarray, flux: np.ndarray, ivar: np.ndarray, grid: Grid
) -> list[Spectrum]:
    """Resample spectra whose resolution is not stated, each with the line width that is estimated from its flux."""
    widths = estimation.line_widths(wavelength, flux)
    grid_fwhm = np.interp(wavelength, grid.wavelength, grid.fwhm)
    ratios = widths / np.median(grid_fwhm[estimation.line_rich_pixels(wavelength)])
    lowest_ratio, highest_ratio = _MATCHING_WIDTH_RATIOS
    differs = (ratios <= lowest_ratio) | (ratios >= highest_ratio)
    # Rounding lets spectra share their resampling matrices. A width of 0 stands for the grid's own resolution.
    widths = np.where(differs, widths.round(1), 0)
    resampled = list(spectra)
    for width in np.unique(widths):
        rows = np.flatnonzero(widths == width)
        fwhm = np.full_like(wavelength, width) if width else grid_fwhm
        grid_flux, grid_ivar, blur = resample(wavelength, flux[rows], ivar[rows], fwhm, grid)
        for place, row in enumerate(rows):
            resampled[row] = _with_grid_values(spectra[row], grid, grid_flux[place], grid_ivar[place], blur)
            resampled[row].notes += (_ESTIMATED,)
    return resampled


def _with_grid_values(
    spectrum: Spectrum, grid: Grid, flux: np.ndarray, ivar: np.ndarray, blur: float = 0.0
) -> Spectrum:
    """Return a copy of `spectrum` that has the grid's wavelengths and resolution, and the given `flux` and `ivar`."""
    blur = max(blur, spectrum.excess_blur)
    return replace(
        spectrum, wavelength=grid.wavelength, flux=flux, ivar=ivar, fwhm=grid.fwhm, excess_blur=blur
    )


def _out_of_range(spectrum: Spectrum, grid: Grid) -> Spectrum:
    """Return the `unreadable` placeholder for a spectrum that does not overlap the grid."""
    blue, red = spectrum.wavelength[[0, -1]]
    grid_blue, grid_red = grid.wavelength[[0, -1]]
    problem = (
        f"{spectrum.file or 'The spectrum'}: the wavelengths run from {blue:,.0f} to {red:,.0f} angstroms, which is "
        f"outside the model's range of {grid_blue:,.0f} to {grid_red:,.0f} angstroms. Check the wavelengths and "
        "their unit."
    )
    return replace(Spectrum.unreadable(spectrum.file, problem), obsid=spectrum.obsid)


def resample(
    wavelength: np.ndarray, flux: np.ndarray, ivar: np.ndarray, fwhm: np.ndarray, grid: Grid
) -> tuple[np.ndarray, np.ndarray, float]:
    """Average spectra onto the pixels of a grid, and blur their lines to the grid's width.

    Lines that are already broader than the grid's cannot be sharpened. The spectrum is then blurred so that its
    lines exceed the grid's by the same amount at all wavelengths.

    Parameters
    ----------
    wavelength, fwhm
        The vacuum wavelength and the FWHM of an unresolved line, in angstroms, shape (pixels,).
    flux, ivar
        Finite float32 flux and its inverse variance, shape (spectra, pixels).
    grid
        The pixels and the resolution to resample to.

    Returns
    -------
    flux, ivar : numpy.ndarray
        Shape (spectra, grid pixels). Both are zero where good input pixels cover less than 90% of a grid pixel.
    excess_blur : float
        The sigma, in grid pixels, of the Gaussian by which the lines remain broader than the grid's.
    """
    matrices = _matrices(wavelength.tobytes(), np.ascontiguousarray(fwhm, float).tobytes(), grid)
    good: np.ndarray = (ivar > 0).astype(np.float32)
    if matrices.bin_starts is not None:
        counts = np.diff(matrices.bin_starts, append=len(wavelength)).astype(np.float32)
        flux = np.add.reduceat(flux, matrices.bin_starts, axis=1) / counts
        good = np.add.reduceat(good, matrices.bin_starts, axis=1) / counts
        ivar = np.add.reduceat(ivar, matrices.bin_starts, axis=1)
    if good.all():
        good = good[:1]  # every spectrum has the same coverage, so one row is enough
    is_covered = matrices.coverage @ good.T > _MIN_COVERAGE
    grid_ivar = np.ascontiguousarray(((matrices.ivar_shares @ ivar.T) * is_covered).T, np.float32)
    grid_flux = np.ascontiguousarray((matrices.flux_weights @ flux.T).T, np.float32)
    masked = ~((grid_ivar > 0) & np.isfinite(grid_flux * grid_flux * grid_ivar))
    grid_flux[masked] = grid_ivar[masked] = 0
    return grid_flux, grid_ivar, matrices.excess_blur


@dataclass(frozen=True)
class _Matrices:
    """The sparse matrices (grid pixels, input pixels) that resample a spectrum.

    Attributes
    ----------
    bin_starts
        If the input pixels are much finer than the grid's, they are first averaged in bins that start at these
        indices, and the matrices apply to the bins. Otherwise None.
    flux_weights
        The weight of each input pixel in the flux of a grid pixel.
    ivar_shares
        The fraction of each input pixel, and so of its inverse variance, that falls inside a grid pixel.
    coverage
        The fraction of a grid pixel that each input pixel covers.
    excess_blur
        The sigma, in grid pixels, of the Gaussian by which the resampled lines are broader than the grid's.
    """

    bin_starts: np.ndarray | None
    flux_weights: Any
    ivar_shares: Any
    coverage: Any
    excess_blur: float

    @classmethod
    def of(cls, wavelength: np.ndarray, fwhm: np.ndarray, grid: Grid) -> Self:
        """Build the matrices for input pixels at `wavelength` with lines of width `fwhm`, both in angstroms."""
        from scipy.sparse import csr_array

        # All positions and widths below are in grid pixels.
        centres = grid.position(wavelength)
        pixels = np.arange(len(grid))[grid.pixels_between(wavelength[0], wavelength[-1])]
        excess_variance = _excess_variance(wavelength, fwhm, grid)
        typical_excess = np.median(excess_variance[estimation.line_rich_pixels(wavelength)])
        excess_blur = float(np.sqrt(max(0, typical_excess)))
        blur_variance = np.interp(pixels, centres, excess_blur**2 - excess_variance).clip(min=0)

        bin_numbers = np.floor(centres * _BINS_PER_PIXEL)
        bin_starts = np.flatnonzero(np.diff(bin_numbers, prepend=-np.inf))
        is_binned = _BINS_PER_PIXEL < len(bin_starts) < 0.75 * len(centres)
        if is_binned:
            centres = np.add.reduceat(centres, bin_starts) / np.diff(bin_starts, append=len(centres))

        before, after = _half_widths(centres)
        input_width = np.interp(pixels, centres, before + after)
        # A pixel is a box, whose variance is its width squared over 12. The grid's box replaces the input's.
        variance = blur_variance + (1 - input_width**2) / 12
        min_variance = (_MIN_WINDOW_SIGMA * input_width) ** 2
        sigma = np.sqrt(np.maximum(variance, min_variance)).clip(max=_MAX_WINDOW_SIGMA)

        # Each column of `neighbours` lists the input pixels under one grid pixel's window. Columns are padded to
        # one length, and `inside` marks their real entries.
        first = np.searchsorted(centres, pixels - _WINDOW_REACH * sigma)
        stop = np.searchsorted(centres, pixels + _WINDOW_REACH * sigma)
        neighbours = first + np.arange((stop - first).max(initial=1))[:, None]
        inside = neighbours < stop
        neighbours = neighbours.clip(max=len(centres) - 1)
        offsets = (centres[neighbours] - pixels).astype(np.float32)
        before = before.astype(np.float32)[neighbours] * inside
        after = after.astype(np.float32)[neighbours] * inside
        widths = before + after

        scaled_offsets = offsets / sigma.astype(np.float32)
        scaled_variance = (variance / sigma**2).astype(np.float32)
        flux_weights = _weights(scaled_offsets, widths, scaled_variance)
        # At an edge or a gap, the weights extrapolate and grow large. Such a grid pixel is left empty.
        is_stable = np.abs(flux_weights).sum(axis=0) < 3
        coverage = (offsets + after).clip(-0.5, 0.5) - (offsets - before).clip(-0.5, 0.5)
        row_starts = len(neighbours) * np.searchsorted(pixels, np.arange(len(grid) + 1))

        def sparse(weights: np.ndarray) -> Any:
            entries = np.where(is_stable & inside, weights, 0).T.ravel()
            matrix = csr_array(
                (entries, neighbours.T.flatten(), row_starts.copy()), (len(grid), len(centres))
            )
            matrix.eliminate_zeros()
            return matrix

        return cls(
            bin_starts=bin_starts if is_binned else None,
            flux_weights=sparse(flux_weights),
            ivar_shares=sparse(coverage / widths),
            coverage=sparse(coverage),
            excess_blur=excess_blur,
        )


@lru_cache(maxsize=8)
def _matrices(wavelength: bytes, fwhm: bytes, grid: Grid) -> _Matrices:
    """Return the cached resampling matrices. The arrays are passed as bytes so that they can be the cache's key."""
    return _Matrices.of(np.frombuffer(wavelength), np.frombuffer(fwhm), grid)


def _excess_variance(wavelength: np.ndarray, fwhm: np.ndarray, grid: Grid) -> np.ndarray:
    """Return the variance of a spectrum's line profile minus that of the grid's, in grid pixels squared (pixels,)."""
    pixel = wavelength * np.log(10) * grid.log_step
    grid_fwhm = np.interp(wavelength, grid.wavelength, grid.fwhm)
    return (fwhm**2 - grid_fwhm**2) / (FWHM_PER_SIGMA * pixel) ** 2


def _half_widths(centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distances from each pixel's centre to its lower edge and to its upper edge.

    An edge lies halfway to the next pixel, except at a gap in the wavelengths, where the pixel keeps its usual width.
    """
    steps = np.pad(np.diff(centres), 1, "edge")
    padded = np.pad(steps, 1, "edge")
    neighbouring_step = np.maximum(padded[:-2], padded[2:])
    is_gap = (steps > 5 * neighbouring_step) & (steps > 10 * np.median(steps))
    halves = np.where(is_gap, neighbouring_step, steps) / 2
    return halves[:-1], halves[1:]


def _weights(offsets: np.ndarray, widths: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Return the weights (neighbours, grid pixels) with which input pixels are averaged into each grid pixel.

    The weights are a Gaussian times a parabola. The parabola is chosen so that each column has sum 1, mean offset 0
    and the required `variance`. A large variance then gives the plain Gaussian. A variance near zero gives weights
    like those of cubic interpolation, which do not broaden the lines.

    `offsets` are the input pixels' distances from the grid pixel, in units of the Gaussian's sigma, and `variance`
    is in the square of that unit. `widths` are the widths of the input pixels.
    """
    gaussian = widths * np.exp(-0.5 * offsets**2)
    gaussian /= gaussian.sum(axis=0)
    # 1, `linear` and `quadratic` are polynomials that are orthogonal under the Gaussian, so each sets one moment.
    mean = (gaussian * offsets).sum(axis=0)
    linear = offsets - mean
    quadratic = linear**2
    second_moment = (gaussian * quadratic).sum(axis=0)
    third_moment = (gaussian * quadratic * linear).sum(axis=0)
    quadratic -= second_moment + third_moment / second_moment * linear
    missing_variance = variance + mean**2 - second_moment + third_moment / second_moment * mean
    linear_coefficient = mean / second_moment
    quadratic_coefficient = missing_variance / (gaussian * quadratic**2).sum(axis=0)
    return gaussian * (1 - linear_coefficient * linear + quadratic_coefficient * quadratic)
