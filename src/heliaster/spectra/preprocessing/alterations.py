"""What a companion, hot gas, rotation or a bad reduction does to a spectrum. The checks learn from these."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from heliaster.spectra.io.grid import LAMOST_ARM_JOIN
from heliaster.spectra.preprocessing.continuum import blurred, continuum_of
from heliaster.spectra.preprocessing.window import CALCIUM, HYDROGEN, Window


@dataclass(frozen=True)
class Alterations:
    """Random alterations. Each takes flux at rest (spectra, pixels), and returns the altered flux.

    Attributes
    ----------
    others : (spectra, pixels) the flux of as many other stars.
    """

    window: Window
    others: np.ndarray
    generator: Generator

    def with_companion(self, light: np.ndarray) -> np.ndarray:
        """Another star gives an eighth to a half of the visual light."""
        share = self._each(0.12, 0.5)
        visual = self.window.between(5000, 5500)
        pixels = visual if visual.any() else self.window.usable
        brightness = light[:, pixels].mean(axis=1) / self.others[:, pixels].mean(axis=1).clip(min=0.01)
        shift = round(
            np.clip(self.generator.standard_t(1.5) / 2, -20, 20) * max(self.window.oversampling / 4, 1)
        )
        return (1 - share) * light + share * np.roll(self.others * brightness[:, None], shift, axis=1)

    def with_twin(self, light: np.ndarray) -> np.ndarray:
        """A like star moves at another velocity."""
        apart, share = self._sign() * self.generator.uniform(2.5, 9), self.generator.uniform(0.25, 0.5)
        # The velocity search settles between close lines, and on the stronger of distant ones.
        centre = share * apart * (abs(apart) < self.generator.uniform(5, 9))
        return (1 - share) * _shifted(light, -centre) + share * _shifted(light, apart - centre)

    def with_emission(self, light: np.ndarray) -> np.ndarray:
        """Hot gas fills the hydrogen and calcium lines."""
        hydrogen = self._each(0.25, 0.75) ** np.arange(len(HYDROGEN), dtype=np.float32)
        calcium = self._each(0.02, 1.5) * np.ones(len(CALCIUM), np.float32)
        heights = self._each(0.12, 3) * np.hstack([hydrogen, calcium])
        profiles = self.window.line_profiles([*HYDROGEN, *CALCIUM], 1.1 + self.generator.exponential(1.2))
        return light + heights @ profiles * self._continuum(light)

    def broadened(self, light: np.ndarray) -> np.ndarray:
        """The star rotates fast, or the resolution is lower than stated."""
        return blurred(light, 1.1 * 7 ** self.generator.random())

    def veiled(self, light: np.ndarray) -> np.ndarray:
        """Featureless light is added."""
        return light + self._each(0.1, 0.8) * self._veil(light)

    def oversubtracted(self, light: np.ndarray) -> np.ndarray:
        """Too much sky is taken off."""
        return light - np.minimum(self._each(0.08, 0.35) * self._veil(light), 0.6 * self._continuum(light))

    def sharpened(self, light: np.ndarray) -> np.ndarray:
        """The resolution is higher than stated."""
        return light + self._each(0.5, 1.5) * (light - blurred(light, 1.2))

    def stretched(self, light: np.ndarray) -> np.ndarray:
        """The wavelength scale has a wrong slope, or the red arm is shifted."""
        place = self.window.position
        if self.generator.random() < 0.2:
            shape = np.sign(place - self._join()) + 1
        else:
            shape = 2 * (place - self.generator.uniform(0.15, 0.4))
        return _shifted(light, self._sign() * self.generator.uniform(0.8, 5) * shape)

    def fringed(self, light: np.ndarray) -> np.ndarray:
        """The flux has waves with a period of 14 to 280 pixels."""
        waves = np.sin(self._each(0.023, 0.46) * len(self.window) * (self.window.position + self._each(1, 2)))
        return light * (1 + self._each(0.02, 0.2) * waves)

    def stepped(self, light: np.ndarray) -> np.ndarray:
        """Two arms or orders were joined at different scales."""
        return light * np.where(self._one_side(), self._each(0.5, 2), 1)

    def spliced(self, light: np.ndarray) -> np.ndarray:
        """One part has another star's lines."""
        share = self._each(0.5, 2).clip(max=1) * self._one_side()
        other_lines = self.others * self._continuum(light) / self._continuum(self.others).clip(min=0.01)
        return light + share * (other_lines - light)

    def uneven(self, light: np.ndarray) -> np.ndarray:
        """Lines are weaker or stronger in one stretch of any length. This stands for the faults that have no name."""
        centres = self.generator.choice(self.window.wavelength[self.window.usable], len(light))
        widths = self._each(0.004, 0.2)[:, 0] * len(self.window) / self.window.oversampling
        amounts = self._each(0.25, 0.9) * np.float32(self.generator.choice([-1, 1], (len(light), 1)))
        lines = light - (self._continuum(light) if self.generator.random() < 0.6 else blurred(light, 2))
        return light + amounts * self.window.line_profiles(centres, widths) * lines

    def _each(self, low: float, high: float) -> np.ndarray:
        """Draw a number for each spectrum, (spectra, 1), evenly in the logarithm."""
        return low * (high / low) ** self.generator.random((len(self.others), 1), dtype=np.float32)

    def _sign(self) -> int:
        return int(self.generator.choice([-1, 1]))

    def _join(self) -> float:
        """Return the place where LAMOST's arms meet, or the middle of a window that lacks that place."""
        return float(np.interp(LAMOST_ARM_JOIN + 50, self.window.wavelength, self.window.position, 0.5, 0.5))

    def _one_side(self) -> np.ndarray:
        """Mark the red arm, or the pixels to one side of any other place."""
        edge = self._join() if self.generator.random() < 0.5 else self.generator.uniform(0.07, 0.8)
        return (edge < self.window.position) == (edge > 0.3)

    def _continuum(self, light: np.ndarray) -> np.ndarray:
        return continuum_of(light, np.ones_like(light), self.window)

    def _veil(self, light: np.ndarray) -> np.ndarray:
        """Return featureless light as bright as the star, of its colour or a somewhat different one."""
        place = self.window.position
        broad = np.cos(np.pi * place * np.arange(self.generator.integers(8, 22), dtype=np.float32)[:, None])
        shape = (light @ broad.T / (broad**2).sum(axis=1)) @ broad
        return shape * self._each(1 / 4.5, 4.5) ** (place - 0.3) if self.generator.random() < 0.5 else shape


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
"""Each with the flag that names it, and its share of the examples."""


def _shifted(light: np.ndarray, pixels: float | np.ndarray) -> np.ndarray:
    count = light.shape[1]
    source = (np.arange(count) - pixels).clip(0, count - 1.001)
    whole, part = source.astype(int), np.float32(source % 1)
    return (1 - part) * light.take(whole, axis=1) + part * light.take(whole + 1, axis=1)
