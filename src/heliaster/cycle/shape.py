"""The shape of one cycle, after Hathaway, Wilson and Reichmann (1994)."""

import numpy as np

LONGEST_AGE = 264
_VERSION_1_SCALE = 0.6  # the published constants are for version 1 numbers


def cycle_curve(
    age: np.ndarray, amplitude: np.ndarray | float, width: np.ndarray | None = None
) -> np.ndarray:
    """Return the version 2 number from a t^3 / (exp(t^2 / b^2) - 0.71), with t and b in months.

    The width b defaults to the one that goes with the amplitude a: 27.12 + 25.15 / (1000 a)^(1/4).
    """
    age = np.clip(age, 0, LONGEST_AGE)
    scale = 27.12 + 25.15 / (1000 * amplitude) ** 0.25 if width is None else width
    return amplitude * age**3 / (np.exp((age / scale) ** 2) - 0.71) / _VERSION_1_SCALE
