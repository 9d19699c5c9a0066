"""Shift spectra to the rest frame and divide them by a pseudo-continuum, which removes reddening and calibration.

Throughout, `window` is the wavelength range that a model reads, with its pixels.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from heliaster.spectra.io.grid import LAMOST_ARM_JOIN, LIGHT_KM_S
from heliaster.spectra.io.spectrum import Spectrum
from heliaster.spectra.preprocessing.window import CALCIUM, HYDROGEN, Window

# Stored models depend on the numbers of this module.
NOISE_FLOOR = 0.01
_SMOOTHING_PIXELS = 40
_LARGEST_VALUE = 1.5
_SPIKE_HEIGHT, _SPIKE_SIGMAS = 0.45, 6
# Flux counts as straight if, sampled at every fourth pixel, it bends by under a thousandth of its value.
_STRAIGHT_STEP, _LEAST_BEND = 4, 1e-3
_PIXELS_AT_ONCE = 2**20


@dataclass(frozen=True)
class NormalisedFlux:
    """Continuum-normalised spectra in the rest frame, over the wavelength range that a model reads.

    Attributes
    ----------
    values : ndarray of shape (spectra, pixels)
        Flux / continuum - 1, as float32. It is zero on the continuum and at masked pixels.
    ivar : ndarray of shape (spectra, pixels)
        The inverse variance of `values`, which is zero at masked pixels. The variance includes a floor of 1% noise.
    window : Window
        The pixels' wavelengths.
    """

    values: np.ndarray
    ivar: np.ndarray
    window: Window

    def __getitem__(self, rows: slice | np.ndarray) -> "NormalisedFlux":
        return NormalisedFlux(self.values[rows], self.ivar[rows], self.window)

    def chunks(self) -> Iterator["NormalisedFlux"]:
        """Yield a few spectra at a time, which keeps working arrays small."""
        step = _PIXELS_AT_ONCE // len(self.window) + 1
        return (self[start : start + step] for start in range(0, len(self.values), step))

    def noise(self, pixels: slice | None = None) -> np.ndarray:
        """Return each spectrum's typical flux error, as a fraction of the continuum. Masked pixels raise the value.

        The error is averaged over `pixels`, or by default over `Window.green`.
        """
        return (self.ivar[:, pixels or self.window.green].mean(axis=1) + 1) ** -0.5


def at_rest(
    spectra: Sequence[Spectrum], velocities: np.ndarray, window: Window, pixels: slice | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Shift spectra to the rest frame, and return their flux and inverse variance, each of shape (spectra, pixels).

    `velocities` are in km/s. The spectra must lie on the window's logarithmic grid, where a velocity shifts every
    pixel equally. The flux is interpolated with a four-point cubic. The result covers the grid's `pixels`, which are
    by default those of the window.
    """
    pixels = pixels or window.pixels
    shifts = np.log10(1 + velocities / LIGHT_KM_S) / window.grid.log_step
    fraction = shifts % 1
    taps = np.stack(
        [
            -fraction * (fraction - 1) * (fraction - 2) / 6,
            (fraction * fraction - 1) * (fraction - 2) / 2,
            -fraction * (fraction + 1) * (fraction - 2) / 2,
            fraction * (fraction * fraction - 1) / 6,
        ],
        axis=1,
    ).astype(np.float32)
    flux, ivar = np.empty((2, len(spectra), pixels.stop - pixels.start), np.float32)
    for row, spectrum in enumerate(spectra):
        whole_pixels = math.floor(shifts[row])
        source = slice(pixels.start + whole_pixels - 1, pixels.stop + whole_pixels + 2)
        flux[row] = np.correlate(spectrum.flux[source], taps[row])
        # A shifted pixel gets the smallest inverse variance of the four pixels that it is made from.
        pairs = np.minimum(spectrum.ivar[source][:-1], spectrum.ivar[source][1:])
        np.minimum(pairs[:-2], pairs[2:], out=ivar[row])
    return flux, ivar


def normalise(
    spectra: Sequence[Spectrum], velocities: np.ndarray, window: Window, despike: bool = True
) -> NormalisedFlux:
    """Shift spectra to the rest frame by their `velocities` in km/s, and divide each by its pseudo-continuum.

    If `despike` is true, cosmic rays are masked, and so are gaps that a pipeline filled with a straight line.
    """
    flux, ivar = at_rest(spectra, velocities, window)
    ivar *= window.usable
    # At a higher resolution, a true continuum is straight between the lines.
    if despike and window.grid.is_lamost:
        _mask_straight_runs(flux, ivar)
    return divide_by_continuum(flux, ivar, window, despike)


def divide_by_continuum(
    flux: np.ndarray, ivar: np.ndarray, window: Window, despike: bool = True
) -> NormalisedFlux:
    """Divide rest-frame spectra, of shape (spectra, pixels), by their pseudo-continuum.

    If `despike` is true, cosmic rays are masked in `ivar`, in place, and the continuum is found again without them.
    """
    continuum = continuum_of(flux, ivar, window)
    with np.errstate(all="ignore"):
        values = flux / continuum - 1
        weight = 1 / (1 / (ivar * continuum * continuum) + NOISE_FLOOR**2)
        masked = ~((continuum > 0) & (weight > 0) & np.isfinite(values))
    values[masked] = weight[masked] = 0
    if despike and len(rows := _mask_spikes(values, weight, ivar, window)):
        again = divide_by_continuum(flux[rows], ivar[rows], window, despike=False)
        values[rows], weight[rows] = again.values, again.ivar
    return NormalisedFlux(values.clip(-_LARGEST_VALUE, _LARGEST_VALUE, out=values), weight, window)


