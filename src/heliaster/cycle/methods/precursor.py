"""Ohl's precursor method: the lowest Ap around a sunspot minimum predicts the height of the next cycle.

The weights given to this prediction were chosen on forecasts from 1960 to 1998.
"""

from itertools import pairwise

import numpy as np

from heliaster.cycle.method import HORIZON
from heliaster.cycle.record import smooth
from heliaster.cycle.turns import find_turns

_QUIET_MONTHS = 24
# The precursor's weight against the months since the minimum. Earlier, Ap has not reached its lowest value.
# Later, the cycle's own rise predicts its height better.
_AGES, _WEIGHTS = (-24, 0, 18, 36), (0, 0.7, 0.7, 0)
_RISE_MONTHS = 84
_PEAK_OF_THE_MEAN = 0.93  # a forecast averages over the timing, so it peaks lower than the cycle does
_LARGEST_CHANGE = 2


def with_ap_precursor(central: np.ndarray, monthly: np.ndarray, ap: np.ndarray) -> np.ndarray:
    """Near a solar minimum, move the forecast height of the new cycle towards the height that Ap predicts.

    That height is proportional to the lowest smoothed Ap of the last 24 months, with the ratio of the earlier cycles.
    `central` is the smoothed forecast, (HORIZON,), made from the `monthly` sunspot numbers. `ap` holds the mean Ap
    of the same months, with NaN where it is unknown.
    """
    smoothed = smooth(monthly)
    smoothed_ap = smooth(ap)
    observed_and_forecast = np.append(smoothed, central)
    minima, _ = find_turns(observed_and_forecast)
    if not len(minima):
        return central
    nearest = np.abs(minima - len(smoothed)).argmin()
    cycle_start = minima[nearest]
    age = len(smoothed) - cycle_start
    weight = np.interp(age, _AGES, _WEIGHTS)
    if weight == 0:
        return central

    def lowest_ap(minimum: int) -> float:
        """Return the lowest smoothed Ap of the 24 months before a cycle reached the present cycle's age."""
        end = minimum + age
        return smoothed_ap[max(end - _QUIET_MONTHS, 0) : max(end, 1)].min()

    cycles = [(lowest_ap(first), smoothed[first:end].max()) for first, end in pairwise(minima[: nearest + 1])]
    cycles_with_ap = [(level, height) for level, height in cycles if level > 0]
    if not (cycles_with_ap and lowest_ap(cycle_start) > 0):
        return central
    mean_ap, mean_height = np.mean(cycles_with_ap, axis=0)
    height_from_ap = mean_height * (_PEAK_OF_THE_MEAN * lowest_ap(cycle_start) / mean_ap)
    forecast_height = observed_and_forecast[cycle_start : cycle_start + _RISE_MONTHS].max()
    ratio = np.clip(height_from_ap / forecast_height, 1 / _LARGEST_CHANGE, _LARGEST_CHANGE)

    # Only the cycle's rise and maximum are revised, and not the smoothed values that are already partly observed.
    leads = np.arange(HORIZON)
    taper_by_age = np.interp(leads + age, [0, 24, 60, 96], [0, 1, 1, 0])
    taper_by_lead = np.interp(leads, [6, 24], [0, 1])
    return central * ratio ** (weight * (taper_by_age * taper_by_lead))
