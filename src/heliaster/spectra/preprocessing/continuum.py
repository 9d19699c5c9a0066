"""Spectra at rest and divided by their continuum, which removes reddening and flux calibration."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from heliaster.spectra.io import grid
from heliaster.spectra.io.spectrum import Spectrum

# Stored models depend on these numbers. The window stops short of the telluric bands.
_FIRST = grid.pixels_between(3750, 9000).start
WINDOW = slice(_FIRST, _FIRST + 2624)
WAVELENGTH = grid.WAVELENGTH[WINDOW]
_SMOOTHING_PIXELS = 40
_ARMS = (slice(280, 1660), slice(1660, None))  # from 4,000 and from 5,500 A
_DEEPEST = 1.5
_NOISE_FLOOR = 0.01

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
    shifts = np.log10(1 + velocities / grid.LIGHT_KM_S) / grid.LOG_STEP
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


def normalise(spectra: Sequence[Spectrum], velocities: np.ndarray) -> NormalisedFlux:
    """Bring spectra to rest and divide each by a smoothed copy of its unmasked pixels."""
    flux, ivar = at_rest(spectra, velocities)
    bumps = _smoothing_bumps()
    unmasked = (ivar > 0).astype(np.float32)
    flux *= unmasked
    with np.errstate(all="ignore"):
        continuum = (flux @ bumps @ bumps.T) / (unmasked @ bumps @ bumps.T)
        values = flux / continuum - 1
        weight = 1 / (1 / (ivar * continuum * continuum) + _NOISE_FLOOR**2)
        masked = ~((continuum > 0) & (weight > 0) & np.isfinite(values))
    values[masked] = weight[masked] = 0
    return NormalisedFlux(values.clip(-_DEEPEST, _DEEPEST, out=values), weight)


@cache
def _smoothing_bumps() -> np.ndarray:
    """Return (pixels, bumps) Gaussians, such that projecting on them and back is a Gaussian smoothing.

    They are half as wide where the two arms join, because the flux often has a hump there.
    """
    position = np.cumsum(1 + np.exp(-(((WAVELENGTH - 5900) / 200) ** 4))) / _SMOOTHING_PIXELS
    bumps = np.exp(-((position[:, None] - np.arange(0, position[-1] + 0.7, 0.7)) ** 2))
    bumps[bumps < 1e-6] = 0
    return (bumps / bumps.sum(axis=1, keepdims=True)).astype(np.float32)
