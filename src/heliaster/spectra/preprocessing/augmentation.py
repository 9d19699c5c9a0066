"""Training spectra as they might have come out on another night."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d

from heliaster.spectra.preprocessing.batch import Batch
from heliaster.spectra.preprocessing.continuum import NormalisedFlux

_SHIFT_PIXELS = 0.07
_BLUR = 0.07
_RIPPLE = 0.01


def reobservations(batch: Batch, copies: int, seed: int) -> Iterator[NormalisedFlux]:
    """Yield noisier copies of the whole batch, in order and a few hundred spectra at a time."""
    flux, generator = batch.flux, np.random.default_rng(seed)
    noise = NormalisedFlux(
        (flux.values - batch.pca.inverse_transform(batch.coefficients)) * (flux.ivar > 0), flux.ivar
    )
    for _ in range(copies):
        yield from (_reobserve(chunk, noise, generator) for chunk in flux.chunks())


def _reobserve(flux: NormalisedFlux, noise: NormalisedFlux, generator: np.random.Generator) -> NormalisedFlux:
    """Shift, blur and ripple each spectrum a little, and add a random row of `noise` with its masks.

    `noise` holds real residuals, so sky flux, spikes and correlated pixels come as they really do.
    """
    count, pixels = flux.values.shape
    place = np.arange(pixels, dtype=np.float32)

    def normal(columns: int) -> np.ndarray:
        return generator.standard_normal((count, columns), dtype=np.float32)

    ramps = np.maximum(0, 1 - np.abs(3 * place / pixels - np.arange(4, dtype=np.float32)[:, None]))
    slope = np.gradient(flux.values, axis=1)
    curvature = np.pad(np.diff(flux.values, 2, axis=1), [(0, 0), (1, 1)])
    values = flux.values + _SHIFT_PIXELS * (normal(4) @ ramps) * slope
    values += _BLUR * (normal(4) @ ramps + normal(1)) * curvature

    ripples = _ripples(pixels)
    values += (1 + values) * ((_RIPPLE * normal(1) * normal(len(ripples))) @ ripples)

    donors = generator.integers(len(noise.values), size=count)
    # In place, residuals hold none of the components that were fitted, and so would change no coefficient.
    slide = int(generator.choice([-1, 1]) * generator.integers(3, 12))
    values += np.roll(noise.values[donors], slide, axis=1)
    added = np.roll(noise.ivar[donors], slide, axis=1)
    return NormalisedFlux(values, flux.ivar * added / (flux.ivar + added + 1e-9))


@cache
def _ripples(pixels: int) -> np.ndarray:
    """Return (ripples, pixels): what a bad flux calibration leaves once the continuum is divided out."""
    place = np.arange(pixels, dtype=np.float32)
    humps = np.exp(-0.5 * (np.abs(place - place[::30, None]) / 20).clip(max=6) ** 2)
    return humps - gaussian_filter1d(humps, 40, axis=1)
