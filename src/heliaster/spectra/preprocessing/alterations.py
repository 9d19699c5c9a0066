"""What a companion, hot gas, rotation or a bad reduction does to a spectrum. The checks learn from these.

Each takes flux at rest (spectra, pixels), as many other stars' flux, and a random generator.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from heliaster.spectra.preprocessing.continuum import (
    CALCIUM,
    HYDROGEN,
    PLACE,
    WAVELENGTH,
    blurred,
    continuum_of,
    line_profiles,
)

_VISUAL = slice(1250, 1660)  # 5,000 to 5,500 A
_JOIN = 0.73  # the place where LAMOST's arms meet


def with_companion(light: np.ndarray, others: np.ndarray, generator: Generator) -> np.ndarray:
    share = _each(light, generator, 0.12, 0.5)
    others = (
        others * (light[:, _VISUAL].mean(axis=1) / others[:, _VISUAL].mean(axis=1).clip(min=0.01))[:, None]
    )
    return (1 - share) * light + share * np.roll(
        others, round(np.clip(generator.standard_t(1.5) / 2, -20, 20)), axis=1
    )


def with_twin(light: np.ndarray, others: np.ndarray, generator: Generator) -> np.ndarray:
    apart, share = generator.choice([-1, 1]) * generator.uniform(2.5, 9), generator.uniform(0.25, 0.5)
    # The velocity search settles between close lines, and on the stronger of distant ones.
    centre = share * apart * (abs(apart) < generator.uniform(5, 9))
    return (1 - share) * _shifted(light, -centre) + share * _shifted(light, apart - centre)


def with_emission(light: np.ndarray, others: np.ndarray, generator: Generator) -> np.ndarray:
    hydrogen = _each(light, generator, 0.25, 0.75) ** np.arange(len(HYDROGEN), dtype=np.float32)
    calcium = _each(light, generator, 0.02, 1.5) * np.ones(len(CALCIUM), np.float32)
    heights = _each(light, generator, 0.12, 3) * np.hstack([hydrogen, calcium])
    lines = heights @ line_profiles([*HYDROGEN, *CALCIUM], 1.1 + generator.exponential(1.2))
    return light + lines * _smooth(light)


def broadened(light: np.ndarray, others: np.ndarray, generator: Generator) -> np.ndarray:
    return blurred(light, 1.1 * 7 ** generator.random())


def veiled(light: np.ndarray, others: np.ndarray, generator: Generator) -> np.ndarray:
    return light + _each(light, generator, 0.1, 0.8) * _veil(light, generator)


def oversubtracted(light: np.ndarray, others: np.ndarray, generator: Generator) -> np.ndarray:
    return light - np.minimum(
        _each(light, generator, 0.08, 0.35) * _veil(light, generator), 0.6 * _smooth(light)
    )


def sharpened(light: np.ndarray, others: np.ndarray, generator: Generator) -> np.ndarray:
    return light + _each(light, generator, 0.5, 1.5) * (light - blurred(light, 1.2))


def stretched(light: np.ndarray, others: np.ndarray, generator: Generator) -> np.ndarray:
    shape = (
        np.sign(PLACE - _JOIN) + 1 if generator.random() < 0.2 else 2 * (PLACE - generator.uniform(0.15, 0.4))
    )
    return _shifted(light, generator.choice([-1, 1]) * generator.uniform(0.8, 5) * shape)


def fringed(light: np.ndarray, others: np.ndarray, generator: Generator) -> np.ndarray:
    waves = np.sin(_each(light, generator, 60, 1200) * (PLACE + _each(light, generator, 1, 2)))
    return light * (1 + _each(light, generator, 0.02, 0.2) * waves)


def stepped(light: np.ndarray, others: np.ndarray, generator: Generator) -> np.ndarray:
    """Two arms or orders were joined at different scales."""
    return light * np.where(_one_side(generator), _each(light, generator, 0.5, 2), 1)


def spliced(light: np.ndarray, others: np.ndarray, generator: Generator) -> np.ndarray:
    """One part has another star's lines."""
    share = _each(light, generator, 0.5, 2).clip(max=1) * _one_side(generator)
    return light + share * (others * _smooth(light) / _smooth(others).clip(min=0.01) - light)


def uneven(light: np.ndarray, others: np.ndarray, generator: Generator) -> np.ndarray:
    """Lines are weaker or stronger in one stretch, of any length. It stands for the faults that have no name here."""
    centres, widths = generator.choice(WAVELENGTH, len(light)), _each(light, generator, 15, 600)[:, 0]
    amounts = _each(light, generator, 0.25, 0.9) * np.float32(generator.choice([-1, 1], (len(light), 1)))
    lines = light - (_smooth(light) if generator.random() < 0.6 else blurred(light, 2))
    return light + amounts * line_profiles(centres, widths) * lines


ALTERATIONS: tuple[tuple[str, float, Callable[[np.ndarray, np.ndarray, Generator], np.ndarray]], ...] = (
    ("composite", 0.55, with_companion),
    ("composite", 0.06, with_twin),
    ("emission", 0.12, with_emission),
    ("broad_lines", 0.08, broadened),
    ("shallow_lines", 0.18, veiled),
    ("deep_lines", 0.08, oversubtracted),
    ("deep_lines", 0.03, sharpened),
    ("poor_fit", 0.04, stretched),
    ("poor_fit", 0.05, fringed),
    ("poor_fit", 0.04, stepped),
    ("poor_fit", 0.06, spliced),
    ("poor_fit", 0.12, uneven),
)
"""Each with the flag that names it, and its share of the examples."""


def _each(light: np.ndarray, generator: Generator, low: float, high: float) -> np.ndarray:
    """Draw a number for each spectrum, (spectra, 1), evenly in the logarithm."""
    return low * (high / low) ** generator.random((len(light), 1), dtype=np.float32)


def _one_side(generator: Generator) -> np.ndarray:
    """Mark the red arm, or the pixels to one side of any other place."""
    edge = _JOIN if generator.random() < 0.5 else generator.uniform(0.1, 0.9)
    return (edge < PLACE) == (edge > 0.4)


def _smooth(light: np.ndarray) -> np.ndarray:
    return continuum_of(light, np.ones_like(light))


def _veil(light: np.ndarray, generator: Generator) -> np.ndarray:
    """Return featureless light as bright as the star, of its colour or a somewhat different one."""
    broad = np.cos(np.pi * PLACE * np.arange(generator.integers(6, 16), dtype=np.float32)[:, None])
    shape = (light @ broad.T / (broad**2).sum(axis=1)) @ broad
    return shape * (_each(light, generator, 1 / 3, 3) if generator.random() < 0.5 else 1) ** (PLACE - 0.4)


def _shifted(light: np.ndarray, pixels: float | np.ndarray) -> np.ndarray:
    source = (np.arange(len(PLACE)) - pixels).clip(0, len(PLACE) - 1.001)
    whole, part = source.astype(int), np.float32(source % 1)
    return (1 - part) * light.take(whole, axis=1) + part * light.take(whole + 1, axis=1)
