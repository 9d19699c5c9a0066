"""Spectra at rest and divided by their continuum, which removes reddening and flux calibration."""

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
_DEEPEST = 1.5
_SPIKE_HEIGHT, _SPIKE_SIGMAS = 0.45, 6
_BRIDGE_STEP, _LEAST_BEND = 4, 1e-3  # LAMOST's pixels, and a share of the flux
_PIXELS_AT_ONCE = 2**20


@dataclass(frozen=True)
class NormalisedFlux:
    """Spectra at rest on the pixels of a `window`.

    Attributes
    ----------
    values : (spectra, pixels) float32 flux over continuum, less one. The continuum and masked pixels are zero.
    ivar : its inverse variance, zero where masked. It never exceeds that of 1% noise.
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
        """Return the typical error among some `pixels`, by default the green ones, (spectra,). Masks raise it."""
        return (self.ivar[:, pixels or self.window.green].mean(axis=1) + 1) ** -0.5


def at_rest(
    spectra: Sequence[Spectrum], velocities: np.ndarray, window: Window, pixels: slice | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return flux and inverse variance, (spectra, pixels), with `velocities` in km/s taken out.

    The spectra lie on the window's grid, where a velocity is one shift for all pixels. The shift is done by
    four-point cubic interpolation. Other `pixels` of the grid may be asked for in place of the window's.
    """
    pixels = pixels or window.pixels
    shifts = np.log10(1 + velocities / LIGHT_KM_S) / window.grid.log_step
    x = shifts % 1
    taps = np.stack(
        [
            -x * (x - 1) * (x - 2) / 6,
            (x * x - 1) * (x - 2) / 2,
            -x * (x + 1) * (x - 2) / 2,
            x * (x * x - 1) / 6,
        ],
        axis=1,
    ).astype(np.float32)
    flux, ivar = np.empty((2, len(spectra), pixels.stop - pixels.start), np.float32)
    for row, spectrum in enumerate(spectra):
        whole = math.floor(shifts[row])
        reach = slice(pixels.start + whole - 1, pixels.stop + whole + 2)
        flux[row] = np.correlate(spectrum.flux[reach], taps[row])
        pairs = np.minimum(spectrum.ivar[reach][:-1], spectrum.ivar[reach][1:])
        np.minimum(pairs[:-2], pairs[2:], out=ivar[row])
    return flux, ivar


def normalise(
    spectra: Sequence[Spectrum], velocities: np.ndarray, window: Window, despike: bool = True
) -> NormalisedFlux:
    """Bring spectra to rest and divide each by a smoothed copy of its unmasked pixels.

    With `despike`, cosmic rays and gaps that were filled with a straight line are masked.
    """
    flux, ivar = at_rest(spectra, velocities, window)
    ivar *= window.usable
    # At a higher resolution, a true continuum is straight between the lines.
    if despike and window.grid.is_lamost:
        _mask_bridges(flux, ivar)
    return divide_by_continuum(flux, ivar, window, despike)


def divide_by_continuum(
    flux: np.ndarray, ivar: np.ndarray, window: Window, despike: bool = True
) -> NormalisedFlux:
    """Normalise (spectra, pixels) at rest. Cosmic rays are masked in `ivar`, so that they lift no continuum."""
    continuum = continuum_of(flux, ivar, window)
    with np.errstate(all="ignore"):
        values = flux / continuum - 1
        weight = 1 / (1 / (ivar * continuum * continuum) + NOISE_FLOOR**2)
        masked = ~((continuum > 0) & (weight > 0) & np.isfinite(values))
    values[masked] = weight[masked] = 0
    if despike and len(rows := _mask_spikes(values, weight, ivar, window)):
        again = divide_by_continuum(flux[rows], ivar[rows], window, despike=False)
        values[rows], weight[rows] = again.values, again.ivar
    return NormalisedFlux(values.clip(-_DEEPEST, _DEEPEST, out=values), weight, window)


