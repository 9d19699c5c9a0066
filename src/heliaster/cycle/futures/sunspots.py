"""Possible futures of the smoothed number: realistic cycles whose spread is the forecast's band."""

import numpy as np
import pandas as pd

from heliaster.cycle.method import HORIZON
from heliaster.cycle.methods.analogues import Analogues
from heliaster.cycle.methods.resampling import resampled
from heliaster.cycle.record import SMOOTHING_LAG, smooth
from heliaster.cycle.turns import find_turns
from heliaster.cycle.uncertainty import PERCENTILES, band_columns

PATHS = 1001
"""With this many, every whole percentile is one path's value."""
MOST_YEARS = 100

_LONGEST_LEAD = 12 * (MOST_YEARS + 3)
_LEADS_FOR_TURNS = 300
_FADE_MONTHS = 60
_SLOPE_MONTHS = 6
_TURN_WINDOW_MONTHS = 54


def percentiles(paths: np.ndarray) -> np.ndarray:
    """Return the band's three rows for values of shape (paths, ...)."""
    return np.sort(paths.T).T[np.multiply(PERCENTILES, len(paths) - 1) // 100]


def sample_paths(
    monthly: np.ndarray, band: np.ndarray, leads: int, generator: np.random.Generator
) -> np.ndarray:
    """Return smoothed numbers from lead 1 to `leads` or beyond, (PATHS, leads).

    The paths are what followed moments like the present among resampled cycles. Up to `HORIZON` they are
    shifted and stretched to have about the percentiles of `band`. That fades out afterwards, leaving climatology.
    """
    leads = max(leads, _LEADS_FOR_TURNS)
    futures = Analogues([resampled(monthly, generator)], _LONGEST_LEAD).sample(monthly, PATHS, generator)
    observed = np.tile(monthly[-2 * SMOOTHING_LAG :], (PATHS, 1))
    roots = np.sqrt(smooth(np.hstack([observed, futures[:, :leads]])))

    sampled_band = percentiles(roots)
    shortfall = _faded_out((np.sqrt(band) - sampled_band[:, :HORIZON]) @ _across_leads(HORIZON), leads)
    even_band = sampled_band @ _across_leads(leads)
    widths = np.maximum(np.diff(even_band, axis=0), 1e-9)
    widening_below, widening_above = np.maximum(np.diff(shortfall, axis=0) / widths, -1)
    departures = roots - even_band[1]
    widening = np.where(departures < 0, widening_below, widening_above)
    return np.maximum(roots + shortfall[1] + widening * departures, 0) ** 2


def _across_leads(leads: int) -> np.ndarray:
    """Return a matrix, (leads, leads), that averages each lead with those within about a tenth of it.

    Percentiles jitter from lead to lead. Paths that were fitted to them exactly would all kink in the same months.
    """
    lead = np.arange(1, leads + 1)
    weights = np.exp(-(((lead[:, None] - lead) / (0.5 + 0.05 * lead)) ** 2) / 2)
    return weights / weights.sum(axis=0)


def _faded_out(shortfall: np.ndarray, leads: int) -> np.ndarray:
    """Extend `shortfall`, (3, HORIZON), to `leads`. It goes on at its last slope while it fades, so no path kinks."""
    months = np.arange(1, leads - HORIZON + 1)
    slope = (shortfall[:, -1:] - shortfall[:, -1 - _SLOPE_MONTHS, None]) / _SLOPE_MONTHS
    levelling_off = _SLOPE_MONTHS * (1 - np.exp(-months / _SLOPE_MONTHS))
    fade = np.cos(np.pi / 2 * np.minimum(months / _FADE_MONTHS, 1)) ** 2
    return np.hstack([shortfall, (shortfall[:, -1:] + slope * levelling_off) * fade])


def with_history(history: np.ndarray, paths: np.ndarray) -> np.ndarray:
    """Put the same past before each path."""
    return np.hstack([np.tile(history, (len(paths), 1)), paths])


def next_turns(smoothed: pd.Series, paths: np.ndarray) -> pd.DataFrame:
    """Return the next minimum and maximum in order, with the median and 90% range of month and height.

    Each path has its own turn near that of the median path. The ranges are those of the paths whose turn is
    still to come, and `chance_passed` is the share of the others. A turn that most paths have passed is not next.
    """
    past = smoothed.iloc[-HORIZON:]
    paths = with_history(past.to_numpy(), paths[:, :_LEADS_FOR_TURNS])
    minima, maxima = find_turns(np.median(paths, axis=0))
    rows = []
    for event, places, extreme_of in (("minimum", minima, np.argmin), ("maximum", maxima, np.argmax)):
        for place in places[places >= len(past) - _TURN_WINDOW_MONTHS]:
            first = place - _TURN_WINDOW_MONTHS
            turn_places = first + extreme_of(paths[:, first : place + _TURN_WINDOW_MONTHS], axis=1)
            to_come = turn_places >= len(past) + SMOOTHING_LAG
            if to_come.mean() >= 0.5:
                months = [str(past.index[0] + round(month)) for month in percentiles(turn_places[to_come])]
                heights = percentiles(paths[to_come, turn_places[to_come]]).round(1)
                chance_passed = round(1 - to_come.mean(), 2)
                ranges = band_columns("month", months) | band_columns("ssn", heights)
                rows.append({"event": event, **ranges, "chance_passed": chance_passed})
                break
    columns = ["event", "month", "month_p05", "month_p95", "ssn", "ssn_p05", "ssn_p95", "chance_passed"]
    return pd.DataFrame(rows, columns=columns).sort_values("month", ignore_index=True)
