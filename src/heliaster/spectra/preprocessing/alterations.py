"""Simulate what a companion, emission, rotation or a bad reduction does to a spectrum, to train the flags."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from heliaster.spectra.io.grid import LAMOST_ARM_JOIN
from heliaster.spectra.preprocessing.continuum import blurred, continuum_of
from heliaster.spectra.preprocessing.window import CALCIUM, HYDROGEN, Window


@dataclass(frozen=True)
class Alterations:
    """Random alterations of spectra.

    Each public method takes rest-frame flux of shape (spectra, pixels), and returns an altered copy.

    Attributes
    ----------
    window : Window
        The pixels' wavelengths.
    others : ndarray of shape (spectra, pixels)
        The flux of another star for each spectrum, which serves as its companion.
    generator : Generator
        The source of random numbers.
    """

    window: Window
    others: np.ndarray
    generator: Generator

    def with_companion(self, flux: np.ndarray) -> np.ndarray:
        """Blend in another star, which gives 12% to 50% of the light from 5,000 to 5,500 A."""
        share = self._log_uniform(0.12, 0.5)
        visual = self.window.between(5000, 5500)
        pixels = visual if visual.any() else self.window.usable
        brightness = flux[:, pixels].mean(axis=1) / self.others[:, pixels].mean(axis=1).clip(min=0.01)
        shift = round(
            np.clip(self.generator.standard_t(1.5) / 2, -20, 20) * max(self.window.oversampling / 4, 1)
        )
        return (1 - share) * flux + share * np.roll(self.others * brightness[:, None], shift, axis=1)

    def with_twin(self, flux: np.ndarray) -> np.ndarray:
        """Blend in a copy of the star at another velocity, as in a double-lined binary."""
        apart, share = self._random_sign() * self.generator.uniform(2.5, 9), self.generator.uniform(0.25, 0.5)
        # The velocity search settles between close lines, and on the stronger of distant ones.
        centre = share * apart * (abs(apart) < self.generator.uniform(5, 9))
        return (1 - share) * _shifted(flux, -centre) + share * _shifted(flux, apart - centre)

    def with_emission(self, flux: np.ndarray) -> np.ndarray:
        """Add emission in the Balmer lines and in Ca II H and K."""
        hydrogen = self._log_uniform(0.25, 0.75) ** np.arange(len(HYDROGEN), dtype=np.float32)
        calcium = self._log_uniform(0.02, 1.5) * np.ones(len(CALCIUM), np.float32)
        heights = self._log_uniform(0.12, 3) * np.hstack([hydrogen, calcium])
        profiles = self.window.line_profiles([*HYDROGEN, *CALCIUM], 1.1 + self.generator.exponential(1.2))
        return flux + heights @ profiles * self._continuum(flux)

    def broadened(self, flux: np.ndarray) -> np.ndarray:
        """Broaden the lines, as fast rotation or an overstated resolution would."""
        return blurred(flux, 1.1 * 7 ** self.generator.random())

    def veiled(self, flux: np.ndarray) -> np.ndarray:
        """Add featureless light, of 10% to 80% of the star's, which makes the lines shallower."""
        return flux + self._log_uniform(0.1, 0.8) * self._veil(flux)

    def oversubtracted(self, flux: np.ndarray) -> np.ndarray:
        """Subtract featureless light, as an overestimated sky would, which makes the lines deeper."""
        return flux - np.minimum(
            self._log_uniform(0.08, 0.35) * self._veil(flux), 0.6 * self._continuum(flux)
        )

    def sharpened(self, flux: np.ndarray) -> np.ndarray:
        """Sharpen the lines, as an understated resolution would."""
        return flux + self._log_uniform(0.5, 1.5) * (flux - blurred(flux, 1.2))

    def stretched(self, flux: np.ndarray) -> np.ndarray:
        """Distort the wavelength scale, by a wrong dispersion or by a shift of the red arm."""
        position = self.window.position
        if self.generator.random() < 0.2:
            shape = np.sign(position - self._arm_join()) + 1
        else:
            shape = 2 * (position - self.generator.uniform(0.15, 0.4))
        return _shifted(flux, self._random_sign() * self.generator.uniform(0.8, 5) * shape)

    def fringed(self, flux: np.ndarray) -> np.ndarray:
        """Multiply the flux by sinusoidal fringes with a period of 14 to 280 pixels."""
        waves = np.sin(
            self._log_uniform(0.023, 0.46)
            * len(self.window)
            * (self.window.position + self._log_uniform(1, 2))
        )
        return flux * (1 + self._log_uniform(0.02, 0.2) * waves)

    def stepped(self, flux: np.ndarray) -> np.ndarray:
        """Scale one side of the spectrum, as if two arms or orders had been joined at different flux levels."""
        return flux * np.where(self._random_side(), self._log_uniform(0.5, 2), 1)

    def spliced(self, flux: np.ndarray) -> np.ndarray:
        """Replace the lines on one side of the spectrum, partly or wholly, with another star's lines."""
        share = self._log_uniform(0.5, 2).clip(max=1) * self._random_side()
        other_lines = self.others * self._continuum(flux) / self._continuum(self.others).clip(min=0.01)
        return flux + share * (other_lines - flux)

    def uneven(self, flux: np.ndarray) -> np.ndarray:
        """Weaken or strengthen the lines in one random wavelength range, to stand for faults of any other kind."""
        centres = self.generator.choice(self.window.wavelength[self.window.usable], len(flux))
        widths = self._log_uniform(0.004, 0.2)[:, 0] * len(self.window) / self.window.oversampling
        amounts = self._log_uniform(0.25, 0.9) * np.float32(self.generator.choice([-1, 1], (len(flux), 1)))
        lines = flux - (self._continuum(flux) if self.generator.random() < 0.6 else blurred(flux, 2))
        return flux + amounts * self.window.line_profiles(centres, widths) * lines

    def _log_uniform(self, low: float, high: float) -> np.ndarray:
        """Draw a log-uniform number from `low` to `high` for each spectrum, with shape (spectra, 1)."""
        return low * (high / low) ** self.generator.random((len(self.others), 1), dtype=np.float32)

    def _random_sign(self) -> int:
        return int(self.generator.choice([-1, 1]))

    def _arm_join(self) -> float:
        """Return the position in the window, from 0 to 1, at which LAMOST's arms join, or 0.5 if that is outside it."""
        return float(np.interp(LAMOST_ARM_JOIN + 50, self.window.wavelength, self.window.position, 0.5, 0.5))

    def _random_side(self) -> np.ndarray:
        """Return a mask of the pixels on one side of the arms' join, or on one side of a random position."""
        edge = self._arm_join() if self.generator.random() < 0.5 else self.generator.uniform(0.07, 0.8)
        return (edge < self.window.position) == (edge > 0.3)

    def _continuum(self, flux: np.ndarray) -> np.ndarray:
        return continuum_of(flux, np.ones_like(flux), self.window)

    def _veil(self, flux: np.ndarray) -> np.ndarray:
        """Return featureless light as bright as the star, with the star's colour or a somewhat different one."""
        position = self.window.position
        broad = np.cos(
            np.pi * position * np.arange(self.generator.integers(8, 22), dtype=np.float32)[:, None]
        )
        shape = (flux @ broad.T / (broad**2).sum(axis=1)) @ broad
        return (
            shape * self._log_uniform(1 / 4.5, 4.5) ** (position - 0.3)
            if self.generator.random() < 0.5
            else shape
        )


