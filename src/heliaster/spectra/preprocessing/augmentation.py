"""Data augmentation: copies of the training spectra as another night or another instrument might have given them."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.random import Generator

from heliaster.spectra.preprocessing.batch import Batch
from heliaster.spectra.preprocessing.continuum import (
    NOISE_FLOOR,
    at_rest,
    blurred,
    continuum_of,
    divide_by_continuum,
    smoothed,
    smoothing_width,
)

Alter: TypeAlias = Callable[[np.ndarray], np.ndarray]

AT_ONCE = 50
"""The number of copies that are made in one call. They share a simulated instrument and resolution."""
MOST_BLUR = 1.7
"""The largest `excess_blur` that is measured without a flag. On LAMOST's grid it is a resolving power of 950."""
LEAST_COVERAGE = 0.03
"""The smallest fraction of the window to which a copy is truncated."""

_SHIFT_PIXELS, _LINE_WIDTH, _RIPPLE, _RESPONSE = 0.07, 0.07, 0.01, 0.2
_SHARE_OTHER_INSTRUMENT, _SHARE_OF_THOSE_BLURRED = 0.28, 0.45
_SHARE_CUT = 0.15, 0.55  # of copies from the same instrument, and from another
_SHARE_NOISELESS, _SHARE_MISSTATED, _SHARE_COMPLETED = 0.3, 0.15, 0.5
_SHARE_NARROW_INSTRUMENT = 0.45  # of the copies that are cut
# Interstellar Ca II, Na I and diffuse bands: the wavelength, the sigma in LAMOST pixels, the depth at E(B-V) = 0.3.
_INTERSTELLAR = np.array(
    [
        *((3934.8, 1.4, 0.06), (3969.6, 1.4, 0.03), (4429.5, 8, 0.025), (5782.2, 1.4, 0.035)),
        *((5891.6, 1.3, 0.1), (5897.6, 1.3, 0.08), (6285.5, 2, 0.05), (6615.4, 1.2, 0.012)),
    ]
)


