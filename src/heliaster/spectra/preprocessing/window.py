"""The window of a stellar model: the part of its wavelength grid that the model reads, in the star's rest frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from heliaster.errors import InputError
from heliaster.spectra.io import estimation
from heliaster.spectra.io.grid import LAMOST, LIGHT_KM_S, Grid, lamost_fwhm
from heliaster.spectra.io.spectrum import Spectrum

Range: TypeAlias = tuple[float, float]
"""The blue and the red end of a stretch of wavelengths, in angstroms and in vacuum."""

FASTEST_STAR_KM_S = 1500
HYDROGEN = (6564.6, 4862.7, 4341.7, 4102.9)
CALCIUM = (3934.8, 3969.6)
LAMOST_RANGE = (3750, 8880)
# The Earth's oxygen and water bands. LAMOST's pipeline removes most of them, but other instruments' may not.
_TELLURIC_BANDS = ((6860, 6960), (7160, 7340), (7590, 7700), (8130, 8350))
# The arms of instruments that see only a small part of LAMOST's range: Gaia's RVS, RAVE and LAMOST's medium resolution.
_NARROW_INSTRUMENTS = (((8465, 8697),), ((8410, 8795),), ((4950, 5350), (6300, 6800)))
_GREEN = (4000, 5496)
_BANDS = 12
_PIXEL_MULTIPLE = 96  # so that bands and blocks of pixels are whole
_MARGIN_KM_S = 1850  # the reach of the velocity search, and of its refinement
_PIXELS_PER_FWHM = 2.75, 3.0  # the usual sampling of a spectrograph, and the finest that a grid needs
_FINEST_ESTIMATE = 0.1  # angstroms: with smaller pixels, the flux does not tell the resolution
_FEWEST_PIXELS = 40
_SPECTRA_SAMPLED = 400


@dataclass(frozen=True, eq=False)
class Window:
    """The consecutive pixels of a wavelength grid that a model reads.

    The grid extends beyond both ends of the window, so that a moving star can be shifted to its rest frame.

    Attributes
    ----------
    grid : Grid
        The model's wavelength grid.
    first : int
        The index in the grid of the window's first pixel.
    usable : ndarray of shape (pixels,)
        False at the pixels that the model ignores, such as those in telluric bands.
    bands : int
        The number of equal parts of the window for which noise and gaps are summarised.
    """

    grid: Grid
    first: int
    usable: np.ndarray
    bands: int = _BANDS

    def __len__(self) -> int:
        return len(self.usable)

    def __str__(self) -> str:
        blue, red = self.ends
        return f"{blue:,.0f} to {red:,.0f} A"

    @classmethod
    def for_spectra(cls, spectra: Sequence[Spectrum], wanted: Range | None = None) -> Self:
        """Choose the window for a set of training spectra, with the pixel size and resolution of the typical spectrum.

        The window spans the wavelengths that half of the spectra cover, limited to the `wanted` range if one is given.
        """
        sample = [
            spectrum for spectrum in spectra[:: len(spectra) // _SPECTRA_SAMPLED + 1] if spectrum.ivar.any()
        ]
        if not sample:
            raise InputError(
                "None of the labelled spectra has an unmasked pixel to train on. "
                "Check the flux, errors and masks in the files."
            )
        blue, red = _common_range(sample, wanted)
        reaching = [spectrum for spectrum in sample if len(_pixels_in(spectrum, blue, red)) >= _FEWEST_PIXELS]
        if not reaching:
            raise InputError(
                f"The spectra have under {_FEWEST_PIXELS} pixels from {blue:,.0f} to {red:,.0f} A, which is too few "
                "to train on. Give a wider `wavelength_range=`."
            )
        by_resolution = sorted(reaching, key=lambda spectrum: _nominal_fwhm(spectrum, blue, red))
        typical = by_resolution[len(by_resolution) // 2]
        if typical.other_instrument:
            return cls._around(_own_grid(typical, blue, red), blue, red)
        if wanted is None:
            blue, red = max(blue, LAMOST_RANGE[0]), min(red, LAMOST_RANGE[1])
        return cls.of_lamost(blue, red)

    @classmethod
    def of_lamost(cls, blue: float = LAMOST_RANGE[0], red: float = LAMOST_RANGE[1]) -> Self:
        """Return a window on LAMOST's pixels. Telluric bands are left out, unless they are most of the window."""
        # On LAMOST's own grid, most of the survey's files need no copying.
        window = cls._around(LAMOST, blue, red)
        margin = _margin(LAMOST.log_step)
        if window.first < margin or window.pixels.stop + margin > len(LAMOST):
            window = cls._around(_padded_grid(LAMOST.log_start, LAMOST.log_step, blue, red), blue, red)
        telluric = np.any([window.between(*band) for band in _TELLURIC_BANDS], axis=0)
        clear = window.usable & ~telluric
        return window.restricted_to(clear) if clear.sum() > window.usable.sum() / 2 else window

    @classmethod
    def _around(cls, grid: Grid, blue: float, red: float) -> Self:
        """Return the window of `grid` from `blue` to `red`, padded with unusable pixels to a multiple of 96."""
        inside = grid.pixels_between(blue, red)
        count = inside.stop - inside.start
        usable = np.arange(math.ceil(count / _PIXEL_MULTIPLE) * _PIXEL_MULTIPLE) < count
        return cls(grid, inside.start, usable)

    def restricted_to(self, usable: np.ndarray) -> Self:
        """Return a copy of the window in which a pixel is usable only if it is also true in `usable`."""
        return type(self)(self.grid, self.first, self.usable & usable, self.bands)

    @property
    def pixels(self) -> slice:
        """The slice of the grid's pixels that the window covers."""
        return slice(self.first, self.first + len(self))

    @cached_property
    def wavelength(self) -> np.ndarray:
        """The vacuum wavelength of each pixel, in angstroms."""
        return self.grid.wavelength[self.pixels]

    @property
    def ends(self) -> Range:
        """The wavelengths of the first and the last usable pixel, in angstroms."""
        blue, red = self.wavelength[self.usable][[0, -1]].tolist()
        return blue, red

    @cached_property
    def position(self) -> np.ndarray:
        """The position of each pixel, from 0 at the window's blue end to 1 at its red end."""
        return np.linspace(0, 1, len(self), dtype=np.float32)

    @cached_property
    def green(self) -> slice:
        """The pixels from 4,000 to 5,500 A, whose noise best predicts the labels' errors.

        If that range is under a quarter of the window, the slice covers the whole window.
        """
        start, stop = np.searchsorted(self.wavelength, _GREEN).tolist()
        return slice(start, stop) if stop - start > len(self) / 4 else slice(None)

    @cached_property
    def instrument_ranges(self) -> np.ndarray:
        """A mask, of shape (instruments, pixels), of the range of each narrow instrument that lies within the window.

        The instruments are Gaia RVS, RAVE and LAMOST's medium-resolution spectrographs.
        """
        blue, red = self.ends
        spanned = [arms for arms in _NARROW_INSTRUMENTS if blue <= arms[0][0] and arms[-1][1] <= red]
        ranges = [np.any([self.between(*arm) for arm in arms], axis=0) for arms in spanned]
        return np.array(ranges, bool).reshape(-1, len(self)) & self.usable

    @property
    def oversampling(self) -> float:
        """The number of the window's pixels in one LAMOST pixel, which is 69 km/s wide."""
        return LAMOST.log_step / self.grid.log_step

    def pixels_between(self, blue: float, red: float) -> slice:
        """Return the slice of the window's pixels between two wavelengths in angstroms."""
        return slice(*np.searchsorted(self.wavelength, [blue, red]).tolist())

    def between(self, blue: float, red: float) -> np.ndarray:
        """Return a boolean mask of the window's pixels between two wavelengths in angstroms."""
        return (self.wavelength > blue) & (self.wavelength < red)

    def line_profiles(self, wavelengths: ArrayLike, sigmas: ArrayLike) -> np.ndarray:
        """Return a Gaussian of unit height for each line, with shape (lines, pixels).

        The centres `wavelengths` are in angstroms, and the widths `sigmas` are in LAMOST pixels of 69 km/s.
        """
        offsets = np.log10(self.wavelength[:, None] / wavelengths) / LAMOST.log_step / sigmas
        return np.where(np.abs(offsets) < 5, np.exp(-0.5 * offsets.clip(-5, 5) ** 2), 0).T.astype(np.float32)

    def summary(self) -> dict[str, Any]:
        """Return the range in angstroms, the pixel size and the median resolving power, for a model's card."""
        power = np.median((self.wavelength / self.grid.fwhm[self.pixels])[self.usable])
        return {
            "range": [round(end, 1) for end in self.ends],
            "pixel_km_s": round(self.grid.pixel_km_s, 2),
            "resolving_power": int(float(f"{power:.3g}")),
        }

    def dump(self) -> dict[str, np.ndarray]:
        """Return the arrays that a model file stores."""
        grid = self.grid
        return {
            "steps": np.array([grid.log_start, grid.log_step, grid.own_log_step]),
            "fwhm": grid.fwhm,
            "first": np.array(self.first),
            "usable": self.usable,
            "bands": np.array(self.bands),
        }

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray]) -> Self:
        """Rebuild the window from the arrays of `dump`."""
        log_start, log_step, own_log_step = arrays["steps"].tolist()
        grid = Grid(log_start, log_step, arrays["fwhm"], own_log_step)
        return cls(grid, int(arrays["first"]), arrays["usable"], int(arrays["bands"]))


