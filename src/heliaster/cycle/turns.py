"""Minima and maxima of the smoothed number, each accepted only once later values have confirmed it."""

import numpy as np

from heliaster.errors import InputError

MEAN_CYCLE_MONTHS = 132

# In the square root of the number. Each is larger than any false turn: a bump on the decline for a minimum,
# the dip between twin peaks for a maximum.
_CONFIRMING_RISE = 1.0
_CONFIRMING_FALL = 2.5
_FEWEST_MINIMA = 3


def find_turns(smoothed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the places of the confirmed minima and maxima. Later values never move or withdraw one."""
    minima: list[int] = []
    maxima: list[int] = []
    roots = np.sqrt(smoothed).tolist()
    rising, extreme = False, 0
    for place, root in enumerate(roots):
        retreat = roots[extreme] - root if rising else root - roots[extreme]
        if retreat < 0:
            extreme = place
        elif retreat > (_CONFIRMING_FALL if rising else _CONFIRMING_RISE):
            # An extreme that the record begins on, or close to, may be no turn at all.
            if abs(roots[extreme] - roots[0]) > _CONFIRMING_RISE or minima or maxima:
                (maxima if rising else minima).append(extreme)
            rising, extreme = not rising, place
    return np.array(minima, dtype=int), np.array(maxima, dtype=int)


def cycle_starts(smoothed: np.ndarray) -> np.ndarray:
    """Return the places of the confirmed minima, and refuse a record with under two whole cycles."""
    minima, _ = find_turns(smoothed)
    if len(minima) < _FEWEST_MINIMA:
        raise InputError(
            f"The record shows fewer than two whole cycles in its first {len(smoothed) // 12 + 1} years. "
            "Check that it holds sunspot numbers."
        )
    return minima


def cycle_positions(minima: np.ndarray, length: int) -> np.ndarray:
    """Return the months since the last minimum, (length,). The cycle before the first has the mean length."""
    starts = np.append(minima[0] - max(MEAN_CYCLE_MONTHS, minima[0]), minima)
    places = np.arange(length)
    return places - starts[np.searchsorted(starts, places, "right") - 1]
