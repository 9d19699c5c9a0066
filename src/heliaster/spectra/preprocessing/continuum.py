"""Spectra at rest and divided by their continuum, which removes reddening and flux calibration."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from heliaster.spectra.io.grid import LAMOST, LIGHT_KM_S
from heliaster.spectra.io.spectrum import Spectrum

# Stored models depend on these numbers. The window stops short of the telluric bands.
_FIRST = LAMOST.pixels_between(3750, 9000).start
WINDOW = slice(_FIRST, _FIRST + 2624)
WAVELENGTH = LAMOST.wavelength[WINDOW]
_SMOOTHING_PIXELS = 40
_ARMS = (slice(280, 1660), slice(1660, None))  # from 4,000 and from 5,500 A
_DEEPEST = 1.5
NOISE_FLOOR = 0.01

PLACE = np.linspace(0, 1, len(WAVELENGTH), dtype=np.float32)
BANDS = 8
HYDROGEN, CALCIUM = (6564.6, 4862.7, 4341.7, 4102.9), (3934.8, 3969.6)
_SPIKE_HEIGHT, _SPIKE_SIGMAS = 0.45, 6
_BRIDGE_STEP, _LEAST_BEND = 4, 1e-3  # pixels, and a share of the flux

_CHUNK = 400


@dataclass(frozen=True)
class NormalisedFlux:
    """Spectra at rest, each (spectra, pixels) float32 on `WAVELENGTH`.

    Attributes
    ----------
    values : flux over continuum, less one, so that the continuum and masked pixels are zero.
    ivar : its inverse variance, zero where masked. It never exceeds that of 1% noise.
    """

    values: np.ndarray
    ivar: np.ndarray

    def __getitem__(self, rows: slice | np.ndarray) -> "NormalisedFlux":
        return NormalisedFlux(self.values[rows], self.ivar[rows])

    def chunks(self) -> Iterator["NormalisedFlux"]:
        """Yield a few hundred spectra at a time, which keeps working arrays small."""
        return (self[start : start + _CHUNK] for start in range(0, len(self.values), _CHUNK))

    def noise(self) -> np.ndarray:
        """Return the typical error of a pixel in the blue and in the red, (spectra, 2). Masks raise it."""
        means = [self.ivar[:, arm].mean(axis=1) for arm in _ARMS]
        return (np.stack(means, axis=1) + 1) ** -0.5


def at_rest(
    spectra: Sequence[Spectrum], velocities: np.ndarray, window: slice = WINDOW
) -> tuple[np.ndarray, np.ndarray]:
    """Return flux and inverse variance, (spectra, pixels), with `velocities` in km/s taken out.

    On a logarithmic grid that is one shift for the whole spectrum, done with a four-point cubic.
    """
    shifts = np.log10(1 + velocities / LIGHT_KM_S) / LAMOST.log_step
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
    flux, ivar = np.empty((2, len(spectra), window.stop - window.start), np.float32)
    for row, spectrum in enumerate(spectra):
        whole = math.floor(shifts[row])
        reach = slice(window.start + whole - 1, window.stop + whole + 2)
        flux[row] = np.correlate(spectrum.flux[reach], taps[row])
        pairs = np.minimum(spectrum.ivar[reach][:-1], spectrum.ivar[reach][1:])
        np.minimum(pairs[:-2], pairs[2:], out=ivar[row])
    return flux, ivar


def normalise(spectra: Sequence[Spectrum], velocities: np.ndarray, despike: bool = True) -> NormalisedFlux:
    """Bring spectra to rest and divide each by a smoothed copy of its unmasked pixels.

    With `despike`, cosmic rays and bridged gaps are masked.
    """
    flux, ivar = at_rest(spectra, velocities)
    if despike:
        _mask_bridges(flux, ivar)
    return divide_by_continuum(flux, ivar, despike)


def divide_by_continuum(flux: np.ndarray, ivar: np.ndarray, despike: bool = True) -> NormalisedFlux:
    """Normalise (spectra, pixels) at rest. Cosmic rays are masked in `ivar`, so that they lift no continuum."""
    continuum = continuum_of(flux, ivar)
    with np.errstate(all="ignore"):
        values = flux / continuum - 1
        weight = 1 / (1 / (ivar * continuum * continuum) + NOISE_FLOOR**2)
        masked = ~((continuum > 0) & (weight > 0) & np.isfinite(values))
    values[masked] = weight[masked] = 0
    if despike and len(rows := _mask_spikes(values, weight, ivar)):
        again = divide_by_continuum(flux[rows], ivar[rows], despike=False)
        values[rows], weight[rows] = again.values, again.ivar
    return NormalisedFlux(values.clip(-_DEEPEST, _DEEPEST, out=values), weight)


def continuum_of(flux: np.ndarray, ivar: np.ndarray) -> np.ndarray:
    """Return a smoothed copy of the unmasked pixels, (spectra, pixels). It is NaN far from any."""
    unmasked = (ivar > 0).astype(np.float32)
    with np.errstate(all="ignore"):
        return _smoothed(flux * unmasked) / _smoothed(unmasked)


def _smoothed(values: np.ndarray) -> np.ndarray:
    """Project on the bumps and back, a band at a time, since most bumps are zero there."""
    bands = _bumps_by_band()
    heights, smooth = np.zeros((len(values), bands[-1][1].stop), np.float32), np.empty_like(values)
    for pixels, among, bumps in bands:
        heights[:, among] += values[:, pixels] @ bumps
    for pixels, among, bumps in bands:
        np.matmul(heights[:, among], bumps.T, out=smooth[:, pixels])
    return smooth


@cache
def _bumps_by_band() -> list[tuple[slice, slice, np.ndarray]]:
    bands, width = [], len(WAVELENGTH) // BANDS
    for pixels in (slice(start, start + width) for start in range(0, len(WAVELENGTH), width)):
        first, *_, last = np.flatnonzero(_smoothing_bumps()[pixels].any(axis=0))
        bands.append((pixels, slice(first, last + 1), _smoothing_bumps()[pixels, first : last + 1].copy()))
    return bands


def means_of_runs(values: np.ndarray, width: int) -> np.ndarray:
    """Average (spectra, pixels) over each `width` pixels in turn."""
    return (values.reshape(-1, width) @ np.full(width, 1 / width, np.float32)).reshape(len(values), -1)


def line_profiles(wavelengths: ArrayLike, sigmas: ArrayLike) -> np.ndarray:
    """Return (lines, pixels) Gaussians of unit height, at `wavelengths` in angstroms with `sigmas` in pixels."""
    offsets = np.log10(WAVELENGTH[:, None] / wavelengths) / LAMOST.log_step / sigmas
    return np.where(np.abs(offsets) < 5, np.exp(-0.5 * offsets.clip(-5, 5) ** 2), 0).T.astype(np.float32)


def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    """Smooth (spectra, pixels) with a Gaussian of `sigma` pixels."""
    from scipy.ndimage import gaussian_filter1d

    return gaussian_filter1d(values, min(float(sigma), 200), axis=1)


def _mask_spikes(values: np.ndarray, weight: np.ndarray, ivar: np.ndarray) -> np.ndarray:
    """Zero `ivar` around high, narrow peaks that are no emission lines, and return the rows that had one."""
    last = values.shape[1] - 1
    rows, pixels = np.divmod(np.flatnonzero(values > _SPIKE_HEIGHT), last + 1)
    height = values[rows, pixels]
    beside = np.maximum(values[rows, (pixels - 4).clip(min=0)], values[rows, (pixels + 4).clip(max=last)])
    spike = (height**2 * weight[rows, pixels] > _SPIKE_SIGMAS**2) & (beside < height / 4)
    spike &= ~_near_emission_lines()[pixels]
    ivar[rows[spike, None], (pixels[spike, None] + np.arange(-2, 3)).clip(0, last)] = 0
    return np.unique(rows[spike])


def _mask_bridges(flux: np.ndarray, ivar: np.ndarray) -> None:
    """Zero `ivar` where flux is a straight line for 20 pixels: a gap that was filled in, or clipped flux."""
    samples = flux[:, ::_BRIDGE_STEP].copy()
    middle = samples[:, 1:-1]
    straight = np.abs(samples[:, :-2] + samples[:, 2:] - 2 * middle) <= _LEAST_BEND * np.abs(middle)
    straight &= ivar[:, _BRIDGE_STEP:-_BRIDGE_STEP:_BRIDGE_STEP] > 0
    runs = straight[:, :-3] & straight[:, 1:-2] & straight[:, 2:-1] & straight[:, 3:]
    rows, starts = np.divmod(np.flatnonzero(runs), runs.shape[1])
    pixels = _BRIDGE_STEP * starts[:, None] + np.arange(-_BRIDGE_STEP, 6 * _BRIDGE_STEP + 1)
    ivar[rows[:, None], pixels.clip(0, ivar.shape[1] - 1)] = 0


@cache
def _near_emission_lines() -> np.ndarray:
    return line_profiles([*HYDROGEN, *CALCIUM], 1).max(axis=0) > 0


@cache
def _smoothing_bumps() -> np.ndarray:
    """Return (pixels, bumps) Gaussians, such that projecting on them and back is a Gaussian smoothing.

    They are half as wide where the two arms join, because the flux often has a hump there.
    """
    position = np.cumsum(1 + np.exp(-(((WAVELENGTH - 5900) / 200) ** 4))) / _SMOOTHING_PIXELS
    bumps = np.exp(-((position[:, None] - np.arange(0, position[-1] + 0.7, 0.7)) ** 2))
    bumps[bumps < 1e-6] = 0
    return (bumps / bumps.sum(axis=1, keepdims=True)).astype(np.float32)