class Reobserver:
    """Makes copies of training spectra with different noise, masks, resolution and wavelength coverage.

    The added noise is real. It is the residual of another training spectrum from its PCA fit, and so has sky lines,
    spikes and correlated pixels.
    """

    def __init__(self, batch: Batch) -> None:
        self.batch, self.window = batch, batch.window
        flux, ivar = at_rest(batch.spectra, batch.velocities, self.window)
        continuum = continuum_of(flux, ivar * self.window.usable, self.window)
        with np.errstate(all="ignore"):
            known = np.isfinite(continuum) & (continuum > 0)
            continuum /= continuum.sum(axis=1, where=known, keepdims=True) / known.sum(axis=1, keepdims=True)
        self._continuum = np.where(known, continuum, 1).clip(0.01, 100)
        fit = batch.pca.inverse_transform(batch.coefficients)
        self._filled = np.where(batch.flux.ivar > 0, batch.flux.values, fit)
        self._residuals = self._filled - fit
        self._variance = 1 / (batch.flux.ivar + 1e-9) - 0.99 * NOISE_FLOOR**2
        whole = batch.coverage >= min(0.85, np.median(batch.coverage))
        native = whole & (batch.other_instrument == 0)
        self._donors = np.flatnonzero(native if native.any() else whole)

    def light(self, rows: np.ndarray) -> np.ndarray:
        """Return the rest-frame flux of the training spectra at `rows`, with a mean of about 1 and no masked pixels."""
        return (1 + self._filled[rows]) * self._continuum[rows]

    def __call__(self, rows: np.ndarray, seed: int, alter: Alter | None = None) -> Batch:
        """Return a batch with one copy of each training spectrum at `rows`.

        `alter` changes the flux before noise is added. Two calls with the same `seed` differ only by that alteration.
        """
        generator, batch, continuum = np.random.default_rng(seed), self.batch, self._continuum[rows]
        blur, other_instrument = batch.blur[rows], batch.other_instrument[rows]
        as_other_instrument = generator.random() < _SHARE_OTHER_INSTRUMENT
        if as_other_instrument:
            other_instrument = np.ones_like(other_instrument)
        light = self._recalibrated(self._filled[rows], other_instrument, generator) * continuum
        if as_other_instrument:
            light *= self._throughputs(len(rows), generator)
        if alter:
            light = alter(light)
        if as_other_instrument and generator.random() < _SHARE_OF_THOSE_BLURRED:
            # The copies go beyond the limit, so that spectra near the limit are not at the edge of what was learned.
            added = generator.uniform(0.3, 1.2 * MOST_BLUR)
            light = self._blurred(light, added, generator)
            blur = np.hypot(blur, np.float32(added))
        noise, ivar = self._noise(rows, generator)
        ivar = self._truncated(ivar * self.window.usable, _SHARE_CUT[as_other_instrument], generator)
        flux = divide_by_continuum(light + noise * continuum, ivar / continuum**2, self.window)
        return Batch(
            [], batch.velocities[rows], flux, batch.pca, batch.pca.transform(flux), blur, other_instrument
        )

    def _throughputs(self, count: int, generator: Generator) -> np.ndarray:
        """Return `count` slowly varying throughput curves of an uncalibrated instrument, with shape (count, pixels).

        Normalisation removes such a curve everywhere but at the ends of a spectrum.
        """
        height, phase = generator.standard_normal((2, count, 1), dtype=np.float32)
        return np.exp(_RESPONSE * height * np.sin(9 * self.window.position + 10 * phase))

    def _blurred(self, light: np.ndarray, sigma: float, generator: Generator) -> np.ndarray:
        """Blur spectra by about `sigma` pixels, with a width that changes along the spectrum.

        The change is random, because some instruments have a constant resolving power and others a constant FWHM.
        """
        position = np.arange(len(self.window), dtype=np.float32) / max(len(self.window), 2624)
        tilt = (0.5 + generator.uniform(-1.4, 0.5) * (position - 0.47)).clip(-0.3, 1.3)
        return tilt * blurred(light, 1.3 * sigma) + (1 - tilt) * blurred(light, 0.7 * sigma)

    def _noise(self, rows: np.ndarray, generator: Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return noise to add to the normalised spectra at `rows`, and the inverse variance that the copies will state.

        Some copies get no noise, and some misstate their noise, as real files do.
        """
        count = len(rows)
        donors = generator.choice(self._donors, count)
        sizes = generator.lognormal(0, 0.55, count) * (generator.random(count) > _SHARE_NOISELESS)
        misstated = 10 ** (generator.uniform(-1.2, 0.3, count) * (generator.random(count) < _SHARE_MISSTATED))
        # Some kinds of star have only short spectra, but must be learned at full length too. The PCA fit fills in.
        completed = (self.batch.coverage[rows] < 0.85) & (generator.random(count) < _SHARE_COMPLETED)
        own_variance = self._variance[rows]
        own_variance[completed] = np.where(own_variance[completed] > 1e4, 1e-5, own_variance[completed])
        sizes[completed] = sizes[completed].clip(min=0.5)
        sizes, misstated = np.array([sizes, misstated], np.float32)[:, :, None]
        # A residual is orthogonal to the PCA components, so it must be shifted before it can change a coefficient.
        slide = int(generator.choice([-1, 1]) * generator.integers(3, 12))
        variance = own_variance + sizes**2 * np.roll(self._variance[donors], slide, axis=1)
        noise = sizes * np.roll(self._residuals[donors], slide, axis=1)
        is_unmasked = variance < 1e4
        return noise, is_unmasked * misstated / variance

    def _recalibrated(
        self, values: np.ndarray, other_instrument: np.ndarray, generator: Generator
    ) -> np.ndarray:
        """Return normalised flux with small random errors of wavelength, line width and flux calibration.

        Some copies also get interstellar lines. `values` is normalised flux minus one, of shape (spectra, pixels).
        """

        def normal(columns: int) -> np.ndarray:
            return generator.standard_normal((len(values), columns), dtype=np.float32)

        ramps = np.maximum(0, 1 - np.abs(3 * self.window.position - np.arange(4, dtype=np.float32)[:, None]))
        slope, curvature = np.zeros((2, *values.shape), np.float32)
        steps = np.diff(values, axis=1)
        slope[:, 1:-1], curvature[:, 1:-1] = (steps[:, 1:] + steps[:, :-1]) / 2, np.diff(steps, axis=1)
        # Less is known of another instrument's calibration than of the one that the model is trained on.
        miscalibration = 1 + 0.7 * (other_instrument - self.batch.other_instrument.min())[:, None]
        flux = 1 + values + ((_SHIFT_PIXELS * miscalibration * normal(4)) @ ramps) * slope
        # LAMOST's fibres differ in resolution. Elsewhere, the width of the lines may be the very label to learn.
        if self.window.grid.is_lamost:
            flux += ((_LINE_WIDTH * miscalibration * (normal(4) + normal(1))) @ ramps) * curvature
        ripples, gas = self._ripples_and_gas
        ripple_heights = _RIPPLE * normal(1) * normal(len(ripples))
        gas_depths = -0.5 * normal(1) ** 2 * (normal(1) > 0.5) * normal(len(gas)) ** 2
        transmission = 1 + np.hstack([ripple_heights, gas_depths]) @ np.vstack([ripples, gas])
        return flux * transmission.clip(min=0.3)

    def _truncated(self, ivar: np.ndarray, share: float, generator: Generator) -> np.ndarray:
        """Mask all but part of the range in a fraction `share` of the spectra, by zeroing `ivar` in place.

        The part that is kept is the range of a known narrow instrument, or a random range that may have a gap.
        """
        rows = np.flatnonzero(generator.random(len(ivar)) < share)
        position = self.window.position
        centre, length, gap, gap_length, kind = generator.random((5, len(rows), 1), dtype=np.float32)
        length = 1.6 * (2 * LEAST_COVERAGE) ** length**1.5
        kept = (np.abs(position - centre**1.3) < length / 2) & (
            np.abs(position - gap) > 0.2 * gap_length - 0.12
        )
        if len(ranges := self.window.instrument_ranges):
            instrument = ranges[generator.integers(len(ranges), size=len(rows))]
            kept = np.where(kind < _SHARE_NARROW_INSTRUMENT, instrument, kept)
        cut = ivar[rows] * kept
        enough = np.count_nonzero(cut, axis=1) > max(0.8 * LEAST_COVERAGE * self.window.usable.sum(), 60)
        ivar[rows[enough]] = cut[enough]
        return ivar

    @cached_property
    def _ripples_and_gas(self) -> tuple[np.ndarray, np.ndarray]:
        """Two sets of shapes, each (shapes, pixels): the ripples that a bad flux calibration leaves in a normalised
        spectrum, and interstellar absorption lines.
        """
        width = smoothing_width(self.window)
        humps = self.window.line_profiles(
            self.window.wavelength[:: round(0.75 * width)], width / 2 / self.window.oversampling
        )
        wavelengths, widths, depths = _INTERSTELLAR.T
        gas = self.window.line_profiles(wavelengths, widths) * depths.astype(np.float32)[:, None]
        return humps - smoothed(humps, self.window) / smoothed(np.ones_like(humps[:1]), self.window), gas
