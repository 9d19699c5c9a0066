"""Ohl's precursor: the quietest Ap around a sunspot minimum foretells the height of the next cycle.

Its weights were chosen on origins from 1960 to 1998.
"""

from itertools import pairwise

import numpy as np

from heliaster.cycle.method import HORIZON
from heliaster.cycle.record import smooth
from heliaster.cycle.turns import find_turns

_QUIET_MONTHS = 24
# Its weight by the months since the minimum. Earlier Ap has not settled, and later the cycle speaks for itself.
_AGES, _WEIGHTS = (-24, 0, 18, 36), (0, 0.7, 0.7, 0)
_RISE_MONTHS = 84
_PEAK_OF_THE_MEAN = 0.93  # a forecast averages over the timing, so it peaks lower than the cycle does
_LARGEST_CHANGE = 2


def with_ap_precursor(central: np.ndarray, monthly: np.ndarray, ap: np.ndarray) -> np.ndarray:
    """Draw the height of a cycle that is about to start, or has just started, towards the one that Ap foretells.

    `central` is a forecast from `monthly`, (HORIZON,). `ap` holds the same months' means, NaN where unknown.
    """
    smoothed, quiet = smooth(monthly), smooth(ap)
    now, curve = len(smoothed), np.append(smoothed, central)
    minima, _ = find_turns(curve)
    if not len(minima):
        return central
    nearest = np.abs(minima - now).argmin()
    start, age = minima[nearest], now - minima[nearest]
    if not (weight := np.interp(age, _AGES, _WEIGHTS)):
        return central

    def quietest(minimum: int) -> float:
        return quiet[max(minimum + age - _QUIET_MONTHS, 0) : max(minimum + age, 1)].min()

    cycles = [(quietest(first), smoothed[first:end].max()) for first, end in pairwise(minima[: nearest + 1])]
    earlier = [(level, height) for level, height in cycles if level > 0]
    if not (earlier and quietest(start) > 0):
        return central
    level, height = np.mean(earlier, axis=0)
    height *= _PEAK_OF_THE_MEAN * quietest(start) / level
    change = np.clip(height / curve[start : start + _RISE_MONTHS].max(), 1 / _LARGEST_CHANGE, _LARGEST_CHANGE)
    # It speaks of the rise and the peak alone, and leaves the months that are already observed in part.
    leads = np.arange(HORIZON)
    reach = np.interp(leads + age, [0, 24, 60, 96], [0, 1, 1, 0]) * np.interp(leads, [6, 24], [0, 1])
    return central * change ** (weight * reach)
