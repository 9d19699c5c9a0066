"""Split a day's Ap into eight three-hourly values of ap, by copying an observed day with the same Ap."""

from functools import cached_property

import numpy as np

STORM_AP = {"chance_g1": 39, "chance_g3": 111}
"""The ap of Kp 5- and 7-, at which NOAA's storm levels G1 and G3 begin."""
HIGHEST_AP = 400

# The values of log(next day's Ap / previous day's Ap) that separate calming, steady and rising days.
_TREND_EDGES = (-0.3, 0.3)
_LEVELS = np.arange(HIGHEST_AP + 1)


class ObservedDays:
    """A pool of observed days from which three-hourly ap is drawn.

    Parameters
    ----------
    three_hourly
        The eight values of ap on each of consecutive days, of shape (days, 8).
    """

    def __init__(self, three_hourly: np.ndarray) -> None:
        self._three_hourly = np.rint(three_hourly).astype(np.int16)
        self._ap = daily_ap(self._three_hourly)

    def storm_fractions(self, storm_ap: int) -> np.ndarray:
        """For each daily Ap from 0 to 400, return the fraction of days whose three-hourly ap reached `storm_ap`."""
        days = np.bincount(self._ap)
        storms = np.bincount(self._ap, self._three_hourly.max(axis=1) >= storm_ap)
        seen = np.flatnonzero(days)
        return np.interp(_LEVELS, seen, storms[seen] / days[seen])

    def draw(self, ap: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """Draw three-hourly ap for all but the first and last day of the daily `ap`, as (members, days - 2, 8).

        Each day copies a random observed day with the nearest Ap on record and the same trend (calming, steady or
        rising). Matching the trend lets storms continue across midnight.
        """
        order, first, count = self._groups
        group = _trends(ap) * len(_LEVELS) + nearest_level(ap[:, 1:-1])
        # Drawn day by day, so that a longer run begins with the same days as a shorter one.
        draws = generator.random(group.shape[::-1]).T
        positions = first[group] + (draws * count[group]).astype(int)
        return self._three_hourly[order][positions]

    @cached_property
    def _groups(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A lookup of the observed days by trend and Ap, as three arrays.

        The first holds the days' indices, sorted by trend and Ap. For each pair of trend and Ap, the second holds
        where its days begin in that order, and the third how many there are. An Ap that was never observed gets
        the days of the nearest Ap.
        """
        trends, ap = _trends(self._ap), self._ap[1:-1]
        keys = trends * len(_LEVELS) + ap
        order = np.argsort(keys, kind="stable")
        seen, first, count = np.unique(keys[order], return_index=True, return_counts=True)
        seen_trends, seen_ap = np.divmod(seen, len(_LEVELS))
        ap_distances = np.abs(seen_ap - _LEVELS[:, None])
        nearest_by_trend = []
        for trend in range(len(_TREND_EDGES) + 1):
            # Days of another trend count as further away than any Ap can be.
            distances = ap_distances + 2 * HIGHEST_AP * (seen_trends != trend)
            nearest_by_trend.append(distances.argmin(axis=1))
        nearest = np.concatenate(nearest_by_trend)
        return order + 1, first[nearest], count[nearest]


def daily_ap(three_hourly: np.ndarray) -> np.ndarray:
    """Return the daily Ap, which is the mean of the day's eight values of ap, rounded to a whole number."""
    return np.rint(three_hourly.sum(axis=-1, dtype=np.int16) / 8).astype(np.int32)


def nearest_level(ap: np.ndarray) -> np.ndarray:
    """Round Ap to a whole number of at most 400."""
    return np.minimum(ap + 0.5, HIGHEST_AP).astype(np.intp)


def _trends(ap: np.ndarray) -> np.ndarray:
    """Classify each day but the first and last by its neighbours' Ap, as calming (0), steady (1) or rising (2)."""
    ratios = (ap[..., 2:] + 2) / (ap[..., :-2] + 2)
    calming_below, rising_above = np.exp(_TREND_EDGES)
    return (ratios > calming_below).astype(np.intp) + (ratios > rising_above)