def _common_range(spectra: Sequence[Spectrum], wanted: Range | None) -> Range:
    """Return the median blue and red ends of the spectra, in angstroms, limited to the `wanted` range."""
    ends = np.array([spectrum.wavelength[np.flatnonzero(spectrum.ivar)[[0, -1]]] for spectrum in spectra])
    if wanted is None:
        blue, red = np.median(ends, axis=0).tolist()
        return blue, red
    reaching = ends[(ends[:, 0] < wanted[1]) & (ends[:, 1] > wanted[0])]
    if not len(reaching):
        raise InputError(
            f"`wavelength_range={wanted[0]:g}-{wanted[1]:g}` lies outside the spectra, which run from "
            f"{ends.min():,.0f} to {ends.max():,.0f} A. Give a range in angstroms between those wavelengths."
        )
    blue, red = np.median(reaching, axis=0).tolist()
    return max(blue, wanted[0]), min(red, wanted[1])


def _pixels_in(spectrum: Spectrum, blue: float, red: float) -> np.ndarray:
    return spectrum.wavelength[slice(*np.searchsorted(spectrum.wavelength, [blue, red]))]


def _nominal_fwhm(spectrum: Spectrum, blue: float, red: float) -> float:
    """Return a spectrum's stated line FWHM at the middle of a range, or 2.75 pixels if none is stated, in angstroms."""
    if spectrum.fwhm is not None:
        return float(np.interp((blue + red) / 2, spectrum.wavelength, spectrum.fwhm))
    return _PIXELS_PER_FWHM[0] * float(np.median(np.diff(_pixels_in(spectrum, blue, red))))


