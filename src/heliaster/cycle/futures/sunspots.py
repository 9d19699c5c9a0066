"""Possible futures of the smoothed number: realistic cycles whose spread is the forecast's band."""

import numpy as np
import pandas as pd

from heliaster.cycle.method import HORIZON
from heliaster.cycle.methods.analogues import Analogues
from heliaster.cycle.methods.resampling import resampled
from heliaster.cycle.record import SMOOTHING_LAG, smooth
from heliaster.cycle.turns import find_turns
from heliaster.cycle.uncertainty import PERCENTILES, band_columns

MEMBERS = 1001
"""With this many, every whole percentile is one member's value."""
MOST_YEARS = 100

_LONGEST_LEAD = 12 * MOST_YEARS + SMOOTHING_LAG
_LEADS_FOR_TURNS = 300
_FADE_MONTHS = 48
_TURN_WINDOW_MONTHS = 54


def percentiles(members: np.ndarray) -> np.ndarray:
    """Return the band's three rows for values of shape (members, ...)."""
    return np.sort(members.T).T[np.multiply(PERCENTILES, len(members) - 1) // 100]


def sample_paths(
    monthly: np.ndarray, band: np.ndarray, leads: int, generator: np.random.Generator
) -> np.ndarray:
    """Return smoothed numbers from lead 1 to `leads` or beyond, (MEMBERS, leads).

    The paths are what followed moments like the present among resampled cycles. Up to `HORIZON` they are
    shifted and stretched to have the percentiles of `band`. That fades out afterwards, leaving climatology.
    """
    leads = max(leads, _LEADS_FOR_TURNS)
    futures = Analogues([resampled(monthly, generator)], _LONGEST_LEAD).sample(monthly, MEMBERS, generator)
    observed = np.tile(monthly[-2 * SMOOTHING_LAG :], (MEMBERS, 1))
    roots = np.sqrt(smooth(np.hstack([observed, futures[:, :leads]])))

    own = percentiles(roots)
    shortfall = np.sqrt(band) - own[:, :HORIZON]
    fade = np.interp(np.arange(1, leads - HORIZON + 1), [0, _FADE_MONTHS], [1, 0])
    low, middle, high = np.sort(own + np.hstack([shortfall, shortfall[:, -1:] * fade]), axis=0)
    below, above = np.diff([low, middle, high], axis=0) / np.maximum(np.diff(own, axis=0), 1e-9)
    departures = roots - own[1]
    return np.maximum(middle + departures * np.where(departures < 0, below, above), 0) ** 2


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
    rows = []
    turns = find_turns(np.median(paths, axis=0))
    for event, places, pick in zip(("minimum", "maximum"), turns, (np.argmin, np.argmax), strict=True):
        for place in places[places >= len(past) - _TURN_WINDOW_MONTHS]:
            first = place - _TURN_WINDOW_MONTHS
            own = first + pick(paths[:, first : place + _TURN_WINDOW_MONTHS], axis=1)
            if (to_come := own >= len(past) + SMOOTHING_LAG).mean() >= 0.5:
                months = [str(past.index[0] + round(month)) for month in percentiles(own[to_come])]
                heights = percentiles(paths[to_come, own[to_come]]).round(1)
                rows.append(
                    {"event": event}
                    | band_columns("month", months)
                    | band_columns("ssn", heights)
                    | {"chance_passed": round(1 - to_come.mean(), 2)}
                )
                break
    columns = ["event", "month", "month_p05", "month_p95", "ssn", "ssn_p05", "ssn_p95", "chance_passed"]
    return pd.DataFrame(rows, columns=columns).sort_values("month", ignore_index=True)
