"""The wavelengths that a model reads: a stretch of a grid, in the star's rest frame."""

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
_PIXELS_PER_FWHM = 2.75, 3.0  # what spectrographs usually have, and the most that a grid needs
_FINEST_ESTIMATE = 0.1  # angstroms: with smaller pixels, the flux does not tell the resolution
_FEWEST_PIXELS = 40
_SPECTRA_SAMPLED = 400


@dataclass(frozen=True, eq=False)
class Window:
    """A run of a grid's pixels. The grid reaches further, so that a moving star can be brought to rest.

    Attributes
    ----------
    first : the grid's pixel at which the window starts.
    usable : (pixels,) false where the model ignores the flux, as in telluric bands.
    bands : the number of equal parts for which noise and gaps are summed up.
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
        """Return a window with the pixels and resolution of the typical spectrum.

        The window spans what half of the spectra cover, or the part of that which lies in the `wanted` range.
        """
        sample = [
            spectrum for spectrum in spectra[:: len(spectra) // _SPECTRA_SAMPLED + 1] if spectrum.ivar.any()
        ]
        if not sample:
            raise InputError("None of the labelled spectra has any flux. Check the files.")
        blue, red = _common_range(sample, wanted)
        reaching = [spectrum for spectrum in sample if len(_pixels_in(spectrum, blue, red)) >= _FEWEST_PIXELS]
        if not reaching:
            raise InputError(
                f"The spectra have under {_FEWEST_PIXELS} pixels from {blue:,.0f} to {red:,.0f} A. "
                "Give a wider `wavelength_range=`."
            )
        typical = sorted(reaching, key=lambda spectrum: _nominal_fwhm(spectrum, blue, red))[
            len(reaching) // 2
        ]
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
        inside = grid.pixels_between(blue, red)
        count = inside.stop - inside.start
        usable = np.arange(math.ceil(count / _PIXEL_MULTIPLE) * _PIXEL_MULTIPLE) < count
        return cls(grid, inside.start, usable)

    def restricted_to(self, usable: np.ndarray) -> Self:
        """Return the window with no other usable pixels than those marked."""
        return type(self)(self.grid, self.first, self.usable & usable, self.bands)

    @property
    def pixels(self) -> slice:
        """The window's pixels among the grid's."""
        return slice(self.first, self.first + len(self))

    @cached_property
    def wavelength(self) -> np.ndarray:
        """Angstroms in vacuum, (pixels,)."""
        return self.grid.wavelength[self.pixels]

    @property
    def ends(self) -> Range:
        """The first and the last usable wavelength."""
        blue, red = self.wavelength[self.usable][[0, -1]].tolist()
        return blue, red

    @cached_property
    def position(self) -> np.ndarray:
        """Each pixel's place from 0 to 1, (pixels,)."""
        return np.linspace(0, 1, len(self), dtype=np.float32)

    @cached_property
    def green(self) -> slice:
        """The pixels whose noise says most about the labels' errors: 4,000 to 5,500 A, or else all."""
        start, stop = np.searchsorted(self.wavelength, _GREEN).tolist()
        return slice(start, stop) if stop - start > len(self) / 4 else slice(None)

    @cached_property
    def instrument_ranges(self) -> np.ndarray:
        """(instruments, pixels), true where each well-known narrow instrument that the window spans has flux."""
        blue, red = self.ends
        spanned = [arms for arms in _NARROW_INSTRUMENTS if blue <= arms[0][0] and arms[-1][1] <= red]
        ranges = [np.any([self.between(*arm) for arm in arms], axis=0) for arms in spanned]
        return np.array(ranges, bool).reshape(-1, len(self)) & self.usable

    @property
    def oversampling(self) -> float:
        """How many pixels make up one of LAMOST's, which spans 69 km/s."""
        return LAMOST.log_step / self.grid.log_step

    def pixels_between(self, blue: float, red: float) -> slice:
        """Return the window's pixels between two wavelengths."""
        return slice(*np.searchsorted(self.wavelength, [blue, red]).tolist())

    def between(self, blue: float, red: float) -> np.ndarray:
        """Mark the pixels between two wavelengths, (pixels,)."""
        return (self.wavelength > blue) & (self.wavelength < red)

    def line_profiles(self, wavelengths: ArrayLike, sigmas: ArrayLike) -> np.ndarray:
        """Return (lines, pixels) Gaussians of unit height, at `wavelengths` with `sigmas` in LAMOST's pixels."""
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
        """Take back what `dump` gave."""
        log_start, log_step, own_log_step = arrays["steps"].tolist()
        grid = Grid(log_start, log_step, arrays["fwhm"], own_log_step)
        return cls(grid, int(arrays["first"]), arrays["usable"], int(arrays["bands"]))


def _common_range(spectra: Sequence[Spectrum], wanted: Range | None) -> Range:
    """Return the stretch that half of the spectra cover, cut to the `wanted` range."""
    ends = np.array([spectrum.wavelength[np.flatnonzero(spectrum.ivar)[[0, -1]]] for spectrum in spectra])
    if wanted is None:
        blue, red = np.median(ends, axis=0).tolist()
        return blue, red
    reaching = ends[(ends[:, 0] < wanted[1]) & (ends[:, 1] > wanted[0])]
    if not len(reaching):
        raise InputError(
            f"`wavelength_range={wanted[0]:g}-{wanted[1]:g}` lies outside the spectra, which run from "
            f"{ends.min():,.0f} to {ends.max():,.0f} A. Give angstroms within those."
        )
    blue, red = np.median(reaching, axis=0).tolist()
    return max(blue, wanted[0]), min(red, wanted[1])


def _pixels_in(spectrum: Spectrum, blue: float, red: float) -> np.ndarray:
    return spectrum.wavelength[slice(*np.searchsorted(spectrum.wavelength, [blue, red]))]


def _nominal_fwhm(spectrum: Spectrum, blue: float, red: float) -> float:
    """Return the stated line width in the middle of a range, or else what is usual for such pixels."""
    if spectrum.fwhm is not None:
        return float(np.interp((blue + red) / 2, spectrum.wavelength, spectrum.fwhm))
    return _PIXELS_PER_FWHM[0] * float(np.median(np.diff(_pixels_in(spectrum, blue, red))))


def _own_grid(spectrum: Spectrum, blue: float, red: float) -> Grid:
    """Return a grid with the pixel size and the line width of a spectrum from any instrument."""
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
    nominal = _nominal_fwhm(spectrum, blue, red)
    if nominal < _PIXELS_PER_FWHM[0] * _FINEST_ESTIMATE:
        return nominal
    with np.errstate(all="ignore"):
        (estimate,) = estimation.line_widths(spectrum.wavelength, spectrum.flux[None])
    return float(estimate) if np.isfinite(estimate) else nominal


def _margin(log_step: float) -> int:
    """Return the pixels that a grid needs on either side of its window."""
    return math.ceil(np.log10(1 + _MARGIN_KM_S / LIGHT_KM_S) / log_step * 1.02) + 3


def _padded_grid(log_pixel: float, log_step: float, blue: float, red: float) -> Grid:
    """Return a grid at LAMOST's resolution that has a pixel at `log_pixel`, and room around a range."""
    margin = _margin(log_step)
    first = math.floor((np.log10(blue) - log_pixel) / log_step) - margin
    last = math.ceil((np.log10(red) - log_pixel) / log_step) + _PIXEL_MULTIPLE + margin
    log_wavelength = log_pixel + log_step * np.arange(first, last + 1)
    return Grid(float(log_wavelength[0]), log_step, lamost_fwhm(10**log_wavelength))
