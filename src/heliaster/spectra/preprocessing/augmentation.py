"""Training spectra as they might have come out on another night, or from another instrument."""

from collections.abc import Callable
from functools import cache
from typing import TypeAlias

import numpy as np
from scipy.ndimage import gaussian_filter1d

from heliaster.spectra.preprocessing.batch import Batch
from heliaster.spectra.preprocessing.continuum import (
    NOISE_FLOOR,
    PLACE,
    WAVELENGTH,
    at_rest,
    blurred,
    continuum_of,
    divide_by_continuum,
    line_profiles,
)

Alter: TypeAlias = Callable[[np.ndarray], np.ndarray]

AT_ONCE = 50
"""Spectra to re-observe in one call. They share a resolution."""
MOST_BLUR = 1.7  # a resolving power of about 950

_SHIFT_PIXELS, _LINE_WIDTH, _RIPPLE = 0.07, 0.07, 0.01
_SHARE_BLURRED, _SHARE_CUT, _SHARE_NOISELESS, _SHARE_MISSTATED = 0.12, 0.22, 0.3, 0.15
# Ca II, Na I and the strongest diffuse bands: wavelength, sigma in pixels, depth at a reddening of about 0.3.
_INTERSTELLAR = np.array(
    [
        *((3934.8, 1.4, 0.06), (3969.6, 1.4, 0.03), (4429.5, 8, 0.025), (5782.2, 1.4, 0.035)),
        *((5891.6, 1.3, 0.1), (5897.6, 1.3, 0.08), (6285.5, 2, 0.05), (6615.4, 1.2, 0.012)),
    ]
)


