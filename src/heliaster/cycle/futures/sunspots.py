"""Sample future paths of the smoothed sunspot number, whose spread matches the forecast's 90% band."""

import numpy as np
import pandas as pd

from heliaster.cycle.method import HORIZON
from heliaster.cycle.methods.analogues import Analogues
from heliaster.cycle.methods.resampling import resampled
from heliaster.cycle.record import SMOOTHING_LAG, smooth
from heliaster.cycle.turns import find_turns
from heliaster.cycle.uncertainty import PERCENTILES, band_columns

PATHS = 1001
"""The number of sampled paths. With 1,001, every whole percentile is exactly one path's value."""
MAX_YEARS = 100

_LONGEST_LEAD = 12 * (MAX_YEARS + 3)
_LEADS_FOR_TURNS = 300
_FADE_MONTHS = 60
_SLOPE_MONTHS = 6
_TURN_WINDOW_MONTHS = 54


def percentiles(paths: np.ndarray) -> np.ndarray:
    """Return the 5th, 50th and 95th percentiles over the first axis of `paths`."""
    return np.sort(paths.T).T[np.multiply(PERCENTILES, len(paths) - 1) // 100]


def sample_paths(
    monthly: np.ndarray, band: np.ndarray, leads: int, generator: np.random.Generator
) -> np.ndarray:
    """Sample paths of the smoothed sunspot number after the `monthly` means, as (PATHS, at least `leads`).

    Each path is what followed an analogue of the present in a long series of resampled cycles. For the first 132
    months the paths are shifted and stretched to have about the percentiles of `band`. That correction then fades
    over five years, and leaves the climatology of the resampled cycles.
    """
    leads = max(leads, _LEADS_FOR_TURNS)
    futures = Analogues([resampled(monthly, generator)], _LONGEST_LEAD).sample(monthly, PATHS, generator)
    observed = np.tile(monthly[-2 * SMOOTHING_LAG :], (PATHS, 1))
    roots = np.sqrt(smooth(np.hstack([observed, futures[:, :leads]])))

    sampled_band = percentiles(roots)
    band_error = np.sqrt(band) - sampled_band[:, :HORIZON]
    correction = _faded_out(band_error @ _lead_smoother(HORIZON), leads)
    smooth_band = sampled_band @ _lead_smoother(leads)
    widths = np.maximum(np.diff(smooth_band, axis=0), 1e-9)
    widening_below, widening_above = np.maximum(np.diff(correction, axis=0) / widths, -1)
    departures = roots - smooth_band[1]
    widening = np.where(departures < 0, widening_below, widening_above)
    return np.maximum(roots + correction[1] + widening * departures, 0) ** 2


def _lead_smoother(leads: int) -> np.ndarray:
    """Return a matrix, (leads, leads), that smooths along leads with a Gaussian whose width is 5% of the lead.

    Sample percentiles are noisy from lead to lead. Paths that were corrected with the noisy values would all have
    kinks in the same months.
    """
    lead = np.arange(1, leads + 1)
    weights = np.exp(-(((lead[:, None] - lead) / (0.5 + 0.05 * lead)) ** 2) / 2)
    return weights / weights.sum(axis=0)


def _faded_out(correction: np.ndarray, leads: int) -> np.ndarray:
    """Extend the band's `correction`, (3, HORIZON), to `leads` months, and fade it to zero over five years.

    The extension starts with the correction's last slope, so that the paths have no kink.
    """
    months = np.arange(1, leads - HORIZON + 1)
    slope = (correction[:, -1:] - correction[:, -1 - _SLOPE_MONTHS, None]) / _SLOPE_MONTHS
    levelling_off = _SLOPE_MONTHS * (1 - np.exp(-months / _SLOPE_MONTHS))
    fade = np.cos(np.pi / 2 * np.minimum(months / _FADE_MONTHS, 1)) ** 2
    return np.hstack([correction, (correction[:, -1:] + slope * levelling_off) * fade])


def with_history(history: np.ndarray, paths: np.ndarray) -> np.ndarray:
    """Return `paths`, (paths, times), with the observed `history` placed before each path."""
    return np.hstack([np.tile(history, (len(paths), 1)), paths])


def next_turns(smoothed: pd.Series, paths: np.ndarray) -> pd.DataFrame:
    """Return the next solar minimum and maximum, with the median and 90% range of their month and sunspot number.

    A turn is first found on the median path, and then on each path within 54 months of that date. The ranges are
    over the paths whose turn is still in the future, and `chance_passed` is the fraction of the other paths. If
    most paths have passed a turn, the following turn of that kind is returned.
    """
    past = smoothed.iloc[-HORIZON:]
    paths = with_history(past.to_numpy(), paths[:, :_LEADS_FOR_TURNS])
    minima, maxima = find_turns(np.median(paths, axis=0))
    rows = []
    for event, positions, extreme_of in (("minimum", minima, np.argmin), ("maximum", maxima, np.argmax)):
        for place in positions[positions >= len(past) - _TURN_WINDOW_MONTHS]:
            first = place - _TURN_WINDOW_MONTHS
            turn_positions = first + extreme_of(paths[:, first : place + _TURN_WINDOW_MONTHS], axis=1)
            to_come = turn_positions >= len(past) + SMOOTHING_LAG
            if to_come.mean() >= 0.5:
                months = [str(past.index[0] + round(month)) for month in percentiles(turn_positions[to_come])]
                heights = percentiles(paths[to_come, turn_positions[to_come]]).round(1)
                chance_passed = round(1 - to_come.mean(), 2)
                ranges = band_columns("month", months) | band_columns("ssn", heights)
                rows.append({"event": event, **ranges, "chance_passed": chance_passed})
                break
    columns = ["event", "month", "month_p05", "month_p95", "ssn", "ssn_p05", "ssn_p95", "chance_passed"]
    return pd.DataFrame(rows, columns=columns).sort_values("month", ignore_index=True)