def _own_grid(spectrum: Spectrum, blue: float, red: float) -> Grid:
    """Return a logarithmic grid from `blue` to `red` with the pixel size and the resolution of the given spectrum."""
    pixels = _pixels_in(spectrum, blue, red)
    own_log_step = float(np.median(np.diff(np.log10(pixels))))
    log_step, fwhm = own_log_step, spectrum.fwhm
    if fwhm is None:
        fwhm = np.full_like(spectrum.wavelength, _estimated_fwhm(spectrum, blue, red))
    else:
        relative_width = np.interp(pixels, spectrum.wavelength, fwhm) / pixels
        log_step = max(log_step, float(np.median(relative_width)) / np.log(10) / _PIXELS_PER_FWHM[1])
    grid = _padded_grid(float(np.log10(pixels[0])), log_step, blue, red)
    return Grid(grid.log_start, log_step, np.interp(grid.wavelength, spectrum.wavelength, fwhm), own_log_step)


def _estimated_fwhm(spectrum: Spectrum, blue: float, red: float) -> float:
    """Estimate a spectrum's line FWHM in angstroms from its flux, or from its pixel size if the flux cannot tell."""
    nominal = _nominal_fwhm(spectrum, blue, red)
    if nominal < _PIXELS_PER_FWHM[0] * _FINEST_ESTIMATE:
        return nominal
    with np.errstate(all="ignore"):
        (estimate,) = estimation.line_widths(spectrum.wavelength, spectrum.flux[None])
    return float(estimate) if np.isfinite(estimate) else nominal


def _margin(log_step: float) -> int:
    """Return the number of pixels that a grid needs on each side of its window, for the largest velocity shift."""
    return math.ceil(np.log10(1 + _MARGIN_KM_S / LIGHT_KM_S) / log_step * 1.02) + 3


def _padded_grid(log_pixel: float, log_step: float, blue: float, red: float) -> Grid:
    """Return a grid at LAMOST's resolution that covers `blue` to `red`, with margins for velocity shifts.

    One pixel lies at the wavelength 10 ** `log_pixel`, and the pixels are `log_step` apart in log10 wavelength.
    """
    margin = _margin(log_step)
    first = math.floor((np.log10(blue) - log_pixel) / log_step) - margin
    last = math.ceil((np.log10(red) - log_pixel) / log_step) + _PIXEL_MULTIPLE + margin
    log_wavelength = log_pixel + log_step * np.arange(first, last + 1)
    return Grid(float(log_wavelength[0]), log_step, lamost_fwhm(10**log_wavelength))