class Reobserver:
    """Makes copies of a training batch's spectra, with other noise, masks, resolution and coverage.

    The noise is real: what the PCA leaves of other spectra, with their sky lines, spikes and correlated pixels.
    """

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        flux, ivar = at_rest(batch.spectra, batch.velocities)
        continuum = continuum_of(flux, ivar)
        with np.errstate(all="ignore"):
            usable = np.isfinite(continuum) & (continuum > 0)
            continuum /= np.mean(continuum, axis=1, where=usable, keepdims=True)
        self._continuum = np.where(usable, continuum, 1).clip(0.01, 100)
        whole = batch.coverage.mean(axis=1) >= min(0.7, batch.coverage.mean(axis=1).max())
        native = whole & (batch.foreign == 0)
        self._donors = np.flatnonzero(native if native.any() else whole)

    def light(self, rows: np.ndarray) -> np.ndarray:
        """Return flux at rest, (rows, pixels), of about unit size, with masked pixels filled in."""
        return (1 + self._filled(rows)) * self._continuum[rows]

    def __call__(self, rows: np.ndarray, seed: int, alter: Alter | None = None) -> Batch:
        """Return a copy of each of `rows`. With the same seed, copies differ only by what `alter` does."""
        generator, batch, continuum = np.random.default_rng(seed), self.batch, self._continuum[rows]
        light = _recalibrated(self._filled(rows), batch.foreign[rows], generator) * continuum
        if alter:
            light = alter(light)
        blur, foreign = batch.blur[rows], batch.foreign[rows]
        if generator.random() < _SHARE_BLURRED:
            added = generator.uniform(0.3, MOST_BLUR)
            # Some instruments keep their resolving power along the spectrum, and others their line width.
            tilt = 0.5 + generator.uniform(-1.4, 0.5) * (PLACE - 0.47)
            light = tilt * blurred(light, 1.3 * added) + (1 - tilt) * blurred(light, 0.7 * added)
            blur, foreign = np.hypot(blur, np.float32(added)), np.ones_like(foreign)
        noise, ivar = self._noise(rows, generator)
        ivar *= _covered(len(rows), generator)
        flux = divide_by_continuum(light + noise * continuum, ivar / continuum**2)
        return Batch([], batch.velocities[rows], flux, batch.pca, batch.pca.transform(flux), blur, foreign)

    def _filled(self, rows: np.ndarray) -> np.ndarray:
        flux, fit = self.batch.flux[rows], self.batch.pca.inverse_transform(self.batch.coefficients[rows])
        return np.where(flux.ivar > 0, flux.values, fit)

    def _noise(self, rows: np.ndarray, generator: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return noise to add to normalised flux, and the inverse variance that the sum would claim."""
        count, donors = len(rows), generator.choice(self._donors, len(rows))
        sizes = generator.lognormal(0, 0.55, count) * (generator.random(count) > _SHARE_NOISELESS)
        misstated = 10 ** (generator.uniform(-1.2, 0.3, count) * (generator.random(count) < _SHARE_MISSTATED))
        sizes, misstated = np.array([sizes, misstated], np.float32)[:, :, None]
        residuals = self._filled(donors) - self.batch.pca.inverse_transform(self.batch.coefficients[donors])
        # In place, residuals hold none of the components that were fitted, and so would change no coefficient.
        slide = int(generator.choice([-1, 1]) * generator.integers(3, 12))
        own, added = (1 / (self.batch.flux.ivar[of] + 1e-9) - 0.99 * NOISE_FLOOR**2 for of in (rows, donors))
        variance = own + sizes**2 * np.roll(added, slide, axis=1)
        return sizes * np.roll(residuals, slide, axis=1), (variance < 1e4) * misstated / variance


def _recalibrated(values: np.ndarray, foreign: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Return normalised flux that is shifted, blurred, rippled and seen through gas, each a little."""

    def normal(columns: int) -> np.ndarray:
        return generator.standard_normal((len(values), columns), dtype=np.float32)

    ramps = np.maximum(0, 1 - np.abs(3 * PLACE - np.arange(4, dtype=np.float32)[:, None]))
    slope, curvature = np.zeros((2, *values.shape), np.float32)
    steps = np.diff(values, axis=1)
    slope[:, 1:-1], curvature[:, 1:-1] = (steps[:, 1:] + steps[:, :-1]) / 2, np.diff(steps, axis=1)
    # Less is known of another instrument's calibration.
    doubt = 1 + 0.7 * foreign[:, None]
    flux = 1 + values + ((_SHIFT_PIXELS * doubt * normal(4)) @ ramps) * slope
    flux += ((_LINE_WIDTH * doubt * (normal(4) + normal(1))) @ ramps) * curvature
    ripples, gas = _ripples_and_gas()
    amounts = [
        _RIPPLE * normal(1) * normal(len(ripples)),
        -0.5 * normal(1) ** 2 * (normal(1) > 0.5) * normal(len(gas)) ** 2,
    ]
    return flux * (1 + np.hstack(amounts) @ np.vstack([ripples, gas])).clip(min=0.3)


def _covered(count: int, generator: np.random.Generator) -> np.ndarray:
    """Return (count, pixels), true where an instrument would have seen: most see all, some a range with a gap."""
    blue, red, gap, width, cut = generator.random((5, count, 1), dtype=np.float32)
    blue = 1.3 * blue - 0.6
    red = np.maximum(0.25 + 1.4 * red, blue.clip(min=0) + 0.07)
    inside = (blue < PLACE) & (red > PLACE) & (np.abs(PLACE - gap) > 0.3 * width - 0.2)
    return inside | (cut > _SHARE_CUT) | (inside.mean(axis=1, keepdims=True) < 0.05)


@cache
def _ripples_and_gas() -> tuple[np.ndarray, np.ndarray]:
    """Return what a bad flux calibration leaves once the continuum is divided out, and interstellar lines."""
    humps = line_profiles(WAVELENGTH[::30], 20)
    wavelengths, widths, depths = _INTERSTELLAR.T
    gas = line_profiles(wavelengths, widths) * depths.astype(np.float32)[:, None]
    return humps - gaussian_filter1d(humps, 40, axis=1), gas
