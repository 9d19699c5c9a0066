"""Three-hourly ap for a day of a given Ap, taken from a real day with the same Ap."""

from functools import cached_property

import numpy as np

STORM_AP = {"chance_g1": 39, "chance_g3": 111}
"""The ap of Kp 5- and 7-, at which NOAA's storm levels G1 and G3 begin."""
HIGHEST_AP = 400

# A day is calming, steady or rising by the logarithm of the next day's Ap over the previous day's.
_TREND_EDGES = (-0.3, 0.3)
_LEVELS = np.arange(HIGHEST_AP + 1)


class RealDays:
    """Observed days to choose from.

    Parameters
    ----------
    three_hourly : the eight values of ap of consecutive days, (days, 8).
    """

    def __init__(self, three_hourly: np.ndarray) -> None:
        self._three_hourly = np.rint(three_hourly).astype(np.int16)
        self._ap = daily_ap(self._three_hourly)

    def storm_shares(self, storm_ap: int) -> np.ndarray:
        """Return the share of days whose highest ap reached `storm_ap`, for each Ap from 0 to 400."""
        days = np.bincount(self._ap)
        storms = np.bincount(self._ap, self._three_hourly.max(axis=1) >= storm_ap)
        seen = np.flatnonzero(days)
        return np.interp(_LEVELS, seen, storms[seen] / days[seen])

    def draw(self, ap: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """Return three-hourly values, (members, days - 2, 8), for all but the first and last day of `ap`.

        Each day is a random real one with the same trend, so that storms run on across midnight, and with the
        nearest Ap on record.
        """
        order, first, count = self._groups
        group = _trends(ap) * len(_LEVELS) + nearest_level(ap[:, 1:-1])
        # Drawn day by day, so that a longer run begins with the same days as a shorter one.
        draws = generator.random(group.shape[::-1]).T
        places = first[group] + (draws * count[group]).astype(int)
        return self._three_hourly[order][places]

    @cached_property
    def _groups(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The days in order of trend and Ap; and for each trend and Ap, the first and the number of its days."""
        trends, ap = _trends(self._ap), self._ap[1:-1]
        keys = trends * len(_LEVELS) + ap
        order = np.argsort(keys, kind="stable")
        seen, first, count = np.unique(keys[order], return_index=True, return_counts=True)
        seen_trends, seen_ap = np.divmod(seen, len(_LEVELS))
        nearest = [
            (np.abs(seen_ap - _LEVELS[:, None]) + 2 * HIGHEST_AP * (seen_trends != trend)).argmin(axis=1)
            for trend in range(len(_TREND_EDGES) + 1)
        ]
        return order + 1, first[np.concatenate(nearest)], count[np.concatenate(nearest)]


def daily_ap(three_hourly: np.ndarray) -> np.ndarray:
    """Return Ap, the mean of a day's eight values of ap as a whole number."""
    return np.rint(three_hourly.sum(axis=-1, dtype=np.int16) / 8).astype(np.int32)


def nearest_level(ap: np.ndarray) -> np.ndarray:
    """Round Ap to a whole number of at most 400."""
    return np.minimum(ap + 0.5, HIGHEST_AP).astype(np.intp)


def _trends(ap: np.ndarray) -> np.ndarray:
    """Return 0 for a calming day, 1 for a steady one and 2 for a rising one: (..., days) gives (..., days - 2)."""
    ratios = (ap[..., 2:] + 2) / (ap[..., :-2] + 2)
    calming_below, rising_above = np.exp(_TREND_EDGES)
    return (ratios > calming_below).astype(np.intp) + (ratios > rising_above)