def continuum_of(flux: np.ndarray, ivar: np.ndarray, window: Window) -> np.ndarray:
    """Return the pseudo-continuum of each spectrum, which is its unmasked flux smoothed. It is NaN in wide gaps."""
    unmasked = (ivar > 0).astype(np.float32)
    with np.errstate(all="ignore"):
        return smoothed(flux * unmasked, window) / smoothed(unmasked, window)


def smoothed(values: np.ndarray, window: Window) -> np.ndarray:
    """Smooth spectra of shape (spectra, pixels) so strongly that only their broad shape remains.

    `window` gives the pixels' wavelengths. The spectra are projected on broad Gaussian basis functions and back. The
    wavelength range is handled in a few equal parts, because most of the Gaussians are zero in any one part.
    """
    bands = _basis_by_band(window)
    heights, smooth = np.zeros((len(values), bands[-1][1].stop), np.float32), np.empty_like(values)
    for pixels, functions, basis in bands:
        heights[:, functions] += values[:, pixels] @ basis
    for pixels, functions, basis in bands:
        np.matmul(heights[:, functions], basis.T, out=smooth[:, pixels])
    return smooth


def smoothing_width(window: Window) -> float:
    """Return the Gaussian sigma of the continuum's smoothing, in pixels.

    The sigma is 2,800 km/s or a tenth of the wavelength range, whichever is less, but at least 40 pixels.
    """
    return max(_SMOOTHING_PIXELS, min(_SMOOTHING_PIXELS * window.oversampling, len(window) / 10))


def block_means(values: np.ndarray, width: int) -> np.ndarray:
    """Average each spectrum over consecutive blocks of `width` pixels, giving shape (spectra, pixels / width)."""
    return (values.reshape(-1, width) @ np.full(width, 1 / width, np.float32)).reshape(len(values), -1)


def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    """Convolve spectra of shape (spectra, pixels) with a Gaussian of `sigma` pixels."""
    from scipy.ndimage import gaussian_filter1d

    return gaussian_filter1d(values, min(float(sigma), 200), axis=1)


@lru_cache(maxsize=8)
def _basis_by_band(window: Window) -> list[tuple[slice, slice, np.ndarray]]:
    """Return the Gaussian basis functions that `smoothed` uses, for each equal part of the wavelength range.

    Each tuple holds the part's pixels, the slice of the functions that reach the part, and their values with shape
    (pixels, functions). On LAMOST's grid the functions are half as wide where the blue and red arms join, because the
    flux often has a hump there.
    """
    at_join = np.exp(-(((window.wavelength - LAMOST_ARM_JOIN - 100) / 200) ** 4)) * window.grid.is_lamost
    position = np.cumsum(1 + at_join) / smoothing_width(window)
    centres = np.arange(0, position[-1] + 0.7, 0.7)
    bands, width = [], len(window) // window.bands
    for start in range(0, len(window), width):
        pixels = slice(start, start + width)
        basis = np.exp(-((position[pixels, None] - centres) ** 2))
        basis[basis < 1e-6] = 0
        basis /= basis.sum(axis=1, keepdims=True)
        first, *_, last = np.flatnonzero(basis.any(axis=0))
        bands.append((pixels, slice(first, last + 1), basis[:, first : last + 1].astype(np.float32)))
    return bands


def _mask_spikes(values: np.ndarray, weight: np.ndarray, ivar: np.ndarray, window: Window) -> np.ndarray:
    """Mask cosmic rays by zeroing `ivar` in place, and return the indices of the spectra that had any.

    A cosmic ray is a high, narrow, significant peak that is not at a hydrogen or calcium line.
    """
    last = values.shape[1] - 1
    rows, pixels = np.divmod(np.flatnonzero(values > _SPIKE_HEIGHT), last + 1)
    height = values[rows, pixels]
    beside = np.maximum(values[rows, (pixels - 4).clip(min=0)], values[rows, (pixels + 4).clip(max=last)])
    spike = (height**2 * weight[rows, pixels] > _SPIKE_SIGMAS**2) & (beside < height / 4)
    spike &= ~_near_emission_lines(window)[pixels]
    ivar[rows[spike, None], (pixels[spike, None] + np.arange(-2, 3)).clip(0, last)] = 0
    return np.unique(rows[spike])


def _mask_straight_runs(flux: np.ndarray, ivar: np.ndarray) -> None:
    """Zero `ivar` in place where the flux is straight for 20 pixels, as in an interpolated gap or in clipped flux."""
    step = _STRAIGHT_STEP
    samples = flux[:, ::step].copy()
    middle = samples[:, 1:-1]
    straight = np.abs(samples[:, :-2] + samples[:, 2:] - 2 * middle) <= _LEAST_BEND * np.abs(middle)
    straight &= ivar[:, ::step][:, 1:-1] > 0
    runs = straight[:, :-3] & straight[:, 1:-2] & straight[:, 2:-1] & straight[:, 3:]
    rows, starts = np.nonzero(runs)
    pixels = step * starts[:, None] + np.arange(-step, 6 * step + 1)
    ivar[rows[:, None], pixels.clip(0, ivar.shape[1] - 1)] = 0


@lru_cache(maxsize=8)
def _near_emission_lines(window: Window) -> np.ndarray:
    """Return a mask of the pixels around the hydrogen and calcium lines, where a peak may be real emission."""
    return window.line_profiles([*HYDROGEN, *CALCIUM], 1).max(axis=0) > 0