def continuum_of(flux: np.ndarray, ivar: np.ndarray, window: Window) -> np.ndarray:
    """Return a smoothed copy of the unmasked pixels, (spectra, pixels). It is NaN far from any."""
    unmasked = (ivar > 0).astype(np.float32)
    with np.errstate(all="ignore"):
        return smoothed(flux * unmasked, window) / smoothed(unmasked, window)


def smoothed(values: np.ndarray, window: Window) -> np.ndarray:
    """Smooth (spectra, pixels) on the scale of the continuum, by projecting on Gaussian bumps and back.

    The work is done a band at a time, since most bumps are zero in any one band.
    """
    bands = _bumps_by_band(window)
    heights, smooth = np.zeros((len(values), bands[-1][1].stop), np.float32), np.empty_like(values)
    for pixels, among, bumps in bands:
        heights[:, among] += values[:, pixels] @ bumps
    for pixels, among, bumps in bands:
        np.matmul(heights[:, among], bumps.T, out=smooth[:, pixels])
    return smooth


def smoothing_width(window: Window) -> float:
    """Return the sigma of the continuum's smoothing in pixels: 2,800 km/s, or less in a short, fine window."""
    return max(_SMOOTHING_PIXELS, min(_SMOOTHING_PIXELS * window.oversampling, len(window) / 10))


def block_means(values: np.ndarray, width: int) -> np.ndarray:
    """Average (spectra, pixels) over each `width` pixels in turn."""
    return (values.reshape(-1, width) @ np.full(width, 1 / width, np.float32)).reshape(len(values), -1)


def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    """Smooth (spectra, pixels) with a Gaussian of `sigma` pixels."""
    from scipy.ndimage import gaussian_filter1d

    return gaussian_filter1d(values, min(float(sigma), 200), axis=1)


@lru_cache(maxsize=8)
def _bumps_by_band(window: Window) -> list[tuple[slice, slice, np.ndarray]]:
    """Return each band's pixels, the bumps that reach into the band, and their values (pixels, bumps).

    Projecting on the bumps and back is a Gaussian smoothing. On LAMOST's grid they are half as wide where the
    two arms join, because the flux often has a hump there.
    """
    at_join = np.exp(-(((window.wavelength - LAMOST_ARM_JOIN - 100) / 200) ** 4)) * window.grid.is_lamost
    position = np.cumsum(1 + at_join) / smoothing_width(window)
    centres = np.arange(0, position[-1] + 0.7, 0.7)
    bands, width = [], len(window) // window.bands
    for start in range(0, len(window), width):
        pixels = slice(start, start + width)
        bumps = np.exp(-((position[pixels, None] - centres) ** 2))
        bumps[bumps < 1e-6] = 0
        bumps /= bumps.sum(axis=1, keepdims=True)
        first, *_, last = np.flatnonzero(bumps.any(axis=0))
        bands.append((pixels, slice(first, last + 1), bumps[:, first : last + 1].astype(np.float32)))
    return bands


def _mask_spikes(values: np.ndarray, weight: np.ndarray, ivar: np.ndarray, window: Window) -> np.ndarray:
    """Zero `ivar` around high, narrow peaks that are no emission lines, and return the rows that had one."""
    last = values.shape[1] - 1
    rows, pixels = np.divmod(np.flatnonzero(values > _SPIKE_HEIGHT), last + 1)
    height = values[rows, pixels]
    beside = np.maximum(values[rows, (pixels - 4).clip(min=0)], values[rows, (pixels + 4).clip(max=last)])
    spike = (height**2 * weight[rows, pixels] > _SPIKE_SIGMAS**2) & (beside < height / 4)
    spike &= ~_near_emission_lines(window)[pixels]
    ivar[rows[spike, None], (pixels[spike, None] + np.arange(-2, 3)).clip(0, last)] = 0
    return np.unique(rows[spike])


def _mask_bridges(flux: np.ndarray, ivar: np.ndarray) -> None:
    """Zero `ivar` where flux is a straight line for 20 pixels: a gap that was filled in, or clipped flux."""
    step = _BRIDGE_STEP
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
    return window.line_profiles([*HYDROGEN, *CALCIUM], 1).max(axis=0) > 0
