"""Find the solar minima and maxima (the turns) of the smoothed sunspot number."""

import numpy as np

from heliaster.errors import InputError

MEAN_CYCLE_MONTHS = 132

# A turn is confirmed once the square root of the smoothed number has moved this far back from it. The rise exceeds
# any bump on a cycle's decline, and the fall exceeds any dip between the twin peaks of a maximum.
_CONFIRMING_RISE = 1.0
_CONFIRMING_FALL = 2.5
_MIN_MINIMA = 3


def find_turns(smoothed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the confirmed minima, and of the confirmed maxima, of a smoothed sunspot series.

    Adding later months to the series never moves or removes a confirmed turn.
    """
    minima: list[int] = []
    maxima: list[int] = []
    roots = np.sqrt(smoothed).tolist()
    rising, extreme = False, 0
    for place, root in enumerate(roots):
        retreat = roots[extreme] - root if rising else root - roots[extreme]
        if retreat < 0:
            extreme = place
        elif retreat > (_CONFIRMING_FALL if rising else _CONFIRMING_RISE):
            # An extreme near the record's first value may only be where the record happens to begin.
            if abs(roots[extreme] - roots[0]) > _CONFIRMING_RISE or minima or maxima:
                (maxima if rising else minima).append(extreme)
            rising, extreme = not rising, place
    return np.array(minima, dtype=int), np.array(maxima, dtype=int)


def cycle_starts(smoothed: np.ndarray) -> np.ndarray:
    """Return the indices of the confirmed solar minima. Raise `InputError` if there are under two whole cycles."""
    minima, _ = find_turns(smoothed)
    if len(minima) < _MIN_MINIMA:
        raise InputError(
            f"The record shows fewer than two whole cycles in its first {len(smoothed) // 12 + 1} years. "
            "Check that it holds sunspot numbers."
        )
    return minima


def cycle_positions(minima: np.ndarray, length: int) -> np.ndarray:
    """Return the number of months since the last solar minimum, for each of `length` months.

    The cycle before the first of `minima` is taken to have lasted at least 132 months.
    """
    starts = np.append(minima[0] - max(MEAN_CYCLE_MONTHS, minima[0]), minima)
    positions = np.arange(length)
    return positions - starts[np.searchsorted(starts, positions, "right") - 1]