ALTERATIONS: tuple[tuple[str, float, Callable[[Alterations, np.ndarray], np.ndarray]], ...] = (
    ("composite", 0.55, Alterations.with_companion),
    ("composite", 0.06, Alterations.with_twin),
    ("emission", 0.12, Alterations.with_emission),
    ("broad_lines", 0.08, Alterations.broadened),
    ("shallow_lines", 0.18, Alterations.veiled),
    ("deep_lines", 0.08, Alterations.oversubtracted),
    ("deep_lines", 0.03, Alterations.sharpened),
    ("poor_fit", 0.04, Alterations.stretched),
    ("poor_fit", 0.05, Alterations.fringed),
    ("poor_fit", 0.04, Alterations.stepped),
    ("poor_fit", 0.06, Alterations.spliced),
    ("poor_fit", 0.12, Alterations.uneven),
)
"""For each alteration: the flag that it should raise, its relative frequency in training, and its method."""


def _shifted(flux: np.ndarray, pixels: float | np.ndarray) -> np.ndarray:
    """Shift spectra to the red by `pixels`, one number or one for each pixel, with linear interpolation."""
    count = flux.shape[1]
    source = (np.arange(count) - pixels).clip(0, count - 1.001)
    whole, part = source.astype(int), np.float32(source % 1)
    return (1 - part) * flux.take(whole, axis=1) + part * flux.take(whole + 1, axis=1)
